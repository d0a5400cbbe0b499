"""Ask Z3. With a fresh context, a fixed seed and a resource limit, answers repeat on every run."""

import contextlib
import struct
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from lockstep_smt.smt.smtlib import Printer
from lockstep_smt.smt.terms import FALSE, TRUE, Term
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import Undecided

RESOURCE_LIMIT = 50_000_000
# Some theories barely count resources, so a clock stands behind the limit.
BACKSTOP_SECONDS = 120.0
# Z3 does not count the building and parsing of a query, which takes about as long as this many of its units.
_RESOURCES_PER_CHARACTER = 2


@dataclass(frozen=True)
class Query:
    """A question that Z3 answered: can all the assertions hold?"""

    question: str
    assertions: tuple[Term, ...]
    satisfiable: bool


_log: ContextVar[list[Query] | None] = ContextVar("log", default=None)


@contextlib.contextmanager
def logged() -> Iterator[list[Query]]:
    """Collect the queries answered inside the block. An enclosing block does not see them."""
    queries: list[Query] = []
    token = _log.set(queries)
    try:
        yield queries
    finally:
        _log.reset(token)


def rely_on(queries: Iterable[Query]) -> None:
    if (log := _log.get()) is not None:
        log.extend(queries)


class Allowance:
    """Z3 resources that all the queries asked under `spending` share. Once they are spent, each query is Undecided."""

    def __init__(self, resources: int) -> None:
        self.left = resources

    @contextlib.contextmanager
    def spending(self) -> Iterator[None]:
        token = _allowance.set(self)
        try:
            yield
        finally:
            _allowance.reset(token)

    def require(self) -> int:
        if self.left <= 0:
            raise Undecided("Z3 gave up (resource limit)")
        return self.left


_allowance: ContextVar[Allowance | None] = ContextVar("allowance", default=None)
_contexts: ContextVar[list[Any] | None] = ContextVar("contexts", default=None)
_unused: list[Any] = []


@contextlib.contextmanager
def one_context() -> Iterator[None]:
    """The solvers made inside share a context, which takes longer to create than most small queries take to answer.

    Their answers then depend on the earlier queries of the block, but on nothing outside the outermost one.
    """
    token = _contexts.set([] if (outer := _contexts.get()) is None else outer)
    try:
        yield
    finally:
        _contexts.reset(token)


def _context() -> Any:
    if (shared := _contexts.get()) is None:
        shared = []
    if not shared:
        shared.append(_unused.pop() if _unused else load_z3().Context())
    return shared[0]


def prepare_for_children() -> None:
    """Load Z3 and make a context, so that each forked child starts with an unused copy of it."""
    if not _unused:
        _unused.append(load_z3().Context())


def load_z3() -> Any:
    """Z3 is imported on first use, as many graphs need no query."""
    import z3

    return z3


