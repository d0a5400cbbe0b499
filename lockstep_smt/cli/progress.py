"""One line on a terminal's stderr that says what long work is doing."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Iterator

from lockstep_smt.report.text import escape
from lockstep_smt.support import stopwatch

QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.1
_ERASE = "\r\x1b[K"


@contextlib.contextmanager
def shown(label: str, started: float) -> Iterator[None]:
    """The line is erased when the block ends, so that reports never share a row with it."""
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield
        return
    finished = threading.Event()
    painter = threading.Thread(target=_paint, args=(sys.stderr.fileno(), label, started, finished), daemon=True)
    painter.start()
    try:
        yield
    finally:
        finished.set()
        painter.join()


def _paint(terminal: int, label: str, started: float, finished: threading.Event) -> None:
    """Writes to the descriptor: a child that was forked while this thread held `sys.stderr`'s lock would hang."""
    painted = False
    with contextlib.suppress(OSError):
        while not finished.wait(_REFRESH_SECONDS):
            if (elapsed := time.monotonic() - started) > QUIET_SECONDS:
                status = f": {', '.join(stopwatch.current()) or 'working'}, {elapsed:.0f} s"
                width = (os.get_terminal_size(terminal).columns or 80) - 1
                # In ASCII a character is a column. A line that wrapped could not be erased.
                name = escape(label).encode("ascii", "replace").decode()[: max(width - len(status), 0)]
                os.write(terminal, f"{_ERASE}{(name + status)[:width]}\r".encode())
                painted = True
        if painted:
            os.write(terminal, _ERASE.encode())
