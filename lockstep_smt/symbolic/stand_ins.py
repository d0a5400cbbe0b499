"""Library functions restated in the Python that the executor supports. They are executed symbolically, never run."""

import uuid
from typing import Any


def add_messages(left: Any, right: Any) -> Any:
    """LangGraph's reducer, for messages with distinct ids on the left. A new id appends and a known one replaces."""
    held = left if isinstance(left, list) else [left]
    written = right if isinstance(right, list) else [right]
    merged = {}
    for message in held + written:
        if message.id is None or message.type == "remove":
            return uuid.uuid4()
        merged[message.id] = message
    return list(merged.values())
