"""Read a node's or a router's result as LangGraph does: as writes, triggers and Sends.

Every guard here is exact. Where the interpreter's guards leave more than one thing possible, a new choice decides.
"""

import dataclasses
import functools
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from lockstep_smt.effects.conditions import exclusive
from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import ABSENT, MISSING, NOTHING, Atom, Const, Ref, Value, constant, value_of
from lockstep_smt.effects.langgraph.result_shapes import rejected, updated_keys
from lockstep_smt.effects.python import fallback
from lockstep_smt.effects.python.classes import Unset
from lockstep_smt.effects.python.conditions import guards_of, is_container
from lockstep_smt.effects.python.lookups import held_under, lookup, shape_of, with_bases
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.questions import ask
from lockstep_smt.effects.python.reading import is_sequence, is_set, read
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.keys import Key, may_be_equal
from lockstep_smt.model.sightings import SightingKind
from lockstep_smt.support.wording import quoted

COMMAND, SEND = "langgraph.types.Command", "langgraph.types.Send"
_END, _PARENT = "__end__", "__parent__"
_NOT_KNOWN = "it comes from a value that is not known"
_MOST_TOLD_APART = 12


class Written(NamedTuple):
    channel: str
    value: Value
    guard: Guard
    line: int


class Routed(NamedTuple):
    """`send` is the Send that makes a task of its own, or `many` tasks."""

    target: str
    guard: Guard
    line: int
    send: Obj | None = None
    many: bool = False


class Sighted(NamedTuple):
    """A Sighting, with a guard and a line."""

    kind: SightingKind
    subject: str
    guard: Guard
    line: int
    detail: str = ""
    among: tuple[str, ...] = ()


@dataclass
class Results:
    """`for_parent` has the Commands for the enclosing graph, and `dropped` the returned keys that are no channels.

    `choices` is what decides which writes are made, and `routing` what decides the routes. `parent_keys` has the keys
    in the update of each Command for the enclosing graph.
    """

    writes: list[Written] = field(default_factory=list)
    routes: list[Routed] = field(default_factory=list)
    for_parent: list[tuple[Value, Guard]] = field(default_factory=list)
    dropped: list[Value] = field(default_factory=list)
    repeated_sends: set[Obj] = field(default_factory=set)
    sighted: list[Sighted] = field(default_factory=list)
    parent_keys: list[list[Hashable]] = field(default_factory=list)
    choices: int = 0
    routing: int = 0


def _is(atom: Atom, path: str) -> bool:
    return type(atom) is Ref and atom.obj.kind != "variable" and loaded.is_a(atom.obj.cls, path)


def _is_list(atom: Atom) -> bool:
    return type(atom) is Ref and (is_sequence(atom.obj) or is_set(atom.obj)) and not hasattr(atom.obj.cls, "_fields")


def _is_wild(atom: Atom) -> bool:
    return type(atom) is Ref and atom.obj.kind == "wild"


