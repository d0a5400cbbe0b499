"""Arithmetic, comparison and text operations on ints, bools, floats and strings.

For proofs a float is a Real, with its arithmetic left uninterpreted, and a string is a Real that keeps only its
order. Both forget things, so they admit every real behaviour and more. The sorts Float64 and String are exact.
"""

import functools
import math
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Const, Rank, Sym, Value, boolean, integer
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Sort, Symbol, Term

_ALPHABET = 0x110001
# SMT-LIB stops at 0x2FFFF. The characters above this one stand for all of Python's.
_LAST_SMT_CHARACTER = 0x1FFFF
_LONGEST_RANKED_TEXT = 200
_INFINITY = 2**1024
REAL_ZERO = t.real(0)
# A Fraction is a Real. So is a Decimal, of which only the order is known, as its arithmetic rounds.
EXACT = frozenset((Fraction, Decimal))
# Of these only the order is known. Each is a Real, and has `==` and `<` only with its own class.
ORDERED = frozenset((date, timedelta, bytes, UUID))
_LARGEST_EXPONENT = 8
_ONE: Value = Const(1)


def class_of(value: Value) -> type | None:
    """The scalar class that the value behaves as. An IntEnum or StrEnum member does."""
    if isinstance(value, Sym):
        return value.cls
    if isinstance(value, Const) and (
        type(value.value) is Fraction or (type(value.value) is Decimal and value.value.is_finite())
    ):
        return type(value.value)
    if isinstance(value, Const) and type(value.value) in ORDERED:
        return type(value.value)
    if isinstance(value, Const):
        return next((cls for cls in (bool, int, float, str) if isinstance(value.value, cls)), None)
    return None


def is_number(value: Value) -> bool:
    return class_of(value) in (bool, int, float, *EXACT)


def family(value: Value) -> object:
    """Scalars of different families are never equal, and have no order."""
    return "number" if is_number(value) else class_of(value)


def lift(value: Value, sort: Sort) -> Term:
    """The scalar as a term of this sort."""
    if isinstance(value, Sym):
        return cast(value.term, sort)
    assert isinstance(value, Const)
    raw = value.value
    if isinstance(raw, str):
        return _text(str.__str__(raw), sort)
    if type(raw) in ORDERED:
        return _place(raw)
    if isinstance(raw, float) and math.isnan(raw):
        raise Unsupported("NaN")
    if type(raw) in EXACT:
        return t.real(Fraction(raw))
    if sort == "Real":
        return t.real(raw if abs(raw) != math.inf else _INFINITY if raw > 0 else -_INFINITY)
    return t.const(sort, {"Bool": bool, "Int": int, "Float64": float}[sort](raw))


def _place(raw: date | timedelta | bytes | UUID) -> Term:
    if isinstance(raw, bytes):
        return _text(raw.decode("latin-1"), "Real")
    return t.real(
        raw.toordinal() if isinstance(raw, date) else raw.int if isinstance(raw, UUID) else raw // raw.resolution
    )


def _text(text: str, sort: Sort) -> Term:
    if sort == "String" and all(ord(character) <= _LAST_SMT_CHARACTER for character in text):
        return t.const(sort, text)
    if sort == "String" or len(text) > _LONGEST_RANKED_TEXT:
        raise Unsupported("a very long or unusual string constant")
    # Reading the characters as digits after the point embeds string order in the rationals, with "" at 0.
    return t.real(sum(Fraction(ord(c) + 1, _ALPHABET**place) for place, c in enumerate(text, 1)))


def cast(term: Term, sort: Sort) -> Term:
    if term.sort == sort:
        return term
    if term.sort == "Bool":
        return t.ite(term, lift(Const(1), sort), lift(Const(0), sort))
    if (term.sort, sort) == ("Int", "Real"):
        return t.real(term.payload) if term.constant else t.node("to_real", "Real", (term,))
    raise Unsupported("mixing an integer of any size with a float")


def common_sort(*values: Value) -> Sort:
    sorts = {value.term.sort for value in values if isinstance(value, Sym)}
    classes = set(map(class_of, values))
    if classes & EXACT and (float in classes or classes >= EXACT):
        raise Unsupported("mixing floats, fractions and decimals")
    if "String" in sorts or "Float64" in sorts:
        return "String" if "String" in sorts else "Float64"
    return "Real" if classes & {float, str, *EXACT, *ORDERED} else "Int"


