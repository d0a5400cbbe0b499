"""Check plain data against a pydantic model, and word what is wrong in the terms of the file."""

import contextlib
import heapq
import json
import operator
import typing
import unicodedata
from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.misfits import Misfit, Place, describe

Name = Annotated[str, Field(strict=True, min_length=1)]
# Any length constraint makes pydantic refuse half of a surrogate pair, which could not be printed.
Text = Annotated[str, Field(strict=True, min_length=0)]

_Model = TypeVar("_Model", bound=BaseModel)
_EXPECTED = {
    "string_type": "text",
    "list_type": "a list",
    "tuple_type": "a list",
    "dict_type": "an object",
    "model_type": "an object",
    "float_type": "a number",
    "int_type": "an integer",
    "bool_type": "true or false",
    "finite_number": "a finite number",
    "string_too_short": "a name",
    "string_unicode": "valid Unicode",
}


class FileModel(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


@contextlib.contextmanager
def in_file(name: str) -> Iterator[None]:
    """Turn a Misfit into an error that names the file and the place."""
    try:
        yield
    except Misfit as misfit:
        raise InputError(": ".join(filter(None, (name, spell_place(misfit.place), str(misfit))))) from None


def spell_place(place: Place) -> str:
    steps = (f".{s}" if isinstance(s, str) and s.isidentifier() else f"[{_quoted(s)}]" for s in place)
    return "".join(steps).removeprefix(".")


def _quoted(step: str | int) -> str:
    return json.dumps(step, ensure_ascii=not str(step).isprintable())


def suggest(word: str, known: Collection[str]) -> str:
    """`did_you_mean`, kept quick among very many names by comparing only those that start or end alike."""
    if len(word) > 200:
        return ""

    def overlap(name: str) -> int:
        return sum(map(operator.eq, word, name)) + sum(map(operator.eq, word[::-1], name[::-1]))

    folded = unicodedata.normalize("NFKC", word).strip().casefold()
    for name in known:
        if unicodedata.normalize("NFKC", name).casefold() == folded:
            if unicodedata.normalize("NFC", name) == unicodedata.normalize("NFC", word):
                return f"; did you mean {name!a}? It looks the same as {word!a}, but its code points differ"
            return f"; did you mean {name!r}?"
    return did_you_mean(word, heapq.nlargest(500, known, key=overlap))


def check_version(data: Any, key: str, supported: int) -> None:
    """Comes before validation, since a newer file is likely to have keys that are unknown here."""
    version = data.get(key, supported) if isinstance(data, Mapping) else supported
    if type(version) in (int, float) and version > supported:
        cause = f"{describe(version)} is newer than this lockstep-smt reads ({supported}); upgrade lockstep-smt"
        raise Misfit(cause, key)
    if isinstance(version, bool) or version != supported:
        raise Misfit(f"expected {supported}, found {describe(version)}", key)


def validate(model: type[_Model], data: Any) -> _Model:
    """Raises Misfit for the most telling of the problems."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = [(_place_of(problem, data), problem) for problem in error.errors(include_url=False)[:1000]]
    # A misspelt key also shows up as a missing one.
    first = next((place for place, problem in problems if problem["type"] == "extra_forbidden"), problems[0][0])
    # Each member of a union reports its own failure; the one that got furthest is the one that was meant.
    place = max((place for place, _ in problems if place[: len(first)] == first), key=len)
    raise _misfit(model, place, [problem for at, problem in problems if at == place])


def _place_of(problem: Mapping[str, Any], data: Any) -> Place:
    """Pydantic's location without the labels that it adds for members of unions."""
    place = []
    for step in problem["loc"]:
        if (isinstance(data, Mapping) and step in data) or (
            isinstance(data, list | tuple) and isinstance(step, int) and step < len(data)
        ):
            place.append(step)
            data = data[step]
    return tuple(place)


def _misfit(model: type[BaseModel], place: Place, problems: list[Any]) -> Misfit:
    problem = next((problem for problem in problems if not problem["type"].endswith("_type")), problems[0])
    kind, found, context = problem["type"], problem["input"], problem.get("ctx", {})
    if kind == "extra_forbidden":
        keys, key = _keys_at(model, place[:-1]), str(place[-1])
        hint = suggest(key, keys) or f"; the keys here are {', '.join(keys)}"
        return Misfit(f"unknown key {describe(key)}{hint}", *place[:-1])
    if kind == "missing" and isinstance(problem["loc"][-1], str):
        return Misfit(f"the key {problem['loc'][-1]!r} is missing", *place)
    hint = ""
    if kind in ("missing", "too_long", "too_short"):
        expected = "a list of 2 items"
    elif kind == "literal_error":
        expected = context["expected"]
        hint = suggest(found, expected.split("'")[1::2]) if isinstance(found, str) else ""
    elif kind == "greater_than_equal":
        expected = f"{context['ge']:g} or more"
    elif kind in _EXPECTED:
        kinds = [other["type"] for other in problems] if kind.endswith("_type") else [kind]
        expected = " or ".join(dict.fromkeys(_EXPECTED[kind] for kind in kinds if kind in _EXPECTED))
        hint = "; put it in quotes" if expected == "text" and isinstance(found, int | float) else ""
    else:
        return Misfit(problem["msg"][0].lower() + problem["msg"][1:], *place)
    return Misfit(f"expected {expected}, found {describe(found)}{hint}", *place)


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    for step in place:
        hints = [field.annotation] if (field := model.model_fields.get(str(step))) else []
        for hint in hints:
            if arguments := typing.get_args(hint):
                hints += arguments
            elif isinstance(hint, type) and issubclass(hint, BaseModel):
                model = hint
    return [field.alias or name for name, field in model.model_fields.items()]
