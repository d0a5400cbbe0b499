"""Operations on dicts and sets of any size that run no user code. Each is defined at one arbitrary key."""

from collections.abc import Callable
from dataclasses import replace

from lockstep_smt.algebra.executor import keys, scalars, sequences
from lockstep_smt.algebra.executor.merging import choose, merge
from lockstep_smt.algebra.executor.paths import Paths
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Const,
    Entry,
    Items,
    Map,
    Part,
    Rank,
    Seq,
    Table,
    Value,
    is_set,
    options_of,
)
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Sort, Term

KEYS = "keys"
# The rank of every key of a dict whose order is not tracked.
UNORDERED: Rank = (t.fresh("unordered", "Int"),)


def empty(key_type: types.Type, text: Sort, cls: type = dict) -> Map:
    variables = tuple(t.variable("key", sort) for sort in keys.sorts(key_type, text))
    return Map(key_type, Part(KEYS, variables, t.FALSE, NONE, ()), cls)


def slot_of(mapping: Map, key: Value, text: Sort) -> Part:
    return mapping.part.at(keys.encode(mapping.key_type, key, text))


def count_at(slot: Part) -> Value:
    return choose(slot.present, slot.item, Const(0))


def overlay(old: Part, new: Part) -> Part:
    """`old` updated with `new`, at one key. A key that was there keeps its place."""
    options = [(new.present, new.item), (t.FALSE if old.present is t.FALSE else ~new.present, old.item)]
    item = merge(options) if any(guard is not t.FALSE for guard, _ in options) else NONE
    return replace(old, present=old.present | new.present, item=item, rank=appended_rank(old, new.rank))


def appended_rank(old: Part, rank: Rank) -> Rank:
    return rank if old.present is t.FALSE else scalars.rank_ite(old.present, (t.ZERO, *old.rank), (t.ONE, *rank))


def with_entry(mapping: Map, key: Value, value: Value, text: Sort, guard: Term = t.TRUE, rank: Rank = ()) -> Map:
    old = mapping.part.opened()
    encoded = keys.encode(mapping.key_type, key, text)
    here = guard & t.all_of(t.equal(v, term) for v, term in zip(old.variables, encoded, strict=True))
    return replace(mapping, part=overlay(old, replace(old, present=here, item=value, rank=rank)), wide=None)


def without_key(mapping: Map, key: Value, text: Sort) -> Map:
    gone = with_entry(empty(mapping.key_type, text), key, NONE, text)
    return combined(mapping, gone, lambda old, other: replace(old, present=old.present & ~other.present))


def combined(left: Map, right: Map, at_key: Callable[[Part, Part], Part]) -> Map:
    mine = left.part.opened()
    return replace(left, part=at_key(mine, right.part.at(mine.variables)), wide=None)


def updated(left: Map, right: Map) -> Map:
    wide = sequences.joined_wide(left, right, updated) if is_set(left) else None
    return replace(combined(left, right, overlay), wide=wide)


def probe(key: Value) -> Table:
    """A container of just this key, for `key_type_of`."""
    return Table((Entry(t.TRUE, key),))


def key_type_of(*frozen: Value) -> types.Type:
    """One key type for these containers."""
    found: list[types.Type] = []
    for _, option in (option for value in frozen for option in options_of(value)):
        if isinstance(option, Map):
            found += [] if option.part.present is t.FALSE else [option.key_type]
        elif isinstance(option, Table):
            found += [keys.type_for(entry.key) for entry in option.entries]
        else:
            raise Unsupported("a value that is a dict on one path and something else on another")
    return keys.key_type(types.one_of(*found)) if found else types.STR


