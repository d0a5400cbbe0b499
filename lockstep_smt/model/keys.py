"""Keys that are only partly known, such as `f"topic_{i}"`."""

import re
from collections.abc import Hashable
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Key:
    """`parts` are the pieces of a text, with None for any text. With no parts it is any key at all.

    Two tasks of one step whose keys have the same `apart` label never disagree: their keys differ, or else they store
    equal values.
    """

    parts: tuple[str | None, ...] = ()
    apart: str | None = None

    def __str__(self) -> str:
        return "".join("*" if part is None else part for part in self.parts) or "*"


def may_be_equal(one: Hashable, other: Hashable) -> bool:
    """Each is a constant or a Key. Labels are ignored."""
    if not isinstance(one, Key):
        return may_be_equal(other, one) if isinstance(other, Key) else one == other
    if not one.parts:
        return True
    if not isinstance(other, Key):
        pattern = "".join(".*" if part is None else re.escape(part) for part in one.parts)
        return isinstance(other, str) and re.fullmatch(pattern, other, re.DOTALL) is not None
    if not other.parts:
        return True
    (start, end), (other_start, other_end) = ((key.parts[0] or "", key.parts[-1] or "") for key in (one, other))
    starts_agree = start.startswith(other_start) or other_start.startswith(start)
    return starts_agree and (end.endswith(other_end) or other_end.endswith(end))


def may_clash(one: Hashable, other: Hashable) -> bool:
    """Whether two tasks of one step may disagree about one key."""
    apart = isinstance(one, Key) and isinstance(other, Key) and one.apart is not None and one.apart == other.apart
    return not apart and may_be_equal(one, other)


def instance_of(key: Key, text: str) -> str:
    """A key of the pattern. Different texts give different keys, unless the pattern has no gap."""
    return "".join(text if part is None else part for part in key.parts) if key.parts else text


def common_instance(one: Hashable, other: Hashable, text: str) -> Hashable:
    """A key that both may be, if one is found. Otherwise it fits only the first."""
    if not isinstance(one, Key) or not isinstance(other, Key):
        return other if isinstance(one, Key) else one
    mine, theirs = instance_of(one, text), instance_of(other, text)
    tries = (mine, theirs, instance_of(one, theirs), instance_of(other, mine), mine + theirs, theirs + mine)
    return next((key for key in tries if may_be_equal(one, key) and may_be_equal(other, key)), mine)
