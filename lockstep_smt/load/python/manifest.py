"""Read the graphs that a langgraph.json lists."""

import os
from pathlib import Path

from lockstep_smt.load.python.projects import search_path
from lockstep_smt.load.references import split_reference
from lockstep_smt.support.documents import parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import read_text
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import in_file


def targets_in(manifest: str) -> list[str]:
    """Each one resolves from the current folder."""
    data = parse(read_text(manifest), "json")
    graphs = data.get("graphs") if isinstance(data, dict) else None
    if not isinstance(graphs, dict) or not graphs:
        raise InputError(f'{manifest}: it lists no graphs; expected {{"graphs": {{"name": "./file.py:graph"}}}}')
    with in_file(manifest):
        return list(dict.fromkeys(_target(name, entry, Path(manifest).parent) for name, entry in graphs.items()))


def _target(name: str, entry: object, folder: Path) -> str:
    reference = entry.get("path") if isinstance(entry, dict) else entry
    source, attributes, _ = split_reference(reference) if isinstance(reference, str) else ("", "", "")
    if not attributes:
        raise Misfit('expected "file.py:name", "module:name" or {"path": ...}', "graphs", name)
    if source.endswith(".py"):
        source = os.path.normpath(folder / source)
    elif not all(part.isidentifier() for part in source.split(".")):
        raise Misfit(f"{source!r} is not Python, and only Python graphs can be checked", "graphs", name)
    elif not folder.samefile(os.curdir):
        source = _file_of(source, folder) or source
    return f"{Path(source).as_posix()}:{attributes}"


def _file_of(module: str, folder: Path) -> str | None:
    """A module's name would be looked for from the current folder, which is not the project's."""
    for base in (folder, folder / "src", *search_path(folder)):
        stem = base.joinpath(*module.split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return str(file) if folder.is_absolute() else os.path.relpath(file)
    return None
