"""Give a trace concrete values, and run it under two merge orders."""

import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any, Literal

from lockstep_smt.confluence.superstep.conflicts import Conflict
from lockstep_smt.confluence.superstep.search import Trace
from lockstep_smt.confluence.superstep.system import Slot, System
from lockstep_smt.confluence.superstep.values import Invented, Placed, telling_values
from lockstep_smt.model.conditions import Pick
from lockstep_smt.model.graph import EMPTY, OPAQUE, Write
from lockstep_smt.model.results import Counterexample, Run, Step, Task
from lockstep_smt.model.templates import Echo, added_by, echoed
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.model.values import key_order
from lockstep_smt.replay.folds import has_id, is_removal
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.superstep import Rejected, Stepper, diverge, merged

_PAIRS_TRIED = 6
# In turn: an order that raises, as the worst that a race can do; readable values; values that the reducer prover finds.
_Aim = Literal["raising", "readable", "telling"]


@dataclass(frozen=True)
class Planned:
    """What the model has one task do. `uses` are its places in the conflict."""

    slot: Slot
    writes: tuple[Write, ...]
    task: Task
    route: str | None
    uses: tuple[int, ...]


@dataclass(frozen=True)
class Witness:
    counterexample: Counterexample
    uses: tuple[int, ...]
    decides: bool


def _plan(triggers: Triggers, trace: Trace) -> list[list[Planned]]:
    """Each step's tasks in LangGraph's merge order: triggered ones by name, then the Sends."""
    agents, steps = triggers.graph.agents, []
    for frame in trace.frames:
        step, planned = frame.transition, []
        slots = list(step.state.tasks)
        for slot in itertools.compress(slots, trace.solver.values(list(step.state.tasks.values()))):
            agent = agents[slot[0]]

            def true(whens: Sequence[Any], slot: Slot = slot) -> list[bool]:
                return trace.solver.values([step.happens(slot, when) for when in whens])  # noqa: B023

            jumps = list(enumerate(triggers.jumps[slot[0]]))[len(triggers.edges[slot[0]]) :]
            taken = list(itertools.compress(jumps, true([jump.when for _, jump in jumps])))
            sends = [
                jump.target
                for place, jump in taken
                if jump.send
                for _ in range(1 + sum(trace.solver.values(step.further_sends(slot, place))))
            ]
            goto = tuple(dict.fromkeys(jump.target for _, jump in taken if jump.send is None))
            picks = true([Pick(0, route, len(agent.routes)) for route in range(len(agent.routes))])
            writes = tuple(itertools.compress(agent.writes, true([write.when for write in agent.writes])))
            uses = tuple(number for at, number, term in frame.meetings if at == slot and trace.solver.value(term))
            task = Task(slot[1] > 0, goto, tuple(sends), true([agent.completes])[0])
            planned.append(Planned(slot, writes, task, next(itertools.compress(agent.routes, picks), None), uses))
        steps.append(sorted(planned, key=lambda p: (p.task.sent, agents[p.slot[0]].name, p.slot[1])))
    return [step for step in _with_every_send(trace.frames[0].transition.system, steps) if step]


def _with_every_send(system: System, steps: list[list[Planned]]) -> Iterator[list[Planned]]:
    """The model has only so many copies. Further ones do what its last does."""
    sends: list[str] = []
    for step in steps:
        for last in [planned for planned in step if planned.slot[1] == system.copies]:
            further = range(system.copies + 1, sends.count(system.graph.agents[last.slot[0]].name) + 1)
            step = [*step, *(replace(last, slot=(last.slot[0], copy)) for copy in further)]
        sends = [target for planned in step for target in planned.task.sends]
        yield step


