"""Graphs, agents and tools that a node builds, and the libraries that `--stub-missing` stands in for."""

from pathlib import Path
from textwrap import dedent

import pytest

import lockstep_smt

HEAD = """
import asyncio, operator
from typing import Annotated, TypedDict
from langchain_core.tools import tool
from langchain_groq import ChatGroq
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import create_react_agent
class State(TypedDict):
    topic: str
    log: Annotated[list, operator.add]
    left: object
    right: object
SEEN = []
@tool
def double(n: int) -> int:
    'Doubles.'
    return 2 * n
@tool
def count(n: int) -> int:
    'Counts its calls.'
    SEEN.append(n)
    return len(SEEN)
llm = ChatGroq(model="m")
def parallel(*nodes):
    builder = StateGraph(State)
    for number, node in enumerate(nodes):
        builder.add_node(f"n{number}", node).add_edge(START, f"n{number}")
    return builder.compile()
"""
# Each is confluent with the first text in place of HOLE, and not with the second.
TWINS = {
    "an agent whose model is a stub": ("graph = create_react_agent(llm, [HOLE], prompt='Hi')", "double", "count"),
    "an agent whose tool is a stub": (
        "import langchain_tavily, acme\ngraph = create_react_agent(llm, [HOLE()])",
        "langchain_tavily.TavilySearch",
        "acme.Tool",
    ),
    "create_agent without LangChain": (
        "from langchain.agents import create_agent\ngraph = create_agent('openai:m', [HOLE], system_prompt='Hi')",
        "double",
        "count",
    ),
    "an agent that a node builds": (
        """
        def ask(state):
            agent = create_react_agent(ChatGroq(model="m"), [HOLE], prompt=f"About {state['topic']}")
            return {"left": agent.invoke({"messages": []})["messages"][-1].content}
        graph = parallel(ask)
        """,
        "double",
        "count",
    ),
    "a prompt that a race decides": (
        """
        def ask(state):
            agent = create_react_agent(llm, [double], prompt=f"About {HOLE}")
            return {"left": agent.invoke({"messages": []})["messages"][-1].content}
        graph = parallel(ask, lambda state: SEEN.append(1))
        """,
        "state['topic']",
        "len(SEEN)",
    ),
    "a tool that a node makes": (
        """
        def ask(state):
            kept = []
            @tool("note")
            def note(text: str) -> str:
                'Notes.'
                HOLE
                return text + state["topic"]
            create_react_agent(llm, [note]).invoke({"messages": []})
            return {"left": kept}
        graph = parallel(ask)
        """,
        "pass",
        "kept.append(text)",
    ),
    "a graph that a node builds from closures": (
        """
        def run(state):
            def writer(name):
                return lambda inner: {HOLE: [name + state["topic"]]}
            builder = StateGraph(State)
            for name in ("left", "right"):
                builder.add_node(f"to_{name}", writer(name))
                builder.add_edge(START, f"to_{name}")
            return {"left": builder.compile().invoke({"topic": "t"})}
        graph = parallel(run)
        """,
        "name",
        "'log'",
    ),
    "a graph that an object builds from its methods": (
        """
        class Team:
            def __init__(self):
                self.turns = []
                builder = StateGraph(State).add_node("a", self.a).add_node("b", self.b)
                self.graph = builder.add_edge(START, "a").add_edge(HOLE, "b").compile()
            def a(self, state: State): self.turns.append("a")
            async def b(self, state: State, config): self.turns.append("b")
        async def run(state):
            await (team := Team()).graph.ainvoke(state)
            return {"left": team.turns}
        graph = parallel(run)
        """,
        "'a'",
        "START",
    ),
    "an executor, whose tools run together only when it is awaited": (
        """
        from langchain.agents import AgentExecutor, create_tool_calling_agent
        executor = AgentExecutor(agent=create_tool_calling_agent(llm, [count]), tools=[count])
        async def ask(state): return {"left": (HOLE({"input": state["topic"]}))["output"]}
        graph = parallel(ask)
        """,
        "executor.invoke",
        "await executor.ainvoke",
    ),
    "frames that are saved": (
        """
        import pandas as pd
        def save(name):
            return lambda state: pd.DataFrame([{"a": name}]).dropna().mean().to_csv(HOLE) and None
        graph = parallel(save("a"), save("b"))
        """,
        "name + '.csv'",
        "'both.csv'",
    ),
    "a frame that is changed in place": (
        """
        def clean(state): state["left"].dropna(HOLE)
        graph = parallel(clean, lambda state: {"right": state["left"].mean()})
        """,
        "",
        "inplace=True",
    ),
    "a frame that holds a shared list": (
        """
        import pandas as pd
        def mark(state): pd.DataFrame([{"tags": HOLE}])["tags"].append(1)
        graph = parallel(mark, lambda state: {"right": len(SEEN)})
        """,
        "[]",
        "SEEN",
    ),
    "a file that a loader reads": (
        """
        from pypdf import PdfReader
        def write(state): HOLE
        graph = parallel(write, lambda state: {"right": PdfReader("a.pdf").pages[0].extract_text()})
        """,
        "pass",
        "open('a.pdf', 'w').write('x')",
    ),
    "an object that runs code when it is freed": (
        """
        class Temporary:
            def __del__(self): HOLE
        graph = parallel(lambda state: Temporary() and None, lambda state: {"right": len(SEEN)})
        """,
        "print('gone')",
        "SEEN.append(1)",
    ),
    "text that may be a list of blocks": (
        """
        def extend(state): llm.invoke(state["topic"]).content.append("more")
        graph = parallel(extend, HOLE)
        """,
        "",
        "lambda state: None",
    ),
    "a client that is None until a key is set": (
        """
        client = None
        def ask(state):
            answer = client.chat.create(state["topic"])
            return {HOLE: answer}
        graph = parallel(ask, lambda state: {"right": 1})
        """,
        "'left'",
        "'right'",
    ),
    "a part of the input that is named after all its parts were looked at": (
        """
        def look(state): return {"right": str(state["left"])}
        def touch(state): state["left"]["deep"]["er"].HOLE(1)
        graph = parallel(look, touch)
        """,
        "count",
        "append",
    ),
    "settings that a node reads": (
        """
        from pydantic_settings import BaseSettings
        class Settings(BaseSettings):
            key: str
            both: bool = False
        def ask(state): return {"left": llm.invoke(Settings().key), **({HOLE: 1} if Settings().both else {})}
        graph = parallel(ask, lambda state: {"right": llm.invoke(Settings().key)})
        """,
        "'topic'",
        "'right'",
    ),
    "a client that is made on first use": (
        """
        from langchain_huggingface import HuggingFaceEmbeddings
        from langchain_community.vectorstores import FAISS
        shared: HuggingFaceEmbeddings | None = None
        def client(name):
            global shared
            if shared is None:
                shared = HuggingFaceEmbeddings(model_name=HOLE, model_kwargs={"device": "cpu"})
            return shared
        def search(name): return lambda s: {name: FAISS.load_local(name, client(name)).similarity_search(s["topic"])}
        graph = parallel(search("left"), search("right"))
        """,
        "'m'",
        "name",
    ),
    "two vector stores in one folder": (
        """
        from langchain_chroma import Chroma
        def use(name): return lambda s: {name: Chroma(persist_directory="db").HOLE(name)}
        graph = parallel(use("left"), use("right"))
        """,
        "similarity_search",
        "add_texts",
    ),
    "a client that the input holds": (
        """
        import acme, elasticsearch
        class Repository:
            def __init__(self, client: HOLE): self.client = client
        class State(State):
            repository: Repository
        def search(name): return lambda state: {name: state["repository"].client.search(index=name)}
        graph = parallel(search("left"), search("right"))
        """,
        "elasticsearch.Elasticsearch",
        "acme.Index",
    ),
    "a module that a node imports, and that needs a key": (
        """
        def ask(state):
            from late import ask
            return {"left": ask()}
        graph = parallel(ask)
        """,
        "os.environ['LATE_API_KEY']",
        "1 / 0",
    ),
    "dates that a loop moves on": (
        """
        from datetime import datetime, timedelta
        def plan(state):
            day = datetime.fromisoformat(state["topic"])
            for days in state["log"]:
                day += timedelta(days=days)
            return {HOLE: day}
        graph = parallel(plan, lambda state: {"right": open("a").read()})
        """,
        "'left'",
        "'right'",
    ),
    "a formatter of log records": (
        """
        import logging
        class Json(logging.Formatter):
            def format(self, record): return HOLE or self.formatException(record.exc_info)
        (handler := logging.StreamHandler()).setFormatter(Json())
        (log := logging.Logger("own")).addHandler(handler)
        graph = parallel(lambda state: log.error("a"), lambda state: {"right": [open("a").read(), len(SEEN)]})
        """,
        "record.getMessage()",
        "SEEN.append(1)",
    ),
    "stock middleware without LangChain": (
        """
        from langchain.agents import create_agent, middleware
        graph = create_agent(llm, [double], middleware=[middleware.HOLE()])
        """,
        "ModelRetryMiddleware",
        "TodoListMiddleware",
    ),
    "the sets of a defaultdict": (
        """
        import collections
        def group(state):
            groups = collections.defaultdict(set)
            groups[state["topic"]].add(1)
            return {HOLE: [sorted(each) for _, each in groups.items()]}
        graph = parallel(group, lambda state: {"right": open("a").read()})
        """,
        "'left'",
        "'right'",
    ),
    "a model that a missing file would have chosen": (
        """
        kind = open("missing.txt").read()
        if kind == "groq":
            chat_llm = ChatGroq()
        else:
            raise ValueError(kind)
        def ask(name): return lambda state: {HOLE: chat_llm.invoke(name)}
        graph = parallel(ask("left"), ask("right"))
        """,
        "name",
        "'left'",
    ),
}


def verdict_of(code, filling):
    Path("late.py").write_text(f"import os\nKEY = {filling}\ndef ask(): return KEY")
    Path("app.py").write_text(HEAD + dedent(code).replace("HOLE", filling) + "\n")
    return lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False)


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOCKSTEP_SMT_TRACEBACK", "1")


@pytest.mark.parametrize("name", TWINS)
@pytest.mark.sampled(10)
def test_only_the_safe_twin_is_proved(name):
    code, safe, racy = TWINS[name]
    result = verdict_of(code, safe)
    assert result.verdict == "confluent", [finding.message for finding in result.findings]
    assert verdict_of(code, racy).verdict != "confluent"
