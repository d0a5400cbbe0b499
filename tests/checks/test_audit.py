from pathlib import Path
from textwrap import indent

import pytest

import lockstep_smt

pytestmark = pytest.mark.usefixtures("workspace")

HEAD = """\
import ast, html, operator, os, re, shlex, sqlite3, subprocess
from os import system as run_it
from typing import Annotated, Literal, TypedDict
from langchain_core.language_models import FakeListChatModel
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Send
llm = FakeListChatModel(responses=["x"])
COMMANDS = {"up": "uptime", "disk": "df"}
class State(TypedDict):
    text: str
    made: str
    count: int
    mode: Literal["a", "b"]
    items: Annotated[list[str], operator.add]
    messages: list
def sh(command): return subprocess.run(command, shell=True)
def sanitize(text): return text.replace(";", "")
def tidy(text): return text.replace(";", "")
db = sqlite3.connect(":memory:")
"""


def write(*bodies, wiring=""):
    nodes = "".join(f"def n{number}(state):\n{indent(body, '    ')}\n" for number, body in enumerate(bodies))
    names = ", ".join(f"n{number}" for number in range(len(bodies)))
    wiring = wiring or f"add_sequence([{names}]).add_edge(START, 'n0')"
    Path("app.py").write_text(f"{HEAD}{nodes}graph = StateGraph(State).{wiring}\n")


def audited(*bodies, wiring=""):
    write(*bodies, wiring=wiring)
    return lockstep_smt.prove("app.py:graph", audit=True).audit.findings


@pytest.mark.parametrize(
    ("body", "sink"),
    [
        ("eval(state['text'])", "Python code"),
        ("exec(f\"x = {state.get('text')}\", {})", "Python code"),
        ("return {'made': str(eval(llm.invoke('sum').content))}", "Python code"),
        ("eval(shlex.quote(state['text']))", "Python code"),
        ("subprocess.run(['python', '-c', state['text']])", "Python code"),
        ("os.system('ls ' + state['text'].strip().lower())", "a shell"),
        ("run_it('ls %s' % state['text'])", "a shell"),
        ("sh('ls {}'.format(state['text']))", "a shell"),
        ("for item in state['items']:\n    os.popen(item)", "a shell"),
        ("os.system(' '.join(['ls', *state['items']]))", "a shell"),
        ("os.system(state['messages'][-1].content)", "a shell"),
        ("subprocess.check_output(['bash', '-c', state['text']])", "a shell"),
        ("subprocess.run(['bash', '-lc', state['text']])", "a shell"),
        ("import asyncio\nasyncio.to_thread(subprocess.run, state['text'], shell=True)", "a shell"),
        ("os.system(re.sub('[^ -~]', '', state['text']))", "a shell"),
        ("subprocess.run(state['text'].split())", "a shell"),
        ("os.system(html.escape(state['text']))", "a shell"),
        ("os.system(tidy(state['text']))", "a shell"),
        ("command = 'ls'\nif state['count']:\n    command += state['text']\nos.system(command)", "a shell"),
        ("try:\n    os.system(state['text'])\nexcept OSError:\n    pass", "a shell"),
        ("if state['text'] not in COMMANDS:\n    os.system(state['text'])", "a shell"),
        ("import subprocess as sp\nsp.Popen(args=state['text'], shell=True)", "a shell"),
        ("db.cursor().execute(f\"select * from t where a = '{state['text']}'\")", "an SQL string"),
        ("with sqlite3.connect('x') as c:\n    c.execute('select ' + state['text'])", "an SQL string"),
    ],
)
@pytest.mark.sampled(5)
def test_flagged(body, sink):
    [finding] = audited(body)
    assert f"may reach {sink} unsanitised" in finding.message


