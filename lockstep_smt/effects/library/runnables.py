"""Invoking LangChain's runnables: functions, chains and branches, and graphs that a node runs."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import TYPE_CHECKING, Any, TypeVar

from lockstep_smt.effects.agents import turns
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Const, Ref, Value, constant
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.stateful import stateful
from lockstep_smt.effects.python import changes, conditions, containers, exceptions, operators, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import Code, user_method
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence, view
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, is_changed
from lockstep_smt.support.reflection import path_of_class
from lockstep_smt.support.signatures import signature_of

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RUNS = ("invoke", "ainvoke", "stream", "astream", "batch", "abatch", "astream_events", "run", "arun", "kickoff")
BASE = "langchain_core.runnables.base"
CHAT_MODEL = "langchain_core.language_models.chat_models.BaseChatModel"
PROMPT, PARSER = (
    "langchain_core.prompts.base.BasePromptTemplate",
    "langchain_core.output_parsers.base.BaseLLMOutputParser",
)
SERVICE = "<a model that the table lists>"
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
    return loaded.is_a(obj.cls, f"{BASE}.Runnable") or (obj.kind == "made" and loaded.is_a(obj.cls, *_INVOKERS))


def chain(vm: Machine, *steps: Value) -> Value:
    return vm.new(Chain, Cell(dict(enumerate(steps))))


def _parameters(obj: Obj) -> dict[str, bool]:
    """Its parameters by name, each with whether it needs an argument."""
    if isinstance(obj.real, Code) and hasattr(node := obj.real.node, "args"):
        return {each.arg: False for each in (*node.args.args, *node.args.kwonlyargs)}
    try:
        found = signature_of(obj.real).parameters.values()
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
        names = list(_parameters(callee.refs[0].obj))[1:] if callee.refs and injected else []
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


@invoker_for(f"{BASE}.RunnableLambda")
def invoke_lambda(vm: Machine, runnable: Value, value: Value, **keywords: Value) -> Value:
    return call_as_runnable(vm, either_function(vm, runnable, "func", "afunc"), value, keywords)


@invoker_for("langgraph._internal._runnable.RunnableCallable")
def invoke_callable(vm: Machine, runnable: Value, value: Value, **keywords: Value) -> Value:
    real = runnable.refs[0].obj.real
    is_plain = type(getattr(real, "func", None)) is FunctionType and type(real.afunc) is functools.partial
    if is_plain and not (real.kwargs or is_changed(vm, runnable.refs[0].obj)) and hasattr(real, "func_accepts"):
        # As nearly every node is, so it is worth not reading the rest of the object.
        return call_as_runnable(vm, vm.world.adopt(real.func), value, keywords, list(real.func_accepts))
    accepted = list(_keywords(vm, runnable, "func_accepts"))
    function = either_function(vm, runnable, "func", "afunc")
    return call_as_runnable(vm, function, value, {**_keywords(vm, runnable, "kwargs"), **keywords}, accepted)


@invoker_for(f"{BASE}.RunnableBindingBase")
def _bound(vm: Machine, runnable: Value, value: Value) -> Value:
    if iterate(vm, part(vm, runnable, "config_factories")).entries != []:
        raise NotUnderstood("a runnable has listeners, or changes its config as it runs")
    inner, keywords = part(vm, runnable, "bound"), _keywords(vm, runnable, "kwargs")
    if code := rows.callbacks_in(vm, inspect(vm, part(vm, runnable, "config"), mode="kept").objects):
        vm.fallback("a runnable has callbacks of the project's, which it may call at any time", code)
    invoker = invoker_of(vm, inner.refs[0].obj) if len(inner.refs) == 1 else None
    with turns.limited(vm, turns.limits_calls(getattr(runnable.refs[0].obj.real, "kwargs", None))):
        return (
            invoker(vm, inner, value, **keywords)
            if invoker in (invoke_lambda, invoke_callable)
            else invoke(vm, inner, value)
        )


@invoker_for(f"{__name__}.Limited")
def _limited(vm: Machine, runnable: Value, value: Value) -> Value:
    with turns.limited(vm, True):
        return invoke(vm, field(vm, runnable, "model"), value)


def _in_turn(vm: Machine, steps: list[Value], value: Value) -> Value:
    for step in steps:
        value = invoke(vm, step, value) if value.options else value
    return value


@invoker_for(f"{BASE}.RunnableSequence")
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


invoker_for(f"{BASE}.RunnableParallel")(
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


def path_of_service(vm: Machine, obj: Obj) -> str | None:
    row = vm.table.row(obj.path) if obj.kind == "named" else vm.table.row_of_class(obj.cls)
    return (obj.path or path_of_class(obj.cls)) if row is not None and row.kind == "service" else None


def invoker_of(vm: Machine, obj: Obj) -> Invoke | None:
    if path_of_service(vm, obj) is not None and not loaded.is_a(obj.cls, f"{BASE}.RunnableBindingBase"):
        return _INVOKERS[SERVICE]
    for base in getattr(obj.cls, "__mro__", ()):
        if (invoker := _INVOKERS.get(path_of_class(base))) is not None:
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
                return stateful(vm, row, f"{path_of_class(obj.cls)}.invoke", step, given(value))
            raise NotUnderstood(f"the runnable `{obj.cls.__name__}` is not understood")
        return call_as_runnable(vm, step, value, {})

    return vm.each(runnable, lambda atom: type(atom) is Ref and atom.obj, one)
