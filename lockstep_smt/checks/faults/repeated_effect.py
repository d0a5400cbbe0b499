"""An effect that happens again when its node starts over."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model.results import Finding

_CAUSES = {
    "resume": (
        "a pause",
        "the node starts over on each resume",
        "move it after the last interrupt(), or to a node of its own",
    ),
    "retry": (
        "something that can fail",
        "the node starts over on each retry",
        "make it the node's last action, or move it to a node of its own",
    ),
}


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen, route in scene.reached("repeats"):
        before, outcome, advice = _CAUSES[seen.detail]
        yield fault(
            "repeated-effect",
            "warning",
            f"in {spoken(agent)}, {seen.subject} comes before {before}, so a {seen.detail} repeats it",
            subject=None,
            agents=[agent],
            route=route,
            outcome=outcome,
            help=advice,
            at=[(seen.location, "this happens again")],
        )
