"""Take the environment's values out of text and results. The analysis avoids them; this catches the rest."""

import base64
import contextlib
import copy
import dataclasses
import functools
import html
import io
import json
import re
import traceback
import types
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus, unquote

from lockstep_smt.load.secrets.environment import WORD, secrets, spelt_in
from lockstep_smt.model.graph import Channel, Location
from lockstep_smt.model.laws import Law, Misbehaviour
from lockstep_smt.model.results import Counterexample
from lockstep_smt.model.values import Marker, to_source
from lockstep_smt.support.errors import InputError, Undecided, Unloadable

T = TypeVar("T")

HIDDEN = "<$hidden>"
_ORIGINAL = "__lockstep_smt_reducer__"
# From this length on, text does not turn up inside another word by chance.
_DISTINCTIVE = 8
# A digest or an encoding mixes letters and digits. So does the fraction of 5.684341886080802e-14, which is neither.
_ENCODED = re.compile(r"(?!\d+e$)(?=.*\d)(?=.*[^\d]).{12,}")
_WITHOUT_TEXT = {int, float, bool, type(None), Location, Marker, types.FunctionType, types.BuiltinFunctionType}


class Redactor:
    """A whole value becomes `<$NAME>`, and a word that is part of one `<$hidden>`. `keep` has texts that stay."""

    def __init__(self, keep: Collection[str] = (), reducers_too: bool = False) -> None:
        self._known = secrets()
        self._reducers_too = reducers_too
        forms = {form: (name, value) for value, name in self._known.names.items() for form in _forms(value)}
        self._forms = sorted(forms.items(), key=lambda each: -len(each[0]))
        self._long_parts = [word for word in set(WORD.findall(self._known.parts)) if len(word) >= _DISTINCTIVE]
        self._clean = set(keep)
        # Each object is held so that its id stays its own.
        self._seen: dict[int, tuple[Any, Any]] = {}

    def text(self, text: str, free: bool = False) -> str:
        """The project's code wrote `free` text, which can also hold what it computed from a value."""
        lower = text.lower()
        for form, (name, value) in self._forms:
            if form in lower and not self._is_common(value.lower()):
                pattern = re.escape(form) if len(form) >= _DISTINCTIVE else rf"(?<![^\W_]){re.escape(form)}(?![^\W_])"
                text = re.sub(pattern, f"<${name}>".replace("\\", ""), text, flags=re.IGNORECASE)
        return re.sub(
            rf"<\$\w+>|({WORD.pattern})", lambda m: HIDDEN if m[1] and self._hides(m[1], free) else m[0], text
        )

    def _hides(self, word: str, free: bool) -> bool:
        known, word = self._known, word.lower()
        if word.isdigit():
            return known.is_part(word) and word in WORD.findall(known.parts) and not self._is_common(word)
        parts = [word, *(part for part in self._long_parts if part in word)]
        if any(known.is_part(part) and not self._is_common(part) for part in parts):
            return True
        return free and _ENCODED.fullmatch(word) is not None and known.may_be_derived(word)

    def _is_common(self, text: str) -> bool:
        """Reports are made of this tool's words and the frameworks', whatever a variable happens to hold."""
        return spelt_in(_own_files(), text) or spelt_in(self._known.library_files, text)

    def value(self, value: T) -> T:
        """The same object if nothing in it had to be hidden. What was shared stays shared."""
        result: T = self._walk(value)
        return result

    def _walk(self, value: Any) -> Any:
        if type(value) is str:
            if value not in self._clean and (hidden := self.text(value)) != value:
                return hidden
            self._clean.add(value)
            return value
        if type(value) in _WITHOUT_TEXT or isinstance(value, type):
            return value
        if id(value) not in self._seen:
            self._seen[id(value)] = value, value
            self._seen[id(value)] = value, self._rebuilt(value)
        return self._seen[id(value)][1]

    def _rebuilt(self, value: Any) -> Any:
        cls = type(value)
        # A run has a growing list of the same texts at every step.
        if cls is list and set(map(type, value)) <= {str} and self._clean.issuperset(value):
            return value
        ours = cls.__module__.startswith("lockstep_smt.")
        if cls is dict:
            pairs = [(self._walk(key), self._walk(item)) for key, item in value.items()]
            same = all(new[0] is old[0] and new[1] is old[1] for new, old in zip(pairs, value.items(), strict=True))
            return value if same else dict(pairs)
        if cls in (list, tuple, set, frozenset) or (ours and isinstance(value, tuple)):
            items = list(map(self._walk, value))
            same = all(new is old for new, old in zip(items, value, strict=True))
            return value if same else cls(*items) if ours else cls(items)
        if ours and dataclasses.is_dataclass(cls):
            return self._record(value)
        return self._foreign(value)

    def _record(self, record: Any) -> Any:
        changed = record
        for field in dataclasses.fields(record):
            new = self._walk(old := getattr(record, field.name))
            if isinstance(record, Law | Misbehaviour) and field.name in ("witness", "sides", "holds_if", "arguments"):
                new = tuple(self.text(each, free=True) for each in new)
            if self._reducers_too and isinstance(record, Channel) and field.name == "function" and old:
                new = _redacting(old)
            # A report runs the reducers again, to show the states between interleaved steps.
            if isinstance(record, Counterexample) and field.name == "graph" and old.semantics == "interleaving":
                new = as_reported(old) if self._known.exposed else new
            if new is not old:
                changed = copy.copy(record) if changed is record else changed
                object.__setattr__(changed, field.name, new)
        return changed

    def _foreign(self, value: Any) -> Any:
        """An object of the user's cannot be rebuilt, so its text stands for it."""
        try:
            shown = to_source(value.value if isinstance(value, Enum) else value)
        except Exception:
            return value
        if (hidden := self._walk(shown)) is shown:
            return value
        return (lambda *args: value(*args)) if callable(value) else hidden


