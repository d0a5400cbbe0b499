"""What the analysis needs to know of a piece of source without running it."""

import ast
import functools
import sys
from collections import Counter
from collections.abc import Mapping
from types import FunctionType
from typing import Any, NamedTuple

from lockstep_smt.load.stubs.stand_ins import is_stub
from lockstep_smt.notation.source import all_nodes, name_of, own_nodes

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Names(NamedTuple):
    """Those of one scope. `shared` are declared global or nonlocal, and `tested` stand in the test of an `if`."""

    bound: Counter[str]
    shared: frozenset[str]
    tested: frozenset[str]
    called: Counter[str]


@functools.lru_cache(maxsize=1 << 14)
def names_in(scope: ast.AST) -> Names:
    bound, called, shared, tested = Counter[str](), Counter[str](), set[str](), set[str]()
    for node in (node for node in own_nodes(scope) if node._fields and type(node) is not ast.Constant):
        match node:
            case ast.Name(name, ast.Store() | ast.Del()) | ast.arg(name):
                bound[name] += 1
            case ast.alias():
                bound[_bound_by(node)] += 1
            case ast.Global(names) | ast.Nonlocal(names):
                shared.update(names)
            case ast.If(test):
                tested.update(map(name_of, all_nodes(test)))
            case ast.Call(function):
                called[name_of(function)] += 1
            case _ if isinstance(name := getattr(node, "name", None), str):  # type: ignore[assignment]
                bound[name] += 1
    return Names(bound, frozenset(shared), frozenset(tested), called)


@functools.lru_cache(maxsize=1 << 14)
def mentioned_in(node: ast.AST) -> frozenset[str]:
    return frozenset(name_of(each) for each in all_nodes(node) if type(each) in (ast.Name, ast.Attribute))


@functools.lru_cache(maxsize=4096)
def read_without_filling(tree: ast.Module) -> frozenset[str]:
    """The names that some scope reads, and does not both test and assign, as a getter would. A dot marks attributes."""
    found = set[str]()
    for scope in (each for each in all_nodes(tree) if isinstance(each, (ast.Module, ast.Lambda, *FUNCTIONS))):
        uses = [each for each in own_nodes(scope) if isinstance(each, ast.Name | ast.Attribute)]
        filled = {name_of(each) for each in uses if isinstance(each.ctx, ast.Store)} & names_in(scope).tested
        read = (each for each in uses if isinstance(each.ctx, ast.Load) and name_of(each) not in filled)
        found |= {"." * isinstance(each, ast.Attribute) + name_of(each) for each in read}
    return frozenset(found)


@functools.lru_cache(maxsize=1 << 16)
def leaves(statement: ast.AST) -> bool:
    """Whether it may skip what follows it, other than by raising."""
    return any(isinstance(each, ast.Return | ast.Break | ast.Continue) for each in own_nodes(statement))


def recovers(node: ast.Try | ast.TryStar, loaded: Mapping[str, Any]) -> bool:
    """Whether it may go on after a failure. An import that gave the `loaded` globals something never fails."""
    handlers = [each for each in node.handlers if not isinstance(each.body[-1], ast.Raise)]
    caught = {name_of(each) for handler in handlers for each in getattr(handler.type, "elts", [handler.type])}
    return bool(caught if _missing(node, loaded) else caught - {"ImportError", "ModuleNotFoundError"})


def missed_effect(node: ast.Try | ast.TryStar, module: ast.AST, loaded: Mapping[str, Any]) -> str | None:
    """A missing module that the block does nothing but import, and that is never used."""
    if not all(isinstance(each, ast.Import) for each in node.body):
        return None
    return next((each.name for each in _missing(node, loaded) if _bound_by(each) not in mentioned_in(module)), None)


def _missing(node: ast.Try | ast.TryStar, loaded: Mapping[str, Any]) -> list[ast.alias]:
    imports = ((each, each.names[0]) for each in node.body if isinstance(each, ast.Import | ast.ImportFrom))
    return [
        alias
        for each, alias in imports
        if getattr(each, "module", alias.name) not in sys.modules and not getattr(each, "level", 0)
        if not _stands_in(loaded.get(_bound_by(alias)))
    ]


def _bound_by(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _stands_in(real: Any) -> bool:
    return is_stub(real) or (
        issubclass(type(real), type | FunctionType) and real.__module__.startswith(("lockstep_smt.", "langchain_core."))
    )
