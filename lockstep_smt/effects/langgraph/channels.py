"""What each channel of one run of a graph may ever hold. The objects in it are shared by all that read it."""

import operator
from typing import Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Event, Log
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Atom, Const, Opaque, Ref, Value, opaque, reference
from lockstep_smt.effects.domain.world import VALUE
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lifetimes import Copier
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.python.reading import is_sequence
from lockstep_smt.load.langgraph.channels import why_unknowable
from lockstep_smt.load.langgraph.wiring import Wiring
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.values import EMPTY, OPAQUE

_MOST_TEXTS = 12
_GATHERING = ((operator.add, list), (operator.concat, list), (operator.or_, dict), (operator.or_, set))


def gathers_in(channel: Channel) -> type | None:
    """The class of its value, if its reducer is known to make a new one with what the old one and the write hold."""
    if channel.function is None:
        return None if channel.is_plain else list
    cls = type(channel.initial)
    return cls if any(channel.function is function and cls is own for function, own in _GATHERING) else None


class Channels:
    """`reductions` has the log of each reducer that is interpreted."""

    def __init__(self, vm: Interpreter, site: Site, wiring: Wiring, outermost: bool) -> None:
        self._vm, self._site, self._wiring = vm, site, wiring
        self.reductions: dict[str, Log] = {}
        self._repeating: set[str] = set()
        self._generalised: dict[str, tuple[Value, Value]] = {}
        for name, channel in wiring.channels.items():
            if gathers_in(channel) is not None:
                self._gather(name, Cell())
            elif channel.initial is not EMPTY and channel.initial is not OPAQUE:
                self._hold(name, self._initial(channel))
            # A later turn starts from a copy of what the last one left.
            if wiring.checkpointed or (outermost and channel.takes_input) or why_unknowable(channel.function):
                self._take(name, self._any_value(channel))

    def _place(self, role: str, name: str) -> Obj:
        return self._vm.names.obj((role, self._site, name), "internal", name=name)

    def _put(self, role: str, name: str, value: Value) -> None:
        if value.options:
            self._vm.world.put(self._place(role, name), Cell({VALUE: value}))

    def _get(self, role: str, name: str) -> Value:
        self._vm.touch(place := self._place(role, name))
        return self._vm.world.stored[place].fields[VALUE] if place in self._vm.world.stored else BOTTOM

    def _any_value(self, channel: Channel) -> Value:
        type_ = types.ListOf(loaded.message_type()) if channel.builtin.by_id else channel.type
        return self._vm.world.given((self._site, channel.name), type_, self._site, channel.name)

    def _initial(self, channel: Channel) -> Value:
        if loaded.is_constant(channel.initial):
            return self._vm.world.adopt(channel.initial)
        if type(channel.initial) not in (list, dict, set, tuple, frozenset) or channel.initial:
            return self._any_value(channel)
        return reference(self._made("initial", channel.name, type(channel.initial), Cell()))

    def fresh(self, channel: Channel) -> Value:
        """Its initial value, as an object of the running task's own where that can be had."""
        initial = self._initial(channel)
        return self._vm.new(initial.refs[0].obj.cls) if [ref.obj.kind for ref in initial.refs] == ["made"] else initial

    def _made(self, role: str, name: str, cls: type, cell: Cell) -> Obj:
        obj = self._vm.names.obj((role, self._site, name), "made", site=self._site, cls=cls, name=name)
        self._vm.world.put(obj, cell)
        return obj

    def held(self, name: str) -> Value:
        """Constants are kept only while they are few texts, which is how one node tells a router where to go."""
        value = self._get("held", name)
        if name not in self._generalised or self._generalised[name][0] is not value:
            self._generalised[name] = value, self._without_constants(name, value)
        return self._generalised[name][1]

    def _without_constants(self, name: str, value: Value) -> Value:
        texts = [atom for atom in value.atoms if type(atom) is not Ref and atom.cls is str]
        few = len(texts) <= _MOST_TEXTS and Opaque not in map(type, texts) and self._is_plain(name)
        counted = {atom.cls for atom in value.atoms if type(atom) is Opaque and not atom.nonnegative}

        def change(atom: Atom) -> Atom:
            if type(atom) is Ref or (type(atom) is Const and (atom.cls is not str or few)):
                return atom
            return Opaque(atom.cls, None, atom.cls is int and int not in counted)

        return self._vm.mapped(value, change)

    def written(self, name: str) -> Value:
        """All that tasks have written to it."""
        return self._get("written", name)

    def is_constant(self, name: str) -> bool:
        """Whether every step of a run has the same value in it."""
        channel = self._wiring.channels[name]
        return not (self.written(name).options or channel.ephemeral or self._wiring.checkpointed)

    def _is_plain(self, name: str) -> bool:
        return self._wiring.channels[name].is_plain

    def _hold(self, name: str, value: Value) -> None:
        self._put("held", name, self._vm.mapped(value, _uncounted))

    def _gather(self, name: str, cell: Cell, value: Value = BOTTOM) -> None:
        cls = gathers_in(self._wiring.channels[name])
        assert cls is not None
        self._hold(name, value._replace(options=reference(self._made("gathered", name, cls, cell)).options))

    def _take(self, name: str, value: Value, repeats: bool = False) -> None:
        """A whole value of the channel's own kind."""
        cls = gathers_in(self._wiring.channels[name])
        copied = value.where(lambda atom: type(atom) is Ref and atom.obj.kind != "wild" and atom.obj.cls in (cls, None))
        if cls is None or len(copied.options) < len(value.options):
            self._hold(name, value.where(lambda atom: cls is None or atom not in copied.atoms))
        if cls is not None and copied.options:
            self._gather(name, Cell(base=copied, repeats=repeats), copied)

    def write(self, name: str, value: Value, overwrite: bool, repeats: bool, by_a_task: bool = True) -> None:
        """`value` is in the shared heap. With `repeats`, one of its items may be in the channel already."""
        channel = self._wiring.channels[name]
        if by_a_task:
            self._put("written", name, value if not channel.is_plain else NONE)
        if channel.is_plain or overwrite:
            self._hold(name, value)
        elif channel.function is None:
            items = self.messages_in(value) if channel.builtin.by_id else self.items_in(value)
            self._gather(name, Cell(rest=items, repeats=repeats), value)
        elif gathers_in(channel) is not None:
            self._take(name, value, repeats)
        else:
            self._put("update", name, self._vm.mapped(value, _uncounted))
            self._repeating.update([name] if repeats else [])
            if channel.initial is EMPTY or channel.initial is OPAQUE:
                self._hold(name, value)

    def items_in(self, value: Value) -> Value:
        """A list stands for its items. What has no known class may be either."""
        vm = self._vm
        lists = [ref.obj for ref in value.refs if ref.obj.cls in (list, None)]
        alone = value.where(lambda atom: type(atom) is not Ref or atom.obj.cls is not list)
        return vm.published(vm.join(alone, *(held_under(vm, *vm.open(obj), ANY_KEY) for obj in lists)))

    def messages_in(self, value: Value) -> Value:
        """`add_messages` keeps the messages that it is given and sets their ids. It makes new ones of all else."""
        vm, items = self._vm, self.items_in(value)
        kept = items.where(lambda a: type(a) is Ref and (loaded.is_message(a.obj.cls) or a.obj.cls is None))
        kept = kept.where(lambda atom: not (type(atom) is Ref and is_removal(atom.obj)))
        for obj in (ref.obj for ref in kept.refs if ref.obj.kind in ("made", "live")):
            cell = vm.open(obj)[1]
            vm.world.put(obj, cell._replace(fields={**cell.fields, "id": opaque(str)}))
        others = [atom for atom in items.atoms if atom not in kept.atoms and not _is_removal(atom)]
        if not others:
            return kept
        named = any(type(a) is Ref and not is_sequence(a.obj) and _may_have_an_id(vm, a.obj) for a in others)
        path = "" if named else "add_messages"
        made = vm.world.given((self._site, "converted", path), loaded.message_type(), self._site, "a message", path)
        return vm.join(kept, made.on(items.deps))

    def changes_in_place(self, name: str) -> list[Event]:
        """Those that the channel's reducer makes to the value that it is given, or to any part of that."""
        held, log = {ref.obj for ref in self.held(name).refs}, self.reductions.get(name, Log())
        self._vm.touch(self._place("reduced", name))
        pending = list(held) if log.events else []
        for obj in pending:
            pending += (fresh := {part for _, part in self._vm.world.parts(obj)} - held)
            held |= fresh
        return [event for event in log.events if event.kind != "reads" and event.obj in held]

    def reduce(self) -> bool:
        """Interpret each reducer that has something new to merge. Says whether any had."""
        stale = [
            name
            for name, channel in self._wiring.channels.items()
            if self._place("update", name) in self._vm.world.stored
            and (name not in self.reductions or not self._vm.world.is_current(self.reductions[name].touched))
        ]
        for name in stale:
            self._reduce(self._wiring.channels[name])
        return bool(stale)

    def _reduce(self, channel: Channel) -> None:
        vm, name = self._vm, channel.name
        task = vm.names.site(self._site, ("reducer", name), "task")
        with vm.starting(task, None, vm.names.line(channel.location)) as self.reductions[name]:
            held, update = self.held(name), self._get("update", name)
            if not held.options:
                return
            if reason := why_unknowable(channel.function):
                result = vm.fallback(reason, [held, update])
            else:
                function: Any = channel.batch or channel.function
                result = vm.call(
                    vm.world.adopt(function), given(held, new_sequence(vm, list, update) if channel.batch else update)
                )
            kept = Copier(vm, vm.names.site(self._site, ("merged", name)), vm.is_private).value(result)
            for obj in (ref.obj for ref in kept.refs if name in self._repeating and ref.obj.kind == "made"):
                vm.world.put(obj, vm.open(obj)[1]._replace(repeats=True))
            self._hold(name, kept.on(held.deps | update.deps))
            changed = (reference(event.obj) for event in vm.log.events if event.kind != "reads")
            self._put("reduced", name, vm.join(*changed))


def is_removal(obj: Obj) -> bool:
    return loaded.is_a(obj.cls, "langchain_core.messages.modifier.RemoveMessage")


def _is_removal(atom: Atom) -> bool:
    return type(atom) is Ref and is_removal(atom.obj)


def _may_have_an_id(vm: Interpreter, obj: Obj) -> bool:
    cell = vm.open(obj)[1]
    return obj.kind == "given" or "id" in cell.fields or not cell.is_closed


def _uncounted(atom: Atom) -> Atom:
    """A loop would count a number up for ever."""
    if type(atom) is Const and atom.cls in (int, float, bytes):
        return Opaque(atom.cls, None, atom.cls is int and atom.value >= 0)
    return atom
