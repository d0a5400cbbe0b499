"""What takes a whole collection to a result, and can hide its order: `len`, sums, extremes and sorting."""

from __future__ import annotations

from collections.abc import Callable, KeysView
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NONE,
    NOTHING,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    opaque,
    value_of,
)
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import Rule, needed, rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes, conditions, containers, distinctness, operators, subscripts, variables
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import for_each, for_each_of
from lockstep_smt.effects.python.reading import inspect, is_set, term_of

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_TOTAL = "<total>"


@rule("builtins.len")
def _len(vm: Machine, args: Args) -> Value:
    def one(part: Value) -> Value:
        if not part.refs:
            if isinstance(part.constant, str | bytes):
                return constant(len(part.constant))
            vm.may_fail(0 if part.of_classes(str, bytes) else part.deps)
            term = terms.applied(vm.names, "len", terms.exact(term_of(vm, part)))
            return BOTTOM if part.only == NOTHING else value_of(Opaque(int, term, True))
        obj = part.refs[0].obj
        if obj.cls is KeysView:
            return _len(vm, given(field(vm, part, 0)))
        if user_method(vm, obj.cls, "__len__") or not (
            conditions.is_container(obj) or (obj.cls is None and obj.kind in ("given", "made"))
        ):
            return opaque(int, inspect(vm, vm.call_method(part, "__len__", Args())).deps)
        _, cell = vm.open(obj)
        if (
            len(part.refs) == 1
            and obj.age == "young"
            and cell.is_closed
            and not any(v.may_be_absent for v in cell.fields.values())
        ):
            return constant(len(cell.fields.keys() - {loaded.Factory.KEY}), cell.shape | cell.pending)
        deps, whole = 0, {conditions.stable_term(vm, ref) for ref in part.refs}
        for ref in part.refs:
            deps |= conditions.size_deps(vm, ref)
        return value_of(
            Opaque(int, terms.applied(vm.names, "len", whole.pop()) if len(whole) == 1 else None, True), deps
        )

    return vm.each(
        needed(args, 0),
        lambda atom: id(atom.obj.cls) if type(atom) is Ref else atom if type(atom) is Const else None,
        one,
    )


def _may_tie(vm: Machine, value: Value) -> bool:
    """Whether two values can be unequal although neither is less. Only sets and the project's classes can."""
    seen = inspect(vm, value, mode="kept").objects
    return any(
        is_set(obj) or obj.kind == "wild" or (vm.table.is_users(obj.cls) and not loaded.is_subclass(obj.cls, tuple))
        for obj in seen
        if obj.cls or obj.kind == "wild"
    )


def _is_own_value(term: Term | None) -> bool:
    """Whether it is what a dict has under the key of this iteration, or the negative of that."""
    term = term.args[1] if term is not None and term.op == "-" and term.args[0].op == "const" else term
    return term is not None and term.op == "item" and term.args[0].op == "state" and term.args[1].op == "each"


def _tells_apart(vm: Machine, item: Value, key: Value) -> bool:
    """Whether different items surely have different keys."""
    whole, term = term_of(vm, item), _loose_term(vm, key)
    if _may_tie(vm, key) or not vm.context.loops:
        return False
    if terms.identifies(term, vm.context.loops[-1]) or distinctness.decides(vm, key, term, item):
        return True
    parts = terms.recoverable(term)
    return whole is not None and (whole in parts or (whole.op == "tuple" and parts.issuperset(whole.args)))


def _loose_term(vm: Machine, key: Value) -> Term | None:
    """Of a tuple, only the parts that have a term."""
    if (
        type(key.only) is Ref
        and key.only.obj.cls is tuple
        and key.only.term is None
        and (entries := iterate(vm, key).entries)
    ):
        return vm.names.term("tuple", *filter(None, (terms.exact(term_of(vm, entry)) for entry in entries)))
    return term_of(vm, key)


