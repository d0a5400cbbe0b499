"""Types that a spec can spell."""

from collections.abc import Mapping
from enum import Enum
from typing import Any

from lockstep_smt.model.types import ANY, STR, Choice, DictOf, ListOf, OneOf, Record, SetOf, TupleOf, Type, one_of
from lockstep_smt.notation.annotations import parse_type
from lockstep_smt.support.errors import InputError


def nameable(type_: Type, names: Mapping[str, Any]) -> Type:
    """The type, or a wider one without the classes that `names` lacks. What holds for the wider one holds for it."""
    try:
        if parse_type(str(type_), names) == type_:
            return type_
    except InputError:
        pass
    match type_:
        case OneOf(members):
            return one_of(*(nameable(member, names) for member in members))
        case ListOf(item, cls):
            return ListOf(nameable(item, names), cls)
        case SetOf(item, cls):
            return SetOf(nameable(item, names), cls)
        case DictOf(key, value, cls):
            return DictOf(nameable(key, names), nameable(value, names), cls)
        case TupleOf(items):
            return TupleOf(tuple(nameable(item, names) for item in items))
        case Record(_, "typeddict", _):
            return DictOf(STR, ANY)
        case Record(_, "namedtuple", fields):
            return TupleOf(tuple(nameable(item, names) for _, item in fields))
        case Choice(values):
            plain = tuple(v.value if isinstance(v, Enum) and v == v.value else v for v in values)
            if all(value is None or type(value) in (str, int, bool) for value in plain):
                return Choice(plain)
    return ANY
