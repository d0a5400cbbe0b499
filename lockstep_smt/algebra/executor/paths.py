"""Path exploration. Code that branches is run again for each choice, then the paths are merged back into one."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from lockstep_smt.algebra.executor.merging import merge
from lockstep_smt.algebra.executor.signals import DeadPath, Exit, Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Alt, Ref, Value
from lockstep_smt.model.graph import Location
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Sort, Symbol, Term

T = TypeVar("T")
MOST_PATHS = 30_000
_EVALUATION_DEPTH = 4


class TooManyPaths(Exception):
    pass


@dataclass(frozen=True)
class Failure:
    """Under `condition` the code raises, or does something that has no model."""

    condition: Term
    error: Unsupported | Raised
    location: Location | None


@dataclass(frozen=True)
class Outcome:
    """How a piece of code ends under `condition`: normally if `kind` is None, else by that kind of Exit."""

    condition: Term
    kind: object
    value: Value
    writes: dict[Ref, Value]


@dataclass
class _Attempt:
    """One run of a piece of code. It repeats the choices in `prefix`, and queues the ones it does not take."""

    prefix: tuple[int, ...]
    queue: list[tuple[int, ...]]
    memo: dict[tuple[tuple[int, ...], int], Any]
    started: int
    choices: tuple[int, ...] = ()
    remembered: int = 0
    undo: dict[Ref, Value] = field(default_factory=dict)


class Paths:
    """`path` is what the present path assumes, and `bound` the variables of the loops that it is inside."""

    def __init__(self) -> None:
        self.path: list[Term] = []
        self.bound: list[Term] = []
        self.failures: list[Failure] = []
        self.location: Location | None = None
        self.catching = 0
        self.clock = 0
        self.paths_left = MOST_PATHS
        self._known: dict[Term, bool] = {}
        self._attempts = [_Attempt((), [], {}, 0)]

    def once(self, make: Callable[[], T]) -> T:
        """The same result each time that re-execution comes by this point."""
        attempt = self._attempts[-1]
        attempt.remembered += 1
        key = (attempt.choices, attempt.remembered)
        if key not in attempt.memo:
            attempt.memo[key] = make()
        return attempt.memo[key]  # type: ignore[no-any-return]

    def unknown(self, hint: str, sort: Sort, *arguments: Term) -> Term:
        """A new unknown, which may differ between the iterations of enclosing loops."""
        return self.once(lambda: Symbol(hint, sort))(*self.bound, *arguments)

    def assume(self, condition: Term) -> None:
        if condition is not t.TRUE:
            self.path.append(condition)
            self._learn(condition, True)

    def _learn(self, term: Term, value: bool) -> None:
        if term.op == "not":
            self._learn(term.args[0], not value)
        elif term not in self._known:
            self._known[term] = value
            for part in term.args if term.op == ("and" if value else "or") else ():
                self._learn(part, value)

    def evident(self, term: Term, depth: int = _EVALUATION_DEPTH) -> bool | None:
        """The condition's value if the path plainly settles it. No solver is asked: infeasible paths do no harm."""
        if term.op == "const":
            return term is t.TRUE
        if term.op == "not":
            value = self.evident(term.args[0], depth)
            return None if value is None else not value
        if term in self._known or not depth or term.op not in ("and", "or"):
            return self._known.get(term)
        decisive = term.op == "or"
        result: bool | None = not decisive
        for part in term.args:
            if (value := self.evident(part, depth - 1)) is decisive:
                return decisive
            if value is None:
                result = None
        return result

    @contextlib.contextmanager
    def assuming(self, condition: Term, variables: Sequence[Term] = ()) -> Iterator[None]:
        """For code that explores its own paths: a choice made directly inside would be forgotten at the end."""
        sizes = len(self.path), len(self._known), len(self.bound)
        self.assume(condition)
        self.bound += variables
        try:
            yield
        finally:
            del self.path[sizes[0] :], self.bound[sizes[2] :]
            while len(self._known) > sizes[1]:
                self._known.popitem()

    def decide(self, guards: Sequence[Term]) -> int:
        """Follow one of these exclusive conditions. The others are followed when the code is run again."""
        values = [self.evident(guard) for guard in guards]
        if True in values:
            return values.index(True)
        possible = [place for place, value in enumerate(values) if value is None]
        if not possible:
            raise DeadPath
        attempt, choice = self._attempts[-1], possible[0]
        if len(possible) > 1:
            if len(attempt.choices) < len(attempt.prefix):
                choice = attempt.prefix[len(attempt.choices)]
            else:
                attempt.queue += [(*attempt.choices, other) for other in reversed(possible[1:])]
            attempt.choices += (choice,)
        self.assume(guards[choice])
        return choice

    def branch(self, condition: Term) -> bool:
        return condition is t.TRUE if condition.constant else self.decide((condition, ~condition)) == 0

    def pick(self, value: Value) -> Value:
        while isinstance(value, Alt):
            value = value.options[self.decide([guard for guard, _ in value.options])][1]
        return value

    def new(self, data: Value, is_variable: bool = False) -> Ref:
        self.clock += 1
        return Ref(data, self.clock, is_variable)

    def write(self, ref: Ref, data: Value) -> None:
        attempt = self._attempts[-1]
        if ref.born <= attempt.started and ref not in attempt.undo:
            attempt.undo[ref] = ref.data
        ref.data = data

    def fail(self, error: Unsupported | Raised) -> None:
        self.failures.append(Failure(t.all_of(self.path), error, self.location))

    def explore(self, code: Callable[[], Value | None]) -> list[Outcome]:
        """Every way in which the code can end, one for each kind of ending. The heap is left as it was."""
        memo: dict[Any, Any] = self.once(dict)
        queue: list[tuple[int, ...]] = [()]
        endings: dict[object, list[Outcome]] = {}
        while queue:
            attempt = _Attempt(queue.pop(), queue, memo, self.clock)
            self.paths_left -= bool(attempt.prefix)
            if self.paths_left < 0:
                raise TooManyPaths
            if outcome := self._attempt(code, attempt):
                endings.setdefault(outcome.kind, []).append(outcome)
        return [merge_outcomes(group) for group in endings.values()]

    def _attempt(self, code: Callable[[], Value | None], attempt: _Attempt) -> Outcome | None:
        self._attempts.append(attempt)
        depth, location = len(self.path), self.location
        try:
            with self.assuming(t.TRUE):
                try:
                    kind, value = None, code()
                except DeadPath:
                    return None
                except (Exit, Unsupported) as signal:
                    if isinstance(signal, Unsupported) or (isinstance(signal, Raised) and not self.catching):
                        self.fail(signal)
                        return None
                    kind, value = signal.kind, signal.value
                return Outcome(t.all_of(self.path[depth:]), kind, value or NONE, {r: r.data for r in attempt.undo})
        finally:
            for ref, data in attempt.undo.items():
                ref.data = data
            self._attempts.pop()
            self.location = location

    def resume(self, outcomes: Sequence[Outcome]) -> Value:
        """Go on from one of the outcomes."""
        outcome = outcomes[0] if len(outcomes) == 1 else outcomes[self.decide([o.condition for o in outcomes])]
        for ref, data in outcome.writes.items():
            self.write(ref, data)
        if outcome.kind is not None:
            raise (Raised if isinstance(outcome.kind, type) else Exit)(outcome.kind, outcome.value)
        return outcome.value

    def merged(self, code: Callable[[], Value | None]) -> Value:
        """Run the code on all its paths and go on as one, which keeps the number of paths from multiplying."""
        return self.resume(self.explore(code))


def merge_outcomes(outcomes: Sequence[Outcome]) -> Outcome:
    if len(outcomes) == 1:
        return outcomes[0]
    refs = dict.fromkeys(ref for outcome in outcomes for ref in outcome.writes)
    writes = {ref: merge((o.condition, o.writes.get(ref, ref.data)) for o in outcomes) for ref in refs}
    value = merge((outcome.condition, outcome.value) for outcome in outcomes)
    return Outcome(t.any_of(outcome.condition for outcome in outcomes), outcomes[0].kind, value, writes)
