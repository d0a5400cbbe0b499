"""No value from the environment or an env file reaches any output."""

import base64
import importlib
import json
from pathlib import Path
from textwrap import dedent

import pytest

import lockstep_smt
from lockstep_smt.load.python.modules import forget
from lockstep_smt.load.secrets.env_sources import RECORD
from lockstep_smt.load.secrets.environment import is_secret
from lockstep_smt.load.secrets.redaction import redacted_text
from lockstep_smt.load.targets import Target
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.operations.python_targets import in_child
from lockstep_smt.report.json.documents import result_document

pytestmark = pytest.mark.usefixtures("workspace")

# This file counts as the project's source, where nothing is secret, so it must not spell the values out.
TAIL, PASSWORD = "0wTTfh18qZ2pXv7Lm"[::-1], "zyxretnuh"[::-1]
KEY, URL = f"sk-live-{TAIL}", f"postgres://app:{PASSWORD}@db.invalid/shop?a=1&b='2'"
ENCODED = base64.b64encode(KEY[3:].encode()).decode()

APP = """\
import base64, logging, operator, os, subprocess, sys, urllib.parse
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
{code}
class State(TypedDict, total=False):
    sources: Annotated[{channel}]
def web(state):
    return {{"sources": [f"search?key={{KEY}}", KEY.upper(), KEY[:16]]}}
def db(state):
    return {{"sources": [URL, urllib.parse.urlsplit(URL).password]}}
builder = StateGraph(State)
builder.add_node({name}, web)
builder.add_node("db", db)
builder.add_edge(START, {name})
builder.add_edge(START, "db")
graph = builder.compile()
"""
READ = 'KEY, URL = os.environ["SEARCH_API_KEY"], os.getenv("DATABASE_URL")\n'
STAMP = "def stamp(held: list[str], update: list[str]):\n    print(KEY)\n    return [*held, *update, KEY]\n"


@pytest.fixture(autouse=True)
def variables(workspace, monkeypatch):
    (workspace / ".git").mkdir()
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    monkeypatch.setenv("DATABASE_URL", URL)
    monkeypatch.setattr(RECORD, "values", set())
    monkeypatch.setattr(RECORD, "sources", set())
    yield
    forget(["app"])


@pytest.fixture
def cli(capfd):
    """With what child processes write."""
    from lockstep_smt.cli import main

    def run(*arguments):
        status = main(arguments)
        out, err = capfd.readouterr()
        assert_clean(out + err)
        return status, out, err

    return run


def app(code=READ, channel="list[str], operator.add", name='"web"'):
    Path("app.py").write_text(APP.format(code=dedent(code), channel=channel, name=name))


def assert_clean(text):
    for part in (TAIL[:6], TAIL[-6:], PASSWORD, ENCODED[8:20]):
        assert part.lower() not in text.lower()


def ask(question):
    [answer] = in_child(Target.parse("app.py:graph"), False, None, lambda loaded: iter([question(loaded)]))
    return answer


@pytest.mark.parametrize("form", ["full", "concise", "json", "markdown", "sarif", "github", "html"])
@pytest.mark.sampled(2)
def test_reports(cli, form):
    app()
    status, out, _ = cli("prove", "app.py:graph", "--output-format", form)
    assert (status, "LS101" in out) == (1, True)


@pytest.mark.parametrize(
    "variant",
    [{}, {"code": READ + STAMP, "channel": "list[str], stamp"}, {"name": "KEY"}],
    ids=["written", "added by the reducer", "a node's name"],
)
@pytest.mark.slow
def test_files_are_clean_and_still_replay(cli, variant):
    app(**variant)
    Path("out").mkdir()
    files = ["--counterexample", "out/race.json", "--pytest", "out/test_race.py", "--emit-smt", "out/queries"]
    assert cli("prove", "app.py:graph", "--certificate", *files)[0] == 1
    assert cli("export", "app.py:graph")[0] == 0
    cli("fix", "app.py:graph", "-o", "out/fix.patch")
    for file in filter(Path.is_file, Path("out").rglob("*")):
        assert_clean(file.read_text())
    assert json.loads(cli("replay", "out/race.json", "--json")[1])["reproduced"]
    assert json.loads(cli("replay", "out/race.json", "--json", "--against", "app.py:graph")[1])["reproduced"]


