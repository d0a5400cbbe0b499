"""The types of channel values and reducer arguments. `str()` gives the Python spelling."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal


@dataclass(frozen=True)
class AnyType:
    def __str__(self) -> str:
        return "Any"


@dataclass(frozen=True)
class Scalar:
    """Exactly `int`, `bool`, `str` or finite `float`."""

    cls: type

    def __str__(self) -> str:
        return self.cls.__name__


@dataclass(frozen=True, eq=False)
class Choice:
    """A `Literal`, an `Enum` or `None`."""

    values: tuple[Any, ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Choice) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> frozenset[tuple[type, Any]]:
        return frozenset((type(value), value) for value in self.values)

    def __str__(self) -> str:
        first = self.values[0]
        if self.values == (None,):
            return "None"
        if isinstance(first, Enum) and self.values == tuple(type(first)):
            return type(first).__name__
        spelt = (f"{type(v).__name__}.{v.name}" if isinstance(v, Enum) else repr(v) for v in self.values)
        return f"Literal[{', '.join(spelt)}]"


@dataclass(frozen=True, eq=False)
class OneOf:
    """A union. Build it with `one_of`."""

    members: tuple["Type", ...]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, OneOf) and set(self.members) == set(other.members)

    def __hash__(self) -> int:
        return hash(frozenset(self.members))

    def __str__(self) -> str:
        return " | ".join(map(str, self.members))


@dataclass(frozen=True)
class ListOf:
    """A `list`, or a `tuple` of any length."""

    item: "Type"
    cls: type = list

    def __str__(self) -> str:
        return f"list[{self.item}]" if self.cls is list else f"tuple[{self.item}, ...]"


@dataclass(frozen=True)
class SetOf:
    item: "Type"
    cls: type = set

    def __str__(self) -> str:
        return f"{self.cls.__name__}[{self.item}]"


@dataclass(frozen=True)
class DictOf:
    """A `dict` or a `Counter`."""

    key: "Type"
    value: "Type"
    cls: type = dict

    def __str__(self) -> str:
        return f"dict[{self.key}, {self.value}]" if self.cls is dict else f"Counter[{self.key}]"


@dataclass(frozen=True)
class TupleOf:
    items: tuple["Type", ...]

    def __str__(self) -> str:
        return f"tuple[{', '.join(map(str, self.items)) or '()'}]"


@dataclass(frozen=True)
class Record:
    """A class with named fields, built by keyword. `optional` names the keys that a TypedDict may lack."""

    cls: type
    kind: Literal["typeddict", "dataclass", "namedtuple", "pydantic"]
    fields: tuple[tuple[str, "Type"], ...]
    optional: frozenset[str] = frozenset()

    def __str__(self) -> str:
        if self.cls is dict:
            return "a dict of exactly {" + ", ".join(f"{name!r}: {type_}" for name, type_ in self.fields) + "}"
        return self.cls.__name__


@dataclass(frozen=True)
class Foreign:
    """A type with no model here. Nothing is known of its values, and `hint` is its annotation."""

    name: str
    hint: Any = field(default=None, compare=False)

    def __str__(self) -> str:
        return self.name


Type = AnyType | Scalar | Choice | OneOf | ListOf | SetOf | DictOf | TupleOf | Record | Foreign

ANY = AnyType()
INT, BOOL, STR, FLOAT = Scalar(int), Scalar(bool), Scalar(str), Scalar(float)
NONE = Choice((None,))


def members_of(type_: Type) -> tuple[Type, ...]:
    return type_.members if isinstance(type_, OneOf) else (type_,)


def one_of(*types: Type) -> Type:
    members = tuple(dict.fromkeys(member for type_ in types for member in members_of(type_)))
    if ANY in members:
        return ANY
    return members[0] if len(members) == 1 else OneOf(members)


def is_ordered(type_: Type) -> bool:
    match type_:
        case ListOf(item):
            return is_ordered(item)
        case TupleOf(items):
            return all(map(is_ordered, items))
    classes = _scalar_classes(type_)
    return classes <= {int, float, bool} or classes == {str}


def _scalar_classes(type_: Type) -> set[type]:
    match type_:
        case Scalar(cls):
            return {cls}
        case Choice(values):
            return set(map(type, values))
        case OneOf(members):
            return set().union(*map(_scalar_classes, members))
    return {object}
