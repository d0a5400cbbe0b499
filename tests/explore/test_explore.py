"""`explore`, and `replay` of what it exports, on the real runtime."""

import http.server
import json
import threading
import time
from pathlib import Path

import pytest

from lockstep_smt import assert_no_difference

pytestmark = pytest.mark.usefixtures("workspace")

HEAD = """
import asyncio, operator, os, random, threading, time
from typing import Annotated, TypedDict
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt

class State(TypedDict, total=False):
    x: object
    y: object
    log: Annotated[list, operator.add]
"""
TAIL = """
graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a").add_edge(START, "b").compile()
"""
SEEN = """
seen = []
def a(state):
    seen.append("a")
    return {"x": len(seen)}
def b(state):
    seen.append("b")
"""
MODEL = """
class Moody(BaseChatModel):
    @property
    def _llm_type(self): return "moody"
    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = os.open("/proc/self/root" + os.environ["CALLS"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        os.write(calls, b".")
        return ChatResult(generations=[ChatGeneration(message=AIMessage(str(random.random())))])
model = Moody()
"""


@pytest.fixture
def explore(cli):
    def run(body, *options, given=None):
        Path("app.py").write_text(HEAD + body + TAIL)
        Path("in.json").write_text(json.dumps(given or {"log": []}))
        return cli("explore", "app.py:graph", "--input", "in.json", "--runs", "12", *options)

    return run


@pytest.mark.slow
def test_a_race_is_shown_shrunk_confirmed_and_replayed(explore, cli):
    status, out, _ = explore(SEEN, "--counterexample", "race.json")
    assert status == 1 and 'seen.append("b")' in out and "confirmed: LS105" in out and "1 forced switch" in out
    first = Path("race.json").read_text()
    assert explore(SEEN, "--counterexample", "race.json").out == out and Path("race.json").read_text() == first
    assert cli("replay", "race.json", "--json").json["reproduced"] is True
    Path("app.py").write_text(HEAD + SEEN.replace("len(seen)", "1") + TAIL)
    status, out, _ = cli("replay", "race.json")
    assert status == 1 and "parts from the record" in out


@pytest.mark.parametrize(
    ("body", "part"),
    [
        ("def a(s): return {'log': [1]}\ndef b(s): return {'log': [2]}", "`log`"),
        (
            "def a(s): print(1, file=open('out.txt', 'w'))\ndef b(s): print(2, file=open('out.txt', 'w'))",
            "file out.txt",
        ),
        (SEEN.replace("def ", "async def "), "`x`"),
    ],
)
@pytest.mark.slow
def test_what_differs_is_named_and_no_file_is_left(explore, body, part):
    document = explore(body, "--json").json
    assert document["verdict"] == "divergent" and [each["part"] for each in document["differences"]] == [part]
    assert not Path("out.txt").exists()


def test_a_collision_is_divergent(explore):
    document = explore("def a(s): return {'x': 1}\ndef b(s): return {'x': 2}", "--json").json
    assert document["verdict"] == "divergent" and [each["confirmed"] for each in document["findings"]] == [True]


@pytest.mark.slow
def test_no_difference_is_no_proof_and_sleeps_are_free(explore):
    started = time.monotonic()
    body = "def a(s):\n  time.sleep(600)\n  return {'x': 1}\ndef b(s): return {'x': 2} if s.get('y') else {}"
    status, out, _ = explore(body)
    assert status == 0 and "no proof" in out and "not seen on this input: LS102" in out
    assert time.monotonic() - started < 300


@pytest.mark.parametrize("value", ["random.random()", "random.random() < 0.5"])
@pytest.mark.slow
def test_chance_is_never_called_a_race(explore, value):
    body = f"def a(s): return {{'x': {value}}}\ndef b(s): return {{}}"
    assert explore(body, "--runs", "40").status == 3
    assert explore(body, "--ignore", "x").status == 0