class Reader:
    """`name` is the node's or the router's. `declared` are the targets that its annotation names."""

    def __init__(self, vm: Machine, wiring: Wiring, results: Results, name: str, declared: tuple[str, ...]) -> None:
        self._vm, self._wiring, self._results, self._name, self._declared = vm, wiring, results, name, declared
        self._both = vm.guards.exactly_both
        self._open: set[Obj] = set()

    def doubt(self, what: str, atom: Atom | None = None, cause: str = _NOT_KNOWN) -> Guard:
        vm, line = self._vm, self._vm.line
        if type(atom) is Ref and atom.obj.kind == "wild":
            cause, line = fallback.reason_of(atom.obj), atom.obj.site.line if atom.obj.site else line
        reason = f"{what} {quoted(self._name)} could not be inferred: {cause}"
        return vm.variable(Doubt(vm.site(), reason, vm.names.locations[line]))

    def cases(
        self,
        value: Value,
        when: Guard,
        many: bool = False,
        group_of: Callable[[Atom], Hashable] = lambda atom: atom,
        with_absent: bool = False,
    ) -> Iterator[tuple[Guard, Value]]:
        """Each repetition may be another case, so the cases of a value that stands for `many` exclude nothing."""
        vm, groups = self._vm, dict[Hashable, list[tuple[Atom, Guard]]]()
        value = value if many or value.may_be_absent else vm.surely(value)
        for option in (option for option in value.options if vm.guards.meet(option[1], when)):
            groups.setdefault(group_of(option[0]), []).append(option)
        necessary = []
        for options in groups.values():
            necessary.append(NEVER)
            for _, guard in options:
                necessary[-1] = vm.guards.either(necessary[-1], vm.guards.given(guard, when))
        exact = [self._both(guard, vm.maybe()) for guard in necessary] if many else exclusive(vm, necessary)
        for guard, options in zip(exact if groups else (), groups.values(), strict=False):
            if (holds := self._both(when, guard)) != NEVER and (with_absent or options[0][0] is not ABSENT):
                yield holds, value._replace(options=tuple(options))

    def _deps_of(self, part: Value) -> int:
        """What decides which entries it has."""
        vm, deps = self._vm, part.deps
        for ref in part.refs:
            deps |= shape_of(vm.open(ref.obj)[1]) | read(vm, ref, ANY_KEY, "size")
        return deps

    def _items(self, sequence: Value, when: Guard, many: bool) -> Iterator[tuple[Guard, Value, bool]]:
        """Each thing that may be in it, with whether there may be several."""
        vm, [ref] = self._vm, sequence.refs
        obj, cell = vm.open(ref.obj)
        if obj in self._open:
            return
        self._open.add(obj)
        deps = sequence.deps | read(vm, ref, ANY_KEY, "value")
        listed = cell.fields if obj not in vm.world.changed else {}
        rest = held_under(vm, obj, cell._replace(fields={}) if listed else cell, ANY_KEY)
        for key, item in (*listed.items(), (None, rest)):
            several = many or key is None or key in cell.looped
            self._results.repeated_sends.update(
                r.obj for r in item.refs if cell.repeats or (several and r.obj.age != "old")
            )
            yield from ((holds, part, several) for holds, part in self.cases(item.on(deps), when, several))
        self._open.remove(obj)

    def _field(self, record: Value, name: str) -> Value:
        return lookup(self._vm, record, constant(name))

    def result(self, value: Value, when: Guard, many: bool = False) -> None:
        for holds, part in self.cases(value, when):
            known = len(self._results.sighted)
            self._one_result(part, holds, many)
            if what := rejected(self._vm, part.atoms[0], value):
                del self._results.sighted[known:]
                self._sight("rejected result", what, holds)

    def _sight(
        self, kind: SightingKind, subject: str, when: Guard, line: int = 0, detail: str = "", among: Iterable[Any] = ()
    ) -> None:
        self._results.sighted.append(
            Sighted(kind, subject, when, line or self._vm.line, detail, tuple(map(str, among)))
        )

    def _one_result(self, part: Value, when: Guard, many: bool) -> None:
        vm, atom = self._vm, part.atoms[0]
        self._results.choices |= self._deps_of(part)
        if _is(atom, COMMAND):
            self._command_for_any_graph(part, when, many)
        elif self._wiring.root:
            self._whole_state(self._wiring.root, part, when)
        elif _is(atom, SEND):
            self._send(part, when, many)
        elif _is_list(atom) and not self._are_pairs(part):
            for holds, item, several in self._items(part, when, many):
                self._one_result(item, holds, several)
        elif type(atom) is Ref:
            if _is_wild(atom):
                self._may_steer(atom)
            if atom.obj.cls is None and atom.obj.kind == "made":
                for holds, item, _ in self._items(part, when, True):
                    if _is(item.atoms[0], SEND) or _is(item.atoms[0], COMMAND):
                        self._one_result(item, self._both(holds, self.doubt("the routes of")), True)
            for again in (when, *([self._both(when, vm.maybe())] if many else [])):
                self._update(part, again)

    def _command_for_any_graph(self, part: Value, when: Guard, many: bool) -> None:
        vm, graph = self._vm, self._field(part, "graph")
        self._results.routing |= graph.deps
        for holds, which in self.cases(graph, when, many and len(graph.options) > 1):
            if which.only != NOTHING:
                line = vm.open(part.refs[0].obj)[1].fields.get("graph", MISSING).line
                self._results.for_parent.append((part._replace(line=line), holds))
                self._results.parent_keys.append(updated_keys(vm, part))
            if which.constant != _PARENT:
                self.command(part, holds if which.only == NOTHING else self._both(holds, vm.maybe()), many)

    def _whole_state(self, name: str, part: Value, when: Guard) -> None:
        vm, atom = self._vm, part.atoms[0]
        is_list = type(atom) is Ref and (_is_list(atom) or atom.obj.cls is None) and not _is_wild(atom)
        items = held_under(vm, *vm.open(part.refs[0].obj), ANY_KEY).atoms if is_list else []
        if any(_is(each, SEND) or _is(each, COMMAND) for each in (atom, *items)):
            vm.note("unknown", "the state is a single value, and it returns a Send or a list with a Command")
        for wild in filter(_is_wild, (atom, *items)):
            self._may_steer(wild)
        if atom != NOTHING:
            # What has no known class may be None.
            may_be_none = type(atom) is Ref and atom.obj.cls is None
            self.write(name, part, self._both(when, vm.maybe()) if may_be_none else when)

    def _are_pairs(self, sequence: Value) -> bool:
        items = held_under(self._vm, *self._vm.open(sequence.refs[0].obj), ANY_KEY)
        return any(ref.obj.cls is tuple for ref in items.refs)

    def _may_steer(self, atom: Atom) -> None:
        """A library's function may build a Command, as may the project's code that has one within its reach."""
        assert type(atom) is Ref
        vm, obj = self._vm, atom.obj
        if obj.path or fallback.may_route(vm, obj):
            line, vm.line = vm.line, obj.site.line if obj.site else vm.line
            vm.note("unknown", f"its result may be any Command or Send, as {fallback.reason_of(obj)}")
            vm.line = line

    def command(self, command: Value, when: Guard, many: bool = False) -> None:
        update = self._field(command, "update")
        if self._wiring.root and update.present.where(lambda atom: atom != NOTHING).options:
            self._vm.note("unknown", "the state is a single value, and it returns a Command with an update")
        for again in (when, *([self._both(when, self._vm.maybe())] if many else [])):
            for holds, part in self.cases(update, again):
                self._results.choices |= self._deps_of(part)
                self._update(part, holds)
        known, goto = len(self._results.routes), self._field(command, "goto")
        self.targets(goto, when, None, many)
        for route in (route for route in self._results.routes[known:] if route.send is None):
            self._sight("goto", route.target, route.guard, goto.line)
        for guard in (guard for atom, guard in goto.options if atom == Const(_END, str)):
            self._sight("goto", _END, self._vm.guards.both(when, guard), goto.line)

    def _update(self, data: Value, when: Guard) -> None:
        if not data.refs:
            return
        vm, atom = self._vm, data.atoms[0]
        obj, cell = vm.open(data.refs[0].obj)
        self._sight_stray_keys(obj, when)
        if _is_list(atom):
            for holds, pair, many in self._items(data, when, False):
                self._pair(pair, holds, many)
        elif obj.kind == "wild":
            for name in self._wiring.channels:
                self.write(name, data, self._both(when, self.doubt("the writes of", atom)))
        elif obj.cls is None or is_container(obj):
            known = {key: None for _, each, _ in with_bases(vm, obj, cell) for key in each.fields}
            for holder, _, _ in with_bases(vm, obj, cell):
                known |= dict.fromkeys((loaded.field_names(holder.type) or ()) if holder.kind == "given" else ())
            is_open = obj.kind == "given" or not cell.is_closed
            if is_open or known.keys() - self._wiring.channels.keys():
                self._results.dropped.append(data)
            for key in dict.fromkeys([*known, *(self._wiring.channels if is_open else ())]):
                if isinstance(key, str) and key in self._wiring.channels:
                    line = cell.fields.get(key, MISSING).line
                    self._entry(key, self._field(data, key), when, line, key in known)
        elif loaded.is_model(obj.cls) or dataclasses.is_dataclass(obj.cls) or hasattr(obj.cls, "__annotations__"):
            for name in self._wiring.channels:
                if obj.kind != "given" or hasattr(obj.cls, name) or name in (loaded.field_names(obj.type) or ()):
                    self._entry(name, self._attribute(data, name), when, cell.fields.get(name, MISSING).line)

    def _sight_stray_keys(self, obj: Obj, when: Guard) -> None:
        if obj.kind != "made" or is_sequence(obj) or is_set(obj):
            return
        vm, channels, cell = self._vm, self._wiring.channels, self._vm.open(obj)[1]
        if loaded.is_message(obj.cls) and "content" not in channels:
            self._sight("stray key", "content", when, detail="message")
        for key, held in cell.fields.items() if is_container(obj) else ():
            if isinstance(key, str) and key not in channels:
                present = functools.reduce(vm.guards.either, (guard for _, guard in held.present.options), NEVER)
                there = vm.guards.both(when, present)
                self._sight("stray key", key, there, held.line, "" if held.line else "computed")

    def _attribute(self, record: Value, name: str) -> Value:
        """LangGraph skips a model's field that was left at its default of None."""
        vm, cls = self._vm, record.refs[0].obj.cls
        value = (
            vm.sometimes(lambda: vm.attribute(record, name))
            if isinstance(getattr(cls, name, 0), property)
            else vm.attribute(record, name)
        )
        described = getattr(cls, "model_fields", {}).get(name)
        if described is None or described.default is not None or NOTHING not in value.atoms:
            return value
        unset = lookup(vm, record, constant((Unset.KEY, name)))
        skipped, kept = guards_of(vm, unset) if unset.of_classes(bool) else (ALWAYS, ALWAYS)
        none = value.where(lambda atom: atom == NOTHING)
        absent = vm.mapped(vm.under(none, skipped), lambda _: ABSENT)
        return vm.join(value.where(lambda atom: atom != NOTHING), vm.under(none, kept), absent)

    def _entry(self, name: str, value: Value, when: Guard, line: int, named: bool = True) -> None:
        """Unless it is `named`, the key is one that was computed, and is only not known to differ from this one."""
        self._results.choices |= value.deps if value.may_be_absent else 0
        if named and len(value.options) > 1 and not value.may_be_absent:
            self._sight("sets", name, when)
        if not named and value.present.options:
            wild = next(filter(_is_wild, value.atoms), None)
            when = self._both(when, self.doubt("the writes of", wild, "one of its keys is not known"))
            value = value.present
        for holds, part in self.cases(value, when, group_of=lambda atom: atom is ABSENT):
            self.write(name, part, holds, line)

    def _pair(self, pair: Value, when: Guard, many: bool) -> None:
        key, value = (lookup(self._vm, pair, constant(place)).present for place in (0, 1))
        self._results.choices |= key.deps
        for holds, part in self.cases(key, when, many):
            pattern = terms.key_of(part.atoms[0])
            for name in (name for name in self._wiring.channels if may_be_equal(pattern, name)):
                for again in (holds, *([self._both(holds, self._vm.maybe())] if many else [])):
                    self._entry(name, value, again, 0, not isinstance(pattern, Key))

    def write(self, name: str, value: Value, when: Guard, line: int = 0) -> None:
        if when != NEVER and value.options:
            self._results.writes.append(
                Written(name, self._vm.surely(value), when, line or value.line or self._vm.line)
            )

    def route(self, target: Any, when: Guard, send: Obj | None = None, many: bool = False, line: int = 0) -> None:
        if when != NEVER and target in self._wiring.nodes:
            name = next(name for name in self._wiring.nodes if name == target)
            self._results.routes.append(Routed(name, when, line or self._vm.line, send, many))

    def _send(self, send: Value, when: Guard, many: bool, listed: Iterable[str] = ()) -> None:
        vm, node = self._vm, self._field(send, "node")
        obj, cell = vm.open(send.refs[0].obj)
        self._results.routing |= send.deps | node.deps
        if any(route.send == obj and vm.guards.meet(route.guard, when) for route in self._results.routes):
            self._results.repeated_sends.add(obj)
        line = cell.fields.get("arg", MISSING).line
        for holds, part in self.cases(node, when, many and len(node.options) > 1):
            pattern = terms.key_of(part.atoms[0])
            if isinstance(pattern, str) and pattern not in self._wiring.nodes:
                self._sight("stray route", pattern, holds, line, among=self._wiring.nodes)
            for name in (name for name in self._wiring.nodes if may_be_equal(pattern, name)):
                sure = self.doubt("the Sends of", part.atoms[0]) if isinstance(pattern, Key) else ALWAYS
                self.route(name, self._both(holds, sure), obj, many, line)
                # A loop that numbers its targets reaches each that the path map lists, but perhaps only once.
                if many and isinstance(pattern, Key) and any(pattern.parts) and name in listed:
                    self.route(name, self._both(holds, vm.maybe()), obj, False, line)

    def targets(self, value: Value, when: Guard, ends: Mapping[Any, str] | None, many: bool = False) -> None:
        """`ends` is the enforced map from results to nodes, if there is one."""
        for holds, part in self.cases(value, when, many and len(value.options) > 1):
            self._target(part, holds, ends, many)

    def _target(self, part: Value, when: Guard, ends: Mapping[Any, str] | None, many: bool) -> None:
        vm, atom = self._vm, part.atoms[0]
        self._results.routing |= self._deps_of(part)
        if _is(atom, SEND):
            self._send(part, when, many, list((ends or {}).values()))
        elif type(atom) is Const:
            known = [*self._wiring.nodes, _END] if ends is None else list(ends)
            if isinstance(atom.value, str) and atom.value and atom.value not in known:
                self._sight("stray route", atom.value, when, part.line, "" if ends is None else "path map", known)
            self.route(atom.value if ends is None else ends.get(atom.value), when)
        elif _is_list(atom) or (type(atom) is Ref and atom.obj.kind == "made" and atom.obj.cls is None):
            for holds, item, several in self._items(part, when, many):
                self._target(item, holds, ends, several)
        else:
            if _is_wild(atom):
                self._may_steer(atom)
            self._results.routing |= read(vm, atom, ANY_KEY, "value") if type(atom) is Ref else 0
            self._any_target(atom, when, ends, many)

    def _any_target(self, atom: Atom, when: Guard, ends: Mapping[Any, str] | None, many: bool) -> None:
        """Nothing enforces an annotation. A text is one node, but a value with no known class may be a list."""
        assert type(atom) is not Const
        vm, pattern = self._vm, terms.key_of(atom)
        labels = [label for label in (ends or [*self._wiring.nodes, _END]) if may_be_equal(pattern, label)]
        term = terms.exact(atom.term)
        if many:
            chosen = [vm.maybe() for _ in labels]
        elif term is not None and len(labels) <= _MOST_TOLD_APART and all(type(label) is str for label in labels):
            chosen = [ask(vm, "==", term, label) for label in labels]
        else:
            chosen = exclusive(vm, [ALWAYS] * (len(labels) + 1))
        for label, guard in zip(labels, chosen, strict=False):
            sure = (ends is not None or label in self._declared) and not _is_wild(atom)
            guard = self._both(guard, ALWAYS if sure else self.doubt("the routes of", atom))
            if type(atom) is Ref and atom.obj.cls is None and not many:
                guard = vm.guards.exactly_either(guard, self.doubt("the number of targets of", atom))
            self.route(label if ends is None else ends[label], self._both(when, guard))

    def anything(self, when: Guard, cause: str, routes: bool) -> None:
        """A result of which nothing is known."""
        for name, channel in ({} if routes else self._wiring.channels).items():
            self.write(name, self._vm.answer(channel.type), self._both(when, self.doubt("the writes of", None, cause)))
        for name in self._wiring.nodes if routes else self._declared:
            self.route(name, self._both(when, self.doubt("the routes of", None, cause)))


def overwritten(vm: Machine, atom: Atom) -> Value | None:
    """The value that an `Overwrite` puts in place, in any of its spellings."""
    if _is(atom, "langgraph.types.Overwrite"):
        return lookup(vm, value_of(atom), constant("value")).present
    fields = vm.open(atom.obj)[1].fields if type(atom) is Ref and atom.obj.cls is dict else {}
    if fields.get("type", MISSING).constant == "__overwrite__" and "value" in fields:
        return lookup(vm, value_of(atom), constant("value")).present
    return lookup(vm, value_of(atom), constant("__overwrite__")).present if list(fields) == ["__overwrite__"] else None
