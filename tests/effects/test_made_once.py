"""Getters that fill a variable on first use, and `lru_cache`."""

from textwrap import dedent

import pytest

import lockstep_smt

GRAPH = """
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    a: object
    b: object
    out: object
builder = StateGraph(State).add_node("left", lambda s: {"a": left()}).add_node("right", lambda s: {"b": right()})
builder.add_node("last", lambda s: {"out": last()}).add_edge(["left", "right"], "last")
graph = builder.add_edge(START, "left").add_edge(START, "right").compile()
"""
CLIENT = """
import functools, os, threading, uuid
from openai import OpenAI
kept, lock, LOG = None, threading.Lock(), []
def left(): return get().responses.create(input="a").output_text
def right(): return get().responses.create(input="b").output_text
def last(): return None
"""
SAFE = {
    "a dict that starts empty": """
        kept = {}
        def clients():
            global kept
            if not kept:
                kept = {"main": OpenAI()}
            return kept
        def get(): return clients()["main"]
        """,
    "a key that must be set": """
        def get():
            global kept
            if kept is None:
                key = os.getenv("KEY")
                if not key:
                    raise RuntimeError("set KEY")
                kept = OpenAI(api_key=key)
            return kept
        """,
    "a failure that is caught": """
        def get():
            global kept
            if kept is not None:
                return kept
            with lock:
                if not kept:
                    try:
                        kept = OpenAI(default_headers={"name": os.environ.get("NAME", "").strip() or "none"})
                        print("ready")
                    except Exception:
                        kept = None
            return kept
        """,
    "a property": """
        class Service:
            def __init__(self): self._client = None
            @property
            def client(self):
                if self._client is None:
                    if "KEY" not in os.environ:
                        raise RuntimeError("set KEY")
                    self._client = OpenAI()
                return self._client
        SERVICE = Service()
        def get(): return SERVICE.client
        """,
}
GETTER = """
def get():
    global kept
    if kept is None:
        {}
    return kept
"""
ADDING = "def left(): get().add(1)\ndef right(): get().add(2)\ndef last(): return sorted(get())\n"
RETURNING = "left = right = get\n"
RACY = {
    "two objects, which are changed": GETTER.format("kept = set()") + ADDING,
    "two cached objects, which are changed": "@functools.cache\ndef get(): return set()\n" + ADDING,
    "chance": GETTER.format("kept = uuid.uuid4().hex") + RETURNING,
    "an effect of making it": GETTER.format("LOG.append(1); kept = 1") + RETURNING + "def last(): return len(LOG)",
    "an effect of a cached call": "@functools.cache\ndef get(): LOG.append(1)\n"
    + RETURNING
    + "last = lambda: len(LOG)",
    "a half-made value": GETTER.format("kept = 1; kept = 2") + RETURNING,
    "another reader": GETTER.format("kept = 1") + "left = get\ndef right(): return kept",
    "another writer": GETTER.format("kept = 1") + "left = get\ndef right():\n    global kept\n    kept = 2",
    "work on a hit": GETTER.format("kept = 1\n    else:\n        kept = 2") + RETURNING,
    "a value that comes from the variable": GETTER.format("pass\n    kept = (kept or 0) + 1") + RETURNING,
    "an argument": GETTER.format("kept = n").replace("get()", "get(n)")
    + "left, right = lambda: get(1), lambda: get(2)",
}


def verdict_of(source, tmp_path):
    (tmp_path / "app.py").write_text(CLIENT + dedent(source) + GRAPH)
    return lockstep_smt.prove(f"{tmp_path / 'app.py'}:graph", stub_missing=True, fix=False).verdict


@pytest.mark.parametrize("source", SAFE.values(), ids=SAFE)
def test_a_client_that_is_made_on_first_use_is_no_race(source, tmp_path):
    assert verdict_of(source, tmp_path) == "confluent"


@pytest.mark.parametrize("source", RACY.values(), ids=RACY)
@pytest.mark.sampled(2)
def test_it_can_show_who_came_first(source, tmp_path):
    assert verdict_of(source, tmp_path) != "confluent"
