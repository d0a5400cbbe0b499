"""The adapter fails closed: what it does not recognise in LangGraph's objects is never proved."""

import collections
import functools
import operator
from importlib import metadata
from inspect import signature
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain_core.runnables import RunnableLambda
from langgraph.channels import EphemeralValue, LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.graph._branch import BranchSpec
from langgraph.managed import RemainingSteps
from langgraph.managed.base import ManagedValue
from langgraph.pregel._write import ChannelWrite, ChannelWriteEntry
from langgraph.types import CachePolicy, RetryPolicy

import lockstep_smt
from lockstep_smt.load.langgraph import known
from lockstep_smt.load.langgraph.adapter import recording_sites, wiring_of
from lockstep_smt.model.results import Release
from lockstep_smt.report.json.documents import result_document

VERSION = metadata.version("langgraph")


class State(TypedDict):
    answer: str
    total: Annotated[int, operator.add]
    left: RemainingSteps


def idle(state):
    return {}


def answer(state):
    return {"answer": "yes"}


def both(state):
    return ["a", "b"]


def builder(writer=idle, schema=State, **options):
    built = StateGraph(schema).add_node("fork", idle, **options).add_node("a", answer).add_node("b", writer)
    built.add_node("join", idle).add_edge(START, "fork").add_edge(["a", "b"], "join")
    return built.add_conditional_edges("fork", both, ["a", "b"])


def router(graph):
    return graph.nodes["fork"].writers[-1]


def rename_ends(graph):
    methods = {"_route": BranchSpec._route, "_aroute": BranchSpec._aroute, "__module__": BranchSpec.__module__}
    renamed = type("BranchSpec", (collections.namedtuple("Fields", "path targets input_schema"),), methods)
    branch = renamed(*router(graph).func.__self__)
    router(graph).func, router(graph).afunc = branch._route, branch._aroute


def read_stale(graph):
    router(graph).kwargs["reader"] = functools.partial(router(graph).kwargs["reader"], fresh=False)


CHANGES = {
    "field `targets` of a router": rename_ends,
    "a router of `fork`": read_stale,
    "(a RunnableLambda)": lambda graph: graph.nodes["a"].writers.append(RunnableLambda(idle)),
    "a writer of `a`": lambda graph: graph.nodes["a"].writers.append(ChannelWrite([ChannelWriteEntry("answer", "")])),
    "a trigger of the node `a`": lambda graph: graph.nodes["a"].triggers.append("answer"),
    "the trigger of the node `a`": lambda graph: graph.channels.update({"branch:to:a": LastValue(str)}),
    "table of triggers": lambda graph: graph.trigger_to_nodes["branch:to:a"].append("b"),
    "sources of the barrier": lambda graph: graph.nodes["a"].writers.pop(),
    "field `priority` of the node `a`": lambda graph: setattr(graph.nodes["a"], "priority", 1),
    "lacks the field `cache_policy`": lambda graph: delattr(graph.nodes["a"], "cache_policy"),
    "input of the node `a`": lambda graph: setattr(graph.nodes["a"], "mapper", dict),
    "field `_eager` of the compiled graph": lambda graph: setattr(graph, "_eager", True),
    "the channel `signal`": lambda graph: graph.channels.update(signal=EphemeralValue(str)),
    "AttributeError": lambda graph: delattr(graph.builder, "waiting_edges"),
}


def test_the_unchanged_graph_is_decided_and_the_version_is_recorded():
    result = lockstep_smt.prove(builder().compile())
    assert (result.verdict, result.framework) == ("confluent", Release("langgraph", VERSION))
    assert result_document(result)["framework"] == {"name": "langgraph", "version": VERSION}
    assert lockstep_smt.prove(builder(answer).compile()).verdict == "divergent"


def test_a_spec_has_no_framework():
    assert "framework" not in result_document(lockstep_smt.prove({"agents": [{"name": "a"}]}))


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("reason", CHANGES)
@pytest.mark.sampled(2)
def test_a_changed_graph_is_unknown(reason, nested):
    graph = inner = builder(answer).compile()
    if nested:
        graph = StateGraph(State).add_node("inner", inner).add_edge(START, "inner").compile()
    CHANGES[reason](inner)
    result = lockstep_smt.prove(graph)
    assert (result.verdict, result.framework.version) == ("unknown", VERSION)
    assert reason in result.findings[0].message
    assert f"LangGraph {VERSION}" in result.findings[0].message


def test_a_channel_with_a_new_field_is_unknown(monkeypatch):
    monkeypatch.setitem(known.STATE_CHANNELS, "LastValue", known.Fields("key typ"))
    assert "`value` of the channel `answer`" in lockstep_smt.prove(builder()).findings[0].message


def test_a_named_target_is_unknown_too(tmp_path):
    file = tmp_path / "changed.py"
    file.write_text(Path(__file__).read_text() + "graph = builder(answer).compile()\nrename_ends(graph)\n")
    result = lockstep_smt.prove(f"{file}:graph")
    assert (result.verdict, result.framework.version) == ("unknown", VERSION)


class Odd(LastValue):
    pass


class Clock(ManagedValue):
    @staticmethod
    def get(scratchpad):
        return 0


class OddState(State):
    odd: Annotated[str, Odd]
    now: Annotated[int, Clock]


def test_options_that_are_not_modelled_are_listed_with_their_places():
    assert wiring_of(builder(retry_policy=RetryPolicy(retry_on=OSError))).unrecognised == ()
    with recording_sites():
        graph = builder(schema=OddState, retry_policy=RetryPolicy(retry_on=bool.__call__)).compile()
    graph.step_timeout = 5
    found = [(reason.split("`")[1], place is not None) for reason, place in wiring_of(graph).unrecognised]
    assert found == [("step_timeout", False), ("retry_on", True), ("odd", True), ("now", False)]


@pytest.mark.skipif("timeout" not in signature(StateGraph.add_node).parameters, reason="this LangGraph has no timeouts")
def test_a_timeout_is_not_modelled():
    async def slow(state):
        return {}

    graph = StateGraph(State).add_node("a", slow, timeout=5).add_edge(START, "a")
    assert [reason for reason, _ in wiring_of(graph).unrecognised] == ["the option `timeout` of `a` is not modelled"]


def test_pauses():
    nodes = wiring_of(builder().compile(interrupt_before=["a"], interrupt_after="*")).nodes
    assert [name for name, node in nodes.items() if node.pauses_before] == ["a"]
    assert all(node.pauses_after for node in nodes.values())
    assert not any(node.pauses_after for node in wiring_of(builder()).nodes.values())


@pytest.mark.parametrize(("given", "kept"), [(None, False), (False, False), (True, True), (InMemorySaver(), True)])
def test_checkpointers(given, kept):
    assert wiring_of(builder().compile(checkpointer=given)).checkpointed is kept


def test_only_a_users_cache_key_is_kept():
    assert wiring_of(builder(cache_policy=CachePolicy(key_func=both))).nodes["fork"].cache_key is both
    assert wiring_of(builder(cache_policy=CachePolicy())).nodes["fork"].cache_key is None


def test_the_context_schema():
    graph = StateGraph(State, context_schema=OddState).add_node("a", idle).add_edge(START, "a")
    assert wiring_of(graph).context_schema is OddState
