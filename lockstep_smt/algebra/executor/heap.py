"""Mutable objects, and the checks that keep aliasing exact.

A container of any size holds copies of its items. Reading one from a Map gives a view, which writes changes back.
That is right only while no object can be reached in two ways, so no class may be both among those that
are `aliased` and among those that were `written_inside` another object.
"""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from lockstep_smt.algebra.executor.callables import BEHAVIOURS
from lockstep_smt.algebra.executor.merging import merge
from lockstep_smt.algebra.executor.paths import Outcome, Paths, _Attempt
from lockstep_smt.algebra.executor.signals import Impure, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Alt,
    Items,
    Map,
    Obj,
    Ref,
    Seq,
    Table,
    Value,
    children,
    options_of,
    rebuilt,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

T = TypeVar("T")
INSIDE_A_LIST = "changing an item of a container of any size in place"
OUTLIVES_CALL = "changing an object that outlives the call"


@dataclass
class View:
    """`root` was read from `parent`, and `put` makes the parent's data with a changed root."""

    parent: Ref
    put: Callable[[Value], Value]
    changes_seen: int
    attempts: tuple[_Attempt, ...] = ()
    root: Value = NONE


@dataclass
class Change:
    """It happened if all of `when` hold. `author` is the view that it came through, if any."""

    when: list[Term]
    author: View | None
    attempts: tuple[_Attempt, ...]

    def is_rival_of(self, view: View) -> bool:
        """Whether it, or its author, was made on another path through the code that made the view."""
        chains = [self.attempts, self.author.attempts if self.author else ()]
        pairs = (pair for chain in chains for pair in zip(chain, view.attempts, strict=False))
        return any(mine is not theirs and mine.queue is theirs.queue for mine, theirs in pairs)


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


def _mutable_classes(*values: Value) -> set[type]:
    """Of these objects and of all that they hold."""
    pending = list(values)
    for value in pending:
        pending += [value.data] if isinstance(value, Ref) else children(value)
    return {getattr(value, "cls", object) for value in pending if is_mutable(value)}


def holds_mutable(value: Value) -> bool:
    return any(isinstance(child, Ref) or is_mutable(child) or holds_mutable(child) for child in children(value))


