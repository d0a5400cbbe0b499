"""Join the values that different paths produce into one symbolic value."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from lockstep_smt.algebra.executor import scalars
from lockstep_smt.algebra.executor.signals import DeadPath
from lockstep_smt.algebra.executor.values import (
    Alt,
    Const,
    Entry,
    Items,
    Map,
    Obj,
    Opaque,
    Part,
    Seq,
    Sym,
    Table,
    Value,
    children,
    is_set,
    options_of,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

Options = Sequence[tuple[Term, Value]]
_SCALARS = (bool, int, float, str)
_MOST_CONSTANT_INTEGERS = 8


def choose(condition: Term, then: Value, otherwise: Value) -> Value:
    return merge([(condition, then), (~condition, otherwise)])


def merge(options: Iterable[tuple[Term, Value]]) -> Value:
    """The value whose guard holds. Values of one shape are joined term by term; the rest stay alternatives."""
    flat: dict[object, list[tuple[Term, Value]]] = {}
    options = [(guard, value) for guard, value in options if guard is not t.FALSE]
    if options and all(value is options[0][1] for _, value in options):
        return options[0][1]
    cuts = [value for _, value in options if isinstance(value, Seq) and value.whole_if]
    for guard, value in options:
        value = next((cut for cut in cuts if _drops_nothing(cut, value, guard)), value)
        for inner, option in options_of(value):
            if (both := guard & inner) is not t.FALSE:
                flat.setdefault(_shape(option), []).append((both, option))
    if not flat:
        raise DeadPath
    _absorb_constants(flat)
    _absorb_empty_sets(flat)
    joined = [(t.any_of(guard for guard, _ in group), _join(group)) for group in flat.values()]
    return joined[0][1] if len(joined) == 1 else Alt(tuple(joined))


def _drops_nothing(cut: Seq, value: Value, guard: Term) -> bool:
    """Whether `value` is the list that was cut, and so short under the guard that the cut is the same list."""
    if cut.whole_if is None or cut.whole_if[0] is not value or cut.whole_if[0].cls is not cut.cls:
        return False
    return guard in cut.whole_if[1] or (guard.op == "and" and any(_drops_nothing(cut, value, g) for g in guard.args))


def _shape(value: Value) -> object:
    match value:
        case Sym(cls):
            return cls
        case Const(bool()):
            return bool
        case Const():
            return value
        case Opaque():
            return Opaque
        case Items(items, cls):
            return Items, cls, len(items)
        case Obj(cls, fields):
            return Obj, cls, tuple(name for name, _ in fields)
        case Table(entries, cls, _, default):
            known_keys = all(isinstance(entry.key, Const) and type(entry.key.value) is str for entry in entries)
            return Table, cls, default, None if known_keys else len(entries)
        case Map(key_type, _, cls, default, None):
            return Map, key_type, cls, default
    return id(value)


def _absorb_constants(groups: dict[object, list[tuple[Term, Value]]]) -> None:
    """Constants stay apart, so that labels and keys can be listed, unless they sit beside an unknown of their type."""
    constants = [key for key in groups if isinstance(key, Const) and type(key.value) in _SCALARS]
    if sum(type(key.value) is int for key in constants) > _MOST_CONSTANT_INTEGERS:
        groups.setdefault(int, [])
    for key in constants:
        if type(key.value) in groups and key.value == key.value:
            groups[type(key.value)] += groups.pop(key)


def _absorb_empty_sets(groups: dict[object, list[tuple[Term, Value]]]) -> None:
    """Beside a set of any size, an empty one is such a set with no members, as in `set(held or [])`."""
    for group in [group for group in groups.values() if isinstance(group[0][1], Map) and is_set(group[0][1])]:
        general = group[0][1]
        assert isinstance(general, Map)
        empty = groups.get(shape := (Table, general.cls, None, None), [])
        if empty and general.wide is None and not any(children(value) for _, value in empty):
            none = replace(general, part=replace(general.part, present=t.FALSE))
            group += [(guard, none) for guard, _ in groups.pop(shape)]


def _select(guards: Sequence[Term], terms: Sequence[Term]) -> Term:
    result = terms[-1]
    for guard, term in zip(guards[-2::-1], terms[-2::-1], strict=True):
        result = t.ite(guard, term, result)
    return result


def _columns(guards: Sequence[Term], rows: Iterable[Iterable[Value]]) -> list[Value]:
    return [merge(zip(guards, column, strict=True)) for column in zip(*rows, strict=True)]


def _join(group: Options) -> Value:
    guards, values = [guard for guard, _ in group], [value for _, value in group]
    first = values[0]
    if all(value is first or (isinstance(first, Const) and value == first) for value in values):
        return first
    if isinstance(first, Sym | Const):
        cls = scalars.class_of(first)
        assert cls is not None
        sort = "Bool" if cls is bool else scalars.common_sort(*values)
        finite = cls is not float or all(map(scalars.is_finite, values))
        return Sym(cls, _select(guards, [scalars.lift(value, sort) for value in values]), finite)
    if opaque := [value for value in values if isinstance(value, Opaque)]:
        identity, eq_class = (
            _select(guards, [o.identity for o in opaque]),
            _select(guards, [o.eq_class for o in opaque]),
        )
        return Opaque(identity, eq_class, all(value.hashable for value in opaque))
    if isinstance(first, Items):
        return Items(tuple(_columns(guards, (v.items for v in values if isinstance(v, Items)))), first.cls)
    if isinstance(first, Obj):
        columns = _columns(guards, ((item for _, item in v.fields) for v in values if isinstance(v, Obj)))
        return Obj(first.cls, tuple(zip((name for name, _ in first.fields), columns, strict=True)))
    if isinstance(first, Table):
        return _join_tables(guards, [value for value in values if isinstance(value, Table)])
    return _join_maps(guards, [value for value in values if isinstance(value, Map)])


def _join_tables(guards: Sequence[Term], tables: Sequence[Table]) -> Table:
    by_key = all(isinstance(e.key, Const) and type(e.key.value) is str for table in tables for e in table.entries)
    rows = [{entry.key if by_key else place: entry for place, entry in enumerate(table.entries)} for table in tables]
    slots = {slot: place for place, slot in enumerate(dict.fromkeys(slot for row in rows for slot in row))}
    entries = []
    for slot in slots:
        found = [(guard, row[slot]) for guard, row in zip(guards, rows, strict=True) if slot in row]
        present = _select(guards, [row[slot].guard if slot in row else t.FALSE for row in rows])
        entries.append(Entry(present, merge((g, e.key) for g, e in found), merge((g, e.value) for g, e in found)))
    in_order = all(list(row) == sorted(row, key=slots.__getitem__) for row in rows)
    return replace(tables[0], entries=tuple(entries), ordered=in_order and all(table.ordered for table in tables))


def _join_maps(guards: Sequence[Term], maps: Sequence[Map]) -> Map:
    first = maps[0].part.opened()
    parts = [first, *(other.part.at(first.variables) for other in maps[1:])]
    rank = parts[-1].rank
    for guard, part in zip(guards[-2::-1], parts[-2::-1], strict=True):
        rank = scalars.rank_ite(guard, part.rank, rank)
    present = _select(guards, [part.present for part in parts])
    filled = [(guard, part.item) for guard, part in zip(guards, parts, strict=True) if part.present is not t.FALSE]
    return replace(
        maps[0], part=Part(first.tag, first.variables, present, merge(filled) if filled else first.item, rank)
    )
