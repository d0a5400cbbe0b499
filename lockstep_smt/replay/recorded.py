"""Run a stored counterexample again."""

import contextlib
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import Agent, Graph
from lockstep_smt.model.recording import RecordedRun, Recording, Replay
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import OPAQUE, freeze, sample, to_json
from lockstep_smt.notation.literals import from_json
from lockstep_smt.replay.interleaving import NotARun, run_schedule
from lockstep_smt.replay.superstep import run_steps
from lockstep_smt.replay.violations import violation
from lockstep_smt.support.misfits import Misfit


class _Recorded:
    """Looks each step up."""

    def __init__(self, recording: Recording, graph: Graph) -> None:
        self._inputs, self._graph = recording.inputs, graph
        self._steps: dict[tuple[str, int], list[Step]] = {}
        for step in recording.behaviour:
            self._steps.setdefault((step.agent, step.iteration), []).append(step)

    def _value(self, channel: str, recorded: Mapping[str, Any]) -> Any:
        return recorded[channel] if channel in recorded else sample(self._graph.channels[channel].type, 0, channel)

    def _step(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> Step | None:
        return next((step for step in self._steps.get((agent.name, iteration), ()) if step.reads == reads), None)

    def input(self, channel: str) -> Any:
        return self._value(channel, self._inputs)

    def act(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
        if (step := self._step(agent, iteration, reads)) is None:
            raise NotARun(f"the file does not say what {agent.name!r} does with the values that it reads")
        if agent.routes and step.route not in agent.routes:
            raise NotARun(f"{agent.name!r} has no route {step.route!r}")
        writes = {write.channel: self._value(write.channel, step.writes) for write in agent.writes if write.opaque}
        return writes, step.route if agent.routes else None


class _Adapted(_Recorded):
    """The recording on a changed graph. Equal reads still get equal answers, and values fit their new types."""

    def __init__(self, recording: Recording, order: Order) -> None:
        super().__init__(recording, order.graph)
        self._control, self._old_channels = order.control, recording.graph.channels
        self._answers: dict[tuple[str, int], list[tuple[Mapping[str, Any], Step]]] = {}
        self._numbers: dict[str, dict[Hashable, int]] = {}

    def _value(self, channel: str, recorded: Mapping[str, Any]) -> Any:
        value, type_ = super()._value(channel, recorded), self._graph.channels[channel].type
        if channel not in recorded or getattr(self._old_channels.get(channel), "type", None) == type_:
            return value
        with contextlib.suppress(Misfit):
            return from_json(to_json(value), type_)
        numbers = self._numbers.setdefault(channel, {})
        number = numbers.setdefault(freeze(value), len(numbers) + 1)
        return sample(type_, number, f"value{number}")

    def _step(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> Step:
        """Reads that were never recorded get the agent's next recorded step."""
        key = (agent.name, iteration)
        answers, steps = self._answers.setdefault(key, []), self._steps.get(key)
        step = next((step for seen, step in answers if seen == reads), None)
        if step is None:
            spare = steps[min(len(answers), len(steps) - 1)] if steps else Step(*key, reads, {}, self._onward(agent))
            answers.append((reads, step := super()._step(agent, iteration, reads) or spare))
        return step

    def _onward(self, agent: Agent) -> str | None:
        """A new router's route: the one with the most targets, of those that do not loop."""
        node, labels = self._control.index[agent.name], list(agent.routes)
        onward = [label for route, label in enumerate(labels) if (node, route) not in self._control.loops]
        return max(onward or labels, key=lambda label: len(agent.routes[label]), default=None)


def runs_differ(first: Run, second: Run) -> bool:
    """Whether a router chose differently, or both runs finished in different states."""
    taken = {(step.agent, step.iteration): step.route for step in first.steps}
    if any(taken.get((step.agent, step.iteration), step.route) != step.route for step in second.steps):
        return True
    return first.finished and second.finished and first.end_state != second.end_state


def replay(recording: Recording, against: Graph | None = None) -> Replay:
    """Run both schedules, on the stored graph or on a changed one.

    A changed graph's new agents run as early as they can and its removed ones are left out, so that an edit
    elsewhere does not pass for a repair.
    """
    superstep = recording.graph.semantics == "superstep"
    outcome = _replay_supersteps(recording, against) if superstep else _replay_schedules(recording, against)
    if recording.requirement is None or outcome.rerun is None:
        return outcome
    rerun = replace(outcome.rerun, requirement=recording.requirement)
    how = violation(rerun.graph, recording.requirement, rerun.runs[0])
    return Replay(rerun, None if how else "the run does not break the requirement", how)


def _replay_schedules(recording: Recording, against: Graph | None) -> Replay:
    order = Order(against or recording.graph)
    if not order.acyclic:
        return Replay(None, "the graph deadlocks")
    if against is None:
        outcome = _rerun(order, _Recorded(recording, order.graph), [run.schedule for run in recording.runs])
        if outcome.reproduced and outcome.rerun:
            for label, recorded, run in zip("AB", recording.runs, outcome.rerun.runs, strict=True):
                if not _as_recorded(run, recorded):
                    return Replay(outcome.rerun, f"schedule {label} does not end as the file says")
        return outcome
    index, known = order.control.index, {agent.name for agent in recording.graph.agents}
    schedules = [[name for name in run.schedule if name in index] for run in recording.runs]
    outcome = _rerun(order, _Adapted(recording, order), schedules, {index[name] for name in index.keys() - known})
    removed = next((name for run in recording.runs for name in run.schedule if name not in index), None)
    if removed is not None and not recording.requirement and outcome.rerun and not outcome.reproduced:
        return Replay(None, f"the graph has no agent {removed!r}, and without it the runs do not differ")
    return outcome


def _rerun(order: Order, behaviour: _Recorded, schedules: Sequence[Sequence[str]], new: Collection[int] = ()) -> Replay:
    runs = []
    for label, schedule in zip("AB", schedules, strict=True):
        try:
            runs.append(run_schedule(order, behaviour, schedule, new))
        except NotARun as error:
            return Replay(None, f"schedule {label} is not a run of this graph: {error}")
    inputs = {
        name: behaviour.input(name) for name, channel in order.graph.channels.items() if channel.initial is OPAQUE
    }
    rerun = Counterexample(order.graph, inputs, (runs[0], runs[1]))
    if not runs_differ(*rerun.runs):
        return Replay(rerun, "both schedules take the same routes and reach the same end state")
    return Replay(rerun)


def _replay_supersteps(recording: Recording, against: Graph | None) -> Replay:
    # Imported here so that other replays do not pay for LangGraph.
    from lockstep_smt.replay.langgraph_runtime import run_on_langgraph

    runs = []
    for label, recorded in zip("AB", recording.runs, strict=True):
        if against is not None:
            runs.append(Run(recorded.tasks, {}, recorded.finished, recorded.error))
            continue
        try:
            runs.append(run := run_steps(recording.graph, recording.inputs, recorded.tasks))
        except NotARun as error:
            return Replay(None, f"run {label} is not a run of this graph: {error}")
        claims = [
            (raised and raised.partition(":")[0], {name: state[name] for name in state.keys() - recording.inexact})
            for raised, state in ((run.error, to_json(run.end_state)), (recorded.error, recorded.end_state))
        ]
        if claims[0] != claims[1] or tuple(run.schedule) != recorded.schedule:
            return Replay(None, f"run {label} does not end as the file says")
    return run_on_langgraph(Counterexample(recording.graph, recording.inputs, (runs[0], runs[1])), against)


def _as_recorded(run: Run, recorded: RecordedRun) -> bool:
    return bool(to_json(run.end_state) == recorded.end_state) and run.routes == recorded.routes
