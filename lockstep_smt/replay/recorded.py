"""Run a stored counterexample again."""

from collections.abc import Mapping
from typing import Any

from lockstep_smt.model.graph import Agent, Graph
from lockstep_smt.model.order import Order
from lockstep_smt.model.recording import RecordedRun, Recording, Replay
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import sample, to_json
from lockstep_smt.replay.interleaving import NotARun, run_schedule


class _Recorded:
    """Looks each step up. A changed graph may read or write what was never recorded; that gets one fixed answer."""

    def __init__(self, recording: Recording, graph: Graph, changed: bool) -> None:
        self._inputs, self._graph, self._changed = recording.inputs, graph, changed
        self._steps: dict[tuple[str, int], list[Step]] = {}
        for step in recording.behaviour:
            self._steps.setdefault((step.agent, step.iteration), []).append(step)

    def _filler(self, channel: str) -> Any:
        return sample(self._graph.channels[channel].type, 0, channel)

    def input(self, channel: str) -> Any:
        return self._inputs[channel] if channel in self._inputs else self._filler(channel)

    def act(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
        steps = self._steps.get((agent.name, iteration), [])
        step = next((step for step in steps if step.reads == reads), steps[0] if steps and self._changed else None)
        if step is None:
            raise NotARun(f"the file does not say what {agent.name!r} does with the values that it reads")
        if agent.routes and step.route not in agent.routes:
            raise NotARun(f"{agent.name!r} has no route {step.route!r}")
        opaque = (write.channel for write in agent.writes if write.opaque)
        writes = {name: step.writes[name] if name in step.writes else self._filler(name) for name in opaque}
        return writes, step.route if agent.routes else None


def runs_differ(first: Run, second: Run) -> bool:
    """Whether a router chose differently, or both runs finished in different states."""
    taken = {(step.agent, step.iteration): step.route for step in first.steps}
    if any(taken.get((step.agent, step.iteration), step.route) != step.route for step in second.steps):
        return True
    return first.finished and second.finished and first.end_state != second.end_state


def replay(recording: Recording, against: Graph | None = None) -> Replay:
    """Run both schedules, on the stored graph or on a changed one."""
    graph = against or recording.graph
    order = Order(graph)
    if not order.acyclic:
        return Replay(None, "the graph deadlocks")
    behaviour = _Recorded(recording, graph, changed=against is not None)
    runs = []
    for label, recorded in zip("AB", recording.runs, strict=True):
        try:
            runs.append(run_schedule(order, behaviour, recorded.schedule))
        except NotARun as error:
            return Replay(None, f"schedule {label} is not a run of this graph: {error}")
    rerun = Counterexample(graph, recording.inputs, (runs[0], runs[1]))
    if not runs_differ(*rerun.runs):
        return Replay(rerun, "both schedules take the same routes and reach the same end state")
    for label, recorded, run in zip("AB", recording.runs, runs, strict=True):
        if against is None and not _as_recorded(run, recorded):
            return Replay(rerun, f"schedule {label} does not end as the file says")
    return Replay(rerun)


def _as_recorded(run: Run, recorded: RecordedRun) -> bool:
    return bool(to_json(run.end_state) == recorded.end_state) and run.routes == recorded.routes
