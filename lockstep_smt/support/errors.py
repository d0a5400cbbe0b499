"""The errors that callers are meant to handle."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad input or usage. The message names the file, the place and the cause."""


class Undecided(Exception):
    """A question could not be settled. The message says why."""


class SlowToLoad(Undecided):
    """The time budget ran out before the target was loaded."""


class Unloadable(Undecided):
    """Loading cannot tell which graph the project would build. The second argument says what would help."""

    def __str__(self) -> str:
        return str(self.args[0])


class Unrecognised(Undecided):
    """The installed LangGraph built something that cannot be read with certainty."""


class OutOfTime(BaseException):
    """The time budget ran out. Not an `Exception`, so that users' code cannot swallow it."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A suffix for an error message that suggests the nearest known word, or nothing."""
    nearest = difflib.get_close_matches(word, list(known), n=1)
    return f"; did you mean {nearest[0]!r}?" if nearest else ""


class Unjustified(Exception):
    """A query contradicts what the prover concluded. The message is its question."""
