"""Reads of objects: the event of one read, and the read of all that a value holds."""

from __future__ import annotations

import collections
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Literal, NamedTuple

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Event, record
from lockstep_smt.effects.domain.guards import NEVER
from lockstep_smt.effects.domain.names import Obj, Source, Term, bits
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import ABSENT, Atom, Const, Ref, Value, value_of
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.questions import ask
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.keys import may_be_equal

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

# "shown": as text or a request shows it. "compared": as `==` sees it. "kept": the same, but no code of its class runs.
Mode = Literal["shown", "compared", "kept"]
_OBSERVERS: dict[str, dict[str, int]] = {
    "shown": {
        "__str__": 0,
        "__repr__": 0,
        "__format__": 1,
        "__iter__": 0,
        "__int__": 0,
        "__float__": 0,
        "__fspath__": 0,
    },
    "compared": {"__eq__": 1, "__ne__": 1, "__hash__": 0, "__lt__": 1, "__gt__": 1, "__le__": 1, "__ge__": 1},
    "kept": {},
}
_DEEPEST_TERM, _MOST_CHOICES = 4, 12
CHOICE, _IDENTITY = "one of", "<identity>"
# Under this mark, a use of a wild object is only noted: see `wild_uses`.
GATHERING, WILD_USE, CHANGED = "gathering", "wild use", "changed"


def is_sequence(obj: Obj) -> bool:
    return loaded.is_subclass(obj.cls, *loaded.SEQUENCES) and obj.kind != "variable"


def is_set(obj: Obj) -> bool:
    return loaded.is_subclass(obj.cls, *loaded.SETS) and obj.kind != "variable"


def is_changed(vm: Machine, obj: Obj, key: Hashable = ANY_KEY) -> bool:
    if obj.age != "shared" or obj.kind == "wild":
        return obj.kind == "wild" and not vm.is_skimming
    vm.touch(obj)
    return (keys := vm.world.changed.get(obj)) is not None and (key in keys or any(may_be_equal(key, k) for k in keys))


def read(
    vm: Machine, ref: Ref, key: Hashable, facet: str, key_term: Term | None = None, doubt: str | None = None
) -> int:
    """The source for this read, or 0 if no code changes what it reads. A wild object may be any that it stands for."""
    if ref.obj.kind == "wild":
        return inspect(vm, value_of(ref), mode="kept").deps
    return _read_of_its_own(vm, ref, key, facet, key_term, doubt)


def _read_of_its_own(vm: Machine, ref: Ref, key: Hashable, facet: str, key_term: Term | None, doubt: str | None) -> int:
    if not is_changed(vm, obj := vm.resolve(ref.obj), key):
        return 0
    source = Source("read", obj, key, facet, vm.line)
    when = vm.strand, vm.state.live, vm.held
    event = Event("reads", obj, key, vm.line, vm.names.source(source), *when, ref.own, key_term, doubt=doubt)
    record(vm.log.events, event, vm.guards, vm.state.path, 0)
    return vm.source(*source)


def nested(vm: Machine, order: int) -> int:
    """The order of what lies inside a channel's value, given the order of that value."""
    inner = 0
    for source in vm.names.sources_in(order):
        inner |= vm.names.source(source._replace(facet="nested"))
    return inner


def own_order(vm: Machine, obj: Obj, order: int) -> int:
    """What the order of its own entries depends on. A list inside a value that is equal has its items in place."""
    return order & ~vm.names.mask("state", "nested") if is_sequence(obj) else order


class Seen(NamedTuple):
    """`order` has the sources that change only the order of keys. It is `stable` if no task changes any of it.

    The `objects` include those that a wild one stands for, which are not among the `sure` ones.
    """

    deps: int
    order: int
    stable: bool
    objects: list[Obj]
    sure: list[Obj]


def _is_opaque(vm: Machine, obj: Obj) -> bool:
    """What a library keeps inside its own objects is not the program's to race on."""
    return obj.kind == "live" and not vm.table.is_data(obj.real)


def _may_nest(vm: Machine, root: Obj) -> bool:
    """Whether it may hold more than scalars."""
    copied, seen = [root], {root}
    for obj, cell in map(vm.open, copied):
        if obj.kind == "given" and any(vm.world.child(obj, key).refs for key in vm.world.child_keys(obj)):
            return True
        if obj.kind not in ("made", "live", "given") or any(
            v.refs for v in (*cell.fields.values(), cell.rest, cell.keys)
        ):
            return True
        copied += (fresh := [ref.obj for ref in cell.base.refs if ref.obj not in seen])
        seen.update(fresh)
    return False


