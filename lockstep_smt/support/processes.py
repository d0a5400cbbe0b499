"""Forked children: one that keeps users' code from taking the tool with it, or several that share out work."""

import contextlib
import functools
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import OutOfTime, Undecided
from lockstep_smt.support.limits import time_limit

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
T = TypeVar("T")
Dump = Callable[[Any], bytes]

_LONGEST_POLL = 2e6
_worker_process: int | None = None


class ChildFailed(Exception):
    """The child died. The message says how."""


class _Child:
    """A fork that runs `serve` on its end of `line`. It then exits with `status`, or sooner if its parent ends.

    It leads a process group, so that whatever it starts ends with it.
    """

    def __init__(self, serve: Callable[["Connection"], None], duplex: bool, status: int) -> None:
        from multiprocessing import Pipe

        self.line, theirs = Pipe(duplex)
        self._status: int | None = None
        sys.stdout.flush()
        sys.stderr.flush()
        # Bound now, because users' code may patch them.
        parent, sleep, leave, kill = os.getpid(), time.sleep, os._exit, os.killpg

        def end_with_parent() -> None:
            while os.getppid() == parent:
                sleep(0.2)
            kill(0, signal.SIGKILL)

        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._process = os.fork()
        if self._process == 0:
            try:
                os.setpgid(0, 0)
                # Its group is not the terminal's, which would stop it for printing there.
                signal.signal(signal.SIGTTOU, signal.SIG_IGN)
                threading.Thread(target=end_with_parent, daemon=True).start()
                self.line.close()
                serve(theirs)
            finally:
                leave(status)
        theirs.close()

    def receive(self, deadline: float | None = None) -> bytes:
        if deadline is not None and not self.line.poll(min(max(deadline - time.monotonic(), 0), _LONGEST_POLL)):
            raise OutOfTime
        try:
            return self.line.recv_bytes()
        except (EOFError, OSError):
            status = self.stop()
        raise ChildFailed(f"it ended the process with {f'status {status}' if status >= 0 else f'signal {-status}'}")

    def stop(self) -> int:
        if self._status is None:
            self.line.close()
            for kill in (os.kill, os.killpg):
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    kill(self._process, signal.SIGKILL)
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._process, 0)[1])
        return self._status


def isolated(
    produce: Callable[[], Iterator[T]], seconds: float | None, quiet: bool = False, dump: Dump = pickle.dumps
) -> Iterator[T]:
    """The items that `produce` yields in a forked child, as they come. Its exception is raised here.

    Raises OutOfTime or ChildFailed. What the child prints goes to stderr, or nowhere if `quiet`. Where there is no
    `fork`, it runs in this process.
    """
    if not hasattr(os, "fork"):
        with time_limit(seconds), contextlib.redirect_stdout(sys.stderr):
            yield from produce()
        return

    def serve(line: "Connection") -> None:
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        os.dup2(nowhere if quiet else 2, 2)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        _keep_processes_in_the_group()
        try:
            for item in produce():
                line.send_bytes(dump((item, None)))
        except (Exception, OutOfTime) as error:
            line.send_bytes(dump((None, error)))
        else:
            line.send_bytes(b"")

    child = _Child(serve, duplex=False, status=0)
    deadline = None if seconds is None else time.monotonic() + seconds
    try:
        while data := child.receive(deadline):
            item, error = pickle.loads(data)
            if error is not None:
                raise error
            yield item
    finally:
        child.stop()


def _keep_processes_in_the_group() -> None:
    import subprocess

    start: Any = subprocess.Popen.__init__

    @functools.wraps(start)
    def in_this_group(process: Any, *args: Any, **options: Any) -> None:
        leaving = options.get("preexec_fn") in (os.setsid, os.setpgrp)
        dropped = ("start_new_session", "process_group", *["preexec_fn"] * leaving)
        start(process, *args, **{name: value for name, value in options.items() if name not in dropped})

    subprocess.Popen.__init__ = in_this_group  # type: ignore[method-assign, assignment]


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
        self._workers: dict[int, _Child] = {}
        self._busy: dict[int, int] = {}
        self._answers: dict[int, bytes] = {}

    def result(self, index: int) -> Any:
        from multiprocessing.connection import wait

        stopwatch.enter("waiting")
        self._hand_out()
        while index not in self._answers:
            lines = {self._workers[number].line: number for number in self._busy}
            ready = wait(list(lines))
            for number in (number for line, number in lines.items() if line in ready):
                self._answers[self._busy.pop(number)] = self._receive(number)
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
        for number in list(self._workers):
            self._stop(number)

    def _hand_out(self) -> None:
        for number in range(1, self._jobs + 1):
            if self._waiting and number not in self._busy:
                if number not in self._workers:
                    self._workers[number] = _Child(functools.partial(self._serve, number), duplex=True, status=1)
                self._busy[number] = index = self._waiting.pop()
                with contextlib.suppress(OSError):  # A worker that has died is noticed when it is read.
                    self._workers[number].line.send(index)

    def _receive(self, number: int) -> bytes:
        try:
            return self._workers[number].receive()
        except ChildFailed as failure:
            self._stop(number)
            return pickle.dumps(_Answer(None, Undecided(f"the analysis stopped: {failure}"), ""))

    def _stop(self, number: int) -> None:
        self._workers.pop(number).stop()
        stopwatch.enter("waiting", number)

    def _serve(self, number: int, line: "Connection") -> None:
        import tempfile

        global _worker_process
        _worker_process = os.getpid()
        stopwatch.become_worker(number)
        with tempfile.TemporaryFile(buffering=0) as printed:
            os.dup2(printed.fileno(), 1)
            os.dup2(printed.fileno(), 2)
            sys.stdout = sys.stderr = open(2, "w", encoding="utf-8", errors="backslashreplace", closefd=False)  # noqa: SIM115
            while True:
                value, error = _attempt(self._work, line.recv(), self._dump)
                sys.stderr.flush()
                printed.seek(0)
                text = printed.read().decode(errors="replace")
                printed.seek(0)
                printed.truncate()
                stopwatch.enter("reporting")
                data = self._dump(_Answer(value, error, text))
                stopwatch.enter("waiting")
                line.send_bytes(data)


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
