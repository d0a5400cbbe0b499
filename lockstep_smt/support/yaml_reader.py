"""YAML 1.2 as JSON data: keys are text, dates stay text, and no tag builds an object.

The data is built from the parser's events, so that nesting and aliases are refused before they cost anything.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import YAMLError

from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import TextFile
from lockstep_smt.support.misfits import Place

MAX_CHARACTERS = 32 * 2**20
MAX_ALIASED_VALUES = 5_000_000

_TAG = "tag:yaml.org,2002:"
_WORDS = {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False, "~": None, "": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_INT = re.compile(r"[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")


@dataclass(frozen=True)
class Span:
    """Where a value is in the text. A block ends with its last scalar, before any comment that follows."""

    start: int
    end: int
    key_start: int


def read_yaml(file: TextFile, max_depth: int) -> tuple[Any, dict[Place, Span]]:
    """The data, and the spans of the values near its top that are outside the list of agents."""
    if len(file.text) > MAX_CHARACTERS:
        raise InputError(f"{file.name}: larger than the limit of {MAX_CHARACTERS // 2**20} MiB for YAML; use JSON")
    reader = _Reader(file, max_depth)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return reader.document(), reader.spans


def _events(file: TextFile) -> Iterator[Any]:
    index = 0
    try:
        for event in YAML(typ="safe", pure=True).parse(file.text):
            index = event.end_mark.index
            yield event
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        index = mark.index if mark else getattr(error, "position", index)
        # A key without its colon is noticed only on the next line.
        context = getattr(error, "context_mark", None)
        if context and "expected ':'" in cause:
            index = context.index
        raise file.error_at(index, f"not valid YAML: {cause}{file.paste_hint(index)}") from None
    except (AssertionError, ValueError, OverflowError) as error:
        raise file.error_at(index, f"not valid YAML: {error}") from None


class _Reader:
    def __init__(self, file: TextFile, max_depth: int) -> None:
        self.file, self.max_depth = file, max_depth
        self.events = _events(file)
        self.spans: dict[Place, Span] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.count = self.aliased = self.deepest = self.end = 0

    def error(self, event: Any, cause: str) -> InputError:
        return self.file.error_at(event.start_mark.index, cause)

    def document(self) -> Any:
        data = None
        for event in self.events:
            if isinstance(event, events.DocumentStartEvent):
                first = next(self.events)
                if data is None:
                    data = self.value(first, (), first.start_mark.index)
                elif getattr(first, "value", None) != "":
                    raise self.error(event, "a second YAML document starts here; a file holds one")
        if data is None:
            raise InputError(f"{self.file.name}: the file is empty")
        return data

    def value(self, event: Any, place: Place, key_start: int) -> Any:
        count, outer_depth = self.count, self.deepest
        self.count += 1
        self.reach(event, len(place))
        self.deepest = len(place)
        if isinstance(event, events.AliasEvent):
            value = self.alias(event, len(place))
        else:
            value = self.scalar(event) if isinstance(event, events.ScalarEvent) else self.collection(event, place)
            if event.anchor is not None:
                self.anchors[event.anchor] = value, self.count - count, self.deepest - len(place)
        self.deepest = max(self.deepest, outer_depth)
        if len(place) <= 1 or (len(place) <= 3 and place[0] not in ("agents", "nodes", "edges")):
            self.spans[place] = Span(event.start_mark.index, self.end, key_start)
        return value

    def reach(self, event: Any, depth: int) -> None:
        if depth > self.max_depth:
            raise self.error(event, f"nested deeper than the limit of {self.max_depth} levels")

    def alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.anchors:
            raise self.error(event, f"the alias *{event.anchor} does not come after a whole value with that anchor")
        value, size, height = self.anchors[event.anchor]
        self.count += size
        self.aliased += size
        if self.aliased > MAX_ALIASED_VALUES:
            raise self.error(event, f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values")
        self.reach(event, depth + height)
        self.deepest, self.end = depth + height, event.end_mark.index
        return value

    def scalar(self, event: Any) -> Any:
        text, self.end = event.value, event.end_mark.index
        if event.tag in ("!", _TAG + "str") or (event.tag is None and event.style):
            return text
        value = _plain(text)
        if event.tag == _TAG + "float" and type(value) is int:
            return float(text) if _FLOAT.fullmatch(text) else value
        if event.tag not in (None, _TAG + ("null" if value is None else type(value).__name__)):
            raise self.error(event, f"the tag {event.tag!r} is not supported here")
        return value

    def collection(self, start: Any, place: Place) -> Any:
        is_list = isinstance(start, events.SequenceStartEvent)
        if start.tag not in (None, "!", _TAG + ("seq" if is_list else "map")):
            raise self.error(start, f"the tag {start.tag!r} is not supported here")
        items: list[Any] = []
        members: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        while not isinstance(event := next(self.events), events.CollectionEndEvent):
            if is_list:
                items.append(self.value(event, (*place, len(items)), event.start_mark.index))
                continue
            key = self.key(event)
            if key in members:
                raise self.error(event, f"duplicate key {key!r}")
            value = self.value(next(self.events), (*place, key), event.start_mark.index)
            if key != "<<" or getattr(event, "style", None):
                members[key] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise self.error(event, "'<<' merges a mapping or a list of mappings")
                inherited = base | inherited
        if start.flow_style:
            self.end = event.end_mark.index
        return items if is_list else inherited | members

    def key(self, event: Any) -> str:
        key = self.alias(event, 0) if isinstance(event, events.AliasEvent) else getattr(event, "value", None)
        if not isinstance(key, str):
            raise self.error(event, "a key must be text")
        if isinstance(event, events.ScalarEvent) and event.anchor is not None:
            self.anchors[event.anchor] = key, 1, 0
        return key


def _plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INT.fullmatch(text):
        return int(text, 0 if text[:2] in ("0o", "0x") else 10)
    if _FLOAT.fullmatch(text):
        return float(text)
    return float(text.replace(".", "")) if _NOT_FINITE.fullmatch(text) else text
