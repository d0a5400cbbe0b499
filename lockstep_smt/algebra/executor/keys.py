"""Keys of dicts and sets as tuples of terms. Two keys of one type are `==` just when their terms are equal."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from enum import STRICT, Enum, Flag

from lockstep_smt.algebra.executor import classes, scalars
from lockstep_smt.algebra.executor.merging import merge
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Alt, Const, Items, Obj, Opaque, Sym, Table, Value, options_of
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.notation.classes import is_named_tuple, own_method
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Sort, Symbol, Term

NONE_CLASS = t.integer(-1)
_MOST_FLAGS = 5


def sort_of(cls: type, text: Sort) -> Sort:
    return "Bool" if cls is bool else "Int" if cls is int else text if cls is str else "Real"


def members_of(cls: type[Enum]) -> tuple[Enum, ...]:
    """Of a flag, every combination. One that keeps bits of no member has too many."""
    if not issubclass(cls, Flag):
        return tuple(cls)
    bits = list(cls)
    if len(bits) > _MOST_FLAGS or getattr(cls, "_boundary_", None) is not STRICT or own_method(cls, "_missing_"):
        raise Unsupported(f"`{cls.__name__}`, whose members combine in too many ways")
    if any(each.value & ~sum(bit.value for bit in bits) for each in cls.__members__.values()):
        raise Unsupported(f"`{cls.__name__}`, some of whose bits have no name")
    subsets = (itertools.compress(bits, taken) for taken in itertools.product((0, 1), repeat=len(bits)))
    return tuple(cls(sum(each.value for each in subset)) for subset in subsets)


def type_of(value: Value) -> Type:
    """The type of a value that is built from scalars, tuples and records."""
    match value:
        case Sym(cls):
            return types.Scalar(cls)
        case Const(raw) if type(raw) in (bool, int, float, str, *scalars.ORDERED):
            return types.Scalar(type(raw))
        case Const(raw) if raw is None or isinstance(raw, Enum):
            return types.Choice((None,) if raw is None else members_of(type(raw)))
        case Opaque():
            return types.ANY
        case Alt(options):
            return types.one_of(*(type_of(option) for _, option in options))
        case Items(items, cls) if cls is tuple:
            return types.TupleOf(tuple(map(type_of, items)))
        case Items(items, cls) if is_named_tuple(cls):
            return types.Record(cls, "namedtuple", tuple(zip(cls._fields, map(type_of, items), strict=True)))  # type: ignore[attr-defined]
        case Obj(cls, fields):
            return types.Record(cls, "dataclass", tuple((name, type_of(item)) for name, item in fields))
        case Table(entries, cls) if cls is dict and all(isinstance(entry.key, Const) for entry in entries):
            named = [(entry.key.value, entry) for entry in entries if isinstance(entry.key, Const)]
            optional = frozenset(name for name, entry in named if entry.guard is not t.TRUE)
            return types.Record(dict, "typeddict", tuple((name, type_of(e.value)) for name, e in named), optional)
    raise Unsupported("a container as a key or as a sorted item")


def key_type(type_: Type) -> Type:
    """The type widened so that one encoding serves it. Refuses types in which unlike values can be equal."""
    members: list[Type] = []
    for member in types.members_of(type_):
        match member:
            case types.Choice(values):
                members += [type_of(Const(value)) for value in values]
            case types.TupleOf(items):
                members.append(types.TupleOf(tuple(map(key_type, items))))
            case types.Record(cls, kind, fields) if kind != "typeddict":
                classes.require_hash_by_fields(cls)
                classes.require_default(cls, "__eq__")
                if kind != "namedtuple" and len(classes.compared_fields(cls)) != len(fields):
                    raise Unsupported(f"`{cls.__name__}` as a key, as `==` ignores some of its fields")
                kind = "namedtuple" if kind == "namedtuple" else "dataclass"
                members.append(types.Record(cls, kind, tuple((name, key_type(item)) for name, item in fields)))
            case types.Foreign(_, hint) if any(hint is cls for cls in (*scalars.ORDERED, *scalars.EXACT)):
                members.append(types.Scalar(hint))
            case types.Scalar() | types.AnyType():
                members.append(member)
            case _:
                raise Unsupported(f"`{member}` as a key")
    result = types.one_of(*sorted(members, key=str))
    families = [_family(member) for member in types.members_of(result)]
    if len(set(families)) < len(families):
        raise Unsupported(f"keys of type `{result}`, among which unlike values can be equal")
    return result


def _family(type_: Type) -> object:
    """Values of different families are never equal."""
    if isinstance(type_, types.Choice):
        classes.require_default(type(type_.values[0]), "__eq__", "__hash__")
        cls = scalars.class_of(Const(type_.values[0]))
        return type_ if cls is None else _family(types.Scalar(cls))
    if isinstance(type_, types.Record):
        return (tuple, len(type_.fields)) if type_.kind == "namedtuple" else type_.cls
    if isinstance(type_, types.TupleOf):
        return tuple, len(type_.items)
    return "number" if type_ in (types.BOOL, types.INT, types.FLOAT, *map(types.Scalar, scalars.EXACT)) else type_


def _parts(type_: Type) -> Sequence[Type]:
    if isinstance(type_, types.Record):
        return [item for _, item in type_.fields]
    return type_.items if isinstance(type_, types.TupleOf) else types.members_of(type_)


def sorts(type_: Type, text: Sort) -> list[Sort]:
    if isinstance(type_, types.Scalar):
        return [sort_of(type_.cls, text)]
    if isinstance(type_, types.Choice | types.AnyType):
        return ["Int"]
    tag: list[Sort] = ["Int"] if isinstance(type_, types.OneOf) else []
    return tag + [sort for part in _parts(type_) for sort in sorts(part, text)]


def filler(sort: Sort) -> Term:
    return scalars.lift(Const("" if sort == "String" else 0), sort)


def decode(type_: Type, terms: Iterator[Term], text: Sort, representative: Term) -> tuple[Term, Value]:
    """Whether the terms encode a key, and that key. Of the equal values of type Any, it is the `representative`."""
    match type_:
        case types.Scalar(cls):
            term = next(terms)
            return t.at_most(scalars.REAL_ZERO, term) if (cls, term.sort) == (str, "Real") else t.TRUE, Sym(cls, term)
        case types.AnyType():
            term = next(terms)
            return t.TRUE, Opaque(_MEMBER(term, representative), term, hashable=True)
        case types.Choice(values):
            term = next(terms)
            options = [(t.equal(term, t.integer(place)), Const(value)) for place, value in enumerate(values)]
            return t.any_of(guard for guard, _ in options), merge(options)
        case types.OneOf(members):
            tag = next(terms)
            own = [[next(terms) for _ in sorts(member, text)] for member in members]
            guards = [t.equal(tag, t.integer(place)) for place in range(len(members))]
            decoded = [
                decode(member, iter(mine), text, representative) for member, mine in zip(members, own, strict=True)
            ]
            unused = [t.all_of(t.equal(term, filler(term.sort)) for term in mine) for mine in own]
            valid = t.all_of(t.ite(g, ok, blank) for g, (ok, _), blank in zip(guards, decoded, unused, strict=True))
            return t.any_of(guards) & valid, merge(zip(guards, (value for _, value in decoded), strict=True))
    decoded = [decode(part, terms, text, representative) for part in _parts(type_)]
    valid, items = t.all_of(ok for ok, _ in decoded), tuple(value for _, value in decoded)
    if isinstance(type_, types.Record) and type_.kind != "namedtuple":
        return valid, Obj(type_.cls, tuple(zip((name for name, _ in type_.fields), items, strict=True)))
    return valid, Items(items, getattr(type_, "cls", tuple))


_MEMBER = Symbol("member_of_class", "Int")


def encode(type_: Type, key: Value, text: Sort) -> list[Term]:
    """The terms of a key that is of this type."""
    if isinstance(key, Alt):
        rows = [(guard, encode(type_, option, text)) for guard, option in key.options]
        terms = rows[-1][1]
        for guard, row in rows[-2::-1]:
            terms = [t.ite(guard, one, other) for one, other in zip(row, terms, strict=True)]
        return terms
    match type_:
        case types.AnyType():
            return [eq_class(key, text)]
        case types.Scalar(cls):
            return [scalars.lift(key, sort_of(cls, text))]
        case types.Choice(values) if isinstance(key, Const):
            return [t.integer(values.index(key.value))]
        case types.OneOf(members):
            place = [_family(member) for member in members].index(_family(key_type(type_of(key))))
            blanks = [[filler(sort) for sort in sorts(member, text)] for member in members]
            blanks[place] = encode(members[place], key, text)
            return [t.integer(place), *(term for terms in blanks for term in terms)]
    items = [item for _, item in key.fields] if isinstance(key, Obj) else getattr(key, "items", ())
    return [term for part, item in zip(_parts(type_), items, strict=True) for term in encode(part, item, text)]


@functools.cache
def _class_of_scalar(name: str, sort: Sort) -> Symbol:
    box, unbox = Symbol(f"class_of_{name}", "Int"), Symbol(f"{name}_in_class", sort)
    x = t.variable("x", sort)
    box.axioms.append(t.for_all((x,), t.equal(unbox(box(x)), x) & ~t.equal(box(x), NONE_CLASS)))
    return box


def eq_class(value: Value, text: Sort) -> Term:
    """The class of values of any type that are `==` to this one."""
    if isinstance(value, Opaque):
        return value.eq_class
    if isinstance(value, Const) and value.value is None:
        return NONE_CLASS
    if scalars.class_of(value) in (None, *scalars.EXACT, *scalars.ORDERED):
        raise Unsupported("comparing a value of any type with a container or an object")
    is_text = scalars.class_of(value) is str
    sort: Sort = text if is_text else "Real"
    return _class_of_scalar("text" if is_text else "number", sort)(scalars.lift(value, sort))


def type_for(key: Value) -> Type:
    if any(isinstance(part, Opaque) and not part.hashable for part in _leaves(key)):
        raise Unsupported("hashing a value of any type, which may be unhashable")
    return key_type(type_of(key))


def _leaves(value: Value) -> Iterator[Value]:
    for _, option in options_of(value):
        items = [item for _, item in option.fields] if isinstance(option, Obj) else getattr(option, "items", None)
        if items is None:
            yield option
        for item in items or ():
            yield from _leaves(item)
