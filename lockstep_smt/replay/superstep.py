"""A plain interpreter for superstep graphs. It is told what each task does, and works out who runs and the state."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Any

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import START, Channel, Graph
from lockstep_smt.model.results import Counterexample, Run, Step, Task
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.replay.folds import fold_step
from lockstep_smt.replay.interleaving import NotARun

COLLISION = "InvalidUpdateError"


class Rejected(Exception):
    """Merging a step's writes raises. The message starts with the exception's class."""


class Collision(Rejected):
    """LangGraph's own error for writes that cannot share a step, whatever their values."""


def marked(value: Any, mark: Any) -> Any:
    """Change the object in a way that shows the order of changes: in place if it is a container. Returns the result."""
    if isinstance(value, list):
        value.append(mark)
    elif isinstance(value, set):
        value.clear()
        value.add(mark)
    elif isinstance(value, dict):
        value["changed by"] = mark
    else:
        return {"changed by": mark} | ({} if value is EMPTY else {"was": value})
    return value


def merged(channel: Channel, held: Any, writes: Sequence[tuple[Any, bool]]) -> Any:
    """The channel after one step's writes, each a value and whether it is an Overwrite. Raises Rejected."""
    if channel.ephemeral:
        held = [] if channel.builtin.appends else EMPTY
    if channel.is_plain:
        if channel.guarded and len(writes) > 1:
            raise Collision(f"{COLLISION}: {channel.name!r} can receive only one value per step")
        return writes[-1][0] if writes else held
    if held is EMPTY and writes:
        # The first write is stored as it is, even if it is an Overwrite.
        (value, wrapped), *writes = writes
        held = {"__overwrite__": value} if wrapped else value
    replacements = [value for value, wrapped in writes if wrapped]
    if len(replacements) > 1:
        raise Collision(f"{COLLISION}: {channel.name!r} can receive only one Overwrite per step")
    try:
        # The writes before an Overwrite still go through the reducer, which may raise.
        folded = [value for value, _ in takewhile(lambda write: not write[1], writes)]
        result = fold_step(channel, held, folded) if folded and not (replacements and channel.batch) else held
        return replacements[0] if replacements else result
    except Exception as error:
        cause = error.__cause__ or error
        kind = type(cause).__name__
        raise (Collision if kind == COLLISION else Rejected)(f"{kind}: {cause}") from error


class Merge:
    """One channel's value while the writes of a step come in."""

    def __init__(self, channel: Channel) -> None:
        self._channel, self._writes = channel, list[tuple[Any, bool]]()
        self._one_by_one = not (channel.is_plain or channel.ephemeral or channel.batch) and channel.keeps_ids
        self._last: tuple[Any, Any] | None = None

    def add(self, held: Any, value: Any, overwrites: bool) -> Any:
        """`held` is what the step began with, unless that was changed in place. Raises Rejected."""
        self._writes.append((value, overwrites))
        self._one_by_one &= not overwrites
        last, self._last = self._last, None
        resumes = self._one_by_one and last is not None and last[0] is held
        result = merged(self._channel, *((last[1], self._writes[-1:]) if last and resumes else (held, self._writes)))
        self._last = held, result
        return result


