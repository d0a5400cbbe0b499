"""Tools, and the ToolNode that runs the calls of one turn side by side."""

from __future__ import annotations

import inspect as signatures
import types as runtime
import typing
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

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
from lockstep_smt.effects.library.rules import rule
from lockstep_smt.effects.library.runnables import either_function, invoker_for, part
from lockstep_smt.effects.python import changes, classes, exceptions, fallback, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence, view
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import repeat
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_COMMAND = "langgraph.types.Command"
_KNOWN_HOOKS = {"func", "afunc", "_wrap_tool_call", "_awrap_tool_call", "_handle_tool_errors", "handle_tool_errors"}


class Execute:
    """What a `wrap_tool_call` function is given to run the call with."""


def _hints(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function, include_extras=True)
    except Exception:
        return dict(getattr(function, "__annotations__", {}))


def _name_of(mark: Any) -> str:
    return str(getattr(typing.get_origin(mark) or mark, "__name__", None) or type(mark).__name__)


def _injected(vm: Machine, name: str, hint: Any, state: Value | None) -> Value | None:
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
            Cell({**fields, "state": state, "config": vm.host.injected(vm, "config"), "tool_call_id": opaque(str)}),
        )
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
        raise NotUnderstood(
            f"`{loaded.path_of_class(cls)}` is in no table; if it only asks a service, "
            f'add `"{loaded.path_of_class(cls)}" = "service"` under [tool.lockstep-smt.libraries]'
        )
    return either_function(vm, tool, "func", "coroutine")


def run_tool(vm: Machine, tool: Value, arguments: Value | None, state: Value | None, deps: int) -> Value:
    """`arguments` are a caller's own. Without them, a model chose them."""

    def one(function: Value) -> Value:
        real = function.refs[0].obj.real
        hints, keywords = _hints(getattr(real, "__func__", real)), {}
        for each in signatures.signature(real).parameters.values():
            if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
                hint = hints.get(each.name, Any)
                if (value := _injected(vm, each.name, hint, state)) is None:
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
    result = run_tool(vm, tool, value, None, inspect(vm, value).deps)
    # Given a whole tool call, it answers with a message.
    is_call = any(ref.obj.kind == "given" or "args" in vm.open(ref.obj)[1].fields for ref in value.refs)
    return vm.join(result, _as_message(vm, result)) if is_call and result.options else result


def _any_call(vm: Machine, node: Value, state: Value, deps: int) -> Value:
    """One call of any of its tools. One that fails is answered with a message."""
    from lockstep_smt.effects.library.runnables import invoke, invoker_of

    named = lookup(vm, node, constant("_tools_by_name"))
    tools, results = (
        elements(vm, view(vm, part(vm, node, "tools_by_name") if named.may_be_absent else named, "values"))[0],
        new_sequence(vm, list),
    )

    def one(tool: Value) -> Value:
        obj = tool.refs[0].obj
        try:
            if invoker_of(vm, obj) is not _invoke_tool:
                return _as_message(vm, invoke(vm, tool, vm.answer(deps=deps)))
            return _as_message(vm, run_tool(vm, tool, None, state, deps))
        except NotUnderstood as problem:
            vm.note("unknown", f"{problem}; so it may return any Command") if "in no table" not in str(
                problem
            ) else None
            return _as_message(vm, vm.fallback(str(problem), [tool], obj.cls.__module__.partition(".")[0]))

    def call() -> None:
        if (result := vm.each(tools.on(deps), lambda atom: atom, one)).options:
            changes.append(vm, results, result)

    exceptions.handled(
        vm,
        call,
        lambda: None,
        lambda failure: changes.append(vm, results, _as_message(vm, opaque(str, failure.risk | deps))),
        True,
    )
    return lookup(vm, results, constant(-1)).present


@rule(f"{__name__}.Execute.__call__", flexible=True)
def _execute(vm: Machine, args: Args) -> Value:
    execute, request = args.positional[0], args.positional[1]
    deps = inspect(vm, field(vm, request, "tool_call")).deps
    return _any_call(vm, field(vm, execute, "node"), field(vm, request, "state"), deps)


def _one_call(vm: Machine, node: Value, state: Value, deps: int) -> Value:
    wrappers = vm.join(*(lookup(vm, node, constant(name)) for name in ("_wrap_tool_call", "_awrap_tool_call"))).where(
        lambda a: type(a) is Ref
    )
    if not wrappers.options:
        return _any_call(vm, node, state, deps)
    fields = {
        "tool_call": vm.answer(types.DictOf(types.STR, types.ANY), deps),
        "state": state,
        "tool": vm.answer(path=rows.PURE),
        "runtime": _injected(vm, "runtime", Any, state) or NONE,
    }
    request = vm.new(runtime.SimpleNamespace, Cell(dict(fields.items())))
    return _as_message(vm, tasks.awaited(vm, vm.call(wrappers, given(request, vm.new(Execute, Cell({"node": node}))))))


@invoker_for("langgraph.prebuilt.tool_node.ToolNode")
def _tool_node(vm: Machine, node: Value, value: Value) -> Value:
    """Messages make one write, in the order of the calls. Each Command makes a write of its own."""
    real = node.refs[0].obj.real
    hooks = {name for name, held in vars(real).items() if callable(held) and not isinstance(held, type)}
    handler = vars(real).get("_handle_tool_errors", vars(real).get("handle_tool_errors"))
    if hooks - _KNOWN_HOOKS:
        raise NotUnderstood(f"this version's ToolNode has `{min(hooks - _KNOWN_HOOKS)}`, which is not understood")
    key = vars(real).get("_messages_key") or part(vm, node, "messages_key").constant
    # A prebuilt agent sends each call as a task of its own, with the state beside it.
    sent = (
        lookup(vm, value, constant("tool_call")).where(lambda atom: type(atom) is Ref)
        if all(r.obj.kind == "made" for r in value.refs)
        else BOTTOM
    )
    state = field(vm, value, "state") if sent.options else value
    calls = (
        sent
        if sent.options
        else vm.join(
            value.where(lambda a: type(a) is Ref and a.obj.cls is list), lookup(vm, value, constant(key)).present
        )
    )
    deps, messages, commands = inspect(vm, calls).deps, new_sequence(vm, list), new_sequence(vm, list)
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

    if sent.options:
        keep(_one_call(vm, node, state, deps))
    else:
        tasks.together(
            vm,
            lambda _: repeat(
                vm,
                lambda: keep(
                    field(vm, tasks.spawn(vm, [state], lambda: _one_call(vm, node, state, deps), True), tasks.RESULT)
                ),
                deps,
            ),
        )
    if vm.ended:
        return BOTTOM
    update = vm.new(dict, Cell({key: messages._replace(line=vm.line)}))
    if iterate(vm, commands).is_empty:
        return vm.join(update, messages) if any(ref.obj.cls is list for ref in value.refs) else update
    changes.append(vm, commands, update)
    return commands
