"""The reducers, run on concrete values."""

import copy
import functools
import operator
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from lockstep_smt.model.graph import EMPTY, Channel
from lockstep_smt.support.errors import OutOfTime, Undecided
from lockstep_smt.support.limits import time_limit

SLOWEST_CALL = 2.0
REMOVE_ALL = "__remove_all__"


def _add_messages(held: list[Any], update: list[Any]) -> list[Any]:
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
    merged = _add_messages(held, [message for message in update if not is_removal(message)])
    if missing := set(removed).difference(message["id"] for message in merged if has_id(message)):
        raise ValueError(f"there is no message with the id {min(missing)!r} to remove")
    return [message for message in merged if not (has_id(message) and message["id"] in removed)]


def is_removal(message: Any) -> bool:
    return has_id(message) and message.get("role") == "remove"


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


class ReducerFailed(Exception):
    """A user's reducer raised or tried to exit. The message completes "it ..."."""


def _refuse_exit(status: int) -> NoReturn:
    raise SystemExit(status)


def guarded_call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Call a user's function, which must not end the process."""
    real_exit, os._exit = os._exit, _refuse_exit
    try:
        return function(*arguments)
    except SystemExit as error:
        raise ReducerFailed(f"calls exit({error.code!r})") from None
    except Exception as error:
        raise ReducerFailed(f"raises {type(error).__name__}: {error}") from error
    finally:
        os._exit = real_exit


def _custom(function: Callable[[Any, Any], Any], held: Any, update: Any) -> Any:
    started = time.monotonic()
    try:
        with time_limit(SLOWEST_CALL):
            again = guarded_call(function, *copy.deepcopy((held, update)))
            if (result := guarded_call(function, held, update)) != again:
                raise Undecided(f"the reducer `{getattr(function, '__name__', function)}` is not deterministic")
            return result
    except OutOfTime:
        if time.monotonic() - started < SLOWEST_CALL:
            raise
        raise Undecided(f"a reducer ran for more than {SLOWEST_CALL:g} s on {held!r} and {update!r}") from None


def fold(channel: Channel, held: Any, updates: Iterable[Any]) -> Any:
    """The channel's value after the updates. No argument is changed."""
    if channel.function is not None:
        reducer: Callable[[Any, Any], Any] = functools.partial(_custom, channel.function)
        held, updates = copy.deepcopy(held), map(copy.deepcopy, updates)
    else:
        reducer, held = _BUILT_IN[channel.reducer], copy.copy(held)
    for update in updates:
        held = copy.copy(update) if held is EMPTY else reducer(held, update)
    return held


def fold_step(channel: Channel, held: Any, updates: list[Any]) -> Any:
    """The same for the writes of one step, which some reducers tell from those of the next."""
    if channel.batch is not None and held is not EMPTY:
        return _custom(channel.batch, *copy.deepcopy((held, updates)))
    if channel.keeps_ids or held is EMPTY:
        return fold(channel, held, updates)
    # Only the step's first write meets the very objects that were held, and so can send them back to no effect.
    if updates[0][: len(held)] == held:
        updates = [updates[0][len(held) :], *updates[1:]]
    for update in updates:
        merged = fold(channel, held, [update])
        held = [{key: m[key] for key in m if key != "id"} if has_id(m) else m for m in merged]
    return held
