"""Run a superstep counterexample on real LangGraph, with the graph's wiring and reducers and stand-in nodes.

LangGraph decides who runs in each step, merges the writes and raises the errors. It is not patched.
"""

import contextlib
import contextvars
import itertools
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, Send
from langsmith import tracing_context

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.recording import Replay
from lockstep_smt.model.results import Counterexample, Run, Step, Task
from lockstep_smt.model.values import EMPTY, to_source
from lockstep_smt.replay.folds import ReducerFailed
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.langgraph_channels import Copying, RealChannel, choosy_barrier
from lockstep_smt.replay.stand_ins import Adapting, Script, Visit, matched_visits, visits
from lockstep_smt.replay.superstep import COLLISION, Merge, Rejected, diverge
from lockstep_smt.support.errors import Undecided

_TICKET = "ticket of a Send"
_ALIKE = "both merge orders reach the same end state, and neither raises"


def run_on_langgraph(counterexample: Counterexample, against: Graph | None = None) -> Replay:
    """Play both runs, on their own graph or `against` a changed one. Raises Undecided if a reducer does."""
    graph = against or counterexample.graph
    inputs = {name: value for name, value in counterexample.inputs.items() if name in graph.channels}
    runs, turns = [], [inputs, *(_later_inputs(counterexample.runs[0], graph) if graph.turns else ())]
    for label, (script, stop) in zip("AB", _scripts(counterexample, against), strict=True):
        try:
            runs.append(_Session(graph, script).run(turns, stop))
        except NotARun as error:
            return Replay(None, f"run {label} is not a run of this graph: {error}")
    rerun = Counterexample(graph, inputs, (runs[0], runs[1]))
    if against is not None:
        return Replay(rerun, _why_gone(counterexample, rerun))
    for label, recorded, run in zip("AB", counterexample.runs, runs, strict=True):
        if problem := _departure(recorded, run):
            return Replay(rerun, f"on LangGraph, run {label} {problem}")
    return Replay(rerun, None if diverge(rerun) else _ALIKE)


def _later_inputs(run: Run, graph: Graph) -> list[dict[str, Any]]:
    given = {s.iteration: s.task.turn_input for s in run.steps if s.task and s.task.turn_input is not None}
    return [{name: value for name, value in each.items() if name in graph.channels} for each in given.values()]


_Stop = Callable[[int, set[Visit]], bool]


def _scripts(counterexample: Counterexample, against: Graph | None) -> list[tuple[Script, _Stop]]:
    """Each run's script, and whether to stop it after so many steps and these visits."""
    lengths = [len({step.iteration for step in run.steps}) for run in counterexample.runs]
    if against is None:

        def after(length: int) -> _Stop:
            return lambda steps, _: steps >= length

        return [(Script(visits(run)), after(n)) for run, n in zip(counterexample.runs, lengths, strict=True)]
    one, two = matched_visits(*counterexample.runs)
    cut_short = any(not run.finished and not run.error for run in counterexample.runs)
    # At worst the change puts every recorded task, and every node, in a step of its own.
    limit = len(one) + len(two) + 2 * len(against.agents)

    def stop(steps: int, played: set[Visit]) -> bool:
        return steps >= limit or (cut_short and played >= one.keys() & two.keys())

    memory: dict[Visit, tuple[Any, Step]] = {}
    return [(Adapting(one, two, against, memory), stop), (Adapting(two, one, against, memory), stop)]


def _error_class(run: Run) -> str | None:
    return run.error and run.error.partition(":")[0]


def _departure(recorded: Run, run: Run) -> str | None:
    def by_step(run: Run) -> list[list[str]]:
        return [sorted(s.agent for s in steps) for _, steps in itertools.groupby(run.steps, lambda s: s.iteration)]

    for number, (due, ran) in enumerate(itertools.zip_longest(by_step(recorded), by_step(run)), 1):
        if due != ran and not (run.error and not ran):
            return f"has {ran or 'no tasks'} in step {number}, not {due or 'none'}"
    if _error_class(run) != _error_class(recorded):
        return f"raises {run.error}" if run.error else f"does not raise {_error_class(recorded)}"
    if run.error:
        return None
    if recorded.finished and not run.finished:
        return "goes on after its last recorded step"
    for name in sorted({*run.end_state, *recorded.end_state}):
        held, claimed = run.end_state.get(name, EMPTY), recorded.end_state.get(name, EMPTY)
        if held != claimed:
            return f"leaves {'nothing' if held is EMPTY else to_source(held)} in {name!r}, which is not as recorded"
    return None


