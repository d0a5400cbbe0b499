"""An asyncio event loop whose tasks take their turns from the scheduler."""

import asyncio
import math
import selectors
import time
from collections.abc import Callable, Iterable
from typing import Any

from lockstep_smt.replay.schedules.scheduler import PLUMBING, Offer, Seat, current_seat, unscheduled
from lockstep_smt.replay.schedules.strategies import Point
from lockstep_smt.replay.schedules.threads import Patch, around

_POLL = 0.02


class _Task(asyncio.Task[Any]):
    def __init__(self, strand: int, coroutine: Any, **options: Any) -> None:
        self.strand, self.wakes = strand, -math.inf
        super().__init__(coroutine, **options)

    def __hash__(self) -> int:
        # `wait` and task groups keep tasks in sets, whose order would otherwise follow their addresses.
        return self.strand


class _Selector(selectors.SelectSelector):
    def __init__(self, idle: Callable[[float | None], None]) -> None:
        super().__init__()
        self._idle = idle

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        seat = current_seat()
        if seat is None:
            return super().select(0 if timeout == 0 else _POLL)
        # The loop's own wake-up socket is always there. Any other is real input, for which the clock must not jump.
        if len(self.get_map()) > 1 and timeout != 0:
            with unscheduled():
                started = time.monotonic()
                events = super().select(_POLL)
                seat.scheduler.slept += time.monotonic() - started
            self._idle(0)
            return events
        if timeout != 0:
            self._idle(timeout)
        return super().select(0)


class _Loop(asyncio.SelectorEventLoop):
    """Plain callbacks run at once and in order. Each step of a task is held until the scheduler picks it."""

    def __init__(self, seat: Seat) -> None:
        self.point: Point | None = None
        self._scheduler = seat.scheduler
        self._held: dict[int, tuple[_Task, Callable[..., object], tuple[Any, ...], Any]] = {}
        self._woken = False
        super().__init__(_Selector(self._idle))
        self.set_task_factory(self._new_task)

    def _new_task(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> _Task:
        return _Task(self._scheduler.new_strand(), coroutine, loop=loop, **options)

    def time(self) -> float:
        return self._scheduler.slept

    def call_soon(self, callback: Callable[..., object], *args: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        task = getattr(callback, "__self__", None)
        is_step = isinstance(task, _Task) and getattr(callback, "__name__", "task_wakeup") == "task_wakeup"
        if task is None or not is_step or current_seat() is None:
            return super().call_soon(callback, *args, context=context)
        self._held[task.strand] = task, callback, args, context
        return asyncio.Handle(callback, args, self, context)

    def call_soon_threadsafe(self, callback: Callable[..., object], *args: Any, context: Any = None) -> asyncio.Handle:  # type: ignore[override]
        handle = super().call_soon_threadsafe(callback, *args, context=context)
        self._woken = True
        return handle

    def _offers(self) -> list[Offer]:
        if self._woken:
            return [Offer(PLUMBING)]
        tasks = [held[0] for held in self._held.values()]
        return [Offer(task.strand, -math.inf if task.cancelling() else task.wakes) for task in tasks]

    def _idle(self, timeout: float | None) -> None:
        seat = current_seat()
        assert seat is not None
        point, self.point = self.point, None
        strand = self._scheduler.wait(seat, self._offers, timeout, point)
        self._woken = False
        if strand in self._held:
            seat.strand = strand
            _, callback, args, context = self._held.pop(strand)
            super().call_soon(callback, *args, context=context)

    def run_forever(self) -> None:
        seat = current_seat()
        strand = seat.strand if seat else PLUMBING
        try:
            super().run_forever()
        finally:
            if seat:
                seat.strand = strand


def _new_loop(real: Callable[[], asyncio.AbstractEventLoop]) -> asyncio.AbstractEventLoop:
    seat = current_seat()
    return _Loop(seat) if seat else real()


async def _sleep(real: Callable[..., Any], delay: float, result: Any = None) -> Any:
    seat, task, loop = current_seat(), asyncio.current_task(), asyncio.get_running_loop()
    if seat is None or not isinstance(task, _Task) or not isinstance(loop, _Loop):
        return await real(delay, result)
    task.wakes, loop.point = loop.time() + delay, Point(task.strand, None)
    try:
        if delay == math.inf:
            await loop.create_future()
        await real(0)
        seat.scheduler.slept = max(seat.scheduler.slept, task.wakes)
    finally:
        task.wakes = -math.inf
    return result


def _as_completed(real: Callable[..., Any], awaitables: Iterable[Any], **options: Any) -> Any:
    """The original starts coroutines in the order of their addresses."""
    return real([asyncio.ensure_future(awaitable) for awaitable in dict.fromkeys(awaitables)], **options)


def loop_patches() -> list[Patch]:
    return [
        around(asyncio, "new_event_loop", _new_loop),
        around(asyncio.events, "new_event_loop", _new_loop),
        around(asyncio, "sleep", _sleep),
        around(asyncio, "as_completed", _as_completed),
    ]
