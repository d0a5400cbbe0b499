"""Prove by k-induction that a conflict shows in no run, however long. Early steps have been checked from the start."""

import itertools
from collections.abc import Mapping
from functools import cached_property

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, rely_on, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.control_states import LIMIT, any_state, is_control, parts_of, reachable
from lockstep_smt.superstep.encode.merging import Merging
from lockstep_smt.superstep.encode.pairs import Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import State, Transition
from lockstep_smt.superstep.encode.unrolling import Question, Unrolling

_DEEPEST = 6
_MOST_CONTROL_STATES = 400
_MOST_ITEMS = 400


class Induction:
    def __init__(self, pairs: Pairs, system: System, merging: Mapping[str, Merging], start: State) -> None:
        self._pairs, self._system, self._merging, self._start = pairs, system, merging, start

    @cached_property
    def _state(self) -> State:
        return any_state(self._pairs, self._system)

    @cached_property
    def _paired(self) -> Term:
        held = self._state.items()
        apart = (pair for pair in itertools.combinations(held, 2) if not self._pairs.held_together(*pair))
        return t.all_of(~(held[one] & held[other]) for one, other in apart)

    @cached_property
    def _reachable(self) -> Term | None:
        states = reachable(Transition(self._system, self._state), self._start, _MOST_CONTROL_STATES)
        parts = parts_of(self._state)
        return None if states is None else t.any_of(is_control(parts, held) for held in states)

    def proves(self, question: Question) -> bool:
        if len(self._state.items()) > _MOST_ITEMS:
            return False
        for exact in (False, True):
            invariant = self._reachable if exact else self._paired
            if invariant is not None and any(self._step_holds(question, invariant, erased) for erased in (False, True)):
                return True
        return False

    def _step_holds(self, question: Question, invariant: Term, erased: bool) -> bool:
        """Either the clash never happens, or its difference is always gone some steps later without having shown."""
        run, conflict = Unrolling(self._system, question, self._merging, self._state), question.conflict
        depths = range(1, (len(self._system.graph.agents) + 2 if erased else _DEEPEST) + 1)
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
            asked = f"Can `{conflict.channel}` race in step {depth} from a state that satisfies the invariant?"
            with logged() as queries:
                holds = solve(asked, [invariant, goal], LIMIT) is None
            if holds and (erased or self._never_clashes_early(question, depth)):
                rely_on(queries)
                return True
        return False

    def _never_clashes_early(self, question: Question, depth: int) -> bool:
        run = Unrolling(self._system, question, self._merging, self._start)
        clashes = [run.extend().clash for _ in range(depth - 1)]
        asked = f"Can `{question.conflict.channel}` race in the first {depth - 1} steps?"
        return solve(asked, [t.any_of(clashes)], LIMIT) is None
