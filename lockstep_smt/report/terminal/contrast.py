"""Show values in little room, keeping the place where two of them differ in view."""

import itertools
from collections.abc import Sequence
from typing import Any

from lockstep_smt.model.values import EMPTY, OPAQUE, to_source
from lockstep_smt.report.text import GAP, cut, escape, width_of


def brief(value: Any, width: int) -> str:
    if type(value) is list:
        value = value[:width]
    return cut(_spell(value), width)


def contrast(left: Any, right: Any, width: int) -> tuple[str, str]:
    if not any(isinstance(value, list | dict | set) and len(value) > width for value in (left, right)):
        one, two = _spell(left), _spell(right)
        if max(width_of(one), width_of(two)) <= width:
            return one, two
    one, two = _without_common_items(left, right, width)
    common = next((i for i, (a, b) in enumerate(zip(one, two, strict=False)) if a != b), min(len(one), len(two)))
    if one != two and width_of(one[:common]) > width * 2 // 3:
        one, two = (text[0] + GAP + text[max(1, common - width // 6) :] for text in (one, two))
    return cut(one, width), cut(two, width)


def _spell(value: Any) -> str:
    if value is EMPTY or value is OPAQUE:
        return "(no value)" if value is EMPTY else "(any input)"
    return escape(to_source(value))


def _without_common_items(left: Any, right: Any, limit: int) -> tuple[str, str]:
    kind = type(left) if type(left) is type(right) else None
    if kind is list:
        # Equal lists show their end, where the latest write went.
        last = max(0, min(len(left), len(right)) - 1)
        start = next((place for place in range(last) if left[place] != right[place]), last)
        return _from(left, start, limit), _from(right, start, limit)
    if kind in (dict, set) and left != right:
        return _only_in(left, right, limit), _only_in(right, left, limit)
    return _spell(left), _spell(right)


def _from(items: Sequence[Any], start: int, limit: int) -> str:
    return "[" + ", ".join([GAP] * bool(start) + [_spell(item) for item in items[start : start + limit]]) + "]"


def _only_in(mine: Any, other: Any, limit: int) -> str:
    if isinstance(mine, set):
        kept: Any = mine - other
    else:
        differing = ((key, item) for key, item in mine.items() if key not in other or other[key] != item)
        kept = dict(sorted(itertools.islice(differing, limit), key=lambda entry: to_source(entry[0])))
    if len(kept) == len(mine):
        return _spell(kept)
    return f"{_spell(kept)[:-1]}, {GAP}}}" if kept else f"{{{GAP}}}"
