"""The reducers, run on concrete values."""

import copy
import operator
from collections.abc import Callable, Iterable
from typing import Any

from lockstep_smt.model.graph import EMPTY, Channel


def _add_messages(held: list[Any], update: list[Any]) -> list[Any]:
    """A message is any value. An object with an "id" replaces the held message with that id."""
    merged = list(held)
    places = {message["id"]: place for place, message in enumerate(merged) if has_id(message)}
    for message in update:
        if has_id(message) and places.setdefault(message["id"], len(merged)) < len(merged):
            merged[places[message["id"]]] = message
        else:
            merged.append(message)
    return merged


def has_id(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("id"), str | int)


# These may update their left argument, which `fold` owns, so that a long fold takes linear time.
_BUILT_IN: dict[str, Callable[[Any, Any], Any]] = {
    "last": lambda _, update: update,
    "append": operator.iadd,
    "concat": operator.add,
    "sum": operator.add,
    "max": max,
    "min": min,
    "union": operator.ior,
    "merge": operator.ior,
    "any": lambda held, update: held or update,
    "all": lambda held, update: held and update,
    "add_messages": _add_messages,
}


def fold(channel: Channel, held: Any, updates: Iterable[Any]) -> Any:
    """The channel's value after the updates. No argument is changed."""
    if channel.function is not None:
        reducer, held, updates = channel.function, copy.deepcopy(held), map(copy.deepcopy, updates)
    else:
        reducer, held = _BUILT_IN[channel.reducer], copy.copy(held)
    for update in updates:
        held = copy.copy(update) if held is EMPTY else reducer(held, update)
    return held
