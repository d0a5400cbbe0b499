"""Writes to a dict that is merged key by key. They commute unless they disagree about a key."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.keys import Key, may_clash
from lockstep_smt.model.templates import Hole, WriteBack, holes_in, template_of
from lockstep_smt.model.values import OPAQUE, freeze
from lockstep_smt.notation.formulas import is_plain


@dataclass(frozen=True)
class Entries:
    """Every key that a write may have, a constant or a Key, with its value or OPAQUE. If `exact`, it has them all."""

    values: Mapping[Hashable, Any]
    exact: bool = False
    may_be_none: bool = False


def is_dict(type_: types.Type) -> bool:
    if isinstance(type_, types.Record):
        return type_.kind == "typeddict"
    return isinstance(type_, types.DictOf) and type_.cls is dict


def entries_of(channel: Channel, write: Write) -> Entries | None:
    """None if the write may be neither a dict nor None."""
    if write.keys is not None:
        return Entries(dict.fromkeys(write.keys, OPAQUE))
    template = template_of(channel, write)
    if template is None:
        return Entries({}, exact=True, may_be_none=True)
    if type(template) is dict:
        return Entries({key: OPAQUE if any(holes_in(part)) else part for key, part in template.items()}, exact=True)
    if not isinstance(template, Hole | WriteBack):
        return None
    members = types.members_of(template.type if isinstance(template, Hole) else channel.held)
    if not all(is_dict(member) or member == types.NONE for member in members):
        return None
    return Entries({Key(): OPAQUE}, may_be_none=types.NONE in members)


def clashing_keys(writes: Sequence[Entries], identity: Callable[[Any], Hashable] = freeze) -> list[int]:
    """For each write, the mask of those that may store another value under one of its keys, in another task."""
    with_key: dict[Hashable, int] = {}
    with_entry: dict[Hashable, int] = {}
    for number, entries in enumerate(writes):
        for key, value in entries.values.items():
            with_key[key] = with_key.get(key, 0) | 1 << number
            if value is not OPAQUE:
                with_entry[key, identity(value)] = with_entry.get((key, identity(value)), 0) | 1 << number
    rivals = {key: 0 if isinstance(key, Key) else mask for key, mask in with_key.items()}
    patterns = {key: mask for key, mask in with_key.items() if isinstance(key, Key)}
    by_pattern = dict.fromkeys(with_key, 0)
    for key in with_key:
        for other, mask in (with_key if key in patterns else patterns).items():
            by_pattern[key] |= mask if may_clash(key, other) else 0
    masks = [0] * len(writes)
    for number, entries in enumerate(writes):
        for key, value in entries.values.items():
            agreeing = 0 if value is OPAQUE else with_entry[key, identity(value)]
            masks[number] |= (rivals[key] & ~agreeing) | by_pattern[key]
    return masks


def covering(writes: Sequence[Entries], rivals: Sequence[int]) -> list[bool]:
    """For each write, whether it surely replaces every entry about which two rivals can disagree."""
    racing = [(number, writes[number].values) for number, mask in enumerate(rivals) if mask]
    # Two tasks of one node can disagree about any key of its write.
    uses = Counter(key for number, keys in racing for key in [*keys] * (1 + (rivals[number] >> number & 1)))
    known = not any(isinstance(key, Key) for key in uses)
    disputed = {key for key, count in uses.items() if count > 1}
    return [known and each.exact and disputed <= each.values.keys() for each in writes]


def clashing_paths(channel: Channel, writes: Sequence[Write]) -> list[int]:
    """The same under a deep merge, where two dicts under one key disagree only if they do so inside."""

    def disagree(one: Any, other: Any) -> bool:
        if type(one) is dict and type(other) is dict:
            return any(may_clash(a, b) and disagree(one[a], other[b]) for a in one for b in other)
        return any(holes_in([one, other])) or not is_plain([one, other]) or bool(one != other)

    trees = []
    for write in writes:
        template = template_of(channel, write)
        keys = (Key(),) if write.keys is None else write.keys
        trees.append(template if type(template) is dict else dict.fromkeys(keys, Hole()))
    return [sum(1 << number for number, other in enumerate(trees) if disagree(one, other)) for one in trees]
