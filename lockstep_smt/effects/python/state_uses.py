"""Notes on what code does with the state that it was given, and on effects that must not happen twice.

They serve only the state faults, so they may miss things.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.events import Event, Note, record
from lockstep_smt.effects.domain.guards import NEVER, Guard
from lockstep_smt.effects.domain.values import ABSENT, Ref, Value
from lockstep_smt.notation.source import all_nodes

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

KINDS = frozenset(("gets", "needs", "lacks", "looks", "assigns", "effect", "asks", "raises"))
_SENDING = ("post", "patch", "sendmail", "send_message", "publish", "chat_postMessage")


def absence(vm: Machine, value: Value) -> Guard:
    return next((guard for atom, guard in value.options if atom is ABSENT), NEVER)


def got(vm: Machine, holder: Value, key: Hashable, found: Value, required: bool) -> None:
    """The note's detail is the key, and whether the state can have it at all."""
    if type(holder.only) is Ref and holder.only.obj.site in vm.states and isinstance(key, str):
        vm.note("gets", detail := (key, bool(found.present.options)))
        if required and not vm.catching:
            guard = vm.guards.both(vm.state.path, absence(vm, found))
            record(vm.log.notes, Note("needs", detail, vm.line), vm.guards, guard, 0)


@functools.lru_cache(maxsize=1024)
def _used_by_key(function: ast.AST) -> frozenset[ast.expr]:
    """The expressions of which only an item or a field is taken."""
    nodes = all_nodes(function)
    methods = {node.func for node in nodes if isinstance(node, ast.Call) and getattr(node.func, "attr", "") != "get"}
    return frozenset(
        node.value for node in nodes if isinstance(node, ast.Subscript | ast.Attribute) and node not in methods
    )


def named(vm: Machine, node: ast.Name, value: Value) -> None:
    """A state that is used whole may have any of its keys read."""
    is_state = any(type(atom) is Ref and atom.obj.site in vm.states for atom, _ in value.options)
    if is_state and vm.frame.code is not None and node not in _used_by_key(vm.frame.code.node):
        vm.note("looks")


def changed(vm: Machine, event: Event) -> None:
    if event.kind in ("appends", "counts") and event.doubt is None and vm.strand is None:
        vm.note("effect", (event.kind, event.obj))


def called(vm: Machine, path: str) -> None:
    if (name := path.rpartition(".")[2]) in _SENDING and vm.strand is None:
        vm.note("effect", ("calls", name))
