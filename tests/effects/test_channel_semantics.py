"""Channels and reducers whose behaviour on LangGraph is not what their declaration suggests."""

import json
import runpy
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langgraph import channels
from langgraph.graph import START, StateGraph

import lockstep_smt
from tests.oracle.versions import skip_if_unsupported

CASES = Path(__file__).parents[1] / "cases"
newer_channels = pytest.mark.skipif(not hasattr(channels, "DeltaChannel"), reason="this LangGraph has no DeltaChannel")


def proved(name):
    skip_if_unsupported(file := CASES / f"{name}.py")
    return lockstep_smt.prove(runpy.run_path(str(file))["graph"], fix=False)


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("runtime/delta_batch", marks=newer_channels),
        *(f"runtime/{name}" for name in ("openai_format", "topic_overwrite", "ephemeral_router")),
        *(f"runtime/{name}" for name in ("merge_optional_dicts", "keys_25")),
        *(f"ordinary/{name}_safe" for name in ("deep_merge", "usage_dict", "sorting_reducer", "dedupe_reducer")),
        *(f"ordinary/{name}_racy" for name in ("float_cost", "deep_merge")),
    ],
)
def test_the_verdict_is_the_label(name):
    folder, case = name.split("/")
    label = json.loads((CASES / folder / "labels.json").read_text())[case]
    assert proved(name).verdict in (label["verdict"], *label.get("or", ()))


def test_a_float_sum_gets_a_plausible_witness():
    runs = proved("runtime/float_cost").counterexample.runs
    assert all(0 < run.end_state["cost"] < 100 for run in runs)


def summed(held: int, writes: list[int]) -> int:
    return held + sum(writes)


def looped(held: int, writes: list[int]) -> int:
    for write in writes:
        held = max(held, write)
    return held


@newer_channels
@pytest.mark.parametrize("reducer", [summed, looped])
def test_a_batch_reducer_that_folds_is_proved(reducer):
    builder = StateGraph(TypedDict("State", {"total": Annotated[int, channels.DeltaChannel(reducer)]}))
    builder.add_node("a", lambda state: {"total": 1}).add_node("b", lambda state: {"total": 2})
    builder.add_edge(START, "a").add_edge(START, "b")
    assert lockstep_smt.prove(builder.compile(), fix=False).verdict == "confluent"


def appended(held, writes):
    return held + [item for write in writes for item in write]


@newer_channels
def test_writes_beside_an_overwrite_matter_where_they_survive_it():
    from langgraph.types import Overwrite

    def graph(first, second):
        builder = StateGraph(TypedDict("State", {"log": Annotated[list, channels.DeltaChannel(appended)]}))
        builder.add_node(first, lambda state: {"log": [1]}).add_node(second, lambda state: {"log": [2]})
        builder.add_node("reset", lambda state: {"log": Overwrite([])})
        return builder.add_edge(START, "a").add_edge(START, "b").add_edge(START, "reset").compile()

    alike = graph("a", "b").invoke({}) == graph("b", "a").invoke({})
    assert alike or lockstep_smt.prove(graph("a", "b"), fix=False).verdict != "confluent"
