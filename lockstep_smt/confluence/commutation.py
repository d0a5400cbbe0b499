"""Which writes to one channel can be swapped without changing its value."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from lockstep_smt.confluence.lemmas import writes_commute
from lockstep_smt.model import types
from lockstep_smt.model.graph import OPAQUE, Channel, Marker, Write
from lockstep_smt.model.values import freeze, to_source
from lockstep_smt.replay.folds import fold, has_id

WORDS = ("append", "concat", "add_messages")
_MOST_STATES = 2_000
_MOST_COMPARED_VALUES = 40


def has_closed_form(channel: Channel, writes: Iterable[Write]) -> bool:
    """False for custom reducers, sums that round, and messages that replace others by id."""
    if channel.reducer == "add_messages":
        return not message_ids(channel, writes)
    return channel.function is None and (channel.reducer != "sum" or channel.type == types.INT)


def message_ids(channel: Channel, writes: Iterable[Write]) -> list[Any]:
    values = (value for value in (channel.initial, *(write.value for write in writes)) if not isinstance(value, Marker))
    return list(dict.fromkeys(message["id"] for value in values for message in value if has_id(message)))


def changes_nothing(channel: Channel, write: Write) -> bool:
    if write.opaque or channel.function is not None or channel.reducer in ("last", "max", "min"):
        return False
    return bool(write.value) == (channel.reducer == "all")


def clashes(channel: Channel, writes: Mapping[int, Write], from_start: bool) -> dict[int, int]:
    """For each numbered write, the mask of those not known to commute with it. `writes` has all the channel's."""
    if not has_closed_form(channel, writes.values()):
        return _clashes_by_running(channel, writes, from_start)
    if channel.reducer != "last" and writes_commute(channel.reducer):
        return dict.fromkeys(writes, 0)
    if channel.reducer == "merge" and writes_commute("merge", agreeing=True):
        return _clashes_by_key(writes)
    classes = _classes(writes, channel.reducer in WORDS)
    everything = sum(classes)
    return {number: everything & ~mask for mask, numbers in classes.items() for number in numbers}


def _classes(writes: Mapping[int, Write], repeats_alike: bool = False, exact: bool = False) -> dict[int, list[int]]:
    """Groups of writes that plainly commute, by mask: equal literals, or repetitions of one word."""
    groups: dict[Hashable, list[int]] = {}
    for number, write in writes.items():
        if write.opaque:
            key: Hashable = (OPAQUE, number)
        else:
            key = to_source(write.value) if exact else freeze(_root(write.value) if repeats_alike else write.value)
        groups.setdefault(key, []).append(number)
    return {sum(1 << number for number in numbers): numbers for numbers in groups.values()}


def _root(word: Any) -> Any:
    """The shortest word of which this one is a repetition."""
    sizes = (size for size in range(1, len(word)) if len(word) % size == 0)
    return next((word[:size] for size in sizes if word[:size] * (len(word) // size) == word), word)


def _clashes_by_key(writes: Mapping[int, Write]) -> dict[int, int]:
    opaque = sum(1 << number for number, write in writes.items() if write.opaque)
    everything = sum(1 << number for number in writes)
    with_key: dict[Hashable, int] = {}
    with_entry: dict[Hashable, int] = {}
    for number, write in writes.items():
        for key, value in () if write.opaque else write.value.items():
            with_key[key] = with_key.get(key, 0) | 1 << number
            with_entry[key, freeze(value)] = with_entry.get((key, freeze(value)), 0) | 1 << number
    masks = {}
    for number, write in writes.items():
        masks[number] = everything & ~(1 << number) if write.opaque else opaque
        for key, value in () if write.opaque else write.value.items():
            masks[number] |= with_key[key] & ~with_entry[key, freeze(value)]
    return masks


def reachable_states(channel: Channel, writes: Sequence[Write]) -> list[Any] | None:
    """The channel's values after any of these writes in any order, or None if they are unknown or too many."""
    if channel.initial is OPAQUE or any(write.opaque for write in writes):
        return None
    spelt = sorted(to_source(write.value) for write in writes)
    values = {to_source(write.value): write.value for write in writes}
    pending = [(tuple(spelt), channel.initial)]
    states = {to_source(channel.initial): channel.initial}
    visited = set()
    while pending:
        left, state = pending.pop()
        for text in dict.fromkeys(left):
            try:
                after = fold(channel, state, [values[text]])
            except Exception:
                return None
            place = left.index(text)
            key = (left[:place] + left[place + 1 :], to_source(after))
            if key not in visited:
                visited.add(key)
                states[key[1]] = after
                pending.append((key[0], after))
        if len(visited) > _MOST_STATES:
            return None
    return list(states.values())


def _clashes_by_running(channel: Channel, writes: Mapping[int, Write], from_start: bool) -> dict[int, int]:
    classes = _classes(writes, exact=True)
    everything = sum(classes)
    masks = {mask: everything & ~mask for mask in classes}
    if from_start and len(classes) <= _MOST_COMPARED_VALUES and reachable_states(channel, list(writes.values())):
        for (one, [first, *_]), (other, [second, *_]) in itertools.combinations(classes.items(), 2):
            states = reachable_states(channel, [w for number, w in writes.items() if number not in (first, second)])
            pair = [writes[first].value, writes[second].value]
            if states and all(
                to_source(fold(channel, s, pair)) == to_source(fold(channel, s, pair[::-1])) for s in states
            ):
                masks[one] &= ~other
                masks[other] &= ~one
    return {number: masks[mask] for mask, numbers in classes.items() for number in numbers}
