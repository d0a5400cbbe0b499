"""Whether a model may make several tool calls in one turn. What each node shows of that is kept in the shared heap."""

import contextlib
from collections.abc import Iterator
from typing import Any, Literal

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import EMPTY_CELL, Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import NONE, Atom, Ref, Value
from lockstep_smt.effects.python.machine import Machine

# The node asked a model that makes one call at most, or one that may make several; or its code edits a message's calls.
Fact = Literal["one", "several", "edits"]
# The machine's marks while a model is limited, and while its own code runs.
_LIMITED, ANSWERING = "one call a turn", "answering"
_BINDING = "langchain_core.runnables.base.RunnableBindingBase"


def _place(vm: Machine) -> Obj:
    return vm.names.obj(("turns", vm.graph), "internal")


def record(vm: Machine, fact: Fact) -> None:
    if fact == "edits" and ANSWERING in vm.marks:
        return
    if vm.graph is not None and isinstance(label := vm.task.label, tuple):
        vm.log.tied = True
        vm.world.put(_place(vm), Cell({(label[0], fact): NONE}))


def nodes_with(vm: Machine, fact: Fact) -> set[str]:
    vm.touch(place := _place(vm))
    return {
        key[0] for key in vm.world.stored.get(place, EMPTY_CELL).fields if isinstance(key, tuple) and key[1] == fact
    }


@contextlib.contextmanager
def limited(vm: Machine, holds: bool) -> Iterator[None]:
    """A model that is asked in the block is told to make one call at most."""
    marks, vm.marks = vm.marks, vm.marks | {_LIMITED} if holds else vm.marks
    try:
        yield
    finally:
        vm.marks = marks


def limits_calls(settings: Any) -> bool:
    """Whether a model's keywords say so, in OpenAI's spelling or Anthropic's."""
    if not isinstance(settings, dict):
        return False
    choice = settings.get("tool_choice")
    anthropic = isinstance(choice, dict) and choice.get("disable_parallel_tool_use") is True
    return settings.get("parallel_tool_calls") is False or anthropic


def record_answer(vm: Machine, model: Obj) -> None:
    own = model.kind == "live" and limits_calls(getattr(model.real, "__dict__", {}).get("model_kwargs"))
    record(vm, "one" if own or _LIMITED in vm.marks else "several")


def unbound(vm: Machine, model: Value) -> Value:
    """`bind_tools` on a model that is bound already starts again from the bare one."""

    def bare(atom: Atom) -> Atom:
        while type(atom) is Ref and atom.obj.kind == "live" and loaded.is_a(atom.obj.cls, _BINDING):
            atom = vm.world.adopt(atom.obj.real.bound).atoms[0]
        return atom

    return vm.mapped(model, bare)
