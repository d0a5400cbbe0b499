"""Evaluate tests and formulas on known values. They can come from a spec, so they are interpreted and never run."""

import ast
import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any

from lockstep_smt.model.conditions import Test
from lockstep_smt.model.values import OPAQUE, Marker

_HELD = "held"
_SCALARS = (type(None), bool, int, float, str, bytes)
_LARGEST = 10_000
_FAILURES = (ArithmeticError, LookupError, SyntaxError, TypeError, ValueError, RecursionError, MemoryError)
_TESTS = {"==": operator.eq, "<": operator.lt, ">": operator.gt}
_DISPLAYS: dict[type, type] = {ast.List: list, ast.Tuple: tuple, ast.Set: set}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}


@functools.lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr:
    return ast.parse(text.strip(), mode="eval").body


@functools.lru_cache(maxsize=1024)
def subject_of(test: Test) -> ast.expr | None:
    """The subject, with a name in place of `{}`."""
    # With a second `{}`, there is no telling the value from an empty dict or a part of a string.
    try:
        tree = _parsed(test.subject.replace("{}", _HELD)) if test.subject.count("{}") == 1 else None
    except _FAILURES:
        return None
    return tree if tree and any(isinstance(n, ast.Name) and n.id == _HELD for n in ast.walk(tree)) else None


@functools.lru_cache(maxsize=1024)
def channels_in(formula: str) -> frozenset[str]:
    found = set()
    for node in ast.walk(_parsed(formula)):
        match node:
            case ast.Subscript(ast.Name("state"), ast.Constant(str(name))):
                found.add(name)
    return frozenset(found)


def can_evaluate(test: Test) -> bool:
    """False if its subject plainly needs code to be run."""
    if (tree := subject_of(test)) is None:
        return False
    names = (getattr(node, "id", None) or getattr(node, "attr", _HELD) for node in ast.walk(tree))
    return {_HELD, "len", "str", "get"}.issuperset(names)


def is_plain(value: Any, sets: bool = True) -> bool:
    """Whether it is made of built-in values only. A user's class could answer differently each time."""
    if type(value) in (list, tuple) or (sets and type(value) in (set, frozenset)):
        return all(is_plain(item, sets) for item in value)
    return is_plain(list(value.items()), sets) if type(value) is dict else type(value) in _SCALARS


def _product(left: Any, right: Any) -> Any:
    for count, other in ((left, right), (right, left)):
        if (
            isinstance(count, int)
            and isinstance(other, str | bytes | list | tuple)
            and count * len(repr(other)) > _LARGEST
        ):
            raise ValueError("too large")
    return left * right


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    def of(part: ast.expr | None) -> Any:
        value = None if part is None else _value(part, names)
        if not is_plain(value):
            raise TypeError(value)
        return value

    match node:
        case ast.Name(name):
            return names[name]
        case ast.Subscript(ast.Name("state"), ast.Constant(str(name))):
            return names["state"][name]
        case ast.Call(ast.Name("len"), [part], []):
            return len(_container(_value(part, names)))
        case ast.Call(ast.Name("str"), [part], []) if is_plain(shown := of(part), sets=False):
            return str(shown)
        case ast.Call(ast.Attribute(whole, "get"), [key, *default], []) if len(default) < 2:
            return dict.get(_container(_value(whole, names)), of(key), *map(of, default))
        case ast.Subscript(whole, key):
            at = slice(of(key.lower), of(key.upper), of(key.step)) if isinstance(key, ast.Slice) else of(key)
            return _container(_value(whole, names))[at]
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            return _DISPLAYS[type(node)](map(of, parts))
        case ast.Dict(keys, parts) if None not in keys:
            return {of(key): of(part) for key, part in zip(keys, parts, strict=True)}
        case ast.UnaryOp(ast.Not() | ast.USub() as sign, part):
            return not of(part) if isinstance(sign, ast.Not) else -of(part)
        case ast.BinOp(left, ast.Mult(), right):
            return _product(of(left), of(right))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](of(left), of(right))
    return ast.literal_eval(node)


def _container(value: Any) -> Any:
    if type(value) not in (str, bytes, list, tuple, set, frozenset, dict):
        raise TypeError(value)
    return value


def computed(formula: str, state: Mapping[str, Any]) -> Any:
    """OPAQUE if it reads a value that is unknown, raises, or would need code to be run."""
    try:
        value = _value(_parsed(formula), {"state": state})
        return value if is_plain(value) else OPAQUE
    except _FAILURES:
        return OPAQUE


def evaluate(test: Test, value: Any) -> bool | None:
    """None if the value is unknown, or if the test raises or would need code to be run."""
    if isinstance(value, Marker):
        return None
    if test.op == "present":
        return True
    try:
        subject: Any = OPAQUE if (tree := subject_of(test)) is None else _value(tree, {_HELD: value})
        if test.op == "truthy":
            return bool(subject if type(subject) in _SCALARS else _container(subject))
        return bool(_TESTS[test.op](subject, test.constant)) if is_plain(subject) else None
    except _FAILURES:
        return None
