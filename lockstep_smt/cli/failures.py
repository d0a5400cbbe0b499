"""Turn an exception into a message on stderr and an exit status."""

import os
import traceback
from collections.abc import Iterable
from typing import NamedTuple

from lockstep_smt.cli import streams
from lockstep_smt.report.text import cut, escape
from lockstep_smt.support.errors import InputError, OutOfTime, Undecided

PROVED, REFUTED, BAD_INPUT, UNKNOWN, INTERRUPTED = 0, 1, 2, 3, 130

# SystemExit is among them because a user's reducer may call `sys.exit(0)`, which must not pass for a proof.
CAUGHT = (Exception, SystemExit, OutOfTime)
TRACEBACK_VARIABLE = "LOCKSTEP_SMT_TRACEBACK"
MAX_MESSAGE_WIDTH = 2000


class Failure(NamedTuple):
    status: int
    message: str


def worst(statuses: Iterable[int]) -> int:
    """The exit status for several targets."""
    return min(statuses, key=(BAD_INPUT, REFUTED, UNKNOWN, PROVED).index)


def report(error: BaseException, target: str | None = None) -> Failure:
    failure = _classify(error, f"{target}: " if target else "")
    if os.environ.get(TRACEBACK_VARIABLE):
        from lockstep_smt.load.secrets.redaction import redacted_text

        streams.warn(redacted_text("".join(traceback.format_exception(error))))
    # Indenting keeps a newline in a user's name from starting a line that looks like ours.
    lines = (cut(escape(line), MAX_MESSAGE_WIDTH) for line in failure.message.split("\n"))
    streams.warn("error: " + "\n       ".join(lines) + "\n")
    return failure


def _classify(error: BaseException, prefix: str) -> Failure:
    if isinstance(error, InputError):
        return Failure(BAD_INPUT, str(error))
    if isinstance(error, Undecided | OutOfTime):
        return Failure(UNKNOWN, f"{prefix}undecided: {str(error) or 'the time ran out'}")
    if isinstance(error, MemoryError):
        return Failure(UNKNOWN, f"{prefix}undecided: out of memory")
    return Failure(
        UNKNOWN,
        f"{prefix}internal error: {type(error).__name__}: {error}\n"
        f"This is a bug in lockstep-smt, not a verdict. Set {TRACEBACK_VARIABLE}=1 for the traceback to report.",
    )
