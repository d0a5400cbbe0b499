"""A superstep graph's static edges as `add_edge` takes them, and the graph with other edges."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import START, Edge, Graph


def identity(edge: Edge) -> tuple[frozenset[str], str]:
    return frozenset(edge[0]), edge[1]


def without(edges: Iterable[Edge], others: Iterable[Edge]) -> tuple[Edge, ...]:
    unwanted = set(map(identity, others))
    return tuple(edge for edge in edges if identity(edge) not in unwanted)


def _has_start_agent(graph: Graph) -> bool:
    """A router on START makes it an agent, whose edges are ordinary ones."""
    return any(agent.name == START for agent in graph.agents)


def edges_of(graph: Graph) -> list[Edge]:
    entry = [] if _has_start_agent(graph) else Triggers(graph).entry
    edges: list[Edge] = [((START,), graph.agents[number].name) for number in entry]
    edges += [((source,), target) for source, target in graph.edges]
    edges += [(sources, agent.name) for agent in graph.agents for sources in (agent.after, *agent.barriers) if sources]
    return list({identity(edge): edge for edge in edges}.values())


def with_edges(graph: Graph, edges: Sequence[Edge]) -> Graph:
    """The edges take the place of all static ones, and of the orderings."""
    barriers: dict[str, list[tuple[str, ...]]] = {}
    for sources, target in edges:
        if len(sources) > 1:
            barriers.setdefault(target, []).append(sources)
    agents = []
    for agent in graph.agents:
        first, *others = barriers.get(agent.name, [()])
        agents.append(replace(agent, after=first, barriers=tuple(others)))
    plain = [(sources[0], target) for sources, target in edges if len(sources) == 1]
    if _has_start_agent(graph):
        entry = tuple(graph.agents[number].name for number in Triggers(graph).entry)
    else:
        entry = tuple(target for source, target in plain if source == START)
        plain = [edge for edge in plain if edge[0] != START]
    return replace(graph, agents=tuple(agents), edges=tuple(plain), entry=entry, orderings=())
