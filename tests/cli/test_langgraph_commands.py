"""`prove`, `replay` and `export` on LangGraph graphs."""

import json
import runpy
import sys
from pathlib import Path

import pytest

SOURCE = """
import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph

print("loading")


@dataclass
class Note:
    text: str


class State(TypedDict):
    topic: str
    notes: Annotated[list[Note], lambda held, update: held + update]


def billing(state: State):
    return {"notes": [Note("refund")]}


def orders(state: State):
    return {"notes": [Note("shipped")]}


builder = StateGraph(State)
builder.add_node(billing)
builder.add_node(orders)
builder.add_edge(START, "billing")
builder.add_edge(START, "orders")
graph = builder.compile()
"""
FIXED = SOURCE.replace('add_edge(START, "orders")', 'add_edge("billing", "orders")')
COLLIDING = SOURCE.replace('"notes": [Note("refund")]', '"topic": "a"').replace(
    '"notes": [Note("shipped")]', '"topic": "b"'
)
NESTED = f"""{SOURCE}
outer = StateGraph(State)
outer.add_node("desk", graph)
outer.add_edge(START, "desk")
graph = outer.compile()
"""
TARGET = "desk_app.py:graph"


def write(source=SOURCE, name="desk_app.py"):
    Path(name).write_text(source)


def test_a_race_shows_its_lines_and_what_happens_today(cli):
    write()
    ran = cli("prove", TARGET)
    assert ran.status == 1
    for part in ("--> desk_app.py:", "order A", "Note(text=", "today: on LangGraph it depends on merge order"):
        assert part in ran.out
    assert "loading" not in ran.out
    assert "desk_app" not in sys.modules
    document = cli("prove", TARGET, "--json").json
    [finding] = document["findings"]
    assert (finding["impact"], finding["within"]) == ("depends on merge order", [])
    assert {location["file"] for location in finding["locations"]} == {"desk_app.py"}
    assert sorted(run["supersteps"] for run in document["counterexample"]["runs"]) == [
        [["billing", "orders"]],
        [["orders", "billing"]],
    ]


def test_a_collision_shows_the_exception(cli):
    write(COLLIDING)
    assert "raises InvalidUpdateError" in cli("prove", TARGET, "--counterexample", "race.json").out
    ran = cli("replay", "race.json", "--json")
    assert ran.status == 0
    assert "At key 'topic'" in ran.json["counterexample"]["runs"][0]["error"]


@pytest.mark.parametrize("source", [SOURCE, NESTED], ids=["flat", "nested"])
@pytest.mark.parametrize("semantics", ["superstep", "interleaving"])
@pytest.mark.sampled(4)
def test_a_counterexample_replays_until_the_graph_is_fixed(cli, monkeypatch, source, semantics):
    write(source)
    Path("out").mkdir()
    ran = cli("prove", TARGET, "--counterexample", "out/race.json", "--semantics", semantics)
    assert ran.status == 1, ran.err
    if semantics == "superstep":
        assert ("the subgraph that `desk` runs" in ran.out) == (source is NESTED)
    monkeypatch.chdir("out")
    assert cli("replay", "race.json").status == 0
    assert cli("replay", "race.json", "--against", f"../{TARGET}").status == 0
    write(source.replace(SOURCE, FIXED), "../desk_app.py")
    assert cli("replay", "race.json").status == 0
    assert cli("replay", "race.json", "--against", f"../{TARGET}").status == 1
    assert "desk_app" not in sys.modules


@pytest.mark.parametrize(
    ("source", "options"),
    [(SOURCE, ()), (COLLIDING, ()), (SOURCE, ("--semantics", "interleaving"))],
    ids=["order", "collision", "interleaving"],
)
@pytest.mark.sampled(2)
def test_the_pytest_file_fails_until_the_graph_is_fixed(cli, workspace, source, options):
    write(source)
    Path("checks").mkdir()
    assert cli("prove", TARGET, "--pytest", "checks/test_race.py", *options).status == 1
    names = runpy.run_path(str(workspace / "checks/test_race.py"))
    [test] = [thing for name, thing in names.items() if name.startswith("test_")]
    with pytest.raises(AssertionError, match=TARGET):
        test()
    write(source.replace('add_edge(START, "orders")', 'add_edge("billing", "orders")'))
    test()


def test_no_export_overwrites_the_target(cli):
    write()
    assert cli("prove", TARGET, "--pytest", "desk_app.py").status == 2
    assert Path("desk_app.py").read_text() == SOURCE


def test_a_file_that_lies_does_not_reproduce(cli):
    write()
    cli("prove", TARGET, "--counterexample", "race.json")
    document = json.loads(Path("race.json").read_text())
    document["runs"][1]["end_state"]["notes"] = []
    Path("race.json").write_text(json.dumps(document))
    assert "does not end as the file says" in cli("replay", "race.json").out
    document["runs"][1]["tasks"][0]["writes"] = {"topic": "'x'"}
    Path("race.json").write_text(json.dumps(document))
    assert "runs[1].tasks[0]" in cli("replay", "race.json").err


def test_the_default_target_is_langgraph_json(cli):
    write()
    write(FIXED, "fixed_app.py")
    Path("langgraph.json").write_text(json.dumps({"graphs": {"a": f"./{TARGET}", "b": "./fixed_app.py:graph"}}))
    ran = cli("prove", "--json")
    assert (ran.status, [result["verdict"] for result in ran.json.values()]) == (1, ["divergent", "confluent"])


def test_stubs_are_remembered_for_the_replay(cli):
    write(f"import a_package_that_is_not_installed\n{SOURCE}")
    assert "--stub-missing" in cli("prove", TARGET).err
    assert cli("prove", TARGET, "--stub-missing", "--counterexample", "race.json").status == 1
    assert cli("replay", "race.json").status == 0
    assert cli("export", TARGET, "--stub-missing").json["semantics"] == "superstep"


MIXED = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import tools_condition
from langgraph.types import Send
class State(TypedDict):
    status: str
    cost: Annotated[float, operator.add]
    messages: list
graph = StateGraph(State)
for name in "ab":
    graph.add_node(name, lambda state: {"status": "done"}).add_edge(START, name)
graph.add_node("plan", lambda state: None).add_node("tools", lambda price: {"cost": price}).add_edge(["a", "b"], "plan")
graph.add_conditional_edges("plan", lambda state: [Send("tools", price) for price in state["messages"]])
graph.add_conditional_edges("a", tools_condition)
"""


@pytest.mark.slow
def test_fix_finds_the_projects_target_and_names_the_race_that_it_leaves(cli):
    Path("mixed.py").write_text(MIXED)
    Path("langgraph.json").write_text('{"graphs": {"main": "mixed.py:graph"}}')
    status, out, _ = cli("fix", "-o", "fix.patch")
    assert status == 0 and "still diverges: 1 left" in out and "`cost`" in out and "exact_sum" in out
    assert "wave 2: tools" in cli("runbook").out
    assert "cost" not in cli("export", "mixed.py").json["agents"][0]["reads"]
