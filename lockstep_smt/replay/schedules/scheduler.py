"""Let one thread run at a time, on a clock that jumps instead of waiting."""

import _thread
import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, NamedTuple

from lockstep_smt.replay.schedules.observer import Observer
from lockstep_smt.replay.schedules.strategies import Chooser, Point

# The strand of a pool between jobs, or of an event loop between tasks. It goes first, so that all work is on offer.
PLUMBING = -1

_local = threading.local()
_real_sleep, _real_clock = time.sleep, time.monotonic
# How long a thread that is no part of the run gets to release what every strand is waiting for.
_GRACE = 0.2


class Abandoned(SystemExit):
    """Unwinds a thread that outlives its run."""


class Offer(NamedTuple):
    """A strand that could run. One that sleeps may wake at any moment, but not ahead of a timeout that is due first."""

    strand: int
    wakes: float = -math.inf


@dataclass(eq=False)
class Seat:
    """A thread of the run."""

    scheduler: "Scheduler"
    strand: int
    offers: Callable[[], Sequence[Offer]]
    deadline: float = math.inf
    picked: int | None = None
    ended: bool = False
    imports: int = 0
    gate: _thread.LockType = field(default_factory=_thread.allocate_lock)


def current_seat() -> Seat | None:
    seat: Seat | None = getattr(_local, "seat", None)
    return seat


@contextmanager
def unscheduled() -> Iterator[None]:
    """Let this thread wait for real, while it keeps its turn."""
    seat, _local.seat = current_seat(), None
    try:
        yield
    finally:
        _local.seat = seat


class Scheduler:
    def __init__(self, chooser: Chooser, is_users: Callable[[str], bool], observer: Observer) -> None:
        self.slept = 0.0
        self.deadlocked = False
        self.abandoned = False
        self._chooser, self._is_users, self._observer = chooser, is_users, observer
        self._seats: list[Seat] = []
        self._numbers = itertools.count()
        self._history = 0
        # What a timeout sets off, such as a cancellation, comes before the sleeps that it cut short.
        self._timed_out = False
        self._running = _thread.allocate_lock()
        self._running.acquire()

    def all_ended(self, timeout: float) -> bool:
        """Wait, from outside the run, for its last thread. Those that are left after `timeout` are abandoned."""
        try:
            return self._running.acquire(timeout=timeout)
        finally:
            self.abandoned = True

    def new_strand(self) -> int:
        return next(self._numbers)

    def new_hash(self) -> int:
        """In place of an address: it varies with the schedule, and with nothing else."""
        return hash((self._history, self.new_strand()))

    def add(self, strand: int) -> Seat:
        seat = Seat(self, strand, lambda: [Offer(strand)])
        if self._seats:
            seat.gate.acquire()
        self._seats.append(seat)
        return seat

    @contextmanager
    def seated(self, seat: Seat) -> Iterator[None]:
        """Run the calling thread's whole life in its turns."""
        seat.gate.acquire()
        _local.seat = seat
        try:
            self._resume()
            yield
        finally:
            _local.seat, seat.ended = None, True
            self._observer.pausing()
            self._seats.remove(seat)
            if self._seats:
                self._next(None).gate.release()
            else:
                self._running.release()

    def wait(
        self, seat: Seat, offers: Callable[[], Sequence[Offer]], timeout: float | None, point: Point | None = None
    ) -> int | None:
        """The strand of `offers` that is to run, or None after `timeout`."""
        if self.abandoned:
            raise Abandoned
        seat.offers, seat.deadline = offers, math.inf if timeout is None else self.slept + timeout
        following = self._next(point)
        if following is not seat:
            self._observer.pausing()
            following.gate.release()
            seat.gate.acquire()
            self._resume()
        elif self.abandoned:
            raise Abandoned
        return seat.picked

    def wait_until(self, seat: Seat, condition: Callable[[], bool], timeout: float | None = None) -> bool:
        return self.wait(seat, lambda: [Offer(seat.strand)] if condition() else [], timeout) is not None

    def sleep(self, seat: Seat, seconds: float) -> None:
        wakes = self.slept + seconds
        self.wait(seat, lambda: [Offer(seat.strand, wakes)], None, Point(seat.strand, None))
        self.slept = max(self.slept, wakes)

    def trace(self, frame: FrameType, event: str, _: Any) -> Any:
        """For `sys.settrace`."""
        return self._trace_users(frame, event, None) if self._is_users(frame.f_code.co_filename) else None

    def _trace_users(self, frame: FrameType, event: str, _: Any) -> Any:
        seat = current_seat()
        if seat is None or (self.abandoned and event != "line"):
            return None
        if frame.f_code.co_name == "<module>":
            # An import holds a real lock, which would block the next strand to ask for that module.
            seat.imports += {"call": 1, "return": -1}.get(event, 0)
        self._observer.traced(frame, event)
        if event == "line" and not seat.imports:
            point = Point(seat.strand, (frame.f_code.co_filename, frame.f_lineno))
            self.wait(seat, lambda: [Offer(seat.strand)], None, point)
            self._observer.executing(frame, seat.strand)
        return self._trace_users

    def _resume(self) -> None:
        if self.abandoned:
            raise Abandoned
        self._observer.resumed()

    def _next(self, point: Point | None) -> Seat:
        stalled = None
        while not self.abandoned:
            first = min(self._seats, key=lambda seat: seat.deadline)
            horizon = self.slept if self._timed_out else first.deadline
            ready = {offer.strand: seat for seat in self._seats for offer in seat.offers() if offer.wakes <= horizon}
            if ready:
                strand = min(ready)
                if strand != PLUMBING and len(ready) > 1:
                    strand = self._chooser.pick(sorted(ready), point)
                ready[strand].picked, self._history = strand, hash((self._history, strand))
                return ready[strand]
            if self._timed_out:
                self._timed_out = False
                continue
            if first.deadline < math.inf:
                self.slept, first.picked, self._timed_out = max(self.slept, first.deadline), None, True
                return first
            stalled = stalled or _real_clock()
            if _real_clock() > stalled + _GRACE:
                self.deadlocked = self.abandoned = True
            _real_sleep(0.005)
        return self._seats[0]
