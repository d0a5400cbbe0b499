"""What an object holds, and the state of a task at one point of its code."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard, Guards
from lockstep_smt.effects.domain.names import Obj, Site, Term
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, Ref, Value, covers, join, knowing, under

# What no two items of a sequence share: the whole item, or the first of a pair.
Role = Literal["item", "distinct", "index", "pair"]
GROWN, REPLACED, APART, KEPT_IN = "grown", "replaced", "apart", "kept in"


class Cell(NamedTuple):
    """`fields` has the entries and attributes with constant keys, or a sequence's items by where they were added.

    A `looped` field stands for any number of items, and `rest` and `keys` for any number of further entries. With
    `repeats`, one object may be in it twice. `base` refers to shared objects whose contents this one
    started as a copy of. `shape` is what the set of entries depends on, and `order` what their order depends on. If it
    is `shuffled`, `fields` may be in another order. It has every handle of the child tasks in `handles`.

    A loop whose order may vary looks at `edits` to see what one iteration did, and sets `pending`, on which every
    read depends until the loop ends.
    """

    fields: Mapping[Hashable, Value] = {}
    rest: Value = BOTTOM
    keys: Value = BOTTOM
    base: Value = BOTTOM
    shape: int = 0
    order: int = 0
    shuffled: bool = False
    looped: frozenset[Hashable] = frozenset()
    repeats: bool = False
    role: Role = "item"
    handles: frozenset[Site] = frozenset()
    edits: frozenset[Hashable] = frozenset()
    pending: int = 0
    # A term for the whole, until it is next changed.
    term: Term | None = None

    @property
    def is_closed(self) -> bool:
        return not (self.rest.options or self.base.options or self.looped)

    @property
    def is_exact(self) -> bool:
        """Whether `fields` is just what it holds, in order."""
        return self.is_closed and not self.shuffled and not any(v.may_be_absent for v in self.fields.values())

    def values(self) -> Iterator[Value]:
        yield from self.fields.values()
        yield from (self.rest, self.keys, self.base)

    def mapped(self, change: Callable[[Value], Value]) -> Cell:
        fields = {key: change(value) for key, value in self.fields.items()}
        rest, keys, base = (change(value) if value.options else value for value in self[1:4])
        changed = Cell(fields, rest, keys, base, *self[4:-1])
        return self if changed == self else changed

    def frozen(self) -> Hashable:
        return tuple(self.fields.items()), self[1:]


EMPTY_CELL = Cell()


def merged_cells(one: Cell, other: Cell, merge: Callable[[Value, Value], Value]) -> Cell:
    fields = {key: merge(value, other.fields.get(key, MISSING)) for key, value in one.fields.items()}
    fields.update({key: merge(MISSING, value) for key, value in other.fields.items() if key not in fields})
    empty = [not (cell.fields or cell.rest.options or cell.base.options) for cell in (one, other)]
    return Cell(
        fields,
        merge(one.rest, other.rest),
        merge(one.keys, other.keys),
        merge(one.base, other.base),
        one.shape | other.shape,
        one.order | other.order,
        one.shuffled or other.shuffled or [key for key in fields if key in other.fields] != list(other.fields),
        one.looped | other.looped,
        one.repeats or other.repeats,
        other.role if empty[0] else one.role if empty[1] or one.role == other.role else "item",
        one.handles | other.handles,
        one.edits | other.edits,
        one.pending | other.pending,
        one.term if one.term == other.term else None,
    )


def joined_cells(guards: Guards, one: Cell, other: Cell) -> Cell:
    return merged_cells(one, other, lambda a, b: a if covers(guards, a, b) else join(guards, a, b))


def reachable(heap: Mapping[Obj, Cell], roots: Iterable[Value]) -> dict[Obj, Cell]:
    found: dict[Obj, Cell] = {}
    pending = list(roots)
    while pending:
        for atom, _ in pending.pop().options:
            if type(atom) is Ref and (obj := atom.obj) in heap and obj not in found:
                found[obj] = heap[obj]
                pending += heap[obj].values()
    return found


@dataclass(slots=True)
class State:
    """`heap` has the objects that only this strand can reach; those in `escaped` have moved to the shared one.

    `path` is when this point is reached, and `control` what that depends on. `live` has the child tasks that may
    still run, and `facts` what is sure, such as that a shared dict has a key.
    """

    variables: dict[str, Value] = field(default_factory=dict)
    heap: dict[Obj, Cell] = field(default_factory=dict)
    path: Guard = ALWAYS
    control: int = 0
    escaped: frozenset[Obj] = frozenset()
    live: frozenset[Site] = frozenset()
    facts: frozenset[Hashable] = frozenset()

    def copy(self) -> State:
        return State(
            dict(self.variables), dict(self.heap), self.path, self.control, self.escaped, self.live, self.facts
        )


def ended() -> State:
    return State(path=NEVER)


def chosen(guards: Guards, one: Value, one_path: Guard, other: Value, other_path: Guard) -> Value:
    """The value after two paths meet."""
    if one is other or one == other:
        return one
    if one.options == other.options:
        return join(guards, one, other)
    either = join(guards, under(guards, one, one_path), under(guards, other, other_path))
    return knowing(guards, either, guards.either(one_path, other_path))


def joined_states(guards: Guards, one: State, other: State, deps: int = 0) -> State:
    """Neither has an object that the other let escape. Whatever differs between them also depends on `deps`."""

    def merge(first: Value, second: Value) -> Value:
        return first if first is second else chosen(guards, first, one.path, second, other.path).on(deps)

    variables = {name: merge(value, other.variables.get(name, MISSING)) for name, value in one.variables.items()}
    variables.update({name: merge(MISSING, v) for name, v in other.variables.items() if name not in variables})
    heap = {**other.heap, **one.heap}
    for obj, cell in other.heap.items():
        if heap[obj] is not cell:
            heap[obj] = merged_cells(heap[obj], cell, merge)
    return State(
        variables,
        heap,
        guards.either(one.path, other.path),
        one.control | other.control,
        one.escaped | other.escaped,
        one.live | other.live,
        one.facts & other.facts,
    )
