"""An annotation that looks like a reducer and is none to LangGraph."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import quoted


def find(scene: Scene) -> Iterator[Finding]:
    for seen in scene.declared("unused reducer"):
        for agent, write in scene.writes(seen.subject)[-1:]:
            yield fault(
                "ignored-reducer",
                "warning",
                f"LangGraph does not take {quoted(seen.detail)} for the reducer of {quoted(seen.subject)}",
                subject=seen.subject,
                agents=[agent],
                route=scene.reaching(agent, write.when),
                outcome="each write replaces the value, and two writes in one step raise InvalidUpdateError",
                help="make Annotated[...] the outermost type, with the function itself as its last item",
                at=[(seen.location, "declared here"), (write.location, "this replaces the value")],
            )
