"""A graph and the graphs that its nodes run, each with the findings that are about it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding


class Scope(NamedTuple):
    within: tuple[str, ...]
    graph: Graph

    def own(self, findings: Sequence[Finding]) -> list[Finding]:
        names = {agent.name for agent in self.graph.agents}
        here = (finding for finding in findings if finding.within == self.within)
        return [f for f in here if f.channel in self.graph.channels and names.issuperset(f.agents)]


def scopes(graph: Graph, within: tuple[str, ...] = ()) -> Iterator[Scope]:
    yield Scope(within, graph)
    for agent in graph.agents:
        for inner in agent.inner:
            yield from scopes(inner, (*within, agent.name))


def files_of(graph: Graph) -> list[str]:
    """Where its channels, nodes and edges are written."""
    sites = [
        site
        for _, own in scopes(graph)
        for site in (
            *(channel.location for channel in own.channels.values()),
            *(agent.location for agent in own.agents),
            *own.edge_locations.values(),
        )
    ]
    return list(dict.fromkeys(site.file for site in sites if site))
