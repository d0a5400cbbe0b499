"""A copy-on-write view of the file system, so that users' code can write files and change none.

It covers what goes through Python's `open`, `os`, `shutil` and `sqlite3`, and is no sandbox.
"""

import builtins
import contextlib
import errno
import functools
import io
import os
import shutil
import sqlite3
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lockstep_smt.support.monkeypatch import patched, standing_for

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_UNTOUCHED = ("/dev/", "/proc/", "/sys/")
# Bound now, as the overlay replaces them.
_open, _lstat, _mkdir, _listdir, _chmod = io.open, os.lstat, os.mkdir, os.listdir, os.chmod


def _exists(path: str) -> bool:
    try:
        _lstat(path)
    except (OSError, ValueError):
        return False
    return True


def _error(number: int, path: str) -> OSError:
    return OSError(number, os.strerror(number), path)


class Overlay:
    """Changes go to a mirror under `scratch`. `covers` says of an absolute path whether it must stay as it is."""

    def __init__(self, scratch: str, covers: Callable[[str], bool]) -> None:
        self._scratch, self._covers = os.path.abspath(scratch), covers
        self._removed: set[str] = set()
        self._is_used = False

    def changes(self) -> dict[str, bytes | None]:
        """The content of each file that was written, and None for what was removed."""
        found: dict[str, bytes | None] = dict.fromkeys(self._removed)
        for file in (path for path in Path(self._scratch).rglob("*") if path.is_file()):
            found[str(file).removeprefix(self._scratch)] = file.read_bytes()
        return dict(sorted(found.items()))

    def _absolute(self, path: Any) -> str | None:
        """None for what is never redirected."""
        if not isinstance(path, str | bytes | os.PathLike):
            return None
        whole = os.path.abspath(os.fsdecode(path))
        return None if whole.startswith((self._scratch, *_UNTOUCHED)) else whole

    def _mirror(self, whole: str) -> str:
        return self._scratch + os.path.splitdrive(whole)[1]

    def _is_gone(self, whole: str) -> bool:
        return any(whole == gone or whole.startswith(gone + os.sep) for gone in self._removed)

    def _to_read(self, path: Any) -> Any:
        if not self._is_used or (whole := self._absolute(path)) is None:
            return path
        mirror = self._mirror(whole)
        # The mirror of a folder that really exists holds only what changed in it.
        is_new = _exists(mirror) and not (os.path.isdir(mirror) and _exists(whole))
        return mirror if is_new or self._is_gone(whole) else path

    def _to_write(self, path: Any, keep: bool = True) -> Any:
        if (whole := self._absolute(path)) is None:
            return path
        mirror = self._mirror(whole)
        if _exists(mirror):
            return mirror
        if not (self._covers(whole) or self._to_read(parent := os.path.dirname(whole)) != parent):
            return path
        if not os.path.isdir(os.path.dirname(whole)):
            raise _error(errno.ENOENT, os.fsdecode(path))
        self._is_used = True
        for folder in reversed(Path(mirror).parents):
            if not _exists(str(folder)):
                _mkdir(folder)
        if os.path.isdir(whole):
            _mkdir(mirror)
        elif os.path.isfile(whole):
            with _open(whole, "rb") as old, _open(mirror, "wb") as new:
                new.write(old.read() if keep else b"")
            _chmod(mirror, os.stat(whole, follow_symlinks=True).st_mode | 0o600)
        return mirror

    def _open(self, real: Callable[..., Any], file: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("opener") is None:
            file = self._to_write(file, "w" not in mode) if set(mode) & set("wax+") else self._to_read(file)
        return real(file, mode, *args, **kwargs)

    def _open_descriptor(self, real: Callable[..., Any], path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("dir_fd") is None:
            path = self._to_write(path) if flags & _WRITING else self._to_read(path)
        return real(path, flags, *args, **kwargs)

    def _look(self, real: Callable[..., Any], path: Any = ".", *args: Any, **kwargs: Any) -> Any:
        return real(path if kwargs.get("dir_fd") is not None else self._to_read(path), *args, **kwargs)

    def _change(self, real: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> Any:
        return real(path if kwargs.get("dir_fd") is not None else self._to_write(path), *args, **kwargs)

    def _list(self, real: Callable[..., Any], path: Any = None) -> Any:
        names = real(self._to_read(path := os.curdir if path is None else path))
        if not self._is_used or isinstance(path, bytes) or (whole := self._absolute(path)) is None:
            return names
        kept = [name for name in names if not self._is_gone(os.path.join(whole, name))]
        mirror = self._mirror(whole)
        return list(dict.fromkeys([*kept, *(_listdir(mirror) if _exists(mirror) else ())]))

    def _remove(self, real: Callable[..., Any], path: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("dir_fd") is not None:
            real(path, *args, **kwargs)
            return
        real(mirror := self._to_write(path, keep=False), *args, **kwargs)
        if mirror is not path and _exists(whole := os.path.abspath(os.fsdecode(path))):
            self._removed.add(whole)

    def _move(self, real: Callable[..., Any], source: Any, target: Any, *args: Any, **kwargs: Any) -> None:
        if kwargs.get("src_dir_fd") is not None or kwargs.get("dst_dir_fd") is not None:
            real(source, target, *args, **kwargs)
            return
        old, new = self._to_write(source), self._to_write(target, keep=False)
        if old is not source and os.path.isdir(source) and _exists(os.path.abspath(os.fsdecode(source))):
            # `shutil.move` then copies it.
            raise _error(errno.EXDEV, os.fsdecode(source))
        real(old, new, *args, **kwargs)
        if old is not source and _exists(whole := os.path.abspath(os.fsdecode(source))):
            self._removed.add(whole)

    def _link(self, real: Callable[..., Any], source: Any, target: Any, *args: Any, **kwargs: Any) -> Any:
        """Writing through a link must not reach the file itself."""
        beside = os.path.dirname(os.path.abspath(target)) if real.__name__ == "symlink" else os.curdir
        if (mirror := self._to_write(target)) is not target and os.path.exists(whole := os.path.join(beside, source)):
            source = self._to_write(whole)
        return real(source, mirror, *args, **kwargs)

    def _connect(self, real: Callable[..., Any], database: Any, *args: Any, **kwargs: Any) -> Any:
        name = os.fsdecode(database)
        if name.startswith("file:") and kwargs.get("uri") and "memory" not in name:
            path, mark, query = name.removeprefix("file:").partition("?")
            database = f"file:{self._to_write(path)}{mark}{query}"
        elif name and "memory" not in name.partition("?")[2] and ":memory:" not in name:
            database = self._to_write(database)
        return real(database, *args, **kwargs)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        rules: list[tuple[Any, str, Callable[..., Any]]] = [
            (builtins, "open", self._open),
            (io, "open", self._open),
            (os, "open", self._open_descriptor),
            (os, "listdir", self._list),
            (os, "stat lstat access scandir", self._look),
            (os, "mkdir chmod utime truncate", self._change),
            (os, "remove unlink rmdir", self._remove),
            (shutil, "rmtree", self._remove),
            (os, "rename replace", self._move),
            (os, "link symlink", self._link),
            (sqlite3, "connect", self._connect),
            (sys.modules["sqlite3.dbapi2"], "connect", self._connect),
        ]
        with contextlib.ExitStack() as stack:
            for module, names, rule in rules:
                for name in names.split():
                    real = getattr(module, name)
                    stack.enter_context(patched(module, name, _standing_in_for(real, rule)))
            yield


def _standing_in_for(real: Callable[..., Any], rule: Callable[..., Any]) -> Callable[..., Any]:
    """Not a function, which a class that keeps it would bind. It keeps the real one's names."""
    stand_in = functools.update_wrapper(functools.partial(rule, real), real, updated=())
    for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
        supported.update([stand_in] if real in supported else [])
    return standing_for(real, stand_in)  # type: ignore[no-any-return]
