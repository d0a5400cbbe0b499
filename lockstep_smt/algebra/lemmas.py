"""Lemmas about the built-in reducers. Z3 proves each from a one-step model of the reducer, once per process."""

import functools
from collections.abc import Callable

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Query, logged, rely_on, solve
from lockstep_smt.smt.terms import Term


def _right_if_present(held: Term, update: Term) -> Term:
    return t.ite(t.less(update, t.ZERO), held, update)


# A set or dict is modelled at one arbitrary key; in a dict a negative code means that the key is absent.
_STEPS: dict[str, tuple[t.Sort, Callable[[Term, Term], Term]]] = {
    "last": ("Int", lambda _, update: update),
    "sum": ("Int", t.plus),
    "max": ("Real", lambda held, update: t.ite(t.less(held, update), update, held)),
    "min": ("Real", lambda held, update: t.ite(t.less(update, held), update, held)),
    "any": ("Bool", lambda held, update: held | update),
    "all": ("Bool", lambda held, update: held & update),
    "union": ("Bool", lambda held, update: held | update),
    "merge": ("Int", _right_if_present),
}


@functools.cache
def _prove(reducer: str, agreeing: bool) -> Query:
    sort, step = _STEPS[reducer]
    state, first, second = (t.fresh(name, sort) for name in ("state", "first", "second"))
    swapped = ~t.equal(step(step(state, first), second), step(step(state, second), first))
    if reducer in ("max", "min"):
        swapped |= ~t.equal(step(first, second), step(second, first))
    premises = [t.less(first, t.ZERO) | t.less(second, t.ZERO) | t.equal(first, second)] if agreeing else []
    which = "two writes that agree on shared keys" if agreeing else "two writes"
    with logged() as queries:
        solve(f"Can swapping {which} change the result of the `{reducer}` reducer?", [*premises, swapped])
    return queries[0]


@functools.cache
def is_idempotent(reducer: str) -> bool:
    """Whether merging any write twice gives what merging it once does. Lists and text are modelled by their length."""
    sort, step = _STEPS.get(reducer, _STEPS["sum"])
    state, write = t.fresh("state", sort), t.fresh("write", sort)
    with logged():
        return solve("", [~t.equal(step(step(state, write), write), step(state, write))]) is None


def writes_commute(reducer: str, agreeing: bool = False) -> bool:
    """Whether any two writes commute from any state; with `agreeing`, any two dicts that agree on shared keys."""
    if reducer not in _STEPS:
        return False
    query = _prove(reducer, agreeing)
    if not query.satisfiable:
        rely_on([query])
    return not query.satisfiable
