"""The pairs of writes and shared-object uses that would matter if their tasks met in one step."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lockstep_smt.confluence.commutation import changes_nothing, clashes
from lockstep_smt.confluence.superstep.messages import may_remove, messages_commute
from lockstep_smt.confluence.superstep.pairs import Pairs
from lockstep_smt.model.conditions import Condition, all_of, can_hold
from lockstep_smt.model.graph import EMPTY, Access, Channel, Write
from lockstep_smt.model.templates import Echo, Hole, added_by

if TYPE_CHECKING:
    from lockstep_smt.confluence.custom import Commutation


@dataclass(frozen=True)
class Use:
    """An agent's write or access, by its place among the agent's."""

    agent: int
    place: int
    when: Condition


@dataclass(frozen=True)
class Conflict:
    """`kind` is the finding's. Each use in `uses` conflicts with those in its mask of `rivals`, in another task.

    A use in `within` conflicts with that other use in the same task. With `in_key_order`, the writes leave equal dicts
    in any order, but with their keys in different orders.
    """

    kind: str
    channel: str
    uses: tuple[Use, ...]
    rivals: tuple[int, ...]
    within: tuple[tuple[int, int], ...] = ()
    in_key_order: bool = False


def mergings(pairs: Pairs) -> dict[str, "Merging"]:
    graph = pairs.triggers.graph
    writes: dict[str, dict[Use, Write]] = {name: {} for name in graph.channels}
    for number, agent in enumerate(graph.agents):
        for place, write in enumerate(agent.writes if pairs.can_run(number) else ()):
            writes[write.channel][Use(number, place, write.when)] = write
    once = pairs.triggers.at_most_once
    changed = {access.channel for agent in graph.agents for access in agent.accesses if access.kind != "inspects"}
    return {
        name: Merging(graph.channels[name], own, all(use.agent in once for use in own), name in changed)
        for name, own in writes.items()
    }


def find_conflicts(pairs: Pairs, merging: Mapping[str, "Merging"]) -> list[Conflict]:
    graph = pairs.triggers.graph
    beside = {number: set(pairs.beside(number)) for number in range(len(graph.agents)) if pairs.can_run(number)}
    accesses: dict[str, dict[Use, Access]] = {}
    for number in beside:
        for place, access in enumerate(graph.agents[number].accesses):
            accesses.setdefault(access.channel, {})[Use(number, place, access.when)] = access
    walked = {name for number in beside for name in graph.agents[number].key_order_reads}
    found: list[Conflict] = []
    for name in graph.channels:
        found += _between_writes(merging[name], beside, name in walked)
        if any(access.kind != "inspects" for access in accesses.get(name, {}).values()):
            uses = list(accesses[name].items())
            masks = [sum(1 << n for n, (_, other) in enumerate(uses) if _interfere(one, other)) for _, one in uses]
            found.append(_restricted("shared-mutation", name, [use for use, _ in uses], masks, beside))
    found = [c for c in found if c.kind != "reducer-order" or c.channel not in graph.any_order]
    return [conflict for conflict in found if any(conflict.rivals) or conflict.within]


def _interfere(one: Access, other: Access) -> bool:
    kinds = {one.kind, other.kind}
    overlap = all(a == b for a, b in zip(one.path, other.path, strict=False))
    seen = "inspects" in kinds or one.lasting or other.lasting
    return overlap and seen and kinds != {"inspects"} and (kinds != {"adds"} or one.path != other.path)


def _meeting(uses: list[Use], beside: Mapping[int, set[int]]) -> list[int]:
    of_agent: dict[int, int] = {}
    for number, use in enumerate(uses):
        of_agent[use.agent] = of_agent.get(use.agent, 0) | 1 << number
    masks = {agent: sum(of_agent[other] for other in beside[agent] & of_agent.keys()) for agent in of_agent}
    return [masks[use.agent] for use in uses]


def _restricted(kind: str, name: str, uses: list[Use], masks: list[int], beside: Mapping[int, set[int]]) -> Conflict:
    return Conflict(kind, name, tuple(uses), tuple(a & b for a, b in zip(masks, _meeting(uses, beside), strict=True)))


def _between_writes(merging: "Merging", beside: Mapping[int, set[int]], walked: bool) -> Iterator[Conflict]:
    channel, uses, writes = merging.channel, list(merging.writes), list(merging.writes.values())
    everything = (1 << len(uses)) - 1
    overwrites = sum(1 << number for number, write in enumerate(writes) if write.overwrite)
    alone = (
        everything if channel.reducer == "last" and channel.guarded else 0 if channel.reducer == "last" else overwrites
    )
    masks = [alone if alone >> number & 1 else 0 for number in range(len(uses))]
    within = tuple(
        (one, other)
        for _, group in itertools.groupby(range(len(uses)), key=lambda number: uses[number].agent)
        for one, other in itertools.combinations(group, 2)
        if masks[one] >> other & 1 and can_hold(all_of((uses[one].when, uses[other].when)))
    )
    yield replace(_restricted("collision", channel.name, uses, masks, beside), within=within)
    meeting = _meeting(uses, beside)
    if alone != everything and any(meeting):
        yield _restricted("reducer-order", channel.name, uses, clashing := merging.clashing(meeting), beside)
        if walked:
            masks = merging.reordering_keys([met & ~known for met, known in zip(meeting, clashing, strict=True)])
            yield replace(_restricted("reducer-order", channel.name, uses, masks, beside), in_key_order=True)


def _may_remove(writes: Mapping[Use, Write], beside: Use) -> bool:
    """Whether another write of the same task may remove a message."""
    own = (use for use in writes if use.agent == beside.agent and use != beside)
    return any(may_remove(writes[use]) and can_hold(all_of((use.when, beside.when))) for use in own)


class Merging:
    """What is known of how one channel's writes combine.

    With `once`, no write happens more than once in a run. With `changed`, a task may change the value in place.
    """

    def __init__(self, channel: Channel, writes: Mapping[Use, Write], once: bool, changed: bool = False) -> None:
        self.channel, self.writes = channel, writes
        self._bypassed = changed or any(write.overwrite for write in writes.values())
        self._from_start = once and not (channel.takes_input or channel.ephemeral or self._bypassed)

    @cached_property
    def _commutation(self) -> "Commutation":
        from lockstep_smt.confluence.custom import Commutation

        return Commutation(self.channel, self._numbered, self._from_start, self._bypassed)

    @cached_property
    def _numbered(self) -> dict[int, Write]:
        """An echo is some value that the channel can hold. Unless `from_start`, each write also has a twin."""
        writes = [
            replace(w, shape=Hole(self.channel.held)) if isinstance(w.shape, Echo) else w for w in self.writes.values()
        ]
        return dict(enumerate(writes if self._from_start else writes * 2))

    def clashing(self, meeting: list[int]) -> list[int]:
        """For each write, the mask of those that may not commute with it, a second copy of itself included."""
        channel, writes = self.channel, list(self.writes.values())
        size = len(writes)
        if channel.reducer == "add_messages":
            # After its own task's removal, what an echo sends back is no longer held.
            known = [
                Write(channel.name) if isinstance(write.shape, Echo) and _may_remove(self.writes, use) else write
                for use, write in self.writes.items()
            ]
            masks = [sum(1 << n for n, other in enumerate(known) if not messages_commute(one, other)) for one in known]
        else:
            found = self._clashes([*meeting, *meeting])
            masks = [(found[number] | found[number] >> size) & ((1 << size) - 1) for number in range(size)]
        echoes = sum(1 << number for number, write in enumerate(writes) if write.shape == Echo())
        overwrites = sum(1 << number for number, write in enumerate(writes) if write.overwrite)
        idle = sum(1 << number for number, write in enumerate(writes) if changes_nothing(channel, write))
        for number in range(size):
            bit = 1 << number
            masks[number] &= 0 if bit & idle else ~idle & ~(echoes if bit & echoes else 0)
            if channel.reducer != "last":
                # One Overwrite wins in any order, unless it can be the first write, which is stored unwrapped.
                mixed = ~overwrites if bit & overwrites else overwrites
                masks[number] = (masks[number] & ~mixed) | (
                    mixed & ((1 << size) - 1) if channel.initial is EMPTY else 0
                )
        return masks

    def reordering_keys(self, meeting: list[int]) -> list[int]:
        """For each write, the mask of those in `meeting` with which it may leave a dict's keys in either order."""
        # An Overwrite wins in any order, and the keys that an echo sends back keep their places.
        adding = {
            number: write
            for number, write in enumerate(self.writes.values())
            if self.channel.reducer == "last" or not (write.overwrite or write.shape == Echo())
        }

        def reorder(one: int, other: int) -> bool:
            if self.channel.function is not None:
                return not self._commutation.orders_keys(one, other)
            first, second = (added_by(self.channel, adding[number]) for number in (one, other))
            if not (isinstance(first, dict) and isinstance(second, dict)):
                return {} not in (first, second)
            if self.channel.reducer == "last":
                return list(first) != list(second)
            return list({**first, **second}) != list({**second, **first})

        return [
            sum(1 << other for other in adding if mask >> other & 1 and reorder(one, other)) if one in adding else 0
            for one, mask in enumerate(meeting)
        ]

    def _clashes(self, meeting: list[int]) -> Mapping[int, int]:
        channel, writes = self.channel, self._numbered
        if channel.function is not None:
            size = len(self.writes)
            return self._commutation.clashes(lambda one, other: bool(meeting[one] >> other % size & 1))
        return clashes(channel, writes, self._from_start)

    def obstacle(self) -> Any:
        return self._commutation.obstacle if self.channel.function is not None else None

    def erases(self, write: Write) -> bool:
        """Whether the channel's value after this write is the same whatever it held."""
        if isinstance(write.shape, Echo):
            return False
        if self.channel.reducer == "last" or write.overwrite:
            return True
        return self.channel.function is not None and self._commutation.forgets(write)

    @cached_property
    def only_reorders(self) -> bool:
        """Whether the order of writes changes nothing but the order of a list's items."""
        if self.channel.function is None:
            return self.channel.reducer == "append"
        return self._commutation.only_reorders()
