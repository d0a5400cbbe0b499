"""Ask the queries that justify a result, for a second solver to check."""

import contextlib

from lockstep_smt.smt.solver import logged, rely_on, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided, Unjustified

LIMIT = 50_000_000
# For the queries that are only a further check, and are left out if they are hard.
SMALL_LIMIT, SMALL_SECONDS = 500_000, 10


def require_impossible(question: str, assertions: list[Term], limit: int = LIMIT) -> None:
    if solve(question, assertions, limit) is not None:
        raise Unjustified(question)


def offer(question: str, assertions: list[Term], satisfiable: bool) -> bool:
    """Log the query only if it soon has this answer."""
    with contextlib.suppress(Undecided), logged() as queries:
        solve(question, assertions, SMALL_LIMIT, SMALL_SECONDS)
    rely_on(wanted := [query for query in queries if query.satisfiable == satisfiable])
    return bool(wanted)
