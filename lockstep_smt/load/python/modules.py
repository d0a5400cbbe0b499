"""Import a project's files and modules, and run its code."""

import contextlib
import hashlib
import importlib
import importlib.util
import inspect
import os
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from lockstep_smt.load.repository.notebooks import SUFFIX, source_of
from lockstep_smt.load.repository.projects import import_root, is_users, provides, search_path, shown_path
from lockstep_smt.load.secrets.env_sources import recording
from lockstep_smt.load.secrets.held_output import held_output
from lockstep_smt.load.secrets.redaction import redacted_text
from lockstep_smt.load.stopping.detours import code_for
from lockstep_smt.load.stopping.starts import Start, Stopped, TooLate, stopping_starts
from lockstep_smt.support.errors import InputError, Undecided, did_you_mean

# A file runs once while its content stays the same, so that its functions and classes keep their identity.
_files: dict[Path, tuple[bytes, ModuleType]] = {}
# The top-level modules that were found in users' folders, and the folder of each.
local_modules: dict[str, Path] = {}
_START = "__lockstep_smt_start__"


def load_module(reference: str, base_dir: Path) -> ModuleType:
    """Import `file.py`, relative to `base_dir`, or `package.module`, which is also looked for there.

    If the import would start a graph, it is the module as far as it got: see `start_in`.
    """
    if reference.endswith((".py", SUFFIX)):
        return _load_file(reference, base_dir)
    if not all(part.isidentifier() for part in reference.split(".")):
        raise InputError(f"{reference!r} is neither a .py file nor the name of a module")
    folder = Path(os.path.realpath(base_dir))
    try:
        with _importing(reference, folder, folder / "src", *search_path(folder)):
            return importlib.import_module(reference)
    except Stopped as stop:
        return _unfinished(stop, stop.start.modules.get(reference))


def start_in(module: Any) -> Start | None:
    """What stopped the module's import."""
    return vars(module).get(_START) if isinstance(module, ModuleType) else None


def _unfinished(stop: Stopped, module: ModuleType | None) -> ModuleType:
    if module is None:
        raise stop
    # Python has dropped the modules that were interrupted, but their classes and annotations are looked up there.
    for name, each in stop.start.modules.items():
        if name not in sys.modules or each is module:
            sys.modules[name] = each
            vars(each)[_START] = stop.start
            package, _, child = name.rpartition(".")
            if package in stop.start.modules:
                vars(stop.start.modules[package]).setdefault(child, each)
    return module


def attribute_of(holder: Any, name: str, complaint: str) -> Any:
    try:
        return getattr(holder, name)
    except AttributeError:
        if start := start_in(holder):
            raise TooLate(start, complaint) from None
        raise InputError(complaint + did_you_mean(name, dir(holder))) from None


@contextlib.contextmanager
def running(complaint: str) -> Iterator[None]:
    """Run a user's code with its prints on stderr. A failure becomes an InputError that has it as its cause.

    Raises Stopped, also an InputError, where the code would start a graph.
    """
    # Checking a project should leave nothing behind in it.
    dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with (
            held_output(),
            contextlib.chdir(os.curdir),
            recording(),
            stopping_starts(complaint),
        ):
            yield
    except (InputError, Undecided):
        raise
    except (Exception, SystemExit) as error:
        raise _failure(complaint, error) from error
    finally:
        sys.dont_write_bytecode = dont_write_bytecode


def forget(names: Iterable[str]) -> None:
    """Have these modules run again when they are next imported."""
    gone = [sys.modules.pop(name, None) for name in names]
    for path in [path for path, (_, module) in _files.items() if module in gone]:
        del _files[path]


def _load_file(reference: str, base_dir: Path) -> ModuleType:
    try:
        path = Path(os.path.realpath(base_dir / reference))
        source = source_of(path)
    except (OSError, ValueError) as error:
        reason = (getattr(error, "strerror", None) or str(error)).lower()
        raise InputError(f"cannot read {reference!r} from {base_dir}: {reason}") from None
    if path in _files and _files[path][0] == source:
        return _files[path][1]
    root = import_root(path)
    packages = list(path.parent.relative_to(root).parts)
    # Beside `agent/agent.py`, the name `agent` must still mean the folder.
    beside = [] if packages and provides(path.parent, packages[0]) else [path.parent]
    try:
        with _importing(reference, root, *beside, *search_path(path.parent)):
            module = None if path in _files else _import_by_name(path, root, packages)
            module = module or _run(path, source, ".".join(packages))
    except Stopped as stop:
        modules = reversed(list(stop.start.modules.values()))
        module = _unfinished(
            stop, next((m for m in modules if getattr(m, "__dict__", {}).get("__file__") == str(path)), None)
        )
    _files[path] = source, module
    return module


