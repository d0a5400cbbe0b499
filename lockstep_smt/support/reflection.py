"""Look inside an object without running any of its code."""

import types as runtime
from typing import Any


def path_of_class(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def attributes_of(real: Any) -> dict[str, Any]:
    """Its own attributes, wherever its class keeps them."""
    found: dict[str, Any] = {}
    for base in type(real).__mro__:
        for name, slot in vars(base).items():
            is_dict = name == "__dict__" and isinstance(slot, runtime.GetSetDescriptorType)
            if is_dict or (isinstance(slot, runtime.MemberDescriptorType) and name != "__weakref__"):
                try:
                    held = slot.__get__(real)
                except AttributeError:
                    continue
                inner = name in ("__dict__", "__pydantic_private__", "__pydantic_extra__")
                found.update((held or {}) if inner else {} if name.startswith("__pydantic") else {name: held})
    return found
