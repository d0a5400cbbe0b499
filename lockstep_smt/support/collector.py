"""Pause the garbage collector. Loading makes millions of objects and frees none, so collecting doubles its time."""

import contextlib
import gc
from collections.abc import Iterator

_MANY_OBJECTS = 100_000


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled and gc.get_count()[0] > _MANY_OBJECTS and not gc.get_freeze_count():
            # This makes them old at once. Otherwise the next collection would walk them all, past any time limit.
            gc.freeze()
            gc.unfreeze()
        if enabled:
            gc.enable()
