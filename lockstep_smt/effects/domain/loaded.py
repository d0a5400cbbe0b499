"""Look at loaded objects and declared types, without running any of the user's code."""

import ast
import collections
import contextvars
import dataclasses
import datetime
import decimal
import fractions
import functools
import gc
import inspect
import pathlib
import re
import types as runtime
import typing
import uuid
from collections.abc import Hashable, Iterator
from enum import Enum
from typing import Any

from lockstep_smt.load.stubs.stand_ins import is_stub
from lockstep_smt.model import types
from lockstep_smt.model.keys import Key
from lockstep_smt.model.types import ANY, INT, STR, Type
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.notation.classes import is_named_tuple
from lockstep_smt.notation.source import definition
from lockstep_smt.support.reflection import attributes_of, path_of_class
from lockstep_smt.support.signatures import annotations_of

SEQUENCES = (list, tuple, collections.deque)
SETS = (set, frozenset)
# Immutable, and their methods are pure.
_VALUE_CLASSES = (
    *(datetime.datetime, datetime.date, datetime.time, datetime.timedelta, datetime.timezone, decimal.Decimal),
    *(fractions.Fraction, uuid.UUID, re.Pattern, re.Match, complex, bytes, slice),
)
_VIEWS: tuple[type, ...] = (type({}.keys()), type({}.values()), type({}.items()), runtime.MappingProxyType)
# What these hold is in no attribute.
_HIDING = (*_VIEWS, contextvars.ContextVar, contextvars.Context)
_OPEN = "<others>"
_NAMESPACES = (runtime.ModuleType, type, runtime.FunctionType)
# The key of a message's field that says whether its id is made for it alone, and so is no other message's.
OWN_ID = ("own", "id")
_CALLS = types.ListOf(types.DictOf(STR, ANY))
_MESSAGE_FIELDS: dict[str, Type] = {
    "content": STR,
    "type": STR,
    "id": types.one_of(STR, types.NONE),
    "name": types.one_of(STR, types.NONE),
}


def is_constant(real: Any) -> bool:
    cls = type(real)
    return (
        cls in (type(None), bool, int, str, bytes, runtime.EllipsisType)
        or issubclass(cls, Enum)
        or (cls is float and real == real)
    )


def value_class(cls: Any) -> type | None:
    if cls in _VALUE_CLASSES:
        return typing.cast(type, cls)
    is_path = isinstance(cls, type) and issubclass(cls, pathlib.PurePath) and cls.__module__.startswith("pathlib")
    return pathlib.Path if is_path else None


def path_text(real: Any) -> str | None:
    return str(real) if issubclass(type(real), pathlib.PurePath) else None


def is_a(cls: Any, *paths: str) -> bool:
    """Whether it descends from a class with one of these import paths."""
    return isinstance(cls, type) and not _paths_of(cls).isdisjoint(paths)


@functools.lru_cache(maxsize=4096)
def _paths_of(cls: type) -> frozenset[str]:
    return frozenset(map(path_of_class, cls.__mro__))


def is_message(cls: Any) -> bool:
    return is_a(cls, "langchain_core.messages.base.BaseMessage")


def is_model(cls: Any) -> bool:
    return is_a(cls, "pydantic.main.BaseModel")


def is_subclass(cls: Any, *bases: type) -> bool:
    return isinstance(cls, type) and not _bases_of(cls).isdisjoint(bases)


@functools.lru_cache(maxsize=4096)
def _bases_of(cls: type) -> frozenset[type]:
    return frozenset(cls.__mro__)


def spelling_of(key: Hashable, attribute: bool) -> str:
    return "[...]" if isinstance(key, Key) else f".{key}" if attribute and isinstance(key, str) else f"[{key!r}]"


def entries_of(real: Any) -> Iterator[tuple[Any, Any, str]]:
    """Each key with its value, and how to spell it after the object's name. A set's items are its keys."""
    cls = type(real)
    if issubclass(cls, _NAMESPACES):
        return
    if issubclass(cls, dict) or cls is runtime.MappingProxyType:
        for key, item in list(real.items() if cls is runtime.MappingProxyType else dict.items(real)):
            yield key, item, spelling_of(key, False) if is_constant(key) else "[...]"
    elif is_named_tuple(cls):
        yield from ((name, item, f".{name}") for name, item in zip(cls._fields, tuple.__iter__(real), strict=False))
    elif base := next((base for base in (*SEQUENCES, *SETS) if issubclass(cls, base)), None):
        items = list(base.__iter__(real))
        if base in SETS:
            items.sort(key=lambda item: repr(item) if is_constant(item) else "")
        yield from ((item if base in SETS else place, item, f"[{place}]") for place, item in enumerate(items))
    elif cls is runtime.MethodType:
        yield from ((name, getattr(real, name), "") for name in ("__self__", "__func__"))
    else:
        yield from ((name, item, f".{name}") for name, item in attributes_of(real).items())
    if cls in _HIDING or (cls.__module__ in ("builtins", "itertools") and hasattr(cls, "__next__")):
        behind = (each for each in gc.get_referents(real) if not is_constant(each))
        yield from ((("behind", place), each, "") for place, each in enumerate(behind))
    if cls is collections.defaultdict:
        yield Factory.KEY, real.default_factory, ".default_factory"


class Factory(Enum):
    """The key under which a defaultdict keeps its factory."""

    KEY = "default_factory"


