"""Library functions restated in the Python that the executor supports. They are executed symbolically, never run."""

import uuid
from typing import Any


def add_messages(left: Any, right: Any, base_message: type[Any], chunk: type[Any]) -> Any:
    """LangGraph's reducer. A new id appends and a known one replaces. Any other case gives up, as impure."""
    held = left if isinstance(left, list) else [left]
    written = right if isinstance(right, list) else [right]
    for message in held + written:
        if not isinstance(message, base_message) or isinstance(message, chunk):
            return uuid.uuid4()
        if message.id is None or message.type == "remove":
            return uuid.uuid4()
    if len({message.id for message in held}) < len(held):
        return uuid.uuid4()
    return merged_by_id(held, written)


def merged_by_id(held: list[Any], written: list[Any]) -> list[Any]:
    merged = {}
    for message in held + written:
        merged[message.id] = message
    return list(merged.values())


def of_integers(function: Any, leading: tuple[int, ...], items: list[int]) -> Any:
    """`gcd` or `lcm` of them all. Of no numbers, each gives its neutral one."""
    total = function()
    for item in items:
        total = function(total, item)
    return function(*leading, function(), total)


def flattened(parts: list[Any]) -> list[Any]:
    return [item for part in parts for item in part]


def some_value(left: Any, right: Any) -> Any:
    """In a proof, an unknown pure function of two values of any type."""
    return left, right
