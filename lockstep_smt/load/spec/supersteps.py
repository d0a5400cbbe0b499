"""Resolve the parts of a spec that only `superstep` has."""

import contextlib
import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lockstep_smt.load.spec.conditions import parse_condition, syntax_tree
from lockstep_smt.load.spec.schema import JumpSpec, KeySpec, Spec, UpdateSpec, WorkSpec
from lockstep_smt.load.spec.templates import Templates
from lockstep_smt.model.conditions import Condition, Pick, Test, atoms
from lockstep_smt.model.graph import Access, Agent, Channel, Jump, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.templates import Hole, WriteBack, holes_in
from lockstep_smt.model.types import FLOAT, DictOf, ListOf, Type
from lockstep_smt.model.values import OPAQUE, to_source
from lockstep_smt.notation.formulas import channels_in
from lockstep_smt.notation.literals import conforms
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import FileModel, suggest

ENDS = ("END", "__end__")


@contextlib.contextmanager
def at(*place: str | int) -> Iterator[None]:
    try:
        yield
    except Misfit as misfit:
        raise misfit.within(*place) from None


def refuse_superstep_keys(spec: Spec, key: str, entries: Sequence[WorkSpec]) -> None:
    parts: list[tuple[FileModel, tuple[str | int, ...]]] = [(spec, ())]
    parts += [(channel, ("channels", name)) for name, channel in spec.channels.items()]
    parts += [(entry, (key, index)) for index, entry in enumerate(entries)]
    for part, place in parts:
        if used := part.model_fields_set & getattr(part, "superstep_keys"):  # noqa: B009
            raise Misfit('this key needs "semantics": "superstep"', *place, min(used))


def known(listed: Sequence[str], among: Mapping[str, Any], noun: str) -> tuple[str, ...]:
    for index, name in enumerate(listed):
        if name not in among:
            raise Misfit(f"unknown {noun} {name!r}{suggest(name, among)}", index)
    return tuple(dict.fromkeys(listed))


def _keys(entries: Sequence[str | int | KeySpec]) -> tuple[str | int | Key, ...]:
    return tuple(Key(tuple(key.parts), key.apart) if isinstance(key, KeySpec) else key for key in entries)


