"""Stand-ins for threads, locks, pools and the clock that wait through the scheduler.

Events, conditions, semaphores, queues and futures are built on the lock. Outside a run all behave as the originals do,
since a library that is imported during one keeps them.
"""

import _thread
import contextlib
import functools
import logging
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any

from lockstep_smt.replay.schedules.observer import TASKS
from lockstep_smt.replay.schedules.scheduler import PLUMBING, Abandoned, Seat, current_seat, unscheduled

Patch = tuple[Any, str, Any]

# The default depends on the number of cores, and a schedule has to mean the same on every machine.
_WORKERS = 32
_SUBMITTING = ContextVar("_SUBMITTING", default=False)


class Lock:
    def __init__(self) -> None:
        self._real = _thread.allocate_lock()
        self.release, self.locked = self._real.release, self._real.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        seat = current_seat()
        if seat is None or not blocking:
            return self._real.acquire(blocking, timeout)
        while not self._real.acquire(False):
            if not seat.scheduler.wait_until(seat, lambda: not self.locked(), None if timeout < 0 else timeout):
                return False
        return True

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        Lock.__init__(self)


def _reentrant_lock() -> Any:
    lock = vars(threading)["_PyRLock"]()
    lock._block = Lock()
    return lock


class _Threads:
    def __init__(self) -> None:
        self.seats: dict[threading.Thread, Seat] = {}

    def start(self, real: Callable[..., None], thread: Any) -> None:
        parent = current_seat()
        if parent is None or thread.ident is not None:
            return real(thread)
        scheduler, run, tasks = parent.scheduler, thread.run, TASKS.get()
        seat = self.seats[thread] = scheduler.add(PLUMBING if _SUBMITTING.get() else scheduler.new_strand())

        def seated_run() -> None:
            with contextlib.suppress(Abandoned), scheduler.seated(seat):
                TASKS.set(tasks)
                sys.settrace(scheduler.trace)
                run()

        thread.run = seated_run
        with unscheduled():
            real(thread)

    def join(self, real: Callable[..., None], thread: threading.Thread, timeout: float | None = None) -> None:
        seat, other = current_seat(), self.seats.get(thread)
        if seat is None or other is None or other is seat:
            real(thread, timeout)
        elif not other.ended:
            seat.scheduler.wait_until(seat, lambda: other.ended, timeout)

    def is_alive(self, real: Callable[..., bool], thread: threading.Thread) -> bool:
        return not self.seats[thread].ended if thread in self.seats else real(thread)


def _new_pool(real: Callable[..., None], pool: Any, max_workers: int | None = None, *args: Any, **kwargs: Any) -> None:
    real(pool, _WORKERS if max_workers is None else max_workers, *args, **kwargs)


def _submit(real: Callable[..., Any], pool: Any, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    parent = current_seat()
    if parent is None:
        return real(pool, function, *args, **kwargs)
    strand, tasks = parent.scheduler.new_strand(), TASKS.get()

    def job() -> Any:
        seat = current_seat()
        if seat is None:
            return function(*args, **kwargs)
        seat.strand = strand
        TASKS.set(tasks)
        try:
            seat.scheduler.wait_until(seat, lambda: True)
            return function(*args, **kwargs)
        finally:
            seat.strand = PLUMBING

    token = _SUBMITTING.set(True)
    try:
        return real(pool, job)
    finally:
        _SUBMITTING.reset(token)


def _new_future(real: Callable[..., None], future: Any) -> None:
    real(future)
    if seat := current_seat():
        future.hash_in_run = seat.scheduler.new_hash()


def _hash_future(real: Callable[..., int], future: Any) -> int:
    """`wait` and `as_completed` keep futures in sets, whose order would otherwise follow their addresses."""
    return getattr(future, "hash_in_run", None) or real(future)


def _sleep(real: Callable[[float], None], seconds: float) -> None:
    seat = current_seat()
    if seat is None or seconds < 0:
        real(seconds)
    else:
        seat.scheduler.sleep(seat, seconds)


def _clock(real: Callable[[], float]) -> float:
    seat = current_seat()
    return real() + (seat.scheduler.slept if seat else 0)


def around(owner: Any, name: str, replacement: Callable[..., Any]) -> Patch:
    """A patch that calls `replacement` with the original first."""
    real = getattr(owner, name)

    def patched(*args: Any, **kwargs: Any) -> Any:
        return replacement(real, *args, **kwargs)

    # A built-in function does not bind when a class keeps it, so a module's stand-ins must not either.
    return owner, name, patched if isinstance(owner, type) else functools.partial(replacement, real)


def thread_patches() -> list[Patch]:
    threads = _Threads()
    # A handler formats under its lock, which can run a `__str__` of the user's.
    handlers = [handler for reference in vars(logging)["_handlerList"] if (handler := reference())]
    return [
        (threading, "Lock", Lock),
        (threading, "_allocate_lock", Lock),
        (threading, "RLock", _reentrant_lock),
        (functools, "RLock", _reentrant_lock),
        (queue, "SimpleQueue", vars(queue)["_PySimpleQueue"]),
        *((handler, "lock", _reentrant_lock()) for handler in handlers if handler.lock),
        # A pool logs the end of a worker that is abandoned.
        (logging.getLogger("concurrent.futures"), "disabled", True),
        around(threading.Thread, "start", threads.start),
        around(threading.Thread, "join", threads.join),
        around(threading.Thread, "is_alive", threads.is_alive),
        around(ThreadPoolExecutor, "__init__", _new_pool),
        around(ThreadPoolExecutor, "submit", _submit),
        around(Future, "__init__", _new_future),
        around(Future, "__hash__", _hash_future),
        around(time, "sleep", _sleep),
        *(around(time, name, _clock) for name in ("time", "monotonic", "perf_counter")),
        around(threading, "_time", _clock),
        around(queue, "time", _clock),
    ]
