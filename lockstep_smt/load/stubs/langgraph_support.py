"""Let LangGraph accept stubs, and spellings that it has dropped, while a project builds its graph."""

import contextlib
import functools
import importlib.util
from collections.abc import Iterator
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, StateGraph
from langgraph.prebuilt import ToolNode

from lockstep_smt.load.stubs.stand_ins import Stub, is_stub, stub_behind
from lockstep_smt.support.monkeypatch import patched, standing_for

_RENAMED = {
    "start_key": "source",
    "condition": "path",
    "conditional_edge_mapping": "path_map",
    "state_modifier": "prompt",
    "messages_modifier": "prompt",
}


@contextlib.contextmanager
def lenient_langgraph() -> Iterator[None]:
    make_tool_node: Any = ToolNode.__init__
    make_builder: Any = StateGraph.__init__
    compile_graph: Any = StateGraph.compile
    add_router: Any = StateGraph.add_conditional_edges

    @functools.wraps(make_tool_node)
    def with_any_tools(node: Any, tools: Any, **options: Any) -> None:
        make_tool_node(node, [_as_tool(tool, number) for number, tool in enumerate(tools)], **options)

    @functools.wraps(make_builder)
    def with_any_schemas(builder: Any, state_schema: Any = None, *args: Any, **options: Any) -> None:
        # The input's schema used to serve as the state's.
        make_builder(builder, state_schema or options.pop("schema", None) or options.get("input"), *args, **options)

    @functools.wraps(compile_graph)
    def without_stubs(builder: Any, checkpointer: Any = None, **options: Any) -> Any:
        # Stores and caches do not change the wiring, but having a checkpointer gives a graph later turns.
        real = {name: option for name, option in options.items() if not _is_stubbed(option)}
        return compile_graph(builder, InMemorySaver() if _is_stubbed(checkpointer) else checkpointer, **real)

    @functools.wraps(add_router)
    def with_then(builder: Any, *args: Any, **options: Any) -> Any:
        if (then := args[3] if len(args) > 3 else options.pop("then", None)) not in (None, END):
            raise TypeError(f"LangGraph has dropped the argument `then`; add an edge from each target to {then!r}")
        return add_router(builder, *args[:3], **{_RENAMED.get(name, name): each for name, each in options.items()})

    @functools.wraps(make_agent := prebuilt.create_react_agent)
    def with_any_model(*args: Any, **options: Any) -> Any:
        given = dict(zip(("model", "tools"), args, strict=False)) | {_RENAMED.get(n, n): v for n, v in options.items()}
        model, tools = given.pop("model"), given.pop("tools", ())
        if isinstance(model, str) and importlib.util.find_spec("langchain") is None:
            model = Stub("langchain.chat_models.init_chat_model()", {})
        tools = tools if isinstance(tools, ToolNode) else ToolNode(list(tools))
        return make_agent(model, tools, **{n: v for n, v in given.items() if n != "prompt" or not is_stub(v)})

    with (
        patched(ToolNode, "__init__", with_any_tools),
        patched(prebuilt, "create_react_agent", standing_for(make_agent, with_any_model)),
        patched(StateGraph, "__init__", with_any_schemas),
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
