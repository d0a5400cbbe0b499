"""Objects and terms outliving the iteration, the call or the task that made them."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import cells, terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Names, Obj, ObjKind, Site, Term, site_of
from lockstep_smt.effects.domain.values import Atom, Const, Opaque, Ref, Value, reference

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

TermChange = Callable[[Term], Term | None]


def with_leaves(names: Names, atom: Atom, is_hit: Callable[[Term], bool], change: TermChange = lambda _: None) -> Atom:
    if type(atom) is Const or (term := atom.term) is None or not any(map(is_hit, term.leaves)):
        return atom
    term = terms.rewritten(names, term, lambda part: change(part) if part in part.leaves and is_hit(part) else part)
    return atom._replace(term=term if type(atom) is Opaque else terms.exact(term))


def as_pattern(names: Names, atom: Atom) -> Atom:
    """Only the constant pieces of a text mean anything to another task, and a term that has no leaves."""
    return with_leaves(names, atom, lambda _: True)


def without_past(vm: Machine, value: Value) -> Value:
    def change(atom: Atom) -> Atom:
        atom = with_leaves(vm.names, atom, lambda leaf: leaf.op == "past")
        return Ref(atom.obj, atom.term) if type(atom) is Ref else atom

    return vm.mapped(value, change)


def without_this_iteration(vm: Machine, value: Value) -> Value:
    return vm.mapped(value, lambda atom: with_leaves(vm.names, atom, lambda leaf: leaf.op == "each"))


def _is_of(loop: Site) -> Callable[[Term], bool]:
    return lambda leaf: leaf.op in ("each", "answer") and leaf.args[0].within(loop)


def age(vm: Machine, loop: Site) -> None:
    """An iteration has ended. Its objects join those of the earlier ones, and its choices are forgotten.

    An old object keeps the terms of its own iteration, marked as past, for `thawed` to give back.
    """
    state, names, forget, is_hit = vm.state, vm.names, vm.made_under.get(loop, 0), _is_of(loop)

    def is_inside(obj: Obj) -> bool:
        return obj.age != "shared" and obj.site is not None and obj.site.within(loop)

    if gone := [obj for obj in state.escaped if is_inside(obj)]:
        state.escaped = state.escaped.difference(gone)

    def renamed(atom: Atom) -> Atom:
        if type(atom) is Ref and is_inside(obj := atom.obj):
            return atom._replace(obj=names.aged(obj, "old" if obj in state.heap else "shared"))
        return atom

    def outer(atom: Atom) -> Atom:
        atom = with_leaves(names, renamed(atom), is_hit)
        return atom._replace(own=None) if type(atom) is Ref and atom.own == loop else atom

    def inner(atom: Atom) -> Atom:
        return with_leaves(
            names, renamed(atom), is_hit, lambda leaf: names.term("past", *leaf.args) if leaf.op == "each" else None
        )

    kept = {obj: cell for obj, cell in state.heap.items() if not is_inside(obj)}
    roots = [*state.variables.values(), *(value for cell in kept.values() for value in cell.values())]
    young = {obj: cell for obj, cell in cells.reachable(state.heap, roots).items() if obj not in kept}
    variables = {name: vm.mapped(value, outer, forget) for name, value in state.variables.items()}
    heap = {obj: cell.mapped(lambda value: vm.mapped(value, outer, forget)) for obj, cell in kept.items()}
    for obj, cell in kept.items():
        if cell.term is not None and not any(map(is_hit, cell.term.leaves)):
            heap[obj] = heap[obj]._replace(term=cell.term)
    for obj, cell in young.items():
        old, cell = names.aged(obj, "old"), cell.mapped(lambda value: vm.mapped(value, inner, forget))
        heap[old] = cells.joined_cells(vm.guards, heap[old], cell) if old in heap else cell
    state.variables, state.heap = variables, heap
    state.path = vm.guards.forgetting(state.path, forget)
    state.facts = frozenset(fact for fact in state.facts if not _mentions(fact, is_hit))
    vm.log.overlapping.update((strand, loop) for strand in state.live if strand.within(loop))


def _mentions(fact: Any, is_hit: Callable[[Term], bool]) -> bool:
    return any(type(part) is Term and any(map(is_hit, part.leaves)) for part in fact)


def thawed(vm: Machine, carrier: Obj, others: Iterable[Value]) -> tuple[Cell, dict[Obj, Cell]]:
    """One of the Sends or coroutines that `carrier` stands for, with the terms of its iteration back, and the objects
    that only that one has. `others` are all the other values through which an object could be shared.
    """
    heap, names = vm.state.heap, vm.names
    loops = site_of(carrier).loops
    shared = cells.reachable({obj: cell for obj, cell in heap.items() if obj != carrier}, others)
    found = cells.reachable(heap, [reference(carrier)])
    outer = [obj for obj in found if obj in shared or site_of(obj).loops[: len(loops)] != loops]
    outer += [ref.obj for cell in found.values() if cell.repeats for value in cell.values() for ref in value.refs]
    foreign = cells.reachable(heap, map(reference, outer))

    def is_single(obj: Obj) -> bool:
        return obj in found and obj not in foreign and obj.site is not None and obj.site.loops == loops

    def is_ours(leaf: Term) -> bool:
        return leaf.op == "past" and leaf.args[0] in loops

    def revived(atom: Atom) -> Atom:
        atom = with_leaves(names, atom, is_ours, lambda leaf: names.term("each", *leaf.args))
        return atom._replace(obj=names.aged(atom.obj, "young")) if type(atom) is Ref and is_single(atom.obj) else atom

    own = {
        names.aged(obj, "young") if is_single(obj) else obj: cell.mapped(lambda value: vm.mapped(value, revived))
        for obj, cell in found.items()
        if obj not in foreign and obj != carrier
    }
    return found[carrier].mapped(lambda value: vm.mapped(value, revived)), own


class Copier:
    """Copies objects, and all that they hold, to twins in the shared heap. All copies of one object to one `site` have
    one twin, so copying in a loop ends. `carried` says what becomes of their dependences.
    """

    def __init__(
        self, vm: Machine, site: Site, wanted: Callable[[Obj], bool], carried: Callable[[int], int] = int
    ) -> None:
        self._vm, self._site, self._wanted, self._carried = vm, site, wanted, carried
        self._done: dict[Obj, Obj] = {}

    def value(self, value: Value) -> Value:
        def change(atom: Atom) -> Atom:
            return Ref(self.obj(atom.obj)) if type(atom) is Ref else as_pattern(self._vm.names, atom)

        copied = self._vm.mapped(value, change, -1)
        return Value(copied.options, self._carried(copied.deps), self._carried(copied.order))

    def _twin(self, obj: Obj) -> Obj:
        vm, origin = self._vm, obj.origin or (self._vm.names.aged(obj, "shared") if obj.kind == "made" else obj)
        if obj.kind == "given" and obj.parent is not None:
            twin = vm.world.child_of_type(self._twin(obj.parent), obj.key, obj.type)
            twin.origin = twin.origin or origin
            return twin
        kind: ObjKind
        kind, real = ("made", None) if obj.kind == "live" else (obj.kind, obj.real)
        details = {"cls": obj.cls, "type": obj.type, "path": obj.path, "name": obj.name, "real": real}
        if kind == "named" and obj.parent is not None:
            details |= {"parent": self.obj(obj.parent), "key": obj.key}
        return vm.names.obj(("twin", origin, self._site), kind, site=self._site, origin=origin, **details)

    def obj(self, obj: Obj) -> Obj:
        vm = self._vm
        obj, cell = vm.open(obj)
        if obj not in self._done:
            self._done[obj] = twin = self._twin(obj) if self._wanted(obj) else obj
            if twin != obj or self._wanted(obj):
                for child in list(obj.children.values()):
                    self.obj(child)
                shape, order = self._carried(cell.shape), self._carried(cell.order)
                plain = cell._replace(shape=shape, order=order, edits=frozenset(), pending=0)
                vm.world.put(twin, plain.mapped(self.value))
                if obj in vm.world.removed:
                    vm.world.add_to(vm.world.removed, twin, twin)
        return self._done[obj]