def is_finite(value: Value) -> bool:
    return value.finite if isinstance(value, Sym) else isinstance(value, Const) and abs(value.value) < _INFINITY


def equal(left: Value, right: Value) -> Term:
    if family(left) != family(right):
        return t.FALSE
    sort: Sort = "Bool" if class_of(left) is class_of(right) is bool else common_sort(left, right)
    if is_number(left) and (infinite := _against_infinity(left, right)) is not None:
        return t.boolean(infinite == 0)
    terms = lift(left, sort), lift(right, sort)
    return t.node("fp.eq", "Bool", terms) if sort == "Float64" else t.equal(*terms)


def less(left: Value, right: Value) -> Term:
    sort = common_sort(left, right)
    if is_number(left) and (infinite := _against_infinity(left, right)) is not None:
        return t.boolean(infinite < 0)
    terms = lift(left, sort), lift(right, sort)
    special = {"Float64": "fp.lt", "String": "str.<"}.get(sort)
    return t.node(special, "Bool", terms) if special else t.less(*terms)


def _against_infinity(left: Value, right: Value) -> int | None:
    """The sign of left - right, if one is an infinite constant and the other is finite."""
    for sign, one, other in ((1, left, right), (-1, right, left)):
        if isinstance(one, Const) and abs(one.value) == math.inf and is_finite(other):
            return sign if one.value > 0 else -sign
        if class_of(one) is float and not is_finite(one) and class_of(other) is int and isinstance(other, Sym):
            raise Unsupported("comparing an integer of any size with a float that may be infinite")
    return None


def truth(value: Sym) -> Term:
    if value.cls in (bool, date, UUID):
        return value.term if value.cls is bool else t.TRUE
    return ~equal(value, Const(value.cls() if value.cls in (str, bytes, timedelta) else 0))


def nonnegative(term: Term) -> Term:
    zero = cast(t.ZERO, term.sort)
    return t.ite(t.less(term, zero), zero, term)


@functools.cache
def operation(name: str, sorts: tuple[Sort, ...], result: Sort) -> Symbol:
    """A pure operation of which nothing is known but that equal arguments give equal results."""
    return Symbol(name, result)


# These give equal results for equal floats, decimals or dates, such as 0.0 and -0.0.
_OF_REALS = ("is_finite", "is_integer", "numerator", "denominator", "round", "toordinal", "isoformat")


def uninterpreted(name: str, arguments: Sequence[Value], result: type, text: Sort) -> Value:
    own_sorts: dict[type | None, Sort] = {str: text, int: "Int", bool: "Bool"}
    own_sorts |= dict.fromkeys((float, Decimal, date), "Real") if name in _OF_REALS else {}
    if any(class_of(argument) not in own_sorts for argument in arguments):
        raise Unsupported(f"`{name}` with these arguments")
    terms = [lift(argument, own_sorts[class_of(argument)]) for argument in arguments]
    label = "_".join([name, *(getattr(class_of(argument), "__name__", "") for argument in arguments)])
    term = operation(label, tuple(term.sort for term in terms), own_sorts[result])(*terms)
    return Sym(result, nonnegative(term) if term.sort == "Real" else term)


def text_length(text: Sym) -> Value:
    if text.term.sort == "String":
        return Sym(int, t.node("str.len", "Int", (text.term,)))
    beyond_one = nonnegative(operation("length", ("Real",), "Int")(text.term))
    return Sym(int, t.ite(truth(text), t.plus(beyond_one, t.ONE), t.ZERO))


_NATIVE_TEXT: dict[str, tuple[str, type]] = {
    "concat": ("str.++", str),
    "contains": ("str.contains", bool),
    "startswith": ("str.prefixof", bool),
    "endswith": ("str.suffixof", bool),
}


def text_operation(name: str, left: Value, right: Value) -> Value:
    widening, result = _NATIVE_TEXT[name]
    if name == "concat" and Const("") in (left, right):
        return right if left == Const("") else left
    if common_sort(left, right) != "String":
        return uninterpreted(name, (left, right), result, "Real")
    terms = lift(left, "String"), lift(right, "String")
    return Sym(
        result, t.node(widening, "String" if result is str else "Bool", terms[::-1] if "with" in name else terms)
    )


