"""What a user names on the command line, parsed once."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lockstep_smt.load.python.manifest import targets_in
from lockstep_smt.load.python.projects import MANIFEST
from lockstep_smt.load.references import split_reference
from lockstep_smt.project.settings import Config, config_for
from lockstep_smt.support.errors import InputError

_SPEC_SUFFIXES = (".json", ".yaml", ".yml", ".toml")
STDIN = "-"


@dataclass(frozen=True)
class Target:
    """`source` is a path, or a module's name. `attributes` lead from there to a graph, and `channel` to its reducer."""

    text: str
    kind: Literal["spec", "manifest", "file", "module"]
    source: str
    attributes: str = ""
    channel: str = ""

    @classmethod
    def parse(cls, named: "str | os.PathLike[str] | Target") -> "Target":
        if isinstance(named, Target):
            return named
        if "\0" in (text := os.fspath(named)):
            raise InputError(f"{text!r} cannot name a target: it has a NUL character")
        if re.fullmatch(r"langgraph(\.[\w-]+)?\.json", os.path.basename(text)):
            return cls(text, "manifest", text)
        source, attributes, channel = split_reference(text)
        if source.endswith(".py") and (source == text or not os.path.isfile(text)):
            return cls(text, "file", source, attributes, channel)
        dotted = bool(attributes) and all(part.isidentifier() for part in source.split("."))
        if dotted and not text.lower().endswith(_SPEC_SUFFIXES) and not os.path.isfile(text):
            return cls(text, "module", source, attributes, channel)
        return cls(text, "spec", text)

    def __str__(self) -> str:
        return self.text

    @property
    def is_python(self) -> bool:
        return self.kind != "spec"

    @property
    def folder(self) -> Path:
        return Path(self.source).parent if self.kind in ("file", "manifest") else Path.cwd()

    @functools.cached_property
    def config(self) -> Config:
        return config_for(self.folder)

    def graphs(self) -> "list[Target]":
        """Those that a langgraph.json lists. Any other target stands for itself."""
        return list(map(Target.parse, targets_in(self.text))) if self.kind == "manifest" else [self]

    def only_graph(self) -> "Target":
        first, *others = graphs = self.graphs()
        if others:
            raise InputError(f"{self} lists several graphs; name one: {', '.join(map(str, graphs))}")
        return first

    def _with_path(self, path: str) -> str:
        has_path = self.kind != "module" and self.text != STDIN
        return path + self.text[len(self.source) :] if has_path else self.text

    def absolute(self, folder: str | Path = ".") -> str:
        """A spelling that names the same graph from any folder."""
        return self._with_path(os.path.realpath(os.path.join(folder, self.source)))

    def relative(self, folder: str | Path = ".") -> str:
        path = os.path.relpath(os.path.realpath(self.source), os.path.realpath(folder))
        return self._with_path(Path(path).as_posix())


def default_target() -> Target:
    if not os.path.isfile(MANIFEST):
        raise InputError(f"there is no {MANIFEST} in this folder; name a target, such as spec.json or agent.py:graph")
    return Target.parse(MANIFEST)
