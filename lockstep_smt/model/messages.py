"""Messages as the model holds them, and how `add_messages` merges them."""

from typing import Any

REMOVE_ALL = "__remove_all__"


def added(held: list[Any], update: list[Any]) -> list[Any]:
    """A message is any value. An object with an "id" replaces the held message with that id."""
    if any(map(is_removal, update)):
        return _with_removals(held, update)
    merged = list(held)
    places = {message["id"]: place for place, message in enumerate(merged) if has_id(message)}
    for message in update:
        if has_id(message) and places.setdefault(message["id"], len(merged)) < len(merged):
            merged[places[message["id"]]] = message
        else:
            merged.append(message)
    return merged


def _with_removals(held: list[Any], update: list[Any]) -> list[Any]:
    removed = [message["id"] for message in update if is_removal(message)]
    if REMOVE_ALL in removed:
        last = max(place for place, message in enumerate(update) if is_removal(message) and message["id"] == REMOVE_ALL)
        return update[last + 1 :]
    merged = added(held, [message for message in update if not is_removal(message)])
    if missing := set(removed).difference(message["id"] for message in merged if has_id(message)):
        raise ValueError(f"there is no message with the id {min(missing)!r} to remove")
    return [message for message in merged if not (has_id(message) and message["id"] in removed)]


def is_removal(message: Any) -> bool:
    return has_id(message) and message.get("role") == "remove"


def has_id(message: Any) -> bool:
    return isinstance(message, dict) and isinstance(message.get("id"), str | int)
