"""LangChain's runnables: chains, prompts, parsers, models and tools, and graphs that a node runs."""

from __future__ import annotations

import inspect as signatures
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from lockstep_smt.effects.agents import turns
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, NONE, Const, Ref, Value, constant, opaque, reference
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import needed, rule
from lockstep_smt.effects.python import changes, classes, conditions, containers, exceptions, operators, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import Code, user_method
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence, view
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch", "astream_events", "run", "arun", "kickoff")
_BASE = "langchain_core.runnables.base"
CHAT_MODEL = "langchain_core.language_models.chat_models.BaseChatModel"
_PROMPT, _PARSER = (
    "langchain_core.prompts.base.BasePromptTemplate",
    "langchain_core.output_parsers.base.BaseLLMOutputParser",
)
_CONFIGURING = ("with_config", "with_retry", "with_types", "bind", "bind_tools", "configurable_fields", "partial")
_INJECTED = ("config", "store", "writer", "runtime")
Invoke = Callable[["Machine", Value, Value], Value]
F = TypeVar("F", bound=Invoke)
_INVOKERS: dict[str, Invoke] = {}


class Chain:
    """Steps that a task joined with `|`."""


class Structured:
    """A model with a schema for its answers."""


class Limited:
    """A model that is told to make one tool call at most."""


class Alternatives:
    """A runnable and its fallbacks."""


def invoker_for(*paths: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        _INVOKERS.update(dict.fromkeys(paths, function))
        return function

    return register


def part(vm: Machine, runnable: Value, name: str) -> Value:
    """A field that the library is expected to keep. If it does not, nothing is guessed."""
    found = lookup(vm, runnable, constant(name))
    if found.may_be_absent:
        raise NotUnderstood(f"`{runnable.refs[0].obj.cls.__name__}` has no `{name}` in this version of its library")
    return found


def is_runnable(vm: Machine, obj: Obj) -> bool:
    if obj.kind == "named":
        return (row := vm.table.row(obj.path)) is None or row.kind in ("service", "stateful")
    return obj.cls in (Chain, Structured, Limited, Alternatives) or loaded.is_a(obj.cls, f"{_BASE}.Runnable")


def chain(vm: Machine, *steps: Value) -> Value:
    return vm.new(Chain, Cell(dict(enumerate(steps))))


def _parameters(obj: Obj) -> dict[str, bool]:
    """Its parameters by name, each with whether it needs an argument."""
    if isinstance(obj.real, Code) and hasattr(node := obj.real.node, "args"):
        return {each.arg: False for each in (*node.args.args, *node.args.kwonlyargs)}
    try:
        found = signatures.signature(obj.real).parameters.values()
    except (TypeError, ValueError):
        return {}
    return {
        each.name: each.default is each.empty
        for each in found
        if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)
    }


def call_as_runnable(
    vm: Machine, function: Value, value: Value, keywords: dict[str, Value], injected: Any = ("config",)
) -> Value:
    """A generator's chunks are added up where they can be, else the last counts. A runnable that it returns runs."""

    def one(callee: Value) -> Value:
        names = list(_parameters(callee.refs[0].obj))[1:] if callee.refs else []
        extra = {name: vm.host.injected(vm, name) for name in names if name in injected and name not in keywords}
        return (
            tasks.awaited(vm, result)
            if (result := vm.call(callee, Args((value,), {**extra, **keywords}))).refs
            else result
        )

    def finished(result: Value) -> Value:
        obj = result.refs[0].obj if result.refs else None
        if obj is not None and obj.cls is Iterator:
            chunks = containers.sequence_of(vm, list, result)
            last = conditions.or_default(vm, lookup(vm, chunks, constant(-1)), NONE)
            addable = any(ref.obj.cls is not dict and conditions.is_container(ref.obj) for ref in last.refs) or any(
                a.cls is str for a in last.atoms if type(a) is Const
            )
            return (
                vm.join(last, operators.binary(vm, "add", elements(vm, chunks)[0], last))
                if addable and len(iterate(vm, chunks).entries or "many") > 1
                else last
            )
        return invoke(vm, result, value) if obj is not None and obj.kind != "named" and is_runnable(vm, obj) else result

    result = vm.each(function, lambda atom: atom, one)
    return vm.each(
        result,
        lambda atom: (
            type(atom) is Ref
            and (atom.obj.cls is Iterator or (atom.obj.kind != "named" and is_runnable(vm, atom.obj)))
            and atom.obj
        ),
        finished,
    )


