"""The user's function behind a callable, and where it is."""

import functools
import inspect
from typing import Any

from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import Location

# An installed package with one of these names is a framework, and never the project that is being proved.
_FRAMEWORKS = (
    "langgraph",
    "langchain",
    "deepagents",
    "google",
    "agents",
    "crewai",
    "autogen",
    "lockstep_smt",
    "builtins",
    "functools",
    "operator",
)


def innermost(function: Any) -> Any:
    while True:
        function = getattr(function, "__dict__", {}).get("__lockstep_smt_shown__", function)
        function = inspect.unwrap(function) if inspect.isfunction(function) else function
        if isinstance(function, functools.partial) or inspect.ismethod(function):
            function = getattr(function, "func", None) or function.__func__  # type: ignore[union-attr]
        else:
            return function if inspect.isfunction(function) else getattr(type(function), "__call__", function)  # noqa: B004


def location_of(function: Any) -> Location | None:
    code = getattr(innermost(function), "__code__", None)
    return Location(code.co_filename, code.co_firstlineno) if code and is_users(code.co_filename) else None


def package_of(function: Any) -> str | None:
    """The package of a node's own code, which is followed even where it is installed."""
    package = str(getattr(innermost(function), "__globals__", {}).get("__name__") or "").partition(".")[0]
    return package if package and not package.startswith(_FRAMEWORKS) else None
