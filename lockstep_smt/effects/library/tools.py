"""Tools, and the ToolNode that runs the calls of one turn side by side."""

from __future__ import annotations

import functools
import inspect as signatures
import sys
import types as runtime
import typing
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.agents import closures
from lockstep_smt.effects.agents.chains import Chain
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NONE,
    Atom,
    Ref,
    Value,
    constant,
    opaque,
    reference,
)
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.runnables import either_function, invoke, invoker_for, invoker_of, part
from lockstep_smt.effects.python import changes, classes, exceptions, fallback, tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, is_changed
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.reflection import path_of_class
from lockstep_smt.support.signatures import annotations_of, signature_of

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_COMMAND, TOOL_NODE = "langgraph.types.Command", "langgraph.prebuilt.tool_node.ToolNode"
_SETTINGS = ("handle_tool_error", "handle_validation_error", "callbacks")
_KNOWN_HOOKS = {"func", "afunc", "_wrap_tool_call", "_awrap_tool_call", "_handle_tool_errors", "handle_tool_errors"}


class Unlisted(NotUnderstood):
    """A tool that a library defines, and that is in no table."""


class SentCall:
    """One call that a prebuilt agent sends to its ToolNode: the tools that it may be of, and its id."""


def _hints(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except Exception:
        return annotations_of(function)


def _name_of(mark: Any) -> str:
    return str(getattr(typing.get_origin(mark) or mark, "__name__", None) or type(mark).__name__)


def _injected(vm: Machine, name: str, hint: Any, state: Value | None, call_id: Value) -> Value | None:
    marks = {_name_of(mark): mark for mark in (hint, *getattr(hint, "__metadata__", ()), *typing.get_args(hint))}
    if state is not None and "InjectedState" in marks:
        key = getattr(marks["InjectedState"], "field", None)
        return state if key is None else lookup(vm, state, constant(key)).present
    if state is not None and (
        "ToolRuntime" in marks or (name == "runtime" and isinstance(hint, str)) or (name == "runtime" and hint is Any)
    ):
        shared = vm.host.injected(vm, "runtime")
        fields: dict[Hashable, Value] = {key: field(vm, shared, key) for key in ("context", "store", "stream_writer")}
        return vm.new(
            runtime.SimpleNamespace,
            Cell({**fields, "state": state, "config": vm.host.injected(vm, "config"), "tool_call_id": call_id}),
        )
    if "InjectedToolCallId" in marks:
        return call_id
    if "InjectedStore" in marks:
        return vm.host.injected(vm, "store")
    if isinstance(hint, str) and ("Injected" in hint or "Runtime" in hint):
        raise NotUnderstood(f"the annotation of a tool's parameter `{name}` cannot be resolved")
    return (
        vm.host.injected(vm, "config")
        if "RunnableConfig" in marks
        else NONE
        if name in ("run_manager", "callbacks")
        else None
    )


def _functions_of(vm: Machine, tool: Value) -> Value:
    cls = tool.refs[0].obj.cls
    own = [name for name in ("_run", "_arun") if user_method(vm, cls, name)]
    if own:
        return vm.join(*(vm.world.adopt(getattr(tool.refs[0].obj.real, name)) for name in own))
    if not cls.__module__.startswith("langchain_core.tools"):
        raise Unlisted(
            f"`{path_of_class(cls)}` is in no table; if it only asks a service, "
            f'add `"{path_of_class(cls)}" = "service"` under [tool.lockstep-smt.libraries]'
        )
    return either_function(vm, tool, "func", "coroutine")


def _beside_its_function(vm: Machine, tool: Value, deps: int) -> int:
    """Run the project's code among a tool's settings: the validators of its schema, error handlers and callbacks."""
    fields = vm.open(tool.refs[0].obj)[1].fields
    for ref in fields.get("args_schema", NONE).refs:
        if isinstance(schema := ref.obj.real, type) and vm.table.is_users(schema):
            deps |= classes.validated(vm, from_annotation(schema), deps).deps
    settings = inspect(vm, *(fields.get(name, NONE) for name in _SETTINGS), mode="kept")
    hooks = [reference(obj) for obj in settings.objects if obj.kind == "live" and vm.table.is_followed(obj.real)]
    if hooks := [*hooks, *rows.callbacks_in(vm, settings.objects)]:
        deps |= vm.fallback("a tool has an error handler or callbacks of the project's", hooks).deps
    return deps


def run_tool(vm: Machine, tool: Value, arguments: Value | None, state: Value | None, call_id: Value) -> Value:
    """`arguments` are a caller's own. Without them, a model chose them. The call's id depends on all of it."""
    deps = call_id.deps | _beside_its_function(vm, tool, call_id.deps)

    def one(function: Value) -> Value:
        real = function.refs[0].obj.real
        hints, keywords = _hints(getattr(real, "__func__", real)), {}
        for each in signature_of(real).parameters.values():
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                hint = hints.get(each.name, Any)
                if (value := _injected(vm, each.name, hint, state, call_id)) is None:
                    value = vm.model_argument(classes.validated(vm, from_annotation(hint), deps))
                    own = (
                        BOTTOM
                        if arguments is None
                        else lookup(
                            vm, vm.join(arguments, lookup(vm, arguments, constant("args")).present), constant(each.name)
                        ).present
                    )
                    value = (
                        own
                        if own.options
                        and not lookup(vm, arguments or NONE, constant(each.name)).may_be_absent
                        and not own.refs
                        else vm.join(value, own.where(lambda a: type(a) is Ref))
                    )
                keywords[each.name] = value
        return tasks.awaited(vm, vm.call(function, Args((), keywords)))

    return vm.each(_functions_of(vm, tool), lambda atom: atom, one)


def _as_message(vm: Machine, result: Value) -> Value:
    from langchain_core.messages import ToolMessage

    def is_command(atom: Atom) -> bool:
        return type(atom) is Ref and (
            loaded.is_a(atom.obj.cls, _COMMAND) or (atom.obj.kind == "wild" and fallback.may_route(vm, atom.obj))
        )

    listed = result.where(
        lambda a: type(a) is Ref and a.obj.cls is list and any(map(is_command, elements(vm, reference(a.obj))[0].atoms))
    )
    commands = vm.join(
        result.where(is_command), elements(vm, listed)[0].where(is_command) if listed.options else BOTTOM
    )
    rest = result.where(lambda atom: not is_command(atom) and not (type(atom) is Ref and atom.obj.cls is ToolMessage))
    kept = result.where(lambda atom: type(atom) is Ref and atom.obj.cls is ToolMessage)
    text = opaque(str, inspect(vm, rest).deps)
    fields = {
        "content": text,
        "id": NONE,
        "name": opaque(str),
        "tool_call_id": opaque(str),
        "status": opaque(str),
        "type": constant("tool"),
        "artifact": vm.join(NONE, rest.where(lambda a: type(a) is Ref and a.obj.cls is tuple)),
    }
    return vm.join(commands, kept, vm.new(ToolMessage, Cell(dict(fields.items())))).on(result.deps)


@invoker_for("langchain_core.tools.base.BaseTool")
def _invoke_tool(vm: Machine, tool: Value, value: Value) -> Value:
    result = run_tool(vm, tool, value, None, opaque(str, inspect(vm, value).deps))
    # Given a whole tool call, it answers with a message.
    is_call = any(ref.obj.kind == "given" or "args" in vm.open(ref.obj)[1].fields for ref in value.refs)
    return vm.join(result, _as_message(vm, result)) if is_call and result.options else result


def tools_of(node: Any) -> dict[str, Any]:
    named = vars(node).get("_tools_by_name", vars(node).get("tools_by_name"))
    if not isinstance(named, dict):
        raise NotUnderstood("this version's ToolNode does not list its tools")
    return named


def _execute(vm: Machine, request: Value, pristine: Value) -> Value:
    """One call. One that fails is answered with a message."""
    call, results = field(vm, request, "tool_call"), new_sequence(vm, list)
    state = vm.join(field(vm, request, "state"), field(vm, field(vm, request, "runtime"), "state"))
    arguments = lookup(vm, call, constant("args")).present
    edited = arguments.atoms != pristine.atoms or any(is_changed(vm, ref.obj) for ref in arguments.refs)
    call_id = lookup(vm, call, constant("id")).present.on(inspect(vm, call).deps)

    def one(tool: Value) -> Value:
        try:
            if tool.refs and (obj := tool.refs[0].obj).kind == "named" and vm.table.row(obj.path) is None:
                raise NotUnderstood(f"the tool `{obj.path}` is a stub that is in no table")
            if not tool.refs or invoker_of(vm, tool.refs[0].obj) is not _invoke_tool:
                return _as_message(vm, invoke(vm, tool, arguments) if tool.refs else call_id)
            return _as_message(vm, run_tool(vm, tool, arguments if edited else None, state, call_id))
        except NotUnderstood as problem:
            package = tool.refs[0].obj.path or tool.refs[0].obj.cls.__module__
            if not isinstance(problem, Unlisted):
                vm.note("unknown", f"{problem}; so it may return any Command")
            return _as_message(vm, vm.fallback(str(problem), [tool], package.partition(".")[0]))

    def run() -> None:
        if (result := vm.each(field(vm, request, "tool"), lambda atom: atom, one)).options:
            changes.append(vm, results, result)

    def failed(failure: Any) -> None:
        changes.append(vm, results, _as_message(vm, opaque(str, failure.risk | call_id.deps)))

    exceptions.handled(vm, run, lambda: None, failed, True)
    return lookup(vm, results, constant(-1)).present


@functools.lru_cache(maxsize=256)
def _wrappers(sync: Any, other: Any) -> Chain:
    hooks = [tuple(closures.variants(hook)) for hook in closures.chained(sync or other)]
    if sync and other and not signatures.ismethod(hooks[0][0]):
        hooks = [(sync, other)]
    return Chain(tuple(hooks), _execute, lambda vm, result, _: result)


def _one_call(vm: Machine, node: Any, tools: Value, state: Value, call_id: Value) -> Value:
    chain = _wrappers(vars(node).get("_wrap_tool_call"), vars(node).get("_awrap_tool_call"))
    cls = getattr(sys.modules[type(node).__module__], "ToolCallRequest", runtime.SimpleNamespace)

    def one(tool: Value) -> Value:
        arguments = vm.answer(types.DictOf(types.STR, types.ANY), call_id.deps | tools.deps)
        name = opaque(str) if tool.refs[0].obj.kind == "named" else constant(tool.refs[0].obj.real.name)
        call = {"name": name, "args": arguments, "id": call_id, "type": opaque(str)}
        fields = {
            "tool_call": vm.new(dict, Cell(dict(call.items()))),
            "tool": tool,
            "state": state,
            "runtime": _injected(vm, "runtime", Any, state, call_id) or NONE,
        }
        result = chain.run(vm, vm.new(cls, Cell(dict(fields.items()))), arguments)
        return _as_message(vm, result) if result.options else result

    return vm.each(tools, lambda atom: atom, one) if tools.options else _as_message(vm, call_id)


def _state_for(vm: Machine, value: Value) -> Value:
    """A node that is given only calls takes the state from its graph."""
    with_state = value.where(lambda atom: type(atom) is Ref and atom.obj.cls not in (list, SentCall))
    carried = lookup(vm, with_state, constant("state")).present if _is_one_call(vm, with_state) else with_state
    return carried if len(with_state.options) == len(value.options) else vm.join(carried, vm.host.injected(vm, "state"))


def _is_one_call(vm: Machine, value: Value) -> bool:
    cells = [vm.open(ref.obj) for ref in value.refs]
    return bool(cells) and all(
        obj.kind == "made"
        and (
            obj.cls is SentCall
            or "tool_call" in cell.fields
            or (obj.cls is list and cell.is_exact and len(cell.fields) == 1)
        )
        for obj, cell in cells
    )


@invoker_for(TOOL_NODE)
def _tool_node(vm: Machine, node: Value, value: Value) -> Value:
    """Messages make one write, in the order of the calls. Each Command makes a write of its own."""
    real = node.refs[0].obj.real
    hooks = {name for name, held in vars(real).items() if callable(held) and not isinstance(held, type)}
    handler = vars(real).get("_handle_tool_errors", vars(real).get("handle_tool_errors"))
    if hooks - _KNOWN_HOOKS:
        raise NotUnderstood(f"this version's ToolNode has `{min(hooks - _KNOWN_HOOKS)}`, which is not understood")
    key = vars(real).get("_messages_key") or part(vm, node, "messages_key").constant
    sent = value.where(lambda atom: type(atom) is Ref and atom.obj.cls is SentCall)
    state, messages, commands = _state_for(vm, value), new_sequence(vm, list), new_sequence(vm, list)
    whole = value.where(lambda atom: type(atom) is Ref and atom.obj.cls in (list, SentCall))
    parts = (lookup(vm, value.where(lambda a: a not in whole.atoms), constant(name)) for name in (key, "tool_call"))
    deps = inspect(vm, whole, *(each.present for each in parts)).deps
    only_sent = len(sent.options) == len(value.options)
    tools = field(vm, sent, "tool") if only_sent else vm.join(*map(vm.world.adopt, tools_of(real).values())).on(deps)
    if vm.table.wraps_users(handler) if callable(handler) else False:
        vm.fallback("the handler of tool errors is not followed", [vm.world.adopt(handler)])

    def is_message(atom: Atom) -> bool:
        return type(atom) is Ref and loaded.is_message(atom.obj.cls)

    def keep(result: Value) -> None:
        vm.each(
            result,
            is_message,
            lambda part_: changes.append(vm, messages if is_message(part_.atoms[0]) else commands, part_),
        )

    def start(call_id: Value) -> None:
        handle = tasks.spawn(vm, [state], lambda: _one_call(vm, real, tools, state, call_id), True)
        keep(field(vm, handle, tasks.RESULT))

    if _is_one_call(vm, value) or vm.host.makes_one_call(vm):
        keep(_one_call(vm, real, tools, state, field(vm, sent, "id") if only_sent else opaque(str, deps)))
    else:
        tasks.together(vm, lambda _: vm.for_each(vm.answer(types.SetOf(types.STR), deps), start))
    if vm.ended:
        return BOTTOM
    update = vm.new(dict, Cell({key: messages._replace(line=vm.line)}))
    if iterate(vm, commands).is_empty:
        return vm.join(update, messages) if any(ref.obj.cls is list for ref in value.refs) else update
    changes.append(vm, commands, update)
    return commands
