"""Replace an attribute for the length of a block."""

import contextlib
from collections.abc import Iterator
from typing import Any

_ABSENT = object()
# The replacement is held so that its id stays its own.
_originals: dict[int, tuple[Any, Any]] = {}


def standing_for(original: Any, replacement: Any) -> Any:
    """Users' code may keep the replacement, and is then analysed as if it held the original."""
    _originals[id(replacement)] = replacement, replaced_by(original)
    return replacement


def replaced_by(thing: Any) -> Any:
    return _originals[id(thing)][1] if id(thing) in _originals else thing


@contextlib.contextmanager
def patched(holder: Any, name: str, value: Any) -> Iterator[None]:
    before = vars(holder).get(name, _ABSENT)
    setattr(holder, name, value)
    try:
        yield
    finally:
        if before is _ABSENT:
            delattr(holder, name)
        else:
            setattr(holder, name, before)