class AgentReader:
    """Completes one agent. `type_names` has the names that each channel's types can use."""

    def __init__(
        self,
        agent: Agent,
        names: Mapping[str, int],
        channels: Mapping[str, Channel],
        type_names: Mapping[str, Mapping[str, Any]],
    ) -> None:
        self._agent, self._names, self._channels, self._type_names = agent, names, channels, type_names
        self._options = {0: len(agent.routes)} if agent.routes else {}

    def read(self, entry: WorkSpec) -> Agent:
        writes, jumps, barriers, accesses = list(self._agent.writes), [], [], []
        if isinstance(entry.updates, dict):
            for channel, text in entry.updates.items():
                with at("updates", channel):
                    writes.append(self._write(channel, text))
        else:
            writes += [self._update(update, index) for index, update in enumerate(entry.updates)]
        for index, jump in enumerate(entry.goto):
            with at("goto", index):
                jumps += self._jump(JumpSpec(to=jump) if isinstance(jump, str) else jump)
        with at("sends"):
            jumps += [Jump(target, send="many") for target in known(entry.sends, self._names, "agent")]
        for index, barrier in enumerate(entry.barriers):
            with at("barriers", index):
                if not barrier:
                    raise Misfit("a barrier waits for at least one agent")
                barriers.append(known(barrier, self._names, "agent"))
        for index, use in enumerate(entry.accesses):
            when = self._condition(use.when, "accesses", index, "when")
            accesses.append(
                Access(use.channel, use.kind, _keys(use.path), when, use.lasting, None, use.apart, use.subject)
            )
        unordered = tuple(dict.fromkeys(entry.unordered_reads))
        implied = (*unordered, *entry.key_order_reads, *entry.nested_order_reads, *(entry.decides_on or ()))
        agent = dataclasses.replace(
            self._agent,
            reads=tuple(dict.fromkeys((*self._agent.reads, *implied))),
            writes=tuple(writes),
            jumps=tuple(jumps),
            barriers=tuple(barriers),
            defer=entry.defer,
            completes=self._condition(entry.completes, "completes"),
            unordered_reads=unordered,
            key_order_reads=dict.fromkeys(entry.key_order_reads),
            nested_order_reads=dict.fromkeys(entry.nested_order_reads),
            accesses=tuple(accesses),
            decides_on=None if entry.decides_on is None else tuple(entry.decides_on),
            pauses_before=entry.pauses_before,
            pauses_after=entry.pauses_after,
            in_call_order=entry.in_call_order,
        )
        tests = (atom for when in agent.conditions() for atom in atoms(when) if isinstance(atom, Test))
        seen = [
            *(t.channel for t in tests if t.op != "present"),
            *(a.channel for a in accesses if a.kind == "inspects" and not self._channels[a.channel].outside),
            *(name for write in writes if write.formula for name in sorted(channels_in(write.formula))),
        ]
        return dataclasses.replace(agent, reads=tuple(dict.fromkeys([*agent.reads, *seen])))

    def _update(self, update: UpdateSpec, index: int) -> Write:
        with at("updates", index, "value"):
            write = self._write(update.channel, update.value, update.overwrite)
        if update.keys is not None and not (write.opaque and (write.shape is OPAQUE or isinstance(write.shape, Hole))):
            raise Misfit("'keys' describes a value that is unknown(...) as a whole", "updates", index, "keys")
        if update.formula is not None:
            with at("updates", index, "formula"):
                syntax_tree(update.formula)
                for name in sorted(channels_in(update.formula) - self._channels.keys()):
                    raise Misfit(f"unknown channel {name!r}{suggest(name, self._channels)}")
        when = self._condition(update.when, "updates", index, "when")
        keys = None if update.keys is None else _keys(update.keys)
        return dataclasses.replace(write, when=when, keys=keys, apart=update.apart, formula=update.formula)

    def _write(self, name: str, text: str, overwrite: bool = False) -> Write:
        channel = self._channels[name]
        template = templates_of(channel, self._type_names.get(name, {})).parse(text)
        part = template.extra if isinstance(template, WriteBack) else template
        folded = channel.function is None and not channel.is_plain
        if folded and template != WriteBack() and not _could_be(part, channel.held if overwrite else channel.written):
            cause = f"expected {channel.written}, found {text if part is template else to_source(part)}"
            raise Misfit(f"does not fit the channel {name!r} ({channel.reducer}): {cause}")
        if template == Hole():
            return Write(name, overwrite=overwrite)
        if isinstance(template, WriteBack) or any(holes_in(template)):
            return Write(name, shape=template, overwrite=overwrite)
        return Write(name, template, overwrite=overwrite)

    def _jump(self, jump: JumpSpec) -> list[Jump]:
        if jump.to not in self._names:
            if jump.to in ENDS:
                return []
            raise Misfit(f"unknown agent {jump.to!r}{suggest(jump.to, self._names)}")
        return [Jump(jump.to, self._condition(jump.when, "when"), jump.send)]

    def _condition(self, text: str | bool, *place: str | int) -> Condition:
        with at(*place):
            condition = parse_condition(text)
            for atom in atoms(condition):
                if isinstance(atom, Test) and atom.channel not in self._channels:
                    hint = suggest(atom.channel, self._channels) or "; list it under 'channels'"
                    raise Misfit(f"unknown channel {atom.channel!r}{hint}")
                if isinstance(atom, Pick) and self._options.setdefault(atom.choice, atom.options) != atom.options:
                    count = self._options[atom.choice]
                    raise Misfit(f"choice {atom.choice} has {count} options elsewhere, and {atom.options} here")
        return condition


def templates_of(channel: Channel, names: Mapping[str, Any]) -> Templates:
    return Templates([channel.type, channel.held, channel.written], names)


def _could_be(template: Any, type_: Type) -> bool:
    """Whether a built-in reducer can merge it. Items are not checked, since LangGraph does not check them either."""
    if isinstance(template, Hole):
        return True
    if isinstance(type_, ListOf | DictOf):
        return isinstance(template, dict if isinstance(type_, DictOf) else type_.cls)
    cls = getattr(type_, "cls", None)
    if cls in (set, frozenset):
        return isinstance(template, set | frozenset)
    if cls is int or type_ == FLOAT:
        return isinstance(template, int | float)
    return cls is not str or conforms(template, type_)
