"""Names: a function's own variables, those that it shares with closures, and globals."""

from __future__ import annotations

import ast
import builtins
import contextlib
import functools
from collections.abc import Iterator, Sequence
from types import CellType
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import MISSING, Value, constant, reference
from lockstep_smt.effects.domain.world import VALUE
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.code import Code, names_in
from lockstep_smt.effects.python.conditions import or_default
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.model.graph import Location
from lockstep_smt.notation.source import own_nodes, syntax_tree

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

KEY = constant(VALUE)


def _code(vm: Machine) -> Code:
    assert vm.frame.code is not None
    return vm.frame.code


def line_of(vm: Machine, node: Any) -> int:
    """In a library's source, the user's line that led there."""
    if not (code := _code(vm)).is_users:
        return vm.line
    if (line := vm.lines.get(node)) is None:
        line = vm.lines[node] = vm.names.line(Location(code.file, node.lineno, node.col_offset + 1))
    return line


def new_cell(vm: Machine, name: str, value: Value = MISSING) -> Value:
    cell = vm.new(CellType, Cell({VALUE: value}))
    cell.refs[0].obj.name = name
    return cell


def global_cell(vm: Machine, namespace: dict[str, Any], name: str) -> Value:
    return reference(vm.world.variable(namespace, name, (namespace[name],) if name in namespace else ()))


def is_plain_local(vm: Machine, name: str) -> bool:
    return name in vm.state.variables and name not in _code(vm).cells


def holder_of(vm: Machine, name: str) -> Value | None:
    """The object that holds a variable which others can see."""
    code = _code(vm)
    if name in code.cells and name in vm.state.variables:
        return vm.state.variables[name]
    if name in code.own or name in vm.frame.shadowed:
        return None
    return global_cell(vm, code.namespace, name)


def load(vm: Machine, name: str) -> Value:
    if (holder := holder_of(vm, name)) is None:
        value = vm.here(vm.state.variables.get(name, MISSING))
    elif (value := lookup(vm, holder, KEY)).may_be_absent and hasattr(builtins, name) and name not in _code(vm).cells:
        return or_default(vm, value, vm.world.adopt(getattr(builtins, name), name))
    if value.may_be_absent:
        vm.may_fail(value.deps)
    if holder is not None and not value.present.options and name not in _code(vm).cells:
        vm.explained = _is_bound_nowhere(syntax_tree(_code(vm).file), name)
    return value.present


@functools.lru_cache(maxsize=256)
def _is_bound_nowhere(module: ast.Module, name: str) -> bool:
    """Then it raises NameError wherever the program runs, and not only as it was loaded here."""
    declared = (node for node in ast.walk(module) if isinstance(node, ast.Global))
    for node in (*own_nodes(module), *declared):
        match node:
            case (
                ast.Name(bound, ast.Store())
                | ast.FunctionDef(bound)
                | ast.AsyncFunctionDef(bound)
                | ast.ClassDef(bound)
            ):
                if bound == name:
                    return False
            case ast.alias(path, alias) if path == "*" or (alias or path.partition(".")[0]) == name:
                return False
            case ast.Global(names) if name in names:
                return False
    return bool(module.body)


def assign(vm: Machine, name: str, value: Value) -> None:
    if (holder := holder_of(vm, name)) is None:
        vm.state.variables[name] = value.on(vm.state.control)
    elif not vm.ended:
        changes.store(vm, holder, KEY, value)
    for ref in value.refs:
        if not ref.obj.name and ref.obj.site is not None and name.isidentifier():
            ref.obj.name = name


@contextlib.contextmanager
def shadowing(vm: Machine, targets: Sequence[ast.expr]) -> Iterator[None]:
    """A comprehension's variables are its own."""
    names = sorted(frozenset().union(*map(names_in, targets)))
    outer, shadowed = {name: vm.state.variables.get(name) for name in names}, vm.frame.shadowed
    vm.frame.shadowed = shadowed.union(names)
    vm.state.variables.update({name: new_cell(vm, name) for name in names if name in _code(vm).cells})
    try:
        yield
    finally:
        vm.frame.shadowed = shadowed
    for name, value in outer.items():
        vm.state.variables.pop(name, None)
        vm.state.variables.update({} if value is None else {name: value})
