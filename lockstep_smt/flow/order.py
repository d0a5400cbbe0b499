"""The partial order that every schedule of an interleaving graph respects."""

import copy
from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import cached_property

from lockstep_smt.flow import dag
from lockstep_smt.flow.control import Control, cycle_groups
from lockstep_smt.flow.guards import ALWAYS, Guards
from lockstep_smt.model.graph import Graph

Cost = int | Fraction
_FEW_WRITERS = 8


class Order:
    """Nodes below `size` are agents. The rest are hubs, which join many writers to many readers with few edges."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.size = len(graph.agents)
        self.control = Control(graph)
        self.preds = [list(sources) for sources in self.control.preds]
        for first, second in graph.orderings:
            self.preds[self.control.index[second]].append(self.control.index[first])
        self.writers: dict[str, list[int]] = {name: [] for name in graph.channels}
        self.readers: dict[str, list[int]] = {name: [] for name in graph.channels}
        for number, agent in enumerate(graph.agents):
            for write in agent.writes:
                self.writers[write.channel].append(number)
            for name in agent.reads:
                self.readers[name].append(number)
        self.derived: dict[tuple[int, int], str] = {}
        self._sort()
        if graph.dependencies == "derived" and self.acyclic:
            self._derive()
            self._sort()

    def _sort(self) -> None:
        self.succs = dag.transpose(self.preds)
        self.sequence = dag.topological(self.preds, self.succs, lambda node: node if node < self.size else -1)
        self.acyclic = len(self.sequence) == len(self.preds)

    def with_orderings(self, orderings: Iterable[tuple[int, int]]) -> "Order":
        """This order with more edges, its derived dependencies kept."""
        extended = copy.copy(self)
        extended.preds = list(self.preds)
        added: dict[int, list[int]] = {}
        for first, second in orderings:
            added.setdefault(second, []).append(first)
        for second, firsts in added.items():
            extended.preds[second] = self.preds[second] + firsts
        extended._sort()
        return extended

    def _derive(self) -> None:
        """Make each reader wait for the other writers of what it reads."""
        guards = Guards()
        running, _ = self.control.guards_of_iteration(guards, self.sequence, None)
        rank = {node: place for place, node in enumerate(self.sequence)}
        shared = [name for name, readers in self.readers.items() if readers and self.writers[name]]
        first_read = {name: min(rank[reader] for reader in self.readers[name]) for name in shared}
        # Only a writer that is after something, and is sorted after a reader, can be that reader's descendant.
        late = {w for name in shared for w in self.writers[name] if self.preds[w] and rank[w] > first_read[name]}
        # Among many writers, leaving out those that a reader already follows avoids a quadratic number of edges.
        late.update(w for name in shared if len(self.writers[name]) > _FEW_WRITERS for w in self.writers[name])
        declared = dag.Reach(self.preds, self.succs, self.sequence, late)
        for name in shared:
            writers, readers = self.writers[name], self.readers[name]
            written, read = set(writers), set(readers)
            tracked = declared.mask(late.intersection(writers))
            untracked = [writer for writer in writers if writer not in late]
            guarded = any(running[writer] != ALWAYS for writer in writers)
            groups: dict[tuple[bool, int, int], list[int]] = {}
            for reader in readers:
                unordered = tracked & ~(declared.below[reader] | declared.above[reader])
                groups.setdefault((reader in written, unordered, running[reader] if guarded else ALWAYS), []).append(
                    reader
                )
            for (also_writes, unordered, guard), group in groups.items():
                sources = [
                    writer
                    for writer in sorted([*untracked, *declared.members(unordered)])
                    if not (also_writes and writer in read)
                    and (ALWAYS in (guard, running[writer]) or guards.together(guard, running[writer]) is not None)
                ]
                self._wait(group, sources, name)

    def _wait(self, readers: Sequence[int], writers: Sequence[int], channel: str) -> None:
        if len(readers) * len(writers) > 2 * (len(readers) + len(writers)):
            self.preds.append(list(writers))
            writers = [len(self.preds) - 1]
        for reader in readers:
            self.preds[reader] += writers
            for writer in writers:
                self.derived.setdefault((writer, reader), channel)

    def cycles(self) -> list[list[int]]:
        """A shortest cycle through the first agent of each group that waits on itself. Hubs are included."""
        import networkx

        cycles = []
        for group in sorted(set(cycle_groups(self.preds, self.succs).values()), key=min):
            start = min(group)
            edges: networkx.DiGraph[int] = networkx.DiGraph(
                (u, v) for u in sorted(group) for v in self.succs[u] if v in group
            )
            paths = networkx.single_source_shortest_path(edges, start)
            cycles.append(min((paths[last] for last in self.preds[start] if last in group), key=len))
        return cycles

    @cached_property
    def costs(self) -> list[Cost]:
        """Exact, so that equal critical paths compare equal."""
        exact = [int(a.cost) if a.cost == int(a.cost) else Fraction(str(a.cost)) for a in self.graph.agents]
        return [*exact, *[0] * (len(self.preds) - self.size)]

    def start_times(self, from_end: bool = False) -> list[Cost]:
        """The cost of the longest chain before each node, or after it."""
        edges, sequence = (self.succs, self.sequence[::-1]) if from_end else (self.preds, self.sequence)
        costs = self.costs
        times: list[Cost] = [0] * len(edges)
        for node in sequence:
            if edges[node]:
                times[node] = max([times[other] + costs[other] for other in edges[node]])
        return times

    def critical_path_cost(self) -> Cost:
        return max((start + cost for start, cost in zip(self.start_times(), self.costs, strict=True)), default=0)
