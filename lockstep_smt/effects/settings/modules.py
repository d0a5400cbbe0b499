"""The project's loaded modules, and which of them import each other."""

import ast
import contextlib
import functools
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lockstep_smt.load.repository.projects import import_root, is_users, may_hold_source, module_files
from lockstep_smt.notation.source import statements_in, syntax_tree

_MOST_FOLDERS = 5_000
_TEST_MODULE = re.compile(r"(^|\.)(tests?\.|(test_\w*|\w*_test|conftest)$)")


class Modules:
    def __init__(self) -> None:
        self.files = {name: file for name, file in module_files().items() if isinstance(file, str) and is_users(file)}
        self._names = {file: name for name, file in self.files.items() if name != "__main__"}

    def absolute(self, node: ast.ImportFrom, file: str) -> str:
        name = self._names.get(file, "")
        package = name if file.endswith("__init__.py") else name.rpartition(".")[0]
        with contextlib.suppress(ImportError):
            return importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        return node.module or ""

    def globals_of(self, file: str) -> dict[str, Any]:
        return getattr(sys.modules.get(self._names.get(file, "")), "__dict__", {})

    def is_package(self, name: str) -> bool:
        """A folder of the project's modules need have no file of its own."""
        return any(each.startswith(f"{name}.") for each in self.files)

    def is_the_projects(self, path: str) -> bool:
        return any(name.partition(".")[0] == path.partition(".")[0] for name in self._names.values())

    def around(self, file: str) -> list[str]:
        """The files that imports join to this one. Under pytest many tests import it, and none of them counts."""
        imports = {
            own: set(self._imported_by(own)) for name, own in self.files.items() if not _TEST_MODULE.search(name)
        }
        found = [file]
        for each in found:
            joined = {own for own, imported in imports.items() if each in imported}
            found += sorted((joined | (imports.get(each) or set(self._imported_by(each)))).difference(found))
        return found

    def callers_of(self, files: list[str]) -> list[str] | None:
        """The files beside and below these that import one, but were not loaded: a server that starts the graph.

        None if there are too many folders to search.
        """
        stems = {Path(file).parent.name if file.endswith("__init__.py") else Path(file).stem for file in files}
        importing = re.compile(rf"^\s*(from|import) .*\b({'|'.join(map(re.escape, stems))})\b".encode(), re.MULTILINE)
        root, found = import_root(Path(files[0])), []
        for count, (folder, children, names) in enumerate(os.walk(root)):
            if count == _MOST_FOLDERS:
                return None
            children[:] = sorted(name for name in children if may_hold_source(Path(folder, name)))
            for file in (Path(folder, name) for name in sorted(names) if name.endswith(".py")):
                name = ".".join(file.relative_to(root).with_suffix("").parts)
                is_other = file.is_file() and not (str(file) in self._names or _TEST_MODULE.search(name))
                with contextlib.suppress(OSError, RecursionError, MemoryError):
                    if is_other and importing.search(file.read_bytes()):
                        self._names[str(file)] = name
                        found += [str(file)] * (not set(files).isdisjoint(self._imported_by(str(file))))
        return found

    def _imported_by(self, file: str) -> Iterator[str]:
        for node in _imports(syntax_tree(file)):
            home = [self.absolute(node, file)] if isinstance(node, ast.ImportFrom) else []
            for name in (*home, *(".".join([*home, alias.name]) for alias in node.names)):
                yield from [self.files[name]] if name in self.files else ()


@functools.lru_cache(maxsize=4096)
def _imports(tree: ast.Module) -> list[ast.Import | ast.ImportFrom]:
    return [node for node in statements_in(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
