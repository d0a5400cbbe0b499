"""The pairs of writes and shared-object uses that would matter if their tasks met in one step."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from lockstep_smt.model.conditions import Doubt, all_of, atoms, can_hold, negation
from lockstep_smt.model.graph import Access, Write
from lockstep_smt.model.keys import may_be_equal
from lockstep_smt.superstep.encode.key_orders import reordering
from lockstep_smt.superstep.encode.merging import Merging, Use
from lockstep_smt.superstep.encode.pairs import Pairs


@dataclass(frozen=True)
class Conflict:
    """`kind` is the finding's. Each use in `uses` conflicts with those in its mask of `rivals`, in another task.

    A use in `within` conflicts with that other use in the same task. With `in_key_order`, the writes leave equal dicts
    or sets in any order, but with their keys in different orders: at the top of the value, or `nested` inside it.
    """

    kind: str
    channel: str
    uses: tuple[Use, ...]
    rivals: tuple[int, ...]
    within: tuple[tuple[int, int], ...] = ()
    in_key_order: bool = False
    nested: bool = False

    @cached_property
    def by_agent(self) -> dict[int, list[tuple[int, Use]]]:
        """Each agent's uses, with their numbers."""
        found: dict[int, list[tuple[int, Use]]] = {}
        for number, use in enumerate(self.uses):
            found.setdefault(use.agent, []).append((number, use))
        return found

    @cached_property
    def needs_a_doubt(self) -> bool:
        """Whether of any two uses that conflict, one is made only through something that could not be inferred."""
        doubts = ([negation(atom) for atom in atoms(use.when) if isinstance(atom, Doubt)] for use in self.uses)
        sure = [can_hold(all_of([use.when, *none])) for use, none in zip(self.uses, doubts, strict=True)]
        mask = sum(1 << number for number, is_sure in enumerate(sure) if is_sure)
        between = any(is_sure and rivals & mask for is_sure, rivals in zip(sure, self.rivals, strict=True))
        return not between and not any(sure[one] and sure[other] for one, other in self.within)


def mergings(pairs: Pairs) -> dict[str, Merging]:
    graph = pairs.triggers.graph
    writes: dict[str, dict[Use, Write]] = {name: {} for name in graph.channels}
    for number, agent in enumerate(graph.agents):
        for place, write in enumerate(agent.writes if pairs.can_run(number) else ()):
            writes[write.channel][Use(number, place, write.when)] = write
    once = set() if graph.turns else pairs.triggers.at_most_once
    changed = {access.channel for agent in graph.agents for access in agent.accesses if access.kind != "inspects"}
    return {
        name: Merging(graph.channels[name], own, all(use.agent in once for use in own), changed)
        for name, own in writes.items()
    }


def find_conflicts(pairs: Pairs, merging: Mapping[str, Merging]) -> list[Conflict]:
    graph = pairs.triggers.graph
    beside = {number: set(pairs.beside(number)) for number in range(len(graph.agents)) if pairs.can_run(number)}
    accesses: dict[str, dict[Use, Access]] = {}
    for number in beside:
        for place, access in enumerate(graph.agents[number].accesses):
            accesses.setdefault(access.channel, {})[Use(number, place, access.when)] = access
    walked = {(n, nested) for a in beside for nested in (False, True) for n in graph.agents[a].order_reads(nested)}
    in_order = {number for number in beside if graph.agents[number].in_call_order}
    found: list[Conflict] = []
    for name in graph.channels:
        found += _between_writes(
            merging[name], beside, in_order, [nested for nested in (False, True) if (name, nested) in walked]
        )
        if any(access.kind != "inspects" for access in accesses.get(name, {}).values()):
            masks = _interfering(list(accesses[name].values()))
            found.append(_restricted("shared-mutation", name, list(accesses[name]), masks, beside))
    found = [c for c in found if c.kind != "reducer-order" or c.channel not in graph.any_order]
    return [conflict for conflict in found if any(conflict.rivals) or conflict.within]


