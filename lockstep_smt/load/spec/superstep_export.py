"""Write a superstep graph as a spec. What a spec cannot name is widened, so its proof still covers the graph."""

import contextlib
import dataclasses
import json
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

from lockstep_smt.load.spec.channels import convert_literal, unmet_need
from lockstep_smt.load.spec.conditions import spell_condition
from lockstep_smt.load.spec.references import reference_to
from lockstep_smt.load.spec.supersteps import templates_of
from lockstep_smt.load.spec.widening import nameable
from lockstep_smt.model.graph import Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.types import ANY
from lockstep_smt.model.values import EMPTY, OPAQUE, Marker, to_json, to_source
from lockstep_smt.notation.annotations import parameter_types
from lockstep_smt.support.misfits import Misfit

_Entry = dict[str, Any]


def superstep_spec(graph: Graph, folder: Path | None) -> _Entry:
    channels = {name: _ChannelWriter(channel, folder) for name, channel in graph.channels.items()}
    return {
        "name": graph.name,
        "semantics": "superstep",
        **_changed(dependencies=(graph.dependencies, "derived")),
        "channels": {name: channel.entry() for name, channel in channels.items()},
        "agents": [_agent(agent, channels, folder) for agent in graph.agents],
        "edges": [list(edge) for edge in graph.edges],
        **_changed(
            orderings=([list(ordering) for ordering in graph.orderings], []),
            entry=(None if graph.entry is None else list(graph.entry), None),
            outputs=(None if graph.outputs is None else list(graph.outputs), None),
            turns=(graph.turns, False),
            assumptions=(list(graph.assumptions), []),
        ),
    }


def _changed(**keys: tuple[Any, Any]) -> _Entry:
    """The keys whose value, given with its default, is not the default."""
    return {key: value for key, (value, default) in keys.items() if value != default}


class _ChannelWriter:
    def __init__(self, channel: Channel, folder: Path | None) -> None:
        reducer, names = (channel.reducer, {}) if channel.function is None else reference_to(channel, folder)
        self._names: Mapping[str, Any] = names
        self._channel = dataclasses.replace(
            channel,
            reducer=reducer,
            type=nameable(channel.type, names),
            held_type=nameable(channel.held, names),
            update_type=nameable(channel.written, names),
        )

    def entry(self) -> _Entry:
        channel = self._channel
        plain = channel.function is None and channel.is_plain
        entry = _changed(reducer=(channel.reducer, "last"))
        if not (plain and channel.type == ANY) and not unmet_need(channel.reducer, channel.type):
            entry["type"] = str(channel.type)
        # Two different annotations would otherwise set these.
        annotated = channel.function is not None and len({*parameter_types(channel.function), None}) == 3
        if annotated or not channel.held == channel.written == channel.type:
            entry |= {"held_type": str(channel.held), "update_type": str(channel.written)}
        if initial := self.as_json(channel.initial):
            entry["initial"] = initial[0]
        elif channel.initial is EMPTY:
            entry["starts"] = "empty"
        elif not plain:
            entry["starts"] = "unknown"
        return entry | _changed(
            guarded=(channel.guarded, True),
            ephemeral=(channel.ephemeral, False),
            takes_input=(channel.takes_input, False),
            outside=(channel.outside, False),
            keeps_ids=(channel.keeps_ids, True),
        )

    def as_json(self, value: Any) -> list[Any]:
        """The JSON value that loads back as this one, in a list, or an empty list."""
        with contextlib.suppress(Misfit):
            if not isinstance(value, Marker):
                data = json.loads(json.dumps(to_json(value)))
                loaded = convert_literal(data, self._channel, ())
                if loaded == value and to_source(loaded) == to_source(value):
                    return [data]
        return []

    def short(self, write: Write) -> Any:
        """The write as an item of `writes`, or None if it needs `updates`."""
        if write.when is not True or write.overwrite or (write.keys, write.apart, write.formula) != (None,) * 3:
            return None
        if write.opaque:
            return write.channel if write.shape is OPAQUE else None
        return {write.channel: data[0]} if (data := self.as_json(write.value)) else None

    def long(self, write: Write) -> _Entry:
        template = write.shape if write.opaque else write.value
        value = None if template is OPAQUE else templates_of(self._channel, self._names).spell(template)
        return {"channel": write.channel} | _changed(
            value=(value, None),
            when=(spell_condition(write.when), True),
            overwrite=(write.overwrite, False),
            keys=(None if write.keys is None else [*map(_key, write.keys)], None),
            apart=(write.apart, None),
            formula=(write.formula, None),
        )


def _agent(agent: Agent, channels: Mapping[str, _ChannelWriter], folder: Path | None) -> _Entry:
    # `updates` come after `writes`, and a task's writes keep their order.
    short = [channels[write.channel].short(write) for write in agent.writes]
    count = short.index(None) if None in short else len(short)
    accesses = [
        {"channel": access.channel, "kind": access.kind}
        | _changed(
            path=([*map(_key, access.path)], []),
            when=(spell_condition(access.when), True),
            lasting=(access.lasting, True),
            apart=(access.apart, None),
            subject=(access.subject, None),
        )
        for access in agent.accesses
    ]
    return {"name": agent.name} | _changed(
        reads=(list(agent.reads), []),
        unordered_reads=(list(agent.unordered_reads), []),
        key_order_reads=(list(agent.key_order_reads), []),
        nested_order_reads=(list(agent.nested_order_reads), []),
        decides_on=(None if agent.decides_on is None else list(agent.decides_on), None),
        pauses_before=(agent.pauses_before, False),
        pauses_after=(agent.pauses_after, False),
        in_call_order=(agent.in_call_order, False),
        writes=(short[:count], []),
        updates=([channels[write.channel].long(write) for write in agent.writes[count:]], []),
        accesses=(accesses, []),
        after=(list(agent.after), []),
        barriers=([list(barrier) for barrier in agent.barriers], []),
        defer=(agent.defer, False),
        routes=({label: list(targets) for label, targets in agent.routes.items()}, {}),
        goto=([_jump(jump) for jump in agent.jumps], []),
        completes=(spell_condition(agent.completes), True),
        cost=(agent.cost, 1),
        inner=([superstep_spec(inner, folder) for inner in agent.inner], []),
    )


def _key(key: Hashable) -> Any:
    """A constant that JSON cannot hold becomes any key."""
    if isinstance(key, Key):
        return _changed(parts=(list(key.parts), []), apart=(key.apart, None))
    return key if type(key) in (str, int) else {}


def _jump(jump: Jump) -> _Entry | str:
    details = _changed(when=(spell_condition(jump.when), True), send=(jump.send, None))
    return {"to": jump.target} | details if details else jump.target
