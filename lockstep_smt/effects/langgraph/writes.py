"""A task's writes: as the model's, and as objects that settle in the channels."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.guards import Guard
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import Atom, Const, Ref, Value
from lockstep_smt.effects.langgraph import templates
from lockstep_smt.effects.langgraph.channels import Channels
from lockstep_smt.effects.langgraph.payloads import Payload
from lockstep_smt.effects.langgraph.results import Reader, Written, overwritten
from lockstep_smt.effects.python.lifetimes import Copier
from lockstep_smt.effects.python.lookups import held_under, shape_of
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import CHOICE, Seen, is_known_as, term_of
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.templates import Hole, WriteBack, holes_in
from lockstep_smt.model.types import ANY
from lockstep_smt.model.values import OPAQUE

_MOST_CASES, _MOST_DISPLAYS = 4, 12


def follows_from(vm: Machine, key: Atom | None, deps: int, payload: Payload, term: Any = None) -> bool:
    """Whether two of the payload's tasks have different keys, or else compute equal values from equal items."""
    term = term or getattr(key, "term", None)
    if payload.label is None or term is None:
        return False
    if all(terms.identifies(term, loop) for loop in payload.loops):
        return True
    known = terms.recoverable(term)
    return all(
        source.kind == "state"
        or source.facet in ("raises", "reversed")
        or (source.kind == "each" and (source.subject in known or source.subject.args[0] not in payload.loops))
        for source in vm.names.sources_in(deps)
    )


def _has_a_term(vm: Machine, value: Value) -> bool:
    return (term := term_of(vm, value)) is not None and term.op != CHOICE


