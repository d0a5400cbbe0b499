"""Account for the time of each phase. It does nothing unless a command has started it.

The accounts are in memory that forked children share, so a child's time counts even if the child is killed. A process
and the children that it waits for write to one lane; each parallel worker has its own.
"""

import contextlib
import mmap
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple, get_args

Phase = Literal["start-up", "loading", "inference", "deciding", "fixing", "counting", "reporting", "waiting"]
PHASES: tuple[Phase, ...] = get_args(Phase)

# A lane holds these fields, then an Account for each phase.
_PHASE, _SINCE, _IN_Z3, _ACCOUNTS = range(4)
_WIDTH = _ACCOUNTS + 3 * len(PHASES)
_lanes: list["memoryview[float]"] = []
_own = 0


class Account(NamedTuple):
    seconds: float
    z3_seconds: float
    queries: int


@contextlib.contextmanager
def running(workers: int) -> Iterator[None]:
    cells = memoryview(mmap.mmap(-1, 8 * _WIDTH * (workers + 1))).cast("d")
    _lanes[:] = (cells[start : start + _WIDTH] for start in range(0, len(cells), _WIDTH))
    for lane in _lanes[1:]:
        lane[_PHASE] = PHASES.index("waiting")
    # No portable clock says when the process began, but starting up is all CPU time.
    _lanes[0][_SINCE] = time.monotonic() - time.process_time()
    try:
        yield
    finally:
        _lanes.clear()


def become_worker(number: int) -> None:
    """Workers count from 1."""
    global _own
    _own = number


def enter(phase: Phase, worker: int | None = None) -> None:
    """End the current phase and begin another."""
    if _lanes:
        lane = _lanes[_own if worker is None else worker]
        _settle(lane)
        lane[_PHASE], lane[_IN_Z3] = PHASES.index(phase), False


@contextlib.contextmanager
def query() -> Iterator[None]:
    if not _lanes:
        yield
        return
    lane = _lanes[_own]
    lane[_settle(lane) + 2] += 1
    lane[_IN_Z3] = True
    try:
        yield
    finally:
        _settle(lane)
        lane[_IN_Z3] = False


def _settle(lane: "memoryview[float]") -> int:
    """Charge the time since the last call to the current phase, and return where its account starts."""
    now, account = time.monotonic(), _ACCOUNTS + 3 * int(lane[_PHASE])
    elapsed, lane[_SINCE] = now - lane[_SINCE], now
    lane[account] += elapsed
    lane[account + 1] += elapsed * lane[_IN_Z3]
    return account


def current() -> list[Phase]:
    """The phases that some process is in now."""
    busy = {int(lane[_PHASE]) for lane in _lanes}
    return [phase for index, phase in enumerate(PHASES) if index in busy and phase != "waiting"]


def accounts() -> dict[Phase, Account]:
    """The phases that have ended, summed over all workers."""
    found: dict[Phase, Account] = {}
    for index, phase in enumerate(PHASES):
        seconds, z3_seconds, queries = (sum(lane[_ACCOUNTS + 3 * index + i] for lane in _lanes) for i in range(3))
        if phase != "waiting":
            found[phase] = Account(seconds, z3_seconds, int(queries))
    return found
