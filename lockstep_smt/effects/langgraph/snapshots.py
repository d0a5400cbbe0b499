"""The state that a node or a router is given."""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Sequence

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Log, Note, record
from lockstep_smt.effects.domain.guards import ALWAYS
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import ABSENT, MISSING, Value
from lockstep_smt.effects.langgraph.channels import Channels
from lockstep_smt.effects.langgraph.results import Written, overwritten
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.conditions import branch, presence
from lockstep_smt.effects.python.containers import copy_of
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect, term_of
from lockstep_smt.effects.python.state_uses import absence
from lockstep_smt.load.langgraph.channels import why_unknowable
from lockstep_smt.load.langgraph.wiring import Schema, Wiring
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.values import EMPTY, OPAQUE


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


def merged(vm: Machine, channel: Channel, held: Value, update: Value) -> Value:
    """The channel's value after one more write. The reducer gets a copy, so that this changes nothing."""

    def reduced(part: Value) -> Value:
        if (replacement := overwritten(vm, part.atoms[0])) is not None:
            return replacement
        function = vm.world.adopt(channel.function)
        return branch(
            vm,
            presence(vm, held),
            lambda: vm.call(function, given(copy_of(vm, vm.here(held.present)), part)),
            lambda: part,
        )

    if channel.is_plain:
        return update
    return vm.each(update, lambda atom: overwritten(vm, atom) is not None and atom, reduced)


def can_merge(channel: Channel) -> bool:
    if channel.function is None:
        return channel.is_plain
    return not (channel.batch or why_unknowable(channel.function))


def _after(vm: Machine, wiring: Wiring, channels: Channels, before: Value, writes: Sequence[Written]) -> Value:
    """A router sees the channel with its own node's writes merged in."""
    channel, value, outer = wiring.channels[writes[0].channel], before, vm.state.copy()
    if channel.ephemeral or channel.name in wiring.unreadable:
        value = vm.join(value, MISSING)
    with without_events(vm):
        for write in writes if can_merge(channel) else ():
            apply = functools.partial(merged, vm, channel, value, write.value)
            value = vm.fork(
                [(write.guard, apply), (vm.guards.negation(write.guard), functools.partial(vm.here, value))], 0
            )
    if vm.ended:
        vm.state = outer
    elif can_merge(channel):
        vm.state.path = outer.path
        return vm.join(value, MISSING) if channel.name in wiring.unreadable else value
    seen, held = inspect(vm, *(write.value for write in writes), mode="kept"), _held(vm, channels, channel.name)
    return vm.join(
        held._replace(deps=held.deps | seen.deps, order=held.order | seen.order), value.where(lambda a: a is ABSENT)
    )


@contextlib.contextmanager
def without_events(vm: Machine, *kinds: str) -> Iterator[None]:
    """What the block computes counts, but not its events of these kinds; by default, none of its changes."""
    outer, vm.log = vm.log, Log()
    try:
        yield
    finally:
        inner, vm.log = vm.log, outer
        dropped = [event for event in inner.events if (event.kind in kinds if kinds else event.kind != "reads")]
        for event in dropped:
            del inner.events[event]
        outer.absorb(inner, vm.guards)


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
    if wiring.stubbed_base:
        return vm.answer()
    fields = {}
    for name in schema.keys:
        value = snapshot_of(vm, wiring, channels, name)
        if own := [write for write in writes if write.channel == name]:
            value = _after(vm, wiring, channels, value, own).on(0 if own[0].guard == ALWAYS else choices)
        fields[name] = value
    if wiring.root is not None:
        return vm.surely(fields[wiring.root])
    if schema.cls is not None:
        return _instance(vm, schema.cls, fields)
    for data in extra:
        _, cell = vm.open(data.refs[0].obj)
        others = {k: vm.join(v, MISSING).on(data.deps) for k, v in cell.fields.items() if k not in fields}
        fields |= {key: vm.join(held, fields.get(key, MISSING)) for key, held in others.items()}  # type: ignore[misc, call-overload]
    opened = [each for data in extra if not (each := vm.open(data.refs[0].obj))[1].is_closed or each[0].kind == "given"]
    return vm.new(dict, Cell(dict(fields.items()), rest=vm.join(*(held_under(vm, *each, ANY_KEY) for each in opened))))


def cleaned_by_validators(vm: Machine, wiring: Wiring, state: Value) -> tuple[str, ...]:
    """The text fields that a validator is seen to compute anew from the channel's value."""
    if len(state.refs) != 1 or (decorators := getattr(state.refs[0].obj.cls, "__pydantic_decorators__", None)) is None:
        return ()
    fields, found = vm.open(state.refs[0].obj)[1].fields, []
    for name in dict.fromkeys(name for each in decorators.field_validators.values() for name in each.info.fields):
        held, own = fields.get(name, MISSING), vm.names.term("state", vm.graph, name)
        term = term_of(vm, held) if held.only is not None and held.of_classes(str) else None
        found += [name] * (name in wiring.output_keys and term is not None and term != own and own in term.leaves)
    return tuple(found)


def _required_fields(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [each.name for each in dataclasses.fields(cls) if each.default is each.default_factory]
    return [name for name, each in getattr(cls, "model_fields", {}).items() if each.is_required()]


def _instance(vm: Machine, cls: type, fields: dict[str, Value]) -> Value:
    """LangGraph builds it once for all the tasks of a step, before any of them starts. So its reads race with nothing,
    and the copies that pydantic makes are shared.
    """
    for name in (name for name in _required_fields(cls) if name in fields):
        record(vm.log.notes, Note("lacks", name, vm.line), vm.guards, absence(vm, fields[name]), 0)
    vm.sharing_copies = True
    try:
        with without_events(vm, "reads"):
            return vm.call(vm.world.adopt(cls), Args((), fields))
    finally:
        vm.sharing_copies = False