def ranked(vm: Machine, iterable: Value, key: Callable[[Value], Value] | None, deps: int = 0) -> Value:
    """A sorted list. Items that tie keep the order that they came in."""
    found, built = iterate(vm, iterable, at_once=True), new_sequence(vm, list)
    entries = found.entries
    if key is None and entries is not None and all(type(entry.constant) is str for entry in entries) and not deps:
        return new_sequence(vm, list, *sorted(entries, key=lambda entry: entry.constant)).on(found.shape)
    ties, by_value, ranks = [], [], [0]

    def rank(item: Value) -> None:
        value = item if key is None else key(item)
        seen = inspect(vm, value, mode="compared")
        ranks[0] |= seen.deps
        if found.order and (
            _may_tie(vm, item) and found.role != "pair" if key is None else not _tells_apart(vm, item, value)
        ):
            ties.append(True)
            by_value.append(_is_own_value(term_of(vm, value)))
        changes.append(vm, built, item)

    for_each_of(vm, found, rank)
    order = found.order if ties else 0
    if ties and all(by_value):
        sources = vm.names.sources_in(order & vm.names.mask("state", "order"))
        order &= ~vm.names.mask("state", "order")
        for source in sources:
            order |= vm.names.source(source._replace(facet="ties"))
    if (cell := vm.state.heap.get(obj := built.refs[0].obj)) is not None:
        vm.state.heap[obj] = cell._replace(
            order=order | ranks[0] | deps, shuffled=True, role=found.role, handles=found.handles
        )
    return built


def _key_of(vm: Machine, args: Args) -> Callable[[Value], Value] | None:
    function = args.keywords.get("key")
    return None if function is None or function.only == NOTHING else lambda item: vm.call(function, given(item))


@rule("builtins.sorted")
def _sorted(vm: Machine, args: Args) -> Value:
    reverse = args.keywords.get("reverse")
    return ranked(
        vm,
        needed(args, 0),
        _key_of(vm, args),
        0 if reverse is None else reverse.deps | vm.source("varies", facet="reversed"),
    )


@rule("builtins.list.sort")
def _sort(vm: Machine, args: Args) -> Value:
    result = _sorted(vm, args)
    if not vm.ended:
        order = vm.open(result.refs[0].obj)[1].order

        def edit(_: Obj, cell: Cell) -> Cell:
            return cell._replace(shuffled=True, order=order, base=changes.loosened(vm, cell).base)

        changes.change(vm, args.positional[0], "reorders", edit)
    return NONE


@rule("builtins.{min,max}", flexible=True)
def _extreme(vm: Machine, args: Args) -> Value:
    several = len(args.positional) > 1 or args.spread
    items = new_sequence(vm, list, *args.positional) if several else needed(args, 0)
    for spread in args.spread:
        containers.extend(vm, items, spread)
    best = lookup(vm, ranked(vm, items, _key_of(vm, args), vm.source("varies", facet="reversed")), constant(0))
    if several and all(value.of_classes(int, float) for value in args.values()):
        whole = all(value.of_classes(int) for value in args.values())
        return (
            vm.join(*(value_of(Opaque(cls, None, False)) for cls in ([int] if whole else [int, float]))).on(best.deps)
            if not all(type(a) is Const for a in best.present.atoms)
            else best.present
        )
    if "default" not in args.keywords and not several:
        vm.may_fail(iterate(vm, items).shape if all(conditions.is_container(ref.obj) for ref in items.refs) else 0)
    return conditions.or_default(vm, best, args.keywords.get("default", BOTTOM))


@rule("heapq.{nlargest,nsmallest}")
def _top(vm: Machine, args: Args) -> Value:
    function = args.get(2, "key")
    items = ranked(
        vm,
        needed(args, 1, "iterable"),
        function and (lambda item: vm.call(function, given(item))),
        vm.source("varies", facet="reversed"),
    )
    return subscripts.get_slice(vm, items, [NONE, needed(args, 0, "n"), NONE])


