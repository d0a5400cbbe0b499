"""Run users' code in a child process, so that a hang, a crash or an exit cannot take the tool with it."""

import contextlib
import os
import pickle
import select
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeVar

from lockstep_smt.support.errors import OutOfTime
from lockstep_smt.support.limits import time_limit

T = TypeVar("T")


class ChildFailed(Exception):
    """The child died. The message says how."""


def fork() -> int:
    """`os.fork`, but the child ends soon after its parent does, so that stopping a process stops all below it."""
    sys.stdout.flush()
    sys.stderr.flush()
    parent = os.getpid()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        threading.Thread(target=_end_with, args=(parent, time.sleep, os._exit), daemon=True).start()
    return child


def _end_with(parent: int, sleep: Callable[[float], None], leave: Callable[[int], None]) -> None:
    """The functions are passed in because users' code may patch them."""
    while os.getppid() == parent:
        sleep(0.2)
    leave(1)


def isolated(
    produce: Callable[[], Iterator[T]],
    seconds: float | None,
    quiet: bool = False,
    dump: Callable[[Any], bytes] = pickle.dumps,
) -> Iterator[T]:
    """The items that `produce` yields in a forked child, as they come. Its exception is raised here.

    Raises OutOfTime or ChildFailed. What the child prints goes to stderr, or nowhere if `quiet`. Where there is no
    `fork`, it runs in this process.
    """
    if not hasattr(os, "fork"):
        with time_limit(seconds), contextlib.redirect_stdout(sys.stderr):
            yield from produce()
        return
    reading, writing = os.pipe()
    if (child := fork()) == 0:
        os.close(reading)
        _serve(produce, os.fdopen(writing, "wb"), quiet, dump)
    os.close(writing)
    deadline = None if seconds is None else time.monotonic() + seconds
    try:
        while len(header := _read(reading, 8, deadline)) == 8:
            kind, item = pickle.loads(_read(reading, int.from_bytes(header), deadline))
            if kind == "error":
                raise item
            if kind == "done":
                return
            yield item
    finally:
        os.close(reading)
        with contextlib.suppress(ProcessLookupError):
            os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    raise ChildFailed(f"it ended the process with {f'status {status}' if status >= 0 else f'signal {-status}'}")


def _read(descriptor: int, size: int, deadline: float | None) -> bytes:
    data = bytearray()
    while len(data) < size:
        wait = None if deadline is None else min(max(deadline - time.monotonic(), 0), 1e8)
        if not select.select([descriptor], [], [], wait)[0]:
            raise OutOfTime
        if not (chunk := os.read(descriptor, size - len(data))):
            break
        data += chunk
    return bytes(data)


def _serve(produce: Callable[[], Iterator[Any]], pipe: BinaryIO, quiet: bool, dump: Callable[[Any], bytes]) -> None:
    leave = os._exit

    def send(kind: str, item: Any) -> None:
        data = dump((kind, item))
        pipe.write(len(data).to_bytes(8) + data)
        pipe.flush()

    try:
        nowhere = os.open(os.devnull, os.O_RDWR)
        os.dup2(nowhere, 0)
        if quiet:
            os.dup2(nowhere, 2)
        os.dup2(2, 1)
        sys.stdout = sys.stderr = open(2, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
        try:
            for item in produce():
                send("item", item)
        except (Exception, OutOfTime) as error:
            send("error", error)
        else:
            send("done", None)
    finally:
        leave(0)
