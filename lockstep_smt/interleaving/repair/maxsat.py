"""Choose orderings with Z3: the unknown is a partial order that extends the graph's and avoids every known hazard."""

import itertools
from collections.abc import Collection, Hashable, Sequence

from lockstep_smt.flow import dag
from lockstep_smt.flow.order import Cost, Order
from lockstep_smt.interleaving.repair.construct import Edge
from lockstep_smt.interleaving.repair.hazards import Hazard
from lockstep_smt.model.values import to_source
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

# Terms, and a number: no more of them hold than that number plus the orderings.
_Tally = tuple[list[Term], int]


class Extension:
    """`agents` are those that new orderings may join. An ordering is a new pair with no agent between."""

    def __init__(self, order: Order, agents: Sequence[int]) -> None:
        self._order, self._agents = order, agents
        self._stride = len(order.preds) + 1
        self._base = dag.Reach(order.preds, order.succs, order.sequence, range(order.size))
        names = {agent: order.graph.agents[agent].name for agent in agents}
        open_pairs = [
            (u, v) for u, v in itertools.permutations(agents, 2) if not self._base.ordered_with(u) & self._base.bit(v)
        ]
        self._before = {(u, v): t.fresh(f"{names[u]}_before_{names[v]}", "Bool") for u, v in open_pairs}
        self.added = {(u, v): t.fresh(f"add_{names[u]}_{names[v]}", "Bool") for u, v in open_pairs}
        before = self.before
        self.facts = [~before(u, v) | ~before(v, u) for u, v in open_pairs if u < v]
        self.facts += [
            t.any_of((~before(u, v), ~before(v, w), before(u, w))) for u, v, w in itertools.permutations(agents, 3)
        ]
        self._tallies = self._define_orderings()

    def _define_orderings(self) -> list[_Tally]:
        before = self.before
        for (u, v), added in self.added.items():
            between = t.any_of(before(u, w) & before(w, v) for w in self._agents if w not in (u, v))
            self.facts.append(t.equal(added, before(u, v) & ~between))
        return [(list(self.added.values()), 0), self._count_joins()]

    def _count_joins(self) -> _Tally:
        """Terms of which one holds for each time that the order joins two groups of agents, and how many held before.

        An ordering joins at most two groups. That follows from the facts, but Z3 takes minutes to count it out.
        """
        base, agents = self._base, self._agents
        stage = _groups(agents, self._before)
        pairs = [(u, v) for u, v in itertools.combinations(agents, 2) if stage[u] == stage[v]]
        joined = {pair: t.fresh("joined", "Bool") for pair in pairs}
        self.facts += [t.implies(self.before(u, v) | self.before(v, u), joined[u, v]) for u, v in pairs]
        for triple in itertools.combinations(agents, 3):
            if len({stage[agent] for agent in triple}) == 1:
                a, b, c = (joined[pair] for pair in itertools.combinations(triple, 2))
                self.facts += [t.implies(a & b, c), t.implies(a & c, b), t.implies(b & c, a)]
        already = _groups(agents, [(u, v) for u, v in pairs if base.ordered_with(u) & base.bit(v)])
        follows = [t.any_of(term for (_, v), term in joined.items() if v == agent) for agent in agents]
        return follows, len(agents) - len(set(already.values()))

    def twins_in_order(self, by_cost: bool) -> Term:
        """Of two agents that the graph cannot tell apart, the later never goes first. Renaming makes any fix so."""
        classes: dict[Hashable, list[int]] = {}
        for agent in self._agents:
            classes.setdefault((_role(self._order, agent), by_cost and self._order.costs[agent]), []).append(agent)
        return t.all_of(~self.before(v, u) for twins in classes.values() for u, v in itertools.combinations(twins, 2))

    def before(self, first: int, second: int) -> Term:
        pair = (first, second)
        return self._before[pair] if pair in self._before else t.boolean(self._base.precedes(first, second))

    def avoids(self, hazard: Hazard) -> Term:
        """The pair is ordered, or the order has a cycle together with the hazard's facts."""
        stride = self._stride
        first, second = hazard.first % stride, hazard.second % stride
        by_iteration: dict[int, set[Edge]] = {}
        for earlier, later in sorted(hazard.facts):
            by_iteration.setdefault(earlier // stride, set()).add((earlier % stride, later % stride))
        cycles = (
            self._has_cycle(facts, (first, second) if iteration == hazard.first // stride else ())
            for iteration, facts in by_iteration.items()
        )
        return t.any_of((self.before(first, second), self.before(second, first), *cycles))

    def _has_cycle(self, facts: set[Edge], pair: Sequence[int]) -> Term:
        """The pair runs back to back, so a path may enter at one of them and leave from the other."""

        def precedes(start: int, goal: int) -> Term:
            starts, goals = (pair if agent in pair else (agent,) for agent in (start, goal))
            return t.TRUE if start == goal else t.any_of(self.before(u, v) for u in starts for v in goals)

        def leads_to(start: int, goal: int) -> Term:
            if not pair or (pair[0], start) in facts or (goal, pair[0]) in facts:
                return precedes(start, goal)
            return precedes(start, goal) | (precedes(start, pair[0]) & precedes(pair[0], goal))

        later: dict[int, set[int]] = {}
        for tail, head in facts:
            later.setdefault(tail, set()).add(head)
        for middle, heads in itertools.product(later, later.values()):
            heads |= later[middle] if middle in heads else set()
        if all(one <= other for one, other in itertools.pairwise(sorted(later.values(), key=len))):
            # Of any two facts, one's tail precedes the other's head. So a cycle can be cut short to a single fact.
            facts = {(tail, head) for tail, heads in later.items() for head in heads}
            return t.any_of(leads_to(head, tail) for tail, head in sorted(facts))
        on_cycle = {fact: t.fresh("on_cycle", "Bool") for fact in sorted(facts)}
        continued = (
            t.implies(chosen, t.any_of(other & leads_to(head, tail) for (tail, _), other in on_cycle.items()))
            for (_, head), chosen in on_cycle.items()
        )
        return t.any_of(on_cycle.values()) & t.all_of(continued)

    def goes_beyond(self, fixed: Order) -> Term:
        """The order has a pair that `fixed` lacks."""
        reach = dag.Reach(fixed.preds, fixed.succs, fixed.sequence, self._agents)
        return t.any_of(before for pair, before in self._before.items() if not reach.precedes(*pair))

    def at_most(self, orderings: int) -> Term:
        return t.all_of(t.few_of(terms, already + orderings) for terms, already in self._tallies)

    def critical_path_within(self, limit: Cost, strictly: bool) -> Term:
        order = self._order
        heads, rests, costs = order.start_times(), order.start_times(from_end=True), order.costs
        start = {agent: t.fresh("start", "Real") for agent in self._agents}
        compare = t.less if strictly else t.at_most
        facts = []
        for u in self._agents:
            facts += [t.at_most(t.real(heads[u]), start[u]), compare(start[u], t.real(limit - costs[u] - rests[u]))]
            distances = self._distances_from(u)
            for v in self._agents:
                gap = t.node("+", "Real", (start[u], t.real(distances.get(v, costs[u]))))
                facts.append(t.TRUE if u == v else t.implies(self.before(u, v), t.at_most(gap, start[v])))
        return t.all_of(facts)

    def _distances_from(self, source: int) -> dict[int, Cost]:
        order = self._order
        distances: dict[int, Cost] = {source: 0}
        for node in order.sequence:
            if reached := [distances[pred] + order.costs[pred] for pred in order.preds[node] if pred in distances]:
                distances[node] = max(reached)
        return distances

    def chosen(self, values: Sequence[bool]) -> list[Edge]:
        return [edge for edge, value in zip(self.added, values, strict=True) if value]


class WidestExtension(Extension):
    """Only orders in which no ordering can be moved so that it implies more. Some smallest fix is one of them.

    If `u` is put before `v`, all else that follows `u` follows `v`, or the ordering could start there instead; and
    likewise before them. So an agent starts and ends at most one, and Z3 can count agents instead of pairs.
    """

    def _define_orderings(self) -> list[_Tally]:
        agents, before, base = self._agents, self.before, self._base
        starts, ends = ({agent: t.fresh(name, "Bool") for agent in agents} for name in ("starts", "ends"))
        self._starts, among = starts, base.mask(agents)
        for agent in agents:
            self.facts += [
                t.implies(starts[agent], t.any_of(self.added.get((agent, v), t.FALSE) for v in agents)),
                t.implies(ends[agent], t.any_of(self.added.get((u, agent), t.FALSE) for u in agents)),
            ]
        for (u, v), added in self.added.items():
            self.facts.append(t.implies(added, t.all_of((before(u, v), starts[u], ends[v]))))
            for w in agents:
                if w not in (u, v):
                    self.facts.append(t.any_of((~added, ~before(u, w), before(v, w))))
                    self.facts.append(t.any_of((~added, ~before(w, v), before(w, u))))
            onward = (before(w, v) for w in base.members(base.below[u] & among))
            backward = (before(u, w) for w in base.members(base.above[v] & among))
            self.facts.append(t.any_of((~before(u, v), starts[u], *onward)))
            self.facts.append(t.any_of((~before(u, v), ends[v], *backward)))
        return [(list(starts.values()), 0), (list(ends.values()), 0)]

    def starts_among(self, agents: Collection[int], count: int) -> Term:
        """At least `count` of the agents start an ordering."""
        idle = [~self._starts[agent] for agent in agents if agent in self._starts]
        return t.few_of(idle, len(idle) - count) if count <= len(idle) else t.FALSE


def _groups(agents: Sequence[int], pairs: Collection[Edge]) -> dict[int, int]:
    """For each agent, the least that the pairs connect it with."""
    group = {agent: agent for agent in agents}
    for u, v in pairs:
        low, high = sorted((group[u], group[v]))
        group = {agent: low if least == high else least for agent, least in group.items()}
    return group


def _role(order: Order, node: int) -> Hashable:
    """All that bears on confluence. A channel that only this agent writes, and none reads, counts by its shape."""
    agent, control = order.graph.agents[node], order.control
    if agent.routes or node in control.loop_targets:
        return node
    writes = []
    for write in agent.writes:
        channel = order.graph.channels[write.channel]
        private = order.writers[channel.name] == [node] and not order.readers[channel.name]
        shape = (channel.reducer, str(channel.type), to_source(channel.initial))
        writes.append((shape if private else (channel.name,), write.opaque, to_source(write.value)))
    followers = [other for other in order.succs[node] if other < order.size and node in control.after[other]]
    links = (order.preds[node], order.succs[node], control.after[node], control.routed_by.get(node, ()), followers)
    return frozenset(agent.reads), tuple(sorted(writes)), tuple(map(frozenset, links))
