"""A write that no channel takes."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, did_you_mean, fault, spoken
from lockstep_smt.model.graph import Agent
from lockstep_smt.model.results import Finding
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.support.wording import quoted


def find(scene: Scene) -> Iterator[Finding]:
    for agent, seen, route in scene.reached("stray key"):
        key, is_message = quoted(seen.subject), seen.detail == "message"
        what = "the fields of a message" if is_message else key
        yield fault(
            "dropped-write",
            "warning" if seen.detail == "computed" else "error",
            f"{spoken(agent)} returns {what}, which the state does not declare",
            subject=seen.subject,
            agents=[agent],
            route=route,
            outcome="LangGraph drops it, with no error",
            help="return it under a key, as in {'messages': [message]}"
            if is_message
            else did_you_mean(seen.subject, scene.graph.channels, f"add {key} to the state, or do not return it"),
            at=[(seen.location, "returned here")],
        )
    for agent, embedding, inner in scene.subgraphs():
        later = scene.after(agent.name)
        wanted = {seen.subject: (reader, seen) for reader, seen in scene.seen("gets") if reader.name in later}
        for key, (reader, read) in wanted.items():
            for writer, write in inner.writes(key)[:1]:
                if (loss := _loss(scene, inner, embedding, writer, key)) and (run := scene.reaching(reader, read.when)):
                    yield fault(
                        "dropped-write",
                        "warning",
                        f"{quoted(writer.name)} writes {quoted(key)} inside {quoted(agent.name)}, but {loss[0]}",
                        subject=key,
                        agents=[agent],
                        route=run,
                        outcome=f"{quoted(reader.name)} does not see the write",
                        help=loss[1],
                        at=[(write.location, "written here"), (read.location, "read here")],
                    )


def _loss(scene: Scene, inner: Scene, embedding: Sighting, writer: Agent, key: str) -> tuple[str, str] | None:
    """Why the write stays in the subgraph, and what to change."""
    if key not in scene.graph.channels:
        return "the parent's state has no such key", f"add {quoted(key)} to the parent's state"
    is_read_inside = any(seen.subject == key for _, seen in inner.seen("gets"))
    if key not in embedding.among:
        if scene.writes(key) or is_read_inside:
            return None
        return "the subgraph's output schema leaves it out", f"add {quoted(key)} to the output schema"
    for leaver, seen in inner.seen("leaves"):
        if leaver.name in inner.after(writer.name) and key not in seen.among:
            return (
                f"{quoted(leaver.name)} leaves by a Command that does not carry it",
                f"put {quoted(key)} in the Command's `update`",
            )
    return None
