"""What users' code does cannot switch off the time limit, or make a report vary."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SWALLOWING = """
import time
def retry(held: list[str], update: list[str]):
    while True:
        try:
            time.sleep(1)
        except:
            pass
"""
FROM_A_SET = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
graph = StateGraph(TypedDict("State", {"notes": Annotated[list[str], operator.add]}))
for name in {"news", "web", "papers", "wiki"}:
    graph.add_node(name, lambda state, name=name: {"notes": [name]}).add_edge(START, name)
"""
CONDITIONAL = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
graph = StateGraph(TypedDict("State", {"mode": str, "out": int}))
graph.add_node("a", lambda state: {"out": 1} if state["mode"] == "x" else {}).add_edge(START, "a")
graph.add_node("b", lambda state: {"out": 2} if state["mode"] != "WORD" else {}).add_edge(START, "b")
"""


def prove(*arguments, seed="random"):
    command = [sys.executable, "-m", "lockstep_smt", "prove", *arguments]
    return subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, timeout=60)


def test_a_reducer_that_swallows_every_exception():
    Path("reducers.py").write_text(SWALLOWING)
    agents = '[{"name": "a", "writes": ["n"]}, {"name": "b", "writes": ["n"]}]'
    Path("spec.json").write_text(f'{{"channels": {{"n": {{"reducer": "reducers.py:retry"}}}}, "agents": {agents}}}')
    assert prove("spec.json", "--timeout", "1").returncode == 3


@pytest.mark.slow
def test_nodes_from_a_set_give_one_report():
    Path("app.py").write_text(FROM_A_SET)
    first, second = (prove("app.py:graph", seed=seed) for seed in "12")
    assert first.returncode == 1 and first.stdout == second.stdout


def test_a_write_whose_new_condition_is_false_is_not_replayed(cli):
    Path("app.py").write_text(CONDITIONAL)
    Path("guarded.py").write_text(CONDITIONAL.replace('!= "WORD"', '== "y"').replace('== "x"', '!= "x"'))
    assert cli("prove", "app.py:graph", "--counterexample", "race.json").status == 1
    assert [cli("replay", "race.json", "--against", f"{name}.py:graph").status for name in ("app", "guarded")] == [0, 1]


def test_the_audit_trusts_no_name_and_no_outer_quoting(cli):
    Path("app.py").write_text(
        "import os, shlex\nfrom typing import TypedDict\nfrom langgraph.graph import START, StateGraph\n"
        "def validate(text): return text\n"
        "def a(state):\n"
        "    os.system('ls ' + validate(state['x']))\n"
        "    os.system(f\"sh -c {shlex.quote(state['x'])}\")\n"
        "    os.system(f\"ls {shlex.quote(state['x'])}\")\n"
        "graph = StateGraph(TypedDict('State', {'x': str})).add_node(a).add_edge(START, 'a')\n"
    )
    lines = cli("prove", "app.py:graph", "--audit", "--output-format", "concise").out.splitlines()
    assert sorted(line.split(":")[1] for line in lines if "LS401" in line) == ["6", "7"]
