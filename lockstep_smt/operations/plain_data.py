"""Pickle results so that the process which reads them imports none of the user's code.

Whatever is not from the standard library or this package becomes an inert stand-in that is shown the same way.
"""

import collections
import dataclasses
import io
import pickle
import sys
import types
from collections.abc import Mapping
from enum import Enum
from typing import Any, NoReturn

from lockstep_smt.load.repository.projects import is_standard
from lockstep_smt.load.stubs.stand_ins import is_stub
from lockstep_smt.model.values import to_source

_CONTAINERS = (collections.Counter, dict, list, tuple, set, frozenset)
_SCALARS: dict[type, Any] = {str: str.__str__, int: int.__int__, float: float.__float__}
_ROUTINES = (types.FunctionType, types.BuiltinFunctionType, types.MethodType)
_classes: dict[str, type] = {}


class Inert:
    """Stands for a user's object. A record keeps its fields, and anything else only its text."""

    def __init__(self, /, **fields: Any) -> None:
        vars(self).update(fields)

    def __repr__(self) -> str:
        return to_source(self) if hasattr(type(self), "model_fields") else str(vars(self).get("_text"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Inert) and repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self!r} stayed in the process that loaded the graph, and cannot be called here")


def dumps(item: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer, pickle.HIGHEST_PROTOCOL).dump(item)
    return buffer.getvalue()


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        cls = type(obj)
        if issubclass(cls, type):
            return NotImplemented if _is_shared(obj) else (_stand_in_class, _outline(obj))
        if cls in _ROUTINES:
            if _is_shared(obj) or (isinstance(owner := getattr(obj, "__self__", None), type) and _is_shared(owner)):
                return NotImplemented
            return _instance, (Inert, {"_text": f"<function {obj.__name__}>", "__name__": obj.__name__})
        if _is_shared(cls) and not is_stub(obj) and cls.__module__ != "typing" and _can_be_pickled(obj):
            return NotImplemented
        return _stand_in(obj)


def _is_shared(obj: Any) -> bool:
    """Whether the reader can import this class or function by name, from Python or from this package."""
    if obj is types.NoneType or obj is types.EllipsisType:
        return True
    name = getattr(obj, "__module__", None) or ""
    found: Any = sys.modules.get(name)
    top, file = name.partition(".")[0], getattr(found, "__file__", None)
    if top != "lockstep_smt" and not (top in sys.stdlib_module_names and (file is None or is_standard(file))):
        return False
    for part in obj.__qualname__.split("."):
        found = getattr(found, part, None)
    return found is obj


def _can_be_pickled(obj: Any) -> bool:
    """Locks, files and generators cannot."""
    try:
        obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
    except TypeError:
        return False
    return True


def _stand_in(obj: Any) -> tuple[Any, ...]:
    cls: Any = type(obj)
    if isinstance(obj, Enum) and obj.name in cls.__members__:
        return getattr, (cls, obj.name)
    if isinstance(obj, BaseException):
        return cls, (str(obj),)
    if not isinstance(obj, Enum) and not is_stub(obj):
        if _field_names(cls) is not None and not _is_shared(cls):
            fields = {name: getattr(obj, name, None) for name in _field_names(cls) or ()}
            if isinstance(obj, tuple):
                return cls, tuple(obj)
            return _instance, (cls, {**fields, "model_fields_set": set(getattr(obj, "model_fields_set", fields))})
        for plain in _CONTAINERS:
            if isinstance(obj, plain) or (plain is dict and isinstance(obj, Mapping)):
                return plain, (dict(obj) if isinstance(obj, Mapping) else list(obj),)
        for scalar, convert in _SCALARS.items():
            if isinstance(obj, scalar):
                return scalar, (convert(obj),)
    try:
        text = to_source(obj)
    except Exception:
        text = f"<{cls.__name__}>"
    return _instance, (Inert if _is_shared(cls) or isinstance(obj, Enum) else cls, {"_text": text})


def _field_names(cls: type) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    names = getattr(cls, "_fields" if issubclass(cls, tuple) else "model_fields", None)
    return tuple(names) if isinstance(names, tuple | dict) else None


def _outline(cls: type) -> tuple[str, str, str, Any]:
    where = f"{cls.__module__}.{cls.__qualname__}"
    if issubclass(cls, Enum):
        return where, cls.__name__, "enum", [(name, member.value) for name, member in cls.__members__.items()]
    kinds = {BaseException: "error", dict: "dict", tuple: "tuple"}
    kind = next((kind for base, kind in kinds.items() if issubclass(cls, base)), "object")
    return where, cls.__name__, kind, _field_names(cls)


def _stand_in_class(where: str, name: str, kind: str, parts: Any) -> type:
    """One class for each of the user's, so that types and members from separate items still compare equal."""
    key = repr((where, kind, parts))
    if key not in _classes:
        if kind == "enum" or (kind == "tuple" and parts is not None):
            make: Any = Enum if kind == "enum" else collections.namedtuple
            made = make(name, parts)
        elif kind == "dict":
            made = type(name, (dict,), {"__new__": lambda cls, /, **fields: fields})
        else:
            fields = {} if parts is None else {"model_fields": dict.fromkeys(parts)}
            made = type(name, (Exception if kind == "error" else Inert,), fields)
        _classes[key] = made
    return _classes[key]


def _instance(cls: type[Inert], attributes: dict[str, Any]) -> Inert:
    return cls(**attributes)