@pytest.mark.parametrize(
    "asking",
    [
        "def a(s): return {'x': model.invoke('hi').content}",
        "async def a(s): return {'x': [c.content async for c in model.astream('hi')]}",
    ],
)
@pytest.mark.skipif(not Path("/proc/self/root").exists(), reason="it counts calls in a file that is not copied")
@pytest.mark.slow
def test_a_model_is_asked_once(explore, monkeypatch, tmp_path, asking):
    monkeypatch.setenv("CALLS", str(calls := tmp_path / "calls"))
    assert explore(f"{MODEL}{asking}\ndef b(s): return {{'y': model.invoke('ho').content}}").status == 0
    assert calls.read_text() == ".."


@pytest.mark.slow
def test_a_model_behind_an_sdk_is_asked_once_and_never_in_a_replay(explore, cli):
    asked = []

    class Model(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.rfile.read(int(self.headers["content-length"])))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"answer %d" % len(asked))

    with http.server.HTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/v1/chat/completions"
        post = f"httpx.post({url!r}, json={{'model': 'm'}}, trust_env=False)"
        body = f"import httpx\ndef a(s): return {{'log': [{post}.text]}}\ndef b(s): return {{'log': ['b']}}"
        assert explore(body, "--counterexample", "race.json").status == 1
        assert cli("replay", "race.json").status == 0
        server.shutdown()
    assert len(asked) == 1


@pytest.mark.slow
def test_an_answer_belongs_to_the_request_as_it_was_made(explore):
    body = """
from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
shared = [AIMessage("pin 1234")]
def a(s): return {"x": ParrotFakeChatModel().invoke(shared).content}
def b(s): shared[0].content = "pin ****"
"""
    assert explore(body).status == 1


@pytest.mark.slow
def test_no_value_of_the_environment_is_written(explore, cli, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", secret := "tok-" + "91f7c2a86d" * 2)
    body = "def a(s): return {'log': [os.environ['SERVICE_TOKEN'], s['x']]}\ndef b(s): return {'log': ['b']}"
    status, out, err = explore(body, "--counterexample", "race.json", given={"x": secret})
    assert status == 1 and secret[4:] not in out + err + Path("race.json").read_text()
    assert cli("replay", "race.json").status == 0


@pytest.mark.slow
def test_config_and_answers_reach_the_nodes(explore):
    Path("config.json").write_text('{"configurable": {"who": "me"}}')
    Path("answers.json").write_text('["yes"]')
    body = "def a(s, config): return {'log': [interrupt('ok?') + config['configurable']['who']]}\n"
    body += "def b(s): return {'log': ['b']}"
    document = explore(body, "--config", "config.json", "--resume", "answers.json", "--json").json
    assert "yesme" in document["differences"][0]["a"]


@pytest.mark.parametrize(
    ("body", "words"),
    [("def a(s): return s['x']\ndef b(s): pass", "every run raises KeyError"), ("1 / 0", "ZeroDivisionError")],
)
@pytest.mark.slow
def test_bad_input(explore, body, words):
    status, _, err = explore(body)
    assert status == 2 and words in err


@pytest.mark.parametrize("locked", [False, True])
@pytest.mark.slow
def test_a_live_graph_with_a_real_lock(locked):
    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    lock, count = threading.Lock(), [0]

    def add(state):
        with lock if locked else threading.Lock():
            before = count[0]
            count[0] = before + 1

    builder = StateGraph(TypedDict("State", {"total": int})).add_node("a", add).add_node("b", add)
    builder.add_node("sum", lambda state: {"total": count[0]}).add_edge(["a", "b"], "sum")
    graph = builder.add_edge(START, "a").add_edge(START, "b").compile()
    if locked:
        assert_no_difference(graph, {"total": 0}, runs=12, timeout=120)
    else:
        with pytest.raises(AssertionError, match="`total` differs"):
            assert_no_difference(graph, {"total": 0}, runs=30)
    assert count == [0]


def test_a_load_that_never_ends_is_stopped(explore, monkeypatch):
    monkeypatch.setattr("lockstep_smt.operations.exploring._guides", lambda *_: ())
    Path("pyproject.toml").write_text("[tool.lockstep-smt]\nload_timeout = 0.3")
    status, _, err = explore("while True: pass")
    assert status == 2 and "raise load_timeout" in err
