"""The values that stand-in tasks write: readable ones if they will do, else ones that the reducer prover finds."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.confluence.superstep.conflicts import Conflict
from lockstep_smt.model import types
from lockstep_smt.model.graph import EMPTY, OPAQUE, START, Channel, Graph, Write
from lockstep_smt.model.templates import Echo, Hole, added_by, echoed, filled
from lockstep_smt.model.values import key_order, sample
from lockstep_smt.replay.folds import REMOVE_ALL

Key = tuple[int, tuple[int, int], int]
_SAMPLES = 300
_HELD_ID = "1"


@dataclass(frozen=True)
class Placed:
    """One write of one task in one step."""

    key: Key
    write: Write


class Invented:
    """Values by write, the same in both runs. For an echo, the value is what it adds."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._values: dict[Hashable, Any] = {}
        self._count: dict[str, int] = {}
        self._adopted = False

    def adopt(self, values: Mapping[Hashable, Any] | None) -> bool:
        self._values.update(values or {})
        self._adopted = values is not None
        return self._adopted

    def _sample(self, channel: Channel, type_: types.Type, label: str) -> Any:
        number = self._count[channel.name] = self._count.get(channel.name, 0) + 1
        try:
            return sample(type_, number, label)
        except Exception:  # A user's class may refuse made-up fields.
            return label

    def value(self, key: Key, write: Write, variant: bool) -> Any:
        channel = self._graph.channels[write.channel]
        if (key, variant) not in self._values:
            label = (
                f"from {self._graph.agents[key[1][0]].name}"
                + (f" #{key[1][1]}" if key[1][1] else "")
                + " (2)" * variant
            )
            template = added_by(channel, write)
            if channel.reducer == "add_messages":
                template = _messages(template, label)
            self._values[key, variant] = filled(template, lambda hole: self._sample(channel, hole.type, label))
        return self._values[key, variant]

    def inputs(self, conflict: Conflict) -> dict[str, Any]:
        """Only the inputs that the stand-ins need: objects to change, values to send back, messages to edit."""
        graph, inputs = self._graph, {}
        writes = [write for agent in graph.agents for write in agent.writes]
        echoed_ = {write.channel for write in writes if isinstance(write.shape, Echo)}
        for name, channel in graph.channels.items():
            if name == conflict.channel and self._adopted:
                inputs.update({name: self._values[START]} if START in self._values else {})
            elif not channel.takes_input and channel.initial is not OPAQUE:
                continue
            elif name == conflict.channel and conflict.kind == "shared-mutation" and channel.reducer == "last":
                value = self._sample(channel, channel.type, "input")
                inputs[name] = value if isinstance(value, list | dict | set) else []
            elif name == conflict.channel and channel.reducer == "add_messages":
                inputs.update({name: held} if (held := _held_messages(channel, writes)) else {})
            elif name in echoed_ and channel.initial in (EMPTY, OPAQUE):
                inputs[name] = self._sample(channel, channel.type, "input")
        return inputs


def _messages(template: Any, label: str) -> Any:
    """An unknown message is a new one, and an unknown id is that of a held message."""
    if template is None:
        return None
    made = []
    for message in template if isinstance(template, list) else [Hole()]:
        if isinstance(message, Hole):
            message = {"role": "ai", "content": label}
        elif isinstance(message, dict) and isinstance(message.get("id"), Hole):
            message = {**message, "id": _HELD_ID}
        made.append(message)
    return made


def _held_messages(channel: Channel, writes: Sequence[Write]) -> list[Any]:
    own = [write for write in writes if write.channel == channel.name]
    ids = [m["id"] for w in own for m in _messages(added_by(channel, w), "") or () if isinstance(m, dict) and "id" in m]
    ids += [_HELD_ID] * any(isinstance(write.shape, Echo) for write in own)
    return [{"role": "human", "content": "input", "id": id_} for id_ in dict.fromkeys(ids) if id_ != REMOVE_ALL]


def telling_values(
    channel: Channel, one: Sequence[Sequence[Placed]], other: Sequence[Sequence[Placed]], in_key_order: bool = False
) -> dict[Hashable, Any] | None:
    """Values for one channel's writes, step by step, and for its input, with which the two orders differ."""
    from lockstep_smt.confluence.custom import reducer_of
    from lockstep_smt.laws import refuting
    from lockstep_smt.laws.claims import Call, Claim
    from lockstep_smt.laws.clues import clues_in
    from lockstep_smt.laws.sampling import Sampler

    if channel.reducer == "add_messages":
        return None
    reducer, writes = reducer_of(channel), [placed for step in one for placed in step]

    def outcome(steps: Sequence[Sequence[Placed]], call: Call, start: Sequence[Any], values: Mapping[Key, Any]) -> Any:
        held = functools.reduce(lambda s, a: call(reducer, s, a), start) if start else EMPTY
        for step in steps:
            made = {
                p.key: call(echoed, held, values[p.key])
                if isinstance(p.write.shape, Echo) and held is not EMPTY
                else values[p.key]
                for p in step
            }
            overwrites = [p for p in step if p.write.overwrite]
            for placed in overwrites[:1] or step:
                held = made[placed.key] if held is EMPTY or overwrites else call(reducer, held, made[placed.key])
        return call(key_order, held) if in_key_order else held

    initial = [] if channel.initial in (EMPTY, OPAQUE) else [channel.initial]
    for given in ([], [Hole(channel.held)])[: 1 + (channel.takes_input or channel.initial is OPAQUE)]:
        size = len(initial) + len(given)

        def sides(call: Call, *values: Any, size: int = size) -> tuple[Any, Any]:
            by_key = dict(zip((placed.key for placed in writes), values[size:], strict=True))
            return outcome(one, call, values[:size], by_key), outcome(other, call, values[:size], by_key)

        claim = Claim("", (*initial, *given, *(added_by(channel, placed.write) for placed in writes)), sides)
        if (trial := refuting.search(claim, Sampler(clues_in(channel.function)), _SAMPLES)) is not None:
            found: dict[Hashable, Any] = {(p.key, False): v for p, v in zip(writes, trial.values[size:], strict=True)}
            return {**found, START: trial.values[size - 1]} if given else found
    return None
