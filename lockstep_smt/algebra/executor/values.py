"""Symbolic Python values. All are immutable except `Ref`, which stands for one mutable object or variable.

A container of known shape is `Items` or `Table`. One of any size is `Seq` or `Map`, and holds no `Ref`.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from lockstep_smt.model.types import Type
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Substitution, Term

Rank = tuple[Term, ...]


class Value:
    __slots__ = ()


@dataclass(frozen=True, slots=True, eq=False)
class Const(Value):
    """A real Python object that is not a container: a scalar, an enum member, a function, a module."""

    value: Any

    def _identity(self) -> object:
        if type(self.value) is float:
            return float, self.value.hex()
        plain = type(self.value) in (int, str, bytes)
        return (type(self.value), self.value) if plain else id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Const) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


NONE = Const(None)


@dataclass(frozen=True, slots=True)
class Sym(Value):
    """An int, bool, str or float. A float is never NaN, and is `finite` if it is known not to be infinite."""

    cls: type
    term: Term
    finite: bool = True


@dataclass(frozen=True, slots=True)
class Opaque(Value):
    """A value of any type. `identity` settles everything about it, and `eq_class` what it is `==` to."""

    identity: Term
    eq_class: Term
    hashable: bool = False


@dataclass(frozen=True, slots=True)
class Alt(Value):
    """One of several values. On any feasible path exactly one guard holds."""

    options: tuple[tuple[Term, Value], ...]


@dataclass(frozen=True, slots=True)
class Items(Value):
    """A list, tuple or named tuple of known length."""

    items: tuple[Value, ...]
    cls: type = list


@dataclass(frozen=True, slots=True)
class Entry:
    guard: Term
    key: Value
    value: Value = NONE


@dataclass(frozen=True, slots=True)
class Table(Value):
    """A dict or set with known entries. The keys of those present are distinct. `default` is a defaultdict's."""

    entries: tuple[Entry, ...] = ()
    cls: type = dict
    ordered: bool = True
    default: Value | None = None


@dataclass(frozen=True, slots=True)
class Obj(Value):
    """An instance of a class with named fields."""

    cls: type
    fields: tuple[tuple[str, Value], ...]

    def get(self, name: str) -> Value | None:
        return next((value for key, value in self.fields if key == name), None)


@dataclass(frozen=True, slots=True)
class Part:
    """A family of slots, one for each value of `variables` that is `present`. Slots are in the order of their ranks.

    `tag` names where the slots came from. It only suggests which slots of two lists to pair up.
    """

    tag: Hashable
    variables: tuple[Term, ...]
    present: Term
    item: Value
    rank: Rank

    def at(self, terms: Iterable[Term]) -> "Part":
        """The slot with these values for the variables."""
        terms = tuple(terms)
        put = Substitution(dict(zip(self.variables, terms, strict=True)))
        return Part(self.tag, terms, put(self.present), substitute(self.item, put), tuple(map(put, self.rank)))

    def opened(self) -> "Part":
        """Any slot, on new variables, so that no formula captures them."""
        return self.at(t.variable("slot", variable.sort) for variable in self.variables)


@dataclass(frozen=True, slots=True)
class Wide:
    """The container as it would be had it not been cut to its first `keep` items (or last, if negative) by `order`.

    The two have the same such items. `distinct` says that the uncut items were all different.
    """

    order: Rank
    keep: int
    uncut: Value
    distinct: bool


@dataclass(frozen=True, slots=True)
class Seq(Value):
    """A list or tuple of any length, as parts. The other fields are extra knowledge that an operation may drop.

    `indexed` is the same list as one part whose variable is the index. `order` is the sort key of a standard item if
    the list was just sorted, and `cut` says that it is `wide.uncut` cut short. `grown` is (old list, what was added).
    `whole_if` is (the list that it was cut from, conditions that each imply that the cut dropped nothing).
    """

    parts: tuple[Part, ...]
    cls: type = list
    length: Term | None = None
    indexed: Part | None = None
    order: Rank | None = None
    distinct: bool = False
    wide: Wide | None = None
    cut: bool = False
    grown: "tuple[Value, Seq] | None" = field(default=None, compare=False)
    whole_if: "tuple[Seq, tuple[Term, ...]] | None" = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Map(Value):
    """A dict or set of any size: a part whose variables encode the key and whose item is the value."""

    key_type: Type
    part: Part
    cls: type = dict
    default: Value | None = None
    wide: Wide | None = None


