"""The table of what is safe about libraries, and what counts as the project's own code."""

from __future__ import annotations

import dataclasses
import fnmatch
import functools
import importlib.resources
import inspect
import sys
import tomllib
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar, cast

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.stubs.stand_ins import stub_behind
from lockstep_smt.support.reflection import path_of_class

T = TypeVar("T")

# A row of these kinds on a class covers its subclasses too.
_INHERITED = ("service", "display", "stateful", "local")
_OF_METHODS = ("reads", "methods", "writes_no_file")


class Row(NamedTuple):
    """`pattern` is the row's own path. One that is `declared` comes from the project's settings."""

    kind: str
    pattern: str
    returns: str = ""
    declared: bool = False


@functools.cache
def shipped_rows() -> tuple[Row, ...]:
    kinds = tomllib.loads(importlib.resources.files(__package__).joinpath("table.toml").read_text("utf-8"))
    return tuple(Row(kind, *line.split(" -> ")) for kind, lines in kinds.items() for line in lines)


def path_of(real: Any) -> str:
    """Where a function or a class is defined. A wrapper's code counts, not the name that it copied."""
    if type(real) is FunctionType and hasattr(real, "__wrapped__") and is_users(_file_of(inspect.unwrap(real))):
        return f"{real.__globals__.get('__name__')}.{real.__code__.co_qualname}"
    module = getattr(real, "__module__", None) or "builtins"
    return f"{module}.{getattr(real, '__qualname__', None) or type(real).__name__}"


def _file_of(real: Any) -> str | None:
    if type(real) is FunctionType:
        return (
            real.__globals__.get("__file__") if real.__code__.co_filename.startswith("<") else real.__code__.co_filename
        )
    module = (
        real if isinstance(real, ModuleType) else sys.modules.get(real.__module__) if isinstance(real, type) else None
    )
    if module is None and isinstance(real, type):
        # Its module was run without being registered.
        return (
            next((_file_of(each) for each in vars(real).values() if type(each) is FunctionType), None)
            or f"{real.__module__}.py"
        )
    return vars(module).get("__file__") if module is not None else None


