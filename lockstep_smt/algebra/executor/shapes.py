"""The type of a frozen value, containers included, and the least type that covers several."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from lockstep_smt.algebra.executor import keys
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Alt, Const, Items, Map, Obj, Seq, Sym, Table, Value, is_set
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.smt import terms as t

# The type of what an empty container holds.
NOTHING = types.OneOf(())


def type_of(value: Value) -> Type:
    match value:
        case Sym(finite=False):
            raise Unsupported("a float that may be infinite")
        case Const(float(raw)) if raw - raw:
            raise Unsupported("a float that is not finite")
        case Alt(options):
            return covering(type_of(option) for _, option in options)
        case Seq(parts, cls):
            return types.ListOf(covering(type_of(part.item) for part in parts), cls)
        case Items(items, cls) if cls is list:
            return types.ListOf(covering(map(type_of, items)))
        case Items(items, cls) if cls is tuple:
            return types.TupleOf(tuple(map(type_of, items)))
        case Items(items, cls):
            return types.Record(cls, "namedtuple", tuple(zip(cls._fields, map(type_of, items), strict=True)))  # type: ignore[attr-defined]
        case Obj(cls, fields):
            return types.Record(cls, "dataclass", tuple((name, type_of(item)) for name, item in fields))
        case Table() | Map():
            return _of_mapping(value)
    return keys.type_of(value)


def _of_mapping(value: Table | Map) -> Type:
    if isinstance(value, Map):
        key, item = (NOTHING, NOTHING) if value.part.present is t.FALSE else (value.key_type, type_of(value.part.item))
    elif value.cls is dict and all(type(getattr(entry.key, "value", None)) is str for entry in value.entries):
        named = {getattr(entry.key, "value", ""): entry for entry in value.entries}
        optional = frozenset(name for name, entry in named.items() if entry.guard is not t.TRUE)
        return types.Record(dict, "typeddict", tuple((n, type_of(named[n].value)) for n in sorted(named)), optional)
    else:
        key = covering(keys.type_for(entry.key) for entry in value.entries)
        item = covering(type_of(entry.value) for entry in value.entries)
    return types.SetOf(key, value.cls) if is_set(value) else types.DictOf(key, item, value.cls)


def _kind(type_: Type) -> Hashable:
    if isinstance(type_, types.TupleOf):
        return tuple, len(type_.items)
    return type_.cls if isinstance(type_, types.ListOf | types.SetOf | types.DictOf | types.Record) else type_


def covering(alternatives: Iterable[Type]) -> Type:
    kinds: dict[Hashable, Type] = {}
    for member in (member for type_ in alternatives for member in types.members_of(type_)):
        kinds[_kind(member)] = _joined(kinds.get(_kind(member), member), member)
    return types.one_of(*sorted(kinds.values(), key=str)) if kinds else NOTHING


def _as_dict(type_: Type) -> types.DictOf:
    if not isinstance(type_, types.Record):
        assert isinstance(type_, types.DictOf)
        return type_
    return types.DictOf(types.STR if type_.fields else NOTHING, covering(item for _, item in type_.fields))


def _joined(one: Type, other: Type) -> Type:
    """Two types of one kind."""
    if isinstance(one, types.DictOf) or isinstance(other, types.DictOf):
        one, other = _as_dict(one), _as_dict(other)
        return replace(one, key=covering([one.key, other.key]), value=covering([one.value, other.value]))
    if isinstance(one, types.ListOf | types.SetOf) and isinstance(other, types.ListOf | types.SetOf):
        return replace(one, item=covering([one.item, other.item]))
    if isinstance(one, types.TupleOf) and isinstance(other, types.TupleOf):
        return types.TupleOf(tuple(map(covering, zip(one.items, other.items, strict=True))))
    if isinstance(one, types.Record) and isinstance(other, types.Record):
        mine, theirs = dict(one.fields), dict(other.fields)
        names = sorted(mine | theirs) if one.kind == "typeddict" else list(mine)
        fields = tuple((name, covering([mine.get(name, NOTHING), theirs.get(name, NOTHING)])) for name in names)
        return replace(one, fields=fields, optional=one.optional | other.optional | (mine.keys() ^ theirs.keys()))
    return one


def parts_of(type_: Type) -> list[Type]:
    """Itself and all inside it, innermost first."""
    inner = [getattr(type_, name) for name in ("key", "item", "value") if hasattr(type_, name)]
    inner += [
        *getattr(type_, "members", ()),
        *getattr(type_, "items", ()),
        *dict(getattr(type_, "fields", ())).values(),
    ]
    return [*(each for part in inner for each in parts_of(part)), type_]
