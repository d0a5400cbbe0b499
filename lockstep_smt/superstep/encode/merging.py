"""What is known of how the writes to one channel combine."""

import operator
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.commutation import changes_nothing, clashes, has_closed_form
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, all_of, can_hold
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.templates import Hole, WriteBack
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.formulas import channels_in, is_plain
from lockstep_smt.replay.folds import fold
from lockstep_smt.superstep.encode.keyed_writes import Entries, clashing_keys, clashing_paths, entries_of
from lockstep_smt.superstep.encode.messages import may_raise, may_remove, messages_commute

if TYPE_CHECKING:
    from lockstep_smt.algebra.custom import Commutation


@dataclass(frozen=True)
class Use:
    """An agent's write or access, by its place among the agent's."""

    agent: int
    place: int
    when: Condition


def _may_remove(writes: Mapping[Use, Write], beside: Use) -> bool:
    """Whether another write of the same task may remove a message."""
    own = (use for use in writes if use.agent == beside.agent and use != beside)
    return any(may_remove(writes[use]) and can_hold(all_of((use.when, beside.when))) for use in own)


def _sharing(labels: list[Hashable]) -> list[int]:
    """For each label, the mask of those equal to it. None is no label."""
    masks: dict[Hashable, int] = {}
    for number, label in enumerate(labels):
        masks[label] = 0 if label is None else masks.get(label, 0) | 1 << number
    return [masks[label] for label in labels]


class Merging:
    """With `once`, no write happens more than once in a run. `changed` has the channels that are changed in place."""

    def __init__(
        self, channel: Channel, writes: Mapping[Use, Write], once: bool, changed: Collection[str] = ()
    ) -> None:
        self.channel, self.writes, self._changed = channel, writes, changed
        self._bypassed = channel.name in changed or any(write.overwrite for write in writes.values())
        self._from_start = once and not (channel.takes_input or channel.ephemeral or self._bypassed)

    @cached_property
    def commutation(self) -> "Commutation":
        from lockstep_smt.algebra.custom import Commutation

        return Commutation(self.channel, self._numbered, self._from_start, self._bypassed)

    @cached_property
    def _numbered(self) -> dict[int, Write]:
        """A write-back is some value that the channel can hold. Unless `from_start`, each write also has a twin."""
        writes = [
            replace(w, shape=Hole(self.channel.held)) if isinstance(w.shape, WriteBack) else w
            for w in self.writes.values()
        ]
        return dict(enumerate(writes if self._from_start else writes * 2))

    @cached_property
    def not_apart(self) -> list[int]:
        return [~mask for mask in _sharing([write.apart for write in self.writes.values()])]

    @cached_property
    def same_formula(self) -> list[int]:
        """For each write, the mask of those that compute the very same value from the snapshot."""
        return _sharing(
            [
                (w.formula, w.overwrite) if w.formula and channels_in(w.formula).isdisjoint(self._changed) else None
                for w in self.writes.values()
            ]
        )

    @cached_property
    def entries(self) -> list[Entries] | None:
        """What each write stores, if the reducer is `{**held, **update}` on them all."""
        channel = self.channel
        if channel.function is None and not channel.builtin.by_key:
            return None
        found = [entries_of(channel, write) for write in self.writes.values()]
        known = [entries for entries in found if entries is not None]
        if len(known) < len(found):
            return None
        if channel.function is None:
            return None if any(entries.may_be_none for entries in known) else known
        optional = types.NONE in types.members_of(channel.held) or any(entries.may_be_none for entries in known)
        return known if self.commutation.merges_shallowly(optional) else None

    @cached_property
    def _merges_deeply(self) -> bool:
        found = (entries_of(self.channel, write) for write in self.writes.values())
        dicts = all(entries is not None and not entries.may_be_none for entries in found)
        return self.channel.function is not None and dicts and self.commutation.merges_deeply()

    def clashing(self, meeting: list[int]) -> list[int]:
        """For each write, the mask of those that may not commute with it, a second copy of itself included."""
        channel, writes = self.channel, list(self.writes.values())
        size = len(writes)
        if channel.builtin.by_id:
            # After its own task's removal, or once ids are dropped, what a write-back sends back is no longer held.
            known = [
                Write(channel.name)
                if isinstance(write.shape, WriteBack) and (_may_remove(self.writes, use) or not channel.keeps_ids)
                else write
                for use, write in self.writes.items()
            ]
            masks = [sum(1 << n for n, other in enumerate(known) if not messages_commute(one, other)) for one in known]
        elif self.entries is not None:
            masks = clashing_keys(self.entries)
        elif self._merges_deeply:
            masks = clashing_paths(channel, writes)
        else:
            found = self._clashes([*meeting, *meeting])
            masks = [(found[number] | found[number] >> size) & ((1 << size) - 1) for number in range(size)]
        write_backs = sum(1 << number for number, write in enumerate(writes) if write.shape == WriteBack())
        overwrites = sum(1 << number for number, write in enumerate(writes) if write.overwrite)
        idle = sum(1 << number for number, write in enumerate(writes) if changes_nothing(channel, write))
        for number in range(size):
            bit = 1 << number
            masks[number] &= (
                0 if bit & idle else ~idle & ~(write_backs if bit & write_backs else 0) & ~self.same_formula[number]
            )
            if not channel.is_plain:
                # One Overwrite wins in any order, unless it can be the first write, which is stored unwrapped,
                # or the writes before it can make the reducer raise.
                mixed = (~overwrites if bit & overwrites else overwrites) & meeting[number]
                matters = mixed and (channel.initial is EMPTY or not self.never_raises)
                masks[number] = masks[number] | mixed if matters else masks[number] & ~mixed
        return masks

    def _clashes(self, meeting: list[int]) -> Mapping[int, int]:
        channel, writes = self.channel, self._numbered
        if channel.function is not None:
            size = len(self.writes)
            return self.commutation.clashes(lambda one, other: bool(meeting[one] >> other % size & 1))
        return clashes(channel, writes, self._from_start)

    def result(self, held: Any, update: Any) -> Any:
        """What the reducer returns for two plain values. OPAQUE if it raises, or may answer otherwise next time."""
        try:
            value = fold(self.channel, held, [update])
        except Exception:
            return OPAQUE
        trusted = self.channel.function in (None, operator.add, operator.or_, max, min)
        return value if is_plain(value) and (trusted or self.commutation.always_gives(held, update, value)) else OPAQUE

    def obstacle(self) -> Any:
        return self.commutation.obstacle if self.channel.function is not None else None

    def erases(self, write: Write) -> bool:
        """Whether the channel's value after this write is the same whatever it held."""
        if isinstance(write.shape, WriteBack):
            return False
        if self.channel.is_plain or write.overwrite:
            return True
        return self.channel.function is not None and self.entries is None and self.commutation.forgets(write)

    @cached_property
    def never_raises(self) -> bool:
        """Whether the reducer takes each of the writes, whatever it holds."""
        channel, writes = self.channel, self.writes.values()
        if channel.builtin.by_id:
            return not any(may_raise(write) for write in writes if not write.overwrite)
        if not writes or has_closed_form(channel, writes) or self.entries is not None or self._merges_deeply:
            return True
        return self.commutation.never_raises()

    @cached_property
    def only_reorders(self) -> bool:
        """Whether the order of writes changes nothing but the order of a list's items."""
        if self.channel.function is None:
            return self.channel.builtin.appends
        return self.commutation.only_reorders()
