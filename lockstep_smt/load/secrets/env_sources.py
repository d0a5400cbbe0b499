"""Record what a project takes from the environment and from env files while it loads."""

import builtins
import contextlib
import functools
import io
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any

from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.support.monkeypatch import patched, standing_for

_LARGEST_FILE = 1 << 20
_ENV_FILE = re.compile(r"\.env(rc|[._-].*)?|.*\.env", re.IGNORECASE)
# Code, and descriptions of the system that look like env files.
_OTHER_FILES = (".py", ".pyc", "os-release", "lsb-release", "pyvenv.cfg")
_ASSIGNMENT = re.compile(
    r"^[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*=[ \t]*"
    r"""(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|(.*?)(?:[ \t]+#.*)?[ \t\r]*$)""",
    re.MULTILINE,
)


@dataclass
class Record:
    """`values` has (name, value) pairs. `sources` has the project's files whose import failed."""

    values: set[tuple[str, str]] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)
    # The variables that the project's own code asked for.
    asked: set[str] = field(default_factory=set)


RECORD = Record()


@contextlib.contextmanager
def recording() -> Iterator[None]:
    look_up = type(os.environ).__getitem__

    def noting(environment: Any, name: Any) -> Any:
        # Libraries copy the whole environment, which says nothing about any one variable.
        is_single = sys._getframe(1).f_code.co_name not in ("__iter__", "copy")
        if is_single and isinstance(name, str) and _is_asked_by_users(sys._getframe(1)):
            RECORD.asked.add(name)
        value = look_up(environment, name)
        if is_single:
            RECORD.values.add((os.fsdecode(name), os.fsdecode(value)))
        return value

    opener = standing_for(builtins.open, _Opener(builtins.open))
    try:
        with (
            patched(type(os.environ), "__getitem__", noting),
            patched(builtins, "open", opener),
            patched(io, "open", opener),
        ):
            yield
    except BaseException as error:
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__))
        RECORD.sources.update(filter(is_users, files))
        raise
    finally:
        opener.listening = False


def _is_asked_by_users(frame: FrameType | None) -> bool:
    while frame is not None and frame.f_globals.get("__name__") in ("os", "collections.abc", "_collections_abc"):
        frame = frame.f_back
    return frame is not None and is_users(frame.f_code.co_filename)


class _Opener:
    """Not a function, which a class that keeps `open` would bind. An audit hook would slow all later work."""

    def __init__(self, original: Callable[..., Any]) -> None:
        functools.update_wrapper(self, original, updated=())
        self._original, self.listening = original, True
        self._opened: set[str] = set()

    def __call__(self, file: Any, *args: Any, **kwargs: Any) -> Any:
        if self.listening and isinstance(file, str | bytes | os.PathLike):
            path = os.path.abspath(os.fsdecode(file))
            if path not in self._opened and is_users(path) and not path.endswith(_OTHER_FILES):
                self._opened.add(path)
                RECORD.values.update(assignments_in(path))
        return self._original(file, *args, **kwargs)


def env_files_in(folder: Path) -> list[str]:
    try:
        return [str(folder / name) for name in os.listdir(folder) if _ENV_FILE.fullmatch(name)]
    except OSError:
        return []


def assignments_in(path: str) -> list[tuple[str, str]]:
    """Nothing, unless it is an env file by its name or by consisting of `NAME=value` lines."""
    try:
        if not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_FILE:
            return []
        text = Path(path).read_text("utf-8-sig", "replace")
    except (OSError, ValueError):
        return []
    rest = (line.strip() for line in _ASSIGNMENT.sub("", text).splitlines())
    if not _ENV_FILE.fullmatch(os.path.basename(path)) and any(line and line[0] != "#" for line in rest):
        return []
    return [
        (name, double.replace("\\n", "\n") or single or bare)
        for name, double, single, bare in _ASSIGNMENT.findall(text)
    ]