def either_function(vm: Machine, holder: Value, sync: str, other: str) -> Value:
    """The one for `invoke` and the one for `ainvoke`, unless the library derived the second from the first."""
    first, second = (lookup(vm, holder, constant(name)).where(lambda atom: type(atom) is Ref) for name in (sync, other))
    written = second.where(
        lambda ref: (
            type(ref) is Ref
            and (ref.obj.kind == "made" or vm.table.is_followed(getattr(ref.obj.real, "__func__", ref.obj.real)))
        )
    )
    found = vm.join(first, written) if first.options else second
    if not found.options:
        raise NotUnderstood("a runnable's function was not found")
    return found


def _keywords(vm: Machine, holder: Value, name: str) -> dict[str, Value]:
    mapping = part(vm, holder, name)
    return {str(key): field(vm, mapping, key) for ref in mapping.refs for key in vm.open(ref.obj)[1].fields}


@invoker_for(f"{_BASE}.RunnableLambda")
def _lambda(vm: Machine, runnable: Value, value: Value, **keywords: Value) -> Value:
    return call_as_runnable(vm, either_function(vm, runnable, "func", "afunc"), value, keywords)


@invoker_for("langgraph._internal._runnable.RunnableCallable")
def _callable(vm: Machine, runnable: Value, value: Value, **keywords: Value) -> Value:
    accepted = list(_keywords(vm, runnable, "func_accepts"))
    function = either_function(vm, runnable, "func", "afunc")
    return call_as_runnable(vm, function, value, {**_keywords(vm, runnable, "kwargs"), **keywords}, accepted)


@invoker_for(f"{_BASE}.RunnableBindingBase")
def _bound(vm: Machine, runnable: Value, value: Value) -> Value:
    if iterate(vm, part(vm, runnable, "config_factories")).entries != []:
        raise NotUnderstood("a runnable has listeners, or changes its config as it runs")
    inner, keywords = part(vm, runnable, "bound"), _keywords(vm, runnable, "kwargs")
    if code := rows.callbacks_in(vm, inspect(vm, part(vm, runnable, "config"), mode="kept").objects):
        vm.fallback("a runnable has callbacks of the project's, which it may call at any time", code)
    invoker = invoker_of(vm, inner.refs[0].obj) if len(inner.refs) == 1 else None
    with turns.limited(vm, turns.limits_calls(getattr(runnable.refs[0].obj.real, "kwargs", None))):
        return invoker(vm, inner, value, **keywords) if invoker in (_lambda, _callable) else invoke(vm, inner, value)


@invoker_for(f"{__name__}.Limited")
def _limited(vm: Machine, runnable: Value, value: Value) -> Value:
    with turns.limited(vm, True):
        return invoke(vm, field(vm, runnable, "model"), value)


def _in_turn(vm: Machine, steps: list[Value], value: Value) -> Value:
    for step in steps:
        value = invoke(vm, step, value) if value.options else value
    return value


@invoker_for(f"{_BASE}.RunnableSequence")
def _sequence(vm: Machine, runnable: Value, value: Value) -> Value:
    middle = iterate(vm, part(vm, runnable, "middle")).entries
    if middle is None:
        raise NotUnderstood("the steps of a chain are changed as it runs")
    return _in_turn(vm, [part(vm, runnable, "first"), *middle, part(vm, runnable, "last")], value)


@invoker_for(f"{__name__}.Chain")
def _chained(vm: Machine, runnable: Value, value: Value) -> Value:
    return _in_turn(vm, [field(vm, runnable, key) for key in vm.open(runnable.refs[0].obj)[1].fields], value)


def side_by_side(vm: Machine, steps: Value, value: Value) -> Value:
    built = vm.new(dict)

    def start(keep: Callable[[Value], None], pair: Value) -> None:
        step = field(vm, pair, 1)
        keep(handle := tasks.spawn(vm, [step, value], lambda: invoke(vm, step, value), True))
        changes.store(vm, built, field(vm, pair, 0), field(vm, handle, tasks.RESULT))

    tasks.together(vm, lambda keep: for_each(vm, view(vm, steps, "items"), lambda pair: start(keep, pair)))
    return built