class Heap(Paths):
    def __init__(self) -> None:
        super().__init__()
        self.aliased: set[type] = set()
        self.written_inside: set[type] = set()
        self._view_writes = 0
        self._changes: list[Change] = []
        self._watching: list[Accesses] = []
        self.loop_started = 0

    def _attempt(self, code: Callable[[], Value | None], attempt: _Attempt) -> Outcome | None:
        """Each attempt repeats the changes before its choices, so a change counts only where its own attempt holds."""
        earlier = len(self._changes)
        outcome = super()._attempt(code, attempt)
        for change in self._changes[earlier:]:
            change.when.append(outcome.condition if outcome else t.FALSE)
        return outcome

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

    def _alias(self, happens: object, *values: Value) -> None:
        """These objects, and all that they hold, may now be in two places."""
        self.aliased |= _mutable_classes(*values) if happens else set()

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
        self.check_fresh(value)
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
            change.author is not view
            and (directly or change.author is not None)
            and not change.is_rival_of(view)
            and all(self.evident(condition) is not False for condition in change.when)
            for change in (view.parent.changes or [])[view.changes_seen :]
        )

    def _was_copied(self, ref: Ref) -> bool:
        return self.evident(ref.copied_when) is not False

    def check_fresh(self, ref: Ref) -> None:
        lent = ref.lent_at not in (None, self._view_writes)
        copied = ref.copied_at not in (None, self._view_writes) and self._was_copied(ref)
        if ((lent or copied) and _mutable_classes(ref) & self.written_inside) or (
            ref.view is not None and self._changed_since(ref.view, directly=False)
        ):
            raise Unsupported("using an object after another name for it may have changed it")
        if ref.view is not None:
            self.check_fresh(ref.view.parent)

    def _note_change(self, ref: Ref, author: View | None) -> None:
        if ref.changes is not None:
            self._changes.append(Change([], author, tuple(self._attempts)))
            ref.changes.append(self._changes[-1])

    def change(self, target: Value, data: Value, through: View | None = None) -> None:
        """Mutate an object."""
        ref = self.pick(target)
        if not isinstance(ref, Ref):
            raise Unsupported("changing an immutable value")
        if ref.read_only or ref.lent_at is not None:
            raise (Impure if ref.read_only == OUTLIVES_CALL else Unsupported)(ref.read_only or INSIDE_A_LIST)
        self.write(ref, data)
        self._note_change(ref, through)
        if through is None and (ref.within_argument or ref.view is not None):
            self.written_inside.update(getattr(option, "cls", object) for _, option in options_of(data))
        if (view := ref.view) is None:
            return
        if ref.born > self.loop_started:
            if self._changed_since(view, directly=True):
                raise Unsupported("changing an item after its container was changed")
            self._alias(view.parent.iterated or self._was_copied(view.parent), view.root)
            self.change(view.parent, view.put(self.freeze(view.root)), view)
        else:
            # A loop writes back once, after its closed form is known, but other names go stale at once.
            while view is not None:
                self._note_change(view.parent, view)
                view = view.parent.view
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
        parent.changes = parent.changes or []
        view = View(parent, put, len(parent.changes), tuple(self._attempts))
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
            self.check_fresh(value)
            return self.freeze(value.data)
        if isinstance(value, Alt):
            return merge(self._each_option(value, self.freeze))
        return rebuilt(value, self.freeze)

    def _each_option(self, value: Alt, work: Callable[[Value], T]) -> list[tuple[Term, T]]:
        results = []
        for guard, option in value.options:
            if self.evident(guard) is not False:
                with self.assuming(guard if isinstance(option, Ref) else t.TRUE):
                    results.append((guard, work(option)))
        return results

    def lend(self, value: Value) -> Value:
        """The value frozen, to be stored in a container of any size. Its objects can no longer be changed."""
        frozen = self.freeze(value)
        _require_data(frozen)
        refs = list(refs_in(value))
        # Being lent is not undone between paths, so an earlier loan counts unless it was on another path.
        again = self.once(lambda: any(self.evident(ref.lent_when) is not False for ref in refs))
        self._alias(again or len(set(refs)) < len(refs), *refs)
        for ref in refs:
            shared = ref.view is not None or ref.read_only or ref.born <= self.loop_started or self._was_copied(ref)
            ref.lent_when |= t.all_of(self.path)
            self._alias(shared, ref)
            ref.lent_at = self._view_writes if ref.lent_at is None else ref.lent_at
        return frozen

    def shallow_copy(self, data: Value) -> Value:
        """Note that the items of this container are about to be in two places."""
        self._alias(isinstance(data, Seq | Map), *children(data))
        return data

    def copy_of(self, source: Value, data: Value) -> Value:
        """`data`, to copy `source` shallowly. A Map's only copy may change the items if the source lies unused."""
        source = self.pick(source)
        if not (isinstance(source, Ref) and isinstance(data, Map) and holds_mutable(data)):
            return self.shallow_copy(data)
        again = self.once(lambda: self._was_copied(source))
        shared = source.view or source.read_only or source.lent_at is not None or source.born <= self.loop_started
        self._alias(again or source.iterated or shared, *children(data))
        source.copied_when |= t.all_of(self.path)
        source.copied_at = self._view_writes if source.copied_at is None else source.copied_at
        return data

    def note_iteration(self, ref: Ref) -> None:
        """The values of this Map are about to be read as copies, which no change through a view would reach."""
        ref.iterated = True
        self._alias(self._was_copied(ref), ref)

    def result(self, value: Value) -> Value:
        """A call's result frozen, to be passed to another call."""
        self._alias(self._repeats(value) is None, value)
        return self.freeze(value)

    def _repeats(self, value: Value) -> set[Ref] | None:
        """The objects inside the value, or None if one occurs twice or belongs to something else as well."""
        if isinstance(value, Ref):
            shared = value.lent_at is not None or value.view or value.read_only or self._was_copied(value)
            inner = self._repeats(value.data)
            return None if inner is None or shared else {value, *inner}
        if isinstance(value, Alt):
            parts = [part for _, part in self._each_option(value, self._repeats)]
        else:
            parts = [] if isinstance(value, Seq | Map) else list(map(self._repeats, children(value)))
        found: set[Ref] = set()
        for inner in parts:
            if inner is None or (inner & found and not isinstance(value, Alt)):
                return None
            found |= inner
        return found


def _require_data(frozen: Value) -> None:
    """Substitution does not reach into functions and iterators, so every slot would share one."""
    if isinstance(frozen, BEHAVIOURS):
        raise Unsupported("a function, view or iterator inside a container of any size")
    for child in () if isinstance(frozen, Seq | Map) else children(frozen):
        _require_data(child)


def refs_in(value: Value) -> Iterator[Ref]:
    if isinstance(value, Ref):
        yield value
        value = value.data
    if not isinstance(value, Seq | Map):
        for child in children(value):
            yield from refs_in(child)
