"""An `@entrypoint` as a graph of one node, which runs its function on the input."""

from typing import Any, TypedDict

from langgraph.graph import START, StateGraph

from lockstep_smt.support.errors import InputError
from lockstep_smt.support.signatures import signature_of

_CHANNELS = {"__start__", "__end__", "__previous__"}


def as_state_graph(pregel: Any) -> Any:
    if len(pregel.nodes) != 1 or not pregel.channels.keys() >= _CHANNELS:
        raise InputError("it is a bare Pregel, which has no edges to read; name a StateGraph or an @entrypoint")
    [(name, node)] = pregel.nodes.items()
    runnable = node.bound
    function = runnable.func or runnable.afunc
    first = next(iter(signature_of(function).parameters.values()))
    hint = Any if first.annotation is first.empty or isinstance(first.annotation, str) else first.annotation

    def run(state: Any) -> dict[str, Any]:
        return {"result": runnable.invoke(state["input"])}

    vars(run)["__lockstep_smt_shown__"] = function
    schema: Any = TypedDict("State", {"input": hint, "result": Any})  # type: ignore[name-match, misc, valid-type]
    builder = StateGraph(schema, context_schema=pregel.context_schema).add_node(name, run).add_edge(START, name)
    return builder.compile(checkpointer=pregel.checkpointer, name=name)
