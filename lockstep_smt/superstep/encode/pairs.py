"""Which agents can have tasks in one step, for any number of iterations. The answer errs only towards "yes".

An item is something that a step can hold: a task, a deferred agent that is waiting, or an arrival at a barrier.
If two items can be held together, so can what follows from each. The least such relation is the invariant.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lockstep_smt.flow import dag
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import Condition, all_of, can_hold


@dataclass(frozen=True)
class Item:
    """`kind` is "run", "sent" or "fired" for a task, "waiting" or "arrived" otherwise. `via` numbers the barrier."""

    kind: str
    agent: int
    via: int = -1


class Pairs:
    """`left` has the arrivals that the first step may hold, from an earlier turn."""

    def __init__(self, triggers: Triggers, left: Sequence[Item] = ()) -> None:
        self.triggers, self.agents, self.left = triggers, triggers.graph.agents, left
        self.items: list[Item] = []
        self._numbers: dict[Item, int] = {}
        self._follows: list[list[tuple[int, Condition, bool]]] = []
        self._arrivals: dict[int, list[int]] = {}
        for barrier, (sources, _) in enumerate(triggers.barriers):
            for source in sources:
                self._arrivals.setdefault(source, []).append(barrier)
        self._list_items()
        self.together = [0] * len(self.items)
        self._done = [0] * len(self.items)
        self._fires_beside = [set[int]() for _ in self.items]
        self._barriers = [self._barriers_of(item) for item in self.items]
        self._excluded = [self._excluded_by(number) for number in range(len(self.items))]
        self._leaves = [following | self._token(number, number) for number, following in enumerate(self._next)]
        self.twice = 0
        self._pending = 0
        self._split: set[tuple[int, bool]] = set()
        start = dag.mask_of(item for agent in triggers.entry for item in self._triggered(agent))
        start |= dag.mask_of(self._numbers[item] for item in left)
        self._relate(start, start)
        while self._pending:
            # In rounds, so that an item takes many new partners at once.
            pending, self._pending = self._pending, 0
            for number in dag.bits(pending):
                self._advance(number)

    def _number(self, kind: str, agent: int, via: int = -1) -> int:
        item = Item(kind, agent, via)
        if item not in self._numbers:
            self._numbers[item] = len(self.items)
            self.items.append(item)
        return self._numbers[item]

    def _triggered(self, agent: int, via: int = -1) -> list[int]:
        if self.agents[agent].defer:
            return [self._number("waiting", agent), self._number("run", agent)]
        return [self._number("run" if via < 0 else "fired", agent, via)]

    def _list_items(self) -> None:
        triggers = self.triggers
        for agent in triggers.entry:
            self._triggered(agent)
        self._fired = [dag.mask_of(self._triggered(target, b)) for b, (_, target) in enumerate(triggers.barriers)]
        for item in self.items:
            follows: list[tuple[int, Condition, bool]] = []
            if item.kind == "waiting":
                follows = [(number, True, False) for number in self._triggered(item.agent)]
            for jump in () if item.kind in ("waiting", "arrived") else triggers.jumps[item.agent]:
                target = triggers.index[jump.target]
                numbers = [self._number("sent", target)] if jump.send else self._triggered(target)
                follows += [(number, jump.when, jump.send == "many") for number in numbers if can_hold(jump.when)]
            self._follows.append(follows)
            for barrier in self._barriers_of(item):
                self._number("arrived", item.agent, barrier)
        self._next = [dag.mask_of(number for number, _, _ in follows) for follows in self._follows]
        self.tasks: dict[int, int] = {}
        self._holders: dict[tuple[int, int], int] = {}
        self._tokens = [0] * len(triggers.barriers)
        self._members = [0] * len(triggers.barriers)
        self._sent = self._released = self._prompt = self._waiting = 0
        for number, item in enumerate(self.items):
            bit = 1 << number
            for barrier in self._barriers_of(item):
                self._holders[barrier, item.agent] = self._holders.get((barrier, item.agent), 0) | bit
                self._members[barrier] |= bit
            if item.kind == "arrived":
                self._tokens[item.via] |= bit
            elif item.kind == "waiting":
                self._waiting |= bit
            else:
                self.tasks[item.agent] = self.tasks.get(item.agent, 0) | bit
                self._sent |= bit if item.kind == "sent" else 0
                self._released |= bit if item.kind != "sent" and self.agents[item.agent].defer else 0
                self._prompt |= bit if item.kind != "sent" and not self.agents[item.agent].defer else 0

    def _barriers_of(self, item: Item) -> list[int]:
        if item.kind == "arrived":
            return [item.via]
        return [] if item.kind == "waiting" else self._arrivals.get(item.agent, [])

    def _excluded_by(self, number: int) -> int:
        """Deferred agents are released all at once and only when nothing else is triggered. Firing resets a barrier."""
        bit, item = 1 << number, self.items[number]
        if item.kind == "arrived":
            return 0 if self.agents[self.triggers.barriers[item.via][1]].defer else self._fired[item.via]
        excluded = (
            self._prompt | self._waiting if bit & self._released else self._released if item.kind != "sent" else 0
        )
        return excluded | (self._tokens[item.via] if item.kind == "fired" else 0)

    def _relate(self, these: int, those: int) -> None:
        together = self.together
        for number in dag.bits(these if those else 0):
            if new := those & ~(together[number] | self._excluded[number]):
                bit = 1 << number
                together[number] |= new
                self._pending |= bit | new
                for partner in dag.bits(new):
                    together[partner] |= bit

    def _double(self, mask: int) -> None:
        new = mask & self._sent & ~self.twice
        self.twice |= new
        self._pending |= new

    def _token(self, number: int, partner: int) -> int:
        """The arrivals that the item leaves behind. If it and its partner are all that a barrier waits for, none."""
        item, mask = self.items[number], 0
        for barrier in self._barriers_of(item):
            sources, target = self.triggers.barriers[barrier]
            arrived = {self.items[n].agent for n in (number, partner) if barrier in self._barriers_of(self.items[n])}
            sure = all(self.agents[source].completes is True for source in arrived)
            if self.agents[target].defer or len(arrived) < len(sources) or not sure:
                mask |= 1 << self._numbers[Item("arrived", item.agent, barrier)]
        return mask

    def _can_fire(self, barrier: int, beside: int) -> bool:
        """A barrier fires beside what follows from an item only if each source can be there beside that item."""
        (sources, target), partners = self.triggers.barriers[barrier], self.together[beside]
        for source in sources:
            if not self._holders.get((barrier, source), 0) & partners:
                return False
        return bool(self._members[barrier] & ~self._tokens[barrier] & partners) or self.agents[target].defer

    def _advance(self, number: int) -> None:
        new, self._done[number] = self.together[number] & ~self._done[number], self.together[number]
        self._own_successors(number)
        itself = 1 << number
        if itself & (self._prompt | self._released):
            # An agent that an edge and a barrier both trigger has one task.
            itself = self.tasks[self.items[number].agent] & ~self._sent
        mates = 0
        for barrier in self._barriers[number]:
            mates |= self._members[barrier]
        theirs, touched = 0, set[int]()
        for partner in dag.bits(new & ~itself & ~mates):
            theirs |= self._leaves[partner]
            touched.update(self._barriers[partner])
        self._relate(self._leaves[number], theirs)
        for partner in dag.bits(new & (itself | mates)):
            touched.update(self._barriers[partner])
            if not itself >> partner & 1:
                following = self._next[partner] | self._token(partner, number)
                self._relate(self._next[number] | self._token(number, partner), following)
                theirs |= following
        self._double(self._next[number] & theirs)
        self._fire(number, touched)

    def _fire(self, number: int, touched: set[int]) -> None:
        known = self._fires_beside[number]
        new = [barrier for barrier in touched - known if self._can_fire(barrier, number)]
        known.update(new)
        firing = 0
        for barrier in new:
            firing |= self._fired[barrier]
        self._relate(self._leaves[number], firing)
        for barrier in known.intersection(self._barriers[number]):
            self._relate(self._fired[barrier], firing)
            if barrier in new:
                for other in known:
                    self._relate(self._fired[barrier], self._fired[other])

    def _own_successors(self, number: int) -> None:
        """One task takes jumps together only if their conditions agree. Two tasks of one agent choose freely."""
        twice = bool(self.twice >> number & 1)
        if (number, twice) in self._split:
            return
        self._split.add((number, twice))
        follows, tokens = self._follows[number], self._token(number, number)
        self._relate(tokens, tokens | self._next[number])
        alone = {jump.when for jump in self.triggers.jumps[self.items[number].agent] if jump.alone}
        groups: dict[Condition, int] = {}
        for follower, when, many in follows:
            self._double(1 << follower if many or twice or groups.get(when, 0) >> follower & 1 else 0)
            groups[when] = groups.get(when, 0) | 1 << follower
        for (one, these), (other, those) in itertools.combinations_with_replacement(groups.items(), 2):
            if twice or one == other or (not {one, other} <= alone and can_hold(all_of((one, other)))):
                self._relate(these, those)
                self._double(these & those if one != other else 0)

    def can_run(self, agent: int) -> bool:
        return any(self.together[number] for number in dag.bits(self.tasks.get(agent, 0)))

    def beside(self, agent: int) -> Iterator[int]:
        """The agents that can have a task in a step with this one's; itself if it can have two."""
        own, partners = self.tasks.get(agent, 0), 0
        for number in dag.bits(own):
            partners |= self.together[number]
        others = (self.items[number] for number in dag.bits(partners & ~own))
        yield from dict.fromkeys(item.agent for item in others if item.kind not in ("waiting", "arrived"))
        if own & self.twice or any(self.together[number] & own & ~self._sent for number in dag.bits(own & self._sent)):
            yield agent

    def held_together(self, one: Item, other: Item) -> bool:
        """A triggered task counts as "run" whether an edge or a barrier triggered it."""
        masks = [
            self.tasks.get(item.agent, 0) & ~self._sent
            if item.kind == "run"
            else 1 << self._numbers[item]
            if item in self._numbers
            else 0
            for item in (one, other)
        ]
        return any(self.together[number] & masks[1] for number in dag.bits(masks[0]))
