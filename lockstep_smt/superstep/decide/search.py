"""Settle one conflict: find a run on which it shows, by bounded model checking, or prove that there is none."""

import contextlib
import itertools
import operator
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

from lockstep_smt.model.conditions import Doubt
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver, logged, one_context, rely_on, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.decide.induction import Induction
from lockstep_smt.superstep.decide.known_values import KnownValues
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.encode.control_states import LIMIT
from lockstep_smt.superstep.encode.merging import Merging
from lockstep_smt.superstep.encode.pairs import Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.traces import Trace
from lockstep_smt.superstep.encode.transition import REST, Transition
from lockstep_smt.superstep.encode.unrolling import Question, Unrolling, markable
from lockstep_smt.support.errors import Undecided

Span = Literal["first", "any", "thread"]
_MOST_TASKS = 60_000
_LARGE = 100
# No proof rests on a thread, whose runs are long.
_MOST_LESSONS = {"first": 150, "any": 60, "thread": 20}


class Doubted(Undecided):
    """The conflict can be reached only through something that could not be inferred."""

    def __init__(self, doubts: list[Doubt]) -> None:
        super().__init__("; ".join(doubt.reason for doubt in doubts))
        self.sites = tuple((doubt.location, "this could not be followed") for doubt in doubts if doubt.location)


def _avoid(solver: Solver | None, term: Term) -> None:
    """Move to a model in which the term is false, if there is one."""
    if solver is not None and (not solver.value(term) or solver.check([~term])):
        solver.add([~term])
    elif solver is not None:
        solver.check()


