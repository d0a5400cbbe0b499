"""Check that a user's class behaves as a plain record, so that it can be modelled by its fields alone."""

import dataclasses
import functools
from typing import Any

from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.notation.classes import is_model, own_method


def require_default(cls: type, *names: str) -> None:
    for name in names:
        if own_method(cls, name) is not None:
            raise Unsupported(f"`{cls.__name__}.{name}`, which is user-defined")


@functools.cache
def compared_fields(cls: type) -> tuple[str, ...]:
    """The fields that `==` compares."""
    require_default(cls, "__ne__", "__getattribute__")
    if own_method(cls, "__eq__") is not None:
        from lockstep_smt.algebra.executor.own_equality import fields_compared_by_own_method

        if (names := fields_compared_by_own_method(cls)) is None:
            raise Unsupported(f"`{cls.__name__}.__eq__`, which does not just compare every field")
        return names
    if is_model(cls):
        model: Any = cls
        if model.__private_attributes__ or model.model_config.get("extra") == "allow":
            raise Unsupported(f"`{cls.__name__}`, which has private or extra attributes")
        return tuple(model.model_fields)
    own = vars(cls).get("__dataclass_params__")
    if own is None or not own.eq:
        raise Unsupported(f"comparing instances of `{cls.__name__}`, which are equal only to themselves")
    return tuple(field.name for field in dataclasses.fields(cls) if field.compare)


def require_hash_by_fields(cls: type) -> None:
    require_default(cls, "__hash__")
    if cls.__hash__ is None or (dataclasses.is_dataclass(cls) and any(f.hash for f in dataclasses.fields(cls))):
        raise Unsupported(f"hashing `{cls.__name__}`")
