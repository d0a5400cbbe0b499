"""Budgets of time and depth."""

import contextlib
import signal
import sys
import threading
import time
from collections.abc import Iterator
from types import FrameType

from lockstep_smt.support.errors import OutOfTime

_LONGEST_TIMER = 1e8
_REPEAT_SECONDS = 0.02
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


def _expire(_: int, frame: FrameType | None) -> None:
    """An exception in a finaliser or in pydantic's type checks is printed and dropped, and one in Z3's bindings leaves
    half-made objects whose finalisers fail. The timer repeats, so it waits for a better moment.
    """
    while frame is not None:
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) in _FRAGILE or frame.f_code.co_name == "from_param":
            return
        frame = frame.f_back
    raise OutOfTime


def _by_signal(seconds: float) -> Iterator[None]:
    started = time.monotonic()
    outer = signal.getitimer(signal.ITIMER_REAL)[0]
    handler = signal.signal(signal.SIGALRM, _expire)
    try:
        signal.setitimer(signal.ITIMER_REAL, min(seconds, outer or seconds), _REPEAT_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, handler)
        if outer:
            repeat = _REPEAT_SECONDS if handler is _expire else 0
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
