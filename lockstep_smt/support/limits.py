"""Budgets of time and depth."""

import contextlib
import itertools
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

from lockstep_smt.support.errors import OutOfTime

_LONGEST_TIMER = 1e8
_REPEAT_SECONDS = 0.02
_PATIENCE = 3
_OURS = os.path.dirname(os.path.dirname(__file__))
_DEEPEST_RECURSION = 4_000
_FRAGILE = {("z3.z3", "__init__"), ("z3.z3", "__del__"), ("weakref", "remove"), ("abc", "__instancecheck__")}


@contextlib.contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raise OutOfTime inside the block once the seconds have passed. Limits nest."""
    if seconds is None:
        yield
    elif seconds <= 0:
        raise OutOfTime
    elif hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread():
        yield from _by_signal(min(seconds, _LONGEST_TIMER))
    else:
        yield from _by_thread(min(seconds, _LONGEST_TIMER))


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Interpreting one Python call takes dozens of frames."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(max(usual, _DEEPEST_RECURSION))
    try:
        yield
    finally:
        sys.setrecursionlimit(usual)


def _stack(frame: FrameType | None) -> list[FrameType]:
    return [each for each, _ in traceback.walk_stack(frame)] if frame else []


def _is_fragile(frame: FrameType | None) -> bool:
    """An exception in a finaliser or in pydantic's type checks is printed and dropped, and one in Z3's bindings leaves
    half-made objects whose finalisers fail.
    """
    places = ((each.f_globals.get("__name__"), each.f_code.co_name) for each in _stack(frame))
    return any(place in _FRAGILE or place[1] == "from_param" for place in places)


def _raise_at_next_line(frame: FrameType, event: str, _: object) -> Any:
    if event == "line":
        raise OutOfTime
    return _raise_at_next_line


class _Expiry:
    """The timer repeats, so it can wait for a better moment."""

    def __init__(self) -> None:
        self.raised, self.tracer = 0, sys.gettrace()

    def __call__(self, _: int, frame: FrameType | None) -> None:
        if _is_fragile(frame):
            return
        self.raised += 1
        if self.raised > _PATIENCE:
            # A bare `except` swallows it, so it is raised again on the handler's own line.
            for each in itertools.takewhile(lambda each: not each.f_code.co_filename.startswith(_OURS), _stack(frame)):
                each.f_trace = _raise_at_next_line
            sys.settrace(lambda *_: None)
        raise OutOfTime


def interrupt(_: int, frame: FrameType | None) -> None:
    """A handler for Ctrl-C that is never lost."""
    if not _is_fragile(frame):
        raise KeyboardInterrupt
    again = threading.Timer(_REPEAT_SECONDS, os.kill, (os.getpid(), signal.SIGINT))
    again.daemon = True
    again.start()


def _by_signal(seconds: float) -> Iterator[None]:
    started = time.monotonic()
    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    handler = signal.signal(signal.SIGALRM, expiry := _Expiry())
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, outer or seconds), _REPEAT_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if expiry.raised > _PATIENCE:
            sys.settrace(expiry.tracer)
        if outer:
            repeat = _REPEAT_SECONDS if isinstance(handler, _Expiry) else 0
            signal.setitimer(signal.ITIMER_REAL, max(outer - (time.monotonic() - started), 1e-3), repeat)


def _by_thread(seconds: float) -> Iterator[None]:
    import ctypes

    thread = ctypes.c_ulong(threading.get_ident())
    timer = threading.Timer(seconds, ctypes.pythonapi.PyThreadState_SetAsyncExc, (thread, ctypes.py_object(OutOfTime)))
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
