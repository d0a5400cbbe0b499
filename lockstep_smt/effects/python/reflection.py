"""Builtins that see the calling frame."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.values import Value
from lockstep_smt.effects.python import changes, variables
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.operators import computed
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def _locals(vm: Machine) -> Value:
    built, code = vm.new(dict), vm.frame.code
    assert code is not None
    for name in [name for name in vm.state.variables if name.isidentifier()]:
        holder = variables.holder_of(vm, name)
        changes.set_field(
            vm, built, name, vm.state.variables[name] if holder is None else lookup(vm, holder, variables.KEY)
        )
    return built


def with_the_frame(vm: Machine, function: Any, args: Args) -> Value:
    if function in (locals, vars):
        return _locals(vm)
    if function is dir:
        return computed(vm, "dir", types.ListOf(types.STR))
    reason = "it uses `globals()`" if function is globals else f"`{function.__name__}` runs code that is given as text"
    vm.note("unknown", f"{reason}, through which it may change anything, start tasks or steer the graph")
    return vm.fallback(reason, args.values())
