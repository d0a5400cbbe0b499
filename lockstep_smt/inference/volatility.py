"""Which code is the project's own, and which of the things that it refers to can change between runs of a node."""

import ast
import functools
import linecache
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any

from lockstep_smt.inference.unknowns import Alias

_LIBRARY_FOLDERS = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})


def package_of(thing: Any) -> str:
    module = thing.__globals__.get("__name__") if isinstance(thing, FunctionType) else getattr(thing, "__module__", "")
    return str(module).partition(".")[0]


def is_installed(file: str) -> bool:
    return file.startswith(("<", *_LIBRARY_FOLDERS)) or "site-packages" in file or "dist-packages" in file


@dataclass(frozen=True)
class Rebound:
    """The names and attributes that some function of a file assigns, other than while building an object."""

    variables: frozenset[str]
    attributes: frozenset[str]


@functools.cache
def rebound_in(file: str) -> Rebound:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):
        return Rebound(frozenset(), frozenset())
    variables: set[str] = set()
    attributes: set[str] = set()
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            for node in ast.walk(function):
                if isinstance(node, ast.Global | ast.Nonlocal):
                    variables.update(node.names)
                elif (
                    isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and "init" not in function.name
                ):
                    attributes.add(node.attr)
    return Rebound(frozenset(variables), frozenset(attributes))


class Volatile:
    """The outside objects and attributes that a node was seen to change. All nodes must then take them as unknown."""

    def __init__(self) -> None:
        self.objects: set[int] = set()
        self.attributes: set[str] = set()
        # The functions that were too long to follow.
        self.costly: set[object] = set()
        # The objects of the state that a node has put somewhere outside it.
        self.escaped: dict[Alias, None] = {}

    @property
    def escapes_so_far(self) -> str:
        """A name to rely on, which counts as changed once another object escapes."""
        return f"<{len(self.escaped)} escaped>"

    def let_escape(self, aliases: Iterable[Alias]) -> None:
        for alias in (replace(alias, mode="in", loose=True) for alias in aliases):
            if alias not in self.escaped:
                self.attributes.add(self.escapes_so_far)
                self.escaped[alias] = None

    def touches(self, relied: set[int | str]) -> bool:
        """Whether any of these objects (by id) or names has turned out to change."""
        return not (relied.isdisjoint(self.objects) and relied.isdisjoint(self.attributes))
