"""Method calls in a node, on containers that may be unknown or shared."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.frontends.langgraph import adapter
from lockstep_smt.frontends.langgraph.stubs import is_stub
from lockstep_smt.inference import control, escapes, key_order, libraries, operations, outside, own_classes
from lockstep_smt.inference.unknowns import (
    COMPUTED,
    Lost,
    Many,
    Open,
    Unknown,
    derived,
    is_plain,
    part_type,
    parts_of,
    type_of,
    without_none,
)
from lockstep_smt.model import types
from lockstep_smt.model.errors import InputError, Undecided
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic.callables import DictView, Keywords, Method, keyword_table
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.values import NONE, Const, Entry, Items, Obj, Ref, Sym, Table, Value, is_set, rebuilt

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

MUTATORS = frozenset(
    {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update", "setdefault", "popitem"}
    | {"add", "discard", "difference_update", "intersection_update", "symmetric_difference_update"}
    | {"appendleft", "popleft", "extendleft", "rotate", "put", "put_nowait", "subtract", "move_to_end"}
    | {"__setitem__", "__delitem__", "__setattr__", "__iadd__", "__ior__"}
)
_HARMLESS = frozenset(
    {name for cls in (str, list, dict, set, int, float) for name in dir(cls) if name not in MUTATORS}
    | {"model_dump", "model_dump_json", "model_copy", "dict", "json", "invoke", "ainvoke"}
    | {"isoformat", "strftime", "text"}
)
_TEXT_TO_TEXT = frozenset(
    ["lower", "upper", "strip", "lstrip", "rstrip", "title", "replace", "format", "join", "casefold", "capitalize"]
)
_TEXT_TESTS = frozenset(["startswith", "endswith", "isdigit", "isalpha"])
_RUNS_A_GRAPH = ("invoke", "ainvoke", "stream", "astream", "astream_events", "batch", "abatch")
_CONFIGURES = ("with_config", "with_retry", "compile")


def change_somehow(vm: NodeMachine, target: Value, *added: Value) -> None:
    data = vm.peek(target)
    if isinstance(data, Unknown):
        operations.mutate(vm, target, data, None, *added)
    else:
        vm.use(*added, inspecting=False)
        vm.forget(target, *added)


def deep_copy(vm: NodeMachine, value: Value) -> Value:
    if isinstance(value, Ref):
        data = deep_copy(vm, value.data)
        return data if isinstance(data, Ref) else vm.new(data)
    if isinstance(value, Unknown):
        return (
            value
            if is_plain(value.type)
            else vm.new(replace(value, aliases=(), subject=None, nonnegative=False, method=None))
        )
    if isinstance(value, Many | Open):
        return replace(derived(type_of(value), value), aliases=(), fresh=False)
    return rebuilt(value, lambda part: deep_copy(vm, part))


def call(vm: NodeMachine, receiver: Value, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
    data, given = vm.peek(receiver), [*arguments, *keywords.values()]
    if name == COMPUTED:
        return outside.unfollowed(
            vm, [receiver, *given], Lost("it calls something that is chosen as it runs", vm.location)
        )
    if (result := own_classes.call(vm, receiver, name, arguments, keywords)) is not None:
        return result
    if name == "sort" and isinstance(receiver, Ref):
        vm.in_key_order.pop(receiver, None)
    is_list = isinstance(data, Items | Many | Unknown) and getattr(data, "cls", list) is list
    if name == "append" and is_list and len(given) == 1:
        operations.append(vm, receiver, given[0])
        return NONE
    if name == "extend" and is_list and len(given) == 1:
        control.extend(vm, receiver, given[0])
        return NONE
    if name == "update" and _may_be_dict(data):
        for source in (*arguments, *([keyword_table(keywords)] if keywords else [])):
            vm.merged(lambda: operations.update(vm, receiver, source))  # noqa: B023
        return NONE
    if isinstance(data, Unknown):
        result = _on_unknown(vm, receiver, data, name, arguments, keywords)
        return key_order.taken_from(vm, result, receiver) if name in ("index", "pop") else result
    if isinstance(data, Const) and name in (*_RUNS_A_GRAPH, *_CONFIGURES) and adapter.is_graph(data.value):
        return receiver if name in _CONFIGURES else _run_graph(vm, data.value, name, arguments, keywords)
    if isinstance(data, Const) and name in (*_RUNS_A_GRAPH, "run", "arun") and not is_stub(data.value):
        # A chain or a tool runs the project's functions that it wraps.
        escapes.escape(vm, [receiver, *given], through_code=True)
        if any(isinstance(part, Unknown) and part.aliases for value in given for part in parts_of(value)):
            given += map(Const, escapes.wrapped_by(data.value))
    if isinstance(data, Obj) and name in ("model_dump", "dict") and not given:
        vm.use(receiver)
        return vm.new(Table(tuple(Entry(t.TRUE, Const(key), derived(type_of(v), v)) for key, v in data.fields)))
    if isinstance(data, Many | Open) and name == "copy":
        return vm.new(data)

    def summary(_: object = None) -> Value:
        if name in ("keys", "values", "items"):
            return DictView(receiver, name)
        if name in MUTATORS:
            if name == "add" and len(given) == 1 and (is_set(data) or isinstance(data, Many)):
                operations.append(vm, receiver, given[0])
            elif not (isinstance(data, Many) and name in ("sort", "reverse")):
                change_somehow(vm, receiver, *given)
            return derived(types.ANY, receiver, *given, mode="in")
        if name == "get" and isinstance(data, Table | Open) and arguments:
            return operations.one_among(
                vm, [operations.any_item(vm, receiver, arguments[0]), *(arguments[1:] or [NONE])]
            )
        is_text = type_of(data) == types.STR and name in _TEXT_TO_TEXT
        return libraries.library_call(vm, [receiver, *given], types.STR if is_text else types.ANY)

    if vm.is_vague(receiver) or (
        isinstance(data, Const) and type(data.value) is not str and not isinstance(data.value, type)
    ):
        return summary()
    return vm.or_else(lambda: Machine.call(vm, Method(receiver, name), arguments, keywords), summary)


def _run_graph(vm: NodeMachine, graph: object, method: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """Its result has the objects of its input, and the messages in it are not all new."""
    given = [*arguments, *keywords.values()]
    first = next(iter(arguments), None) or keywords.get("input") or keywords.get("inputs") or NONE
    vm.invoked.append((graph, vm.peek(first)))
    result = replace(libraries.library_call(vm, given), fresh=False)
    if method not in ("invoke", "ainvoke") or (keys := _output_keys(graph)) is None:
        return result
    return vm.new(Table(tuple(Entry(vm.maybe(), Const(key), result) for key in keys)))


def _output_keys(graph: object) -> tuple[str, ...] | None:
    try:
        return adapter.wiring_of(graph).output_keys
    except (InputError, Undecided):
        return None


def _may_be_dict(data: Value) -> bool:
    if isinstance(data, Unknown):
        return isinstance(without_none(data.type), types.DictOf | types.Record | types.AnyType)
    return isinstance(data, Open) or (isinstance(data, Table) and data.cls is dict)


def _on_unknown(
    vm: NodeMachine, receiver: Value, data: Unknown, name: str, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    given, kind = [*arguments, *keywords.values()], without_none(data.type)
    if name in ("keys", "values", "items") and not given:
        return DictView(receiver, name)
    if name == "get" and 0 < len(arguments) < 3:
        return _get(vm, data, *arguments)
    if name in ("copy", "model_copy") and "deep" not in keywords:
        vm.use(*given)
        return vm.new(operations.copy_of(vm, data) if not given else derived(data.type, data, *given))
    if name in MUTATORS and not is_plain(kind):
        key = (
            arguments[0] if arguments and name in ("setdefault", "pop") and not isinstance(kind, types.ListOf) else None
        )
        if name == "add" and kind == types.ANY:
            return outside.unfollowed(
                vm, [receiver, *given], Lost("`add` is called on a value of unknown type", vm.location)
            )
        adds = name in ("add", "update") and isinstance(kind, types.SetOf)
        operations.mutate(vm, receiver, data, key, *given, kind="adds" if adds else "changes")
        if name in ("remove", "pop", "popitem", "popleft", "sort"):
            vm.may_raise()
        return vm.item(data, key) if key else derived(part_type(kind), data, mode="in")
    if data.lost and name not in _HARMLESS:
        return outside.unfollowed(vm, [receiver, *given], data.lost)
    if name not in _HARMLESS and kind == types.ANY:
        lost = Lost(f"the method `{name}` of a value of unknown type may change it", vm.location)
        for alias in data.aliases:
            if alias.mode != "holds":
                vm.access(alias, "changes", vm.doubt(lost))
    textual = kind in (types.STR, types.ANY)
    result = libraries.library_call(vm, [receiver, *given])
    result = replace(result, fresh=name not in ("copy", "model_copy", "model_dump", "dict") or data.fresh)
    constants = [operations.constant_key(vm.peek(argument)) for argument in arguments]
    spelt = f"{{}}.{name}({', '.join(map(repr, constants))})"
    subject = (
        operations.subject_of(vm, data, spelt) if kind == types.STR and None not in constants and not keywords else None
    )
    if textual and name in _TEXT_TESTS:
        return Sym(bool, vm.truth(Unknown(types.BOOL, subject=subject)))
    if textual and name in _TEXT_TO_TEXT:
        return Unknown(types.STR, subject=subject, origins=result.origins)
    if name == "count":
        return Unknown(types.INT, subject=subject, nonnegative=True)
    if kind == types.STR and name in ("split", "splitlines", "partition", "rpartition"):
        return Unknown(types.ListOf(types.STR), origins=result.origins)
    return result


def _get(vm: NodeMachine, data: Unknown, key: Value, default: Value = NONE) -> Value:
    name = operations.constant_key(vm.pick(key))
    if name is None or not isinstance(vm.pick(default), Const | Ref):
        return operations.one_among(vm, [vm.item(data, key), default])
    present = vm.truth(vm.compare("in", key, data))
    return vm.merged(lambda: vm.item(data, key) if vm.branch(present) else default)
