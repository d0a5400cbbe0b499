"""Spread work over forked processes, and hand back the results as if it had been done in order."""

import contextlib
import functools
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Generator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import OutOfTime, Undecided
from lockstep_smt.support.isolation import fork

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
T = TypeVar("T")
Dump = Callable[[Any], bytes]

_worker_process: int | None = None


class _HandedBack(BaseException):
    """Not an `Exception`, so that it passes through the work's own handlers."""


def stay_in_main_process() -> None:
    """In a worker, give the item back to be done by its caller: for work whose result could not be sent."""
    if os.getpid() == _worker_process:
        raise _HandedBack


class _Answer(NamedTuple):
    value: Any
    error: BaseException | None
    printed: str


class _Worker(NamedTuple):
    number: int
    process: int
    line: "Connection"


def in_order(
    work: Callable[[Item], T], items: Sequence[Item], jobs: int, dump: Dump = pickle.dumps
) -> Generator[Callable[[], T]]:
    """For each item, a call that returns or raises what `work` does. Make each call before taking the next.

    What the work prints goes to stderr at that call. Closing the generator stops the workers. With one job, one item
    or no `fork`, the calls do the work themselves.
    """
    if min(jobs, len(items)) < 2 or not hasattr(os, "fork"):
        yield from (functools.partial(work, item) for item in items)
        return
    pool = _Pool(lambda index: work(items[index]), len(items), jobs, dump)
    try:
        yield from (functools.partial(pool.result, index) for index in range(len(items)))
    finally:
        pool.close()


class _Pool:
    """Workers last for many items, so that each pays for its imports once."""

    def __init__(self, work: Callable[[int], Any], size: int, jobs: int, dump: Dump) -> None:
        self._work, self._jobs, self._dump = work, jobs, dump
        self._waiting = list(reversed(range(size)))
        self._workers: dict[int, _Worker] = {}
        self._busy: dict[_Worker, int] = {}
        self._answers: dict[int, bytes] = {}

    def result(self, index: int) -> Any:
        from multiprocessing.connection import wait

        stopwatch.enter("waiting")
        self._hand_out()
        while index not in self._answers:
            ready = wait([worker.line for worker in self._busy])
            for worker in [worker for worker in self._busy if worker.line in ready]:
                self._answers[self._busy.pop(worker)] = self._receive(worker)
            self._hand_out()
        answer: _Answer = pickle.loads(self._answers.pop(index))
        if isinstance(answer.error, _HandedBack):
            return self._work(index)
        with contextlib.suppress(OSError):
            print(answer.printed, end="", file=sys.stderr, flush=True)
        if answer.error is not None:
            raise answer.error
        return answer.value

    def close(self) -> None:
        for worker in list(self._workers.values()):
            self._stop(worker)

    def _hand_out(self) -> None:
        for number in range(1, self._jobs + 1):
            if self._waiting and self._workers.get(number) not in self._busy:
                worker = self._workers.get(number) or self._start(number)
                self._busy[worker] = index = self._waiting.pop()
                with contextlib.suppress(OSError):  # A worker that has died is noticed when it is read.
                    worker.line.send(index)

    def _start(self, number: int) -> _Worker:
        from multiprocessing import Pipe

        ours, theirs = Pipe()
        if (process := fork()) == 0:
            stopwatch.become_worker(number)
            _serve(theirs, self._work, self._dump)
        theirs.close()
        self._workers[number] = _Worker(number, process, ours)
        return self._workers[number]

    def _receive(self, worker: _Worker) -> bytes:
        try:
            return worker.line.recv_bytes()
        except (EOFError, OSError):
            status = self._stop(worker)
        cause = f"status {status}" if status >= 0 else f"signal {-status}"
        return pickle.dumps(_Answer(None, Undecided(f"the analysis stopped: it ended the process with {cause}"), ""))

    def _stop(self, worker: _Worker) -> int:
        del self._workers[worker.number]
        worker.line.close()
        with contextlib.suppress(ProcessLookupError):
            os.kill(worker.process, signal.SIGKILL)
        stopwatch.enter("waiting", worker.number)
        return os.waitstatus_to_exitcode(os.waitpid(worker.process, 0)[1])


def _serve(line: "Connection", work: Callable[[int], Any], dump: Dump) -> NoReturn:
    import tempfile

    global _worker_process
    _worker_process, leave = os.getpid(), os._exit
    try:
        with tempfile.TemporaryFile(buffering=0) as printed:
            os.dup2(printed.fileno(), 1)
            os.dup2(printed.fileno(), 2)
            sys.stdout = sys.stderr = open(2, "w", encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            while True:
                value, error = _attempt(work, line.recv(), dump)
                sys.stderr.flush()
                printed.seek(0)
                text = printed.read().decode(errors="replace")
                printed.seek(0)
                printed.truncate()
                stopwatch.enter("reporting")
                data = dump(_Answer(value, error, text))
                stopwatch.enter("waiting")
                line.send_bytes(data)
    finally:
        leave(1)


def _attempt(work: Callable[[int], Any], index: int, dump: Dump) -> tuple[Any, BaseException | None]:
    try:
        return work(index), None
    except (Exception, SystemExit, OutOfTime, _HandedBack) as error:
        # A traceback does not survive pickling, and neither do some exceptions.
        error.add_note("In a worker:\n" + "".join(traceback.format_exception(error)))
        with contextlib.suppress(Exception):
            if isinstance(pickle.loads(dump(error)), BaseException):
                return None, error
        return None, RuntimeError(f"{type(error).__name__}: {error}")
