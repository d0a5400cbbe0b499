"""What a node can ask of LangGraph: Commands and Sends, pauses, the Store, and writes that are not returned."""

from __future__ import annotations

import types as runtime
from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, NONE, NOTHING, Ref, Value, constant, opaque, reference
from lockstep_smt.effects.domain.world import STORE
from lockstep_smt.effects.library.rules import Rule, needed, only, rule
from lockstep_smt.effects.python import changes, conditions, operators, tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import held_under, lookup
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_STORE = "langgraph.store.base.BaseStore"


@rule("langgraph.types.Send")
def _send(vm: Machine, args: Args) -> Value:
    from langgraph.types import Send

    only(args, 2, "node", "arg")
    return vm.new(Send, Cell({"node": needed(args, 0, "node"), "arg": needed(args, 1, "arg")._replace(line=vm.line)}))


@rule("langgraph.errors.ParentCommand")
def _parent_command(vm: Machine, args: Args) -> Value:
    vm.escape(command := needed(args, 0, "command"))
    vm.note("leaves", vm.published(command))
    return vm.new(Exception, Cell({"args": command}))


@rule("langgraph.types.interrupt")
def _interrupt(vm: Machine, args: Args) -> Value:
    """What it is given is part of what the graph returns at the pause."""
    seen = inspect(vm, *args.values(), mode="compared")
    vm.note("pauses", deps=seen.deps)
    vm.note("asks", vm.strand is not None)
    return vm.answer()


for _name, _part in {"get_config": "config", "get_store": "store", "get_stream_writer": "writer"}.items():
    rule(f"langgraph.config.{_name}")(lambda vm, args, part=_part: vm.host.injected(vm, part))
rule("langgraph.runtime.get_runtime")(lambda vm, args: vm.host.injected(vm, "runtime"))


def _push(vm: Machine, channel: Value, value: Value) -> None:
    vm.escape(value)
    for atom in (atom for atom in channel.atoms if atom != NOTHING):
        vm.note("pushes", (terms.key_of(atom), vm.published(value)), inspect(vm, value, channel, mode="compared").deps)


@rule("langgraph.graph.message.push_message")
def _push_message(vm: Machine, args: Args) -> Value:
    _push(vm, args.keywords.get("state_key", constant("messages")), needed(args, 0, "message"))
    return needed(args, 0, "message")


@rule("langgraph.graph.ui.{push_ui_message,delete_ui_message}")
def _push_ui(vm: Machine, args: Args) -> Value:
    deps = inspect(vm, *args.values()).deps
    fields: dict[Hashable, Value] = {
        "type": constant("ui"),
        "id": args.keywords.get("id") or opaque(str),
        "name": needed(args, 0, "name"),
        "props": vm.answer(types.DictOf(types.STR, types.STR), deps),
    }
    _push(vm, args.keywords.get("state_key", constant("ui")), message := vm.new(dict, Cell(fields)))
    return message


def _item_key(vm: Machine, namespace: Value, *rest: Value) -> Value:
    entries = iterate(vm, namespace).entries
    known = entries is not None and not any(entry.may_be_absent for entry in entries)
    parts = [*(entries or ())] if known else [opaque(str, inspect(vm, namespace).deps)]
    return operators.formatted(vm, [piece for part in (*parts, *rest) for piece in (constant("/"), part)][1:])


def _item(vm: Machine, value: Value, deps: int) -> Value:
    fields: dict[Hashable, Value] = {
        "value": value,
        "key": opaque(str, deps),
        "namespace": vm.answer(types.ListOf(types.STR, tuple), deps),
    }
    fields |= {name: vm.answer(deps=deps, path="<pure>") for name in ("created_at", "updated_at", "score")}
    return vm.new(runtime.SimpleNamespace, Cell(fields))


def _put(vm: Machine, args: Args) -> Value:
    store, key = reference(vm.world.kept(STORE)), _item_key(vm, needed(args, 1, "namespace"), needed(args, 2, "key"))
    value = args.get(3, "value")
    if value is None or NOTHING in value.atoms:
        changes.remove(vm, store, key)
    if value is not None:
        changes.store(vm, store, key, value.on(inspect(vm, value, mode="compared").deps))
    return NONE


def _get(vm: Machine, args: Args) -> Value:
    found = lookup(
        vm, reference(vm.world.kept(STORE)), _item_key(vm, needed(args, 1, "namespace"), needed(args, 2, "key"))
    )
    return conditions.branch(
        vm, conditions.presence(vm, found), lambda: _item(vm, vm.here(found.present), found.deps), lambda: NONE
    )


def _search(vm: Machine, args: Args) -> Value:
    """Items come in the order in which they were put. Only so many are returned, unless a limit is given."""
    store, prefix = Ref(vm.world.kept(STORE)), args.get(1, "namespace_prefix")
    keys = (
        [terms.key_of(atom) for atom in operators.formatted(vm, [_item_key(vm, prefix), opaque(str)]).atoms]
        if prefix
        else [ANY_KEY]
    )
    deps, order, held = inspect(vm, *args.values()[1:]).deps, 0, BOTTOM
    for key in keys:
        deps |= read(vm, store, key, "value")
        order |= read(vm, store, key, "order")
        held = vm.join(held, held_under(vm, *vm.open(store.obj), key))
    changes.append(vm, items := new_sequence(vm, list), _item(vm, held.on(deps), deps), many=True)
    changes.change(vm, items, "reorders", lambda _, cell: cell._replace(order=order, shape=deps, repeats=True))
    return items


def _later(now: Rule) -> Rule:
    return lambda vm, args: tasks.deferred(vm, now, args)


for _name, _rule in {"put": _put, "delete": _put, "get": _get, "search": _search}.items():
    rule(f"{_STORE}.{_name}")(_rule)
    rule(f"{_STORE}.a{_name}")(_later(_rule))
