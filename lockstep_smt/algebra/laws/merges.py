"""Claims that a reducer is one of the usual merges of two dicts, about which all else is known."""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from lockstep_smt.algebra.executor.stand_ins import some_value
from lockstep_smt.algebra.laws.claims import Call, Claim
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import ANY, DictOf, Type

_Reducer = Callable[[Any, Any], Any]


def _shallow_merge(held: Any, update: Any) -> Any:
    return {**(held or {}), **(update or {})}


def _with_keys(value: Any) -> Any:
    return value, list(value)


def shallow_merge_claim(name: str, function: _Reducer, type_: Type) -> Claim:
    def sides(call: Call, held: Any, update: Any) -> tuple[Any, Any]:
        return call(_with_keys, call(function, held, update)), call(_with_keys, call(_shallow_merge, held, update))

    return Claim(f"Can the reducer of `{name}` do anything but merge two dicts?", (Hole(type_), Hole(type_)), sides)


def _inner_merge(held: Any, update: Any) -> Any:
    if not isinstance(held, dict) or not isinstance(update, dict):
        raise TypeError("the induction is only about dicts")
    return some_value(held, update)


def _deep_merge(held: Any, update: Any) -> Any:
    merged = dict(held)
    for key, value in update.items():
        if key in held and isinstance(held[key], dict) and isinstance(value, dict):
            merged[key] = some_value(held[key], value)
        else:
            merged[key] = value
    return merged


def deep_merge_claim(name: str, function: _Reducer) -> Claim | None:
    """The step of an induction on depth: if its calls to itself merge deeply and change nothing, so does it."""
    if not isinstance(function, FunctionType):
        return None
    code, names = function.__code__, function.__globals__
    if not (own := [name for name, value in names.items() if value is function]):
        return None
    step = FunctionType(
        code, names | dict.fromkeys(own, _inner_merge), None, function.__defaults__, function.__closure__
    )
    step.__kwdefaults__ = function.__kwdefaults__

    def actual(held: Any, update: Any) -> Any:
        return step(held, update), held, update

    def expected(held: Any, update: Any) -> Any:
        return _deep_merge(held, update), held, update

    question = f"Can the reducer of `{name}` do anything but merge two dicts, and the dicts in them?"
    return Claim(question, (Hole(DictOf(ANY, ANY)),) * 2, lambda call, s, a: (call(actual, s, a), call(expected, s, a)))
