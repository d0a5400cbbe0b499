"""What kind of record a class is, and which of its methods the user wrote."""

import dataclasses
import functools
import sys
from enum import Enum
from types import FunctionType
from typing import Any

_TRUSTED_MODULES = (
    "datetime",
    "uuid",
    "builtins",
    "enum",
    "types",
    "typing",
    "collections",
    "pydantic",
    "abc",
    "fractions",
    "decimal",
    "numbers",
)


def is_model(cls: type) -> bool:
    pydantic = sys.modules.get("pydantic.main")
    return pydantic is not None and issubclass(cls, pydantic.BaseModel)


def is_record(cls: type) -> bool:
    return dataclasses.is_dataclass(cls) or is_model(cls)


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_typed_dict(cls: type) -> bool:
    return issubclass(cls, dict) and hasattr(cls, "__total__")


@functools.cache
def own_method(cls: type, name: str) -> Any:
    """The attribute if the user wrote it, rather than Python, `dataclass` or pydantic."""
    for base in cls.__mro__:
        if name in vars(base):
            found = vars(base)[name]
            function = getattr(found, "__func__", found)
            # `make_dataclass` puts a user's class in the module `types`.
            trusted = base.__module__.partition(".")[0] in _TRUSTED_MODULES and not dataclasses.is_dataclass(base)
            if trusted or found is None:
                return None
            if isinstance(function, FunctionType):
                # `dataclass` wraps the `__repr__` that it generates.
                is_ours = function.__globals__.get("__name__") in ("dataclasses", "reprlib")
                code = (getattr(function, "__wrapped__", function) if is_ours else function).__code__
                generated = code.co_filename == "<string>" and (dataclasses.is_dataclass(base) or is_named_tuple(base))
                if generated or function.__globals__.get("__name__", "").partition(".")[0] in _TRUSTED_MODULES:
                    return None
            elif issubclass(base, Enum) and hasattr(function, "__objclass__"):
                return None
            return found
    return None


def converts(cls: Any) -> bool:
    """Whether building a model or dataclass runs code of the user's, which may change the values given."""
    decorators = getattr(cls, "__pydantic_decorators__", None)
    kinds = ("validators", "field_validators", "root_validators", "model_validators")
    marks = (mark for field in getattr(cls, "model_fields", {}).values() for mark in field.metadata)
    hooks = (own_method(cls, name) for name in ("__init__", "__post_init__", "model_post_init"))
    return (
        any(getattr(decorators, kind, None) for kind in kinds) or any(hooks) or any(hasattr(m, "func") for m in marks)
    )
