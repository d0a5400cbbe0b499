"""Answer a project's failed imports of third-party code with stubs.

Stubs stay out of `sys.modules`, so that installed libraries which probe for an optional package do not find one.
"""

import ast
import builtins
import contextlib
import importlib
import sys
import types
import typing
from collections.abc import Container, Iterator, Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from langchain_core.runnables import RunnableConfig

from lockstep_smt.load.repository.projects import dependencies_of, is_users, own_module
from lockstep_smt.load.stubs.missing_keys import Placeholders
from lockstep_smt.load.stubs.stand_ins import Stub, Uses
from lockstep_smt.notation.source import statements_around, syntax_tree
from lockstep_smt.support.monkeypatch import patched, standing_for

# Missing modules whose names have a real home in something that LangGraph installs.
_MOVED = {
    "langchain_core.pydantic_v1": ("pydantic",),
    "langchain.pydantic_v1": ("pydantic",),
    "langchain.messages": ("langchain_core.messages",),
    "langchain.prompts": ("langchain_core.prompts",),
    "langchain.schema": ("langchain_core.messages", "langchain_core.documents"),
    "langchain.tools": ("langchain_core.tools",),
    "langchain.agents.tools": ("langchain_core.tools",),
    "langchain.docstore.document": ("langchain_core.documents",),
    "langchain.prompts.chat": ("langchain_core.prompts",),
    "langchain.schema.messages": ("langchain_core.messages",),
    "langchain.schema.output_parser": ("langchain_core.output_parsers",),
    "langchain.schema.runnable": ("langchain_core.runnables",),
    "langgraph.graph.graph": ("langgraph.graph", "langgraph.types"),
    "langgraph.pregel": ("langgraph.types",),
    "langgraph.constants": ("langgraph.types",),
    "langgraph.graph": ("langgraph.types",),
    "langgraph.prebuilt": ("langgraph.types",),
}


class MissingImports:
    def __init__(self, placeholders: Placeholders, uses: Uses) -> None:
        self.stubbed: set[str] = set()
        self._placeholders = placeholders
        self._modules: dict[str, Stub] = {}
        self._uses = uses
        self._import, self._import_module = builtins.__import__, importlib.import_module
        self._patches = contextlib.ExitStack()

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        with self._patches:
            self._patches.enter_context(patched(builtins, "__import__", standing_for(self._import, self._statement)))
            by_name = standing_for(self._import_module, self._by_name)
            self._patches.enter_context(patched(importlib, "import_module", by_name))
            yield

    def _statement(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Sequence[str] | None = (), level: int = 0
    ) -> Any:
        frame = sys._getframe(1)
        if (
            name == "typing"
            and is_users(frame.f_code.co_filename)
            and not all(hasattr(typing, n) for n in fromlist or () if n != "*")
        ):
            # The project is for a newer Python.
            name = "typing_extensions"
        if level or not is_users(frame.f_code.co_filename) or name.partition(".")[0] in sys.stdlib_module_names:
            return self._import(name, globals, locals, fromlist, level)
        if _is_hidden_by_a_subpackage(top := name.partition(".")[0], frame):
            self.stubbed.add(top)
            stub = self._stub(name)
            return stub if fromlist else self._stub(top)
        try:
            module = self._import(name, globals, locals, fromlist, level)
        except ModuleNotFoundError as error:
            if self._find_own(error, name, fromlist or (), frame):
                return self._import(name, globals, locals, fromlist, level)
            self._admit(error, name, frame)
            stub = self._stub(name)
            if fromlist and "*" in fromlist:
                vars(stub)["__all__"] = _never_bound(frame.f_code.co_filename, frame.f_globals)
            return stub if fromlist else sys.modules.get(top) or self._stub(top)
        if _is_its_own_namesake(module, name, frame):
            self.stubbed.add(name)
            return self._stub(name)
        if not fromlist or _is_own(module):
            return module
        absent = [part for part in fromlist if part != "*" and not _has(module, part)]
        if not absent or _is_optional(frame):
            return module
        self.stubbed.update(f"{name}.{part}" for part in absent)
        parts = self._working_parts(name)
        found = {part: getattr(module, part) for part in fromlist if part not in absent}
        found |= {part: parts[part] if part in parts else self._stub(f"{name}.{part}") for part in absent}
        return types.SimpleNamespace(**found)

    def _by_name(self, name: str, package: str | None = None) -> Any:
        frame = sys._getframe(1)
        try:
            return self._import_module(name, package)
        except ModuleNotFoundError as error:
            if not is_users(frame.f_code.co_filename) or name.partition(".")[0] in ("", *sys.stdlib_module_names):
                raise
            if self._find_own(error, name, (), frame):
                return self._import_module(name, package)
            self._admit(error, name, frame)
            return self._stub(name)

    def _find_own(self, error: ModuleNotFoundError, name: str, names: Sequence[str], frame: types.FrameType) -> bool:
        """The project's own module gets no stub: its folder goes on the path."""
        if error.name != name.partition(".")[0] or _is_optional(frame):
            return False
        if (own := own_module(Path(frame.f_code.co_filename), name, names)) is not None:
            sys.path.append(str(own.parent))
        return own is not None

    def _admit(self, error: ModuleNotFoundError, name: str, frame: types.FrameType) -> None:
        """Raises the error again unless a stub may stand in."""
        missing = error.name or ""
        if not f"{name}.".startswith(f"{missing}.") or (_is_optional(frame) and not _is_required(missing, frame)):
            raise error
        if "." in missing and _is_own(sys.modules.get(missing.rpartition(".")[0])):
            raise error
        self.stubbed.add(missing)

    def _stub(self, name: str) -> Stub:
        if name not in self._modules:
            stub = self._modules[name] = Stub(name, self._uses)
            # LangGraph gives a node its config only if the annotation is this very class, from wherever it came.
            vars(stub).update(self._working_parts(name), RunnableConfig=RunnableConfig)
            parent, _, child = name.rpartition(".")
            if parent in sys.modules:
                self._patches.enter_context(patched(sys.modules[parent], child, stub))
            elif parent:
                setattr(self._stub(parent), child, stub)
        return self._modules[name]

    def _working_parts(self, name: str) -> dict[str, Any]:
        if name == "pydantic_settings":
            return {"BaseSettings": self._placeholders.settings_class(), "SettingsConfigDict": dict}
        if name.startswith(("langchain.", "langchain_classic.")):
            from lockstep_smt.load.stubs.older_langchain import STAND_INS

            if parts := STAND_INS.get(name.partition(".")[2]):
                return parts
        homes = map(self._import_module, _MOVED.get(name, ()))
        return {part: getattr(home, part) for home in homes for part in home.__all__ if _has(home, part)}


