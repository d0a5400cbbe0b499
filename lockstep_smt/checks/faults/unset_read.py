"""A read of a key that nothing has set."""

from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Route, Scene, did_you_mean, fault, nearest, spoken
from lockstep_smt.model import conditions as c
from lockstep_smt.model.graph import Agent
from lockstep_smt.model.results import Finding
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.support.wording import listed, quoted


def find(scene: Scene) -> Iterator[Finding]:
    optional = {each.subject for each in scene.declared("optional input")}
    raising = {(seen.subject, seen.location) for _, seen in scene.seen("needs")}
    for agent, seen in scene.seen("needs", "gets"):
        raises = (seen.subject, seen.location) in raising
        if seen.detail in ("hidden", "undeclared", "payload"):
            finding = _never_given(scene, agent, seen, raises)
        elif seen.kind == "needs" and (
            not scene.graph.channels[seen.subject].takes_input
            or (seen.subject in optional and _is_produced(scene, agent, seen.subject))
        ):
            finding = _not_yet_written(scene, agent, seen)
        else:
            finding = None
        yield from [finding] if finding else ()


def _never_given(scene: Scene, agent: Agent, seen: Sighting, raises: bool) -> Finding | None:
    """A helper that several graphs share may well ask for a key that this one lacks, as long as that does not raise."""
    key, channels = quoted(seen.subject), scene.graph.channels
    meant = (
        scene.writes(seen.subject)
        if seen.detail == "hidden"
        else seen.detail == "undeclared" and nearest(seen.subject, channels)
    )
    if not (raises or meant) or not (route := scene.reaching(agent, seen.when)):
        return None
    cause, advice = {
        "hidden": (
            "the annotation of its parameter leaves out",
            f"annotate the parameter with a schema that has {key}",
        ),
        "undeclared": ("the state does not declare", did_you_mean(seen.subject, channels, f"add {key} to the state")),
        "payload": ("its Send does not carry", f"put {key} in the Send's payload: a sent task gets nothing else"),
    }[seen.detail]
    return fault(
        "unset-read",
        "error" if raises else "warning",
        f"{spoken(agent)} reads {key}, which {cause}",
        subject=seen.subject,
        agents=[agent],
        route=route,
        outcome=f"it raises KeyError: {seen.subject!r}" if raises else "it always gets the default",
        help=advice,
        at=[(seen.location, "read here")],
    )


def _is_produced(scene: Scene, reader: Agent, key: str) -> bool:
    """Whether the key is one that an earlier node computes, rather than one that the input is expected to give."""
    later = {reader.name, *scene.after(reader.name)}
    writers = [writer for writer, _ in scene.writes(key)]
    return any(
        writer.name not in later and key not in writer.reads and reader.name in scene.after(writer.name)
        for writer in writers
    )


def _not_yet_written(scene: Scene, agent: Agent, seen: Sighting) -> Finding | None:
    if not (route := scene.reaching(agent, seen.when)):
        return None
    key, writers = seen.subject, {writer.name for writer, _ in scene.writes(seen.subject)}
    never = not any(agent.name == name or agent.name in scene.after(name) for name in writers)
    # Two choices on the way may be tied to each other in a way that was not seen.
    if not never and _forks(scene, route, agent, seen) > 1:
        return None
    return fault(
        "unset-read",
        "error" if never else "warning",
        f"{spoken(agent)} reads {quoted(key)} on a route where nothing has set it",
        subject=key,
        agents=[agent],
        route=route,
        outcome="the read raises, as the key is missing",
        help=f"run {listed(sorted(writers - {agent.name}))} first on that route, or read it with a default"
        if writers - {agent.name}
        else "write it in an earlier node, take it as input, or read it with a default",
        at=[(seen.location, "read here")],
    )


def _forks(scene: Scene, route: Route, reader: Agent, seen: Sighting) -> int:
    def is_unsure(condition: c.Condition) -> bool:
        return any(not isinstance(atom, c.Test) or atom.op != "present" for atom in c.atoms(condition))

    earlier = (
        scene.graph.agents[scene.triggers.index[name]] for name in {name for step in route[:-1] for name in step}
    )
    conditions = (
        [*(j.when for j in a.jumps), *(w.when for w in a.writes if w.channel == seen.subject)] for a in earlier
    )
    return is_unsure(seen.when) + sum(any(map(is_unsure, own)) for own in conditions)
