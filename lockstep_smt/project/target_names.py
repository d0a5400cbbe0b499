"""Spell a target so that it names the same graph from any folder."""

import os
from pathlib import Path

from lockstep_smt.load.python.loading import is_python_target
from lockstep_smt.load.python.objects import split_reference
from lockstep_smt.support.errors import InputError


def _split(target: str) -> tuple[str, str]:
    """The path and what follows it. A module's name and stdin have no path."""
    if target == "-":
        return "", target
    source = split_reference(target)[0] if is_python_target(target) else target
    if source.endswith((".py", ".json")) or not is_python_target(target):
        return source, target[len(source) :]
    return "", target


def absolute(target: str, folder: str | Path = ".") -> str:
    if "\0" in target:
        raise InputError(f"{target!r} cannot name a target: it has a NUL character")
    path, rest = _split(target)
    return (os.path.realpath(os.path.join(folder, path)) if path else "") + rest


def relative(target: str, folder: str | Path = ".") -> str:
    path, rest = _split(target)
    return (Path(os.path.relpath(os.path.realpath(path), os.path.realpath(folder))).as_posix() if path else "") + rest
