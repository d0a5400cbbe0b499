"""Invoking LangChain's prompts, parsers and models."""

from __future__ import annotations

from types import GenericAlias
from typing import TYPE_CHECKING

from lockstep_smt.effects.agents import turns
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import MISSING, NONE, Ref, Value, constant, opaque, reference
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.held_code import run_held_code
from lockstep_smt.effects.library.runnables import (
    CHAT_MODEL,
    PARSER,
    PROMPT,
    SERVICE,
    Structured,
    invoke,
    invoker_for,
    path_of_service,
)
from lockstep_smt.effects.python import classes, containers, operators, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def _variables(vm: Machine, prompt: Value, value: Value) -> list[Value]:
    """Of a dict, a prompt that was loaded reads only its own variables."""
    real = prompt.refs[0].obj.real
    mappings = (
        value.refs
        and all(loaded.is_subclass(ref.obj.cls, dict) for ref in value.refs)
        and len(value.refs) == len(value.options)
    )
    if real is None or not mappings or real.__dict__.get("template_format", "f-string") != "f-string":
        return [value]
    return [lookup(vm, value, constant(name)).present for name in (*real.input_variables, *real.optional_variables)]


def _kept_in(vm: Machine, prompt: Value) -> list[Value]:
    """The data and the finished messages that a loaded prompt holds."""
    cells = [vm.open(ref.obj)[1] for ref in prompt.refs if ref.obj.kind == "live"]
    return [cell.fields[name] for cell in cells for name in ("messages", "partial_variables") if name in cell.fields]


@invoker_for(PROMPT)
def prompted(vm: Machine, runnable: Value, value: Value, as_text: bool = False) -> Value:
    values = [runnable, *_variables(vm, runnable, value)]
    inside = inspect(vm, runnable, mode="kept").objects
    prompts = vm.join(*(reference(obj) for obj in inside if loaded.is_a(obj.cls, PROMPT)))
    seen = inspect(vm, *values, *_kept_in(vm, prompts))
    if deps := run_held_code(vm, prompts, value):
        seen = seen._replace(deps=seen.deps | deps, stable=False)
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


@invoker_for(PARSER)
def parsed(vm: Machine, runnable: Value, value: Value) -> Value:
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
    return from_annotation(real) if isinstance(real, type | GenericAlias) else types.ANY


@invoker_for(SERVICE)
def _model(vm: Machine, model: Value, value: Value) -> Value:
    turns.record_answer(vm, model.refs[0].obj)
    return asked(vm, model, value)


def asked(vm: Machine, model: Value, value: Value, type_: types.Type | None = None) -> Value:
    """A model of the project's own has code that runs, and its answer depends on what that returns."""
    obj = model.refs[0].obj
    path = path_of_service(vm, obj) or ""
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


@invoker_for(f"{Structured.__module__}.Structured")
def _structured(vm: Machine, runnable: Value, value: Value) -> Value:
    type_ = _schema_type(field(vm, runnable, "schema"))

    def one(model: Value) -> Value:
        obj = model.refs[0].obj if model.refs else None
        if obj is not None and path_of_service(vm, obj) is not None:
            return asked(vm, model, value, type_)
        return vm.join(
            answer := invoke(vm, model, value), classes.validated(vm, type_, inspect(vm, answer).deps)
        ).where(lambda a: a not in answer.atoms or (type(a) is Ref and a.obj.kind == "wild"))

    return vm.each(field(vm, runnable, "model"), lambda atom: atom, one)


invoker_for("langgraph.pregel.main.Pregel", "langgraph.pregel.protocol.PregelProtocol")(
    lambda vm, runnable, value: vm.host.run_graph(vm, runnable.refs[0].obj.real, value)
)
