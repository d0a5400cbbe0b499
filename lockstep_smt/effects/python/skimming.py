"""Past its budget the analysis only looks for what each node returns. That can show a race, but proves nothing."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.values import Value, reference
from lockstep_smt.effects.python import variables
from lockstep_smt.notation.source import own_nodes

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

REASON = "the program is long, and this part was only skimmed"
_KEPT = (ast.Return, ast.Raise, ast.Assign, ast.AnnAssign, ast.FunctionDef, ast.AsyncFunctionDef)
_IMPORTS = (ast.Import, ast.ImportFrom)
_LOOPS = (ast.For, ast.AsyncFor, ast.While)
_DEEPEST = 4


def anything(vm: Machine) -> Value:
    site = vm.names.site(vm.task, ("wild", REASON), line=vm.line)
    return reference(vm.names.obj(("wild", site), "wild", site=site, real=REASON))


def skim(vm: Machine, node: ast.stmt, rule: Callable[[Machine, Any], object]) -> None:
    """Loops are left out, and so are blocks that do not return."""
    if isinstance(node, ast.Return) and len(vm.active) < _DEEPEST:
        vm.tail_calls.add(node.value.value if isinstance(node.value, ast.Await) else node.value)
    nodes = [] if isinstance(node, (*_KEPT, *_IMPORTS)) else list(own_nodes(node, into_comprehensions=False))
    if not nodes or (not isinstance(node, _LOOPS) and any(isinstance(each, ast.Return) for each in nodes)):
        rule(vm, node)
        return
    for name in (each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)):
        variables.assign(vm, name, anything(vm))


def is_followed(vm: Machine) -> bool:
    """Only a node's own function, and a call whose result it returns."""
    return not vm.active or vm.node in vm.tail_calls
