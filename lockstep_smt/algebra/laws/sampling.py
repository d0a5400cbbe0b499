"""Small values of a type, drawn from few alternatives so that they often collide, and smaller forms of a value."""

import contextlib
import datetime
import decimal
import importlib
import itertools
import random
from collections import Counter
from collections.abc import Callable, Iterator
from enum import Enum
from fractions import Fraction
from typing import Any

from lockstep_smt.algebra.laws.clues import Clues
from lockstep_smt.model import types
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import Type
from lockstep_smt.model.values import fields_of
from lockstep_smt.notation.annotations import from_annotation, plain_record

_LONGEST = 1_100
_DEEPEST = 4
_PLAIN: dict[type, list[Any]] = {
    bool: [False, True],
    int: [0, 1, 2, 1, 2, -1, 3, 8],
    float: [0.1, 0.2, 0.3, 0.0, 1.0, 1.0, -1.0, 1e16, -1e16],
    str: ["a", "b", "a", "b", "c", "", "A"],
}
_STANDARD: dict[Any, list[Any]] = {
    datetime.datetime: [datetime.datetime(2024, 1, day) for day in (1, 2, 3)],
    datetime.date: [datetime.date(2024, 1, day) for day in (1, 2, 3)],
    decimal.Decimal: [decimal.Decimal(text) for text in ("0", "0.1", "2", "1e30", "-1e30")],
    Fraction: [Fraction(0), Fraction(1), Fraction(1, 2), Fraction(-1, 3)],
    bytes: [b"", b"a", b"b"],
}


class CannotSample(Exception):
    pass


def is_message_type(type_: Type) -> bool:
    name = type_.cls.__module__ if isinstance(type_, types.Record) else repr(getattr(type_, "hint", ""))
    return "langchain_core.messages" in name


def is_document(hint: Any) -> bool:
    return isinstance(hint, type) and (hint.__module__, hint.__name__) == ("langchain_core.documents.base", "Document")


