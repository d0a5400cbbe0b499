"""A static edge that fires beside a goto that was meant to replace it."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault
from lockstep_smt.model.graph import CALLER
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted

_END = "__end__"


def find(scene: Scene) -> Iterator[Finding]:
    for agent in scene.graph.agents:
        gotos = [each for each in agent.sightings if each.kind == "goto"]
        for static in (target for source, target in scene.graph.edges if source == agent.name and target != CALLER):
            # A deferred node is there to run after whatever else does.
            if scene.graph.agents[scene.triggers.index[static]].defer:
                continue
            for goto in (each for each in gotos if each.subject != static):
                sure = goto.subject == _END or any(each.subject == static for each in gotos)
                related = not sure and (
                    goto.subject in {agent.name, *scene.after(static)} or static in scene.after(goto.subject)
                )
                # With no condition and no tie between the two, it is a fan-out.
                if (sure or related or goto.when != agent.completes) and (route := scene.reaching(agent, goto.when)):
                    target = "END" if goto.subject == _END else quoted(goto.subject)
                    yield fault(
                        "goto-beside-edge",
                        "error" if sure else "warning",
                        f"{quoted(agent.name)} goes to {target}, but its edge to {quoted(static)} fires as well",
                        subject=None,
                        agents=[agent],
                        route=route,
                        outcome=f"{quoted(static)} runs whatever the Command says",
                        help=f"remove the edge, and return Command(goto={static!r}) where that node should run",
                        at=[
                            (scene.graph.edge_locations.get(((agent.name,), static)), "this edge always fires"),
                            (goto.location, "the Command"),
                        ],
                    )
                    break
