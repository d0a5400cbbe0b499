"""Check a requirement against one concrete run, with no solver."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.graph import START, Channel, Graph
from lockstep_smt.model.messages import is_removal
from lockstep_smt.model.requirements import Gate, Provenance, Requirement, Retention, Termination
from lockstep_smt.model.results import Run, Step
from lockstep_smt.model.templates import Hole, WriteBack
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.replay.folds import fold
from lockstep_smt.replay.superstep import Collision, Rejected, merged
from lockstep_smt.support.wording import listed, quoted


def _moments(graph: Graph, run: Run) -> Iterator[list[Step]]:
    """Groups of steps that see the same state."""
    if graph.semantics == "superstep":
        return (list(steps) for _, steps in groupby(run.steps, key=lambda step: step.iteration))
    return ([step] for step in run.steps)


def violation(graph: Graph, requirement: Requirement, run: Run) -> str | None:
    """How the run breaks the requirement, or None if it does not."""
    match requirement:
        case Gate():
            return _ungated(graph, requirement, run)
        case Provenance():
            return _leak(graph, requirement, run)
        case Retention(name):
            return _loss(graph, graph.channels[name], run)
    return _overrun(graph, requirement, run)


def _ungated(graph: Graph, gate: Gate, run: Run) -> str | None:
    opener = next(agent for agent in graph.agents if agent.name == gate.after)
    for steps in _moments(graph, run):
        if any(step.agent == gate.agent for step in steps):
            missing = "has run" if gate.route is None else f"has taken the route {quoted(gate.route)}"
            return f"{quoted(gate.agent)} runs before {quoted(gate.after)} {missing}"
        for step in (step for step in steps if step.agent == gate.after):
            chosen = {*(jump.target for jump in opener.jumps), *(n for own in opener.routes.values() for n in own)}
            edges = [target for source, target in graph.edges if source == step.agent and target not in chosen]
            led_to = (
                [*step.task.goto, *step.task.sends, *edges] * step.task.completes
                if step.task
                else opener.routes.get(step.route or "", ())
            )
            if gate.route in (None, step.route) or (gate.route not in opener.routes and gate.route in led_to):
                return None
    return None


def _leak(graph: Graph, rule: Provenance, run: Run) -> str | None:
    agents = {agent.name: agent for agent in graph.agents}
    # The chain of channels and agents by which untrusted data got to each place.
    held: dict[str, list[str]] = {}
    sent: dict[str, list[str]] = {}
    for steps in _moments(graph, run):
        before, carried, sent = {**held, **{n: [n] for n in rule.untrusted if n in graph.channels}}, sent, {}
        landed: dict[str, list[str]] = {}
        replaced = {name for name in held if graph.channels[name].ephemeral}
        for step in steps:
            agent = agents[step.agent]
            seen = (*agent.reads, *(access.channel for access in agent.accesses))
            sources = [before[name] for name in seen if name in before]
            sources += [carried[step.agent]] if step.task and step.task.sent and step.agent in carried else []
            chain = [*sources[0], step.agent] if sources else None
            if chain and step.agent in rule.sinks:
                return _reached(chain)
            chain = None if step.agent in rule.promoters else [step.agent] if step.agent in rule.untrusted else chain
            sent.update(dict.fromkeys(step.task.sends, chain) if step.task and chain else {})
            for name in step.writes:
                if name in held and any(isinstance(w.shape, WriteBack) for w in agent.writes if w.channel == name):
                    landed.setdefault(name, held[name])
                elif graph.channels[name].is_plain or (step.task and name in step.task.overwrites):
                    replaced.add(name)
                if chain and (step.agent in rule.untrusted or any(w.opaque for w in agent.writes if w.channel == name)):
                    landed[name] = [*chain, name]
        held = {name: chain for name, chain in held.items() if name not in replaced} | landed
        if sinks := [name for name in landed if name in rule.sinks]:
            return _reached(landed[sinks[0]])
    return None


def _reached(chain: Sequence[str]) -> str:
    return f"untrusted data reaches {quoted(chain[-1])} with no promoter: {' -> '.join(map(quoted, chain))}"


def _survives(channel: Channel, value: Any, written: Any, added: bool) -> bool:
    """Whether a write is still to be found in the channel's value. If `added`, numbers and text keep every write."""
    if channel.builtin.is_flag:
        return True
    if channel.builtin.by_id:
        return all(message in value for message in written if not is_removal(message))
    if isinstance(value, dict) and isinstance(written, dict):
        return all(key in value and _survives(channel, value[key], item, added) for key, item in written.items())
    if isinstance(value, list | tuple | set | frozenset) and not (channel.is_plain or channel.builtin.selects):
        return all(
            item in value for item in (written if isinstance(written, list | tuple | set | frozenset) else [written])
        )
    return added or bool(value == written)