class Writer:
    def __init__(self, vm: Machine, wiring: Wiring, reader: Reader, payload: Payload | None) -> None:
        self._vm, self._wiring, self._reader, self._payload = vm, wiring, reader, payload

    def cases(self, written: Written) -> Iterator[tuple[Guard, Value, bool]]:
        """Each is one value, and whether it overwrites. Few constants and displays are told apart."""
        vm, reduced = self._vm, not self._wiring.channels[written.channel].is_plain
        if is_known_as(vm, written.value, vm.names.term("state", vm.graph, written.channel)):
            yield written.guard, written.value, False
            return
        for holds, part in self._split(written.value, written.guard, reduced):
            if reduced and (inner := overwritten(vm, part.atoms[0])) is not None:
                yield from ((when, each, True) for when, each in self._split(inner.on(part.deps), holds, False))
            else:
                displays = self._displays(part, holds) if reduced else [(holds, part)]
                yield from ((when, each, False) for when, each in displays)

    def _split(self, value: Value, when: Guard, may_overwrite: bool) -> Iterable[tuple[Guard, Value]]:
        vm = self._vm

        def kind_of(atom: Atom) -> Hashable:
            if may_overwrite and overwritten(vm, atom) is not None:
                return atom
            return type(atom) is Ref and atom.obj.kind == "wild"

        def shape_of(atom: Atom) -> Hashable:
            return kind_of(atom) or (
                atom if type(atom) is Const or (type(atom) is Ref and atom.obj in vm.state.heap) else None
            )

        few = len(set(map(shape_of, value.atoms))) <= _MOST_CASES and not _has_a_term(vm, value)
        return self._reader.cases(value, when, group_of=shape_of if few else kind_of)

    def _displays(self, value: Value, when: Guard) -> list[tuple[Guard, Value]]:
        """A dict with a few entries that are in doubt, as one for each way that they can be."""
        vm, obj = self._vm, value.only.obj if type(value.only) is Ref else None
        cell = vm.state.heap.get(obj) if obj is not None and obj.cls is dict and obj.age == "young" else None
        if cell is None or cell.rest.options or any(held.refs for held in cell.fields.values()):
            return [(when, value)]
        ways = math.prod(
            len(held.options)
            for held in cell.fields.values()
            if len(held.options) > 1 and (held.may_be_absent or not _has_a_term(vm, held))
        )
        if not 1 < ways <= _MOST_DISPLAYS:
            return [(when, value)]
        found: list[tuple[Guard, dict[Hashable, Value]]] = [(when, {})]
        for key, held in cell.fields.items():
            known = _has_a_term(vm, held)
            found = [
                (holds, {**fields, key: part} if part.present.options else fields)
                for guard, fields in found
                for holds, part in ([(guard, held)] if known else self._reader.cases(held, guard, with_absent=True))
            ]
        return [
            (
                guard,
                vm.new(dict, cell._replace(fields=fields, shape=shape_of(cell)))
                .on(value.deps)
                ._replace(order=value.order),
            )
            for guard, fields in found
        ]

    def modelled(
        self, written: Written, value: Value, when: Guard, overwrite: bool, seen: Seen
    ) -> Iterator[tuple[Write, Guard]]:
        vm, channel = self._vm, self._wiring.channels[written.channel]
        single = self._payload is not None and not self._payload.loops
        write = Write(
            channel.name,
            location=vm.names.locations[written.line],
            overwrite=overwrite,
            apart=self._payload.label if self._payload and single else None,
        )
        wild = next((obj for obj in seen.objects if obj.kind == "wild"), None)
        if wild is not None and channel.function is not None and not overwrite:
            # Nothing says that it has the channel's type.
            doubt = self._reader.doubt("the type of a write of", Ref(wild))
            yield replace(write, shape=Hole(ANY)), vm.guards.exactly_both(when, doubt)
            when = vm.guards.exactly_both(when, vm.guards.negation(doubt))
        shape = self._template(channel, value, channel.type if overwrite else channel.written)
        if not isinstance(shape, WriteBack) and not any(holes_in(shape)):
            yield replace(write, value=shape), when
            return
        keys = self._keys(value, seen) if isinstance(shape, Hole) and not channel.is_plain else None
        formula = (
            None
            if isinstance(shape, WriteBack) or (channel.function is None and not channel.is_plain)
            else templates.formula_of(vm, value)
        )
        yield (
            replace(write, shape=OPAQUE if shape == Hole(channel.written) else shape, keys=keys, formula=formula),
            when,
        )

    def _template(self, channel: Channel, value: Value, expected: Any) -> Any:
        vm = self._vm
        is_write_back, extra = templates.write_back_of(vm, value, vm.names.term("state", vm.graph, channel.name))
        if is_write_back:
            return templates.with_write_back(
                vm, extra, extra and self._plain_template(channel, extra, expected), expected
            )
        return self._plain_template(channel, value, expected)

    def _plain_template(self, channel: Channel, value: Value, expected: Any) -> Any:
        vm = self._vm
        if channel.builtin.by_id:
            return templates.Messages(vm).of(value)
        if channel.name in self._wiring.flattening and not all(
            type(a) is Ref and a.obj.cls is list for a in value.atoms
        ):
            alone = not any(ref.obj.cls in (list, None) for ref in value.refs)
            return [templates.template(vm, value, loaded.part_type(expected, 0) or ANY)] if alone else Hole(expected)
        return templates.template(vm, value, expected)

    def _keys(self, value: Value, seen: Seen) -> tuple[Hashable, ...] | None:
        if (atoms := templates.keys_of(self._vm, value)) is None:
            return None
        keys = []
        for atom in atoms:
            key, payload = terms.key_of(atom), self._payload
            if isinstance(key, Key) and payload is not None and follows_from(self._vm, atom, seen.deps, payload):
                key = replace(key, apart=f"{payload.label}, key {getattr(atom, 'term', 0):d}")
            keys.append(key)
        return None if ANY_KEY in keys else tuple(dict.fromkeys(keys))

    def settle(self, channels: Channels, copier: Copier, name: str, value: Value, overwrite: bool) -> Value:
        vm = self._vm
        holders = [vm.open(ref.obj) for ref in value.refs]
        items = [ref.obj for obj, cell in holders for ref in held_under(vm, obj, cell, ANY_KEY).refs]
        repeats = any(cell.repeats for _, cell in holders) or not all(map(vm.is_private, items))
        unchanged = self._wiring.channels[name].is_plain and term_of(vm, value) == vm.names.term(
            "state", vm.graph, name
        )
        channels.write(name, kept := copier.value(value), overwrite, repeats, by_a_task=not unchanged)
        return kept
