"""Run a plan with stand-in tasks, on values with which its tests come out as planned."""

import functools
import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import Atom, Doubt, Test, atoms, holds
from lockstep_smt.model.graph import Agent, Write
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.templates import WriteBack, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.formulas import can_evaluate, channels_in, computed, evaluate, is_plain
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.superstep import Rejected, Stepper, merged
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.encode.unrolling import chosen_by, tests_of
from lockstep_smt.superstep.witness.plans import Plan, Planned
from lockstep_smt.superstep.witness.values import Invented, Source

_MOST_RUNS = 300
_SOURCES_TRIED = 4
_COST_OF_A_WRITE, _COST_OF_A_TEST = 100, 20


class Contradiction(Exception):
    """In this step of the plan, the state answers the `tests` otherwise. It was made from the `sources`, latest first.

    `progress` grows with how far the runs came.
    """

    def __init__(self, step: int, tests: Sequence[Test], sources: Sequence[Source], progress: tuple[int, ...]) -> None:
        super().__init__(step, tests)
        self.step, self.tests, self.sources, self.progress = step, tests, sources, progress


def fitted_runs(
    triggers: Triggers,
    conflict: Conflict,
    plans: Sequence[Plan],
    depth: int,
    invented: Invented,
    deciding: Sequence[Planned],
) -> Counterexample:
    """On values on which no test raises, if such are found. Raises Contradiction or NotARun.

    The runs stop before the `deciding` tasks, of which one must be able to tell them apart.
    """

    def both(strict: bool) -> Counterexample:
        left_out: set[Hashable] = set()
        first = (acting := _Acting(triggers, conflict, invented, None, left_out, strict)).run(plans[0], depth)
        second = _Acting(triggers, conflict, invented, first, left_out, strict).run(plans[1], depth)
        found = Counterexample(triggers.graph, invented.inputs(0), (first, second))
        if not (first.error or second.error) and (tests := _answered_alike(found, deciding)):
            raise Contradiction(len(plans[0]), tests, acting.sources[tests[0].channel], (2,))
        return found

    try:
        return _fitted(functools.partial(both, True), invented)
    except Contradiction:
        return _fitted(functools.partial(both, False), invented)


def _answered_alike(found: Counterexample, deciding: Sequence[Planned]) -> list[Test]:
    """The tests by which alone the tasks decide on what differs, if each has the same answer in both runs."""
    differing, tests = set(found.differing_channels()), []
    for planned in deciding:
        agent = found.graph.agents[planned.slot[0]]
        changes = any(access.kind != "inspects" and holds(access.when, planned.answers) for access in agent.accesses)
        if differing.intersection([*chosen_by(agent), *(agent.reads if changes else ())]):
            return []
        tests += [test for test in tests_of(agent) if test.channel in differing]
    answers = ({evaluate(test, run.end_state.get(test.channel, EMPTY)) for run in found.runs} for test in tests)
    return tests if all(each in ({True}, {False}) for each in answers) else []


def _fitted(both: Callable[[], Counterexample], invented: Invented) -> Counterexample:
    """Changes one made-up value at a time, as long as that takes the runs further."""
    try:
        return both()
    except Contradiction as contradiction:
        stuck = contradiction
    runs = iter(range(_MOST_RUNS))
    while True:
        changes = (invented.changes(source, stuck.tests) for source in stuck.sources[:_SOURCES_TRIED])
        for _ in zip(runs, itertools.chain.from_iterable(changes), strict=False):
            try:
                return both()
            except NotARun:
                continue
            except Contradiction as contradiction:
                if contradiction.progress > stuck.progress:
                    stuck = contradiction
                    break
        else:
            raise stuck


