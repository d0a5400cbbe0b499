"""The functions, classes and variables that a graph's nodes use, followed by name from file to file."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from lockstep_smt.load.discovery.scopes import Scope, Source, last_name
from lockstep_smt.notation.source import FunctionNode, local_names

_DEFINITION = re.compile(rb"(?m)^(?:(?:async +)?def +|class +)(\w+)|^(\w+) *(?::[^=\n]+)?=[^=]")
Use = tuple[Path, str]


class NodeCode:
    """`source_of` parses a file on demand, and gives None if it cannot."""

    def __init__(self, contents: Mapping[Path, bytes], source_of: Callable[[Path], Source | None]) -> None:
        self._source_of = source_of
        self._homes: dict[str, list[Path]] = {}
        for file, content in contents.items():
            for name in {(found[1] or found[2]).decode() for found in _DEFINITION.finditer(content)}:
                self._homes.setdefault(name, []).append(file)

    def used_by(self, file: Path, scope: Scope) -> set[Use]:
        """Each with its file. A class stands for all its methods, and a method is known by its dotted name."""
        seen: set[Use] = set()
        pending = list(self._named(file, scope.source, scope.task_arguments, scope.path[:-1]))
        for use in pending:
            if use not in seen and (source := self._source_of(use[0])) is not None:
                seen.add(use)
                for node, owner in _definitions(source, use[1]):
                    pending += self._named(use[0], source, [node], owner)
        return seen

    def _named(self, file: Path, source: Source, roots: list[ast.AST], owner: tuple[str, ...]) -> Iterator[Use]:
        own = {name for root in roots if isinstance(root, FunctionNode) for name in _variables(root)}
        for node in (node for root in roots for node in ast.walk(root) if getattr(node, "id", None) not in own):
            holder, name = last_name(getattr(node, "value", None)), last_name(node)
            if isinstance(node, ast.Attribute) and holder in ("self", "cls") and owner:
                yield file, ".".join((*owner, name))
            elif isinstance(node, ast.Attribute) and (module := source.imported(holder)):
                yield from ((home, name) for home in self._homes.get(name, ()) if _may_be(home, module))
            elif isinstance(node, ast.Name) and (path := source.imported(name)):
                module, _, name = path.rpartition(".")
                homes = self._homes.get(name, [])
                yield from (
                    (home, name) for home in [h for h in homes if _may_be(h, module)] or homes[:1] * (len(homes) == 1)
                )
            elif isinstance(node, ast.Name):
                yield file, name


def _variables(function: FunctionNode) -> set[str]:
    """Its own names, apart from those that it imports."""
    imported = {each.asname or each.name for each in ast.walk(function) if isinstance(each, ast.alias)}
    return set(local_names(function)) - imported


def _may_be(file: Path, module: str) -> bool:
    return module.rpartition(".")[2] in (file.stem, file.parent.name)


def _definitions(source: Source, name: str) -> Iterator[tuple[ast.AST, tuple[str, ...]]]:
    *owner, last = name.split(".")
    for scope in source.scopes:
        if scope.path and name in (scope.name, scope.path[0]):
            yield scope.node, scope.path[:-1]
        elif list(scope.path[:-1]) == owner and bool(scope.path) == bool(owner):
            yield from ((value, tuple(owner)) for target, value in scope.assignments if last_name(target) == last)