def _is_sum(channel: Channel, held: Any, update: Any, result: Any) -> bool:
    try:
        return (
            channel.builtin.sums
            or channel.builtin.joins_text
            or (channel.function is not None and bool(held + update == result))
        )
    except TypeError:
        return False


def keeps_both(channel: Channel, first: Any, second: Any) -> bool:
    start = EMPTY if channel.initial is OPAQUE else channel.initial
    result, added = fold(channel, start, [first, second]), _adds(channel, start, [first, second])
    return all(_survives(channel, result, value, added) for value in (first, second))


def extends(channel: Channel, write_back: WriteBack) -> bool:
    """Whether it surely keeps all that is held. What is merged into a dict can replace a key."""
    extra = write_back.extra
    if isinstance(extra, Hole):
        kinds = (types.members_of(extra.type), types.members_of(channel.held))
        return any(all(isinstance(kind, types.ListOf | types.Scalar) for kind in own) for own in kinds)
    return not isinstance(extra, dict)


def _loss(graph: Graph, channel: Channel, run: Run) -> str | None:
    name, agents = channel.name, {agent.name: agent for agent in graph.agents}
    value, kept = EMPTY if channel.initial is OPAQUE else channel.initial, list[tuple[str, Any]]()
    for steps in _moments(graph, run):
        made = [
            (step.agent, own[name], bool(step.task and name in step.task.overwrites))
            for step in steps
            for own in (step.writes, step.task.second_writes if step.task else {})
            if name in own
        ]
        if not made:
            continue
        try:
            held, value = value, merged(channel, value, [write[1:] for write in made])
        except Collision:
            return f"the writes of {listed([write[0] for write in made])} to {quoted(name)} are rejected"
        except Rejected:
            return None  # The reducer refuses these values, which says nothing about others.
        if channel.ephemeral:
            return f"the write of {quoted(made[0][0])} to {quoted(name)} is lost: the channel is cleared after a step"
        winner = next((agent for agent, _, wrapped in made if wrapped), made[-1][0])
        replaced = channel.is_plain or any(wrapped for *_, wrapped in made)
        write_backs = all(
            isinstance(write.shape, WriteBack) for write in agents[winner].writes if write.channel == name
        )
        if replaced and write_backs and not isinstance(value, dict):
            kept = [(author, value) for author, _ in kept]
        kept += [(agent, written) for agent, written, _ in made]
        added = not replaced and _adds(channel, held, [write[1] for write in made])
        for author, written in kept:
            if not _survives(channel, value, written, added):
                if not replaced:
                    how = f"the reducer drops it when {quoted(winner)} writes"
                elif write_backs or name in agents[winner].reads:
                    how = f"{quoted(winner)} reads the channel and then replaces its value (a lost update)"
                else:
                    how = f"{quoted(winner)} overwrites it"
                return f"the write of {quoted(author)} to {quoted(name)} is lost: {how}"
    return None


def _adds(channel: Channel, held: Any, updates: Sequence[Any]) -> bool:
    for update in updates:
        before, held = held, fold(channel, held, [update])
        if before is not EMPTY and not _is_sum(channel, before, update, held):
            return False
    return True


def _overrun(graph: Graph, rule: Termination, run: Run) -> str | None:
    visits = Counter(name for _, name in dict.fromkeys((step.iteration, step.agent) for step in run.steps))
    if any(visits[name] > budget for name, budget in rule.budgets.items()):
        return None
    rounds = [[step.agent for step in steps] for _, steps in groupby(run.steps, key=lambda step: step.iteration)]
    for start in range(len(rounds) - 2, -1, -1):
        between = dict.fromkeys(name for names in rounds[start:] for name in names)
        if sorted(rounds[start]) == sorted(rounds[-1]) and between.keys().isdisjoint(rule.budgets) and not run.finished:
            return f"the loop through {listed(list(between))} has no budget"
    steps = sum(names != [START] for names in rounds) if graph.semantics == "superstep" else len(run.steps)
    if rule.recursion_limit is not None and steps >= rule.recursion_limit:
        return f"a run within the budgets takes {steps} steps, so recursion_limit must be at least {steps + 1}"
    return None