class Search:
    """`steps` are shared by every question about runs from the start.

    The runs are those of the "first" turn, of "any" one turn, or of a whole "thread".
    """

    def __init__(self, pairs: Pairs, merging: Mapping[str, Merging], span: Span = "first") -> None:
        self.pairs, self.merging, self.system = pairs, merging, System(pairs.triggers, span == "thread")
        self.start = self.system.any_turn(pairs.left) if span == "any" else self.system.start()
        self._steps: dict[bool, list[Transition]] = {False: [], True: []}
        self._values, self._lessons = KnownValues(self.system, merging), _MOST_LESSONS[span]
        self._induction = Induction(pairs, self.system, merging, self.start)

    @cached_property
    def _any_turn(self) -> "Search":
        return Search(self.pairs, self.merging, "any")

    @cached_property
    def _thread(self) -> "Search":
        return Search(self.pairs, self.merging, "thread")

    def traces(self, conflict: Conflict) -> Iterator[Trace]:
        """Runs on which the conflict may show, shortest first. Ends with a proof that there are none, or Undecided."""
        graph, question = self.system.graph, Question(conflict)
        yield from self._settle(question)
        marked = markable(graph, conflict.channel) if conflict.kind == "reducer-order" else []
        if fragile := frozenset(name for name in marked if not self.merging[name].never_raises):
            question = Question(conflict, fragile)
            try:
                yield from self._settle(question)
            except Undecided:
                raise Undecided(f"the reducer of `{min(fragile)}` may raise in only some merge orders") from None
        if graph.turns and not self._any_turn._is_harmless(question, marked):
            with contextlib.suppress(Undecided):
                yield from self._thread._bounded(question)
            raise Undecided(
                f"`{conflict.channel}` may race on a later turn of a thread, but no run was found that does"
            )

    def _is_harmless(self, question: Question, marked: list[str]) -> bool:
        """Either no turn leaves a difference, or none shows one that it was left."""
        outputs = self.system.graph.outputs
        hidden = [name for name in marked if outputs is not None and name not in outputs]
        carried = tuple(dict.fromkeys([*marked[: question.conflict.in_key_order], *hidden]))
        for each in [replace(question, end_clean=True), *[replace(question, carried=carried)] * bool(carried)]:
            with logged() as queries, contextlib.suppress(Undecided):
                if next(self._settle(each), None) is None:
                    break
        else:
            return False
        rely_on(queries)
        return True

    def steps(self, straight: bool = False) -> Iterator[Transition]:
        """Until every run has finished, or every agent has had time to run in a few iterations."""
        state, tasks, steps = self.start, 0, self._steps[straight]
        for depth in range(3 * len(self.system.graph.agents) + 8):
            if not (state.tasks or self.system.threaded) or (tasks := tasks + len(state.tasks)) > _MOST_TASKS:
                return
            if depth == len(steps):
                steps.append(Transition(self.system, state, straight))
            yield steps[depth]
            state = steps[depth].next

    def _straight_traces(self, question: Question) -> Iterator[Trace]:
        """Runs that take no loop. Their steps stay small, so they reach the far end of a large graph."""
        run = Unrolling(self.system, question, self.merging, self.start)
        for step in self.steps(straight=True):
            run.extend(step)

        def failures() -> list[Term]:
            straight = itertools.accumulate((~frame.transition.looped for frame in run.frames), operator.and_)
            return list(map(operator.and_, straight, run.failures()))

        yield from self._traces(run, failures, 0)

    def _settle(self, question: Question) -> Iterator[Trace]:
        run = yield from self._bounded(question)
        steps, name = len(run.frames), question.conflict.channel
        if self._solved(f"Can a run last more than {steps} steps?", run, lambda: ~run.state.finished) and (
            question.carried or not self._induction.proves(question)
        ):
            raise Undecided(f"nothing differs in `{name}` within {steps} steps, but no proof covers longer runs")

    def _bounded(self, question: Question) -> Generator[Trace, None, Unrolling]:
        """Ends with the steps in which nothing is proved to show, or Undecided."""
        if len(self.system.graph.agents) > _LARGE and self.pairs.triggers.loops_back:
            yield from self._straight_traces(question)
        run = Unrolling(self.system, question, self.merging, self.start)
        checked = asked = waiting = 0
        found = went_past = False
        for step in itertools.chain(self.steps(), [None]):
            waiting += step is not None and run.failure(run.extend(step)) is not t.FALSE
            # Ask at each of the first steps that can fail, then at ever longer intervals.
            if waiting and (waiting * 3 > asked or step is None):
                # No witness rests on a doubt, so longer runs would only say the same.
                if question.conflict.needs_a_doubt and step is not None:
                    self._raise_if_doubted(run)
                for trace in self._traces(run, run.failures, checked):
                    found = True
                    yield trace
                    if trace.indecisive and not (went_past or question.past_tests):
                        went_past = True
                        with contextlib.suppress(Undecided):
                            yield from self._bounded(replace(question, past_tests=True))
                checked, asked, waiting = len(run.frames), asked + waiting, 0
        name = question.conflict.channel
        text = f"Can the writes or changes to `{name}` show a difference within {len(run.frames)} steps?"
        with logged() as queries:
            solver = self._solved(text, run, lambda: t.any_of(run.failures()))
        if solver is not None:
            if not found and (doubts := self._needed_doubts(solver, run)):
                raise Doubted(doubts)
            raise Undecided(f"no values were found that show a difference in `{name}`")
        rely_on(queries)
        return run

    def _raise_if_doubted(self, run: Unrolling) -> None:
        with logged():
            solver = self._solved("", run, lambda: t.any_of(run.failures()))
        if solver is not None and (doubts := self._needed_doubts(solver, run)):
            raise Doubted(doubts)

    def _solved(
        self, text: str, run: Unrolling, goal: Callable[[], Term], unwanted: Sequence[Term] = ()
    ) -> Solver | None:
        """A model that agrees with the values that are known along it, as far as there is time to learn them."""
        steps = [frame.transition for frame in run.frames]
        marked = markable(self.system.graph, run.conflict.channel) if run.conflict.kind == "reducer-order" else []
        with one_context():
            while True:
                with logged() as queries:
                    solver = solve(
                        text,
                        [
                            goal(),
                            *(
                                fact
                                for step in steps
                                for fact in (step.possible, *step.learnt.facts)
                                if fact is not t.TRUE
                            ),
                        ],
                        LIMIT,
                    )
                for term in (term for term in unwanted if term is not t.FALSE):
                    _avoid(solver, term)
                if solver is None or not self._lessons or not self._values.learn(solver, steps, marked):
                    rely_on(queries)
                    return solver
                self._lessons -= 1
                run.redo()

    def _traces(self, run: Unrolling, failures: Callable[[], list[Term]], first: int) -> Iterator[Trace]:
        """Runs that fail in step number `first` or later."""
        steps = [frame.transition for frame in run.frames]
        allowed = t.all_of(~doubt for step in steps for doubt in step.doubts)
        # Tasks have payloads of their own. Few copies make a shorter counterexample, and nearly always do.
        unwanted = [
            t.any_of(step.shared_labels() for step in steps),
            t.any_of(~exact for step in steps for exact in step.state.exact.values()),
            t.any_of(term for step in steps for slot, term in step.state.tasks.items() if slot[1] == REST),
        ]
        while True:
            with logged():
                solver = self._solved("", run, lambda: t.any_of(failures()[first:]) & allowed, unwanted)  # noqa: B023
            if solver is None:
                return
            yield (trace := Trace(solver, run.frames[: solver.values(failures()).index(True) + 1]))
            allowed &= ~trace.rejected

    def _needed_doubts(self, solver: Solver, run: Unrolling) -> list[Doubt]:
        doubts = {term: doubt for frame in run.frames for term, doubt in frame.transition.doubts.items()}
        reasons: dict[Doubt, Term] = {}
        for term, doubt in doubts.items():
            cause = replace(doubt, number=0)
            reasons[cause] = reasons.get(cause, t.TRUE) & ~term
        needed = []
        for reason, without in reasons.items():
            if solver.check([without]):
                solver.add([without])
            else:
                needed.append(reason)
        return needed
