"""The states that a round and a monitor can reach. Z3 finds each successor, so routes and schedules are not listed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from lockstep_smt.checks.requirements.rounds import Bits, Round
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided

MOST_STATES = 2_000
State = frozenset[Hashable]


@dataclass
class Monitor:
    """Bits that start false and follow the run. `bad` says that the requirement is broken in this round."""

    now: Bits = field(default_factory=dict)
    next: Bits = field(default_factory=dict)
    facts: list[Term] = field(default_factory=list)
    bad: Term = t.FALSE
    # A part of `bad` to look for if the shortest run to `bad` cannot be made to break the requirement.
    plainly_bad: Term | None = None

    def bit(self, key: Hashable, hint: str) -> Term:
        if (own := ("monitor", key)) not in self.now:
            self.now[own] = self.next[own] = t.fresh(hint, "Bool")
        return self.now[own]

    def set(self, key: Hashable, value: Term) -> None:
        self.next["monitor", key] = value


class Exploration:
    """With `certain`, nothing that could not be inferred happens, so each path found is a real one."""

    def __init__(self, round_: Round, monitor: Monitor, certain: bool) -> None:
        self.round, self.monitor = round_, monitor
        self.now, self.next = {**round_.now, **monitor.now}, {**round_.next, **monitor.next}
        self.facts = [*round_.facts, *monitor.facts, round_.certain if certain else t.TRUE]
        self.initially = round_.initially & t.all_of(~term for term in monitor.now.values())
        self._solver = Solver()
        self._solver.add(self.facts)
        self.successors: dict[State, list[State]] = {}
        self.parents: dict[State, State | None] = {}

    @staticmethod
    def is_state(bits: Bits, state: State) -> Term:
        return t.all_of(term if key in state else ~term for key, term in bits.items())

    def _all(self, bits: Bits, given: Term) -> list[State]:
        found: list[State] = []
        while self._solver.check([given & t.all_of(~self.is_state(bits, state) for state in found)]):
            found.append(
                frozenset(
                    key for key, value in zip(bits, self._solver.values(list(bits.values())), strict=True) if value
                )
            )
            if len(found) + len(self.parents) > MOST_STATES:
                raise Undecided(f"it can reach more than {MOST_STATES} different states")
        return found

    def explore(self) -> list[State] | None:
        """The states on a shortest path to one whose round can be bad, or None once all have been seen."""
        self.parents = dict.fromkeys(self._all(self.now, self.initially))
        pending = list(self.parents)
        for state in pending:
            here = self.is_state(self.now, state)
            if self.monitor.bad is not t.FALSE and self._solver.check([here & self.monitor.bad]):
                return self.path_to(state)
            self.successors[state] = self._all(self.next, here)
            for successor in self.successors[state]:
                if successor not in self.parents:
                    self.parents[successor] = state
                    pending.append(successor)
        return None

    def path_to(self, state: State) -> list[State]:
        path = [state]
        while (parent := self.parents[path[0]]) is not None:
            path.insert(0, parent)
        return path

    def plans(self, path: Sequence[State], last: Term | None = None) -> list[Any]:
        """What happens in each round along the path, and in one more round if `last` is to hold in it."""
        goals = [*(self.is_state(self.next, state) for state in path[1:]), *([last] if last is not None else [])]
        plans = []
        for state, goal in zip(path, goals, strict=False):
            self._solver.check([self.is_state(self.now, state) & goal])
            plans.append(self.round.plan(self._solver))
        return plans

    def certify(self, statement: str) -> None:
        """Ask once more, as one query that another solver can check: the states found are an inductive invariant."""
        inside, still = (
            t.any_of(self.is_state(bits, state) for state in self.parents) for bits in (self.now, self.next)
        )
        escapes = (self.initially & ~inside) | (inside & (~still | self.monitor.bad))
        if solve(f"Can a run leave the invariant, or break within it, that {statement}?", [*self.facts, escapes]):
            raise Undecided("its invariant could not be confirmed")