class _Acting:
    """One run. A task that reads other values than in the `baseline` writes other opaque values.

    Both runs must leave out the same writes, or that alone would make them differ.
    """

    def __init__(
        self,
        triggers: Triggers,
        conflict: Conflict,
        invented: Invented,
        baseline: Run | None,
        left_out: set[Hashable],
        strict: bool,
    ) -> None:
        self._graph, self._conflict, self._invented, self._left_out = triggers.graph, conflict, invented, left_out
        self._stepper = Stepper(self._graph, invented.inputs(0), triggers)
        self._usual = {(step.iteration, step.agent): step.reads for step in baseline.steps} if baseline else {}
        self._second, self._strict = baseline is not None, strict
        self.sources: dict[str, list[Source]] = {name: [] for name in self._graph.channels}
        # The channels whose values the stand-ins have not kept true.
        self._vague: set[str] = set()
        self._note_inputs(0)

    def _note_inputs(self, number: int) -> None:
        for name in (name for name, channel in self._graph.channels.items() if channel.is_input):
            self.sources[name] = [(number, name), *self.sources[name]]

    def run(self, plan: Plan, depth: int) -> Run:
        stepper, iteration, given = self._stepper, 0, None
        for number, step in enumerate(plan):
            if not step:
                stepper.start_turn(given := self._invented.inputs(number))
                self._note_inputs(number)
                continue
            iteration += 1
            step = [self._as_it_goes(planned) for planned in step] if number > depth else step
            self._invented.spent += _COST_OF_A_TEST * sum(len(planned.answers) for planned in step)
            self._check_tests(number, step)
            self._invented.spent += _COST_OF_A_WRITE * sum(len(planned.writes) for planned in step)
            steps = self._steps(number, iteration, step, number == depth)
            stepper.run([replace(s, task=replace(s.task, turn_input=given)) if s.task else s for s in steps])
            given = None
            if stepper.error:
                break
        return stepper.result()

    def _as_it_goes(self, planned: Planned) -> Planned:
        """After the race, a task may make other writes than were planned, as long as it takes the same routes."""
        agent, actual = self._graph.agents[planned.slot[0]], self._answers(planned.answers)
        routing = (agent.completes, *(jump.when for jump in agent.jumps), *(each.when for each in agent.accesses))
        if any(holds(when, actual) != holds(when, planned.answers) for when in routing):
            return planned
        writes = tuple(write for write in agent.writes if holds(write.when, actual))
        doubted = any(isinstance(atom, Doubt) for write in writes for atom in atoms(write.when))
        return planned if doubted or actual == planned.answers else replace(planned, writes=writes, answers=actual)

    def _check_tests(self, number: int, step: Sequence[Planned]) -> None:
        wrong: dict[Test, None] = {}
        for planned in step:
            agent, actual = self._graph.agents[planned.slot[0]], self._answers(planned.answers)
            for when in agent.conditions() if actual != planned.answers else ():
                if holds(when, actual) != holds(when, planned.answers):
                    tests = (atom for atom in atoms(when) if isinstance(atom, Test))
                    wrong.update((test, None) for test in tests if actual[test] != planned.answers[test])
        if wrong:
            sources = self.sources[next(iter(wrong)).channel]
            raise Contradiction(number, list(wrong), sources, (self._second, number, -len(wrong)))

    def _answers(self, planned: Mapping[Atom, bool]) -> dict[Atom, bool]:
        """A test that cannot be evaluated is answered as planned, unless the run is strict and the test raises."""
        answers = dict(planned)
        for test in (atom for atom in planned if isinstance(atom, Test) and atom.channel not in self._vague):
            value = self._stepper.state[test.channel]
            answer = value is not EMPTY if test.op == "present" else evaluate(test, value)
            if answer is None and self._strict and can_evaluate(test) and is_plain(value):
                answer = not planned[test]
            if answer is not None and not self._graph.channels[test.channel].ephemeral:
                answers[test] = answer
        return answers

    def _reads_otherwise(self, agent: Agent, iteration: int) -> bool:
        state = self._stepper.state
        return any(
            (name not in agent.unordered_reads and state[name] != usual)
            or (state[name] == usual and agent.order_seen(name, state[name]) != agent.order_seen(name, usual))
            for name, usual in self._usual.get((iteration, agent.name), {}).items()
            if name in agent.reads
        )

    def _steps(self, number: int, iteration: int, step: Sequence[Planned], racing: bool) -> list[Step]:
        conflict, steps, changed = self._conflict, [], False
        taken: dict[str, list[tuple[Any, bool]]] = {}
        sources: dict[str, list[Source]] = {}
        vague: set[str] = set()
        for planned in step:
            agent, changes = self._graph.agents[planned.slot[0]], {}
            variant = self._reads_otherwise(agent, iteration)
            vague.update(a.channel for a in agent.accesses if a.kind != "inspects" and holds(a.when, planned.answers))
            if conflict.kind == "shared-mutation" and racing:
                kinds = {agent.accesses[conflict.uses[use].place].kind for use in planned.uses}
                variant = changed and "inspects" in kinds
                if kinds - {"inspects"}:
                    changes, changed = {conflict.channel: f"from {agent.name}" + "+" * planned.slot[1]}, True
            values: list[dict[str, Any]] = [{}, {}]
            for place, write in enumerate(planned.writes):
                key, name = (number, planned.slot, place), write.channel
                value, made_from = self._value(key, write, variant)
                if value is not OPAQUE and key not in self._left_out and self._is_usable(taken, value, write, racing):
                    values[name in values[0]][name] = value
                    sources[name] = [*made_from, *sources.get(name, ())]
                    vague.update([name] if write.formula and channels_in(write.formula) & self._vague else [])
                else:
                    self._left_out.update([key] if value is not OPAQUE else [])
                    vague.add(name)
            overwrites = tuple(write.channel for write in planned.writes if write.overwrite)
            task = replace(planned.task, second_writes=values[1], overwrites=overwrites, changes=changes)
            steps.append(Step(agent.name, iteration, {}, values[0], planned.route, task))
        for name, new in sources.items():
            kept = () if self._graph.channels[name].is_plain else self.sources[name]
            self.sources[name] = list(dict.fromkeys([*new, *kept]))
        self._vague |= vague
        return steps

    def _value(self, key: Any, write: Write, variant: bool) -> tuple[Any, list[Source]]:
        """What is written, and the made-up values that it comes from."""
        state = self._stepper.state
        if write.formula and (value := computed(write.formula, state)) is not OPAQUE:
            made_from = [source for name in sorted(channels_in(write.formula)) for source in self.sources[name]]
            self._invented.made_up |= bool(made_from)
            return value, made_from
        value, own = self._invented.value(key, write, variant), list[Source]([(key, variant)] if write.opaque else [])
        if not isinstance(write.shape, WriteBack):
            return value, own
        try:
            held = state[write.channel]
            return OPAQUE if held is EMPTY else written_back(held, value), [*own, *self.sources[write.channel]]
        except TypeError:
            return OPAQUE, []

    def _is_usable(self, taken: dict[str, list[tuple[Any, bool]]], value: Any, write: Write, racing: bool) -> bool:
        """A stand-in leaves out a write to another channel that would raise, so that a finding shows its own cause."""
        channel, conflict = self._graph.channels[write.channel], self._conflict
        writes = [*taken.get(channel.name, ()), (value, write.overwrite)]
        try:
            if channel.name != conflict.channel or conflict.kind == "shared-mutation":
                held = self._stepper.state[channel.name]
                # What stands for a change in place to a value that is no container would not suit a reducer.
                if (
                    channel.name == conflict.channel
                    and not channel.is_plain
                    and not isinstance(held, list | dict | set)
                ):
                    return False
                result = merged(channel, held, writes)
                # Nor may another channel race here.
                if racing and len(writes) > 1 and result != merged(channel, held, [writes[-1], *writes[:-1]]):
                    return False
        except Rejected:
            return False
        taken[channel.name] = writes
        return True
