"""Express orderings as edges. Adding `a -> b` would run b twice, so b's edges and the joins after it are replaced."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lockstep_smt.flow import dag
from lockstep_smt.flow.edges import edges_of, with_edges
from lockstep_smt.model.graph import START, Edge, Graph, Ordering
from lockstep_smt.superstep.repair.flow import Flow
from lockstep_smt.superstep.repair.same_nodes import changed_nodes
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.wording import listed, quoted


class Inexpressible(Exception):
    def __init__(self, ordering: Ordering, reason: str) -> None:
        super().__init__(f"no edges can put {quoted(ordering[0])} before {quoted(ordering[1])}: {reason}")


class Rewirer:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.flow, self.edges = graph, Flow(graph), edges_of(graph)
        self._incoming: dict[str, list[Edge]] = {agent.name: [] for agent in graph.agents}
        for edge in self.edges:
            self._incoming[edge[1]].append(edge)

    def movable(self, name: str) -> bool:
        return bool(self._incoming[name])

    def can_follow(self, first: str, second: str) -> bool:
        return any(self.flow.fire_together(sources, (first,)) for sources, _ in self._incoming[second])

    def rewired(self, orderings: Sequence[Ordering]) -> Graph:
        """Raises Inexpressible. That the same nodes run is left to `changed_nodes`."""
        index = self.flow.index
        succs = [list(own) for own in self.flow.succs]
        leaders: dict[str, list[str]] = {}
        for first, second in orderings:
            if index[first] in dag.closure(succs, [index[second]]):
                raise Inexpressible((first, second), "that would close a cycle")
            if self.can_follow(first, second):
                leaders.setdefault(second, []).append(first)
                succs[index[first]].append(index[second])
            elif not self._already_follows(index[first], index[second]):
                reason = "they do not run under the same conditions, so waiting for the first would skip the second"
                if not self.movable(second):
                    reason = f"only a route, goto or Send starts {quoted(second)}, and those cannot wait"
                raise Inexpressible((first, second), reason)
        moved = dag.closure(succs, (index[name] for name in leaders))
        # A join at the head of a loop comes after the moved nodes too.
        moved |= {head for source, head in self.flow.back if source in moved}
        edges: list[Edge] = []
        for number, agent in enumerate(self.graph.agents):
            if agent.name in leaders or (number in moved and not agent.defer):
                for group in self._groups(agent.name):
                    extra = [a for a in leaders.get(agent.name, ()) if self.flow.fire_together(group[0][0], (a,))]
                    edges.append(self._joined(group, extra, succs))
            else:
                edges += self._incoming[agent.name]
        return with_edges(self.graph, edges)

    def _already_follows(self, first: int, second: int) -> bool:
        while len(causes := set(self.flow.preds[second])) == 1 and second not in self.flow.triggers.entry:
            if (second := causes.pop()) == first:
                return True
        return False

    def _groups(self, name: str) -> list[list[Edge]]:
        """Edges from branches that exclude each other must stay apart, or their join would never fire."""
        groups: list[list[Edge]] = []
        for edge in self._incoming[name]:
            if group := next((own for own in groups if self.flow.fire_together(own[0][0], edge[0])), None):
                group.append(edge)
            else:
                groups.append([edge])
        return groups

    def _joined(self, group: list[Edge], extra: Iterable[str], succs: dag.Adjacency) -> Edge:
        sources = list(dict.fromkeys([*(source for sources, _ in group for source in sources), *extra]))
        if len(group) == 1 and len(sources) == len(group[0][0]):
            return group[0]
        index = self.flow.index
        named = [source for source in sources if source != START]
        numbers = {index[source] for source in named}
        # Waiting for a source implies waiting for what comes before it.
        last = tuple(source for source in named if numbers.isdisjoint(dag.closure(succs, succs[index[source]])))
        return last or (START,), group[0][1]


def with_orderings_applied(graph: Graph) -> Graph:
    """The graph that a superstep spec with `orderings` stands for. Raises InputError if there is none."""
    if any(agent.inner for agent in graph.agents):
        applied = {id(inner): with_orderings_applied(inner) for agent in graph.agents for inner in agent.inner}
        agents = (replace(agent, inner=tuple(applied[id(inner)] for inner in agent.inner)) for agent in graph.agents)
        if any(id(inner) != key for key, inner in applied.items()):
            graph = replace(graph, agents=tuple(agents))
    if not graph.orderings:
        return graph
    place = f"{graph.name}: orderings" if graph.name else "orderings"
    try:
        rewired = Rewirer(graph).rewired(graph.orderings)
    except Inexpressible as error:
        raise InputError(f"{place}: {error}") from None
    if changed := changed_nodes(graph, rewired):
        raise InputError(f"{place}: no edges express them without changing whether or how often {listed(changed)} runs")
    return rewired
