"""The values that stand-in tasks write: readable ones if they will do, else ones that the reducer prover finds."""

import functools
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import START, Channel, Graph, Write
from lockstep_smt.model.keys import Key, common_instance, instance_of, may_clash
from lockstep_smt.model.messages import REMOVE_ALL
from lockstep_smt.model.templates import Hole, WriteBack, added_by, filled, holes_in, keyed, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE, key_order, nested_order, sample
from lockstep_smt.notation.formulas import can_evaluate, channels_in
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.witness.fitting import guesses

# A write's step, task and place.
Place = tuple[int, tuple[int, int], int]
# A value that is made up: a write and whether it is the variant, or the step of an input and its channel.
Source = tuple[Place, bool] | tuple[int, str]
_SAMPLES = 300
_HELD_ID = "1"
# Integers this far apart take the same slot of a small set, so their order shows which came first.
_SET_SLOTS = 8


@dataclass(frozen=True)
class Placed:
    """One write of one task in one step."""

    key: Place
    write: Write


class Invented:
    """Values by write, the same in both runs. For a write-back, the value is what it adds.

    Some inputs are `given`. Each `variation` makes up other values. `made_up` says whether any was needed, and
    `spent` what the runs on them have cost, in Z3's resources.
    """

    def __init__(self, graph: Graph, given: Mapping[str, Any] | None = None, variation: int = 0) -> None:
        self.graph, self._given, self._variation = graph, given or {}, variation
        self.made_up, self.spent = False, 0
        self._values: dict[Hashable, Any] = {}
        self._templates: dict[Hashable, Any] = {}
        self._keys: dict[tuple[Place, Key], Hashable] = {}
        self._count: dict[str, int] = {}
        self._adopted = False
        self._spread: str | None = None

    def adopt(self, values: Mapping[Hashable, Any] | None) -> bool:
        self._values.update(values or {})
        self._adopted = values is not None
        return self._adopted

    def aim_at(self, conflict: Conflict, one: Sequence[Placed], other: Sequence[Placed]) -> None:
        """Let two tasks agree on a key, unless only the order of keys is at stake. All other keys differ."""
        if conflict.in_key_order:
            self._spread = conflict.channel
            return
        sides = ([(p.key, key) for p in side for key in self._keys_of(p.write)] for side in (one, other))
        for first, second in itertools.product(*sides):
            if may_clash(first[1], second[1]):
                common = common_instance(first[1], second[1], "key")
                if first[1] == second[1] and isinstance(key := first[1], Key) and not key.parts:
                    common = self._key(self.graph.channels[conflict.channel], key, 0, "key")
                self._keys.update({(at, key): common for at, key in (first, second) if isinstance(key, Key)})
                return

    def _keys_of(self, write: Write) -> Sequence[Hashable]:
        template = added_by(self.graph.channels[write.channel], write)
        if write.keys is not None:
            return write.keys
        return list(template) if type(template) is dict else [Key()] if self._is_any_dict(write, template) else []

    def _is_any_dict(self, write: Write, template: Any) -> bool:
        """Whether it is an unknown dict, beside which others have keys of their own."""
        others = (w for agent in self.graph.agents for w in agent.writes if w.channel == write.channel)
        unknown = isinstance(template, Hole) and isinstance(template.type, types.DictOf) and template.type.cls is dict
        return unknown and any(other.keys is not None for other in others)

    def _key(self, channel: Channel, key: Key, number: int, text: str) -> Hashable:
        kinds = [member.key for member in types.members_of(channel.type) if isinstance(member, types.DictOf)]
        made: Hashable = instance_of(key, text) if key.parts or not kinds else sample(kinds[0], number, text)
        return made

    def _sample(self, channel: Channel, type_: types.Type, label: str) -> Any:
        number = self._count[channel.name] = self._count.get(channel.name, 0) + 1
        number = number * (1 + self._variation // 2) + self._variation
        try:
            sets = channel.name == self._spread and isinstance(type_, types.SetOf | types.Scalar)
            return sample(type_, number * (_SET_SLOTS if sets else 1), label + "." * (self._variation * number % 7))
        except Exception:  # A user's class may refuse made-up fields.
            return label

    def template(self, place: Place, write: Write) -> Any:
        channel = self.graph.channels[write.channel]
        template = added_by(channel, write)
        if write.keys is None and (place, Key()) not in self._keys:
            return template

        def choose(key: Key) -> Hashable:
            if (place, key) not in self._keys:
                self._keys[place, key] = self._key(channel, key, number := len(self._keys) + 1, f"key{number}")
            return self._keys[place, key]

        return keyed(channel, write if write.keys is not None else replace(write, keys=(Key(),)), choose)

    def value(self, key: Place, write: Write, variant: bool) -> Any:
        channel = self.graph.channels[write.channel]
        label = f"from {self.graph.agents[key[1][0]].name}" + (f" #{key[1][1]}" if key[1][1] else "") + " (2)" * variant
        template = self.template(key, write)
        self.made_up |= any(holes_in(template))
        if channel.builtin.by_id:
            template = _messages(template, label)
        self._templates[key, variant] = template
        if (key, variant) not in self._values:
            self._values[key, variant] = filled(template, lambda hole: self._sample(channel, hole.type, label))
        return self._values[key, variant]

    def choose_inputs(self, conflict: Conflict, holding_messages: bool) -> None:
        """Only what the stand-ins need: values to change, send back, test or compute with, and messages to edit."""
        agents = self.graph.agents
        writes = [write for agent in agents for write in agent.writes]
        needed = {write.channel for write in writes if isinstance(write.shape, WriteBack)}
        needed.update(name for write in writes if write.formula for name in channels_in(write.formula))
        # Then the writes are varied through the inputs that they are computed from.
        computed = all(write.formula for write in writes if write.channel == conflict.channel)
        tests = (x for agent in agents for x in agent.atoms() if isinstance(x, Test) and x.op != "present")
        needed.update(test.channel for test in tests if can_evaluate(test))
        needed.update([conflict.channel] if conflict.kind == "shared-mutation" else [])
        for name, channel in self.graph.channels.items():
            value: Any = EMPTY
            if name == conflict.channel and self._adopted:
                value = self._values.get(START, EMPTY)
            elif not channel.is_input:
                continue
            elif name == conflict.channel and channel.builtin.by_id:
                self.made_up = True
                value = (holding_messages and _held_messages(channel, writes)) or EMPTY
            elif name == conflict.channel and name not in needed and channel.initial is not OPAQUE and computed:
                continue
            elif self._variation and name not in self._given and (name == conflict.channel or name in needed):
                value, self.made_up = self._sample(channel, channel.held, "input"), True
                # A write-back brings back the old value under a key that another task sets.
                write_backs = [w.shape.extra for w in writes if w.channel == name and isinstance(w.shape, WriteBack)]
                keys = [key for extra in write_backs if type(extra) is dict for key in extra]
                if keys and type(value) is dict and value:
                    value = dict.fromkeys(keys, next(iter(value.values())))
            elif name in needed and channel.initial in (EMPTY, OPAQUE):
                value = self._given[name] if name in self._given else self._sample(channel, channel.type, "input")
                if name == conflict.channel and conflict.kind == "shared-mutation" and channel.type == types.ANY:
                    value = []
            self._values[0, name] = value

    def inputs(self, step: int) -> dict[str, Any]:
        """Of the turn that starts with this step of a plan."""
        values = {name: self._values.get((step, name), EMPTY) for name in self.graph.channels}
        return {name: value for name, value in values.items() if value is not EMPTY}

    def changes(self, source: Source, tests: Sequence[Test]) -> Iterator[None]:
        """Put in one guess after another. If none is kept, by stopping early, the value is as it was."""
        old = self._values.get(source, EMPTY)
        if isinstance(name := source[1], str):
            channel = self.graph.channels[name]
            tried: Iterator[Any] = itertools.chain(
                guesses(Hole(channel.held), tests, old), [EMPTY] * any(test.op == "present" for test in tests)
            )
        else:
            tried = guesses(self._templates[source], tests, old)
        for self._values[source] in tried:
            yield
        self._values[source] = old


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
    ids += [_HELD_ID] * any(isinstance(write.shape, WriteBack) for write in own)
    return [{"role": "human", "content": "input", "id": id_} for id_ in dict.fromkeys(ids) if id_ != REMOVE_ALL]


def telling_values(
    invented: Invented, conflict: Conflict, one: Sequence[Sequence[Placed]], other: Sequence[Sequence[Placed]]
) -> dict[Hashable, Any] | None:
    """Values for one channel's writes, step by step, and for its input, with which the two orders differ."""
    from lockstep_smt.algebra.custom import reducer_of
    from lockstep_smt.algebra.laws import refuting
    from lockstep_smt.algebra.laws.claims import Call, Claim
    from lockstep_smt.algebra.laws.clues import clues_in
    from lockstep_smt.algebra.laws.sampling import Sampler

    channel = invented.graph.channels[conflict.channel]
    if channel.builtin.by_id:
        return None
    reducer, writes = reducer_of(channel), [placed for step in one for placed in step]

    def outcome(
        steps: Sequence[Sequence[Placed]], call: Call, start: Sequence[Any], values: Mapping[Place, Any]
    ) -> Any:
        held = functools.reduce(lambda s, a: call(reducer, s, a), start) if start else EMPTY
        for step in steps:
            made = {
                p.key: call(written_back, held, values[p.key])
                if isinstance(p.write.shape, WriteBack) and held is not EMPTY
                else values[p.key]
                for p in step
            }
            overwrites = [p for p in step if p.write.overwrite]
            for placed in overwrites[:1] or step:
                held = made[placed.key] if held is EMPTY or overwrites else call(reducer, held, made[placed.key])
        return call(nested_order if conflict.nested else key_order, held) if conflict.in_key_order else held

    initial = [] if channel.initial in (EMPTY, OPAQUE) else [channel.initial]
    for given in ([], [Hole(channel.held)])[: 1 + channel.is_input]:
        size = len(initial) + len(given)

        def sides(call: Call, *values: Any, size: int = size) -> tuple[Any, Any]:
            by_key = dict(zip((placed.key for placed in writes), values[size:], strict=True))
            return outcome(one, call, values[:size], by_key), outcome(other, call, values[:size], by_key)

        claim = Claim(
            "", (*initial, *given, *(invented.template(placed.key, placed.write) for placed in writes)), sides
        )
        if (trial := refuting.search(claim, Sampler(clues_in(channel.function)), _SAMPLES)) is not None:
            found: dict[Hashable, Any] = {(p.key, False): v for p, v in zip(writes, trial.values[size:], strict=True)}
            return {**found, START: trial.values[size - 1]} if given else found
    return None