def note_wild_use(vm: Machine, wild: Obj, way: str) -> None:
    vm.note(WILD_USE, (wild, way, vm.strand, vm.state.live))


def inspect(vm: Machine, *roots: Value, mode: Mode = "shown", through_wild: bool = False) -> Seen:
    """Read all that the values hold."""
    deps = order = reads = 0
    seen: dict[Obj, Ref] = {}
    sure: list[Obj] = []
    unread: dict[Obj, None] = {}
    puts_off = GATHERING in vm.marks and not through_wild
    pending = list(roots)
    # What a wild object stands for, which may not be in the values at all.
    unsure: list[tuple[Value, str | None]] = []
    while pending or unsure:
        value, doubt = (pending.pop(), None) if pending else unsure.pop()
        deps |= value.deps
        for ref in value.refs:
            obj, cell = vm.open(ref.obj)
            keyed = loaded.is_subclass(obj.cls, dict, *loaded.SETS) or not (obj.cls is None or is_sequence(obj))
            own = value.order & ~vm.names.mask("state", "nested")
            inner = nested(vm, value.order) if value.order and _may_nest(vm, obj) else 0
            inner |= own_order(vm, obj, value.order) & ~own
            if obj not in seen:
                seen[obj] = ref = ref._replace(obj=obj)
                reads |= (content := _read_of_its_own(vm, ref, ANY_KEY, "value", None, doubt))
                own |= cell.order | (_read_of_its_own(vm, ref, ANY_KEY, "order", None, doubt) if content else 0)
                deps |= cell.shape | cell.pending
                sure += [obj] * (doubt is None)
                if puts_off and obj.kind == "wild":
                    note_wild_use(vm, obj, mode)
                    unread |= {obj: None} | {part.obj: None for part in cell.rest.refs}
                elif not _is_opaque(vm, obj):
                    parts = [_owned(vm, ref, cell, part) for part in cell.values() if part.options]
                    parts += (value_of(Ref(child, None, ref.own)) for child in obj.children.values())
                    if reason := doubt or (str(obj.real) if obj.kind == "wild" else None):
                        unsure += ((part, reason) for part in parts)
                    else:
                        pending += parts
            if keyed and not loaded.is_subclass(obj.cls, collections.OrderedDict):
                order |= own | inner
            else:
                deps, order = deps | own, order | inner
    if order and mode == "shown":
        vm.note("walks", deps=order)
    if mode == "compared":
        told_by_identity(vm, (obj for obj in seen if getattr(obj.cls, "__eq__", None) is object.__eq__))
    observed = _observe(vm, list(seen.values()), mode)
    deps |= reads | observed | (order if mode == "shown" else 0)
    return Seen(deps, 0 if mode == "shown" else order, not (reads or observed or unread), list(seen | unread), sure)


def told_by_identity(vm: Machine, objects: Iterable[Obj]) -> None:
    """Two tasks that both miss a cache make two objects. Telling those apart shows it, as changing one would."""
    for obj in (obj for obj in objects if obj in vm.world.cached):
        vm.world.note_change(obj, _IDENTITY)


def _observe(vm: Machine, refs: list[Ref], mode: Mode) -> int:
    """A class of the user's may do anything when it is printed or compared."""
    deps = 0
    for ref in (ref for ref in refs if mode != "kept" and vm.table.has_own_code(ref.obj.cls)):
        for name, others in _OBSERVERS[mode].items() if ref.obj.kind != "variable" else ():
            if (ref.obj, name) not in vm.observing and user_method(vm, ref.obj.cls, name):
                vm.observing.add((ref.obj, name))
                try:
                    receiver = value_of(ref)
                    args = given(*[vm.join(receiver, vm.answer())] * others)
                    call = lambda: vm.call_method(receiver, name, args)  # noqa: B023, E731
                    deps |= inspect(vm, vm.sometimes(call)).deps
                finally:
                    vm.observing.remove((ref.obj, name))
    return deps


def _is_only_in(part: Obj, holder: Obj, cell: Cell) -> bool:
    """Whether no two objects that `holder` stands for hold the same one that `part` stands for."""
    if part.parent == holder:
        return True
    inner, outer = (part.origin or part).site, (holder.origin or holder).site
    if cell.repeats or inner is None or outer is None or (part.origin or part).kind not in ("made", "given"):
        return holder.kind == part.kind == "live" and not cell.repeats
    task = max((site for site in outer.around if site.kind == "task"), default=None)
    return task is not None and inner.within(task) and inner.loops[: len(outer.loops)] == outer.loops


def _owned(vm: Machine, holder: Ref, cell: Cell, value: Value) -> Value:
    return value if holder.own is None else owned_through(vm, holder, cell, value)


