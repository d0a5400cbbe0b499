"""Which writes to one channel can be swapped without changing its value."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from lockstep_smt.algebra.lemmas import writes_commute
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.messages import has_id
from lockstep_smt.model.templates import Hole, WriteBack
from lockstep_smt.model.values import OPAQUE, Marker, freeze
from lockstep_smt.notation.literals import conforms

_NUMBERS: set[type] = {bool, int, float}


def has_closed_form(channel: Channel, writes: Iterable[Write]) -> bool:
    """False for custom reducers, sums that round, messages that replace others by id, and writes of another kind."""
    if channel.builtin.by_id:
        return not message_ids(channel, writes)
    if channel.function is not None or (channel.builtin.sums and channel.type != types.INT):
        return False
    if channel.is_plain:
        return True
    templates = [Hole(channel.held), Hole(channel.written), *(w.shape if w.opaque else w.value for w in writes)]
    return all(_is_usual(channel, template) for template in templates)


def _is_usual(channel: Channel, template: Any) -> bool:
    """Whether its values are what the reducer's lemma is about: no float in a sum of integers, no set under `max`."""
    if isinstance(template, WriteBack):
        return template.extra is None or _is_usual(channel, template.extra)
    if template is OPAQUE or (isinstance(template, Hole) and template.type in (types.ANY, channel.type)):
        return True
    compares, usual = channel.builtin.selects, _classes_of(Hole(channel.type))
    if compares and not usual <= _NUMBERS | {str}:
        return conforms(template, channel.type)
    if usual <= _NUMBERS:
        usual = _NUMBERS if compares else usual | {bool}
    return _classes_of(template) <= (usual | {set, frozenset} if channel.builtin.unites else usual)


def _classes_of(template: Any) -> set[type]:
    if not isinstance(template, Hole):
        return {type(template)}
    classes: set[type] = set()
    for member in types.members_of(template.type):
        classes.update(
            map(type, member.values) if isinstance(member, types.Choice) else [getattr(member, "cls", object)]
        )
    return classes


def removes_messages(channel: Channel, writes: Iterable[Write]) -> bool:
    known = (channel.initial, *(write.shape if write.opaque else write.value for write in writes))
    messages = (message for value in known if isinstance(value, list) for message in value)
    return any(isinstance(message, dict) and message.get("role") == "remove" for message in messages)


def message_ids(channel: Channel, writes: Iterable[Write]) -> list[Any]:
    values = (value for value in (channel.initial, *(write.value for write in writes)) if not isinstance(value, Marker))
    return list(dict.fromkeys(message["id"] for value in values for message in value if has_id(message)))


def changes_nothing(channel: Channel, write: Write) -> bool:
    if write.opaque or channel.function is not None or channel.builtin.neutral is None:
        return False
    return bool(write.value) == channel.builtin.neutral


def clashes(channel: Channel, writes: Mapping[int, Write], from_start: bool) -> dict[int, int]:
    """For each numbered write, the mask of those not known to commute with it. `writes` has all the channel's."""
    if not has_closed_form(channel, writes.values()):
        from lockstep_smt.algebra.custom import Commutation

        return Commutation(channel, writes, from_start).clashes()
    if not channel.is_plain and writes_commute(channel.builtin):
        return dict.fromkeys(writes, 0)
    if channel.builtin.by_key and writes_commute(channel.builtin, agreeing=True):
        return _clashes_by_key(writes)
    classes = _classes(writes, channel.builtin.is_word)
    everything = sum(classes)
    return {number: everything & ~mask for mask, numbers in classes.items() for number in numbers}


def _classes(writes: Mapping[int, Write], repeats_alike: bool = False) -> dict[int, list[int]]:
    """Groups of writes that plainly commute, by mask: equal literals, or repetitions of one word."""
    groups: dict[Hashable, list[int]] = {}
    for number, write in writes.items():
        if write.opaque:
            key: Hashable = (OPAQUE, number)
        else:
            key = freeze(_root(write.value) if repeats_alike else write.value)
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