@pytest.mark.parametrize(
    "body",
    [
        "os.system('ls ' + shlex.quote(state['text']))",
        "os.system(' '.join(shlex.quote(item) for item in state['items']))",
        "subprocess.run(['ls', '--', state['text']])",
        "subprocess.run(['ls', '--', *state['items']])",
        "os.system(f\"sleep {state['count']} {int(state['text'])} {state['mode']}\")",
        "os.system(COMMANDS[state['text']])",
        "os.system(COMMANDS.get(state['text'], 'true'))",
        "if state['text'] not in ('ls', 'df'):\n    raise ValueError\nos.system(state['text'])",
        "if re.fullmatch('[a-z]+', state['text']):\n    os.system(state['text'])",
        "os.system(re.sub('[^a-z]', '', state['text']))",
        "os.system(sanitize(state['text']))",
        "words = ['ls']\nif state['count']:\n    words.append(state['text'])\nsubprocess.run(words)",
        "ast.literal_eval(state['text'])",
        "db.execute('select * from t where a = ?', (state['text'],))",
        "print(state['text'])\nos.system('ls')",
    ],
)
@pytest.mark.sampled(3)
def test_passed(body):
    assert audited(body) == ()


USE = "os.system(state['made'])"


def test_a_path_through_channels_is_shown_line_by_line():
    ask = "reply = llm.invoke('x').content\nreturn {'items': [reply]}"
    [finding] = audited(ask, "return {'made': 'ls ' + state['items'][0]}", USE)
    source = Path("app.py").read_text().splitlines()
    assert finding.agents == ("n0", "n1", "n2") and finding.message.startswith("a model's output")
    assert [source[site.line - 1].strip() for site, _ in finding.locations] == [
        USE,
        *ask.splitlines(),
        "return {'made': 'ls ' + state['items'][0]}",
    ]


def test_a_clean_write_helps_only_if_it_always_comes_first():
    clean = "return {'made': 'ls ' + shlex.quote(state['text'])}"
    assert audited(clean, USE) == ()
    assert audited(clean, USE, "return {'made': state['text']}") == ()
    assert len(audited(USE, clean)) == 1
    assert len(audited(f"if state['count']:\n    {clean}", USE)) == 1


def test_sends_tools_and_subgraphs():
    send = "add_node(n1).add_conditional_edges(START, n0)"
    assert len(audited("return [Send('n1', {'made': item}) for item in state['items']]", USE, wiring=send)) == 1
    tools = "add_node('t', ToolNode([tool(description='d')(n0)])).add_edge(START, 't')"
    assert len(audited("eval(state)", wiring=tools)) == 1
    nested = "add_node('sub', StateGraph(State).add_node(n0).add_edge(START, 'n0').compile()).add_edge(START, 'sub')"
    assert len(audited(USE, wiring=nested)) == 1


def test_the_example_and_its_twin(cli):
    ran = cli("prove", "examples/unsafe_runner.py:unsafe", "--audit", "--json")
    sections = [(each["name"], each["ok"], len(each["findings"])) for each in ran.json["channels"]]
    assert (ran.status, ran.json["ok"], ran.json["verdict"]) == (1, False, "confluent")
    assert sections == [("coordination", True, 0), ("code-safety", False, 1)]
    assert cli("prove", "examples/unsafe_runner.py:unsafe").status == 0
    status, out, _ = cli("prove", "examples/unsafe_runner.py:safe", "--audit")
    assert status == 0 and "nothing found (a lint, not a proof)" in out


@pytest.mark.parametrize("form", ["full", "concise", "sarif", "github", "markdown", "html"])
@pytest.mark.sampled(3)
def test_every_format_shows_it(cli, form):
    status, out, _ = cli("prove", "examples/unsafe_runner.py:unsafe", "--audit", "--output-format", form)
    assert status == 1 and "may reach a shell" in out


def test_a_comment_or_a_named_sanitizer_lets_it_pass(cli):
    write(f"{USE}  # lockstep-smt: ignore[LS401] only operators can start this graph")
    assert cli("prove", "app.py", "--audit")[::2] == cli("prove", "app.py")[::2] == (0, "")
    assert cli("prove", "app.py", "--audit", "--strict").status == 1
    write("os.system(tidy(state['text']))")
    Path("pyproject.toml").write_text('[tool.lockstep-smt]\nsanitizers = ["tidy"]\n')
    assert cli("prove", "app.py", "--audit").status == 0


def test_a_spec_has_nothing_to_audit(cli):
    status, out, _ = cli("prove", "examples/support_desk_fixed.json", "--audit")
    assert status == 0 and "a spec has no code to read" in out
