"""Concrete values: compare them, invent them and show them."""

import dataclasses
import itertools
import keyword
import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum
from typing import Any

from lockstep_smt.model.types import (
    ANY,
    BOOL,
    FLOAT,
    INT,
    STR,
    Choice,
    DictOf,
    ListOf,
    OneOf,
    Record,
    SetOf,
    TupleOf,
    Type,
)

MAX_FINITE_DOMAIN = 256


class Marker(Enum):
    OPAQUE = "any value of the channel's type"
    EMPTY = "no value yet: the first write skips the reducer"


OPAQUE = Marker.OPAQUE
EMPTY = Marker.EMPTY


def fields_of(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass, named tuple or pydantic model."""
    cls = type(value)
    if dataclasses.is_dataclass(cls):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(cls)}
    names = getattr(cls, "_fields", None) if isinstance(value, tuple) else getattr(cls, "model_fields", None)
    return None if names is None else {name: getattr(value, name) for name in names}


def freeze(value: Any) -> Hashable:
    """A hashable key. Two values have equal keys only if they are `==`."""
    cls = type(value)
    if cls in (list, tuple):
        return cls.__name__, tuple(map(freeze, value))
    if cls is dict:
        return "dict", frozenset((key, freeze(item)) for key, item in value.items())
    if cls is set:
        return frozenset(value)
    try:
        hash(value)
    except TypeError:
        return _ByEquality(value)
    return value  # type: ignore[no-any-return]


@dataclasses.dataclass(eq=False)
class _ByEquality:
    value: Any

    def __hash__(self) -> int:
        return hash(type(self.value))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _ByEquality) and bool(self.value == other.value)


def key_order(value: Any) -> list[Any]:
    """What `==` does not compare of a dict or a set. The order of a set of texts differs in another process."""
    repeats = isinstance(value, set | frozenset) and all(type(item) is int for item in value)
    return list(value) if repeats or isinstance(value, dict) else []


def nested_order(value: Any) -> list[str]:
    """The same, of the dicts and sets inside the value, wherever they are in a list."""
    named = value if isinstance(value, dict) else fields_of(value)
    parts = named.items() if named else ((None, item) for item in value) if isinstance(value, list | tuple) else ()
    orders = ((name, key_order(part), nested_order(part)) for name, part in parts)
    return sorted(repr(order) for order in orders if order[1] or order[2])


def finite_domain(type_: Type) -> list[Any] | None:
    """Every value of a type that has only a few, or None."""
    if type_ == BOOL:
        return [False, True]
    if isinstance(type_, Choice):
        return list(dict.fromkeys(type_.values))
    if not isinstance(type_, OneOf | TupleOf):
        return None
    parts = [finite_domain(part) for part in (type_.members if isinstance(type_, OneOf) else type_.items)]
    domains = [part for part in parts if part is not None]
    if len(domains) < len(parts):
        return None
    if isinstance(type_, OneOf):
        return list(dict.fromkeys(itertools.chain(*domains)))
    return list(itertools.product(*domains)) if math.prod(map(len, domains)) <= MAX_FINITE_DOMAIN else None


def sample(type_: Type, number: int, label: str) -> Any:
    """A readable value of the type. Different numbers with different labels give different values if it can."""
    if type_ is ANY or type_ is STR:
        return label
    if (domain := finite_domain(type_)) is not None:
        return domain[number % len(domain)]
    if type_ == INT:
        return number
    if type_ == FLOAT:
        return number / 10
    match type_:
        case OneOf(members):
            return sample(next((m for m in members if finite_domain(m) is None), members[0]), number, label)
        case ListOf(item, cls) | SetOf(item, cls):
            return _filled(cls, lambda: [sample(item, number, label)])
        case DictOf(key, value, cls):
            return _filled(cls, lambda: {sample(key, 0, "key"): sample(value, number, label)})
        case TupleOf(items):
            return tuple(sample(item, number, label) for item in items)
        case Record(cls, _, fields):
            values = {name: sample(item, number, label) for name, item in fields}
            try:
                return cls(**values)
            except ValueError:  # A model may refuse made-up fields.
                if not hasattr(cls, "model_construct"):
                    raise
                return cls.model_construct(**values)
    return label


def _filled(cls: Any, contents: Callable[[], Any]) -> Any:
    """A set or a dict whose keys cannot be hashed can only be empty."""
    try:
        return cls(contents())
    except TypeError:
        return cls()


def to_source(value: Any, name_of: Callable[[type], str] = lambda cls: cls.__name__) -> str:
    """A Python expression for the value, the same under every hash seed. `name_of` spells classes."""
    cls: Any = type(value)
    if cls is str or cls is int or cls is bool or value is None:
        return repr(value)

    def spelt(items: Iterable[Any]) -> str:
        return ", ".join([to_source(item, name_of) for item in items])

    if isinstance(value, Enum):
        named = value.name in cls.__members__ and value.name.isidentifier() and not keyword.iskeyword(value.name)
        return f"{name_of(cls)}.{value.name}" if named else f"{name_of(cls)}({value.value!r})"
    if isinstance(value, float) and not math.isfinite(value):
        return f"float('{value}')"
    if (fields := fields_of(value)) is not None:
        given = getattr(value, "model_fields_set", fields)
        return f"{name_of(cls)}({', '.join(f'{name}={spelt([v])}' for name, v in fields.items() if name in given)})"
    if isinstance(value, Mapping):
        text = "{" + ", ".join(f"{to_source(k, name_of)}: {to_source(v, name_of)}" for k, v in value.items()) + "}"
        return f"{name_of(cls)}({text})" if isinstance(value, Counter) else text
    if isinstance(value, list):
        return f"[{spelt(value)}]"
    if isinstance(value, tuple):
        return f"({spelt(value)}{',' * (len(value) == 1)})"
    if isinstance(value, set | frozenset):
        text = "{" + spelt(_in_order(value)) + "}" if value else ""
        return f"frozenset({text})" if isinstance(value, frozenset) else text or "set()"
    if cls.__repr__ is object.__repr__ and (kept := _kept_arguments(value)) is not None:
        return f"{name_of(cls)}({', '.join(f'{name}={spelt([item])}' for name, item in kept.items())})"
    text = repr(value)
    head, bracket, arguments = text.partition("(")
    return name_of(cls) + bracket + arguments if head.rpartition(".")[2] == cls.__name__ else text


def _kept_arguments(value: Any) -> dict[str, Any] | None:
    """The attributes of an object that defines `==`, if they are named as the parameters of its `__init__`."""
    cls: Any = type(value)
    code = getattr(cls.__init__, "__code__", None)
    names = code.co_varnames[1 : code.co_argcount] if code and "__eq__" in vars(cls) else ()
    held = getattr(value, "__dict__", None) or getattr(cls, "__slots__", ())
    return {name: getattr(value, name) for name in names} if names and set(names) == set(held) else None


def to_json(value: Any) -> Any:
    """The nearest JSON value, for display: sets become sorted lists and records become objects."""
    if isinstance(value, Enum):
        return to_json(value.value)
    if value is None or isinstance(value, bool | int | str) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if not isinstance(value, tuple) and (fields := fields_of(value)) is not None:
        return to_json(fields)
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else to_source(key): to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_json(item) for item in value]
    if isinstance(value, set | frozenset):
        return [to_json(item) for item in _in_order(value)]
    return to_source(value)


def _in_order(items: set[Any] | frozenset[Any]) -> list[Any]:
    return sorted(items, key=lambda item: (0, item, "") if type(item) in (int, float) else (1, 0, to_source(item)))
