"""Lemmas about the built-in reducers. Z3 proves each from a one-step model of the reducer, once per process."""

import functools

from lockstep_smt.model.reducers import Reducer, Step
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Query, logged, rely_on, solve

_LENGTH = Step("Int", lambda _, held, new: t.plus(held, new))


@functools.cache
def _prove(reducer: Reducer, agreeing: bool) -> Query:
    assert reducer.step is not None
    sort, step = reducer.step.sort, functools.partial(reducer.step.term, t)
    state, first, second = (t.fresh(name, sort) for name in ("state", "first", "second"))
    swapped = ~t.equal(step(step(state, first), second), step(step(state, second), first))
    if reducer.selects:
        swapped |= ~t.equal(step(first, second), step(second, first))
    premises = [t.less(first, t.ZERO) | t.less(second, t.ZERO) | t.equal(first, second)] if agreeing else []
    which = "two writes that agree on shared keys" if agreeing else "two writes"
    with logged() as queries:
        solve(f"Can swapping {which} change the result of the `{reducer.name}` reducer?", [*premises, swapped])
    return queries[0]


@functools.cache
def is_idempotent(reducer: Reducer) -> bool:
    """Whether merging any write twice gives what merging it once does. Lists and text are modelled by their length."""
    sort, term = reducer.step or _LENGTH
    step = functools.partial(term, t)
    state, write = t.fresh("state", sort), t.fresh("write", sort)
    with logged():
        return solve("", [~t.equal(step(step(state, write), write), step(state, write))]) is None


def writes_commute(reducer: Reducer, agreeing: bool = False) -> bool:
    """Whether any two writes commute from any state; with `agreeing`, any two dicts that agree on shared keys."""
    if reducer.step is None:
        return False
    query = _prove(reducer, agreeing)
    if not query.satisfiable:
        rely_on([query])
    return not query.satisfiable