class Solver:
    """An incremental solver. With `optimize`, it is Z3's MaxSAT engine and takes soft constraints.

    `simplex` picks Z3's plain arithmetic, which is quicker where numbers are mostly compared and not computed with.
    `boolean` picks its SAT core, which is quicker where there are only truth values and counts of them.
    """

    def __init__(
        self,
        limit: int = RESOURCE_LIMIT,
        seconds: float = BACKSTOP_SECONDS,
        optimize: bool = False,
        simplex: bool = False,
        boolean: bool = False,
    ) -> None:
        self._z3 = z3 = load_z3()
        self._limit = limit
        self._context = _context()
        self._parser = z3.ParserContext(self._context)
        self._printer = Printer()
        if optimize:
            self._solver = z3.Optimize(ctx=self._context)
        else:
            self._solver = z3.SolverFor("QF_FD", self._context) if boolean else z3.SimpleSolver(ctx=self._context)
        self._solver.set(rlimit=limit, timeout=int(seconds * 1000), ctrl_c=False)
        if not optimize:
            self._solver.set(random_seed=0)
        if simplex:
            self._solver.set("arith.solver", 2)
        self._model: Any = None

    def _parse(self, terms: Sequence[Term], template: str = "(assert {0})") -> Any:
        preamble, texts = self._printer.print(terms)
        text = "\n".join([*preamble, *map(template.format, texts)])
        if allowance := _allowance.get():
            allowance.left -= _RESOURCES_PER_CHARACTER * len(text)
        return self._parser.from_string(text)

    def add(self, terms: Iterable[Term]) -> None:
        z3, context = self._z3, self._context.ref()
        add = z3.Z3_optimize_assert if isinstance(self._solver, z3.Optimize) else z3.Z3_solver_assert
        solver = getattr(self._solver, "optimize", None) or self._solver.solver
        parsed = self._parse([term for term in terms if term is not TRUE])
        for place in range(len(parsed)):
            add(context, solver, z3.Z3_ast_vector_get(context, parsed.vector, place))

    def prefer(self, terms: Sequence[Term]) -> None:
        """Add soft constraints of equal weight."""
        for assertion in self._parse(terms):
            self._solver.add_soft(assertion)

    def check(self, assuming: Sequence[Term] = ()) -> bool:
        """Whether there is a model. Raises Undecided if Z3 gives up."""
        assumptions = list(self._parse(assuming)) if assuming else []
        with stopwatch.query(), self._charged():
            answer = self._interruptibly(lambda: self._solver.check(*assumptions))
        if answer == self._z3.unknown:
            raise Undecided(f"Z3 gave up ({_reason(self._solver.reason_unknown())})")
        self._model = self._solver.model() if answer == self._z3.sat else None
        return self._model is not None

    @contextlib.contextmanager
    def _charged(self) -> Iterator[None]:
        if (allowance := _allowance.get()) is None:
            yield
            return
        self._solver.set(rlimit=min(self._limit, allowance.require()))
        before = self._resources_used()
        try:
            yield
        finally:
            allowance.left -= self._resources_used() - before

    def _resources_used(self) -> int:
        statistics = self._solver.statistics()
        return int(statistics.get_key_value("rlimit count")) if "rlimit count" in statistics.keys() else 0  # noqa: SIM118

    def _interruptibly(self, call: Callable[[], Any]) -> Any:
        """Python handles signals only between bytecodes, so Z3 runs in a thread while this one waits."""
        outcome: list[Any] = []
        done = threading.Event()

        def work() -> None:
            try:
                outcome.append(call())
            except self._z3.Z3Exception as error:
                outcome.append(error)
            finally:
                done.set()

        worker = threading.Thread(target=work, daemon=True)
        try:
            worker.start()
            while not done.wait(0.05):
                pass
        except BaseException:
            while worker.is_alive() and not done.wait(0.01):
                self._context.interrupt()
            raise
        if isinstance(outcome[0], Exception):
            raise Undecided(f"Z3 gave up ({_reason(str(outcome[0]))})")
        return outcome[0]

    def values(self, terms: Sequence[Term]) -> list[Any]:
        """The terms' values in the model, as bool, int, Fraction, str or float."""
        parsed = iter(self._parse([term for term in terms if not term.constant], "(assert (= {0} {0}))"))
        return [term.payload if term.constant else self._decode(term, next(parsed).arg(0)) for term in terms]

    def value(self, term: Term) -> Any:
        return self.values([term])[0]

    def _decode(self, term: Term, expression: Any) -> Any:
        z3 = self._z3
        if term.sort == "Float64":
            expression = z3.fpToIEEEBV(expression, self._context)
        # Z3 keeps what it has worked out of the model, but only while no evaluation asks to complete that.
        value = self._model.eval(expression) if term.sort == "Bool" else expression
        if not (z3.is_true(value) or z3.is_false(value)):
            value = self._model.eval(value, model_completion=True)
        if term.sort == "Bool":
            return z3.is_true(value)
        if term.sort == "String":
            size = z3.Z3_get_string_length(self._context.ref(), value.ast)
            codes = (z3.ctypes.c_uint * size)()
            z3.Z3_get_string_contents(self._context.ref(), value.ast, size, codes)
            return "".join(map(chr, codes))
        if not z3.Z3_is_numeral_ast(self._context.ref(), value.ast):
            raise Undecided("Z3's model has a number with no exact value")
        if term.sort == "Float64":
            return struct.unpack(">d", struct.pack(">Q", value.as_long()))[0]
        return value.as_long() if term.sort == "Int" else Fraction(value.as_string())


def _reason(text: str) -> str:
    """Z3 words one cause in several ways, which would make reports differ between runs."""
    return "resource limit" if any(word in text for word in ("cancel", "resource", "timeout")) else text.strip("()")


def solve(
    question: str, assertions: Iterable[Term], limit: int = RESOURCE_LIMIT, seconds: float = BACKSTOP_SECONDS
) -> Solver | None:
    """A solver that holds a model of the assertions, or None if there is none. Raises Undecided."""
    asserted = tuple(assertions)
    solver = None
    if not any(term is FALSE for term in asserted):
        solver = Solver(limit, seconds)
        solver.add(asserted)
        solver = solver if solver.check() else None
    rely_on([Query(question, asserted, solver is not None)])
    return solver
