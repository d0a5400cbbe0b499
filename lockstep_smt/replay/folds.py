"""The reducers, run on concrete values."""

import copy
import functools
import os
import time
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from lockstep_smt.model.graph import Channel
from lockstep_smt.model.messages import has_id
from lockstep_smt.model.values import EMPTY
from lockstep_smt.support.errors import OutOfTime, Undecided
from lockstep_smt.support.limits import time_limit

SLOWEST_CALL = 2.0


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
        reducer, held = channel.builtin.fold, copy.copy(held)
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
