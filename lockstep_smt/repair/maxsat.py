"""Choose orderings with Z3: the unknown is a partial order that extends the graph's and avoids every known hazard."""

import itertools
from collections.abc import Sequence

from lockstep_smt.model import dag
from lockstep_smt.model.order import Cost, Order
from lockstep_smt.repair.construct import Edge
from lockstep_smt.repair.hazards import Hazard
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term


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
        for (u, v), added in self.added.items():
            between = t.any_of(before(u, w) & before(w, v) for w in agents if w not in (u, v))
            self.facts.append(t.equal(added, before(u, v) & ~between))

    def before(self, first: int, second: int) -> Term:
        pair = (first, second)
        return self._before[pair] if pair in self._before else t.boolean(self._base.precedes(first, second))

    def avoids(self, hazard: Hazard) -> Term:
        """The pair is ordered, or the order has a cycle together with the hazard's facts."""
        stride = self._stride

        def leads_to(start: int, goal: int) -> Term:
            if start == goal or start // stride != goal // stride:
                return t.boolean(start == goal)
            starts, goals = ((hazard.first, hazard.second) if e == hazard.first else (e,) for e in (start, goal))
            return t.any_of(self.before(u % stride, v % stride) for u in starts for v in goals)

        first, second = hazard.first % stride, hazard.second % stride
        on_cycle = {fact: t.fresh("on_cycle", "Bool") for fact in sorted(hazard.facts)}
        continued = (
            t.implies(chosen, t.any_of(other & leads_to(head, tail) for (tail, _), other in on_cycle.items()))
            for (_, head), chosen in on_cycle.items()
        )
        cycle = t.any_of(on_cycle.values()) & t.all_of(continued)
        return t.any_of((self.before(first, second), self.before(second, first), cycle))

    def at_most(self, orderings: int) -> Term:
        return t.few_of(list(self.added.values()), orderings)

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
