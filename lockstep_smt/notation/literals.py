"""Values as files hold them, in JSON or as Python text, turned back into values of a type."""

import ast
import contextlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from lockstep_smt.model.types import (
    ANY,
    FLOAT,
    STR,
    AnyType,
    Choice,
    DictOf,
    Foreign,
    ListOf,
    OneOf,
    Record,
    Scalar,
    SetOf,
    TupleOf,
    Type,
)
from lockstep_smt.model.values import fields_of
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.misfits import Misfit, describe


def from_json(value: Any, type_: Type) -> Any:
    """The value of the type that a JSON value stands for. Raises Misfit if there is none."""
    return _convert(value, type_, False)


def _convert(value: Any, type_: Type, hashable: bool) -> Any:
    if type_ is ANY and (type(value) is int or (type(value) is str and value.isascii())):
        return value  # Most literals of a large spec.
    if isinstance(value, float) and not math.isfinite(value):
        raise Misfit(f"a number must be finite, found {value}")
    if isinstance(value, str) and not value.isascii() and any("\ud800" <= c <= "\udfff" for c in value):
        raise Misfit("the text has half of a surrogate pair, which is not Unicode")
    match type_:
        case AnyType():
            return _untyped(value, hashable)
        case Scalar(cls) if type(value) is cls:
            return value
        case Scalar() if type_ == FLOAT and type(value) is int:
            with contextlib.suppress(OverflowError):
                return float(value)
        case Choice():
            return _choice(value, type_)
        case OneOf(members):
            # An exact member goes first, so that 1 stays an int under `float | int`.
            for member in sorted(members, key=lambda member: not conforms(value, member)):
                with contextlib.suppress(Misfit):
                    return _convert(value, member, hashable)
        case Foreign():
            if (deeper := _unroll(type_)) is None:
                raise Misfit(f"a value of type {type_} cannot be written as a literal")
            return _convert(value, deeper, hashable)
    return _container(value, type_, hashable)


def _untyped(value: Any, hashable: bool) -> Any:
    if value is None or type(value) in (str, int, bool, float):
        return value
    if isinstance(value, list | tuple):
        return _container(value, ListOf(ANY, tuple if hashable else list), hashable)
    if isinstance(value, Mapping):
        return _container(value, DictOf(STR, ANY), hashable)
    raise Misfit(f"{describe(value)} is not a JSON value; write it as text")


def _choice(value: Any, type_: Choice) -> Any:
    for choice in type_.values:
        if _same(value, choice):
            return choice
    for choice in type_.values:
        if isinstance(choice, Enum) and _same(tuple(value) if isinstance(value, list | tuple) else value, choice.value):
            return choice
    raise Misfit(f"expected {type_}, found {describe(value)}")


def _container(value: Any, type_: Type, hashable: bool) -> Any:
    is_list = isinstance(value, list | tuple)
    match type_:
        case ListOf(item, cls) if is_list:
            return cls([_part(index, part, item, hashable) for index, part in enumerate(value)])
        case SetOf(item, cls) if is_list or isinstance(value, set | frozenset):
            return cls([_member(index, part, item) for index, part in enumerate(value)])
        case TupleOf(items) if is_list and len(value) == len(items):
            return tuple(_part(index, value[index], item, hashable) for index, item in enumerate(items))
        case DictOf(key, item, cls) if isinstance(value, Mapping):
            converted = {_key(name, key): _part(str(name), part, item, False) for name, part in value.items()}
            if len(converted) < len(value):
                raise Misfit(f"two keys stand for the same {key}")
            return cls(converted)
        case Record(_, "namedtuple", fields) if is_list and len(value) == len(fields):
            return _record(dict(zip(dict(fields), value, strict=True)), type_, hashable)
        case Record() if isinstance(value, Mapping):
            return _record(value, type_, hashable)
    raise Misfit(f"expected {type_}, found {describe(value)}")


def _same(left: Any, right: Any) -> bool:
    return type(left) is type(right) and bool(left == right)


def _unroll(type_: Foreign) -> Type | None:
    """More of a recursive type that was cut short, or None for a type that really has no model."""
    deeper = type_ if type_.hint is None else from_annotation(type_.hint)
    return None if isinstance(deeper, Foreign) else deeper


def _part(step: str | int, value: Any, type_: Type, hashable: bool) -> Any:
    try:
        return _convert(value, type_, hashable)
    except Misfit as misfit:
        raise misfit.within(step) from None


def _member(step: str | int, value: Any, type_: Type) -> Any:
    member = _part(step, value, type_, True)
    try:
        hash(member)
    except TypeError:
        raise Misfit(f"{describe(value)} is not hashable, so it cannot be in a set or be a key", step) from None
    return member


def _key(name: Any, type_: Type) -> Any:
    """JSON keys are always text, so other keys are spelt inside it: "1", "true", "(1, 2)"."""
    try:
        return _member(str(name), name, type_)
    except Misfit:
        if isinstance(name, str):
            with contextlib.suppress(InputError, ValueError, RecursionError):
                return _member(name, json.loads(name), type_)
            with contextlib.suppress(InputError, TypeError):
                if conforms(key := from_source(name, [type_]), type_):
                    hash(key)
                    return key
    raise Misfit(f"expected a key of type {type_}, found {describe(name)}")


