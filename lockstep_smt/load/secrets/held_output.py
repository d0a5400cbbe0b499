"""Hold back what a project's code prints, and pass it to stderr without the environment's values."""

import contextlib
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import Any, TextIO

from lockstep_smt.load.secrets.redaction import redacted_text
from lockstep_smt.support.monkeypatch import patched

_MOST_BYTES = 1 << 20


class _LastingBuffer(io.BufferedWriter):
    def close(self) -> None:
        self.flush()


class _LastingText(io.TextIOWrapper):
    def detach(self) -> Any:
        return self.buffer


class _Filter(io.TextIOBase):
    """A value can be written in pieces, so only whole lines are passed on."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream, self._pending = stream, ""

    def write(self, text: str) -> int:
        lines, end, self._pending = (self._pending + text).rpartition("\n")
        _pass_on(lines + end, self._stream)
        return len(text)

    def close(self) -> None:
        _pass_on(self._pending, self._stream)
        self._pending = ""


def _pass_on(text: str, stream: TextIO | None) -> None:
    if text and stream is not None:
        with contextlib.suppress(OSError, ValueError):
            stream.write(redacted_text(text))
            stream.flush()


@contextlib.contextmanager
def filtered_prints() -> Iterator[None]:
    """For code that is already loaded, such as a spec's reducers. The descriptors stay, as outputs may name them."""
    with _Filter(sys.stderr) as stream, patched(sys, "stdout", stream), patched(sys, "stderr", stream):
        yield


@contextlib.contextmanager
def held_output() -> Iterator[None]:
    """It is passed on when the block ends, as only then is it known which values the code has read."""
    _flush()
    with tempfile.TemporaryFile() as held:
        try:
            with _redirected(1, held.fileno()), _redirected(2, held.fileno()), _streams():
                yield
        finally:
            held.seek(0)
            printed = held.read(_MOST_BYTES).decode(errors="replace")
            _pass_on(printed + ("\n(more output is left out)\n" if held.read(1) else ""), sys.stderr)


@contextlib.contextmanager
def _streams() -> Iterator[None]:
    """They survive being wrapped and dropped."""
    stream = _LastingText(_LastingBuffer(io.FileIO(2, "w", closefd=False)), "utf-8", "replace", line_buffering=True)
    with contextlib.closing(stream), patched(sys, "stdout", stream), patched(sys, "stderr", stream):
        try:
            yield
        finally:
            _flush()


@contextlib.contextmanager
def _redirected(descriptor: int, target: int) -> Iterator[None]:
    """Descriptors also carry what loggers, extensions and subprocesses write."""
    try:
        saved = os.dup(descriptor)
    except OSError:  # It is closed, so nothing can get out through it.
        yield
        return
    os.dup2(target, descriptor)
    try:
        yield
    finally:
        os.dup2(saved, descriptor)
        os.close(saved)


def _flush() -> None:
    for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
