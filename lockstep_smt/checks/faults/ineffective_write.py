"""A write or a default that a reducer turns into nothing."""

import contextlib
import copy
import dis
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model.graph import Agent, Channel, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.values import EMPTY, OPAQUE, sample
from lockstep_smt.replay.folds import ReducerFailed, guarded_call
from lockstep_smt.support.wording import quoted

_KIND = "ineffective-write"


def find(scene: Scene) -> Iterator[Finding]:
    for seen in scene.declared("unused default"):
        start = scene.graph.channels[seen.subject].initial
        yield fault(
            _KIND,
            "warning",
            f"{quoted(seen.subject)} has a reducer, so it starts from {start!r} and not from its default",
            subject=seen.subject,
            agents=[],
            route=None,
            outcome="the default counts only if the input is an instance of the class",
            help="give the starting value in the input, or write it in the first node",
            at=[(seen.location, "declared here")],
        )
    for channel in scene.graph.channels.values():
        yield from _writes_to(scene, channel) if not channel.is_plain else ()
    for agent, seen, route in scene.reached("trims"):
        if scene.graph.channels[seen.subject].builtin.by_id:
            yield fault(
                _KIND,
                "warning",
                f"{spoken(agent)} returns a slice of {quoted(seen.subject)}, which removes nothing",
                subject=seen.subject,
                agents=[agent],
                route=route,
                outcome="`add_messages` keeps every message that it is not told to remove",
                help="return a RemoveMessage for each message to drop",
                at=[(seen.location, "written here")],
            )
    yield from _removals_in_subgraphs(scene)


def _writes_to(scene: Scene, channel: Channel) -> Iterator[Finding]:
    key, ignores = quoted(channel.name), _ignores_updates(channel)
    for agent, write in scene.writes(channel.name):
        if write.overwrite or not (ignores or _is_meant_to_clear(scene, channel, agent, write)):
            continue
        if route := scene.reaching(agent, write.when):
            yield fault(
                _KIND,
                "error" if ignores else "warning",
                f"the reducer of {key} ignores every write"
                if ignores
                else f"{spoken(agent)} writes {write.value!r} to {key}, which its reducer turns into no change",
                subject=channel.name,
                agents=[agent],
                route=route,
                outcome=f"{key} keeps its value",
                help="remove the reducer, or make it use its second argument"
                if ignores
                else f"to clear it, write Overwrite({write.value!r}); otherwise leave the key out",
                at=[(write.location, "written here")],
            )
            return


def _ignores_updates(channel: Channel) -> bool:
    code = getattr(channel.function, "__code__", None)
    if channel.function is None or code is None or code.co_argcount != 2 or channel.initial in (EMPTY, OPAQUE):
        return False
    named = [each.argval if isinstance(each.argval, tuple) else (each.argval,) for each in dis.get_instructions(code)]
    if any(code.co_varnames[1] in names for names in named):
        return False
    return _keeps_its_value(channel, sample(channel.written, 2, "b"))


def _keeps_its_value(channel: Channel, update: object) -> bool:
    if channel.function is None:
        return channel.builtin.appends or channel.builtin.by_id
    with contextlib.suppress(ReducerFailed, TypeError, ValueError):
        held = sample(channel.held, 1, "a")
        return bool(held) and bool(guarded_call(channel.function, copy.deepcopy(held), update) == held)
    return False


def _is_meant_to_clear(scene: Scene, channel: Channel, agent: Agent, write: Write) -> bool:
    """An empty write is as often "nothing to add", so there must be a sign that it was meant to do something."""
    if type(write.value) not in (list, dict, set, int) or write.value or not _keeps_its_value(channel, write.value):
        return False
    fillers = [other for other, each in scene.writes(channel.name) if each.opaque or each.value]
    earlier = scene.graph.turns or any(agent.name in scene.after(other.name) for other in fillers)
    if not fillers or agent in fillers or not earlier:
        return False
    consumes = channel.name in agent.reads and any(each.opaque for each in agent.writes)
    if channel.builtin.by_id:
        return consumes
    later = scene.after(agent.name)
    return consumes or any(channel.name in other.reads for other in scene.graph.agents if other.name in later)


def _removals_in_subgraphs(scene: Scene) -> Iterator[Finding]:
    for agent, embedding, inner in scene.subgraphs():
        for remover, seen in inner.seen("removes"):
            outer = scene.graph.channels.get(seen.subject)
            own = any(remover.name in inner.after(other.name) for other, _ in inner.writes(seen.subject))
            if outer and outer.builtin.by_id and seen.subject in embedding.among and not own:
                yield fault(
                    _KIND,
                    "warning",
                    f"{quoted(remover.name)} removes messages only inside {quoted(agent.name)}",
                    subject=seen.subject,
                    agents=[agent],
                    route=scene.reaching(agent),
                    outcome=f"the parent's {quoted(seen.subject)} keeps them",
                    help="return the RemoveMessage from a node of the parent",
                    at=[(seen.location, "removed here")],
                )
