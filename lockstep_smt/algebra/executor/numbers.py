"""Models of the functions on numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import methods, scalars
from lockstep_smt.algebra.executor.merging import choose
from lockstep_smt.algebra.executor.methods import Model
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import Const, Items, Sym, Value, integer
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Symbol, Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def _size(term: Term) -> Term:
    return t.ite(t.less(term, t.ZERO), t.negated(term), term)


def _floor(term: Term) -> Term:
    return t.node("to_int", "Int", (term,))


def _ceiling(term: Term) -> Term:
    return t.negated(_floor(t.negated(term)))


_TO_INTEGER: dict[Any, Callable[[Term], Term]] = {
    math.floor: _floor,
    math.ceil: _ceiling,
    int: lambda term: t.ite(t.less(term, scalars.REAL_ZERO), _ceiling(term), _floor(term)),
}


def _converter(function: Any) -> Model:
    """For `int`, `float`, `floor` and `ceil`, which are exact on what is finite."""

    def convert(vm: Machine, value: Value = Const(0), /) -> Value:  # noqa: B008
        data = vm.look(value)
        if not isinstance(data, Sym):
            return methods.run_for_real(vm, function, [data])
        if function is float and data.cls is float:
            return data
        if function is not float and data.cls in (int, bool):
            return Sym(int, scalars.lift(data, "Int"))
        if function is not float and data.cls in (float, Fraction) and data.finite and data.term.sort == "Real":
            return Sym(int, _TO_INTEGER[function](data.term))
        raise Unsupported(f"`{function.__name__}` of this `{data.cls.__name__}`, which may raise")

    return convert


def _absolute(vm: Machine, value: Value, /) -> Value:
    data = vm.look(value)
    if not isinstance(data, Sym) or data.cls not in (int, float, Fraction):
        return methods.run_for_real(vm, abs, [data])
    return choose(scalars.less(data, Const(0)), scalars.negative(data), data)


@functools.cache
def _divisibility(name: str) -> Symbol:
    """`gcd` or `lcm`, known only by the laws of the lattice that they make of the integers' sizes."""
    op = Symbol(name, "Int")
    x, y, z = (t.variable(letter, "Int") for letter in "xyz")
    neutral, absorbing = (t.ZERO, t.ONE) if name == "gcd" else (t.ONE, t.ZERO)
    op.axioms[:] = [
        t.for_all((x, y), t.equal(op(x, y), op(y, x)) & t.at_most(t.ZERO, op(x, y))),
        t.for_all((x, y, z), t.equal(op(op(x, y), z), op(x, op(y, z)))),
        t.for_all((x, y), t.implies(t.equal(x, y) | t.equal(y, neutral), t.equal(op(x, y), _size(x)))),
        t.for_all((x, y), t.implies(t.equal(y, absorbing), t.equal(op(x, y), absorbing))),
        t.for_all((x, y), t.equal(op(op(x, y), y), op(x, y))),
    ]
    return op


def _of_integers(function: Any) -> Model:
    def apply(vm: Machine, /, *given: Value) -> Value:
        values = [vm.look(each) for each in given]
        if all(isinstance(each, Const) for each in values):
            return methods.run_for_real(vm, function, values)
        if len(values) < 2 or any(scalars.class_of(each) not in (int, bool) for each in values):
            raise Unsupported(f"`{function.__name__}` with these arguments")
        return integer(
            functools.reduce(_divisibility(function.__name__), (scalars.lift(each, "Int") for each in values))
        )

    return apply


def _fraction(vm: Machine, top: Value = Const(0), bottom: Value | None = None, /) -> Value:  # noqa: B008
    given = [vm.look(each) for each in (top, bottom) if each is not None]
    if all(isinstance(each, Const) for each in given):
        return methods.run_for_real(vm, Fraction, given)
    exact = bottom is None and scalars.class_of(given[0]) is float and scalars.is_finite(given[0])
    if not exact and any(scalars.class_of(each) not in (int, Fraction) for each in given):
        raise Unsupported("`Fraction` with these arguments")
    whole = Sym(Fraction, scalars.lift(given[0], "Real"))
    return whole if bottom is None else vm.binary("truediv", whole, given[1])


def _power(vm: Machine, base: Value, exponent: Value, modulus: Value | None = None, /) -> Value:
    if modulus is not None and any(scalars.class_of(vm.look(each)) is not int for each in (base, exponent, modulus)):
        raise Unsupported("`pow` with a modulus, of other numbers than integers")
    if modulus is not None and not vm.holds(modulus):
        raise Raised(ValueError)
    power = vm.binary("pow", base, exponent)
    return power if modulus is None else vm.binary("mod", power, modulus)


def _rounded(vm: Machine, value: Value, /, *digits: Value) -> Value:
    data = vm.look(value)
    if digits or not isinstance(data, Sym) or data.cls not in (int, float) or not data.finite:
        return methods.run_for_real(vm, round, [data, *map(vm.look, digits)])
    return data if data.cls is int else scalars.uninterpreted("round", [data], int, vm.text)


def _classifier(function: Callable[[float], bool]) -> Model:
    """A float is never NaN here."""

    def test(vm: Machine, value: Value, /) -> Value:
        data = vm.look(value)
        if isinstance(data, Sym) and data.cls is float and (data.finite or function is math.isnan):
            return Const(function(0.0))
        return methods.run_for_real(vm, function, [data])

    return test


def _divided(vm: Machine, top: Value, bottom: Value, /) -> Value:
    return Items((vm.binary("floordiv", top, bottom), vm.binary("mod", top, bottom)), tuple)


MODELS: dict[Any, Model] = {
    int: _converter(int),
    float: _converter(float),
    math.floor: _converter(math.floor),
    math.ceil: _converter(math.ceil),
    abs: _absolute,
    math.gcd: _of_integers(math.gcd),
    math.lcm: _of_integers(math.lcm),
    Fraction: _fraction,
    pow: _power,
    round: _rounded,
    **{function: _classifier(function) for function in (math.isnan, math.isinf, math.isfinite)},
    divmod: _divided,
}