def as_map(frozen: Value, key_type: types.Type, text: Sort) -> Map:
    """A dict or set as a Map with this key type, which must include its own."""
    if isinstance(frozen, Map):
        return frozen if frozen.key_type == key_type else _rekeyed(frozen, key_type, text)
    if not isinstance(frozen, Table):
        joined = merge((g, replace(as_map(option, key_type, text), wide=None)) for g, option in options_of(frozen))
        if not isinstance(joined, Map):
            raise Unsupported("a container whose class depends on the path")
        return joined
    mapping = replace(empty(key_type, text, frozen.cls), default=frozen.default)
    for entry in frozen.entries:
        mapping = with_entry(mapping, entry.key, entry.value, text, entry.guard)
    return mapping if frozen.ordered else replace(mapping, part=replace(mapping.part, rank=UNORDERED))


def _rekeyed(mapping: Map, key_type: types.Type, text: Sort) -> Map:
    wider = empty(key_type, text, mapping.cls)
    if mapping.part.present is t.FALSE:
        return replace(wider, default=mapping.default)
    own = set(types.members_of(mapping.key_type))
    if not own <= set(types.members_of(key_type)):
        raise Unsupported(f"mixing keys of types `{mapping.key_type}` and `{key_type}`")
    valid, key = keys.decode(key_type, iter(wider.part.variables), text, t.ZERO)
    fitting = [(guard, option) for guard, option in options_of(key) if keys.type_for(option) in own]
    slot = slot_of(mapping, merge(fitting), text)
    present = valid & t.any_of(guard for guard, _ in fitting) & slot.present
    return replace(
        mapping, key_type=key_type, part=Part(KEYS, wider.part.variables, present, slot.item, slot.rank), wide=None
    )


def unified(text: Sort, left: Value, right: Value) -> tuple[Map, Map]:
    key_type = key_type_of(left, right)
    return as_map(left, key_type, text), as_map(right, key_type, text)


def listed(run: Paths, mapping: Map, text: Sort, what: str = "keys") -> Seq:
    """The keys, values or items as a list. Where the order is not known, any order is allowed."""
    slot = mapping.part.opened()
    if slot.present is t.FALSE:
        return sequences.as_seq(Items(()))
    key = keys.decode(mapping.key_type, iter(slot.variables), text, run.unknown("representative", "Int"))[1]
    rank = slot.rank
    if is_set(mapping) or UNORDERED[0] in t.subterms(rank):
        rank = (run.unknown("arbitrary_order", "Int", *slot.variables), *tie_breaker(slot.variables))
    item = {"keys": key, "values": slot.item, "items": Items((key, slot.item), tuple)}[what]
    wide = mapping.wide
    if wide and isinstance(wide.uncut, Map):
        wide = replace(wide, uncut=listed(run, wide.uncut, text))
    return Seq((Part(KEYS, slot.variables, slot.present, item, rank),), distinct=what != "values", wide=wide)


def tie_breaker(variables: tuple[Term, ...]) -> Rank:
    return tuple(scalars.cast(v, "Int") if v.sort == "Bool" else v for v in variables if v.sort != "String")


def set_of(sequence: Seq, text: Sort, cls: type = set) -> Map:
    slots = [part.opened() for part in sequence.parts]
    key_type = keys.key_type(types.one_of(*(keys.type_for(slot.item) for slot in slots))) if slots else types.STR
    result = empty(key_type, text, cls)
    present = []
    for slot in slots:
        encoded = keys.encode(key_type, slot.item, text)
        if tuple(encoded) == slot.variables:
            present.append(slot.at(result.part.variables).present)
        else:
            same = t.all_of(t.equal(v, term) for v, term in zip(result.part.variables, encoded, strict=True))
            present.append(t.exists(slot.variables, slot.present & same))
    wide = sequence.wide
    # Dropping repeats lets a cut item back in, unless there were none and the order has no ties.
    wide = (
        replace(wide, uncut=set_of(wide.uncut, text, cls))
        if wide and wide.distinct and isinstance(wide.uncut, Seq)
        else None
    )
    return replace(result, part=replace(result.part, present=t.any_of(present)), wide=wide)
