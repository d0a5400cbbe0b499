"""Work through a command's targets, with `--jobs`, progress and `--stats`."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, TypeVar

import typer

from lockstep_smt.cli import progress, streams
from lockstep_smt.support import stopwatch

T = TypeVar("T")

MOST_JOBS = 256

Jobs = Annotated[
    int,
    typer.Option(
        "--jobs", "-j", metavar="N", min=0, max=MOST_JOBS, help="Work in N processes; 0 is one for each core."
    ),
]
OptionalJobs = Annotated[
    int | None,
    typer.Option(
        "--jobs",
        "-j",
        metavar="N",
        min=0,
        max=MOST_JOBS,
        help="Work in N processes; 0 is one for each core.  [default: 0 for a folder, or else 1]",
    ),
]
Stats = Annotated[bool, typer.Option("--stats", help="Say on stderr where the time went.")]


def processes(jobs: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return jobs or min(cores, MOST_JOBS)


@contextlib.contextmanager
def timed(stats: bool) -> Iterator[None]:
    """The statistics are also written after Ctrl-C, which is when one most wants them."""
    started = time.monotonic() - time.process_time()
    with stopwatch.running(MOST_JOBS):
        try:
            yield
        finally:
            if stats:
                stopwatch.enter("waiting")
                streams.warn(_table(time.monotonic() - started))


def _table(elapsed: float) -> str:
    accounts = stopwatch.accounts()
    seconds, z3_seconds, queries = (sum(column) for column in zip(*accounts.values(), strict=True))
    rows = [*accounts.items(), ("total", (seconds, z3_seconds, queries))]
    lines = [f"{name:10}{spent:9.2f}{in_z3:9.2f}{asked:9}" for name, (spent, in_z3, asked) in rows]
    return "\n".join(
        [f"{'phase':10}{'seconds':>9}{'in Z3':>9}{'queries':>9}", *lines, f"{'elapsed':10}{elapsed:9.2f}\n"]
    )


def each(work: Callable[[str], T], targets: Sequence[str], jobs: int) -> Iterator[tuple[str, Callable[[], T]]]:
    """Each target in turn, with a call that returns or raises what `work` does for it."""
    from lockstep_smt.support.processes import in_order, stay_in_main_process

    def load_and_work(target: str) -> T:
        if target == "-":  # It can be read only once, so it must not be handed back after that.
            stay_in_main_process()
        stopwatch.enter("loading")
        with streams.prints_to_stderr():
            return work(target)

    started = time.monotonic()
    with contextlib.closing(in_order(load_and_work, targets, processes(jobs), _dump)) as calls:
        for number, (target, call) in enumerate(zip(targets, calls, strict=True), 1):
            label = f"[{number}/{len(targets)}] {target}" if len(targets) > 1 else target

            def result(call: Callable[[], T] = call, label: str = label) -> T:
                try:
                    with progress.shown(label, started):
                        return call()
                finally:
                    stopwatch.enter("reporting")

            yield target, result


def _dump(item: object) -> bytes:
    from lockstep_smt.operations.plain_data import dumps

    return dumps(item)
