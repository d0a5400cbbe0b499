"""The tools of a deep agent: its files, and its subagents."""

from typing import Any

from lockstep_smt.effects.agents import closures
from lockstep_smt.effects.agents.middleware import backend_use
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import MISSING, Value, constant, deps_of, opaque
from lockstep_smt.effects.library import runnables
from lockstep_smt.effects.library.rules import closure_rule, needed
from lockstep_smt.effects.python import changes, containers
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import Machine, NotUnderstood
from lockstep_smt.effects.python.reading import inspect

_FILES = "deepagents.middleware.filesystem.FilesystemMiddleware"
_READING, _WRITING = ("ls", "read_file", "glob", "grep"), ("write_file", "edit_file", "delete")


def _paths(*tools: str) -> list[str]:
    return [f"{_FILES}._create_{tool}_tool.<locals>.sync_{tool}" for tool in tools]


def _reply(vm: Machine, update: Value, deps: int) -> Value:
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command

    message = vm.call(vm.world.adopt(ToolMessage), given(opaque(str, deps), tool_call_id=opaque(str)))
    changes.set_field(vm, update, "messages", new_sequence(vm, list, message))
    return vm.call(vm.world.adopt(Command), given(update=update))


def _seen(vm: Machine, tool: Any, args: Args, changing: bool) -> int:
    files = lookup(vm, field(vm, needed(args, None, "runtime"), "state"), constant("files")).present
    asked = deps_of(*args.keywords.values()) | inspect(vm, files, mode="compared").deps
    return asked | backend_use(vm, closures.variable(tool, "self").backend, changing)


@closure_rule(*_paths(*_READING))
def _read_files(vm: Machine, tool: Any, args: Args) -> Value:
    return opaque(str, _seen(vm, tool, args, changing=False))


@closure_rule(*_paths(*_WRITING))
def _write_file(vm: Machine, tool: Any, args: Args) -> Value:
    deps, written = _seen(vm, tool, args, changing=True), vm.new(dict)
    changes.store(vm, written, opaque(str, deps), vm.answer(deps=deps))
    return _reply(vm, vm.new(dict, Cell({"files": written._replace(line=vm.line)})), deps)


@closure_rule(*_paths("execute"))
def _execute(vm: Machine, tool: Any, args: Args) -> Value:
    """Only a sandbox runs commands, and no sandbox is a backend that is understood."""
    return opaque(str, _seen(vm, tool, args, changing=False))


@closure_rule("deepagents.middleware.subagents._build_task_tool.<locals>.task")
def _task(vm: Machine, tool: Any, args: Args) -> Value:
    """The subagent gets the state's own objects, and each key that it leaves is written back."""
    prepare = closures.variable(tool, "_validate_and_prepare_state")
    if not isinstance(excluded := tool.__globals__.get("_EXCLUDED_STATE_KEYS"), set | frozenset):
        raise NotUnderstood("this version of deepagents does not say which keys a subagent is given")
    kept_back = {*excluded, *closures.variable(prepare, "private_state_keys")}
    state, deps = field(vm, needed(args, None, "runtime"), "state"), deps_of(*args.keywords.values())

    def run(subagent: Value) -> Value:
        containers.update(vm, inputs := vm.new(dict), state, as_mapping=True)
        for key in sorted(kept_back):
            changes.remove(vm, inputs, constant(key))
        changes.set_field(vm, inputs, "messages", new_sequence(vm, list, vm.answer(loaded.message_type(), deps)))
        if not (result := runnables.invoke(vm, subagent, inputs)).options:
            return result
        keys = [key for ref in result.refs for key in vm.open(ref.obj)[1].fields if key not in kept_back]
        left = {key: vm.join(lookup(vm, result, constant(key)), MISSING)._replace(line=vm.line) for key in keys}
        answer = (lookup(vm, result, constant(key)).present for key in ("messages", "structured_response"))
        return _reply(vm, vm.new(dict, Cell(left)), inspect(vm, *answer).deps)

    subagents = vm.join(*map(vm.world.adopt, closures.variable(tool, "subagent_graphs").values()))
    return vm.join(vm.each(subagents.on(deps), lambda atom: atom, run), opaque(str, deps))
