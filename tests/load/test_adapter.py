"""What the adapter reads from LangGraph's objects."""

import functools
import operator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, TypedDict

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph import channels
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.types import Command

from lockstep_smt.load.langgraph.adapter import is_graph, recording_sites, wiring_of
from lockstep_smt.load.langgraph.channels import why_unknowable
from lockstep_smt.load.langgraph.wiring import Schema
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.support.errors import InputError, Undecided

newer_channels = pytest.mark.skipif(not hasattr(channels, "DeltaChannel"), reason="this LangGraph has no DeltaChannel")


class Question(TypedDict):
    topic: str


class State(Question):
    notes: Annotated[list[str], operator.add]
    answer: str


@dataclass
class Scratch:
    draft: str


def node(state):
    """Does nothing."""


async def async_node(state):
    pass


def add_one_or_many(held: list[str], update: list[str] | str):
    return held


def add_untyped(held: list, update: list):
    return held


def single(body=node, schema=State, **options):
    return StateGraph(schema).add_node("a", body, **options).add_edge(START, "a")


def channel(annotation):
    return wiring_of(single(schema=TypedDict("One", {"key": annotation})), "app.py:graph").channels["key"]


def line_at(location):
    return Path(location.file).read_text().splitlines()[location.line - 1][location.column - 1 :]


def test_wiring():
    def drafting(state: Scratch) -> Command[Literal["a", "__end__"]]: ...

    def route(state: Question) -> Literal["b", "__end__"]: ...

    builder = StateGraph(State, input_schema=Question, output_schema=Question)
    builder.add_sequence([("a", node), ("b", drafting)]).add_node("join", node, defer=True)
    builder.add_edge(["b", "a"], "join").add_edge("join", END).set_entry_point("a")
    builder.add_conditional_edges("a", route).add_conditional_edges("b", node)
    wiring = wiring_of(builder.compile(name="demo"))
    assert (wiring.name, wiring.input_keys, wiring.output_keys) == ("demo", ("topic",), ("topic",))
    assert (wiring.edges, wiring.barriers) == (((START, "a"), ("a", "b")), ((("b", "a"), "join"),))
    assert [name for name in wiring.nodes if wiring.nodes[name].defer] == ["join"]
    assert wiring.nodes["a"].schema == Schema(("topic", "notes", "answer"))
    assert (wiring.nodes["b"].schema, wiring.nodes["b"].declared_targets) == (Schema(("draft",), Scratch), ("a",))
    (mapped,), (free,) = wiring.routers["a"], wiring.routers["b"]
    assert (mapped.function.function, mapped.own_schema, mapped.ends) == (route, True, {"b": "b", END: END})
    assert (free.schema, free.own_schema, free.ends) == (Schema(("draft",), Scratch), False, None)
    starts = {name: (found.initial, found.takes_input) for name, found in wiring.channels.items()}
    assert starts == {"topic": (OPAQUE, True), "notes": ([], False), "answer": (EMPTY, False), "draft": (EMPTY, False)}


def test_changes_to_the_builder_after_compiling_are_not_in_the_graph():
    builder = single().add_node("b", node).add_edge("a", "b")
    graph = builder.compile()
    before = wiring_of(graph)
    builder.add_node("late", async_node, input_schema=Scratch).add_edge(START, "b").add_edge(["a", "b"], "late")
    builder.add_conditional_edges("a", node).edges.remove(("a", "b"))
    assert wiring_of(graph) == before
    assert "late" in wiring_of(builder).nodes


@pytest.mark.parametrize(
    ("given", "function"),
    [
        (node, node),
        (async_node, async_node),
        (RunnableLambda(node), node),
        (RunnableLambda(async_node).with_config(tags=["x"]).with_retry(), async_node),
        (RunnableLambda(node) | RunnableLambda(node), None),
    ],
)
def test_bodies(given, function):
    body = wiring_of(single(given)).nodes["a"].body
    assert (body.function, body.is_async) == (function, function is async_node)


def test_a_subgraphs_lambda_is_referred_to_through_its_node():
    inner = single(schema=TypedDict("Inner", {"n": Annotated[int, lambda a, b: a + b]})).compile()
    body = wiring_of(single(inner.with_config(tags=["x"])), "app.py:graph").nodes["a"].body
    assert body.channels["n"].reducer == "app.py:graph#a|n"