def find_witness(triggers: Triggers, conflict: Conflict, trace: Trace) -> Witness | None:
    """Two runs that were seen to differ, or one that raises."""
    plan = _plan(triggers, trace)
    meetings = [
        (depth, one, other)
        for depth, step in reversed(list(enumerate(plan)))
        for one, other in itertools.islice(_meeting_pairs(conflict, step), _PAIRS_TRIED)
    ]
    decides = trace.solver.value(trace.frames[-1].misled)
    aims: list[_Aim] = ["raising"] if _can_raise(triggers, conflict) else []
    aims += ["readable", "telling"] if conflict.kind == "reducer-order" else ["readable"]
    for aim, (depth, one, other) in itertools.product(aims, meetings[:_PAIRS_TRIED]):
        step = plan[depth]
        for first, second in _orders(step, one, other, aim):
            plans = [[*plan[:depth], order, *plan[depth + 1 : len(plan) - decides]] for order in (first, second)]
            if counterexample := _attempt(triggers, conflict, plans, depth, aim):
                uses = {use for pair in _meeting_pairs(conflict, step) for planned in pair for use in planned.uses}
                return Witness(counterexample, tuple(sorted(uses)), decides and aim != "raising")
    return None


def _orders(step: list[Planned], one: Planned, other: Planned, aim: _Aim) -> list[tuple[list[Planned], list[Planned]]]:
    """When one may raise, the first is always today's order, so that the finding can say whether that does."""
    exchanged = [other if planned is one else one if planned is other else planned for planned in step]
    rest = [planned for planned in step if planned is not one and planned is not other]
    orders = [(step, exchanged), *([(step, step[::-1]), ([*rest, one, other], [*rest, other, one])] if rest else [])]
    return [(step, each) for pair in orders for each in pair if each != step] if aim == "raising" else orders


def _can_raise(triggers: Triggers, conflict: Conflict) -> bool:
    """Whether it is worth trying: the reducer is the user's own, or messages are added and removed by known ids."""
    channel = triggers.graph.channels[conflict.channel]
    if conflict.kind != "reducer-order" or channel.reducer != "add_messages":
        return conflict.kind == "reducer-order" and isinstance(channel.function, FunctionType)
    templates = [added_by(channel, w) for a in triggers.graph.agents for w in a.writes if w.channel == channel.name]
    messages = [message for each in templates if isinstance(each, list) for message in each if has_id(message)]
    return any(is_removal(a) and not is_removal(b) and a["id"] == b["id"] for a in messages for b in messages)


def _meeting_pairs(conflict: Conflict, step: Sequence[Planned]) -> Iterator[tuple[Planned, Planned]]:
    involved = [planned for planned in step if planned.uses]
    masks = [sum(1 << use for use in planned.uses) for planned in involved]
    for place, one in enumerate(involved):
        if any(first in one.uses and second in one.uses for first, second in conflict.within):
            yield one, one
        rivals = (
            n for n in range(len(involved)) if n != place and any(conflict.rivals[u] & masks[n] for u in one.uses)
        )
        # One rival each is enough to name everyone involved, and keeps a wide fan-out linear.
        yield from ((one, involved[n]) for n in itertools.islice(rivals, _PAIRS_TRIED if len(involved) < 20 else 1))


def _attempt(
    triggers: Triggers, conflict: Conflict, plans: list[list[list[Planned]]], depth: int, aim: _Aim
) -> Counterexample | None:
    graph, channel = triggers.graph, triggers.graph.channels[conflict.channel]
    invented = Invented(graph)
    if aim == "telling":
        one, other = (
            [
                [
                    Placed((number, p.slot, n), w)
                    for p in step
                    for n, w in enumerate(p.writes)
                    if w.channel == channel.name
                ]
                for number, step in enumerate(plan[: depth + 1])
            ]
            for plan in plans
        )
        if not invented.adopt(telling_values(channel, one, other, conflict.in_key_order)):
            return None
    inputs = invented.inputs(conflict)
    if aim == "raising" and channel.reducer == "add_messages":
        inputs.pop(channel.name, None)
    try:
        left_out: set[Hashable] = set()
        first = _run(triggers, conflict, plans[0], depth, inputs, invented, None, left_out)
        second = _run(triggers, conflict, plans[1], depth, inputs, invented, first, left_out)
    except NotARun:
        return None
    if aim == "raising":
        expected = bool(first.error) != bool(second.error)
    elif conflict.kind == "collision":
        expected = bool(first.error)
    else:
        expected = not (first.error and second.error) or channel.reducer == "add_messages"
    raised_here = all(run.error is None or run.steps[-1].iteration == depth + 1 for run in (first, second))
    found = Counterexample(graph, inputs, (first, second))
    return found if expected and raised_here and diverge(found) else None