class Stepper:
    """`triggered` and `sent` are the agents of the next step's tasks. The input is a write to a reducer channel."""

    def __init__(self, graph: Graph, inputs: Mapping[str, Any], triggers: Triggers | None = None) -> None:
        self._triggers = triggers or Triggers(graph)
        self._graph = graph
        self.state = {name: EMPTY if c.initial is OPAQUE else c.initial for name, c in graph.channels.items()}
        self.steps: list[Step] = []
        self.error: str | None = None
        self._arrived: list[set[int]] = [set() for _ in self._triggers.barriers]
        self._deferred: set[int] = set()
        self.start_turn(inputs)

    def start_turn(self, inputs: Mapping[str, Any]) -> None:
        for name, channel in self._graph.channels.items():
            held = self.state[name]
            try:
                if name in inputs or (channel.ephemeral and self.steps):
                    held = merged(channel, held, [(inputs[name], False)] if name in inputs else [])
            except Rejected as error:
                raise NotARun(f"the input to {name!r} is rejected: {error}") from None
            self.state[name] = copy.deepcopy(held)
        self._schedule(set(self._triggers.entry), [])

    def _schedule(self, triggered: set[int], sent: list[int]) -> None:
        agents, barriers = self._graph.agents, self._triggers.barriers
        complete = [place for place, (sources, _) in enumerate(barriers) if len(self._arrived[place]) == len(sources)]
        triggered |= {barriers[place][1] for place in complete}
        self._deferred |= {number for number in triggered if agents[number].defer}
        triggered -= self._deferred
        if not triggered:
            triggered, self._deferred = self._deferred, set()
        for place in complete:
            if barriers[place][1] in triggered:
                self._arrived[place] = set()
        self.triggered = sorted(agents[number].name for number in triggered)
        self.sent = [agents[number].name for number in sent]

    def run(self, steps: Sequence[Step]) -> None:
        """One step, with its tasks in the order in which they run and are merged."""
        due = Counter([*((name, False) for name in self.triggered), *((name, True) for name in self.sent)])
        tasks = [step.task or Task() for step in steps]
        if self.error or due != Counter((step.agent, task.sent) for step, task in zip(steps, tasks, strict=True)):
            raise NotARun(f"step {steps[0].iteration} must run {sorted(name for name, _ in due.elements())}")
        before, merges = dict(self.state), dict[str, Merge]()
        writes: dict[str, list[tuple[Any, bool]]] = {}
        for step, task in zip(steps, tasks, strict=True):
            agent = self._graph.agents[self._triggers.index[step.agent]]
            reads = {name: self.state[name] for name in agent.sees() if self.state[name] is not EMPTY}
            for name, mark in task.changes.items():
                before[name] = self.state[name] = marked(copy.deepcopy(self.state[name]), mark)
            after = {name: self.state[name] for name in task.changes}
            for name, value in (*step.writes.items(), *task.second_writes.items()):
                writes.setdefault(name, []).append((value, name in task.overwrites))
                merge = merges.setdefault(name, Merge(self._graph.channels[name]))
                if self.error is None:
                    try:
                        after[name] = merge.add(before[name], value, name in task.overwrites)
                    except Rejected as error:
                        self.error = str(error)
            self.steps.append(replace(step, reads=reads, task=replace(task, after=after)))
        if self.error is None:
            for name, channel in self._graph.channels.items():
                if name in writes or (channel.ephemeral and steps[0].agent != START):
                    self.state[name] = merged(channel, before[name], writes.get(name, ()))
            self._follow(steps, tasks)

    def _follow(self, steps: Sequence[Step], tasks: Sequence[Task]) -> None:
        triggers = self._triggers
        triggered: set[int] = set()
        sent: list[int] = []
        completed = set()
        for step, task in zip(steps, tasks, strict=True):
            number = triggers.index[step.agent]
            allowed = {(jump.target, jump.send is not None) for jump in triggers.jumps[number]}
            if not allowed.issuperset([*((name, False) for name in task.goto), *((name, True) for name in task.sends)]):
                raise NotARun(f"{step.agent!r} cannot lead to {[*task.goto, *task.sends]}")
            triggered.update(triggers.index[name] for name in task.goto)
            sent += [triggers.index[name] for name in task.sends]
            if task.completes:
                completed.add(number)
                triggered.update(triggers.edges[number])
        for arrived, (sources, _) in zip(self._arrived, triggers.barriers, strict=True):
            arrived.update(completed.intersection(sources))
        self._schedule(triggered, sent)

    def result(self) -> Run:
        state = {name: value for name, value in self.state.items() if value is not EMPTY}
        return Run(tuple(self.steps), state, not (self.error or self.triggered or self.sent), self.error)


def run_steps(graph: Graph, inputs: Mapping[str, Any], steps: Sequence[Step]) -> Run:
    """Run recorded tasks, grouped into steps by their `iteration`. Raises NotARun if the graph would run others."""
    return stepper_after(graph, inputs, steps).result()


def stepper_after(graph: Graph, inputs: Mapping[str, Any], steps: Sequence[Step]) -> Stepper:
    stepper = Stepper(graph, inputs)
    for _, tasks in groupby(steps, key=lambda step: step.iteration):
        step = list(tasks)
        if (given := (step[0].task or Task()).turn_input) is not None:
            if not graph.turns or not stepper.result().finished:
                raise NotARun(f"no turn can start at step {step[0].iteration}")
            stepper.start_turn(given)
        stepper.run(step)
    return stepper


def diverge(counterexample: Counterexample) -> bool:
    """Whether a run raises, the states differ, or a task sees a change in place in only one order.

    Runs are left unfinished only at a pause, at a change in place, or where the difference decides a route.
    """
    raises = any(run.error for run in counterexample.runs)
    return raises or bool(counterexample.differing_channels() or counterexample.seen_differently())
