"""The queries that a law's proof rests on, for a second solver."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

from lockstep_smt.algebra.executor.values import Const
from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import Call, Claim
from lockstep_smt.model.certificate import Obligation
from lockstep_smt.smt.smtlib import is_folded, obligations_of, verbatim
from lockstep_smt.smt.solver import Query, logged
from lockstep_smt.smt.terms import Term

_FOLDED = " Simplification alone settles this, so no formula is left for a solver."


def proof_of(statement: str, claim: Claim | None, queries: Sequence[Query]) -> tuple[Obligation, ...]:
    """`queries` proved the claim. If its sides simplified to the same thing, their equality is stated as it is."""
    if claim is None or _asks(claim, queries):
        return obligations_of(statement, queries)

    def sides(call: Call, *values: Any) -> tuple[Any, Any]:
        marks = itertools.count()
        return claim.sides(lambda *arguments: _unfoldable(call(*arguments), next(marks)), *values)

    with logged() as again:
        proving.prove(dataclasses.replace(claim, sides=sides))
    if _asks(claim, again):
        return obligations_of(statement, again)
    settled = [dataclasses.replace(q, question=q.question + _FOLDED) for q in queries if q.question == claim.question]
    return obligations_of(statement, queries) + obligations_of(statement, settled[:1], folded_too=True)


def _asks(claim: Claim, queries: Sequence[Query]) -> bool:
    return any(query.question == claim.question and not is_folded(query) for query in queries)


def _unfoldable(part: Any, mark: int) -> Any:
    """The same symbolic value, of terms that nothing takes for the originals."""
    if isinstance(part, Term):
        return part if part.op in ("var", "const") else verbatim(part, mark)
    if type(part) is tuple:
        return tuple(_unfoldable(item, mark) for item in part)
    if dataclasses.is_dataclass(part) and not isinstance(part, type | Const):
        names = (field.name for field in dataclasses.fields(part) if field.init and field.name not in ("order", "tag"))
        return dataclasses.replace(part, **{name: _unfoldable(getattr(part, name), mark) for name in names})
    return part
