"""The layout of a user's project: where its imports start from, and which modules are its own."""

import ast
import contextlib
import itertools
import json
import os
import re
import sys
import sysconfig
import tomllib
import traceback
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.load.repository.notebooks import source_of
from lockstep_smt.notation.source import statements_in, syntax_tree
from lockstep_smt.support.errors import InputError

MANIFEST = "langgraph.json"
_MARKERS = (MANIFEST, "pyproject.toml", "setup.py", "requirements.txt", ".git")
_STANDARD_LIBRARY = (os.path.join(sysconfig.get_path("stdlib"), ""), "<frozen ")
_THIS_TOOL = os.path.join(Path(__file__).parents[2], "")
_MAX_FOLDERS_SEARCHED = 5_000


def is_standard(file: str) -> bool:
    return file.startswith(_STANDARD_LIBRARY) and not _is_third_party(file)


def is_users(file: str | None) -> bool:
    """Whether a source file is neither Python's, nor an installed package's, nor this tool's."""
    return file is not None and not (_is_third_party(file) or file.startswith((*_STANDARD_LIBRARY, _THIS_TOOL, "<")))


def is_called_by_users() -> bool:
    """Whether the nearest code on the stack, apart from Python's and this tool's, is the project's."""
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
    return is_users(next((file for file in files if not (is_standard(file) or file.startswith(_THIS_TOOL))), None))


def _is_third_party(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file


def shown_path(file: str | Path) -> str:
    """Relative to the current folder if it is inside it, so that reports are the same in every checkout."""
    return os.path.abspath(file).removeprefix(os.path.join(os.getcwd(), ""))


def folders_above(folder: Path) -> Iterator[Path]:
    """The folder and its parents, as far as the top of its repository."""
    folder = Path(os.path.realpath(folder))
    for parent in (folder, *folder.parents):
        yield parent
        if os.path.exists(parent / ".git"):
            return


def project_roots(folder: Path) -> list[Path]:
    """Nearest first. A repository can have a project inside another."""
    return [parent for parent in folders_above(folder) if any(os.path.exists(parent / name) for name in _MARKERS)]


def search_path(folder: Path) -> list[Path]:
    """The folders that imports may start from, for code in this one."""
    found = []
    for root in project_roots(folder):
        for base in (root, *_local_dependencies(root)):
            found += [base, base / "src"]
    return [path for path in dict.fromkeys(found) if os.path.isdir(path)]


def import_root(file: Path) -> Path:
    """The folder that the file's dotted name starts from. Its imports show that where `__init__.py` is missing."""
    root = file.parent
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root = root.parent
    absolute, levels = _imports_of(file)
    packages = list(itertools.takewhile(lambda folder: folder.name.isidentifier(), file.parents))
    for package in packages:
        for name, child in absolute:
            if (
                name == package.name
                and name != "langgraph"
                and provides(package, child)
                and not provides(package / name, child)
            ):
                return package.parent
    needed = packages[levels - 1].parent if 0 < levels <= len(packages) else root
    return needed if root.is_relative_to(needed) else root


def provides(folder: Path, name: str) -> bool:
    return os.path.isfile(folder / f"{name}.py") or os.path.isdir(folder / name)


def own_module(importer: Path, module: str, names: Sequence[str]) -> Path | None:
    """The project's file or folder that a failed `from module import names` may well have meant."""
    top, _, rest = module.partition(".")
    roots = project_roots(importer.parent) or [import_root(importer)]
    # `python-dotenv` is imported as `dotenv`, so a distribution counts by its whole name and by each word.
    if any(top.lower() in (name, *name.split("_")) for name in dependencies_of(importer.parent)):
        return None
    for folder, children, files in itertools.islice(os.walk(roots[-1]), _MAX_FOLDERS_SEARCHED):
        children[:] = sorted(name for name in children if may_hold_source(Path(folder, name)))
        package, file = Path(folder, top), Path(folder, f"{top}.py")
        if top in children and (provides(package, rest.partition(".")[0]) if rest else any(package.glob("*.py"))):
            return package
        if file.name in files and not rest and file != importer:
            with contextlib.suppress(OSError):
                if all(name == "*" or name.encode() in file.read_bytes() for name in names):
                    return file
    return None


def dependencies_of(folder: Path) -> set[str]:
    """The distributions that the projects around the folder list."""
    lines: list[str] = []
    for root in project_roots(folder):
        listed = _project_table(root).get("dependencies")
        lines += map(str, listed) if isinstance(listed, list) else ()
        with contextlib.suppress(OSError, ValueError):
            lines += (root / "requirements.txt").read_text("utf-8").splitlines()
    return {found[0].lower().replace("-", "_") for line in lines if (found := re.match(r"\w[\w-]*", line))}


def newer_python_needed(folder: Path) -> str | None:
    """The project's `requires-python`, if this interpreter is too old for it."""
    for root in project_roots(folder):
        wanted = str(_project_table(root).get("requires-python"))
        if (least := re.search(r"(?:>=|~=|==)\s*3\.(\d+)", wanted)) and int(least[1]) > sys.version_info.minor:
            return wanted
    return None


def may_hold_source(folder: Path) -> bool:
    hidden = folder.name.startswith(".") or folder.name in ("node_modules", "site-packages", "__pycache__")
    return not hidden and not any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta"))


def _imports_of(file: Path) -> tuple[set[tuple[str, str]], int]:
    """The first two parts of each absolute import, and how far up the relative ones reach."""
    try:
        source_of(file)  # A notebook's code is then in `linecache`.
        nodes = list(statements_in(syntax_tree(str(file))))
    except (InputError, OSError, RecursionError):
        return set(), 0
    names, levels = [], 0
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            levels = max(levels, node.level)
            names += [f"{node.module}.{alias.name}" for alias in node.names if not node.level]
    return {(parts[0], parts[1]) for name in names if len(parts := name.split(".")) > 1}, levels


def _local_dependencies(root: Path) -> list[Path]:
    try:
        listed = json.loads((root / MANIFEST).read_bytes())["dependencies"]
        return [Path(os.path.realpath(root / entry)) for entry in listed if os.path.isdir(root / entry)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return []


def _project_table(root: Path) -> dict[str, Any]:
    try:
        return dict(tomllib.loads((root / "pyproject.toml").read_text("utf-8"))["project"])
    except (OSError, ValueError, LookupError, TypeError):
        return {}


def module_files() -> dict[str, object]:
    """The `__file__` of each loaded module, which may be missing or no string."""
    # A thread of the project may be importing, and only `copy` reads the modules in one step.
    return {name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.copy().items()}


def own_modules() -> set[str]:
    """The project's modules that are loaded, with the packages above them, which may have no file of their own."""
    files = module_files()
    tops = {name.partition(".")[0] for name, file in files.items() if isinstance(file, str) and is_users(file)}
    return {name for name in files if name.partition(".")[0] in tops}


def project_prefixes(folder: Path) -> tuple[str, ...]:
    """What the paths of the project's files start with: the current folder, this one, and its outermost root."""
    return tuple(os.path.join(each, "") for each in (Path.cwd(), folder.resolve(), *project_roots(folder)[-1:]))
