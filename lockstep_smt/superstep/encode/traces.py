"""A run that the solver found."""

from collections.abc import Sequence
from dataclasses import dataclass

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.unrolling import Frame


@dataclass
class Trace:
    """A model of these frames. Whoever cannot use it names the `rejected` choices, which no later trace repeats.

    It is `indecisive` if it ends at a test that both merge orders were seen to answer alike.
    """

    solver: Solver
    frames: list[Frame]
    rejected: Term = t.TRUE
    indecisive: bool = False


def literals(solver: Solver, terms: Sequence[Term]) -> list[Term]:
    return [term if value else ~term for term, value in zip(terms, solver.values(terms), strict=True)]
