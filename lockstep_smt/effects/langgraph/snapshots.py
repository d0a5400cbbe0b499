"""The state that a node or a router is given."""

import operator
from collections.abc import Sequence

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER
from lockstep_smt.effects.domain.values import MISSING, Value
from lockstep_smt.effects.langgraph.channels import Channels
from lockstep_smt.effects.langgraph.results import Written, overwritten
from lockstep_smt.effects.python import operators
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.frontends.langgraph.wiring import Schema, Wiring
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import EMPTY, OPAQUE


def _held(vm: Machine, channels: Channels, name: str) -> Value:
    held = channels.held(name)
    order = vm.source("state", vm.graph, name, "order") if held.refs else 0
    return held._replace(deps=held.deps | vm.source("state", vm.graph, name), order=held.order | order)


def snapshot_of(vm: Machine, wiring: Wiring, channels: Channels, name: str) -> Value:
    """ABSENT is among the options if the channel may have no value."""
    if (channel := wiring.channels.get(name)) is None:
        return vm.answer()
    value = _held(vm, channels, name)
    if name in wiring.unreadable or not value.options:
        return vm.join(value, MISSING)
    value = vm.known_as(value, vm.names.term("state", vm.graph, name))
    if channel.initial is not EMPTY and channel.initial is not OPAQUE and not channel.ephemeral:
        return value
    present = vm.variable(Test(name, "present"))
    return vm.join(vm.under(value, present), vm.under(MISSING, vm.guards.negation(present)))


def _after(vm: Machine, wiring: Wiring, channels: Channels, before: Value, writes: Sequence[Written]) -> Value:
    """A router sees the channel with its own node's writes merged in."""
    channel, found, any_written = wiring.channels[writes[0].channel], [], NEVER
    for write in writes:
        value = write.value
        if channel.reducer != "last":
            adds = (
                channel.function is operator.add
                and len(writes) == 1
                and not any(overwritten(vm, a) for a in value.atoms)
            )
            if adds and value.of_classes(int) and before.of_classes(int):
                value = operators.binary(vm, "add", before, value)
            else:
                seen = inspect(vm, value, mode="kept")
                held = _held(vm, channels, channel.name)
                value = held._replace(deps=held.deps | seen.deps, order=held.order | seen.order)
        found.append(vm.under(value, write.guard))
        any_written = vm.guards.exactly_either(any_written, write.guard)
    if channel.ephemeral or channel.name in wiring.unreadable:
        found.append(
            MISSING if channel.name in wiring.unreadable else vm.under(MISSING, vm.guards.negation(any_written))
        )
    return vm.join(*found, *([vm.under(before, vm.guards.negation(any_written))] if any_written != ALWAYS else []))


def state_of(
    vm: Machine,
    wiring: Wiring,
    channels: Channels,
    schema: Schema,
    writes: Sequence[Written] = (),
    choices: int = 0,
    extra: Sequence[Value] = (),
) -> Value:
    """`writes` are the task's so far, which `choices` decided, and `extra` has the dicts that it returned."""
    fields = {}
    for name in schema.keys:
        value = snapshot_of(vm, wiring, channels, name)
        if own := [write for write in writes if write.channel == name]:
            value = _after(vm, wiring, channels, value, own).on(0 if own[0].guard == ALWAYS else choices)
        fields[name] = value
    if schema.cls is not None:
        return _instance(vm, schema.cls, fields)
    for data in extra:
        obj, cell = vm.open(data.refs[0].obj)
        others = {k: vm.join(v, MISSING).on(data.deps) for k, v in cell.fields.items() if k not in fields}
        fields |= {key: vm.join(held, fields.get(key, MISSING)) for key, held in others.items()}  # type: ignore[misc, call-overload]
    opened = [each for data in extra if not (each := vm.open(data.refs[0].obj))[1].is_closed or each[0].kind == "given"]
    return vm.new(dict, Cell(dict(fields.items()), rest=vm.join(*(held_under(vm, *each, ANY_KEY) for each in opened))))


def _instance(vm: Machine, cls: type, fields: dict[str, Value]) -> Value:
    """LangGraph builds it once for all the tasks of a step, before any of them starts. So its reads race with nothing,
    and the copies that pydantic makes are shared.
    """
    outer, vm.log, vm.sharing_copies = vm.log, Log(), True
    try:
        return vm.call(vm.world.adopt(cls), Args((), fields))
    finally:
        inner, vm.log, vm.sharing_copies = vm.log, outer, False
        inner.events = {event: held for event, held in inner.events.items() if event.kind != "reads"}
        outer.absorb(inner, vm.guards)