class Table:
    """`declared` has the project's rows, each a path and a kind. The code of `packages` is the project's own, even
    where it is installed.
    """

    def __init__(self, declared: Mapping[str, str], packages: frozenset[str] = frozenset()) -> None:
        rows = [*shipped_rows(), *(Row(kind, path, declared=True) for path, kind in declared.items())]
        self._readers, self._methods, self._fileless = (
            [row.pattern for row in rows if row.kind == kind] for kind in _OF_METHODS
        )
        self._exact = {row.pattern: row for row in rows if "*" not in row.pattern and row.kind not in _OF_METHODS}
        self._patterns = [row for row in rows if "*" in row.pattern and row.kind not in _OF_METHODS]
        self.packages = packages
        self._rows: dict[str, Row | None] = {}
        self._known: dict[tuple[str, int], tuple[Any, Any]] = {}

    def row(self, path: str) -> Row | None:
        if path not in self._rows:
            found = self._exact.get(path) or next(
                (r for r in self._patterns if fnmatch.fnmatchcase(path, r.pattern)), None
            )
            self._rows[path] = found or (self.row(path.rpartition(".")[0]) if "." in path else None)
        return self._rows[path]

    def only_reads(self, path: str) -> bool:
        return any(fnmatch.fnmatchcase(path, pattern) for pattern in self._readers)

    def writes_no_file(self, path: str) -> bool:
        return any(fnmatch.fnmatchcase(path, pattern) for pattern in self._fileless)

    def covers(self, row: Row, path: str) -> bool:
        """A shipped `stateful` row covers only constructors and the methods that are listed."""
        name = path.rpartition(".")[2]
        if row.kind != "stateful" or row.declared or name[:1].isupper() or path == row.pattern or self.only_reads(path):
            return True
        return any(
            fnmatch.fnmatchcase(each, pattern) for pattern in self._methods for each in (name, name.removeprefix("a"))
        )

    def once(self, question: str, real: Any, answer: Callable[[], T]) -> T:
        if (key := (question, id(real))) not in self._known:
            self._known[key] = real, answer()
        return cast(T, self._known[key][1])

    def row_of_class(self, cls: Any) -> Row | None:
        """Its own row, or that of the nearest library class that hands its row down."""

        def find() -> Row | None:
            if (stub := stub_behind(cls)) is not None and isinstance(cls, type):
                return self.row(repr(stub).replace("()", ""))
            for base in (base for base in getattr(cls, "__mro__", ()) if not self.is_users(base)):
                if (row := self.row(path_of_class(base))) and (row.kind in _INHERITED or base is cls):
                    return row
            return None

        return self.once("row", cls, find)

    def is_users(self, real: Any) -> bool:
        def find() -> bool:
            home = (
                real.__name__
                if isinstance(real, ModuleType)
                else real.__globals__.get("__name__")
                if type(real) is FunctionType
                else getattr(real, "__module__", "")
                if isinstance(real, type)
                else ""
            )
            without_source = (
                type(real) is FunctionType
                and real.__code__.co_filename.startswith("<")
                and "__file__" not in real.__globals__
                and not real.__code__.co_filename.startswith("<frozen")
            )
            own = (
                is_users(_file_of(real))
                or str(home).partition(".")[0] in self.packages
                or (home == "__main__")
                or without_source
            )
            return own and not (isinstance(real, type) and real.__name__ == "Stubbed")

        return self.once("users", real, find)

    def wraps_users(self, real: Any) -> bool:
        return self.is_users(real) or (hasattr(real, "__wrapped__") and self.is_users(inspect.unwrap(real)))

    def is_followed(self, real: Any) -> bool:
        def find() -> bool:
            if type(real) is FunctionType and not self.is_users(real):
                row = self.row(f"{real.__globals__.get('__name__')}.{real.__code__.co_qualname}")
                return row is not None and row.kind == "follow"
            if self.is_users(real):
                # The project may say of its own function what it would of a library's.
                row = self._exact.get(path_of(real)) if type(real) is FunctionType else None
                return not (row and row.declared)
            row = self.row(path_of(real)) if isinstance(real, type) else None
            return row is not None and row.kind == "follow"

        return self.once("followed", real, find)

    def has_own_code(self, cls: Any) -> bool:
        """Whether the source of the class, or of one of its bases, is followed."""
        return self.once("code", cls, lambda: any(map(self.is_followed, getattr(cls, "__mro__", ()))))

    def is_record(self, cls: Any) -> bool:
        """Whether its instances hold their attributes, and no library does anything else with them."""

        def find() -> bool:
            if not isinstance(cls, type):
                return False
            for base in cls.__mro__:
                if not self.is_followed(base):
                    plain = loaded.is_message(base) or (
                        loaded.is_subclass(base, BaseException) and base.__module__ == "builtins"
                    )
                    row = self.row(path_of_class(base))
                    return (
                        plain
                        or (row is not None and row.kind == "record")
                        or (base is tuple and hasattr(cls, "_fields"))
                    )
            return dataclasses.is_dataclass(cls)

        return self.once("record", cls, find)

    def is_data(self, real: Any) -> bool:
        cls = type(real)
        return isinstance(real, (dict, *loaded.SEQUENCES, *loaded.SETS)) or self.is_followed(cls) or self.is_record(cls)

    def is_inert(self, obj: Obj) -> bool:
        """Whether it is a handle, through which nothing in the process can be changed."""
        if (
            obj.kind == "live"
            and not self.is_users(obj.cls)
            and loaded.is_a(
                obj.cls,
                "langchain_core.prompts.base.BasePromptTemplate",
                "langchain_core.output_parsers.base.BaseLLMOutputParser",
            )
        ):
            return True
        row = (
            self.row(obj.path)
            if obj.kind == "named"
            else self.row_of_class(obj.cls)
            if obj.kind == "live" and not self.is_users(obj.cls)
            else None
        )
        routine = (
            obj.kind == "live" and inspect.isbuiltin(obj.real) and isinstance(obj.real.__self__, ModuleType | None)
        )
        return routine or (row is not None and row.kind in ("service", "display", "pure", "formats", "clock", "loads"))
