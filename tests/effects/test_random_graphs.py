"""The prover against real LangGraph, on random graphs. `python -m tests.soak.graphs` runs more of them."""

import operator
import runpy
from typing import Annotated, TypedDict

import pytest
from langgraph.channels import EphemeralValue
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph
from langgraph.types import Send

import lockstep_smt
from tests.oracle.langgraph_graphs import random_graph
from tests.oracle.langgraph_runs import truth_of
from tests.soak.graphs import check


class State(TypedDict):
    log: Annotated[list[int], operator.add]


def send_both(state):
    return [Send("worker", item) for item in [1, 2]]


def append_item(item):
    return {"log": [item]}


@pytest.mark.parametrize(("items", "truth"), [((1, 1, 1), "confluent"), ((1, 2, 1), "divergent")])
def test_the_runner_permutes_merge_orders(items, truth):
    builder = StateGraph(State)
    for name, item in zip("abc", items, strict=True):
        builder.add_node(name, lambda state, item=item: {"log": [item]}).add_edge(START, name)
    assert truth_of(builder.compile(), [{"log": []}]) == truth


def test_sends_from_a_literal_list_are_separate_tasks():
    builder = StateGraph(State).add_node("worker", append_item)
    builder.add_conditional_edges(START, send_both)
    assert lockstep_smt.prove(builder.compile(), fix=False).verdict == "divergent"


@pytest.mark.slow
def test_no_false_proofs_and_few_other_faults():
    outcomes = [check(seed) for seed in range(60)]
    assert [outcome for outcome in outcomes if outcome.fault in ("false proof", "crash")] == []
    assert {(outcome.truth, outcome.verdict) for outcome in outcomes} >= {("confluent",) * 2, ("divergent",) * 2}
    assert sum(outcome.fault is not None for outcome in outcomes) <= len(outcomes) // 5


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.sampled(3)
def test_any_scheduler_is_stricter(seed, tmp_path):
    (path := tmp_path / "graph.py").write_text(random_graph(seed))
    graph = runpy.run_path(str(path))["graph"]
    strict = lockstep_smt.prove(graph, fix=False, semantics="interleaving")
    assert strict.verdict != "deadlock"
    assert not strict.ok or lockstep_smt.prove(graph, fix=False).ok


class Hinted(TypedDict, total=False):
    hint: Annotated[str, EphemeralValue]
    note: str


def note_if_hinted(state):
    return {"note": "hinted"} if "hint" in state else {}


def test_an_ephemeral_input_outlives_a_router_on_start():
    builder = StateGraph(Hinted).add_node("a", note_if_hinted).add_node("b", note_if_hinted)
    graph = builder.add_conditional_edges(START, lambda state: ["a", "b"]).compile()
    with pytest.raises(InvalidUpdateError):
        graph.invoke({"hint": "x"})
    assert lockstep_smt.prove(graph, fix=False).verdict == "divergent"
