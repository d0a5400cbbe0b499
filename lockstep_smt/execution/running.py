"""Run a plan: concurrently, along a counterexample, or over seeded schedules."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from lockstep_smt import api
from lockstep_smt.execution.builder import Orchestrator
from lockstep_smt.execution.calls import Act, BrokenDeclaration, Implementation, call, copied, equal
from lockstep_smt.execution.plan import Plan, analyze
from lockstep_smt.execution.schedules import Exploring, Following
from lockstep_smt.execution.session import Session
from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import Agent, Graph
from lockstep_smt.model.results import Counterexample, Run
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.notation.literals import conforms
from lockstep_smt.operations.proving import Provable
from lockstep_smt.report.terminal import runbook_view
from lockstep_smt.report.terminal.lines import to_string
from lockstep_smt.stored.counterexample import load_recording
from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.wording import listed, quoted

Plannable: TypeAlias = "Plan | Orchestrator | Provable"
MOST_THREADS = 64


class NotConfluent(Exception):
    """The graph was not proved to give one result."""


@dataclass(frozen=True)
class Execution:
    """`exhaustive` says that seeded exploration ran every schedule."""

    runs: tuple[Run, ...]
    exhaustive: bool = False

    @property
    def outcomes(self) -> list[Mapping[str, Any]]:
        """The distinct end states, in the order in which they were seen."""
        found: list[Mapping[str, Any]] = []
        for run in self.runs:
            if not any(equal(run.end_state, state) for state in found):
                found.append(run.end_state)
        return found

    @property
    def state(self) -> Mapping[str, Any]:
        if len(outcomes := self.outcomes) > 1:
            raise NotConfluent(f"the runs end in {len(outcomes):,} different states; see `outcomes`")
        return outcomes[0]


def execute(
    plan: Plannable,
    implementations: Mapping[str, Implementation],
    inputs: Mapping[str, Any] | None = None,
    *,
    apply_fix: bool = False,
    counterexample: Counterexample | str | Path | None = None,
    seed: int | None = None,
    runs: int = 100,
    max_iterations: int = 1_000,
) -> Execution:
    """Run each agent's callable, sync or async, as concurrently as the proved order allows.

    A callable gets the channels that its agent reads and returns a dict of its writes. A router returns its route, or
    (writes, route). Raises NotConfluent unless the plan is proved or `apply_fix` repairs it, and BrokenDeclaration if
    an agent does what it did not declare.

    With a `counterexample` (or its file) or a `seed`, any plan runs, one agent at a time: along the two schedules, or
    along up to `runs` different ones. Each run calls the agents again.
    """
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        raise InputError("an event loop is already running here; use `await execute_async(...)`")
    return asyncio.run(
        execute_async(
            plan,
            implementations,
            inputs,
            apply_fix=apply_fix,
            counterexample=counterexample,
            seed=seed,
            runs=runs,
            max_iterations=max_iterations,
        )
    )


async def execute_async(
    plan: Plannable,
    implementations: Mapping[str, Implementation],
    inputs: Mapping[str, Any] | None = None,
    *,
    apply_fix: bool = False,
    counterexample: Counterexample | str | Path | None = None,
    seed: int | None = None,
    runs: int = 100,
    max_iterations: int = 1_000,
) -> Execution:
    """`execute`, for code that is already in an event loop."""
    if counterexample is not None and seed is not None:
        raise InputError("give a counterexample or a seed, not both")
    if runs < 1 or max_iterations < 1:
        raise InputError("runs and max_iterations must be at least 1")
    watching = counterexample is not None or seed is not None
    graph = _runnable(proved := _plan_of(plan), apply_fix, watching)
    _check_names(graph, implementations)
    schedules, given = _schedules(graph, counterexample) if counterexample is not None else ([], {})
    given = _checked_inputs(graph, {**given, **(inputs or {})})
    order = Order(_with_opaque(graph, {(a.name, w.channel) for a in graph.agents for w in a.writes}))
    kept = tuple(checked.requirement for checked in proved.result.requirements if checked.status == "proved")
    literals = _Literals(replace(graph, requirements=kept))
    threads = ThreadPoolExecutor(MOST_THREADS, "lockstep-smt")

    async def act(agent: Agent, reads: Mapping[str, Any]) -> Act:
        done = await call(graph, agent, implementations[agent.name], reads, threads)
        if proved.confluent or apply_fix:
            literals.check(agent.name, done.writes)
        return done

    def session() -> Session:
        return Session(order, copied(given), act, max_iterations)

    try:
        if seed is None:
            followed = [await session().in_turns(Following(schedule).choose) for schedule in schedules]
            return Execution(tuple(followed or [await session().concurrently()]))
        exploring, explored = Exploring(seed), list[Run]()
        while len(explored) < runs and not exploring.exhausted:
            explored.append(await session().in_turns(exploring.choose))
            exploring.end_run()
        return Execution(tuple(explored), exploring.exhausted)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _runnable(plan: Plan, apply_fix: bool, watching: bool) -> Graph:
    result, graph = plan.result, plan.result.graph
    if graph is not None and (graph.semantics != "interleaving" or graph.widening):
        raise InputError("only an interleaving spec can be executed; a framework's graph runs on its own runtime")
    if graph is not None and apply_fix and result.fix is not None:
        return replace(graph, orderings=(*graph.orderings, *result.fix.orderings))
    if graph is not None and (plan.confluent or (watching and not apply_fix and plan.verdict != "deadlock")):
        return graph
    cause = next(finding.message for finding in result.findings if finding.severity != "warning")
    fix = ", ".join(f"{quoted(first)} before {quoted(second)}" for first, second in plan.minimal_coordination[:5])
    advice = f"pass apply_fix=True to add its fix ({fix})" if fix else "it has no fix to apply"
    raise NotConfluent(f"{plan.name} is not proved confluent: {cause}; {advice}")


def _check_names(graph: Graph, implementations: Mapping[str, Implementation]) -> None:
    names = dict.fromkeys(agent.name for agent in graph.agents)
    for name, function in implementations.items():
        if name not in names:
            raise InputError(f"there is an implementation for {name!r}, but no such agent{did_you_mean(name, names)}")
        if not callable(function):
            raise InputError(f"the implementation of {quoted(name)} is not callable")
    if missing := [name for name in names if name not in implementations]:
        raise InputError(f"there is no implementation for {listed(missing)}")


def _checked_inputs(graph: Graph, inputs: Mapping[str, Any]) -> Mapping[str, Any]:
    for name, value in inputs.items():
        if (channel := graph.channels.get(name)) is None:
            raise InputError(f"the input {name!r} is not a channel{did_you_mean(name, graph.channels)}")
        if channel.initial is not OPAQUE:
            raise InputError(f"{quoted(name)} takes no input: the proof starts it at its initial value")
        if not conforms(value, channel.type):
            raise InputError(f"the input {quoted(name)} is not of its type {channel.type}")
    return inputs


def _schedules(graph: Graph, source: Counterexample | str | Path) -> tuple[list[Sequence[str]], Mapping[str, Any]]:
    """The schedules, and the inputs that they start from."""
    found = source if isinstance(source, Counterexample) else load_recording(source)
    schedules: list[Sequence[str]] = [run.schedule for run in found.runs]
    if strangers := set().union(*schedules).difference(agent.name for agent in graph.agents):
        raise InputError(f"the counterexample is of another graph: this one has no {listed(sorted(strangers))}")
    return schedules, {name: value for name, value in found.inputs.items() if name in graph.channels}


def _with_opaque(graph: Graph, writes: Collection[tuple[str, str]]) -> Graph:
    def loosened(agent: Agent) -> Agent:
        own = (replace(w, value=OPAQUE) if (agent.name, w.channel) in writes else w for w in agent.writes)
        return replace(agent, writes=tuple(own))

    return replace(graph, agents=tuple(map(loosened, graph.agents)))


class _Literals:
    """A declared literal is often only a placeholder. Another value is allowed if the proof holds without it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._declared = {(a.name, w.channel): w.value for a in graph.agents for w in a.writes if not w.opaque}
        self._given_up: set[tuple[str, str]] = set()

    def check(self, agent: str, writes: Mapping[str, Any]) -> None:
        for name, value in writes.items():
            key = agent, name
            if key not in self._declared or key in self._given_up or equal(value, self._declared[key]):
                continue
            # Giving up all of them at once usually works, and spares a proof for each.
            for trial in (set(self._declared), self._given_up | {key}):
                if api.prove(_with_opaque(self._graph, trial), fix=False).ok:
                    self._given_up = trial
                    break
            else:
                raise BrokenDeclaration(
                    f"{quoted(agent)} declares that it writes {self._declared[key]!r} to {quoted(name)}, and writes "
                    "another value; the proof rests on the declared one"
                )


def _plan_of(subject: Plannable) -> Plan:
    if isinstance(subject, Plan):
        return subject
    return subject.analyze() if isinstance(subject, Orchestrator) else analyze(subject)


def runbook(plan: Plannable) -> str:
    """Print the waves of the most parallel schedule, and return that text."""
    plan = _plan_of(plan)
    print(text := to_string(runbook_view.render(plan.name, plan.result)).rstrip("\n"))
    return text