@pytest.mark.skipif(not hasattr(StateGraph, "set_node_defaults"), reason="this LangGraph has no error handlers")
def test_error_handlers():
    builder = single(error_handler=async_node).add_node("b", node).set_node_defaults(error_handler=node)
    for graph in (builder, builder.compile(), builder):
        handlers = {name: found.error_handler.body.function for name, found in wiring_of(graph).nodes.items()}
        assert handlers == {"a": async_node, "b": node}


@pytest.mark.parametrize(
    ("kind", "guarded", "ephemeral"),
    [
        (channels.LastValue, True, False),
        (channels.AnyValue, False, True),
        (channels.EphemeralValue, True, True),
        (channels.EphemeralValue(int, guard=False), False, True),
        (channels.UntrackedValue, True, False),
        (channels.LastValueAfterFinish, False, False),
    ],
)
def test_plain_channels(kind, guarded, ephemeral):
    found = channel(Annotated[int, kind])
    assert (found.reducer, str(found.type), found.guarded, found.ephemeral) == ("last", "int", guarded, ephemeral)


@pytest.mark.parametrize(
    ("annotation", "reducer", "type_", "initial"),
    [
        (Annotated[int, operator.add], "operator:add", "int", 0),
        (Annotated[int | None, lambda a, b: b], "app.py:graph#key", "int | None", EMPTY),
        (Annotated[list, operator.add, "a note"], "last", "list[Any]", OPAQUE),
        (Annotated[list[str], channels.Topic(str)], "append", "list[str]", []),
        (Annotated[list, add_messages], "add_messages", "list[Any]", []),
        (Annotated[list, add_messages(format="langchain-openai")], "add_messages", "list[Any]", []),
        (Annotated[list, functools.partial(add_messages)], "add_messages", "list[Any]", []),
    ],
)
def test_reducer_channels(annotation, reducer, type_, initial):
    found = channel(annotation)
    assert (found.reducer, str(found.type), found.initial) == (reducer, type_, initial)


def test_a_topic_is_cleared_unless_it_accumulates():
    assert channel(Annotated[list, channels.Topic(str)]).ephemeral
    assert not channel(Annotated[list, channels.Topic(str, accumulate=True)]).ephemeral


def test_an_update_type_is_kept_only_where_it_is_wider():
    wider = channel(Annotated[list[str], add_one_or_many])
    assert str(wider.update_type) == "list[str] | str"
    assert wider.reducer.endswith("test_adapter.py:add_one_or_many")
    assert channel(Annotated[list[str], add_untyped]).update_type is None


@newer_channels
def test_delta_and_transcript_channels():
    delta = channel(Annotated[int, channels.DeltaChannel(lambda held, writes: held + sum(writes))])
    assert (delta.initial, delta.function(1, 2)) == (0, 3)
    transcript = pytest.importorskip("langgraph.channels.transcript")
    assert channel(Annotated[list, transcript.TranscriptChannel]).reducer == "add_messages"


def test_nothing_is_assumed_of_an_unknown_channel_class():
    class Custom(channels.LastValue):
        pass

    function = channel(Annotated[int, Custom]).function
    assert "Custom" in why_unknowable(function)
    with pytest.raises(Undecided):
        function(1, 2)


def test_locations():
    with recording_sites():
        builder = StateGraph(State)
        _ = "é", builder.add_sequence([("a", node), ("b", node)])
        builder.set_entry_point("a")
        builder.add_edge(["a"], "b")
        builder.add_conditional_edges("b", node)
    wiring = wiring_of(builder)
    assert line_at(wiring.nodes["b"].location).startswith("builder.add_sequence")
    assert line_at(wiring.edge_locations[(START,), "a"]).startswith("builder.set_entry_point")
    assert line_at(wiring.edge_locations[("a",), "b"]).startswith("builder.add_edge")
    assert line_at(wiring.routers["b"][0].location).startswith("builder.add_conditional_edges")
    assert line_at(wiring.channels["answer"].location) == "answer: str"
    assert line_at(wiring.channels["topic"].location) == "topic: str"


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (StateGraph(dict).add_node("a", node, input_schema=State).set_entry_point("a"), "single value"),
        (StateGraph(State).add_node("a", node), "must have an entrypoint"),
    ],
)
def test_refusals(graph, cause):
    assert is_graph(graph)
    with pytest.raises(InputError, match=cause):
        wiring_of(graph)
