"""The built-in reducers on hashable values, and the values that stand in for an opaque write."""

from collections.abc import Callable, Hashable
from typing import Any

EMPTY = None
OPAQUE = object()
FAR = 10**6  # Beyond every numeric literal.


class Dict(frozenset):
    """A dict, as its items."""


def freeze(value: Any) -> Hashable:
    if isinstance(value, dict):
        return Dict((key, freeze(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(freeze, value))
    return frozenset(value) if isinstance(value, set) else value


def _id_of(message: Hashable) -> Hashable:
    return dict(message).get("id") if isinstance(message, Dict) else None


def _add_messages(old: tuple, new: tuple) -> tuple:
    for message in new:
        identity = _id_of(message)
        if identity is not None and identity in map(_id_of, old):
            old = tuple(message if _id_of(kept) == identity else kept for kept in old)
        else:
            old = (*old, message)
    return old


# Each reducer's start, the class of its frozen values, and its fold.
REDUCERS: dict[str, tuple[Hashable, Any, Callable[[Any, Any], Hashable]]] = {
    "last": (EMPTY, object, lambda old, new: new),
    "append": ((), tuple, lambda old, new: old + new),
    "concat": ("", str, lambda old, new: old + new),
    "sum": (0, int, lambda old, new: old + new),
    "max": (EMPTY, int | float, lambda old, new: new if old is EMPTY else max(old, new)),
    "min": (EMPTY, int | float, lambda old, new: new if old is EMPTY else min(old, new)),
    "union": (frozenset(), frozenset, lambda old, new: old | new),
    "merge": (Dict(), Dict, lambda old, new: Dict((dict(old) | dict(new)).items())),
    "any": (False, bool, lambda old, new: old or new),
    "all": (True, bool, lambda old, new: old and new),
    "add_messages": ((), tuple, _add_messages),
}


class Channel:
    def __init__(self, name: str, declared: dict, writes: list[Any]) -> None:
        self.name = name
        self.reducer = declared.get("reducer", "last")
        self.initial, self.cls, self.fold = REDUCERS[self.reducer]
        self.is_input = self.reducer == "last" and "initial" not in declared
        literals = [self.freeze(value) for value in writes if value is not OPAQUE]
        if "initial" in declared:
            self.initial = self.freeze(declared["initial"])
            literals.append(self.initial)
        elif self.is_input:
            self.initial = f"<input {name}>"
        if self.reducer == "sum" and (declared.get("type") == "float" or float in map(type, literals)):
            if OPAQUE in writes:
                raise NotImplementedError("no few values stand for every float in a sum")
            self.cls = int | float
        self.keys: list[Hashable] = []
        if self.reducer == "merge":
            self.keys = sorted({key for literal in literals for key, _ in literal} | {"<shared>"})
        if self.reducer == "add_messages":
            self.keys = sorted({_id_of(message) for literal in literals for message in literal} - {None})

    def freeze(self, value: Any) -> Hashable:
        frozen = freeze(value)
        return frozenset(frozen) if self.reducer == "union" and isinstance(frozen, tuple) else frozen

    def stand_ins(self, serial: int, tick: int) -> tuple[Hashable, ...]:
        """Values that expose any difference that some opaque value would. `tick` grows along a run.

        One value that nobody else writes does that, unless a write can hide an earlier one. Then there are two:
        one that hides nothing, and one that hides all it can.
        """
        token = f"<{serial}>"
        match self.reducer:
            case "last" | "concat":
                return (token,)
            case "append":
                return ((token,),)
            case "union":
                return (frozenset([token]),)
            case "sum":
                return (FAR << serial,)
            case "max":
                return -FAR, FAR + tick
            case "min":
                return FAR, -FAR - tick
            case "merge":
                return Dict([(token, token)]), Dict((key, token) for key in (token, *self.keys))
            case "add_messages":
                edits = tuple(freeze({"id": key, "content": token}) for key in self.keys)
                return ((token,), (token, *edits)) if edits else ((token,),)
        return False, True
