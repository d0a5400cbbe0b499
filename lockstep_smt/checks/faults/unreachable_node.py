"""A node that no run starts."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault
from lockstep_smt.flow import dag
from lockstep_smt.model.graph import UNREAD
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed, quoted


def find(scene: Scene) -> Iterator[Finding]:
    """A target that is only declared counts as reached, since a setting may be what keeps runs away from it."""
    graph, index = scene.graph, scene.triggers.index
    # A route that leads nowhere is the likelier cause.
    if scene.seen("stray route") or any(inner.name == UNREAD for agent in graph.agents for inner in agent.inner):
        return
    succs = [list(own) for own in scene.triggers.succs]
    for agent, seen in scene.seen("declares"):
        succs[index[agent.name]] += [index[name] for name in seen.among if name in index]
    lost = sorted(set(range(len(succs))) - dag.closure(succs, scene.triggers.entry))
    while lost:
        first = next((number for number in lost if not any(number in succs[other] for other in lost)), lost[0])
        with_it = dag.closure(succs, [first])
        agent, others = graph.agents[first], [graph.agents[n].name for n in lost if n in with_it and n != first]
        lost = [number for number in lost if number not in with_it]
        yield fault(
            "unreachable-node",
            "warning",
            f"no edge or route leads to {quoted(agent.name)}",
            subject=agent.name,
            agents=[agent],
            route=None,
            outcome=f"it never runs{f', and so neither can {listed(others)}' if others else ''}; there is no error",
            help="add an edge to it, or remove it",
            at=[],
        )
