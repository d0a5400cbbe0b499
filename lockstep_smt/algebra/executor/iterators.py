"""Models of the built-in and standard functions that give iterators."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import lists, methods, scalars, sequences
from lockstep_smt.algebra.executor.callables import FROM_A_LOOP, Iterator, Visitor
from lockstep_smt.algebra.executor.merging import choose
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Items, Seq, Value, integer, is_set
from lockstep_smt.smt import terms as t

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def _lazy(vm: Machine, build: Callable[[], Value], sources: Sequence[Value]) -> Value:
    """An iterator over a list that is built at once when it is consumed.

    Python builds it item by item, so building must have no effect, and what it reads must not change meanwhile.
    """

    def each(emit: Visitor) -> None:
        with vm.watching() as accesses:
            outcomes = vm.explore(build)
        written = [ref for outcome in outcomes for ref in outcome.writes]
        if any(outcome.kind is not None for outcome in outcomes) or not all(ref.is_variable for ref in written):
            raise Unsupported("`zip` or `enumerate` of an iterator that raises or changes something")
        items = vm.resume(outcomes)
        for variable in written:
            vm.write(variable, FROM_A_LOOP)
        before = {ref: ref.data for ref in accesses.keys}

        def visit(item: Value) -> None:
            emit(item)
            if any(ref.data is not data for ref, data in before.items()):
                raise Unsupported("changing a container while iterating over it")

        vm.for_each(items, visit)

    return vm.iterator(each, sources)


def zip_(vm: Machine, iterables: Sequence[Value], fill: Value | None, strict: Value = NONE) -> Value:
    def build() -> Value:
        columns = [vm.listing(iterable) for iterable in iterables]
        sizes = [vm.call(Const(len), [column]) for column in columns]
        if vm.holds(strict) and not all(vm.holds(vm.compare("eq", sizes[0], size)) for size in sizes):
            raise Raised(ValueError)
        if all(isinstance(column, Items) for column in columns):
            known = [vm.unpack(column) for column in columns]
            rows = zip(*known, strict=False) if fill is None else itertools.zip_longest(*known, fillvalue=fill)
            return Items(tuple(Items(row, tuple) for row in rows))
        general = [(lists.general(vm, c), scalars.lift(size, "Int")) for c, size in zip(columns, sizes, strict=True)]
        length = general[0][1]
        for _, size in general:
            length = t.ite(t.less(size, length) if fill is None else t.less(length, size), size, length)

        def cell(column: Seq, size: t.Term, index: t.Term) -> Value:
            item = sequences.item_at(column, index)
            return item if fill is None else choose(t.less(index, size), item, vm.lend(fill))

        return sequences.by_index(length, lambda i: Items(tuple(cell(*column, i) for column in general), tuple))

    return _lazy(vm, build, iterables)


def range_(vm: Machine, /, *given: Value) -> Value:
    bounds = [vm.look(bound) for bound in given]
    if all(isinstance(bound, Const) for bound in bounds):
        return methods.run_for_real(vm, range, bounds)
    if len(bounds) > 2 or any(scalars.class_of(bound) is not int for bound in bounds):
        raise Unsupported("this `range`")
    start, stop = (scalars.lift(bound, "Int") for bound in [Const(0), *bounds][-2:])
    numbers = sequences.by_index(scalars.nonnegative(t.minus(stop, start)), lambda i: integer(t.plus(start, i)))
    return vm.iterator(lambda emit: vm.for_each(numbers, emit))


def enumerate_(vm: Machine, iterable: Value, /, start: Value = Const(0)) -> Value:  # noqa: B008
    def build() -> Value:
        items = vm.listing(iterable)
        return zip_(vm, [range_(vm, start, vm.binary("add", start, vm.call(Const(len), [items]))), items], None)

    return _lazy(vm, build, [iterable])


def map_(vm: Machine, function: Value, /, *iterables: Value) -> Value:
    def apply(row: Value) -> Value:
        return vm.call(function, [row] if len(iterables) == 1 else vm.unpack(row))

    rows = iterables[0] if len(iterables) == 1 else zip_(vm, iterables, None)
    return vm.iterator(lambda emit: vm.for_each(rows, lambda row: emit(apply(row))), [rows])


def filter_(vm: Machine, test: Value, iterable: Value, /) -> Value:
    def passes(item: Value) -> bool:
        return vm.holds(item if vm.pick(test) == NONE else vm.call(test, [item]))

    return vm.iterator(lambda emit: vm.for_each(iterable, lambda item: passes(item) and emit(item)), [iterable])


def reversed_(vm: Machine, iterable: Value, /) -> Value:
    if isinstance(data := vm.peek(iterable), Iterator):
        raise Unsupported("reversing a range or iterator")
    if is_set(data):
        raise Raised(TypeError)
    return _lazy(vm, lambda: vm.slice(vm.listing(iterable), [NONE, NONE, Const(-1)]), [iterable])


def deque_(vm: Machine, iterable: Value = Items(()), maxlen: Value = NONE) -> Value:  # noqa: B008
    """A deque that is only read once. Anything else that is done to an iterator has no model."""
    items = vm.call(Const(tuple), [iterable])
    if vm.pick(maxlen) != NONE:
        if not vm.holds(vm.compare("gt", maxlen, Const(0))):
            raise Unsupported("a deque that holds nothing")
        items = vm.slice(items, [vm.unary("neg", maxlen), NONE, NONE])
    return vm.iterator(lambda emit: vm.for_each(items, emit))
