"""A node's result that LangGraph rejects."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model.results import Finding


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen, route in scene.reached("rejected result"):
        advice = {
            "text": "if it chooses the next node, pass it to add_conditional_edges, or return Command(goto=...)",
            "a list of Sends": "return Command(goto=[...]), or return the Sends from a router",
        }
        yield fault(
            "bad-return",
            "error",
            f"{spoken(agent)} returns {seen.subject}, but a node must return a dict, a Command or None",
            subject=None,
            agents=[agent],
            route=route,
            outcome="LangGraph raises InvalidUpdateError",
            help=advice.get(seen.subject, "return it under a key of the state"),
            at=[(seen.location, "the node")],
        )
