"""The methods and constructors of LangChain's runnables."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, Const, Value, constant, opaque
from lockstep_smt.effects.library import models, rows
from lockstep_smt.effects.library.rules import needed, rule
from lockstep_smt.effects.library.runnables import (
    BASE,
    PARSER,
    PROMPT,
    RUNS,
    Alternatives,
    Limited,
    Structured,
    chain,
    invoke,
    invoke_callable,
    invoke_lambda,
    invoker_of,
    is_runnable,
    path_of_service,
)
from lockstep_smt.effects.python import tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MAKERS = ("__init__", "from_template", "from_messages", "from_examples")
_CONFIGURING = ("with_config", "with_retry", "with_types", "bind", "bind_tools", "configurable_fields", "partial")


def _run(vm: Machine, runnable: Value, name: str, args: Args) -> Value:
    value = (
        args.more
        if args.more.options and not args.positional
        else needed(args, 0, "inputs" if "batch" in name else "input")
    )
    options = inspect(vm, *args.dropping(1, "input", "inputs").values(), mode="kept")
    if code := rows.callbacks_in(vm, options.objects):
        vm.fallback("a runnable has callbacks of the project's, which it may call at any time", code)
    if (config := args.get(1, "config")) is not None or "context" in args.keywords:
        vm.host.passed_on(vm, config or NONE, args.keywords.get("context", NONE))
    if "batch" in name:
        return tasks.together(
            vm,
            lambda keep: for_each(
                vm,
                value,
                lambda item: keep(
                    tasks.spawn(vm, [runnable, item], lambda: invoke(vm, runnable, tasks.as_own(vm, item)), True)
                ),
            ),
        )
    result = invoke(vm, runnable, value).on(options.deps)
    if "stream" not in name or vm.ended:
        return result
    # A chunk may be any part of the result. A graph's parallel nodes give theirs as they end.
    seen = inspect(vm, result, mode="kept")
    graphs = [note.detail for note in vm.log.noted("graph") if note.line == vm.line and note.detail.has_parallel_tasks]
    chunk = rows.holding(vm, [result], seen) if vm.log.noted("graph") else result
    order = vm.source("timing", facet="chunks", line=vm.line) if graphs else 0
    return vm.new(list, Cell(rest=chunk, shape=seen.deps, order=order, repeats=True))


def _resumed(vm: Machine, args: Args) -> Value:
    return _guarded(vm, args.positional[0], args.positional[1].constant, args.dropping(2))


def _guarded(vm: Machine, runnable: Value, name: str, args: Args) -> Value:
    state = vm.state.copy()
    try:
        return vm.host.call(vm, f"runnable.{name}", runnable, args, lambda: _run(vm, runnable, name, args))
    except NotUnderstood as problem:
        vm.state = state
        return vm.fallback(str(problem), [runnable, *args.values()])


def method(vm: Machine, receiver: Value, name: str, args: Args) -> Value | None:
    """None if this is not a method of a runnable that is understood."""
    obj = receiver.refs[0].obj
    if not is_runnable(vm, obj) or (obj.kind == "named" and path_of_service(vm, obj) is None):
        return None
    if name in ("ainvoke", "abatch"):
        return tasks.deferred(vm, _resumed, args.after(receiver, constant(name)))
    if name in RUNS[:7] or (
        name in ("run", "arun", "__call__") and loaded.is_a(obj.cls, "langchain_core.tools.base.BaseTool")
    ):
        return _guarded(vm, receiver, name, args)
    if name == "with_structured_output":
        raw = args.keywords.get("include_raw", constant(False)).constant is not False
        return vm.new(Structured, Cell({"model": receiver, "schema": NONE if raw else needed(args, 0, "schema")}))
    if name == "with_fallbacks":
        return vm.new(Alternatives, Cell({"runnable": receiver, "fallbacks": needed(args, 0, "fallbacks")}))
    if name == "pipe":
        return chain(vm, receiver, *args.positional)
    if name == "bind_tools" and args.keywords.get("parallel_tool_calls", NONE).constant is False:
        return vm.new(Limited, Cell({"model": receiver})).on(inspect(vm, *args.values()).deps)
    if name in _CONFIGURING and (name != "bind" or invoker_of(vm, obj) not in (invoke_lambda, invoke_callable)):
        seen = inspect(vm, *args.values())
        if name != "bind_tools" and (code := rows.callbacks_in(vm, seen.objects)):
            vm.fallback("a runnable has callbacks of the project's, which it may call at any time", code)
        holds = any(obj.cls is None or is_container(obj) or vm.table.is_record(obj.cls) for obj in seen.objects)
        if name == "partial" and holds and loaded.is_a(obj.cls, PROMPT):
            return vm.new(obj.cls, Cell(rest=vm.join(receiver, *args.values()))).on(seen.deps)
        if name == "bind" and not seen.stable:
            vm.note("changes unseen", "a runnable is bound to something that the program changes")
        return vm.mapped(
            receiver,
            lambda atom: atom._replace(term=None) if name != "bind_tools" and type(atom) is not Const else atom,
        ).on(seen.deps)
    if loaded.is_a(obj.cls, PROMPT) and name.removeprefix("a") in ("format", "format_messages", "format_prompt"):
        values = vm.call(vm.world.adopt(dict), args)
        return models.prompted(vm, receiver, values, as_text=name.endswith("format"))
    if loaded.is_a(obj.cls, PARSER) and name in ("parse", "get_format_instructions"):
        return models.parsed(vm, receiver, args.positional[0]) if args.positional else opaque(str)
    return None


def constructed(vm: Machine, cls: Any, args: Args, maker: str = "__init__") -> Value | None:
    """A prompt or a parser that a task makes, by its class or by one of its class methods."""
    if not loaded.is_a(
        cls, PROMPT, PARSER, "langchain_core.prompts.message.BaseMessagePromptTemplate"
    ) or not cls.__module__.startswith("langchain_core."):
        return None
    if maker not in _MAKERS or rows.callbacks_in(vm, inspect(vm, *args.values(), mode="kept").objects):
        return None
    return vm.new(
        cls, Cell(tasks.packed(args) | dict(args.keywords.items()), rest=vm.join(args.more, args.more_keywords))
    )


rule(f"{BASE}.RunnableLambda")(lambda vm, args: chain(vm, needed(args, 0, "func")))
rule(f"{BASE}.RunnableSequence")(lambda vm, args: chain(vm, *args.positional))
rule(f"{BASE}.RunnableParallel")(lambda vm, args: chain(vm, vm.call(vm.world.adopt(dict), args)))
rule("langchain_core.runnables.passthrough.RunnablePassthrough")(
    lambda vm, args: (
        chain(vm, *args.values())
        if not args.values()
        else vm.fallback("`RunnablePassthrough` has a function", args.values())
    )
)
