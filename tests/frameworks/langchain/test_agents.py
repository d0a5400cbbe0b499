"""Prebuilt agents, against the real packages with scripted models."""

import json
import runpy
import sys
from pathlib import Path

import pytest
from langgraph.errors import InvalidUpdateError

import lockstep_smt
from tests.frameworks.programs import command, module_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CASES = Path(__file__).parents[2] / "cases" / "agents"
LABELS = json.loads((CASES / "labels.json").read_text(encoding="utf-8"))


@pytest.fixture(autouse=True)
def _cases_on_the_path(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(CASES)


def case(name):
    return runpy.run_path(str(CASES / f"{name}.py"))


@pytest.mark.parametrize("name", LABELS)
def test_the_verdict_matches_the_label(name):
    label, result = LABELS[name], lockstep_smt.prove(case(name)["graph"], fix=False)
    kinds = [finding.kind for finding in result.findings]
    assert label["verdict"] in (None, result.verdict), [finding.message for finding in result.findings]
    assert label.get("finding") in (None, *kinds)
    assert not (label.get("clean") and kinds)
    assert "bad-return" not in kinds


@pytest.mark.parametrize("name", [name for name, label in LABELS.items() if label.get("finding") == "collision"])
def test_a_collision_really_raises(name):
    with pytest.raises(InvalidUpdateError):
        case(name)["graph"].invoke({"messages": ["hi"]})


@pytest.mark.parametrize(("name", "key"), [("tool_mutates", "cart"), ("swarm_timing", "active_agent")])
def test_a_race_really_varies(name, key):
    build = case(name)["build"]
    assert len({repr(build().invoke({"messages": ["hi"], "cart": []})[key]) for _ in range(25)}) == 2


@pytest.mark.parametrize("name", ["plain", "middleware", "todo_list"])
def test_a_proved_agent_really_agrees(name):
    config = {"configurable": {"thread_id": "1"}}
    runs = [case(name)["graph"].invoke({"messages": ["hi"]}, config)["messages"] for _ in range(5)]
    assert len({tuple(message.content for message in messages) for messages in runs}) == 1


HEAD = """
from _fake import calls, model
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import *
from langchain.tools import ToolRuntime, tool
from langgraph.func import entrypoint, task
from langgraph.prebuilt import create_react_agent
SEEN = []
@tool
def note(text: str) -> int:
    "Notes."
    SEEN.append(text)
    return len(SEEN)
@tool
def keep(text: str, runtime: ToolRuntime) -> str:
    "Keeps."
    runtime.store.put(("notes",), runtime.tool_call_id, {"text": text})
    return "kept"
def first(message): return message.model_copy(update={"tool_calls": message.tool_calls[:1]})
def hooked(hook): return create_agent(model(), [note], middleware=[after_model(hook)])
@wrap_model_call
def serial(request, handler): return handler(request.override(model_settings={"parallel_tool_calls": False}))
def in_place(state, runtime):
    last = state["messages"][-1]
    if last.tool_calls and len(last.tool_calls) > 1:
        last.tool_calls = [last.tool_calls[0]]
def only_for_one_tool(state, runtime):
    last = state["messages"][-1]
    return {"messages": [first(last)]} if last.tool_calls[0]["name"] == "other" else None
def only_at_first(state, runtime):
    return {"messages": [first(state["messages"][-1])]} if len(state["messages"]) < 5 else None
def only_if_many(state, runtime):
    return {"messages": [first(state["messages"][-1])]} if len(state["messages"][-1].tool_calls) > 5 else None
@task
def add(item, items): items.append(item)
"""


@pytest.mark.parametrize(
    ("source", "verdict"),
    [
        ("graph = create_agent(model(), [note])", "divergent"),
        ("graph = create_agent(model(), [keep])", "confluent"),
        ("graph = create_agent(model(), [note], middleware=[serial])", "confluent"),
        ("graph = create_agent(model(), [note], middleware=[ToolCallLimitMiddleware(run_limit=1)])", "confluent"),
        ("graph = create_agent(model(), [note], middleware=[ToolCallLimitMiddleware(run_limit=2)])", "divergent"),
        ("graph = hooked(in_place)", "confluent"),
        ("graph = hooked(lambda state, _: {'messages': [first(state['messages'][-1])]})", "confluent"),
        ("graph = hooked(only_for_one_tool)", "divergent"),
        ("graph = hooked(only_at_first)", "divergent"),
        ("graph = hooked(only_if_many)", "divergent"),
        ("graph = create_react_agent(model(), [note])", "divergent"),
        ("graph = create_react_agent(model(), [note], version='v1')", "divergent"),
        (
            "graph = create_react_agent(model().bind(tools=[{'name': 'note'}], parallel_tool_calls=False), [note])",
            "confluent",
        ),
        (
            "@entrypoint()\ndef graph(xs: list[str]):\n    out = []\n"
            "    for f in [add(x, out) for x in xs]: f.result()\n    return out",
            "divergent",
        ),
        (
            "@entrypoint()\ndef graph(xs: list[str]):\n    out = []\n"
            "    for x in xs: add(x, out).result()\n    return out",
            "confluent",
        ),
    ],
)
def test_programs(source, verdict):
    assert lockstep_smt.prove(module_of(HEAD, source).graph, fix=False).verdict == verdict


def test_a_finding_names_the_tool_and_a_comment_on_its_line_accepts_it():
    Path("_fake.py").write_text((CASES / "_fake.py").read_text())
    Path("app.py").write_text(source := (CASES / "command_collision.py").read_text())
    status, out, _ = command("prove", "app.py")
    assert status == 1 and "`add_item`" in out and "parallel_tool_calls=False" in out and "site-packages" not in out
    comment = "]})  # lockstep-smt: ignore[LS102] the prompt asks for one item at a time\n"
    Path("app.py").write_text(source.replace("]})\n", comment, 1))
    assert command("prove", "app.py")[0] == 0


def test_a_stock_race_is_reported_where_it_is_built_and_accepted_for_one_agent():
    for name in ("_fake.py", "swarm_two_handoffs.py"):
        Path(name).write_text((CASES / name).read_text())
    accept = 'channel = "the Command for the parent graph"\nrule = "LS105"\nreason = "rare"\nwithin = ["alice"]\n'
    Path("pyproject.toml").write_text(f"[[tool.lockstep-smt.accept]]\n{accept}")
    status, out, _ = command("prove", "swarm_two_handoffs.py:graph", "--output-format", "concise")
    lines = [line for line in out.splitlines() if "LS105" in line and "accepted" not in line]
    assert status == 1 and len(lines) == 2 and all(line.startswith("swarm_two_handoffs.py:") for line in lines)


QUICK_STARTS = """
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
MODEL = "anthropic:claude-sonnet-4-5"
def weather(city: str) -> str:
    "The weather in a city."
    return f"sunny in {city}"
agent = create_agent(MODEL, [weather], system_prompt="Help.", name="one")
react = create_react_agent(MODEL, [weather], prompt="Help.", name="other")
deep = create_deep_agent(MODEL, [weather], system_prompt="Research.")
from langchain.chat_models import init_chat_model
team = create_supervisor([agent, react], model=init_chat_model(MODEL)).compile()
"""


@pytest.mark.parametrize("name", ["agent", "react", "deep", "team"])
def test_quick_starts_are_proved_with_no_finding(name, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "none")
    result = lockstep_smt.prove(getattr(module_of(QUICK_STARTS), name), fix=False)
    assert (result.verdict, result.findings) == ("confluent", ())
