"""An assignment to the state that is never returned."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted

_CAUSES = {
    "node": ("{agent} assigns {key} but does not return it", "return {key} in the update"),
    "router": (
        "the router after {agent} assigns {key}, but a router cannot write",
        "set {key} in a node, or return a Command with `update` and `goto`",
    ),
    "validator": (
        "a validator changes {key} only in the copy that a node is given",
        "return {key} from a node, or clean it before the run",
    ),
}


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen, route in scene.reached("assigns"):
        message, advice = (
            text.format(agent=quoted(agent.name), key=quoted(seen.subject)) for text in _CAUSES[seen.detail]
        )
        yield fault(
            "discarded-assignment",
            "warning" if seen.detail == "validator" else "error",
            message,
            subject=seen.subject,
            agents=[agent],
            route=route,
            outcome=f"the state keeps the value that {quoted(seen.subject)} had",
            help=advice,
            at=[(seen.location, "changed here")],
        )
