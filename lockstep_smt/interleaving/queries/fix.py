"""The size of a minimal fix as two plain queries, since MaxSAT is no part of SMT-LIB."""

import contextlib

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.verdict import find_divergence
from lockstep_smt.interleaving.repair.hazards import hazard_of
from lockstep_smt.interleaving.repair.maxsat import Extension
from lockstep_smt.interleaving.repair.search import ALWAYS_OPTIMAL
from lockstep_smt.smt.justifying import SMALL_LIMIT, require_impossible
from lockstep_smt.smt.solver import Solver, logged, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided, Unjustified

_MOST_HAZARDS = 150
_LIMIT = 10 * SMALL_LIMIT


def justify_size(order: Order, size: int) -> None:
    """Log that `size` orderings can avoid the graph's hazards and fewer cannot, if it is small. Raises Unjustified."""
    if order.size > ALWAYS_OPTIMAL:
        return
    extension = Extension(order, range(order.size))
    fewer = [extension.twins_in_order(by_cost=False), extension.at_most(size - 1)]
    with contextlib.suppress(Undecided):
        with logged():
            avoided = _hazards_avoided(order, extension, fewer)

        def question(count: int) -> str:
            return (
                f"Can at most {count} added ordering(s) avoid the {len(avoided)} hazard(s) that every fix must avoid?"
            )

        if solve(question(size), [*extension.facts, *avoided, extension.at_most(size)], _LIMIT) is None:
            raise Unjustified(question(size))
        require_impossible(question(size - 1), [*extension.facts, *avoided, *fewer], _LIMIT)


def _hazards_avoided(order: Order, extension: Extension, fewer: list[Term]) -> list[Term]:
    """Each smaller candidate diverges, and so gives a hazard, until there is no candidate left."""
    solver, avoided = Solver(_LIMIT), list[Term]()
    solver.add([*extension.facts, *fewer])
    while solver.check():
        edges = extension.chosen(solver.values(list(extension.added.values())))
        divergence = find_divergence(order.with_orderings(edges), limit=_LIMIT)
        if divergence is None:
            raise Unjustified("Is there a fix with fewer orderings?")
        if divergence.witness.swap is None or len(avoided) == _MOST_HAZARDS:
            raise Undecided("the bound is not cheap to state")
        avoided.append(extension.avoids(hazard_of(divergence.witness)))
        solver.add(avoided[-1:])
    return avoided
