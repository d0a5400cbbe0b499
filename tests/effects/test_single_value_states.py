"""States with no keys, such as `StateGraph(dict)`, against what LangGraph does with them."""

import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.errors import InvalidUpdateError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

import lockstep_smt


def count(state):
    state["n"] = state.get("n", 0) + 1
    return state


def side_by_side(schema, left, right):
    builder = StateGraph(schema).add_node("left", left).add_node("right", right)
    return builder.add_edge(START, "left").add_edge(START, "right").compile()


def loop():
    builder = StateGraph(dict).add_node(count).add_edge(START, "count")
    return builder.add_conditional_edges("count", lambda state: "count" if state["n"] < 3 else END).compile()


def test_a_loop_over_a_dict_is_proved():
    assert loop().invoke({}) == {"n": 3}
    assert lockstep_smt.prove(loop()).verdict == "confluent"


def test_two_results_collide_whatever_their_keys():
    graph = side_by_side(dict, lambda _: {"a": 1}, lambda _: {"b": 2})
    with pytest.raises(InvalidUpdateError):
        graph.invoke({})
    assert [finding.kind for finding in lockstep_smt.prove(graph).findings] == ["collision"]


def test_a_change_in_place_races_with_a_reader():
    graph = side_by_side(dict, lambda state: state.update(a=1), lambda state: {"b": state.get("a")})
    assert lockstep_smt.prove(graph, fix=False).verdict == "divergent"


@pytest.mark.parametrize(
    ("schema", "left", "right", "verdict"),
    [
        (Annotated[list, operator.add], lambda _: [1], lambda _: [2], "divergent"),
        (Annotated[int, operator.add], lambda _: 1, lambda _: 2, "confluent"),
        (dict, lambda _: {"a": 1}, lambda _: None, "confluent"),
        (dict, lambda _: {"a": 1}, lambda _: Command(update={"__root__": {}}), "unknown"),
    ],
)
def test_the_whole_result_is_the_write(schema, left, right, verdict):
    assert lockstep_smt.prove(side_by_side(schema, left, right), fix=False).verdict == verdict


def test_a_subgraph_gives_its_whole_value_to_its_parent():
    class State(TypedDict):
        n: int

    inner = StateGraph(dict).add_node("set", lambda _: {"n": 1}).add_edge(START, "set").compile()
    graph = side_by_side(State, inner, lambda _: {"n": 2})
    with pytest.raises(InvalidUpdateError):
        graph.invoke({"n": 0})
    assert lockstep_smt.prove(graph, fix=False).verdict == "divergent"