def _is_its_own_namesake(module: Any, name: str, frame: types.FrameType) -> bool:
    """`redis.py` in a package means the library when it imports `redis`, though its own folder is on the path."""
    return "." not in name and getattr(module, "__file__", None) == frame.f_code.co_filename


def _is_hidden_by_a_subpackage(name: str, frame: types.FrameType) -> bool:
    """Code that runs as `src.mcp.client` means the library by `mcp`, though `src` is on the path too."""
    top, _, rest = str(frame.f_globals.get("__name__")).partition(".")
    for folder in map(Path, getattr(sys.modules.get(top), "__path__", ()) if rest and name != top else ()):
        if (folder / name).is_dir() and name in dependencies_of(folder):
            elsewhere = [place for place in sys.path if Path(place).resolve() != folder.resolve()]
            return PathFinder.find_spec(name, elsewhere) is None
    return False


def _never_bound(file: str, bound: Container[str]) -> list[str]:
    """The names that a file can only have meant to get from `import *`."""
    nodes = list(ast.walk(syntax_tree(file)))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    own = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    own |= {getattr(node, field, None) or "" for node in nodes for field in ("arg", "name", "asname")}
    return sorted(name for name in used - own if name not in bound and not hasattr(builtins, name) and name[0] != "_")


def _has(module: Any, name: str) -> bool:
    try:
        return hasattr(module, name)
    except ImportError:  # Lazy modules raise it for a name that has moved.
        return False


def _is_own(module: Any) -> bool:
    """A folder with no Python in it, such as `redis/` with a Dockerfile, also imports as a package. So does
    one with no `__init__.py`, which the library of its name would hide if that were installed.
    """
    if file := getattr(module, "__file__", None):
        return is_users(file)
    places = (Path(place) for place in getattr(module, "__path__", ()) if is_users(place))
    top = getattr(module, "__name__", "").partition(".")[0].lower()
    return any(any(each.rglob("*.py")) and top not in dependencies_of(each) for each in places)


def _is_optional(frame: types.FrameType) -> bool:
    """Whether the project catches this import's failure and carries on, as it then would without us."""
    for statement in statements_around(frame.f_code.co_filename, frame.f_lineno):
        if isinstance(statement, ast.Try) and frame.f_lineno <= (statement.body[-1].end_lineno or 0):
            for handler in statement.handlers:
                caught = ast.unparse(handler.type) if handler.type else ""
                if "ImportError" in caught or "ModuleNotFoundError" in caught:
                    return not any(map(_gives_up, ast.walk(handler)))
    return False


def _is_required(module: str, frame: types.FrameType) -> bool:
    """Wherever the project really runs, the packages that it lists are there."""
    return module.lower() in dependencies_of(Path(frame.f_code.co_filename).parent)


def _gives_up(node: ast.AST) -> bool:
    return isinstance(node, ast.Raise) or (isinstance(node, ast.Call) and ast.unparse(node.func).endswith("exit"))
