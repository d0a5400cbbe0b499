"""A claim about a reducer, written once and then both run and executed symbolically."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from lockstep_smt.algebra.executor.recursion import Hypothesis
from lockstep_smt.algebra.laws import predicates
from lockstep_smt.model import types
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import Type

# Calls a function on copies of the arguments, concretely or symbolically.
Call = Callable[..., Any]


@dataclass(frozen=True)
class Claim:
    """For all values of the `templates` for which each of `premises` is true, the two `sides` are equal.

    `sides(call, *values)` gives the pair, and `premises(call, *values)` the conditions. `up_to` weakens equality.
    With `within`, the sides must also be values of that type. With a `hypothesis`, no call may change its arguments.
    If it is `symmetric`, swapping the last two values swaps the sides.
    """

    question: str
    templates: tuple[Any, ...]
    sides: Callable[..., tuple[Any, Any]]
    premises: Callable[..., Iterable[Any]] = lambda *_: ()
    up_to: Literal["order", "rounding"] | None = None
    within: Type | None = None
    hypothesis: Hypothesis | None = None
    symmetric: bool = False


def _always() -> bool:
    return True


def _itself(value: Any) -> Any:
    return value


def law_claim(law: str, function: Callable[[Any, Any], Any], held: Type, update: Type) -> Claim | None:
    """None if the law does not apply to these types."""
    s, a, f = Hole(held), Hole(update), function
    question = f"Can the law `{law}` fail?"
    if law == "order_independent":
        return Claim(
            question,
            (s, a, a),
            lambda call, s, a, b: (call(f, call(f, s, a), b), call(f, call(f, s, b), a)),
            symmetric=True,
        )
    if law == "idempotent":
        return Claim(question, (s, a), lambda call, s, a: (call(f, once := call(f, s, a), a), once))
    if law == "lossless":
        if not any(isinstance(m, types.ListOf | types.SetOf | types.DictOf) for m in types.members_of(held)):
            return None
        return Claim(question, (s, a), lambda call, s, a: (call(predicates.keeps, call(f, s, a), s, a), call(_always)))
    if held != update:
        return None
    if law == "self_idempotent":
        return Claim(question, (a,), lambda call, a: (call(f, a, a), call(_itself, a)))
    if law == "commutative":
        return Claim(question, (a, a), lambda call, a, b: (call(f, a, b), call(f, b, a)), symmetric=True)
    return Claim(question, (a, a, a), lambda call, a, b, c: (call(f, call(f, a, b), c), call(f, a, call(f, b, c))))
