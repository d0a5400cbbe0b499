"""What a user names on the command line, parsed once."""

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from lockstep_smt.load.references import split_reference
from lockstep_smt.load.repository.manifest import read_manifest
from lockstep_smt.load.repository.notebooks import SUFFIX
from lockstep_smt.load.repository.projects import MANIFEST
from lockstep_smt.project.settings import Config, config_for
from lockstep_smt.support.errors import InputError

_SPEC_SUFFIXES = (".json", ".yaml", ".yml", ".toml")
STDIN = "-"


@dataclass(frozen=True)
class Target:
    """`source` is a path, or a module's name. `attributes` lead from there to a graph, and `channel` to its reducer."""

    text: str
    kind: Literal["spec", "manifest", "folder", "notebook", "file", "module"]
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
        if os.path.isdir(text) or text.endswith(SUFFIX):
            return cls(text, "folder" if os.path.isdir(text) else "notebook", text)
        source, attributes, channel = split_reference(text)
        if source.endswith((".py", SUFFIX)) and (source == text or not os.path.isfile(text)):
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
        if self.kind == "folder":
            return Path(self.source)
        return Path.cwd() if self.kind in ("spec", "module") else Path(self.source).parent

    @property
    def is_searched(self) -> bool:
        return self.kind in ("folder", "notebook")

    @property
    def arguments(self) -> Mapping[str, Any]:
        """What the settings give to its factory."""
        home, given = Path(self.config.file).parent, self.config.arguments
        return next((given[name] for name in given if Target.parse(name).absolute(home) == self.absolute()), {})

    @functools.cached_property
    def config(self) -> Config:
        return config_for(self.folder)

    def graphs(self) -> "list[Target]":
        """Those that a langgraph.json lists, or that a search finds. Any other target stands for itself."""
        if self.is_searched:
            from lockstep_smt.load.discovery.survey import survey

            return list(map(Target.parse, survey(self.source).likely()))
        if self.kind != "manifest":
            return [self]
        if not (manifest := read_manifest(self.text)).targets:
            raise InputError(f"{self}: it lists only JavaScript graphs, and only Python can be checked")
        return list(map(Target.parse, manifest.targets))

    def only_factory(self) -> "Target | None":
        """The function or class that builds the graph of a file whose variables hold none."""
        from lockstep_smt.load.discovery.candidates import candidates_in

        found = candidates_in([Path(self.source)])[0] if self.kind == "file" and not self.attributes else []
        names = [f"{self.source}:{each.name}" for each in found if not each.inner]
        if len(names) > 1:
            raise InputError(f"{self} builds several graphs; name one: {', '.join(names)}")
        return Target.parse(names[0]) if names else None

    def too_slow_to_load(self) -> InputError:
        advice = "if it does finish, raise load_timeout under [tool.lockstep-smt] in pyproject.toml"
        return InputError(f"cannot load {self}: it took more than {self.config.load_timeout:g} s; {advice}")

    def only_graph(self) -> "Target":
        first, *others = graphs = self.graphs()
        if others:
            raise InputError(f"{self} has several graphs; name one: {', '.join(map(str, graphs))}")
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
    """A project that has a langgraph.json has said which its graphs are."""
    return Target.parse(MANIFEST if os.path.isfile(MANIFEST) else os.curdir)
