"""A function's source, with what the interpreter needs to know of its names."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.notation import source

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

Scope = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.GeneratorExp
_NESTED = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.GeneratorExp, ast.ClassDef)


@dataclass(frozen=True, eq=False)
class Code:
    """`free` are the names that it takes from enclosing functions. Lines are shown only for code that `is_users`.

    Code that was loaded has a `function`, one of those that share it.
    """

    node: Scope
    namespace: dict[str, Any]
    file: str
    free: frozenset[str]
    is_users: bool
    function: FunctionType | None = None

    @property
    def name(self) -> str:
        return str(getattr(self.node, "name", "<lambda>"))

    @functools.cached_property
    def own(self) -> frozenset[str]:
        return frozenset(() if isinstance(self.node, ast.GeneratorExp) else source.local_names(self.node))

    @functools.cached_property
    def globals(self) -> frozenset[str]:
        nodes = source.own_nodes(self.node)
        return frozenset(name for node in nodes if isinstance(node, ast.Global) for name in node.names)

    @functools.cached_property
    def cells(self) -> frozenset[str]:
        """The variables that it shares with an enclosing or an enclosed function."""
        if not any(isinstance(node, _NESTED) for node in source.own_nodes(self.node)):
            return self.free
        inner = {name for node in _enclosed(self.node) for name in names_in(node)}
        targets = (node.target for node in source.own_nodes(self.node) if isinstance(node, ast.comprehension))
        return self.free | (inner & self.own.union(*map(names_in, targets)))

    @functools.cached_property
    def is_generator(self) -> bool:
        return isinstance(self.node, ast.GeneratorExp) or source.is_generator(self.node)

    @property
    def is_async(self) -> bool:
        return isinstance(self.node, ast.AsyncFunctionDef)


@functools.cache
def names_in(node: ast.AST) -> frozenset[str]:
    names = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
    return frozenset(names | {"__class__"} if "super" in names else names)


def is_consumed_at_once(call: ast.AST, argument: ast.AST) -> bool:
    """A generator expression that is spread, or is the argument of one of these, ends before anything else runs."""
    if isinstance(call, ast.Starred):
        return True
    if not (isinstance(call, ast.Call) and call.args[:1] == [argument]):
        return False
    if isinstance(call.func, ast.Attribute):
        return call.func.attr == "join" and isinstance(call.func.value, ast.Constant)
    names = ("sum", "any", "all", "min", "max", "sorted", "list", "tuple", "set", "frozenset", "dict", "next")
    return isinstance(call.func, ast.Name) and call.func.id in names


def _enclosed(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, _NESTED) and not (
            isinstance(child, ast.GeneratorExp) and is_consumed_at_once(node, child)
        ):
            yield child
        else:
            yield from _enclosed(child)


def code_of(vm: Machine, function: FunctionType) -> Code:
    if (key := (id(function.__code__), id(function.__globals__))) not in vm.codes:
        if (node := source.definition(function)) is None:
            raise NotUnderstood(f"the source of `{function.__name__}` is missing, or changed after import")
        own = function.__code__
        is_users = vm.table.is_users(function)
        vm.codes[key] = Code(
            node, function.__globals__, own.co_filename, frozenset(own.co_freevars), is_users, function
        )
    return vm.codes[key]


def enclosed_code(vm: Machine, node: Scope, outer: Code, free: frozenset[str]) -> Code:
    if (key := (node, outer)) not in vm.codes:
        own = frozenset(() if isinstance(node, ast.GeneratorExp) else source.local_names(node))
        vm.codes[key] = Code(node, outer.namespace, outer.file, free - own, outer.is_users)
    return vm.codes[key]


def member(cls: Any, name: str, after: type | None = None) -> tuple[type, Any] | None:
    """The class that defines the name, and what it defines. With `after`, the search begins past that class."""
    order = cls.__mro__ if isinstance(cls, type) else ()
    for base in order[order.index(after) + 1 :] if after in order else order:
        if name in vars(base):
            return base, vars(base)[name]
    return None


def user_method(vm: Machine, cls: Any, name: str) -> bool:
    """Whether the class has this method from source that is followed, and not from Python, a dataclass or pydantic."""
    if (key := (id(cls), name)) not in vm.methods:
        found = member(cls, name)
        function = found and getattr(found[1], "__func__", found[1])
        generated = type(function) is FunctionType and not vm.table.is_followed(function)
        vm.methods[key] = found is not None and callable(function) and vm.table.is_followed(found[0]) and not generated
    return vm.methods[key]


def own_members(vm: Machine, cls: Any) -> list[tuple[str, Any]]:
    """What the project's classes among its bases define."""
    return [item for base in getattr(cls, "__mro__", ()) if vm.table.is_users(base) for item in vars(base).items()]