invoker_for(f"{_BASE}.RunnableParallel")(
    lambda vm, runnable, value: side_by_side(vm, part(vm, runnable, "steps__"), value)
)


@invoker_for("langchain_core.runnables.passthrough.RunnablePassthrough")
def _passed(vm: Machine, runnable: Value, value: Value) -> Value:
    for function in (
        lookup(vm, runnable, constant(name)).where(lambda a: type(a) is Ref) for name in ("func", "afunc")
    ):
        if function.options:
            call_as_runnable(vm, function, value, {})
    return value


@invoker_for("langchain_core.runnables.passthrough.RunnableAssign")
def _assigned(vm: Machine, runnable: Value, value: Value) -> Value:
    return operators.binary(vm, "or", value, invoke(vm, part(vm, runnable, "mapper"), value))


def _first_that_works(vm: Machine, first: Value, others: Value, value: Value) -> Value:
    """What the first did before it failed stays done."""
    results = new_sequence(vm, list)

    def run(runnable: Value) -> None:
        if (result := invoke(vm, runnable, value)).options:
            changes.append(vm, results, result)

    exceptions.handled(vm, lambda: run(first), lambda: None, lambda _: for_each(vm, others, run), False)
    return lookup(vm, results, constant(-1)).present if not vm.ended else BOTTOM


@invoker_for("langchain_core.runnables.fallbacks.RunnableWithFallbacks", f"{__name__}.Alternatives")
def _with_fallbacks(vm: Machine, runnable: Value, value: Value) -> Value:
    return _first_that_works(vm, part(vm, runnable, "runnable"), part(vm, runnable, "fallbacks"), value)


@invoker_for("langchain_core.runnables.branch.RunnableBranch")
def _branched(vm: Machine, runnable: Value, value: Value) -> Value:
    def from_(branches: list[Value]) -> Value:
        if not branches:
            return invoke(vm, part(vm, runnable, "default"), value)
        test = invoke(vm, field(vm, branches[0], 0), value)
        return conditions.branch(
            vm, test, lambda: invoke(vm, field(vm, branches[0], 1), value), lambda: from_(branches[1:])
        )

    return from_(iterate(vm, part(vm, runnable, "branches")).entries or [])


def _variables(vm: Machine, prompt: Value, value: Value) -> list[Value]:
    """Of a dict, a prompt that was loaded reads only its own variables."""
    real = prompt.refs[0].obj.real
    if real is not None and any(callable(held) for held in real.partial_variables.values()):
        raise NotUnderstood("a prompt has a function among its variables")
    mappings = (
        value.refs
        and all(loaded.is_subclass(ref.obj.cls, dict) for ref in value.refs)
        and len(value.refs) == len(value.options)
    )
    if real is None or not mappings or real.__dict__.get("template_format", "f-string") != "f-string":
        return [value]
    return [lookup(vm, value, constant(name)).present for name in (*real.input_variables, *real.optional_variables)]


@invoker_for(_PROMPT)
def _prompt(vm: Machine, runnable: Value, value: Value, as_text: bool = False) -> Value:
    values = [runnable, *_variables(vm, runnable, value)]
    seen = inspect(vm, *values)
    term = rows.request(vm, "prompt", values, (), seen)
    vm.may_raise(seen.deps)
    if as_text:
        return opaque(str, seen.deps, term)
    # The messages of a placeholder are passed on as they are.
    messages = [reference(obj) for obj in seen.objects if loaded.is_message(obj.cls)]
    made = rows.result(vm, "list[Any]", term, seen.deps)
    return (
        made
        if not messages
        else containers.sequence_of(
            vm, list, new_sequence(vm, list, vm.join(*messages, elements(vm, made)[0], MISSING))
        ).on(seen.deps)
    )


