"""A langgraph.json, read as LangGraph's server reads it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from lockstep_smt.load.references import split_reference
from lockstep_smt.load.repository.projects import MANIFEST, folders_above, search_path, shown_path
from lockstep_smt.support.documents import parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import read_text
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import in_file

_JAVASCRIPT = (".ts", ".mts", ".cts", ".tsx", ".js", ".mjs", ".cjs", ".jsx")


@dataclass(frozen=True)
class Manifest:
    """Each of the `targets` resolves from the current folder. `env` is a file beside it, or the variables."""

    path: Path
    targets: tuple[str, ...]
    notes: tuple[str, ...]
    env: str | Mapping[str, object]

    def variables(self) -> dict[str, str]:
        """An env file that is missing, as it is from most checkouts, sets nothing."""
        if not isinstance(self.env, str):
            return {name: str(value) for name, value in self.env.items()}
        if not (file := self.path.parent / self.env).is_file():
            return {}
        import io

        from dotenv import dotenv_values

        found = dotenv_values(stream=io.StringIO(read_text(shown_path(file)).text, newline=None))
        return {name: value for name, value in found.items() if value is not None}


def read_manifest(path: str) -> Manifest:
    data = parse(read_text(path), "json")
    graphs = data.get("graphs") if isinstance(data, dict) else None
    if not isinstance(graphs, dict) or not graphs:
        raise InputError(f'{path}: it lists no graphs; expected {{"graphs": {{"name": "./file.py:graph"}}}}')
    with in_file(path):
        found = {name: _target(name, entry, Path(path).parent) for name, entry in graphs.items()}
        if not isinstance(env := data.get("env") or {}, str | dict):
            raise Misfit("expected the path of an env file, or an object of variables", "env")
    skipped = (name for name, target in found.items() if target is None)
    notes = tuple(f"{path}: the graph {name!r} is JavaScript, so it was skipped" for name in skipped)
    return Manifest(Path(path), tuple(dict.fromkeys(filter(None, found.values()))), notes, env)


def manifest_above(folder: Path) -> Manifest | None:
    """The nearest one that can be read."""
    for path in (parent / MANIFEST for parent in folders_above(folder)):
        try:
            return read_manifest(shown_path(path))
        except InputError:
            continue
    return None


def _target(name: str, entry: object, folder: Path) -> str | None:
    reference = entry.get("path") if isinstance(entry, dict) else entry
    source, attributes, _ = split_reference(reference) if isinstance(reference, str) else ("", "", "")
    if source.endswith(_JAVASCRIPT):
        return None
    if not attributes:
        raise Misfit('expected "file.py:name", "module:name" or {"path": ...}', "graphs", name)
    if source.endswith(".py"):
        source = os.path.normpath(folder / source)
    elif not all(part.isidentifier() for part in source.split(".")):
        raise Misfit(f"{source!r} is neither Python nor JavaScript", "graphs", name)
    else:
        source = _file_of(source, folder) or source
    return f"{Path(source).as_posix()}:{attributes}"


def _file_of(module: str, folder: Path) -> str | None:
    """A module's name would be looked for from the current folder, which need not be the project's."""
    for base in (folder, folder / "src", *search_path(folder)):
        stem = base.joinpath(*module.split("."))
        for file in (stem / "__init__.py", stem.with_suffix(".py")):
            if file.is_file():
                return str(file) if folder.is_absolute() else os.path.relpath(file)
    return None
