"""Tell which values hold, or may be derived from, a value of the environment or of an env file.

What the project's source spells out is public, as reports quote it. Once a project has read a value that is not,
only text that is made of the words of its source, or of its frameworks', is known not to be derived from it.
"""

import functools
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from lockstep_smt.load.repository.projects import folders_above, is_users, module_files
from lockstep_smt.load.secrets.env_sources import RECORD, assignments_in, env_files_in

WORD = re.compile(r"[^\W_]+")
# Anything shorter turns up by chance. A variable that nothing points to needs more to be told from chance.
SHORTEST = 4
_SHORTEST_UNREAD = 8
_HARMLESS = re.compile(
    r"_|HOME|(OLD)?PWD|PATH|SHELL|SHLVL|USER(NAME)?|LOGNAME|HOSTNAME|LANG(UAGE)?|LC_[A-Z]+|TZ|TE?MP(DIR)?|CI|COLUMNS"
    r"|(COLOR)?TERM|(NO|FORCE)_COLOR|VIRTUAL_ENV|PYTHON[A-Z]+|PYTEST_(CURRENT_TEST|VERSION)|XDG_[A-Z_]+"
    r"|GITHUB_(WORKSPACE|JOB|WORKFLOW|EVENT_NAME|REF_NAME|HEAD_REF|BASE_REF)"
)
_CREDENTIAL = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|DSN", re.IGNORECASE)
_SWITCHES = ("true", "false", "none", "null")
_FRAMEWORKS = ("langgraph", "langchain", "deepagents", "google.adk", "crewai", "autogen", "agents.")
_NUMBERED = re.compile(r"(\D*)\d{1,4}")


class Secrets:
    """What this process knows at one moment. Text is compared in lower case."""

    def __init__(self) -> None:
        files = {
            name: file
            for name, file in module_files().items()
            if isinstance(file, str) and file.endswith((".py", ".ipynb"))
        }
        own = {*filter(is_users, files.values()), *RECORD.sources}
        self.library_files = frozenset(file for name, file in files.items() if name.startswith(_FRAMEWORKS))
        texts = [os.getcwd(), sys.prefix, *own, *map(_text_of, own)]
        self._source, self.own_words = "\n".join(texts).lower(), frozenset[str]().union(*map(_words_in, texts))

        folders = {above for folder in {os.curdir, *map(os.path.dirname, own)} for above in folders_above(Path(folder))}
        nearby = {pair for folder in folders for file in env_files_in(folder) for pair in assignments_in(file)}
        present = self._private({*os.environ.items(), *nearby})
        # A live graph was built with nobody recording, and a settings class reads a copy of the environment.
        read = self._private(RECORD.values) | {
            (name, value) for name, value in present if self.own_words.issuperset(WORD.findall(name.lower()))
        }
        self.exposed = bool(read) or "dotenv" in self.own_words or "env_file" in self._source
        read |= {pair for pair in present if pair in nearby or _CREDENTIAL.search(pair[0])}
        # The name of each value that counts when it is whole, and the values of which a part counts too.
        self.names = {
            value: name
            for name, value in sorted(present | read)
            if (name, value) in read or len(value) >= _SHORTEST_UNREAD
        }
        self.parts = "\n".join(value for _, value in read).lower()
        self._whole = [value.lower() for value in self.names]

    def _private(self, pairs: Iterable[tuple[str, str]]) -> set[tuple[str, str]]:
        stripped = ((name, value.strip()) for name, value in list(pairs) if not _HARMLESS.fullmatch(name))
        return {
            (name, value)
            for name, value in stripped
            if len(value) >= SHORTEST and value.lower() not in _SWITCHES and value.lower() not in self._source
        }

    def holds(self, text: str) -> bool:
        text = text.lower()
        return any(value in text for value in self._whole) or any(map(self.is_part, WORD.findall(text)))

    def is_part(self, word: str) -> bool:
        return len(word) >= SHORTEST and word not in self.own_words and word in self.parts

    def may_be_derived(self, text: str) -> bool:
        return self.exposed and not all(map(self._is_plain, WORD.findall(text.lower())))

    def _is_plain(self, word: str) -> bool:
        """Loops number the names that they make."""
        stem = numbered[1] if (numbered := _NUMBERED.fullmatch(word)) else word
        own = any(len(form) < SHORTEST or form in self.own_words for form in (word, stem))
        return own or spelt_in(self.library_files, word)


_latest: list[tuple[object, Secrets]] = []


def secrets() -> Secrets:
    # Decoding every variable would cost more than most questions do.
    variables = dict(vars(os.environ).get("_data", os.environ))
    moment = variables, os.getcwd(), len(sys.modules), len(RECORD.values), len(RECORD.sources)
    if not _latest or _latest[0][0] != moment:
        _latest[:] = [(moment, Secrets())]
    return _latest[0][1]


def is_secret(value: object) -> bool:
    """Whether it is a text or a number that holds such a value or a part of one, or a text that may come from one."""
    if isinstance(value, bytes | bytearray):
        value = value.decode(errors="replace")
    if isinstance(value, str):
        known, text = secrets(), str.__str__(value)
        return known.holds(text) or known.may_be_derived(text)
    if isinstance(value, float):
        return secrets().holds(float.__repr__(value))
    # Python refuses to print, and so to parse, a huge integer.
    return isinstance(value, int) and 100 <= abs(value) < 1 << 4096 and secrets().holds(int.__repr__(value))


@functools.lru_cache(maxsize=4096)
def spelt_in(files: frozenset[str], text: str) -> bool:
    """Whether one of these installed files has the lower-case text, and not just inside a longer word."""
    literal = re.escape(text)
    # A pattern that starts with its literal is found far sooner.
    return re.search(rf"{literal}(?![^\W_])(?<![^\W_]{literal})", _joined(files)) is not None


@functools.lru_cache(maxsize=2)
def _joined(files: frozenset[str]) -> str:
    return "\n".join(_text_of(file).lower() for file in files)


@functools.lru_cache(maxsize=4096)
def _words_in(text: str) -> frozenset[str]:
    # In `"\nword"` the word does not start with the escape's letter.
    return frozenset(WORD.findall((lower := text.lower()) + "\n" + re.sub(r"\\[nt]", " ", lower)))


def _text_of(file: str) -> str:
    try:
        return Path(file).read_text("utf-8", "replace")
    except (OSError, ValueError):
        return ""
