"""Let LangGraph accept stubs, and spellings that it has dropped, while a project builds its graph."""

import contextlib
import functools
import importlib.util
import re
import warnings
from collections.abc import Iterator
from typing import Any, NotRequired

from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, StructuredTool
from langgraph import prebuilt
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, MessagesState, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import ToolNode

from lockstep_smt.load.stubs.stand_ins import Stub, is_stub, stub_behind
from lockstep_smt.support.monkeypatch import patched, standing_for

# Stock middleware that adds no tool, and passes each call on.
_PASSING_ON = re.compile(
    r"langchain\.agents\.middleware\.(\w+\.)?"
    r"(ContextEditing|HumanInTheLoop|ModelCallLimit|ModelFallback|ModelRetry|PII|Summarization|ToolRetry)Middleware\(\)"
)
_RENAMED = {
    "start_key": "source",
    "condition": "path",
    "conditional_edge_mapping": "path_map",
    "state_modifier": "prompt",
    "messages_modifier": "prompt",
}


class _Model(BaseChatModel):
    """LangGraph would take a stub, which can be called, for a function that chooses a model."""

    @property
    def _llm_type(self) -> str:
        return "stand-in"

    def _generate(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("a stand-in for a model cannot answer")

    def bind_tools(self, *_: Any, **__: Any) -> Any:
        return self


class AgentState(MessagesState):
    remaining_steps: NotRequired[RemainingSteps]


def model_standing_for(model: Any) -> Any:
    return standing_for(model, _Model())


def create_agent(model: Any, tools: Any = None, *, system_prompt: Any = None, **options: Any) -> Any:
    """LangChain's. Where that is missing, an agent with no middleware of note runs its tools as LangGraph's does."""
    if importlib.util.find_spec("langchain") is not None:
        model = model_standing_for(model) if is_stub(model) else model
        tools = [_as_tool(tool, number) for number, tool in enumerate(tools or ())]
        make = importlib.import_module("langchain.agents").create_agent
        return make(model, tools, system_prompt=system_prompt, **options)
    harmless = all(
        is_stub(each) and _PASSING_ON.fullmatch(repr(each)) for each in options.pop("middleware", None) or ()
    )
    if not harmless or _is_stubbed(options.get("state_schema")):
        return Stub("langchain.agents.create_agent()", {})
    real = {name: option for name, option in options.items() if not (name == "response_format" and is_stub(option))}
    with lenient_langgraph(), warnings.catch_warnings(action="ignore"):
        return prebuilt.create_react_agent(model, tools or (), prompt=system_prompt, **real)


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
        model = model_standing_for(model) if is_stub(model) else model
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
    stubbed = _is_stubbed(tool)
    if not stubbed and (isinstance(tool, BaseTool) or not callable(tool) or tool.__doc__):
        return tool
    # A function with no docstring had its description from a stubbed decorator.
    schema: Any = {"type": "object"}
    made = StructuredTool(name=f"tool_{number}", description="", args_schema=schema, func=None if stubbed else tool)
    return standing_for(tool, made) if is_stub(tool) else made
