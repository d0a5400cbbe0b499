"""Search for the fewest orderings whose rewiring is proved to make a superstep graph confluent."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lockstep_smt.flow import dag
from lockstep_smt.flow.edges import edges_of, without
from lockstep_smt.model.graph import START, Graph, Ordering
from lockstep_smt.model.results import Finding, Fix, Objective
from lockstep_smt.smt.solver import Allowance, logged
from lockstep_smt.superstep.decide.verdict import findings_of
from lockstep_smt.superstep.repair.bounds import Rivals, bounds_for, most_without_rivals, rivals_in
from lockstep_smt.superstep.repair.flow import Flow
from lockstep_smt.superstep.repair.rewiring import Inexpressible, Rewirer
from lockstep_smt.superstep.repair.same_nodes import changed_nodes
from lockstep_smt.support.errors import Undecided

# Counted, not timed, so that every machine finds the same fix.
_MOST_PROOFS = 24
_MOST_COMBINATIONS = 300
# Z3 resources for the proofs of fixes that would replace a proved one.
_FOR_BETTER_FIXES = 8_000_000


@dataclass(frozen=True)
class _Candidate:
    orderings: tuple[Ordering, ...]
    flow: Flow


def warnings_among(findings: Sequence[Finding]) -> set[object]:
    return {(f.kind, f.channel, f.agents, f.within) for f in findings if f.severity == "warning"}


def fixes(graph: Graph, findings: Sequence[Finding], objective: Objective) -> Iterator[Fix]:
    """Ever better fixes. `findings` are those of the graph with its own orderings applied."""
    errors = [finding for finding in findings if finding.severity == "error"]
    # Edges reach neither inside a node nor between its tasks.
    if any(error.within or (len(error.agents) == 1 and error.kind == "collision") for error in errors):
        return
    search = _Search(graph, findings, objective)
    for propose in (search.constructed, search.one_last, search.pruned, search.enumerated):
        for candidate in propose():
            with search.allowance.spending() if search.best else contextlib.nullcontext():
                better = search.improves(candidate) and search.proved(candidate)
            if better:
                search.best = candidate
                yield search.fix_of(candidate)


class _Search:
    def __init__(self, graph: Graph, findings: Sequence[Finding], objective: Objective) -> None:
        self.graph, self.findings, self.objective = graph, findings, objective
        self.names = [agent.name for agent in graph.agents]
        self.rewirer = Rewirer(graph)
        self.flow = Flow(self.rewirer.rewired(graph.orderings)) if graph.orderings else self.rewirer.flow
        self.channels = {f.channel for f in findings if f.channel and f.severity != "warning"}
        self.rivals, _, self.bounds = bounds_for(self.flow, findings)
        self.best: _Candidate | None = None
        self.allowance = Allowance(_FOR_BETTER_FIXES)
        self._tried: set[frozenset[Ordering]] = set()

    def _candidate(self, orderings: Sequence[Ordering]) -> _Candidate | None:
        with contextlib.suppress(Inexpressible):
            return _Candidate(tuple(orderings), Flow(self.rewirer.rewired([*self.graph.orderings, *orderings])))
        return None

    def _cost(self, candidate: _Candidate) -> tuple[float, float]:
        count, path = len(candidate.orderings), candidate.flow.critical_path
        return (path, count) if self.objective == "latency" else (count, path)

    def _bounds_met(self, candidate: _Candidate) -> tuple[bool, bool]:
        count = len(candidate.orderings) <= self.bounds.orderings
        path = candidate.flow.critical_path <= self.bounds.critical_path
        return (path, count) if self.objective == "latency" else (count, path)

    def _finished(self) -> bool:
        spent = len(self._tried) >= _MOST_PROOFS or self.allowance.left <= 0
        return spent or (self.best is not None and all(self._bounds_met(self.best)))

    def improves(self, candidate: _Candidate) -> bool:
        return self.best is None or self._cost(candidate) < self._cost(self.best)

    def proved(self, candidate: _Candidate) -> bool:
        """Channels that newly race are noted for the next construction."""
        if (key := frozenset(candidate.orderings)) in self._tried:
            return False
        self._tried.add(key)
        rewired, known = candidate.flow.graph, warnings_among(self.findings)
        with logged(), contextlib.suppress(Undecided):
            for finding in findings_of(rewired, None):
                if finding.severity != "warning":
                    self.channels.update([finding.channel] if finding.channel else [])
                    return False
                if not warnings_among([finding]) <= known:
                    return False
            return not changed_nodes(self.graph, rewired)
        return False

    def fix_of(self, candidate: _Candidate) -> Fix:
        first, second = self._bounds_met(candidate)
        before, after = edges_of(self.flow.graph), edges_of(candidate.flow.graph)
        return Fix(
            candidate.orderings,
            first,
            first and second,
            self.bounds.orderings,
            self.flow.critical_path,
            candidate.flow.critical_path,
            self.objective,
            without(before, after),
            without(after, before),
        )

    def _joins(self) -> list[Ordering]:
        """A join that runs twice is made to wait for its slowest branch, which is an ordering too."""
        flow, joins = self.flow, []
        for node in flow.order:
            if node not in flow.triggers.at_most_once and not self.rivals.keys().isdisjoint(
                dag.closure(flow.succs, [node])
            ):
                sources = [p for p in flow.preds[node] if self.rewirer.can_follow(self.names[p], self.names[node])]
                depths = {flow.depth[p] for p in flow.preds[node]} | ({0} if node in flow.triggers.entry else set())
                if (
                    sources
                    and len(depths) > 1
                    and self._changes(last := max(sources, key=flow.depth.__getitem__), node)
                ):
                    joins.append((self.names[last], self.names[node]))
        return joins

    def _changes(self, first: int, second: int) -> bool:
        candidate = self._candidate([(self.names[first], self.names[second])])
        return candidate is not None and bool(without(edges_of(self.flow.graph), edges_of(candidate.flow.graph)))

    def constructed(self) -> Iterator[_Candidate]:
        """Joins first; then the earliest step with a race is spread over several, until none is left."""
        joins = self._joins()
        if joins and (candidate := self._candidate(joins)):
            yield candidate
        for start in (joins, []) if joins else ([],):
            known = -1
            while known < len(self.channels) and not self._finished():
                known = len(self.channels)
                if candidate := self._spread_out(start):
                    yield candidate

    def _spread_out(self, joins: list[Ordering]) -> _Candidate | None:
        candidate = self._candidate(joins)
        leaders: dict[str, str] = {}
        for _ in range(2 * len(self.names)):
            if candidate is None:
                break
            with logged():
                rivals, _ = rivals_in(candidate.flow, self.channels)
            # A node that moves again keeps only its later leader.
            wider = leaders | self._next_leaders(candidate.flow, rivals)
            following = self._candidate([*joins, *((first, second) for second, first in wider.items())])
            if wider == leaders or following is None:
                break
            leaders, candidate = wider, following
        return candidate if candidate and candidate.orderings else None

    def _next_leaders(self, flow: Flow, rivals: Rivals) -> dict[str, str]:
        names, rewirer = self.names, self.rewirer

        def priority(node: int) -> tuple[bool, bool, float, str]:
            # By name last: LangGraph merges in that order, so the results stay as they are today.
            may_fail = flow.graph.agents[node].completes is not True
            return rewirer.movable(names[node]), may_fail, -flow.tail[node], names[node]

        for depth in sorted({flow.depth[node] for node in rivals}):
            left = sorted((node for node in rivals if flow.depth[node] == depth), key=priority)
            leaders: dict[str, str] = {}
            layer: list[int] = []
            while left:
                earlier, layer = layer, most_without_rivals(left, rivals)[0]
                left = [node for node in left if node not in layer]
                for node in layer:
                    for other in sorted(earlier, key=lambda other: other not in rivals[node]):
                        if rewirer.can_follow(names[other], names[node]):
                            leaders[names[node]] = names[other]
                            break
            if leaders:
                return leaders
        return {}

    def one_last(self) -> Iterator[_Candidate]:
        """Where a write replaces the earlier ones, it is enough that today's last writer comes after the others."""
        orderings = self.best.orderings if self.best and self.bounds.orderings == 1 else ()
        if len(orderings) > 1 and (candidate := self._candidate([(orderings[0][0], orderings[-1][1])])):
            yield candidate

    def pruned(self) -> Iterator[_Candidate]:
        """Rivals are overestimated, so some orderings may not be needed."""
        for ordering in self.best.orderings[::-1] if self.best else ():
            assert self.best is not None
            if len(self.best.orderings) <= self.bounds.orderings or self._finished():
                return
            if candidate := self._candidate([other for other in self.best.orderings if other != ordering]):
                yield candidate

    def enumerated(self) -> Iterator[_Candidate]:
        """Small sets of orderings among the racing nodes and what leads to them, cheapest first."""
        if self._finished():
            return
        nodes = sorted(
            (self.names[node] for node in dag.closure(self.flow.preds, self.rivals) if self.names[node] != START),
            key=lambda name: (self.flow.index[name] not in self.rivals, name),
        )
        pairs = itertools.islice(itertools.permutations(nodes, 2), _MOST_COMBINATIONS)
        index = self.flow.index
        useful = [(a, b) for a, b in pairs if self.rewirer.can_follow(a, b) and self._changes(index[a], index[b])]
        most = len(self.best.orderings) if self.best else len(nodes)
        sizes = range(self.bounds.orderings, most + 1 + (self.objective == "latency"))
        sets = itertools.chain.from_iterable(itertools.combinations(useful, size) for size in sizes)
        candidates = filter(None, map(self._candidate, itertools.islice(sets, _MOST_COMBINATIONS)))
        for candidate in sorted(candidates, key=self._cost):
            if self._finished():
                return
            yield candidate
