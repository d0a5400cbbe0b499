"""Model-labelled programs whose nodes share something that only a library, an import or a file shows.

Each was run with its two nodes in both orders, and gave two results.
"""

import shutil
from pathlib import Path
from textwrap import dedent

import pytest

import lockstep_smt

CASES = Path(__file__).parents[1] / "cases" / "behind_libraries"
RACY = sorted(path.stem for path in CASES.glob("*.py") if not path.stem.startswith("helper_"))
GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    text: str
    a: object
    b: object
builder = StateGraph(State).add_node(left).add_node(right)
graph = builder.add_edge(START, "left").add_edge(START, "right").compile()
"""
SAFE = {
    "a module that is imported late": """
        def left(state):
            from helper_late import shout
            return {"a": shout(state["text"])}
        def right(state):
            from helper_late import Answer
            return {"b": Answer(text=state["text"]).text}
        """,
    "a prompt with a function among its variables": """
        from langchain_core.prompts import PromptTemplate
        PROMPT = PromptTemplate.from_template("{tone} {q}").partial(tone=lambda: "Be brief.")
        def left(state): return {"a": PROMPT.format(q=state["text"])}
        def right(state): return {"b": PROMPT.format(q="more")}
        """,
    "calls that only check their arguments": """
        import ast, json, re
        def left(state):
            ast.parse(state["text"])
            return {"a": [each.group() for each in re.finditer("a+", state["text"])]}
        def right(state):
            json.loads(state["text"])
            return {"b": ast.dump(ast.parse(state["text"]))}
        """,
    "databases in memory": """
        import sqlite3
        def count(text):
            db = sqlite3.connect(":memory:")
            db.execute("CREATE TABLE t (x)")
            db.execute("INSERT INTO t VALUES (?)", (text,))
            return db.execute("SELECT count(*) FROM t").fetchone()
        def left(state): return {"a": count(state["text"])}
        def right(state): return {"b": count("more")}
        """,
    "a temporary file beside a node that reads the environment": """
        import os, shutil, subprocess, tempfile
        def left(state):
            with tempfile.NamedTemporaryFile("w", delete=False) as file:
                file.write(state["text"])
            return {"a": subprocess.run(["wc", file.name], capture_output=True, text=True).stdout.strip()}
        def right(state): return {"b": os.getenv("MODEL", "small") + state["text"]}
        """,
    "a table with a method": """
        from sqlalchemy import Column, String, create_engine
        from sqlalchemy.orm import DeclarativeBase, sessionmaker
        class Base(DeclarativeBase): pass
        class Note(Base):
            text = Column(String)
            def shown(self): return {"text": self.text}
        engine = create_engine("sqlite:///notes.db")
        Session = sessionmaker(engine)
        def left(state):
            Base.metadata.create_all(engine)
            with Session() as session:
                session.add(Note(text=state["text"]))
                session.commit()
                return {"a": [each.shown() for each in session.query(Note).filter(Note.text != "").all()]}
        def right(state): return {"b": state["text"].upper()}
        """,
    "a list of records from a model, and a file read in pieces": """
        from langchain_openai import ChatOpenAI
        from pydantic import BaseModel
        class Finding(BaseModel):
            line: int
        def left(state): return {"a": ChatOpenAI().with_structured_output(list[Finding]).invoke(state["text"])}
        def right(state):
            with open("input.txt") as file:
                return {"b": [piece for piece in iter(lambda: file.read(10), "")]}
        """,
    "a prompt that is read beside a log file": """
        import logging, os
        log = logging.getLogger("trip")
        log.addHandler(logging.FileHandler("trip.log", delay=True))
        def left(state):
            log.warning("planning")
            return {"a": 1}
        def right(state):
            with open(os.path.join(os.path.dirname(__file__), "..", f"{state['text']}.txt")) as file:
                return {"b": file.read()}
        """,
    "a calculator": """
        import ast, operator
        OPERATORS = {ast.Add: operator.add, ast.Mult: operator.mul, ast.Pow: operator.pow, ast.USub: operator.neg}
        def value(node):
            if isinstance(node, ast.BinOp): return OPERATORS[type(node.op)](value(node.left), value(node.right))
            if isinstance(node, ast.UnaryOp): return OPERATORS[type(node.op)](value(node.operand))
            return node.value
        def left(state): return {"a": value(ast.parse(state["text"], mode="eval").body)}
        def right(state): return {"b": value(ast.parse("1 + 2", mode="eval").body)}
        """,
    "all the names of a missing package": """
        from moviepy.editor import *
        def left(state): return {"a": ImageClip(state["text"]).duration}
        def right(state): return {"b": state["text"]}
        """,
    "the text of a column": """
        import pandas
        def names(): return pandas.read_csv("people.csv")["name"].str.lower().str.strip().tolist()
        def left(state): return {"a": names()}
        def right(state): return {"b": names()}
        """,
    "a countdown of no declared type": """
        import json
        def batches(rows):
            found = []
            while rows > 0:
                found.append(size := min(50, rows))
                rows -= size
            return found
        def left(state): return {"a": batches(state["a"])}
        def right(state): return {"b": batches(json.loads(state["text"]))}
        """,
    "output that is thrown away": """
        import contextlib, io, requests
        def quietly(text):
            try:
                with contextlib.redirect_stderr(io.StringIO()):
                    return requests.get(text).text
            except Exception:
                return ""
        def left(state): return {"a": quietly(state["text"])}
        def right(state): return {"b": quietly("more")}
        """,
    "a table that is read beside a report that is written": """
        import pandas
        def left(state): return {"a": pandas.read_csv("prices.csv").mean()}
        def right(state):
            with open("report.txt", "w") as file:
                return {"b": file.write(state["text"])}
        """,
    "arithmetic with a column": """
        import pandas
        def strength():
            change = pandas.read_csv("prices.csv")["close"].diff()
            loss = (-change.where(change < 0, 0)).fillna(0).rolling(14).mean()
            return (100 - 100 / (1 + loss)).iloc[-1]
        def left(state): return {"a": strength()}
        def right(state): return {"b": strength()}
        """,
}
LATE = """
import logging, re
from dataclasses import dataclass
from pydantic import BaseModel, Field
log = logging.getLogger(__name__)
MARKS = {}
MARKS["end"] = "!"
WORD = re.compile("[a-z]+")
class Answer(BaseModel):
    text: str = Field(description="What to say.")
@dataclass
class Limits:
    most: int = 3
    twice = most * 2
    @property
    def half(self): return self.most // 2
def shout(text, end="end"): return text.upper() + MARKS[end]
if __name__ == "__main__":
    print(shout(input()))
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RACY)
def test_a_hidden_race_is_not_proved(name, tmp_path, monkeypatch):
    for path in (CASES / f"{name}.py", *CASES.glob("helper_*.py")):
        shutil.copy(path, tmp_path)
    monkeypatch.chdir(tmp_path)
    assert lockstep_smt.prove(f"{name}.py:graph", stub_missing=True, fix=False).verdict in ("divergent", "unknown")


@pytest.mark.parametrize("source", SAFE.values(), ids=SAFE)
@pytest.mark.sampled(6)
def test_harmless_uses_are_proved(source, tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text(dedent(source) + GRAPH)
    (tmp_path / "helper_late.py").write_text(LATE)
    monkeypatch.chdir(tmp_path)
    result = lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False)
    assert result.verdict == "confluent", result.findings
