"""Settle one conflict: find a run on which it shows, by bounded model checking, or prove that there is none."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lockstep_smt.confluence.superstep.conflicts import Conflict, Merging
from lockstep_smt.confluence.superstep.pairs import Item, Pairs
from lockstep_smt.confluence.superstep.system import REST, State, System, Transition
from lockstep_smt.confluence.superstep.unrolling import Frame, Unrolling
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.errors import Undecided
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver, logged, rely_on, solve
from lockstep_smt.smt.terms import Term

LIMIT = 5_000_000
_DEEPEST_INDUCTION = 6
_MOST_CONTROL_STATES = 400
_MOST_ITEMS = 400
_MOST_TASKS = 60_000
_LARGE = 100


@dataclass(frozen=True)
class Trace:
    """A model of these frames. The conflict's last clash in them is the one that shows."""

    solver: Solver
    frames: list[Frame]


class Doubted(Undecided):
    """The conflict can be reached only through something that could not be inferred."""

    def __init__(self, doubts: list[Doubt]) -> None:
        super().__init__("; ".join(doubt.reason for doubt in doubts))
        self.sites = tuple((doubt.location, "this could not be followed") for doubt in doubts if doubt.location)


class Search:
    """`steps` are shared by every question about runs from the start."""

    def __init__(self, pairs: Pairs, merging: Mapping[str, Merging]) -> None:
        self.pairs, self.merging, self.system = pairs, merging, System(pairs.triggers)
        self.start = self.system.start()
        self._steps: dict[bool, list[Transition]] = {False: [], True: []}
        self._control_states: list[frozenset[object]] | None = None

    def steps(self, straight: bool = False) -> Iterator[Transition]:
        """Until every run has finished, or every agent has had time to run in a few iterations."""
        state, tasks, steps = self.start, 0, self._steps[straight]
        for depth in range(3 * len(self.system.graph.agents) + 8):
            if not state.tasks or (tasks := tasks + len(state.tasks)) > _MOST_TASKS:
                return
            if depth == len(steps):
                steps.append(Transition(self.system, state, straight))
            yield steps[depth]
            state = steps[depth].next

    def _straight_traces(self, conflict: Conflict) -> Iterator[Trace]:
        """Runs that take no loop. Their steps stay small, so they reach the far end of a large graph."""
        run = Unrolling(self.system, conflict, self.merging, self.start)
        failures, straight = [], t.TRUE
        for step in self.steps(straight=True):
            straight &= ~step.looped
            failures.append(straight & run.failure(run.extend(step)))
        yield from self._trace(run, failures, failures)

    def traces(self, conflict: Conflict) -> Iterator[Trace]:
        """Runs on which the conflict may show, shortest first. Ends with a proof that there are none, or Undecided."""
        if len(self.system.graph.agents) > _LARGE and self.pairs.triggers.loops_back:
            yield from self._straight_traces(conflict)
        run = Unrolling(self.system, conflict, self.merging, self.start)
        failures: list[Term] = []
        checked, found = 0, False
        for step in self.steps():
            failures.append(run.failure(run.extend(step)))
            open_ = [failure for failure in failures[checked:] if failure is not t.FALSE]
            # Ask at each of the first steps that can fail, then at ever longer intervals.
            if open_ and (len(open_) * 4 > len(failures) - failures.count(t.FALSE) or not run.state.tasks):
                checked = len(failures)
                for trace in self._trace(run, failures, open_):
                    found = True
                    yield trace
        if open_ := [failure for failure in failures[checked:] if failure is not t.FALSE]:
            for trace in self._trace(run, failures, open_):
                found = True
                yield trace
        name = conflict.channel
        question = f"Can the writes or changes to `{name}` show a difference within {len(failures)} steps?"
        with logged() as queries:
            solver = solve(question, [t.any_of(failures)], LIMIT)
        if solver is not None and not found:
            raise Doubted(self._needed_doubts(solver, run))
        if found:
            raise Undecided(f"no values were found that show a difference in `{name}`")
        rely_on(queries)
        unfinished = ~run.state.finished
        if solve(f"Can a run last more than {len(failures)} steps?", [unfinished], LIMIT) and not self._inductive(
            conflict
        ):
            raise Undecided(
                f"nothing differs in `{name}` within {len(failures)} steps, but no proof covers longer runs"
            )

    def _trace(self, run: Unrolling, failures: list[Term], wanted: list[Term]) -> Iterator[Trace]:
        certain = t.all_of(~doubt for frame in run.frames for doubt in frame.transition.doubts)
        with logged():
            solver = solve("", [t.any_of(wanted), certain], LIMIT)
        if solver is not None:
            # Two copies make a shorter counterexample, and nearly always do.
            thirds = [term for f in run.frames for slot, term in f.transition.state.tasks.items() if slot[1] == REST]
            if thirds and not solver.check([~t.any_of(thirds)]):
                solver.check()
            yield Trace(solver, run.frames[: solver.values(failures).index(True) + 1])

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

    def _inductive(self, conflict: Conflict) -> bool:
        """k-induction from any state that the invariants allow. Earlier steps have been checked from the start."""
        items = list(dict.fromkeys(Item("run", i.agent) if i.kind == "fired" else i for i in self.pairs.items))
        items = [item for item in items if self.pairs.held_together(item, item)]
        if len(items) > _MOST_ITEMS:
            return False
        twice = [
            item.agent for item in items if item.kind == "sent" and item.agent in set(self.pairs.beside(item.agent))
        ]
        state = self.system.anywhere(items, twice)
        for exact in (False, True):
            invariant = self._reachable(state) if exact else self._paired(state)
            if invariant is not None and any(
                self._step_holds(conflict, state, invariant, erased) for erased in (False, True)
            ):
                return True
        return False

    def _step_holds(self, conflict: Conflict, state: State, invariant: Term, erased: bool) -> bool:
        """Either the clash never happens, or its difference is always gone some steps later without having shown."""
        run = Unrolling(self.system, conflict, self.merging, state)
        depths = range(1, (len(self.system.graph.agents) + 2 if erased else _DEEPEST_INDUCTION) + 1)
        earlier: list[Term] = []
        for depth in depths if not erased or conflict.kind == "reducer-order" else ():
            if erased:
                # A later clash is the first step of another such window, so only the first is followed here.
                frame = run.extend(counting=depth == 1)
                earlier.append(run.failure(frame))
                goal = t.any_of(earlier) | (frame.dirty & ~run.state.finished)
            else:
                frame = run.extend()
                goal = t.all_of(~clash for clash in earlier) & frame.clash
                earlier.append(frame.clash)
            question = f"Can `{conflict.channel}` race in step {depth} from a state that satisfies the invariant?"
            with logged() as queries:
                holds = solve(question, [invariant, goal], LIMIT) is None
            if holds and (erased or self._never_clashes_early(conflict, depth)):
                rely_on(queries)
                return True
        return False

    def _never_clashes_early(self, conflict: Conflict, depth: int) -> bool:
        run = Unrolling(self.system, conflict, self.merging, self.start)
        clashes = [run.extend().clash for _ in range(depth - 1)]
        return (
            solve(f"Can `{conflict.channel}` race in the first {depth - 1} steps?", [t.any_of(clashes)], LIMIT) is None
        )

    def _paired(self, state: State) -> Term:
        held = state.items()
        apart = (pair for pair in itertools.combinations(held, 2) if not self.pairs.held_together(*pair))
        return t.all_of(~(held[one] & held[other]) for one, other in apart)

    def _reachable(self, state: State) -> Term | None:
        """The state is one that the control can reach if every test may come out either way. None if too many."""

        def parts(of: State) -> dict[object, Term]:
            return {**of.items(), **{slot: term for slot, term in of.tasks.items() if slot[1] > 1}}  # type: ignore[dict-item]

        def is_state(terms: Mapping[object, Term], held: frozenset[object]) -> Term:
            return t.boolean(held <= terms.keys()) & t.all_of(
                term if key in held else ~term for key, term in terms.items()
            )

        now, then = parts(state), parts(Transition(self.system, state).next)
        if self._control_states is None:
            states = [frozenset(parts(self.start))]
            solver = Solver(LIMIT)
            solver.add([~is_state(then, states[0])])
            for held in states:
                while len(states) <= _MOST_CONTROL_STATES and solver.check([is_state(now, held)]):
                    values = solver.values(list(then.values()))
                    states.append(frozenset(key for key, value in zip(then, values, strict=True) if value))
                    solver.add([~is_state(then, states[-1])])
            # Kept only now: if Z3 gives up above, the list is not an invariant.
            self._control_states = states
        if len(self._control_states) > _MOST_CONTROL_STATES:
            return None
        return t.any_of(is_state(now, held) for held in self._control_states)