@dataclass(eq=False, slots=True)
class Ref(Value):
    """`data` is a container, or a variable's value. Only `Paths.write` changes it, so that paths can be undone."""

    data: Value
    born: int
    is_variable: bool = False
    # Why it must not be changed, if so.
    read_only: str | None = None
    # The entry of a Map that it was read from, if so.
    view: Any = None
    # The number of writes through views before a container of any size took a copy of it, if one did.
    lent_at: int | None = None
    lent_when: Term = t.FALSE
    # The same for a shallow copy, which shares its items.
    copied_at: int | None = None
    copied_when: Term = t.FALSE
    within_argument: bool = False
    iterated: bool = False
    # Its changes since a view of it was first taken.
    changes: list[Any] | None = None


def boolean(term: Term) -> Value:
    return Const(term.payload) if term.constant else Sym(bool, term)


def integer(term: Term) -> Value:
    return Const(term.payload) if term.constant else Sym(int, term)


def options_of(value: Value) -> tuple[tuple[Term, Value], ...]:
    return value.options if isinstance(value, Alt) else ((t.TRUE, value),)


def is_set(value: Value) -> bool:
    return isinstance(value, Table | Map) and value.cls in (set, frozenset)


def rebuilt(value: Value, change: Callable[[Value], Value]) -> Value:
    """A container of known shape, or an Alt, with each value directly inside it changed."""
    match value:
        case Items(items):
            return Items(tuple(map(change, items)), value.cls)
        case Table(entries):
            return replace(value, entries=tuple(Entry(e.guard, e.key, change(e.value)) for e in entries))
        case Obj(cls, fields):
            return Obj(cls, tuple((name, change(item)) for name, item in fields))
        case Alt(options):
            return Alt(tuple((guard, change(option)) for guard, option in options))
    return value


def children(value: Value) -> list[Value]:
    match value:
        case Items(items):
            return list(items)
        case Table(entries):
            return [part for entry in entries for part in (entry.key, entry.value)]
        case Obj(_, fields) | Alt(fields):
            return [item for _, item in fields]
        case Seq(parts):
            return [part.item for part in parts]
        case Map(_, part):
            return [part.item]
    return []


def substitute(value: Value, put: Substitution) -> Value:
    if not put.variables:
        return value
    match value:
        case Sym(cls, term, finite):
            return Sym(cls, put(term), finite)
        case Opaque(identity, eq_class, hashable):
            return Opaque(put(identity), put(eq_class), hashable)
        case Alt(options):
            kept = tuple((g, substitute(option, put)) for guard, option in options if (g := put(guard)) is not t.FALSE)
            return Alt(kept) if len(kept) > 1 else (kept or options)[0][1]
        case Table(entries):
            changed = (Entry(put(e.guard), substitute(e.key, put), substitute(e.value, put)) for e in entries)
            return replace(value, entries=tuple(changed))
        case Seq():
            return Seq(
                tuple(_substitute_part(part, put) for part in value.parts),
                value.cls,
                None if value.length is None else put(value.length),
                None if value.indexed is None else _substitute_part(value.indexed, put),
                None if value.order is None else tuple(map(put, value.order)),
                value.distinct,
                _substitute_wide(value.wide, put),
                value.cut,
            )
        case Map():
            return replace(value, part=_substitute_part(value.part, put), wide=_substitute_wide(value.wide, put))
    return rebuilt(value, lambda item: substitute(item, put))


def _substitute_part(part: Part, put: Substitution) -> Part:
    if not put.variables.isdisjoint(part.variables) or not put.introduced.isdisjoint(part.variables):
        part = part.opened()
    return Part(part.tag, part.variables, put(part.present), substitute(part.item, put), tuple(map(put, part.rank)))


def _substitute_wide(wide: Wide | None, put: Substitution) -> Wide | None:
    return wide and replace(wide, order=tuple(map(put, wide.order)), uncut=substitute(wide.uncut, put))