def _redacting(reducer: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    @functools.wraps(reducer)
    def reduce(held: Any, update: Any) -> Any:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            return Redactor().value(reducer(held, update))

    vars(reduce)[_ORIGINAL] = unredacted(reducer)
    return reduce


def unredacted(reducer: Any) -> Any:
    """The user's own function, which a file must name."""
    return vars(reducer).get(_ORIGINAL, reducer) if isinstance(reducer, types.FunctionType) else reducer


@functools.lru_cache(maxsize=1024)
def _forms(value: str) -> frozenset[str]:
    data = value.encode(errors="replace")
    escaped = (repr(value)[1:-1], json.dumps(value)[1:-1], html.escape(value), quote(data, safe=""), quote_plus(data))
    encoded = (base64.b64encode(data).decode().rstrip("="), data.hex(), unquote(value))
    return frozenset(form.lower() for form in (value, *escaped, *encoded))


@functools.cache
def _own_files() -> frozenset[str]:
    return frozenset(map(str, Path(__file__).parents[2].rglob("*.py")))


def redacted_text(text: str) -> str:
    return Redactor().text(text, free=True)


def redacted_each(items: Iterable[T], keep: Collection[str] = ()) -> Iterator[T]:
    """Successive results share most of their parts, which are gone through once unless more has been read."""
    known = None
    for item in items:
        if known is None or known.names != secrets().names:
            known, redactor = secrets(), Redactor(keep)
        yield redactor.value(item)


def as_reported(value: T) -> T:
    """A graph or recording under the names that a report gave it, with reducers that return what it showed."""
    return Redactor(reducers_too=secrets().exposed).value(value)


@contextlib.contextmanager
def redacting_errors() -> Iterator[None]:
    """An error that shows a value, or whose causes do, gives way to one that does not."""
    try:
        yield
    except Exception as error:
        trace = "".join(traceback.format_exception(error))
        if (hidden := redacted_text(trace)) == trace:
            raise
        if isinstance(error, Unloadable):
            raise Unloadable(*map(redacted_text, error.args)) from None
        known = isinstance(error, InputError | Undecided)
        message = redacted_text(str(error) if known else f"{type(error).__name__}: {error}")
        kind = InputError if isinstance(error, InputError) else type(error) if known else RuntimeError
        (replacement := kind(message)).add_note(hidden)
        raise replacement from None
