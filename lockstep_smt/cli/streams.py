"""Write to stdout and stderr, whatever their encoding and whether or not anyone still reads them."""

import contextlib
import io
import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

from lockstep_smt.support.errors import InputError

if TYPE_CHECKING:
    from rich.text import Text


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def prints_to_stderr() -> contextlib.AbstractContextManager[Any]:
    """Keep what users' code prints out of the report, and the environment's values out of that."""
    from lockstep_smt.load.secrets.held_output import filtered_prints

    return filtered_prints()


def write(text: str) -> None:
    """A reader that has gone away changes nothing: the exit status is still the verdict."""
    try:
        _send(sys.stdout, text)
    except BrokenPipeError:
        pass
    except OSError as error:
        raise InputError(f"cannot write to standard output: {error.strerror}") from error


def warn(text: str) -> None:
    with contextlib.suppress(OSError):
        _send(sys.stderr, text)


def write_json(document: Any) -> None:
    """ASCII only, so that it is valid JSON in any encoding."""
    write(json.dumps(document, indent=2) + "\n")


def write_lines(lines: Iterable["Text"]) -> None:
    from lockstep_smt.report.terminal.lines import to_string

    write(to_string(lines, colour=_wants_colour()))


def _wants_colour() -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if forced := os.environ.get("FORCE_COLOR"):
        return forced != "0"
    return sys.stdout is not None and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def _send(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python flushes once more as it exits, and would complain and change the exit status.
        with open(os.devnull, "wb") as sink:
            os.dup2(sink.fileno(), stream.fileno())
        raise
