"""Runs of the plain interpreter, played on real LangGraph."""

from dataclasses import replace

import pytest
from langgraph import types

from lockstep_smt.load.spec import load_spec
from lockstep_smt.model.results import Counterexample, Step, Task
from lockstep_smt.replay.langgraph_runtime import run_on_langgraph
from lockstep_smt.replay.superstep import run_steps

needs_overwrite = pytest.mark.skipif(not hasattr(types, "Overwrite"), reason="LangGraph 0.6 has no Overwrite")


def graph_of(channel, *agents, **rest):
    agents = [{"name": agent, "writes": ["x"]} if isinstance(agent, str) else agent for agent in agents]
    return load_spec({"semantics": "superstep", "channels": {"x": channel}, "agents": agents, **rest})


def task(agent, *value, **details):
    return Step(agent, 0, {}, {"x": value[0]} if value else {}, task=Task(**details))


def both_orders(graph, *steps, inputs=None):
    def run(order):
        numbered = [replace(step, iteration=n) for n, tasks in enumerate(steps, 1) for step in tasks[::order]]
        return run_steps(graph, inputs or {}, numbered)

    return Counterexample(graph, inputs or {}, (run(1), run(-1)))


def ends(counterexample, against=None):
    replay = run_on_langgraph(counterexample, against)
    assert replay.reproduced, replay.problem
    return [run.error.partition(":")[0] if run.error else run.end_state.get("x") for run in replay.rerun.runs]


APPEND, ERROR = {"reducer": "append"}, "InvalidUpdateError"
AI = {"role": "ai", "content": "hi"}


@pytest.mark.parametrize(
    ("channel", "inputs", "one", "two", "expected"),
    [
        (APPEND, {"x": [0]}, [1], [2], [[0, 1, 2], [0, 2, 1]]),
        ({"reducer": "append", "ephemeral": True}, {"x": [0]}, [1], [2], [[1, 2], [2, 1]]),
        ({"reducer": "operator:sub", "starts": "empty"}, {}, 1, 2, [-1, 1]),
        ({"reducer": "operator:iadd", "initial": [0]}, {}, [1], [2], [[0, 1, 2], [0, 2, 1]]),
        ({"reducer": "operator:floordiv", "starts": "empty"}, {}, 0, 2, [0, "ZeroDivisionError"]),
        ({}, {}, 1, 1, [ERROR, ERROR]),
        ({"ephemeral": True}, {}, 1, 1, [ERROR, ERROR]),
        ({"guarded": False, "initial": 0}, {}, 1, 2, [2, 1]),
        ({"reducer": "add_messages"}, {}, [AI], ["text"], [[AI, "text"], ["text", AI]]),
        ({"reducer": "add_messages"}, {}, [AI | {"id": "1"}], [{"role": "remove", "id": "1"}], [[], "ValueError"]),
    ],
)
def test_each_kind_of_channel(channel, inputs, one, two, expected):
    graph = graph_of(channel, "a", "b")
    assert ends(both_orders(graph, [task("a", one), task("b", two)], inputs=inputs)) == expected


@needs_overwrite
def test_two_overwrites_raise():
    tasks = [task(name, [1], overwrites=("x",)) for name in "ab"]
    assert ends(both_orders(graph_of(APPEND, "a", "b"), tasks)) == [ERROR, ERROR]


def test_one_task_can_collide_with_itself():
    assert ends(both_orders(graph_of({}, "a"), [task("a", 1, second_writes={"x": 2})])) == [ERROR, ERROR]


def sending():
    start = {"name": "__start__", "sends": ["w:1"], "goto": ["late"]}
    graph = graph_of(APPEND, start, "w:1", {"name": "late", "defer": True, "writes": ["x"]})
    sends = [task("__start__", sends=("w:1", "w:1"), goto=("late",))]
    return both_orders(graph, sends, [task("w:1", [1], sent=True), task("w:1", [2], sent=True), task("late", [3])])


def test_sends_run_beside_a_deferred_node():
    assert ends(sending()) == [[1, 2, 3], [3, 2, 1]]
    assert ends(sending(), sending().graph) == [[1, 2, 3], [3, 2, 1]]


@pytest.mark.parametrize("completes", [True, False])
def test_edges_and_barriers_fire_only_for_a_task_that_completes(completes):
    failing = {"name": "a", "writes": ["x"], "completes": "pick(1)"}
    graph = graph_of(APPEND, failing, "b", {"name": "j", "after": ["a", "b"]}, {"name": "k"}, edges=[["a", "k"]])
    steps = [[task("a", [1], completes=completes), task("b", [2])], [task("j"), task("k")]]
    assert ends(both_orders(graph, *steps[: 1 + completes])) == [[1, 2], [2, 1]]


def test_changes_are_made_in_place_in_the_recorded_order():
    graph = graph_of({}, *({"name": name, "accesses": [{"channel": "x"}]} for name in "ab"))
    race = both_orders(graph, [task(name, changes={"x": name}) for name in "ab"], inputs={"x": []})
    assert ends(race) == ends(race, graph) == [["a", "b"], ["b", "a"]]
    assert race.inputs == {"x": []}
    assert not run_on_langgraph(race, replace(graph, edges=(("a", "b"),))).reproduced


def test_an_unfinished_run_stops_after_its_last_step():
    graph = graph_of(APPEND, "a", "b", edges=[["START", "a"], ["START", "b"], ["a", "a"]])
    race = both_orders(graph, [task("a", [1]), task("b", [2])])
    assert ends(race) == ends(race, graph) == [[1, 2], [2, 1]]


RACE = both_orders(graph_of(APPEND, "a", "b"), [task("a", [1]), task("b", [2])])


def test_a_false_claim_is_not_reproduced():
    lying = replace(RACE, runs=(RACE.runs[0], replace(RACE.runs[1], end_state={"x": []})))
    assert "run B leaves [2, 1] in 'x'" in run_on_langgraph(lying).problem
    rewired = replace(RACE, graph=replace(RACE.graph, edges=(("a", "b"),)))
    assert "has ['a'] in step 1" in run_on_langgraph(rewired).problem
    assert "same end state" in run_on_langgraph(replace(RACE, runs=(RACE.runs[0],) * 2)).problem


def writing_if(name, when):
    return {"name": name, "updates": [{"channel": "x", "when": when}]}


@pytest.mark.parametrize(
    ("changed", "admits"),
    [
        (graph_of(APPEND, "a", "b", edges=[["a", "b"]]), False),
        (graph_of(APPEND, "a", "b", edges=[["START", "a"], ["START", "b"], ["a", "b"]]), True),
        (graph_of(APPEND, "a", {"name": "b", "writes": ["y"]}), False),
        (graph_of(APPEND, writing_if("a", "state['x']"), writing_if("b", "not state['x']")), False),
        (graph_of(APPEND, writing_if("a", "pick(1)"), writing_if("b", "not pick(1)")), True),
        (graph_of(APPEND, *({"name": name, "writes": {"x": [0]}} for name in "ab")), False),
        (graph_of(APPEND, "a", "b", outputs=[]), False),
        (graph_of({}, "a", "b"), True),
    ],
)
def test_against_a_changed_graph(changed, admits):
    assert run_on_langgraph(RACE, changed).reproduced == admits