@invoker_for(_PARSER)
def _parser(vm: Machine, runnable: Value, value: Value) -> Value:
    cls = runnable.refs[0].obj.cls
    if user_method(vm, cls, "parse"):
        return vm.call_method(runnable, "parse", given(operators.computed(vm, "message.text", str, value)))
    if not cls.__module__.startswith("langchain_core.output_parsers"):
        raise NotUnderstood(f"the parser `{cls.__name__}` is not understood")
    if loaded.is_a(cls, "langchain_core.output_parsers.string.StrOutputParser"):
        return operators.computed(vm, "message.text", str, value)
    schema = lookup(vm, runnable, constant("pydantic_object")) if "Pydantic" in cls.__name__ else MISSING
    vm.may_raise(deps := inspect(vm, value).deps)
    return classes.validated(vm, _schema_type(schema), deps, rows.PURE)


def _schema_type(schema: Value) -> types.Type:
    real = schema.only.obj.real if type(schema.only) is Ref else None
    return from_annotation(real) if isinstance(real, type) else types.ANY


def _path_of_service(vm: Machine, obj: Obj) -> str | None:
    row = vm.table.row(obj.path) if obj.kind == "named" else vm.table.row_of_class(obj.cls)
    return (obj.path or loaded.path_of_class(obj.cls)) if row is not None and row.kind == "service" else None


def _model(vm: Machine, model: Value, value: Value) -> Value:
    turns.record_answer(vm, model.refs[0].obj)
    return asked(vm, model, value)


def asked(vm: Machine, model: Value, value: Value, type_: types.Type | None = None) -> Value:
    """A model of the project's own has code that runs, and its answer depends on what that returns."""
    obj = model.refs[0].obj
    path = _path_of_service(vm, obj) or ""
    hooks = [
        name
        for name in ("_generate", "_agenerate", "_call", "_acall", "_stream", "_astream", "_get_relevant_documents")
        if user_method(vm, obj.cls, name)
    ]
    term, deps = rows.asked_of(vm, path, None if hooks else model, given(value))
    marks, vm.marks = vm.marks, vm.marks | {turns.ANSWERING}
    for name in hooks:
        messages = vm.answer(
            types.ListOf(loaded.message_type())
            if name != "_get_relevant_documents" and loaded.is_a(obj.cls, CHAT_MODEL)
            else types.STR,
            deps,
        )
        result = vm.sometimes(
            lambda: tasks.awaited(
                vm,
                vm.call_method(
                    model,
                    name,  # noqa: B023
                    Args((messages,), more_keywords=vm.new(dict, Cell({"run_manager": NONE, "stop": NONE}))),  # noqa: B023
                ),
            )
        )
        deps |= (
            inspect(
                vm, containers.sequence_of(vm, list, result) if "stream" in name and result.options else result
            ).deps
            | model.deps
        )
    vm.marks = marks
    row = vm.table.row(obj.path) if obj.kind == "named" else vm.table.row_of_class(obj.cls)
    if not hooks and row is not None:
        vm.note("service", row.pattern if obj.kind == "named" else path)
    chats = "chat" in path.lower() or loaded.is_a(obj.cls, CHAT_MODEL)
    usual = (
        loaded.message_type()
        if chats
        else types.STR
        if loaded.is_a(obj.cls, "langchain_core.language_models.llms.BaseLLM")
        else types.ANY
    )
    return classes.validated(vm, type_ or usual, deps, path, None if hooks else term)


@invoker_for(f"{__name__}.Structured")
def _structured(vm: Machine, runnable: Value, value: Value) -> Value:
    type_ = _schema_type(field(vm, runnable, "schema"))

    def one(model: Value) -> Value:
        obj = model.refs[0].obj if model.refs else None
        if obj is not None and _path_of_service(vm, obj) is not None:
            return asked(vm, model, value, type_)
        return vm.join(
            answer := invoke(vm, model, value), classes.validated(vm, type_, inspect(vm, answer).deps)
        ).where(lambda a: a not in answer.atoms or (type(a) is Ref and a.obj.kind == "wild"))

    return vm.each(field(vm, runnable, "model"), lambda atom: atom, one)


invoker_for("langgraph.pregel.main.Pregel", "langgraph.pregel.protocol.PregelProtocol")(
    lambda vm, runnable, value: vm.host.run_graph(vm, runnable.refs[0].obj.real, value)
)


