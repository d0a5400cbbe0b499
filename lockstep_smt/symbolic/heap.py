"""Mutable objects, and the checks that keep aliasing exact.

A container of any size holds copies of its items. Reading one from a Map gives a view, which writes changes back.
That is right only while no object can be reached in two ways, so `aliased` and `wrote_inside` must not both happen.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.paths import Paths
from lockstep_smt.symbolic.signals import Impure, Unsupported
from lockstep_smt.symbolic.values import NONE, Alt, Items, Map, Obj, Ref, Seq, Table, Value, children, rebuilt

INSIDE_A_LIST = "changing an item of a container of any size in place"
OUTSIDE = "changing an object that outlives the call"


@dataclass
class View:
    """`root` was read from `parent`, and `put` makes the parent's data with a changed root."""

    parent: Ref
    put: Callable[[Value], Value]
    changes_seen: int
    root: Value = NONE


@dataclass
class Accesses:
    """What a loop body touched, among the objects older than `since`. A key of None means the whole object."""

    since: int
    keys: dict[Ref, list[Value | None]] = field(default_factory=dict)
    removed_from: set[Ref] = field(default_factory=set)
    assigned: dict[Ref, tuple[list[Term], Value]] = field(default_factory=dict)


def is_mutable(value: Value) -> bool:
    if isinstance(value, Obj):
        return not getattr(getattr(value.cls, "__dataclass_params__", None), "frozen", False)
    return isinstance(value, Items | Seq | Table | Map) and not issubclass(value.cls, tuple | frozenset)


def holds_mutable(value: Value) -> bool:
    return any(isinstance(child, Ref) or is_mutable(child) or holds_mutable(child) for child in children(value))


