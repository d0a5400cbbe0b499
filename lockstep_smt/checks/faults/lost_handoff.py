"""A handoff that discards the other calls of its turn."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model.results import Finding


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen in scene.seen("leaves"):
        if seen.detail and (route := scene.reaching(agent, seen.when)):
            yield fault(
                "lost-handoff",
                "warning",
                f"a tool of {spoken(agent)} hands off to the parent graph, which discards the other calls of its turn",
                subject=None,
                agents=[agent],
                route=route,
                outcome="the other tools run, but their results are lost and their calls stay unanswered",
                help="bind the tools with parallel_tool_calls=False",
                at=[(seen.location, "the handoff")],
            )
            return
