"""Let LangGraph accept stubs, and one argument that it has dropped, while a project builds its graph."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, StateGraph
from langgraph.prebuilt import ToolNode

from lockstep_smt.load.stubs.stand_ins import is_stub, stub_behind
from lockstep_smt.support.monkeypatch import patched


@contextlib.contextmanager
def lenient_langgraph() -> Iterator[None]:
    make_tool_node: Any = ToolNode.__init__
    compile_graph: Any = StateGraph.compile
    add_router: Any = StateGraph.add_conditional_edges

    @functools.wraps(make_tool_node)
    def with_any_tools(node: Any, tools: Any, **options: Any) -> None:
        make_tool_node(node, [_as_tool(tool, number) for number, tool in enumerate(tools)], **options)

    @functools.wraps(compile_graph)
    def without_stubs(builder: Any, checkpointer: Any = None, **options: Any) -> Any:
        # Stores and caches do not change the wiring, but having a checkpointer gives a graph later turns.
        real = {name: option for name, option in options.items() if not _is_stubbed(option)}
        return compile_graph(builder, InMemorySaver() if _is_stubbed(checkpointer) else checkpointer, **real)

    @functools.wraps(add_router)
    def with_then(builder: Any, source: str, path: Any, path_map: Any = None, then: str | None = None) -> Any:
        if then not in (None, END):
            raise TypeError(f"LangGraph has dropped the argument `then`; add an edge from each target to {then!r}")
        return add_router(builder, source, path, path_map)

    with (
        patched(ToolNode, "__init__", with_any_tools),
        patched(StateGraph, "compile", without_stubs),
        patched(StateGraph, "add_conditional_edges", with_then),
    ):
        yield


def _is_stubbed(obj: Any) -> bool:
    return is_stub(obj) or stub_behind(type(obj)) is not None


def _as_tool(tool: Any, number: int) -> Any:
    """A stubbed tool is kept, with nothing to read, since it might write to the state."""
    if _is_stubbed(tool):
        tool = None
    elif isinstance(tool, BaseTool) or not callable(tool) or tool.__doc__:
        return tool
    # Otherwise it is a function with no docstring, whose description came from a stubbed decorator.
    return StructuredTool(name=f"tool_{number}", description="", args_schema={"type": "object"}, func=tool)