def with_fields(cls: type, **fields: Type) -> Type:
    """An object that has these attributes, and any others. The class `object` stands for one that is not known."""
    return types.Record(cls, "dataclass", tuple(fields.items()), frozenset([_OPEN]))


def class_of(type_: Type) -> Any:
    """None if it could be anything."""
    if isinstance(type_, types.Record):
        return dict if type_.kind == "typeddict" else None if type_.cls is object else type_.cls
    if isinstance(type_, types.Foreign):
        cls = typing.get_origin(type_.hint) or type_.hint
        return cls if isinstance(cls, type) and not getattr(cls, "_is_protocol", False) else None
    return tuple if isinstance(type_, types.TupleOf) else getattr(type_, "cls", None)


@functools.cache
def message_type() -> Type:
    from langchain_core.messages import BaseMessage

    return types.Foreign("BaseMessage", BaseMessage)


def refined(type_: Type) -> Type:
    """The many classes of message are read as one."""
    members = types.members_of(type_)
    return types.one_of(*(message_type() if is_message(class_of(each)) else each for each in members))


def stub_path(type_: Type) -> str:
    """The import path of a class that is missing."""
    return repr(type_.hint) if isinstance(type_, types.Foreign) and is_stub(type_.hint) else ""


def _kept_arguments(cls: type) -> dict[str, Any]:
    """The annotation of each argument that `__init__` keeps as an attribute, if nothing else assigns that."""
    functions = [each for each in vars(cls).values() if type(each) is runtime.FunctionType]
    nodes = [node for each in functions if (tree := definition(each)) for node in ast.walk(tree)]
    stores = [node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)]
    hints, kept = annotations_of(init := vars(cls).get("__init__")), dict[str, Any]()
    tree = definition(init) if type(init) is runtime.FunctionType else None
    for statement in tree.body if isinstance(tree, ast.FunctionDef) else ():
        match statement:
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], ast.Name(given)) if stores.count(name) == 1:
                kept |= {name: hints[given]} if is_stub(hints.get(given)) else {}
    return kept


@functools.lru_cache(maxsize=1024)
def _declared_fields(cls: type) -> dict[str, Type]:
    if is_message(cls):
        return _MESSAGE_FIELDS
    if is_model(cls):
        model: Any = cls
        return {name: from_annotation(field.annotation) for name, field in model.model_fields.items()}
    hints = {name: hint for base in cls.__mro__[::-1] for name, hint in annotations_of(base).items()}
    hints |= {} if dataclasses.is_dataclass(cls) else {n: h for n, h in _kept_arguments(cls).items() if n not in hints}
    namespace = getattr(inspect.getmodule(cls), "__dict__", None)
    return {name: from_annotation(hint, namespace) for name, hint in hints.items()}


def field_names(type_: Type) -> list[Hashable] | None:
    """All the keys that a value of the type can have, if they are fixed."""
    if isinstance(type_, types.Record):
        return None if _OPEN in type_.optional else [name for name, _ in type_.fields]
    if isinstance(type_, types.TupleOf):
        return list(range(len(type_.items)))
    cls = class_of(type_)
    declares = (
        isinstance(type_, types.Foreign) and not is_message(cls) and (is_model(cls) or dataclasses.is_dataclass(cls))
    )
    return list(_declared_fields(cls)) if declares else None


def may_fill_itself(holder: Type, key: Hashable) -> bool:
    """Whether a field that is declared as a dict may be a defaultdict, to which looking a key up adds it."""
    cls = class_of(holder)
    fields = getattr(cls, "__dataclass_fields__", None) or getattr(cls, "__pydantic_fields__", {})
    factory = getattr(fields.get(key), "default_factory", None)
    is_display = type(factory) is runtime.FunctionType and not (factory.__code__.co_names or factory.__closure__)
    return callable(factory) and factory is not dict and not is_display


def part_type(type_: Type, key: Hashable) -> Type | None:
    """None if it has nothing under that key."""
    match type_:
        case types.ListOf(item) | types.SetOf(item):
            return item
        case types.DictOf(_, value, cls):
            return INT if cls is collections.Counter else value
        case types.TupleOf(items):
            return items[key] if type(key) is int and -len(items) <= key < len(items) else None
        case types.Record(_, kind, fields):
            if kind == "namedtuple" and type(key) is int and -len(fields) <= key < len(fields):
                return fields[key][1]
            return dict(fields).get(str(key), ANY if kind == "typeddict" or _OPEN in type_.optional else None)
        case types.Foreign(_, hint) if (cls := class_of(type_)) is not None:
            if is_subclass(cls, dict, *SEQUENCES) and typing.get_args(hint):
                return from_annotation(typing.get_args(hint)[-1])
            return _CALLS if key == "tool_calls" and is_message(cls) else _declared_fields(cls).get(str(key), ANY)
    return ANY


def key_type(type_: Type) -> Type:
    return type_.key if isinstance(type_, types.DictOf) else STR if isinstance(type_, types.Record) else ANY


def always_has(type_: Type, key: Hashable) -> bool:
    optional = getattr(type_, "optional", ())
    known = (
        key in dict(getattr(type_, "fields", ()))
        or key in (field_names(type_) or ())
        or (is_message(class_of(type_)) and key in _MESSAGE_FIELDS)
    )
    return known and key not in optional