def _record(value: Mapping[Any, Any], record: Record, hashable: bool) -> Any:
    types = dict(record.fields)
    for name in value:
        if name not in types:
            raise Misfit(f"{record} has no field {name!r}{did_you_mean(str(name), types)}")
    if record.kind == "typeddict" and (missing := sorted(types.keys() - value.keys() - record.optional)):
        raise Misfit(f"{record} needs the field {missing[0]!r}")
    return _build(record.cls, {name: _part(name, part, types[name], hashable) for name, part in value.items()})


def _build(cls: type, fields: dict[str, Any]) -> Any:
    aliases = {name: field.alias for name, field in getattr(cls, "model_fields", {}).items()}
    try:
        return cls(**{aliases.get(name) or name: part for name, part in fields.items()})
    except Exception as error:
        raise Misfit(f"not a valid {cls.__name__}: {' '.join(str(error).split())}") from None


def conforms(value: Any, type_: Type) -> bool:
    """Whether the value is exactly of the type: a bool is no int, and an int is no float."""
    match type_:
        case AnyType():
            return True
        case Scalar(cls):
            return type(value) is cls and (not isinstance(value, float) or math.isfinite(value))
        case Choice(choices):
            return any(_same(value, choice) for choice in choices)
        case OneOf(members):
            return any(conforms(value, member) for member in members)
        case ListOf(item, cls) | SetOf(item, cls):
            return type(value) is cls and _all_conform(value, item)
        case TupleOf(items):
            return type(value) is tuple and len(value) == len(items) and all(map(conforms, value, items))
        case DictOf(key, item, cls):
            return (
                isinstance(value, dict)
                and type(value) is cls
                and _all_conform(value, key)
                and (_all_conform(value.values(), item))
            )
        case Record(cls, kind, fields, optional):
            if type(value) is not (dict if kind == "typeddict" else cls):
                return False
            held: Any = value if kind == "typeddict" else fields_of(value)
            types = dict(fields)
            complete = types.keys() - optional <= held.keys() <= types.keys()
            return complete and all(conforms(part, types[name]) for name, part in held.items())
        case Foreign(_, hint):
            if (deeper := _unroll(type_)) is not None:
                return conforms(value, deeper)
            with contextlib.suppress(TypeError):
                return isinstance(value, hint)
            return False


def _all_conform(values: Any, type_: Type) -> bool:
    return all(conforms(value, type_) for value in values)


def classes_in(types: Iterable[Type], *, foreign: bool = False) -> dict[str, type]:
    """The Enum and record classes that occur in the types, by name; with `foreign`, the other classes too."""
    found: dict[str, type] = {}
    pending = list(types)
    for type_ in pending:
        match type_:
            case Choice(choices):
                found = {type(choice).__name__: type(choice) for choice in choices if isinstance(choice, Enum)} | found
            case OneOf(parts) | TupleOf(parts):
                pending += parts
            case ListOf(item) | SetOf(item):
                pending.append(item)
            case DictOf(key, item):
                pending += (key, item)
            case Record(cls, _, fields):
                found.setdefault(cls.__name__, cls)
                pending += (item for _, item in fields)
            case Foreign(name, type() as cls) if foreign and name == cls.__name__:
                found.setdefault(cls.__name__, cls)
    return found


def from_source(text: str, types: Iterable[Type]) -> Any:
    """The inverse of `to_source`. Nothing is evaluated, and only classes that occur in `types` are built."""
    try:
        return _evaluate(ast.parse(text.strip(), mode="eval").body, classes_in(types))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        raise Misfit(f"{describe(text)} is not a Python literal") from None


def _evaluate(node: ast.expr | None, classes: Mapping[str, Any]) -> Any:
    def each(nodes: Iterable[ast.expr | None]) -> list[Any]:
        return [_evaluate(part, classes) for part in nodes]

    match node:
        case ast.Constant(value) if value is not Ellipsis:
            return value
        case ast.UnaryOp(ast.USub(), ast.Constant(int(number) | float(number))):
            return -number
        case ast.List(parts):
            return each(parts)
        case ast.Tuple(parts):
            return tuple(each(parts))
        case ast.Set(parts):
            return set(each(parts))
        case ast.Dict(keys, parts):
            return dict(zip(each(keys), each(parts), strict=True))
        case ast.Attribute(ast.Name(name), member) if member in getattr(classes.get(name), "__members__", ()):
            return classes[name][member]
        case ast.Call(ast.Name(name), [], keywords) if name in classes and not issubclass(classes[name], Enum):
            return _build(classes[name], {str(word.arg): _evaluate(word.value, classes) for word in keywords})
        case ast.Call(ast.Name("float"), [ast.Constant("inf" | "-inf" | "nan" as word)], []):
            return float(str(word))
        case ast.Call(ast.Name("set" | "frozenset" | "Counter" as name), [] | [ast.Set() | ast.Dict()] as parts, []):
            return {"set": set, "frozenset": frozenset, "Counter": Counter}[name](*each(parts))
        case ast.Call(ast.Name(name)) | ast.Attribute(ast.Name(name)) if name not in classes:
            raise Misfit(f"{name} is not an Enum or a record of the channel's type")
    raise ValueError("not a literal")
