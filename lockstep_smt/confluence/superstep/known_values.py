"""Evaluate a test on a known value. Subjects can come from a spec, so they are interpreted and never run."""

import ast
import functools
import operator
from typing import Any

from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import Marker

_HELD = "held"
_PLAIN = (type(None), bool, int, float, str, bytes, list, tuple, set, frozenset, dict)
_COMPARISONS = {"==": operator.eq, "<": operator.lt, ">": operator.gt}


@functools.lru_cache(maxsize=1024)
def _parsed(subject: str) -> ast.expr:
    # With a second `{}`, there is no telling the value from an empty dict or a part of a string.
    if subject.count("{}") != 1:
        raise ValueError(subject)
    tree = ast.parse(subject.replace("{}", _HELD), mode="eval")
    if not any(isinstance(node, ast.Name) and node.id == _HELD for node in ast.walk(tree)):
        raise ValueError(subject)
    return tree.body


def _value(node: ast.expr, held: Any) -> Any:
    value: Any
    match node:
        case ast.Name(name) if name == _HELD:
            value = held
        case ast.Call(ast.Name("len"), [part], []):
            value = len(_value(part, held))
        case ast.Subscript(whole, key):
            value = _value(whole, held)[_value(key, held)]
        case ast.Compare(item, [ast.In()], [whole]):
            value = _value(item, held) in _value(whole, held)
        case _:
            value = ast.literal_eval(node)
    # A user's class could answer differently each time.
    if type(value) not in _PLAIN:
        raise TypeError(value)
    return value


def evaluate(test: Test, value: Any) -> bool | None:
    """None if the value is unknown, or if the test raises or would need code to be run."""
    if isinstance(value, Marker):
        return None
    if test.op == "present":
        return True
    try:
        subject = _value(_parsed(test.subject), value)
        return bool(subject if test.op == "truthy" else _COMPARISONS[test.op](subject, test.constant))
    except (LookupError, SyntaxError, TypeError, ValueError):
        return None