def _import_by_name(path: Path, root: Path, packages: list[str]) -> ModuleType | None:
    """Import the file as its neighbours would, so that they share its classes. None if its name is taken."""
    parts = packages if path.stem == "__init__" else [*packages, path.stem]
    if not parts or path.suffix != ".py" or not all(part.isidentifier() for part in parts):
        return None
    if parts[0] in sys.stdlib_module_names or parts[0] == "__main__":
        return None
    if parts[0] in sys.modules:
        spec = getattr(sys.modules[parts[0]], "__spec__", None)
    else:
        spec = importlib.util.find_spec(parts[0])
    origin = spec and next(iter(spec.submodule_search_locations or [spec.origin]), None)
    if origin is None or Path(os.path.realpath(origin)) != (root / parts[0] if packages else path):
        return None
    module = importlib.import_module(".".join(parts))
    # A folder named like a namespace package joins it.
    return module if os.path.realpath(vars(module).get("__file__") or path) == str(path) else None


def _run(path: Path, source: bytes, package: str) -> ModuleType:
    name = "_" + re.sub(r"\W", "_", path.stem) + "_" + hashlib.sha256(os.fsencode(path)).hexdigest()[:8]
    module = sys.modules[name] = ModuleType(name)
    module.__file__, module.__package__ = str(path), package
    if path.suffix == SUFFIX:
        vars(module)["display"] = lambda *_, **__: None
    try:
        if inspect.iscoroutine(awaiting := eval(code_for(str(path), source), vars(module))):
            import asyncio

            asyncio.run(awaiting)
    except BaseException:
        del sys.modules[name]
        raise
    return module


@contextlib.contextmanager
def _importing(reference: str, *folders: Path) -> Iterator[None]:
    """Run a user's imports with their folders first on the path, and with their prints on stderr."""
    _forget_namesakes(folders)
    known = set(sys.modules)
    entries = [str(folder) for folder in dict.fromkeys(folders)]
    sys.path[:0] = entries
    importlib.invalidate_caches()
    try:
        with running(f"cannot import {reference}"):
            yield
    finally:
        # The folders stay for imports made at call time, but last, where they shadow nothing.
        for entry in entries:
            if entry in sys.path:
                sys.path.remove(entry)
            if entry not in sys.path:
                sys.path.append(entry)
        for name in sys.modules.keys() - known:
            for folder in folders:
                if "." not in name and provides(folder, name) and _is_from(sys.modules[name], folder):
                    local_modules[name] = folder


def _is_from(module: ModuleType, folder: Path) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    return any(Path(place).parent == folder for place in places)


def _forget_namesakes(folders: tuple[Path, ...]) -> None:
    """Two projects can each have a `reducers` module, and each must get its own."""
    for name, home in list(local_modules.items()):
        if home not in folders and any(provides(folder, name) for folder in folders):
            del local_modules[name]
            for loaded in [loaded for loaded in sys.modules.copy() if loaded.partition(".")[0] == name]:
                del sys.modules[loaded]


def _failure(complaint: str, error: BaseException) -> InputError:
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        return InputError(f"{shown_path(error.filename)}:{error.lineno}: {complaint}: SyntaxError: {error.msg}")
    frames = list(traceback.extract_tb(error.__traceback__))
    frames = [f for f in frames if is_users(f.filename)] or [f for f in frames if f.name == "<module>"]
    place = f"{shown_path(frames[-1].filename)}:{frames[-1].lineno}: " if frames else ""
    cause = f"it calls exit({error.code!r})" if isinstance(error, SystemExit) else f"{type(error).__name__}: {error}"
    return InputError(f"{place}{complaint}: {redacted_text(cause)}")
