"""Recognise `langgraph.prebuilt`'s objects by where they are defined, as importing it is slow."""

from types import FunctionType
from typing import Any

_MODULE = "langgraph.prebuilt.tool_node"


def tool_node_class(runnable: Any) -> type | None:
    """`ToolNode` if this is one."""
    return next((c for c in type(runnable).__mro__ if (c.__module__, c.__name__) == (_MODULE, "ToolNode")), None)


def is_tools_condition(function: Any) -> bool:
    # A wrapper copies a function's name and module, but not its code or globals.
    return (
        type(function) is FunctionType
        and function.__code__.co_name == "tools_condition"
        and function.__globals__.get("__name__") == _MODULE
    )