def owned_through(vm: Machine, holder: Ref, cell: Cell, value: Value) -> Value:
    """What lies only in a loop's own item is its own too."""

    def change(atom: Atom) -> Atom:
        return atom._replace(own=holder.own) if type(atom) is Ref and _is_only_in(atom.obj, holder.obj, cell) else atom

    return vm.mapped(value, change)


def term_of(vm: Machine, value: Value, depth: int = 0) -> Term | None:
    """A term for the value as it is now, with all that it holds."""
    found = {_term_of_option(vm, atom, depth) for atom in value.atoms}
    if len(found) > 1 and value.of_classes(bool):
        return _term_of_test(vm, value)
    # A constant among the options is one that the test of that very term picks out.
    named = {atom.term for atom in value.atoms if type(atom) is not Const}
    if len(found) > 1 and len(named) == 1 and None not in found and _constants_fit(vm, value, term := named.pop()):
        return term
    return found.pop() if len(found) == 1 else _term_of_choice(vm, value, depth)


def is_known_as(vm: Machine, value: Value, term: Term | None) -> bool:
    """Whether it is the very object or scalar that has this term, whatever has been done to that."""
    others = [atom for atom in value.atoms if type(atom) is not Const]
    is_same = all(atom.term == term and (type(atom) is not Ref or atom.obj.age == "shared") for atom in others)
    return bool(others) and is_same and _constants_fit(vm, value, term)


def _term_of_choice(vm: Machine, value: Value, depth: int) -> Term | None:
    """Options among which tests of the snapshot choose, as when a key of the state has a default."""
    guards, taken, parts = vm.guards, NEVER, list[object]()
    if len(value.options) > _MOST_CHOICES:
        return None
    for atom, guard in value.options:
        tests = all(isinstance(guards.meanings[number], Test) for number in bits(guards.supports[guard]))
        if not tests or guards.meet(guard, taken) or (term := terms.exact(_term_of_option(vm, atom, depth))) is None:
            return None
        taken, parts = guards.exactly_either(taken, guard), [*parts, guard, term]
    varies = any(type(part) is Term and part.leaves for part in parts)
    return vm.names.term(CHOICE, *parts) if varies else None


def _constants_fit(vm: Machine, value: Value, term: Term | None) -> bool:

    constants = [(atom, guard) for atom, guard in value.options if type(atom) is Const]
    return term is not None and all(
        atom is not ABSENT and not vm.guards.meet(guard, vm.guards.negation(ask(vm, "==", term, atom[0])))
        for atom, guard in constants
    )


def _term_of_test(vm: Machine, value: Value) -> Term | None:
    """A Boolean channel is read as two constants, under the test of its truth."""
    guards = dict(value.options)
    true, false = guards.get(Const(True, bool), 0), guards.get(Const(False, bool), 0)
    variable, low, high = vm.guards.nodes[true]
    if (low, high) != (0, 1) or false != vm.guards.negation(true):
        return None
    return vm.world.boolean_terms.get(vm.guards.meanings[variable])


def _term_of_option(vm: Machine, atom: Atom, depth: int) -> Term | None:
    if type(atom) is not Ref:
        return None if atom is ABSENT else terms.term_of_atom(vm.names, atom)
    obj, cell = vm.open(atom.obj)
    if obj.age == "shared":
        term = atom.term or (
            vm.names.term("loaded", "", obj) if obj.kind in ("live", "named") and obj.site is None else None
        )
        return term if term is not None and _is_unchanged(vm, obj) else None
    if atom.term is not None and obj.cls is tuple:
        return atom.term
    if cell.term is not None and all(_is_unchanged(vm, ref.obj) for ref in cell.base.refs):
        return cell.term
    if depth > _DEEPEST_TERM or obj.age == "old" or not cell.is_closed or (cell.shuffled and not is_set(obj)):
        return None
    parts = [terms.exact(term_of(vm, value, depth + 1)) for value in cell.fields.values()]
    if obj.cls in (list, tuple, set):
        return terms.applied(vm.names, obj.cls.__name__, *parts)
    keys = [vm.names.term("const", key) for key in cell.fields]
    op = "dict" if obj.cls is dict else f"instance {id(obj.cls)} {id(obj.real)}"
    return terms.applied(vm.names, op, *(term for pair in zip(keys, parts, strict=True) for term in pair))


def _is_unchanged(vm: Machine, obj: Obj) -> bool:
    pending, seen = [obj], {obj}
    for part in pending:
        if is_changed(vm, part):
            return False
        inner = [] if _is_opaque(vm, part) else [each for _, each in vm.world.parts(part) if each not in seen]
        seen.update(inner)
        pending += inner
    return True