@pytest.mark.parametrize("file", [".env", "config/production"])
def test_env_files_that_never_reach_the_environment(cli, monkeypatch, file):
    monkeypatch.delenv("SEARCH_API_KEY")
    monkeypatch.delenv("DATABASE_URL")
    Path("config").mkdir()
    Path(file).write_text(f'# Keys\nexport ONE={KEY}\nTWO="{URL}"\n')
    app(f"KEY, URL = [line.partition('=')[2].strip('\"\\n') for line in open({file!r})][1:]\nprint(KEY, URL)")
    status, _, err = cli("prove", "app.py:graph", "--json")
    assert (status, err) == (1, "<$ONE> <$TWO>\n")


def test_what_the_project_prints(cli):
    prints = """
    print("starting", repr(URL), urllib.parse.quote(URL), KEY[-8:], base64.b64encode(KEY[3:].encode()))
    logging.warning(KEY)
    os.write(1, KEY.encode())
    subprocess.run([sys.executable, "-c", "import os; print(os.environ['SEARCH_API_KEY'])"])
    """
    app(READ + dedent(prints))
    err = cli("prove", "app.py:graph")[2]
    assert "starting" in err
    assert err.count("<$SEARCH_API_KEY>") >= 2


@pytest.mark.parametrize("failure", ["int(KEY)", "sys.exit(URL)", "raise OSError(KEY[:14] + '...' + KEY[-7:])"])
@pytest.mark.parametrize("command", [("prove", "app.py:graph"), ("reducer", "app.py"), ("prove", "spec.json")])
@pytest.mark.sampled(2)
def test_a_failed_load(cli, monkeypatch, failure, command):
    monkeypatch.setenv("LOCKSTEP_SMT_TRACEBACK", "1")
    Path("spec.json").write_text('{"channels": {"x": {"reducer": "app.py:stamp"}}, "agents": [{"name": "a"}]}')
    app(READ + failure)
    status, _, err = cli(*command, "--json")
    assert (status, "app.py:5" in err) == (2, True)


def test_reducer_reports_and_specs(cli):
    app(READ + STAMP)
    assert cli("reducer", "app.py:stamp", "--law", "order_independent")[0] == 1
    agents = [{"name": name, "writes": {"x": [name]}} for name in "ab"]
    Path("spec.json").write_text(json.dumps({"channels": {"x": {"reducer": "app.py:stamp"}}, "agents": agents}))
    assert cli("prove", "spec.json", "--counterexample", "examples/race.json")[0] == 1
    assert_clean(Path("examples/race.json").read_text())
    assert cli("replay", "examples/race.json")[0] == cli("replay", "examples/race.json", "--json")[0]
    assert json.loads(cli("replay", "examples/race.json", "--json")[1])["reproduced"]
    assert cli("prove", "spec.json", "--output-format", "html")[0] == 1


def test_a_live_graph(monkeypatch):
    app()
    monkeypatch.syspath_prepend(".")
    result = lockstep_smt.prove(importlib.import_module("app").graph)
    assert result.verdict == "divergent"
    assert_clean(json.dumps(result_document(result)) + repr(result.counterexample) + repr(result.graph))
    assert is_secret(ENCODED)


def test_an_initial_value_is_left_unknown():
    app(READ + "class Seeded(list):\n    def __init__(self): super().__init__([KEY])", "Seeded, operator.add")
    assert ask(lambda loaded: loaded.wiring.channels["sources"].initial) is OPAQUE


def test_what_counts_as_secret(monkeypatch):
    monkeypatch.setenv("PIN", str(number := 7 * 6907))
    app(READ + "os.getenv('PIN')")
    secret = [KEY, KEY.encode(), KEY[8:13], f"a {KEY.upper()} b", PASSWORD, ENCODED, number, str(number)]
    plain = ["", "web", "search?key=", "web_37", "__end__", "messages", 1, 1000, 0.5, True, None]
    assert ask(lambda _: [list(map(is_secret, values)) for values in (secret, plain)]) == [
        [True] * len(secret),
        [False] * len(plain),
    ]


def test_harmless_variables_change_no_report(cli, monkeypatch, workspace):
    harmless = {"NODE": "web", "FIELD": "sources", "DEBUG": "1", "MODE": "divergent", "ROOT": str(workspace)}
    app(f"KEY = URL = 'text'\nfor name in {list(harmless)}: os.getenv(name)")
    before = cli("prove", "app.py:graph")
    for name, value in harmless.items():
        monkeypatch.setenv(name, value)
    assert cli("prove", "app.py:graph") == before
    assert "<$" not in before[1]


def test_a_float_with_an_exponent_is_not_taken_for_a_digest():
    RECORD.values.add(("SEARCH_API_KEY", KEY))
    assert redacted_text(ENCODED) != ENCODED
    assert redacted_text(tiny := repr(3.0**-31)) == tiny