class Heap(Paths):
    def __init__(self) -> None:
        super().__init__()
        self.aliased = self.wrote_inside = False
        self._view_writes = 0
        self._watching: list[Accesses] = []
        self.loop_started = 0

    @contextlib.contextmanager
    def watching(self, is_loop: bool = False) -> Iterator[Accesses]:
        self._watching.append(Accesses(self.clock))
        outer = self.loop_started
        self.loop_started = self.clock if is_loop else outer
        try:
            yield self._watching[-1]
        finally:
            self._watching.pop()
            self.loop_started = outer

    def touch(self, ref: Ref, key: Value | None = None, removing: bool = False) -> None:
        for accesses in self._watching:
            if ref.born <= accesses.since:
                accesses.keys.setdefault(ref, []).append(key)
                if removing:
                    accesses.removed_from.add(ref)

    def assign(self, variable: Ref, value: Value) -> None:
        if variable.read_only:
            raise Impure("changing a variable that outlives the call")
        self.write(variable, value)
        for accesses in self._watching:
            accesses.assigned[variable] = (list(self.path), value)

    def recall(self, variable: Ref) -> Value:
        """A variable's value. It counts as touched unless this path has certainly assigned it since watching began."""
        for accesses in self._watching:
            path, value = accesses.assigned.get(variable, ([], None))
            if variable.born <= accesses.since and (value is not variable.data or path != self.path[: len(path)]):
                accesses.keys.setdefault(variable, []).append(None)
        return variable.data

    def peek(self, value: Value) -> Value:
        """The value's data, without noting the access. The caller notes it."""
        value = self.pick(value)
        if not isinstance(value, Ref):
            return value
        self._check_fresh(value)
        return self.pick(value.data)

    def look(self, value: Value) -> Value:
        """The value's data on this path: never an Alt or a Ref."""
        value = self.pick(value)
        if isinstance(value, Ref):
            self.touch(value)
        return self.peek(value)

    def _changed_since(self, view: View, directly: bool) -> bool:
        """Whether this path may have changed the view's parent through another view, or `directly`."""
        return any(
            author is not view and (directly or author is not None) and self.evident(when) is not False
            for when, author in view.parent.changes[view.changes_seen :]
        )

    def _check_fresh(self, ref: Ref) -> None:
        stale, view = ref.lent_at not in (None, self._view_writes), ref.view
        while view is not None and not stale:
            stale, view = self._changed_since(view, directly=False), view.parent.view
        if stale:
            raise Unsupported("using an object after another name for it may have changed it")

    def change(self, target: Value, data: Value, through: View | None = None) -> None:
        """Mutate an object."""
        ref = self.pick(target)
        if not isinstance(ref, Ref):
            raise Unsupported("changing an immutable value")
        if ref.read_only or ref.lent_at is not None:
            raise (Impure if ref.read_only == OUTSIDE else Unsupported)(ref.read_only or INSIDE_A_LIST)
        self.write(ref, data)
        self.once(lambda: ref.changes.append((t.all_of(self.path), through)))
        self.wrote_inside |= ref.within_argument or ref.view is not None
        # A loop writes back once, after its closed form is known.
        if (view := ref.view) is not None and ref.born > self.loop_started:
            if self._changed_since(view, directly=True):
                raise Unsupported("changing an item after its container was changed")
            self.aliased |= view.parent.iterated
            self.change(view.parent, view.put(self.freeze(view.root)), view)
            self._view_writes += 1

    def thaw(self, value: Value, read_only: str | None = None, view: View | None = None) -> Value:
        """A value with no Refs, made into objects."""
        data = rebuilt(value, lambda item: self.thaw(item, read_only, view))
        if not is_mutable(data):
            return data
        ref = self.new(data)
        ref.read_only, ref.view = read_only, view
        return ref

    def item_of_list(self, item: Value) -> Value:
        """An item read from a container of any size, other than by key. It can be used but not changed."""
        return self.thaw(item, INSIDE_A_LIST)

    def item_of_map(self, parent: Value, item: Value, put: Callable[[Value], Value]) -> Value:
        if not isinstance(parent, Ref):
            return self.item_of_list(item)
        view = View(parent, put, len(parent.changes))
        view.root = self.thaw(item, None, view)
        return view.root

    def argument(self, value: Value) -> Value:
        thawed = self.thaw(value)
        tops = [
            option for option in (children(thawed) if isinstance(thawed, Alt) else [thawed]) if isinstance(option, Ref)
        ]
        for ref in refs_in(thawed):
            ref.within_argument = ref not in tops
        return thawed

    def freeze(self, value: Value) -> Value:
        """The value as it is now, with no Refs."""
        if isinstance(value, Ref):
            self.touch(value)
            self._check_fresh(value)
            return self.freeze(value.data)
        if isinstance(value, Alt):
            return merge((guard, self.freeze(v)) for guard, v in value.options if self.evident(guard) is not False)
        return rebuilt(value, self.freeze)

    def lend(self, value: Value) -> Value:
        """The value frozen, to be stored in a container of any size. Its objects can no longer be changed."""
        frozen = self.freeze(value)
        refs = list(refs_in(value))
        # Being lent is not undone between paths, so an earlier loan counts unless it was on another path.
        again = self.once(lambda: any(self.evident(ref.lent_when) is not False for ref in refs))
        self.aliased |= again or len(set(refs)) < len(refs)
        for ref in refs:
            shared = ref.view is not None or ref.read_only or ref.born <= self.loop_started
            ref.lent_when |= t.all_of(self.path)
            self.aliased |= bool(shared)
            ref.lent_at = self._view_writes
        return frozen

    def shallow_copy(self, data: Value) -> Value:
        """Note that the items of this container are about to be in two places."""
        if isinstance(data, Seq | Map):
            self.aliased = self.aliased or holds_mutable(data)
        return data

    def result(self, value: Value) -> Value:
        """A call's result frozen, to be passed to another call."""
        self.aliased = self.aliased or _repeats(value) is None
        return self.freeze(value)


def refs_in(value: Value) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
        value = value.data
    if not isinstance(value, Seq | Map):
        for child in children(value):
            yield from refs_in(child)


def _repeats(value: Value) -> set[Ref] | None:
    """The objects inside the value, or None if one occurs twice or belongs to something else as well."""
    if isinstance(value, Ref):
        inner = _repeats(value.data)
        return None if inner is None or value.lent_at is not None or value.view or value.read_only else {value, *inner}
    found: set[Ref] = set()
    for child in () if isinstance(value, Seq | Map) else children(value):
        inner = _repeats(child)
        if inner is None or (inner & found and not isinstance(value, Alt)):
            return None
        found |= inner
    return found
