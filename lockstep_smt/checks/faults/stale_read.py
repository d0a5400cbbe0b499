"""A read that comes too early to see the write that it is meant for."""

import functools
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model import conditions as c
from lockstep_smt.model.graph import Agent, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.wording import quoted


def _together(scene: Scene, reader: Agent, seen: Sighting, writer: Agent, write: Write, step: Transition) -> Term:
    return scene.does(step, reader, seen.when) & scene.does(step, writer, write.when)


def find(scene: Scene) -> Iterator[Finding]:
    for reader, seen in (each for each in scene.seen("gets") if each.sighting.detail in ("", "router")):
        key, writes = seen.subject, scene.writes(seen.subject)
        if len({writer.name for writer, _ in writes}) != 1:
            continue
        writer, write = writes[0]
        # A writer that reads the key is updating an input, which others may read as it was.
        if writer is reader or key in writer.reads or reader.name in scene.after(writer.name):
            continue
        if route := scene.route_to(functools.partial(_together, scene, reader, seen, writer, write)):
            yield fault(
                "stale-read",
                "warning",
                f"{spoken(reader)} reads {quoted(key)}, whose only writer {spoken(writer)} runs in the same step",
                subject=key,
                agents=[reader, writer],
                route=route,
                outcome="it never sees that write",
                help=f"run {spoken(reader)} after {spoken(writer)}",
                at=[(seen.location, "read here"), (write.location, "written here")],
            )
        elif _answers_with_the_last_turn(scene, reader, writer, write):
            yield fault(
                "stale-read",
                "warning",
                f"the last turn's {quoted(key)} makes {spoken(reader)} skip {spoken(writer)}, its only writer",
                subject=key,
                agents=[reader, writer],
                route=scene.reaching(reader, seen.when),
                outcome=f"every later turn of a thread ends with the first turn's {quoted(key)}",
                help=f"clear {quoted(key)} in the first node of each turn",
                at=[(seen.location, "read here"), (write.location, "written here")],
            )


def _answers_with_the_last_turn(scene: Scene, reader: Agent, writer: Agent, write: Write) -> bool:
    """A value that comes from this turn's work, and that ends every later turn, is no deliberate memory."""
    if not (scene.graph.turns and write.opaque and scene.graph.channels[write.channel].is_plain and reader.jumps):
        return False
    is_set = c.all_of([c.Test(write.channel, "present"), c.Test(write.channel, "truthy")])
    ends_the_turn = not any(
        c.can_hold(c.all_of([jump.when, is_set])) for jump in scene.triggers.jumps[scene.triggers.index[reader.name]]
    )
    uses_this_turn = any(other is not writer for name in writer.reads for other, _ in scene.writes(name))
    return ends_the_turn and uses_this_turn and writer.name in scene.after(reader.name)