class Sampler:
    """Seeded, so the same witness comes out on every run. The code's constants, and sizes near them, are favoured."""

    def __init__(self, clues: Clues) -> None:
        self.random = random.Random(0)
        numbers = [n for n in clues.of_class(int) if abs(n) > 1]
        self._special: dict[type, list[Any]] = {
            int: [near for n in numbers for near in (n, n, n - 1, n + 1, -n)],
            float: [
                x for n in (*clues.of_class(float), *numbers) if abs(n) < 1e300 for x in (float(n), n + 0.5, n - 0.5)
            ],
            str: clues.of_class(str),
        }
        # A range between two constants is easily missed, and the solver is slow on floats. Sevenths fill the mantissa.
        ranges = itertools.pairwise(sorted(x for x in clues.of_class(float) if abs(x) < 1e300))
        self._special[float] += [low + (high - low) * n / 7 for low, high in ranges for n in range(1, 7)]
        self._sizes = [near for n in map(abs, numbers) if n < _LONGEST for near in (n - 1, n, n + 1, n // 2 + 1)]
        self._keys = [key for key in clues.keys if key not in ("metadata", "page_content")]
        self.large = False

    def fill(self, hole: Hole) -> Any:
        value = self.value(hole.type)
        return abs(value) if hole.nonnegative and isinstance(value, int | float) else value

    def value(self, type_: Type, depth: int = 0, spread: int = 0) -> Any:
        """With a `spread`, scalars come from about that many alternatives."""
        choice = self.random.choice
        match type_:
            case types.Scalar(cls) if spread and cls is not bool:
                number = self.random.randrange(spread)
                return f"x{number}" if cls is str else cls(number)
            case types.Scalar(cls):
                return choice(
                    self._special.get(cls, ()) if self._special.get(cls) and self.random.random() < 0.3 else _PLAIN[cls]
                )
            case types.AnyType():
                return self.value(choice([types.INT, types.STR]), depth, spread)
            case types.Choice(values):
                return choice(values)
            case _ if is_message_type(type_):
                return self._message(type_)
            case types.OneOf(members):
                simple = [member for member in members if isinstance(member, types.Scalar | types.Choice)]
                weighted = [m for m in members for _ in range(1 if isinstance(m, types.Choice) else 2)]
                return self.value(choice(simple if depth >= _DEEPEST and simple else weighted), depth, spread)
            case types.TupleOf(items):
                return tuple(self.value(item, depth + 1, spread) for item in items)
            case types.Record(cls, _, fields, optional):
                defaults = {name for name, field in getattr(cls, "model_fields", {}).items() if not field.is_required()}
                kept = [(n, item) for n, item in fields if n not in optional | defaults or self.random.random() < 0.7]
                return self._built(cls, {name: self.value(item, depth + 1, spread) for name, item in kept})
            case types.Foreign(name, hint):
                if isinstance(hint, type) and hint in _STANDARD:
                    return choice(_STANDARD[hint])
                if is_document(hint):
                    return hint(
                        page_content=choice("ab"),
                        metadata={key: choice("xy") for key in self._keys[: choice([0, 2, 2])]},
                    )
                if depth > 2 * _DEEPEST or isinstance(
                    deeper := plain_record(hint) or from_annotation(hint), types.Foreign
                ):
                    raise CannotSample(f"values of `{name}` cannot be made up")
                return self.value(deeper, depth + 1, spread)
        large = self.large and self._sizes and depth < 2 and not spread and self.random.random() < 0.6
        size = choice(self._sizes if large else [0, 1, 1, 1, 2, 2, 3] if depth < _DEEPEST else [0, 1])
        spread = size * 20 if large else spread
        if isinstance(type_, types.DictOf):
            pairs = (
                (self.value(type_.key, depth + 1, spread), self.value(type_.value, depth + 1, spread))
                for _ in range(size)
            )
            return self._built(type_.cls, None, pairs)
        assert isinstance(type_, types.ListOf | types.SetOf)
        return self._built(type_.cls, None, [self.value(type_.item, depth + 1, spread) for _ in range(size)])

    def _built(self, cls: type, fields: dict[str, Any] | None, items: Any = ()) -> Any:
        try:
            return cls(**fields) if fields is not None else cls(dict(items) if issubclass(cls, dict) else items)
        except CannotSample:
            raise
        except Exception as error:
            raise CannotSample(f"values of `{cls.__name__}` cannot be made up: {type(error).__name__}") from error

    def _message(self, type_: Type) -> Any:
        """Each has an id. Without one, `add_messages` would add a random id and no two runs would be equal."""
        messages = importlib.import_module("langchain_core.messages")
        cls = getattr(type_, "cls", None) or getattr(type_, "hint", None)
        if cls not in (messages.HumanMessage, messages.SystemMessage, messages.ToolMessage):
            cls = messages.AIMessage
        extra = {"tool_call_id": "call"} if cls is messages.ToolMessage else {}
        return cls(content=self.random.choice("ab"), id=self.random.choice("123"), **extra)


def smaller(value: Any) -> Iterator[Any]:
    """Simpler values, boldest first. They need not be of the same type."""
    if isinstance(value, Enum) or value is None:
        return
    if isinstance(value, int | float):
        cls = type(value)
        options = [0, 1, -1, 2, int(value / 2) if abs(value) < 1e300 else 0, value - (1 if value > 0 else -1)]
        yield from (cls(o) for o in options if _size(cls(o)) < _size(value))
    elif isinstance(value, str):
        yield from (
            text
            for text in ("a", "b", "c", value[1:], value[:-1])
            if text and (len(text), text.swapcase()) < (len(value), value.swapcase())
        )
    elif (fields := fields_of(value)) is not None:
        given = {name: item for name, item in fields.items() if name in getattr(value, "model_fields_set", fields)}
        # A message with no id would get a random one.
        kept = {"id"} & given.keys() if type(value).__module__.startswith("langchain_core.messages") else set()
        for changed in (each for each in smaller(given) if kept <= each.keys()):
            try:
                yield type(value)(**changed)
            except Exception:
                continue
    elif isinstance(value, dict):
        for pairs in _shorter(list(value.items())):
            yield type(value)(dict(pairs))
        for key, item in value.items():
            yield from (type(value)({**value, key: simpler}) for simpler in smaller(item))
    elif type(value) in (list, tuple, set, frozenset):
        items = list(value) if isinstance(value, list | tuple) else sorted(value, key=repr)
        yield from map(type(value), _shorter(items))
        for place, item in enumerate(items):
            yield from (type(value)([*items[:place], simpler, *items[place + 1 :]]) for simpler in smaller(item))


def mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with `change` applied to each number and string. Raises whatever a record's constructor does."""
    if type(value) in (int, float, str):
        return change(value)
    if (fields := fields_of(value)) is not None:
        given = getattr(value, "model_fields_set", fields)
        return type(value)(**{name: mapped(item, change) for name, item in fields.items() if name in given})
    if isinstance(value, dict):
        return type(value)({mapped(key, change): mapped(item, change) for key, item in value.items()})
    if type(value) in (list, tuple, set, frozenset):
        items = value if isinstance(value, list | tuple) else sorted(value, key=repr)
        return type(value)(mapped(item, change) for item in items)
    return value


def smaller_together(values: list[Any]) -> Iterator[list[Any]]:
    """With one number or string made simpler wherever it occurs, since a tie is lost if only one side changes."""
    leaves: list[Any] = []
    with contextlib.suppress(Exception):
        mapped(values, lambda leaf: leaves.append(leaf) or leaf)  # type: ignore[func-returns-value]
    for (cls, old), count in Counter((type(leaf), leaf) for leaf in leaves).items():
        for new in smaller(old) if count > 1 else ():
            try:
                yield mapped(values, lambda leaf: new if type(leaf) is cls and leaf == old else leaf)  # noqa: B023
            except Exception:
                continue


def _size(number: float) -> tuple[int, float]:
    return len(repr(number)), abs(number)


def _shorter(items: list[Any]) -> Iterator[list[Any]]:
    chunk = len(items)
    while chunk:
        yield from (items[:start] + items[start + chunk :] for start in range(0, len(items), chunk))
        chunk //= 2
