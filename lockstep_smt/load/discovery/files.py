"""The files of a folder that may hold a project's graphs."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from lockstep_smt.load.repository.projects import MANIFEST, folders_above, may_hold_source

_TEST_FOLDERS = ("test", "tests", "__tests__")
_TEST_FILE = re.compile(r"test_.*|.*_tests?\.py|conftest\.py|tests?\.py")
_Rules = list[tuple[Path, GitIgnoreSpec]]


def source_files(folder: Path) -> Iterator[Path]:
    """Python files, notebooks and manifests, in name order. Tests, environments and what git ignores are left out."""
    top = Path(os.path.realpath(folder))
    above = list(folders_above(top))
    rules = [rule for parent in reversed(above[1:] if (above[-1] / ".git").exists() else []) for rule in _rules(parent)]
    # A folder that is named is wanted, even if it is ignored itself.
    rules = [rule for rule in rules if not _is_ignored([rule], top, True)]
    yield from (folder / file.relative_to(top) for file in _walk(top, rules))


def _rules(folder: Path) -> _Rules:
    texts = (file.read_bytes() for file in (folder / ".git/info/exclude", folder / ".gitignore") if file.is_file())
    found: list[Any] = []
    for line in (line for text in texts for line in text.decode("utf-8-sig", "replace").splitlines()):
        try:
            found += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:  # Git passes over a pattern that it cannot read.
            continue
    return [(folder, GitIgnoreSpec(found))] if found else []


def _is_ignored(rules: _Rules, path: Path, is_folder: bool) -> bool:
    for home, spec in reversed(rules):
        if (ignored := spec.check_file(path.relative_to(home).as_posix() + "/" * is_folder).include) is not None:
            return ignored
    return False


def _walk(folder: Path, rules: _Rules) -> Iterator[Path]:
    try:
        rules, entries = [*rules, *_rules(folder)], sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return
    for entry in (entry for entry in entries if entry.name.endswith((".py", ".ipynb")) or entry.name == MANIFEST):
        if entry.is_file() and not _TEST_FILE.fullmatch(entry.name) and not _is_ignored(rules, Path(entry), False):
            yield Path(entry)
    for path in (Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)):
        if path.name not in _TEST_FOLDERS and may_hold_source(path) and not _is_ignored(rules, path, True):
            yield from _walk(path, rules)