def _why_gone(recorded: Counterexample, rerun: Counterexample) -> str | None:
    first, second = rerun.runs
    errors = {_error_class(run) for run in rerun.runs}
    if not errors.isdisjoint({COLLISION, *map(_error_class, recorded.runs)} - {None}) or len(errors) > 1:
        return None
    if first.error:
        return f"the recorded values no longer fit the graph: both runs raise {first.error}"
    graph = rerun.graph
    still_read = [] if first.finished and second.finished else [name for agent in graph.agents for name in agent.reads]
    names = [*(graph.channels if graph.outputs is None else graph.outputs), *still_read]
    names += [name for name, channel in graph.channels.items() if channel.outside]
    return _ALIKE if set(names).isdisjoint(rerun.differing_channels()) and not rerun.seen_differently() else None


class _Session:
    """One run. Nodes and channels whose names LangGraph reserves get others."""

    def __init__(self, graph: Graph, script: Script) -> None:
        self._graph, self._script = graph, script
        self._nodes = {agent.name: f"node {number}" for number, agent in enumerate(graph.agents)}
        self._agents = {self._nodes[agent.name]: agent for agent in graph.agents}
        self._keys = {name: _key(name) for name in graph.channels}
        self._channels = {name: RealChannel(channel) for name, channel in graph.channels.items()}
        self._announced: list[tuple[str, int | None]] = []
        self._commands: dict[tuple[str, int | None], Command[Any]] = {}
        self._payloads: list[Mapping[str, Any]] = []
        self._completed: set[str] = set()
        self._counts: Counter[tuple[str, bool]] = Counter()
        self._played: set[Visit] = set()
        self._steps: list[Step] = []
        self._number = 0
        self._before: dict[str, Any] = {}
        self._turn_input: Mapping[str, Any] | None = None

    def run(self, turns: Sequence[Mapping[str, Any]], stop: _Stop) -> Run:
        """`turns` has the input of each turn of one thread."""
        # A fresh context keeps a caller's own graph run, and tracing, out of this one.
        return contextvars.Context().run(self._run, turns, stop)

    def _turn(self, compiled: Any, inputs: Mapping[str, Any], stop: _Stop) -> bool:
        """Whether it ran to its end."""
        given = {self._keys[name]: self._channels[name].write(value, 0) for name, value in inputs.items()}
        config = {"recursion_limit": 2**31, "max_concurrency": 1, "configurable": {"thread_id": "replay"}}
        options = {"durability": "exit"} if compiled.checkpointer else {}
        with (
            tracing_context(enabled=False),
            contextlib.closing(compiled.stream(given, config, stream_mode="tasks", **options)) as events,
        ):
            # LangGraph announces all tasks of a step before it starts the first.
            for event in (event for event in events if "input" in event):
                if not self._announced and stop(self._number, self._played):
                    return False
                self._announced.append((event["name"], event["input"].get(_TICKET)))
        return True

    def _run(self, turns: Sequence[Mapping[str, Any]], stop: _Stop) -> Run:
        compiled = self._compiled(InMemorySaver(serde=Copying()) if len(turns) > 1 else None)
        try:
            for number, inputs in enumerate(turns):
                self._turn_input = inputs if number else None
                if not self._turn(compiled, inputs, stop):
                    return Run(tuple(self._steps), self._state(), finished=False)
        except NotARun:
            raise
        except Exception as error:
            cause = error.__cause__ if isinstance(error, ReducerFailed) and error.__cause__ else error
            if isinstance(cause, Undecided):
                raise cause from None
            message = f"{type(cause).__name__}: {str(cause).partition(chr(10))[0]}"
            if not self._steps:
                raise NotARun(f"its input is rejected with {message}") from error
            return Run(tuple(self._steps), self._before, False, message)
        return Run(tuple(self._steps), self._state())

    def _compiled(self, saver: Any) -> Any:
        annotated: Any = Annotated
        fields = {self._keys[name]: annotated[Any, channel.template] for name, channel in self._channels.items()}
        builder: Any = StateGraph(TypedDict("State", fields))  # type: ignore[operator]
        triggers, nodes = Triggers(self._graph), list(self._agents)
        if not triggers.entry:
            raise NotARun("nothing follows START")
        for node, agent in self._agents.items():
            builder.add_node(node, self._stand_in(node), defer=agent.defer)
        for number in triggers.entry:
            builder.add_edge(START, nodes[number])
        for node, targets in zip(nodes, triggers.edges, strict=True):
            for target in targets if self._agents[node].completes is True else ():
                builder.add_edge(node, nodes[target])
        for sources, target in triggers.barriers:
            builder.add_edge([nodes[source] for source in sources], nodes[target])
        with warnings.catch_warnings(action="ignore"):
            compiled = builder.compile(saver)
        for key, channel in compiled.channels.items():
            if any(self._agents[node].completes is not True for node in getattr(channel, "names", ())):
                compiled.channels[key] = choosy_barrier(channel, self._completed.__contains__)
        return compiled

    def _stand_in(self, node: str) -> Callable[..., Any]:
        def stand_in(state):  # type: ignore[no-untyped-def]  # LangGraph would take an annotation for a schema.
            if self._announced:
                self._play_step()
            return self._commands[node, state.get(_TICKET)]

        return stand_in

    def _state(self) -> dict[str, Any]:
        return {name: value for name, channel in self._channels.items() if (value := channel.value()) is not EMPTY}

    def _play_step(self) -> None:
        """The first task to start acts for all, which fixes the order of their changes without any waiting."""
        due = {}
        for node, ticket in self._announced:
            key = self._agents[node].name, ticket is not None
            due[Visit(*key, self._counts[key])] = node, ticket
            self._counts[key] += 1
        self._announced, self._number, self._before = [], self._number + 1, self._state()
        self._completed.clear()
        self._played.update(due)
        steps = []
        merges: dict[str, Merge] = {}
        for rank, visit in enumerate(self._script.in_order(list(due))):
            node, ticket = due[visit]
            reads = {name: self._before[name] for name in self._agents[node].sees() if name in self._before}
            # A sent task is also told things by its sender, which may depend on all that the sender read.
            seen = reads if ticket is None else {**self._payloads[ticket], **reads}
            step = self._script.act(visit, seen)
            task = replace(step.task or Task(), sent=visit.sent, turn_input=self._turn_input)
            for name, mark in task.changes.items():
                self._channels[name].change(mark)
                self._before[name] = self._channels[name].value()
            self._commands[node, ticket] = self._command(node, step, task, rank, seen)
            task = replace(task, after=self._after(step, task, merges))
            steps.append(replace(step, iteration=self._number, reads=reads, task=task))
        if problem := self._script.check(steps):
            raise NotARun(problem)
        self._steps += steps
        self._turn_input = None

    def _command(self, node: str, step: Step, task: Task, rank: int, seen: Mapping[str, Any]) -> Command[Any]:
        update = [
            (self._keys[name], self._channels[name].write(value, rank, name in task.overwrites))
            for name, value in (*step.writes.items(), *task.second_writes.items())
        ]
        goto: list[Any] = [self._nodes[name] for name in task.goto]
        if task.completes:
            self._completed.add(node)
        if task.completes and self._agents[node].completes is not True:
            goto += [self._nodes[target] for source, target in self._graph.edges if source == step.agent]
        for name in task.sends:
            goto.append(Send(self._nodes[name], {_TICKET: len(self._payloads)}))
            self._payloads.append(seen)
        return Command(update=update, goto=goto)

    def _after(self, step: Step, task: Task, merges: dict[str, Merge]) -> dict[str, Any]:
        """For the report only. LangGraph merges a whole step at once, so it has no such values."""
        after = {name: self._before[name] for name in task.changes}
        for name, value in (*step.writes.items(), *task.second_writes.items()):
            merge = merges.setdefault(name, Merge(self._graph.channels[name]))
            with contextlib.suppress(Rejected):
                after[name] = merge.add(self._before.get(name, EMPTY), value, name in task.overwrites)
        return after


def _key(channel: str) -> str:
    reserved = channel.startswith(("__", "checkpoint", "branch:", "join:")) or channel in ("configurable", _TICKET)
    return f"({channel})" if reserved else channel