@rule("builtins.sum")
def _sum(vm: Machine, args: Args) -> Value:
    """Floats round by the order of their addition, and so may numbers of unknown type."""
    start = args.get(1, "start") or constant(0)
    if start.refs and any(conditions.is_container(ref.obj) or ref.obj.cls for ref in start.refs):
        return fold(vm, needed(args, 0), start, lambda total, item: operators.binary(vm, "add", total, item))
    held, found = elements(vm, needed(args, 0))
    parts = vm.join(held, start)
    if any(ref.obj.cls is not None for ref in parts.refs):
        return fold(
            vm, new_sequence(vm, list, held), start, lambda total, item: operators.binary(vm, "add", total, item)
        ).on(found.order | found.shape)
    deps = inspect(vm, parts).deps | found.shape
    if parts.of_classes(int, bool):
        return value_of(
            Opaque(
                int,
                None,
                all(a.value >= 0 if type(a) is Const else type(a) is Opaque and a.nonnegative for a in parts.atoms),
            ),
            deps,
        )
    return vm.join(opaque(float), opaque(int) if parts.refs else BOTTOM).on(deps | found.order)


rule("math.fsum")(
    lambda vm, args: opaque(float, inspect(vm, (found := elements(vm, needed(args, 0)))[0]).deps | found[1].shape)
)


def fold(vm: Machine, iterable: Value, start: Value, step: Callable[[Value, Value], Value]) -> Value:
    total = variables.new_cell(vm, _TOTAL, start)

    def advance(item: Value) -> None:
        if (new := step(field(vm, total, "value"), item)).options:
            changes.set_field(vm, total, "value", new)

    for_each(vm, iterable, advance)
    return field(vm, total, "value") if not vm.ended else BOTTOM


@rule("_functools.reduce")
def _reduce(vm: Machine, args: Args) -> Value:
    items, start = containers.sequence_of(vm, list, needed(args, 1)), args.get(2)
    if start is None:
        start, items = (
            subscripts.get_item(vm, items, constant(0)),
            subscripts.get_slice(vm, items, [constant(1), NONE, NONE]),
        )
    return fold(vm, items, start, lambda total, item: vm.call(needed(args, 0), given(total, item)))


def _quantifier(stops_at: bool) -> Rule:
    def decide(vm: Machine, args: Args) -> Value:
        found = iterate(vm, needed(args, 0), at_once=True)
        if found.entries is None or len(found.entries) > 16:
            items = new_sequence(vm, list)
            for_each_of(vm, found, lambda item: changes.append(vm, items, conditions.truth(vm, item)))
            return vm.unknown_truth(elements(vm, items)[0].deps | found.shape) if not vm.ended else BOTTOM
        result = constant(not stops_at)
        for entry in found.entries:
            test = conditions.or_default(vm, entry, constant(not stops_at))
            arms = (lambda: constant(stops_at), lambda: vm.here(result))  # noqa: B023
            result = conditions.branch(vm, test, *(arms if stops_at else arms[::-1]))
        return result.on(found.shape)

    return decide


rule("builtins.any")(_quantifier(True))
rule("builtins.all")(_quantifier(False))


@rule("random.choice", "secrets.choice")
def _choice(vm: Machine, args: Args) -> Value:
    vm.note("service", "random.choice")
    held, found = elements(vm, needed(args, 0))
    return held.on(found.order | found.shape | vm.source("varies"))


@rule("random.{sample,choices}")
def _sample(vm: Machine, args: Args) -> Value:
    changes.append(
        vm, built := new_sequence(vm, list), _choice(vm, args).on(inspect(vm, *args.values()[1:]).deps), many=True
    )
    changes.change(vm, built, "appends", lambda _, cell: cell._replace(repeats=True))
    return built


@rule("statistics.{median,median_low,median_high,mode}")
def _typical(vm: Machine, args: Args) -> Value:
    """It may be one of the items themselves."""
    items = containers.sequence_of(vm, list, needed(args, 0, "data"))
    number = rows.pure(vm, Row("pure", "", "number"), "statistics.median", None, given(items))
    return vm.join(number, elements(vm, items)[0].where(lambda atom: type(atom) is Ref).on(number.deps))
