"""A route to a name that the path map or the graph lacks."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, did_you_mean, fault, nearest, spoken
from lockstep_smt.model import conditions as c
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen, route in scene.reached("stray route"):
        name, in_map = quoted(seen.subject), seen.detail == "path map"
        # A name that was read from the state, or chosen by something unknown, may never come up.
        unsure = any(
            isinstance(atom, c.Pick) or getattr(atom, "constant", None) == seen.subject for atom in c.atoms(seen.when)
        )
        is_a_slip = nearest(seen.subject, seen.among) or seen.subject in (
            "__end__",
            "END",
            "end",
            *scene.triggers.index,
        )
        yield fault(
            "unknown-route",
            "warning" if unsure and not is_a_slip else "error",
            f"{spoken(agent)} can route to {name}, which is not {'in its path map' if in_map else 'a node'}",
            subject=nearest(seen.subject, seen.among) or seen.subject,
            agents=[agent],
            route=route,
            outcome=f"LangGraph raises KeyError: {seen.subject!r}"
            if in_map
            else "LangGraph logs a warning, and that branch ends",
            help="use the constant END"
            if seen.subject.lower() == "end" and "__end__" in seen.among
            else did_you_mean(seen.subject, seen.among, f"add {name} to the {'path map' if in_map else 'graph'}"),
            at=[(seen.location, "routed here")],
        )
