"""Whether a hook leaves a turn one tool call at most. It is interpreted on an answer that has several."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.agents import model_calls
from lockstep_smt.effects.agents.chains import Chain
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import MISSING, NONE, Ref, Value, constant, opaque
from lockstep_smt.effects.python import tasks
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.conditions import guards_of, truth
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.interpreter import Interpreter


def has_several(calls: list[Any]) -> bool:
    """In each way that a hook may ask."""
    count = len(calls)
    return bool(calls) and count > 1 and count > 0 and count >= 2 and count >= 1 and count != 1 and count != 0


def _several_calls(vm: Machine) -> Value:
    from langchain_core.messages import AIMessage

    calls = vm.answer(types.ListOf(types.DictOf(types.STR, types.ANY)))
    vm.assume(guards_of(vm, truth(vm, vm.call(vm.world.adopt(has_several), given(calls))))[0])
    texts: dict[Hashable, Value] = {name: opaque(str) for name in ("content", "id", "name")}
    others: dict[Hashable, Value] = {name: vm.answer() for name in AIMessage.model_fields}
    return vm.new(AIMessage, Cell({**others, **texts, "type": constant("ai"), "tool_calls": calls}))


def _is_short(vm: Machine, calls: Value) -> bool:
    def is_short(atom: Any) -> bool:
        cell = vm.state.heap.get(atom.obj) if type(atom) is Ref else None
        if cell is None or cell.is_closed:
            return cell is not None and len(cell.fields) < 2
        bounds = [part.args for part in cell.term.args[1:] if part.op == "const"] if cell.term else []
        sliced = cell.term is not None and cell.term.op == "slice"
        return sliced and bounds in ([(None,), (1,), (None,)], [(0,), (1,), (None,)], [(-1,), (None,), (None,)])

    return bool(calls.options) and all(map(is_short, vm.here(calls).atoms))


def _ends_with_one_call(vm: Machine, messages: Value) -> bool:
    entries = iterate(vm, messages).entries if type(messages.only) is Ref else None
    if not entries or not all(type(atom) is Ref and loaded.is_message(atom.obj.cls) for atom in entries[-1].atoms):
        return False
    return _is_short(vm, lookup(vm, entries[-1], constant("tool_calls")))


def _counts_only_calls(vm: Machine) -> bool:
    """The history that it was shown had one length, so it must not ask for that."""
    nodes = (node for code in vm.contexts if code.is_users for node in ast.walk(code.node))
    counted = (node.args for node in nodes if isinstance(node, ast.Call) and ast.unparse(node.func) == "len")
    return all("call" in ast.unparse(arguments[0]) for arguments in counted if arguments)


def _probed(vm: Interpreter, hook: Any, probe: Callable[[], bool]) -> bool:
    if vm.is_skimming:
        # Nothing is proved now, and a race that the hook may prevent must not be reported.
        return True
    outer = vm.log
    with vm.starting(vm.names.site(vm.task, ("probe", id(hook)), "task"), None, vm.line) as log:
        # No summary is reused, so every function that the hook calls is counted.
        vm.marks = frozenset([f"probe {vm.work}"])
        holds = (probe() or vm.is_skimming) and not log.noted("unknown", "changes unseen") and _counts_only_calls(vm)
    outer.touched = {**log.touched, **outer.touched}
    return holds


def trims_after_model(vm: Interpreter, hook: Any, arguments: int, keys: Iterable[str]) -> bool:
    def probe() -> bool:
        answer = _several_calls(vm)
        history = new_sequence(vm, list, vm.answer(loaded.message_type()), answer)
        state = vm.new(
            dict, Cell({key: history if key == "messages" else vm.join(vm.answer(), MISSING) for key in keys})
        )
        result = vm.here(tasks.awaited(vm, vm.call(vm.world.adopt(hook), given(*(state, vm.answer())[:arguments]))))
        if vm.ended:
            return False
        if len(result.refs) == len(result.options):
            if all(atom[0] in ("model", "end") for atom in lookup(vm, result, constant("jump_to")).atoms):
                return True
            if (written := lookup(vm, result, constant("messages"))).refs:
                return _ends_with_one_call(vm, written)
        return _is_short(vm, field(vm, answer, "tool_calls"))

    return _probed(vm, hook, probe)


def _answer_with_several(vm: Machine, request: Value, _: Value) -> Value:
    return model_calls.response(vm, _several_calls(vm))


def trims_around_model(vm: Interpreter, node: Any, variants: tuple[Any, ...]) -> bool:
    def probe() -> bool:
        request = model_calls.request_for(vm, node, vm.answer(types.DictOf(types.STR, types.ANY)), NONE)
        chain = Chain((variants,), _answer_with_several, model_calls.as_response)
        answer = vm.here(chain.run(vm, request, new_sequence(vm, list)))
        return not vm.ended and all(
            _ends_with_one_call(vm, field(vm, Value(((ref, 1),)), "result")) for ref in answer.refs
        )

    return _probed(vm, variants[0], probe)