def _interfering(accesses: Sequence[Access]) -> list[int]:
    """For each access, the mask of those that it interferes with. Alike ones are compared once, object by object."""
    bare = [Access(each.channel, each.kind, each.path, lasting=each.lasting, apart=each.apart) for each in accesses]
    masks: dict[Access, int] = {}
    for number, access in enumerate(bare):
        masks[access] = masks.get(access, 0) | 1 << number
    by_object: dict[str | None, list[Access]] = {}
    for access in masks:
        first = access.path[0] if access.path else None
        by_object.setdefault(first if isinstance(first, str) else None, []).append(access)
    found: dict[Access, int] = {}
    for name, own in by_object.items():
        others = list(masks) if name is None else [*own, *by_object.get(None, ())]
        found |= {one: sum(masks[other] for other in others if _interfere(one, other)) for one in own}
    return [found[access] for access in bare]


def _interfere(one: Access, other: Access) -> bool:
    kinds = {one.kind, other.kind}
    if kinds == {"inspects"} or (one.apart is not None and one.apart == other.apart):
        return False
    # Under keys that are `apart` two tasks may still meet in one object, if they would store equal values there.
    overlap = all(map(may_be_equal, one.path, other.path))
    seen = "inspects" in kinds or one.lasting or other.lasting
    return overlap and seen and (kinds != {"adds"} or one.path != other.path)


def _meeting(uses: list[Use], beside: Mapping[int, set[int]]) -> list[int]:
    of_agent: dict[int, int] = {}
    for number, use in enumerate(uses):
        of_agent[use.agent] = of_agent.get(use.agent, 0) | 1 << number
    masks = {agent: sum(of_agent[other] for other in beside[agent] & of_agent.keys()) for agent in of_agent}
    return [masks[use.agent] for use in uses]


def _restricted(kind: str, name: str, uses: list[Use], masks: list[int], beside: Mapping[int, set[int]]) -> Conflict:
    return Conflict(kind, name, tuple(uses), tuple(a & b for a, b in zip(masks, _meeting(uses, beside), strict=True)))


def _between_writes(
    merging: Merging, beside: Mapping[int, set[int]], in_order: set[int], walked: Sequence[bool]
) -> Iterator[Conflict]:
    channel, uses, writes = merging.channel, list(merging.writes), list(merging.writes.values())
    everything = (1 << len(uses)) - 1
    overwrites = sum(1 << number for number, write in enumerate(writes) if write.overwrite)
    alone = everything if channel.is_plain and channel.guarded else 0 if channel.is_plain else overwrites
    masks = [alone if alone >> number & 1 else 0 for number in range(len(uses))]
    within = tuple(
        (one, other)
        for _, group in itertools.groupby(range(len(uses)), key=lambda number: uses[number].agent)
        for one, other in itertools.combinations(group, 2)
        if masks[one] >> other & 1 and can_hold(all_of((uses[one].when, uses[other].when)))
    )
    masks = [mask & others for mask, others in zip(masks, merging.not_apart, strict=True)]
    yield replace(_restricted("collision", channel.name, uses, masks, beside), within=within)
    if in_order:
        beside = {agent: others - {agent} if agent in in_order else others for agent, others in beside.items()}
    meeting = [mask & others for mask, others in zip(_meeting(uses, beside), merging.not_apart, strict=True)]
    if alone != everything and any(meeting):
        clashing = [met & mask for met, mask in zip(meeting, merging.clashing(meeting), strict=True)]
        yield Conflict("reducer-order", channel.name, tuple(uses), tuple(clashing))
        commuting = [met & ~known for met, known in zip(meeting, clashing, strict=True)]
        for nested in walked:
            masks = reordering(merging, commuting, nested)
            yield Conflict("reducer-order", channel.name, tuple(uses), tuple(masks), in_key_order=True, nested=nested)