@functools.cache
def _bitwise(name: str) -> Symbol:
    """`|`, `&` or `^` on integers of any size, known only by laws that hold at each bit."""
    op = Symbol(f"bit_{name}", "Int")
    x, y, z = (t.variable(letter, "Int") for letter in "xyz")
    op.axioms[:] = [
        t.for_all((x, y), t.equal(op(x, y), op(y, x))),
        t.for_all((x, y, z), t.equal(op(op(x, y), z), op(x, op(y, z)))),
        t.for_all((x,), t.equal(op(x, x), t.ZERO if name == "xor" else x)),
        t.for_all((x,), t.equal(op(x, t.ZERO), t.ZERO if name == "and" else x)),
    ]
    return op


def _floor_division(left: Term, right: Term) -> Term:
    """SMT-LIB rounds so that the remainder is never negative; Python rounds down."""
    flipped = t.node("div", "Int", (t.negated(left), t.negated(right)))
    return t.ite(t.less(t.ZERO, right), t.node("div", "Int", (left, right)), flipped)


_factors: dict[Term, int] = {}


def _times(left: Term, right: Term) -> Term:
    """Products with the same factors are one term, as Z3 is slow to see that they are equal."""
    factors = [left, right]
    for factor in factors:
        factors += factor.args if factor.op == "*" else ()
    ordered = sorted((f for f in factors if f.op != "*"), key=lambda f: _factors.setdefault(f, len(_factors)))
    return functools.reduce(lambda product, factor: t.node("*", "Int", (product, factor)), ordered)


def _congruent(term: Term, modulus: Term) -> Term:
    """A term with the same remainder, and none inside its sums and products."""
    if (known := _remainders.get(term)) is not None and known[1] is modulus:
        return known[0]
    if term.op not in ("+", "*"):
        return term
    parts = [_congruent(part, modulus) for part in term.args]
    return t.total(parts) if term.op == "+" else _times(*parts)


def _remainder(left: Term, right: Term) -> Term:
    left = _congruent(left, right)
    if (result := t.minus(left, _times(right, _floor_division(left, right)))).op == "+":
        _remainders[result] = left, right
    return result


_remainders: dict[Term, tuple[Term, Term]] = {}
_ON_INTEGERS: dict[str, Callable[[Term, Term], Term]] = {
    "add": t.plus,
    "sub": t.minus,
    "mul": _times,
    "floordiv": _floor_division,
    "mod": _remainder,
}
_ON_BOOLEANS: dict[str, Callable[[Term, Term], Term]] = {
    "or": Term.__or__,
    "and": Term.__and__,
    "xor": lambda left, right: ~t.equal(left, right),
}


def arithmetic(name: str, left: Value, right: Value, rounding: bool = True) -> Value:
    """`name` is as in the `operator` module. The caller has ruled out division by zero, and negative exponents."""
    classes = {class_of(left), class_of(right)}
    if classes & EXACT:
        return _fraction_arithmetic(name, left, right)
    if name in ("pow", "lshift", "rshift") and classes <= {int, bool}:
        return _power(name, left, right)
    if float in classes and not rounding and name in ("add", "sub", "mul"):
        return Sym(
            float, t.node({"add": "+", "sub": "-", "mul": "*"}[name], "Real", (lift(left, "Real"), lift(right, "Real")))
        )
    if float in classes or name == "truediv":
        return _float_arithmetic(name, left, right)
    if name in _ON_BOOLEANS and classes == {bool}:
        return boolean(_ON_BOOLEANS[name](lift(left, "Bool"), lift(right, "Bool")))
    if name in _ON_BOOLEANS or name in _ON_INTEGERS:
        return integer((_ON_INTEGERS.get(name) or _bitwise(name))(lift(left, "Int"), lift(right, "Int")))
    raise Unsupported(f"the operator `{name}` on unknown integers")