def invoker_of(vm: Machine, obj: Obj) -> Invoke | None:
    if _path_of_service(vm, obj) is not None and not loaded.is_a(obj.cls, f"{_BASE}.RunnableBindingBase"):
        return _model
    for base in getattr(obj.cls, "__mro__", ()):
        if (invoker := _INVOKERS.get(loaded.path_of_class(base))) is not None:
            return invoker
        # A class that runs in a way of its own is not its base class.
        if vars(base).keys() & {"invoke", "ainvoke", "_func", "_afunc", "_run_one"} and not base.__module__.startswith(
            (
                "langchain_core.prompts",
                "langchain_core.output_parsers",
                "langchain_core.tools",
                "langchain_core.runnables.retry",
                "langchain_core.language_models",
            )
        ):
            return None
    return None


def invoke(vm: Machine, runnable: Value, value: Value) -> Value:
    """As a step of a chain, where a function or a dict of steps will do too."""

    def one(step: Value) -> Value:
        if not step.refs:
            return vm.fail()
        obj = step.refs[0].obj
        if user_method(vm, obj.cls, "invoke"):
            return vm.call_method(step, "invoke", given(value, vm.host.injected(vm, "config")))
        if (invoker := invoker_of(vm, obj)) is not None:
            return invoker(vm, step, value)
        if obj.cls is dict:
            return side_by_side(vm, step, value)
        if obj.kind in ("named", "wild") or obj.cls is None:
            return vm.call_method(step, "invoke", given(value))
        if is_runnable(vm, obj):
            row = vm.table.row_of_class(obj.cls)
            if row is not None and row.kind == "stateful":
                return rows.stateful(vm, row, f"{loaded.path_of_class(obj.cls)}.invoke", step, given(value))
            raise NotUnderstood(f"the runnable `{obj.cls.__name__}` is not understood")
        return call_as_runnable(vm, step, value, {})

    return vm.each(runnable, lambda atom: type(atom) is Ref and atom.obj, one)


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
    if not is_runnable(vm, obj) or (obj.kind == "named" and _path_of_service(vm, obj) is None):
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
    if name in _CONFIGURING and (name != "bind" or invoker_of(vm, obj) not in (_lambda, _callable)):
        seen = inspect(vm, *args.values())
        if name != "bind_tools" and (code := rows.callbacks_in(vm, seen.objects)):
            vm.fallback("a runnable has callbacks of the project's, which it may call at any time", code)
        return vm.mapped(
            receiver,
            lambda atom: atom._replace(term=None) if name != "bind_tools" and type(atom) is not Const else atom,
        ).on(seen.deps)
    if loaded.is_a(obj.cls, _PROMPT) and name.removeprefix("a") in ("format", "format_messages", "format_prompt"):
        values = vm.call(vm.world.adopt(dict), args)
        return _prompt(vm, receiver, values, as_text=name.endswith("format"))
    if loaded.is_a(obj.cls, _PARSER) and name in ("parse", "get_format_instructions"):
        return _parser(vm, receiver, args.positional[0]) if args.positional else opaque(str)
    return None


def constructed(vm: Machine, cls: Any, args: Args) -> Value | None:
    """A prompt or a parser that a task makes, by its class or by one of its class methods."""
    if not loaded.is_a(
        cls, _PROMPT, _PARSER, "langchain_core.prompts.message.BaseMessagePromptTemplate"
    ) or not cls.__module__.startswith("langchain_core."):
        return None
    if rows.callbacks_in(vm, inspect(vm, *args.values(), mode="kept").objects):
        return None
    return vm.new(
        cls, Cell(tasks.packed(args) | dict(args.keywords.items()), rest=vm.join(args.more, args.more_keywords))
    )


rule(f"{_BASE}.RunnableLambda")(lambda vm, args: chain(vm, needed(args, 0, "func")))
rule(f"{_BASE}.RunnableSequence")(lambda vm, args: chain(vm, *args.positional))
rule(f"{_BASE}.RunnableParallel")(lambda vm, args: chain(vm, vm.call(vm.world.adopt(dict), args)))
rule("langchain_core.runnables.passthrough.RunnablePassthrough")(
    lambda vm, args: (
        chain(vm, *args.values())
        if not args.values()
        else vm.fallback("`RunnablePassthrough` has a function", args.values())
    )
)
