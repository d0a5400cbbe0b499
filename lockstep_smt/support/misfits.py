"""What is wrong at a place inside a JSON value."""

import json
from collections.abc import Mapping
from typing import Any

from lockstep_smt.support.errors import InputError

Place = tuple[str | int, ...]


class Misfit(InputError):
    """Something wrong inside a JSON value. `place` is the keys and indices that lead to it."""

    def __init__(self, cause: str, *place: str | int) -> None:
        super().__init__(cause)
        self.place: Place = place

    def within(self, *outer: str | int) -> "Misfit":
        return Misfit(str(self), *outer, *self.place)


def describe(value: Any) -> str:
    """A JSON value in a few words, for an error message."""
    if isinstance(value, Mapping):
        return "an object"
    if isinstance(value, list | tuple):
        return f"a list of {len(value)} item{'s' * (len(value) != 1)}"
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    if isinstance(value, int) and value.bit_length() > 128:
        return "a very large integer"
    text = repr(value) if isinstance(value, str | int | float) else f"a {type(value).__name__}"
    return text if len(text) <= 60 else f"{text[:57]}..."