def _run(
    triggers: Triggers,
    conflict: Conflict,
    plan: Sequence[Sequence[Planned]],
    depth: int,
    inputs: Mapping[str, Any],
    invented: Invented,
    baseline: Run | None,
    left_out: set[Hashable],
) -> Run:
    """A task that reads other values than in the baseline writes other opaque values.

    Both runs must leave out the same writes, or that alone would make them differ.
    """
    graph = triggers.graph
    stepper = Stepper(graph, inputs, triggers)
    usual = {(step.iteration, step.agent): step.reads for step in baseline.steps} if baseline else {}
    for number, step in enumerate(plan):
        steps, changed = [], False
        taken: dict[str, list[tuple[Any, bool]]] = {}
        for planned in step:
            agent, task = graph.agents[planned.slot[0]], planned.task
            seen = usual.get((number + 1, agent.name), {})
            ordered = [name for name in seen if name not in agent.unordered_reads]
            variant = any(stepper.state[name] != seen[name] for name in ordered)
            walked = [name for name in seen if name in agent.key_order_reads]
            variant |= any(key_order(stepper.state[name]) != key_order(seen[name]) for name in walked)
            changes = {}
            if conflict.kind == "shared-mutation" and number == depth:
                kinds = {agent.accesses[conflict.uses[use].place].kind for use in planned.uses}
                variant = changed and "inspects" in kinds
                changes = (
                    {conflict.channel: f"from {agent.name}" + "+" * planned.slot[1]} if kinds - {"inspects"} else {}
                )
                changed |= bool(changes)
            values: list[dict[str, Any]] = [{}, {}]
            for place, write in enumerate(planned.writes):
                value = invented.value(key := (number, planned.slot, place), write, variant)
                if isinstance(write.shape, Echo):
                    value = _echo(stepper.state[write.channel], value)
                if value is OPAQUE or key in left_out:
                    continue
                if _is_usable(stepper, graph.channels[write.channel], conflict, taken, value, write):
                    values[write.channel in values[0]][write.channel] = value
                else:
                    left_out.add(key)
            overwrites = tuple(write.channel for write in planned.writes if write.overwrite)
            task = replace(task, second_writes=values[1], overwrites=overwrites, changes=changes)
            steps.append(Step(agent.name, number + 1, {}, values[0], planned.route, task))
        stepper.run(steps)
        if stepper.error:
            break
    return stepper.result()


def _echo(held: Any, extra: Any) -> Any:
    try:
        return OPAQUE if held is EMPTY else echoed(held, extra)
    except TypeError:
        return OPAQUE


def _is_usable(
    stepper: Stepper,
    channel: Any,
    conflict: Conflict,
    taken: dict[str, list[tuple[Any, bool]]],
    value: Any,
    write: Write,
) -> bool:
    """A stand-in leaves out a write to another channel that would raise, so that a finding shows its own cause."""
    writes = [*taken.get(channel.name, ()), (value, write.overwrite)]
    try:
        if channel.name != conflict.channel or conflict.kind == "shared-mutation":
            held = stepper.state[channel.name]
            result = merged(channel, held, writes)
            # Nor may another channel race here.
            if len(writes) > 1 and result != merged(channel, held, [writes[-1], *writes[:-1]]):
                return False
    except Rejected:
        return False
    taken[channel.name] = writes
    return True