def _fraction_arithmetic(name: str, left: Value, right: Value) -> Value:
    if name == "pow" and isinstance(right, Const) and type(right.value) is int and 0 < right.value <= _LARGEST_EXPONENT:
        return functools.reduce(functools.partial(_fraction_arithmetic, "mul"), [left] * right.value, _ONE)
    sign = {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}.get(name)
    if sign is None or Decimal in (class_of(left), class_of(right)):
        raise Unsupported(f"the operator `{name}` on fractions or decimals")
    sort = common_sort(left, right)
    return Sym(Fraction, t.node(sign, sort, (lift(left, sort), lift(right, sort))))


def _power(name: str, left: Value, right: Value) -> Value:
    most = _LARGEST_EXPONENT if name == "pow" else 64 * _LARGEST_EXPONENT
    if not isinstance(right, Const) or not 0 <= right.value <= most:
        return uninterpreted(name, (left, right), int, "Real")
    base = lift(left, "Int")
    if name == "pow":
        return integer(functools.reduce(_times, [base] * right.value) if right.value else t.ONE)
    return integer((_times if name == "lshift" else _floor_division)(base, t.integer(2**right.value)))


def _float_arithmetic(name: str, left: Value, right: Value) -> Value:
    if name not in ("add", "sub", "mul", "truediv") or any(isinstance(v, Sym) and v.cls is int for v in (left, right)):
        raise Unsupported(f"the operator `{name}` on floats, or on an integer that may not fit a float")
    left, right = (Const(float(v.value)) if isinstance(v, Const) else v for v in (left, right))
    sort = common_sort(left, right)
    x, y = lift(left, sort), lift(right, sort)
    if sort == "Float64":
        return Sym(float, t.node(f"fp.{name.removeprefix('true')} RNE", sort, (x, y)), finite=False)
    known = [
        is_finite(v) and (name in ("add", "sub") or (isinstance(v, Const) and v.value != 0)) for v in (left, right)
    ]
    if not any(known) and not (is_finite(left) and is_finite(right)):
        raise Unsupported("float arithmetic that could overflow to NaN")
    if name == "sub":
        name, y = "add", t.negated(y)
    op = operation(f"float_{name}", ("Real", "Real"), "Real")
    if name == "truediv":
        return Sym(float, op(x, y), finite=False)
    # IEEE addition and multiplication are commutative, so their arguments are put in order.
    result = op(t.ite(t.less(x, y), x, y), t.ite(t.less(x, y), y, x))
    if name == "add":
        result = t.ite(t.equal(x, REAL_ZERO), y, t.ite(t.equal(y, REAL_ZERO), x, result))
    return Sym(float, result, finite=False)


def negative(value: Sym) -> Value:
    if value.cls is Decimal:
        raise Unsupported("negating a decimal, which rounds it")
    if value.term.sort == "Float64":
        return Sym(float, t.node("fp.neg", "Float64", (value.term,)), value.finite)
    return Sym(int if value.cls is bool else value.cls, t.negated(lift(value, common_sort(value))), value.finite)


def rank(value: Value, sort: Sort) -> Rank:
    """A scalar's place in a sort. Infinities get a column of their own, as an integer can pass any other number."""
    term = lift(value, sort)
    if not is_number(value):
        return (term,)
    if class_of(value) is not float or is_finite(value):
        return t.ZERO, term
    below = t.ite(t.less(t.real(-_INFINITY), term), t.ZERO, t.integer(-1))
    return t.ite(t.less(term, t.real(_INFINITY)), below, t.ONE), term


def aligned(left: Rank, right: Rank) -> list[tuple[Term, Term]]:
    """Two ranks as pairs of terms of one sort. Zeros after a rank's end do not change its order."""
    size = max(len(left), len(right))
    padded = ((*rank, *[t.ZERO] * (size - len(rank))) for rank in (left, right))
    return [(x, y) if x.sort == y.sort else (cast(x, "Real"), cast(y, "Real")) for x, y in zip(*padded, strict=True)]


def ranks_before(left: Rank, right: Rank) -> Term:
    before = t.FALSE
    for x, y in reversed(aligned(left, right)):
        before = t.less(x, y) | (t.equal(x, y) & before)
    return before


def ranks_equal(left: Rank, right: Rank) -> Term:
    return t.all_of(t.equal(x, y) for x, y in aligned(left, right))


def rank_ite(condition: Term, then: Rank, otherwise: Rank) -> Rank:
    return tuple(t.ite(condition, x, y) for x, y in aligned(then, otherwise))
