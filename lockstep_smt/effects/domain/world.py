"""The shared heap: the loaded program's objects, data from outside, and whatever has escaped from a task.

It has no notion of time. A cell holds all that the object ever may, so it covers every schedule, turn and resume.
"""

from __future__ import annotations

import enum
import os
import pathlib
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import EMPTY_CELL, Cell, joined_cells
from lockstep_smt.effects.domain.guards import ALWAYS, Guards
from lockstep_smt.effects.domain.names import Names, Obj, Site, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    MISSING,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    gathered,
    join,
    opaque,
    reference,
    value_of,
)
from lockstep_smt.effects.settings import heap
from lockstep_smt.effects.settings.live import SCALARS, Settings
from lockstep_smt.load.stubs.stand_ins import ARGUMENT, is_stub
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.support.monkeypatch import replaced_by

VALUE = "value"
# LOGS are the files that loggers write, which are part of the result only if the program reads them.
STORE, FILES, FOLDERS, LOGS = "Store", "file", "folder", "log file"
_DEEPEST_UNTYPED, _MOST_PARTS, _MOST_KEYS = 4, 24, 64


class World:
    """An object's version rises when anything known of it does, which makes stale each summary that looked at it.

    `changed` has the keys that some code changes, and `removed` the objects that may lose entries. An `exposed`
    object can be reached from outside the task that made it. `memos`
    has, for each key or for any, the terms of the values stored there, as functions of the key.
    """

    def __init__(self, is_secret: Callable[[Any], bool]) -> None:
        self.names, self.guards = Names(), Guards()
        self.is_secret, self.settings = is_secret, Settings()
        self.clock = 0
        self.versions: dict[Obj, int] = {}
        self.stored: dict[Obj, Cell] = {}
        self.changed: dict[Obj, set[Hashable]] = {}
        self.removed: set[Obj] = set()
        self.exposed: set[Obj] = set()
        self.watched: set[Obj] = set()
        # Given data that also stands for parts of itself.
        self.blurred: set[Obj] = set()
        self.cached: set[Obj] = set()
        self.memos: dict[Obj, dict[Hashable, set[Term | None]]] = {}
        # The constants that each term has been compared with.
        self.compared: dict[Term, list[Any]] = {}
        # The term of each Boolean value, by the meaning of the variable for its truth.
        self.boolean_terms: dict[Hashable, Term] = {}
        # Why a place may hold code that is not read, by its holder and key.
        self.unread: dict[Obj, dict[Hashable, str]] = {}
        self._initial: dict[Obj, Cell] = {}
        self._children: dict[Hashable, Value] = {}
        # The roots of given data of which some part is changed.
        self._changing: set[Obj] = set()
        self._keys: set[Obj] = set()
        self._parts_made: Counter[Obj] = Counter()

    def grow(self, obj: Obj) -> None:
        self.clock += 1
        self.versions[obj] = self.clock

    def note_change(self, obj: Obj, key: Hashable) -> None:
        self.add_to(self.changed.setdefault(obj, set()), key, obj)
        self._tell_parts_apart(obj)

    def _tell_parts_apart(self, obj: Obj) -> None:
        """Parts of given data that nothing changes are as good as each other. Once one is changed, whoever took a key
        for one of the others must look again.
        """
        if obj.kind == "given" and (root := ancestry(obj)[0]) not in self._changing:
            self._changing.add(root)
            parts = [root]
            for part in parts:
                parts += part.children.values()
                if part.children:
                    self.grow(part)

    def is_current(self, touched: dict[Obj, int]) -> bool:
        return all(self.versions.get(obj, 0) == version for obj, version in touched.items())

    def add_to(self, members: set[Any], member: Hashable, obj: Obj) -> None:
        if member not in members:
            members.add(member)
            self.grow(obj)

    def expose(self, objects: Iterable[Obj]) -> None:
        """What an exposed object holds, now or later, is exposed too."""
        pending = list(objects)
        for obj in pending:
            if obj.site is not None and obj not in self.exposed:
                self.add_to(self.exposed, obj, obj)
                pending += (part for _, part in self.parts(obj))

    def watch(self, obj: Obj) -> None:
        """Every read of this given object, and of its parts, is logged, as a framework may change it."""
        self.watched.add(obj)
        self.changed.setdefault(obj, set()).add(ANY_KEY)
        self._tell_parts_apart(obj)

    def cell(self, obj: Obj) -> Cell:
        """The children of given data are not in it, as they are made on demand."""
        return self.stored.get(obj) or self.initial(obj)

    def initial(self, obj: Obj) -> Cell:
        if obj not in self._initial:
            self._initial[obj] = self._loaded_cell(obj)
        return self._initial[obj]

    def put(self, obj: Obj, cell: Cell) -> None:
        """One more thing that the object may be."""
        before = self.stored.get(obj) if obj.kind in ("made", "internal") else self.cell(obj)
        after = cell if before is None else joined_cells(self.guards, before, cell)
        if after != before:
            self.stored[obj] = after
            self.grow(obj)
            self._tell_parts_apart(obj)
            if obj in self.exposed:
                self.expose(part for _, part in self.parts(obj))

    def _loaded_cell(self, obj: Obj) -> Cell:
        if obj.kind == "variable":
            found = self.settings.of_variable(obj.cls, str(obj.key))
            return Cell({VALUE: self._part(obj, VALUE, obj.real, obj.name, found)})
        if obj.kind != "live":
            return EMPTY_CELL
        if self.settings.may_hold_anything(obj.real):
            return self._any_container(obj)
        fields: dict[Hashable, Value] = {}
        rest, keys = [], []
        for key, item, spelling in loaded.entries_of(obj.real):
            own = key if loaded.is_constant(key) else ANY_KEY
            value = self._part(obj, own, (item,), obj.name + spelling, self.settings.of_part(obj.real, own))
            if loaded.is_constant(key) and not (isinstance(obj.real, dict) and self.is_secret(key)):
                fields[key] = value
            else:
                rest.append(value)
                keys.append(self.adopt(key, obj.name))
        for name, found in self.settings.set_elsewhere(obj.real).items():
            fields[name] = fields.get(name) or self._part(obj, name, (), f"{obj.name}.{name}", found)
        shuffled = isinstance(obj.real, set | frozenset)
        return Cell(fields, join(self.guards, *rest), join(self.guards, *keys), shuffled=shuffled, repeats=bool(rest))

    def _part(self, holder: Obj, key: Hashable, held: tuple[Any, ...], name: str, found: heap.Value) -> Value:
        """`held` has what the place holds here, if anything, and `found` is what `settings` has for it."""
        if found and (reason := self.settings.other_code(held[0] if held else None, found)):
            self.unread.setdefault(holder, {})[key] = reason
        if held:
            return self._held(held[0], name, found)
        elsewhere = self.given((holder, key, "configured"), types.ANY, None, name) if found >= heap.VARIES else BOTTOM
        return join(self.guards, MISSING, elsewhere)

    def is_chosen(self, obj: Obj) -> bool:
        """Whether it is a variable that the surroundings may bind to another object."""
        held = self.initial(obj).fields[VALUE] if obj.kind == "variable" else BOTTOM
        return obj in self.unread or len(held.refs) > 1

    def _any_container(self, obj: Obj) -> Cell:
        """It may hold anything, beside the containers that it holds here, which other names may have too."""
        held = (self.adopt(item, obj.name + spelling) for _, item, spelling in loaded.entries_of(obj.real))
        item = self.given((obj, "configured"), types.ANY, None, f"{obj.name}[...]")
        rest = join(self.guards, item, *(each for each in held if each.refs))
        return Cell(rest=rest, keys=opaque(str) if type(obj.real) is dict else BOTTOM, shuffled=True, repeats=True)

    def default(self, owner: Any, name: str, real: Any) -> Value:
        """That of a function's parameter or of a class's field."""
        return self._held(real, name, self.settings.of_default(owner, name))

    def _held(self, real: Any, name: str, found: heap.Value) -> Value:
        is_setting = bool(found) and self.settings.is_setting(real, found)
        here = (self._setting(real, name) if is_setting else None) or self.adopt(real, name)
        others = self.settings.alternatives(found) if is_setting else {}
        return join(self.guards, here, *(self.adopt(each, own) for own, each in others.items())) if others else here

    def adopt(self, real: Any, name: str = "") -> Value:
        """A loaded object as a value. `name` is the user's for it, where this is the first sight of it."""
        real = replaced_by(real)
        self.settings.meet(real)
        if loaded.is_constant(real):
            hidden = type(real) in (str, bytes, int, float) and self.is_secret(real)
            hidden = hidden or (type(real) is str and ARGUMENT in real)
            return value_of(
                Opaque(type(real), self.names.term("loaded", name, id(real))) if hidden else Const(real, type(real))
            )
        if real is os.environ:
            return self.given("environment", types.DictOf(types.STR, types.STR), None, "os.environ")
        if is_stub(real):
            path = repr(real).replace("()", "").replace("[0]", "")
            return reference(self.names.obj(id(real), "named", real=real, path=path, name=name or path))
        if any(real is stream for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
            return reference(self.named("sys.stdout"))
        if (cls := loaded.value_class(type(real))) is not None:
            spelling = loaded.path_text(real)
            known = spelling is not None and not self.is_secret(spelling)
            term = self.names.term("path", self.names.term("const", spelling)) if known else None
            return value_of(Opaque(cls, term or self.names.term("loaded", name, id(real))))
        return reference(self.names.obj(id(real), "live", real=real, cls=type(real), name=name))

    def _setting(self, real: Any, name: str) -> Value | None:
        """Any value of its class. What is None for want of a variable may be any text."""
        if isinstance(real, enum.Enum) and not isinstance(real, enum.Flag):
            return join(self.guards, *(value_of(Const(each, type(real))) for each in type(real)))
        if isinstance(real, pathlib.PurePath):
            return value_of(Opaque(pathlib.Path, self.names.term("loaded", name, id(real))))
        if type(real) not in SCALARS:
            return None
        if type(real) is bool:
            return join(self.guards, value_of(Const(True, bool)), value_of(Const(False, bool)))
        unknown = value_of(Opaque(str if real is None else type(real), self.names.term("loaded", name, id(real))))
        return join(self.guards, unknown, value_of(Const(None, type(None)))) if real is None else unknown

    def variable(self, holder: Any, name: str, found: tuple[Any, ...], shown: str = "") -> Obj:
        """`found` has its value at loading, if it has one."""
        return self.names.obj((id(holder), name), "variable", real=found, cls=holder, key=name, name=shown or name)

    def named(self, path: str, name: str = "") -> Obj:
        return self.names.obj(("named", path), "named", path=path, name=name or path)

    def state_of(self, package: str) -> Obj:
        """The settings and registries that a library keeps for the whole process."""
        return self.named(f"<state of {package}>", f"the state of {package}")

    def kept(self, name: str) -> Obj:
        """STORE, FILES, FOLDERS or LOGS: a mapping from names, which lasts beyond the run."""
        return self.root(name, types.DictOf(types.STR, types.ANY if name == STORE else types.STR), None, name, "")

    def given(self, identity: Hashable, type_: Type, site: Site | None, name: str = "", path: str = "") -> Value:
        """Data from outside. `path` is that of the service whose answer it is."""
        return self._typed(type_, lambda member: self.root((identity, member), member, site, name, path))

    def keys_of(self, holder: Obj) -> Value:
        """Any key of given data. A key of no known type has keys in turn, for which it stands itself."""
        if (root := ancestry(holder)[0]) in self._keys:
            return reference(root)
        owner = root if holder.type == types.ANY and self._parts_made[root] >= _MOST_PARTS else holder
        crowded = holder.type == types.ANY and len(self._keys) > _MOST_KEYS
        keys = self.given((None if crowded else owner, "keys"), loaded.key_type(holder.type), None, owner.name)
        for ref in keys.refs if crowded else ():
            self.add_to(self.blurred, ref.obj, ref.obj)
        self._keys.update(ref.obj for ref in keys.refs if ref.obj.cls is None)
        return keys

    def root(self, identity: Hashable, type_: Type, site: Site | None, name: str, path: str) -> Obj:
        cls = loaded.class_of(type_)
        return self.names.obj(("given", identity), "given", type=type_, cls=cls, site=site, name=name, path=path)

    def _typed(self, type_: Type, make: Callable[[Type], Obj]) -> Value:
        atoms: list[Atom] = []
        for member in types.members_of(loaded.refined(type_)):
            if member == types.BOOL or isinstance(member, types.Choice):
                atoms += [Const(each, type(each)) for each in getattr(member, "values", (True, False))]
            elif isinstance(member, types.Scalar):
                atoms.append(Opaque(member.cls))
            elif (cls := loaded.value_class(loaded.class_of(member))) is not None:
                atoms.append(Opaque(cls))
            else:
                atoms.append(Ref(make(member)))
        return Value(gathered(self.guards, ((atom, ALWAYS) for atom in atoms)))

    def child(self, parent: Obj, key: Hashable) -> Value:
        """What given data has under a key. ANY_KEY stands for all the keys that have no child of their own."""
        if (known := self._children.get(place := (parent, key, type(key)))) is None:
            type_ = loaded.part_type(parent.type, key)
            known = BOTTOM if type_ is None else self._typed(type_, lambda part: self.child_of_type(parent, key, part))
            self._children[place] = known
        return known

    def child_of_type(self, parent: Obj, key: Hashable, type_: Type) -> Obj:
        above = ancestry(parent)
        if len(above) > _DEEPEST_UNTYPED and parent.type == type_:
            return parent
        if (key, type_) not in parent.children:
            # Code that walks a tree would otherwise tell apart every path into it.
            most = 0 if above[0] in self._keys else _MOST_PARTS * (1 if parent.path else 2)
            if (
                parent.type == type_
                and self._parts_made[above[0]] >= most
                and (parent.path or len(above) > 1 or not most)
            ):
                self.add_to(self.blurred, parent, parent)
                return parent
            self._parts_made[above[0]] += 1
            name = parent.name + loaded.spelling_of(key, isinstance(parent.type, types.Record | types.Foreign))
            path = parent.path or loaded.stub_path(type_)
            details = {"site": parent.site, "path": path, "name": name, "cls": loaded.class_of(type_)}
            identity = ("child", parent, key, type_)
            parent.children[key, type_] = self.names.obj(
                identity, "given", type=type_, parent=parent, key=key, **details
            )
            if parent in self.watched:
                self.watch(parent.children[key, type_])
            if parent in self.exposed:
                self.expose([parent.children[key, type_]])
            if ancestry(parent)[0] in self._changing:
                self.grow(parent)
        return parent.children[key, type_]

    def child_keys(self, parent: Obj) -> list[Hashable]:
        """The keys that, between them, stand for all that it holds."""
        fixed = loaded.field_names(parent.type)
        return list(dict.fromkeys([*(fixed if fixed is not None else [ANY_KEY]), *(key for key, _ in parent.children)]))

    def parts(self, obj: Obj) -> Iterator[tuple[Hashable, Obj]]:
        """The objects that it is so far known to hold, each with its key."""
        cell = self.cell(obj)
        yield from ((key, ref.obj) for key, value in cell.fields.items() for ref in value.refs)
        yield from ((ANY_KEY, ref.obj) for value in (cell.rest, cell.keys) for ref in value.refs)
        yield from ((child.key, child) for child in list(obj.children.values()))
        seen, bases = {obj}, [ref.obj for ref in cell.base.refs]
        for base in bases:
            if base not in seen:
                seen.add(base)
                held = self.cell(base)
                bases += [ref.obj for ref in held.base.refs]
                yield from ((key, ref.obj) for key, value in held.fields.items() for ref in value.refs)
                yield from ((ANY_KEY, ref.obj) for ref in held.rest.refs)
                yield from ((child.key, child) for child in list(base.children.values()))


def ancestry(obj: Obj) -> list[Obj]:
    """Given data and all that it lies in, outermost first."""
    return [*(ancestry(obj.parent) if obj.parent is not None else ()), obj]
