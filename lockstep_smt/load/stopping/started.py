"""Decide whether the graph that was about to start is the one that a target names."""

import ast
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from lockstep_smt.load.stopping.starts import Call
from lockstep_smt.notation.source import statements_around

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


def assigns(call: Call, name: str) -> bool:
    """Whether the statement in progress binds the name."""
    return name in _bound(statements_around(call.code.co_filename, call.line)[-1:])


def would_give(calls: Sequence[Call], forms: Collection[Any]) -> bool:
    """Whether the first call was going to return one of `forms`, the result of running it, or nothing.

    A factory can also run one graph to plan another, and a proof of the first says nothing of the second.
    """
    for call in calls:
        if call.code.co_name == "<module>":
            return False
        around = statements_around(call.code.co_filename, call.line)
        functions = [each for each in around if isinstance(each, _FUNCTIONS) and each.name == call.code.co_name]
        results = [_root(value) for function in functions[-1:] for value in _results(function, around[-1])]
        holders = {name for name, value in {**call.globals, **call.variables}.items() if _holds(value, forms)}
        if any(_holds(value, forms) for value in getattr(call.variables.get("self"), "__dict__", {}).values()):
            holders.add("self")
        if not set(results) <= holders | _bound(around[-1:]):
            return False
        if results and set(results) <= holders:
            break
    return True


def _holds(value: Any, forms: Collection[Any]) -> bool:
    return any(value is form for form in forms)


def _bound(statements: Sequence[ast.stmt]) -> set[str | None]:
    names = (node for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _results(node: ast.AST, in_progress: ast.stmt) -> Iterator[ast.expr]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return | ast.Yield):
            if child.value and child is not in_progress and not isinstance(child.value, ast.Constant):
                yield child.value
        elif not isinstance(child, (*_FUNCTIONS, ast.Lambda, ast.ClassDef)):
            yield from _results(child, in_progress)


def _root(value: ast.expr) -> str | None:
    """The `builder` of `builder.compile()`."""
    while isinstance(value, ast.Attribute | ast.Subscript | ast.Call):
        value = value.func if isinstance(value, ast.Call) else value.value
    return value.id if isinstance(value, ast.Name) else None
