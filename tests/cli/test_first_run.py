"""The README's way from a first run to a green CI, on a graph with one intended append and one real collision."""

import subprocess
from pathlib import Path

import pytest

AGENT = """\
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    notes: Annotated[list[str], operator.add]
    status: str


builder = StateGraph(State)
builder.add_node("web", lambda state: {"notes": ["web"]})
builder.add_node("docs", lambda state: {"notes": ["docs"]})
builder.add_node("collect", lambda state: None)
builder.add_node("mail", lambda state: {"status": "mailed"})
builder.add_node("archive", lambda state: {"status": "archived"})
builder.add_edge(START, "web")
builder.add_edge(START, "docs")
builder.add_edge(["web", "docs"], "collect")
builder.add_edge("collect", "mail")
builder.add_edge("collect", "archive")
graph = builder.compile()
"""


@pytest.mark.slow
def test_a_green_run_keeps_the_append_parallel_and_catches_the_next_race(cli):
    agent = Path("agent.py")
    agent.write_text(AGENT)
    Path("pyproject.toml").write_text('[tool.lockstep-smt]\ntargets = ["agent.py:graph"]\n')
    assert cli("prove")[0] == 1

    agent.write_text(AGENT.replace("operator.add]", "operator.add]  # lockstep-smt: ignore[LS101] any order will do"))
    assert cli("prove")[0] == 1
    status, out, _ = cli("fix", "agent.py:graph", "-o", "fix.patch")
    assert status == 0
    assert "apart from the accepted order of notes" in out
    subprocess.run(["git", "apply", "fix.patch"], check=True)
    assert agent.read_text().count("add_edge(START") == 2
    assert cli("prove")[0] == 0

    agent.write_text(agent.read_text().replace('{"notes": [', '{"status": "searched", "notes": ['))
    assert cli("prove")[0] == 1
