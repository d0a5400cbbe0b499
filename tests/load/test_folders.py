"""`prove` on a folder: finding the graphs, loading them with stand-ins, and leaving no trace."""

import json
import os
import shutil
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest

import lockstep_smt
from lockstep_smt.cli import main
from lockstep_smt.load.discovery.survey import survey

PROJECTS = Path(__file__).parents[1] / "cases" / "projects"
LABELS = json.loads((PROJECTS / "labels.json").read_text())
HEAD = """\
import operator, os
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    log: Annotated[list, operator.add]
"""
RACY = """
builder = StateGraph(State)
for name in "ab":
    builder.add_node(name, lambda state, name=name: {"log": [name]}).add_edge(START, name)
graph = builder.compile()
"""


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def prove(capsys):
    def run(*arguments):
        main(["prove", *arguments, "--json", "--no-fix"])
        return json.loads(capsys.readouterr().out)

    return run


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def app(code, name="app.py"):
    write({name: HEAD + dedent(code)})


def verdicts(document):
    return {target: result.get("verdict", "error") for target, result in document.items()}


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.sampled(6)
def test_the_shapes_of_real_projects(name, prove):
    folder, target = name.split()
    shutil.copytree(PROJECTS / folder, ".", dirs_exist_ok=True)
    before, document = snapshot(), prove(target, "--stub-missing")
    results = [document] if "ok" in document else document.values()
    assert [result.get("verdict") for result in results] == [LABELS[name]["verdict"]]
    assert snapshot() == before


@pytest.mark.slow
def test_each_name_can_be_passed_back_and_subgraphs_stay_under_their_parents(prove):
    app(RACY, "inner.py")
    app(
        """
        from inner import graph as inner
        def one(node): return StateGraph(State).add_node("only", node).add_edge(START, "only")
        def outer():
            return StateGraph(State).add_node("inner", inner).add_edge(START, "inner").compile()
        class Service:
            def __init__(self, llm):
                self.llm = llm
                self.graph = self._wire()
            def _wire(self):
                builder = StateGraph(State).add_node("ask", lambda state: {"log": [self.llm.invoke("hi").content]})
                return builder.add_edge(START, "ask").compile()
        def handle(question):
            builder = StateGraph(State).add_node("a", lambda state: {}).add_edge(START, "a")
            answer = builder.compile().invoke({"log": [question]})
            raise SystemExit("the rest of the function ran")
        if __name__ == "__main__":
            script = StateGraph(State).add_node("b", lambda state: {}).add_edge(START, "b").compile()
            raise SystemExit("the rest of the script ran")
        """
    )
    found = verdicts(prove("."))
    found.pop("app.py:one")
    names = ("Service.graph", "handle", "__main__")
    assert found == {"app.py:outer": "divergent"} | {f"app.py:{name}": "confluent" for name in names}
    assert {target: prove(target)["verdict"] for target in found} == found


def test_tests_environments_and_ignored_files_are_skipped_and_nothing_else_is_imported(prove):
    for name in (
        "src/app.py",
        "tests/app.py",
        "test_app.py",
        "env/app.py",
        "old/app.py",
        "src/draft.py",
        "src/kept.py",
    ):
        app(RACY, name)
    write({"env/pyvenv.cfg": "", ".gitignore": "old/\n[\nsrc/k*.py", "src/.gitignore": "draft.py\n!kept.py"})
    write({"setup_machine.py": "raise SystemExit('imported')"})
    assert list(prove()) == ["src/app.py:graph", "src/kept.py:graph"]


def test_one_that_fails_stops_no_other(prove):
    app(RACY)
    app("raise ValueError('broken')" + RACY, "broken.py")
    app("def (" + RACY, "unreadable.py")
    assert verdicts(prove(".")) == {"app.py:graph": "divergent", "broken.py:graph": "error", "unreadable.py": "error"}


def test_a_node_that_builds_a_graph_is_never_called():
    app(
        """
        def helper(question):
            return StateGraph(State).add_node("a", lambda s: {}).add_edge(START, "a").compile().invoke({})
        def node(s): return helper(s)
        graph = StateGraph(State).add_node(node).add_edge(START, "node").compile()
        """
    )
    assert [each.name for each in survey(".").candidates] == ["graph"]


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("from google.adk.agents import Agent, LoopAgent\na = Agent()\nroot = LoopAgent(sub_agents=[a])", "root"),
        ("from crewai.flow.flow import Flow\nclass Review(Flow[dict]): ...", "Review"),
        ("from crewai.project import CrewBase\n@CrewBase\nclass Desk: ...", "Desk"),
        ("from autogen_agentchat.teams import GraphFlow\ndef team(client): return GraphFlow([])", "team"),
        ("from agents import Agent\nspanish = Agent()\ntriage = Agent(handoffs=[spanish])", "triage"),
        ("from langgraph.func import entrypoint\n@entrypoint()\ndef flow(given): ...", "flow"),
    ],
)  # fmt: skip
def test_every_framework_is_found(source, name):
    write({"app.py": source, "other.py": "from agents.mine import Agent\nmine = Agent()"})
    assert survey(".").likely() == [f"app.py:{name}"]


@pytest.mark.parametrize(
    "choice",
    [
        "if wide is not None: builder.add_edge(START, 'b')",
        "names = ['b'] if wide else []\nfor name in names: builder.add_edge(START, name)",
        "if wide: return builder.compile()\nbuilder.add_edge(START, 'b')",
        "builder.add_edge(START if wide else 'a', 'b')",
    ],
)
@pytest.mark.slow
def test_an_argument_with_a_say_is_asked_for(choice):
    body = choice.replace("\n", "\n    ")
    app(
        "def wire(wide):\n    builder = StateGraph(State).add_edge(START, 'a')\n"
        "    for each in 'ab': builder.add_node(each, lambda state, each=each: {'log': [each]})\n"
        f"    {body}\n    return builder.compile()"
    )
    result = lockstep_smt.prove("app.py:wire", fix=False)
    assert result.verdict == "unknown" and "the argument `wide`" in result.findings[0].message
    write({"pyproject.toml": '[tool.lockstep-smt.arguments."app.py:wire"]\nwide = true'})
    assert lockstep_smt.prove("app.py:wire", fix=False).verdict == ("confluent" if "return" in choice else "divergent")


@pytest.mark.parametrize(
    ("wiring", "verdict"),
    [
        ("builder.add_conditional_edges(START, lambda s: ['a', 'b'] if deps.wide else 'a', ['a', 'b'])", "divergent"),
        ("both = deps.wide is True; builder.set_conditional_entry_point(lambda s: ['a', 'b'][: 1 + both])", "unknown"),
        (
            "to = ['a', 'b'] if deps.wide is True else ['a']; builder.set_conditional_entry_point(lambda s: to)",
            "unknown",
        ),
        ("to = 'ab' if deps.wide is True else 'a'; builder.set_conditional_entry_point(lambda s: [*to])", "unknown"),
        (
            "import functools; to = ['a', 'b'] if deps.wide is True else ['a']\n"
            "    builder.set_conditional_entry_point(functools.partial(lambda names, s: names, to))",
            "unknown",
        ),
        ("builder.add_edge(START, 'a')\n    if deps.wide: builder.add_edge(START, 'b')", "unknown"),
        ("builder.set_conditional_entry_point(Router(deps).route)", "unknown"),
        ("builder.set_conditional_entry_point(to_all('ab' if deps.wide is True else 'a'))", "unknown"),
        ("builder.set_conditional_entry_point(to_all(names_for(deps)))", "unknown"),
        ("builder.set_conditional_entry_point(to_all((lambda d: 'ab'[: 1 + (d.wide is True)])(deps)))", "unknown"),
        ("builder.set_conditional_entry_point(to_all('ab'[: 1 + isinstance(deps.wide, str)]))", "unknown"),
        ("text = f'{deps.wide}'; builder.set_conditional_entry_point(to_all('ab'[: 1 + text.count('Tr')]))", "unknown"),
        (
            "text = f'{deps.wide}'; builder.set_conditional_entry_point(lambda s: ['a', 'b'] if text == 'y' else 'a')",
            "divergent",
        ),
        (
            "kept = {}; kept['to'] = names_for(deps); builder.set_conditional_entry_point(lambda s: [*kept['to']])",
            "unknown",
        ),
        (
            "if deps.wide is None: raise ValueError\n    if deps.wide: print('wide')\n"
            "    prompt = f'Is it {deps.wide}?'; builder.set_conditional_entry_point(lambda s: 'a' if prompt else 'b')",
            "confluent",
        ),
    ],
)
@pytest.mark.sampled(5)
def test_the_defaults_of_an_object_that_stands_for_an_argument_prove_nothing(wiring, verdict):
    app(
        "import dataclasses\n@dataclasses.dataclass\nclass Deps:\n    wide: bool = False\n"
        "def to_all(names): return lambda state: [*names]\n"
        "def names_for(deps):\n    if deps.wide is True: return 'ab'\n    return 'a'\n"
        "class Router:\n    def __init__(self, deps): self.to = ['a', 'b'] if deps.wide is True else ['a']\n"
        "    def route(self, state): return self.to\n"
        "def wire(deps: Deps):\n    builder = StateGraph(State)\n"
        "    for each in 'ab': builder.add_node(each, lambda state, each=each: {'log': [each]})\n"
        f"    {wiring}\n    return builder.compile()"
    )
    assert lockstep_smt.prove("app.py:wire", fix=False).verdict == verdict
    write({"pyproject.toml": '[tool.lockstep-smt.arguments."app.py:wire"]\nwide = false'})
    assert lockstep_smt.prove("app.py:wire", fix=False).verdict == "confluent"


def test_any_cell_may_import_from_the_future(prove):
    future = "from __future__ import annotations\n"
    cells = [{"cell_type": "code", "source": text} for text in ("import os", future + HEAD, future + RACY)]
    write({"book.ipynb": json.dumps({"cells": cells}, indent=1)})
    assert prove("book.ipynb:graph")["verdict"] == "divergent"


def test_a_folder_named_like_a_dependency_does_not_hide_it():
    write({"requirements.txt": "acme\n", "acme/notes.py": ""})
    app("from acme.client import Client" + RACY)
    assert lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False).verdict == "divergent"


def test_a_skipped_statement_that_would_have_filled_a_list_rules_out_a_proof():
    app(
        """
        NAMES = ["a"]
        NAMES.append(open("second_node.txt").read())
        graph = StateGraph(State)
        for name in NAMES:
            graph.add_node(name, lambda state, name=name: {"log": [name]}).add_edge(START, name)
        """
    )
    assert lockstep_smt.prove("app.py:graph", stub_missing=True).verdict == "unknown"


@pytest.mark.parametrize(
    "setting",
    [
        "KEY = os.getenv('ABSENT_KEY')\ndef key(): return KEY",
        "class Settings:\n    def __init__(self): self.token = os.environ.get('ABSENT_KEY', '')\n"
        "settings = Settings()\ndef key(): return settings.token",
        "RAW = os.getenv('ABSENT_KEY')\nCONFIG = {'on': bool(RAW)}\ndef key(): return CONFIG['on']",
    ],
)
def test_a_variable_that_is_unset_here_may_be_set_where_the_graph_runs(setting):
    app(setting + RACY.replace("[name]}", "[name] if key() else []}"))
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "divergent"


def test_a_placeholder_does_not_break_what_parses_it():
    app("import json\nLIMIT = int(os.environ['ABSENT_LIMIT'])\nMAP = json.loads(os.environ['ABSENT_MAP'])" + RACY)
    assert lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False).verdict == "divergent"


def test_a_notebook_is_cited_by_cell_and_each_of_its_graphs_is_proved(prove):
    safe = "graph = StateGraph(State).add_node('a', lambda s: {}).add_edge(START, 'a').compile()"
    sources = ["%pip install x\n!ls\n" + HEAD, "%%bash\nrm -r .", safe, "await graph.ainvoke({})", RACY]
    cells = [{"cell_type": "code", "source": source.splitlines(keepends=True)} for source in sources]
    write({"book.ipynb": json.dumps({"cells": [{"cell_type": "markdown", "source": []}, *cells]}, indent=1)})
    document = prove("book.ipynb")
    assert verdicts(document) == {"book.ipynb:graph@4": "confluent", "book.ipynb:graph": "divergent"}
    place = document["book.ipynb:graph"]["findings"][0]["locations"][0]
    assert (place["cell"], place["cell_line"]) == (2, 7)
    assert "log: Annotated" in Path("book.ipynb").read_text().splitlines()[place["line"] - 1]


def test_loading_sees_its_own_changes_and_leaves_none():
    write({"notes.txt": "mine", "old/file.txt": "mine", "moved.txt": "mine"})
    app(
        """
        import logging, pathlib, shutil, sqlite3
        os.makedirs("logs/today")
        logging.FileHandler("logs/today/run.log")
        with open("notes.txt", "a") as notes: notes.write(" and theirs")
        shutil.rmtree("old"); os.rename("moved.txt", "logs/moved.txt")
        sqlite3.connect("memory.db").execute("create table t (a)")
        assert pathlib.Path("notes.txt").read_text() == "mine and theirs"
        assert sorted(os.listdir("logs")) == ["moved.txt", "today"] and not os.path.exists("old/file.txt")
        """
        + RACY.replace("\n", "\n        ")
    )
    before = snapshot()
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "divergent"
    assert snapshot() == before


@pytest.mark.skipif(not os.path.isdir("/proc/self"), reason="it lists processes through /proc")
def test_no_process_outlives_loading(tmp_path):
    def survivors():
        lines = (Path("/proc", name, "cmdline") for name in os.listdir("/proc") if name.isdigit())
        return [line for line in lines if line.exists() and bytes(tmp_path) in line.read_bytes()]

    command = [sys.executable, "-c", "import time; time.sleep(60)", str(tmp_path)]
    app(f"import subprocess\nassert subprocess.Popen({command}, start_new_session=True).poll() is None" + RACY)
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "divergent"
    deadline = time.monotonic() + 5
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not survivors()


def test_the_projects_environment_is_used_or_named(prove):
    version = f"{sys.version_info.major}.{sys.version_info.minor}"
    write({".venv/pyvenv.cfg": f"version = {version}.0", f".venv/lib/python{version}/site-packages/only_there.py": ""})
    app("import only_there" + RACY)
    assert prove("app.py:graph")["verdict"] == "divergent"
    write({".venv/pyvenv.cfg": "version = 3.99.0"})
    assert "uvx --python 3.99" in prove("app.py:graph")["error"]


def test_exclusive_routes_stay_exclusive_however_many_tests_lead_to_them():
    tests = " + ".join(f"bool(state['f{n}'])" for n in range(9))
    fields = "".join(f"    f{n}: list\n" for n in range(9))
    flips = "".join(f"    if state['f{n}']: odd = not odd\n" for n in range(9))
    app(
        f"{fields}def route(state):\n    odd = False\n{flips}    print({tests})\n    return 'a' if odd else 'b'\n"
        + RACY.replace(".add_edge(START, name)", "").replace(".compile", ".add_conditional_edges(START, route).compile")
    )
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "confluent"


NEEDY = """
def wire(names):
    builder = StateGraph(State)
    for name in names:
        builder.add_node(name, lambda state, name=name: {"log": [name]}).add_edge(START, name)
    return builder.compile()
"""


@pytest.mark.parametrize(
    ("user", "target"),
    [
        ("def usual(): return wire(['a', 'b'])", "main.py:usual"),
        ("def usual(key: str):\n    names = ['a', 'b']\n    flow = wire(names)\n    return flow", "main.py:usual"),
        ("def ask(text):\n    flow = wire(['a', 'b'])\n    return flow.invoke({'log': [text]})['log']", "main.py:ask"),
        ("class Desk:\n    def __init__(self): self.flow = wire(['a', 'b'])", "main.py:Desk.flow"),
        (
            "class Desk:\n    def __init__(self): self.start()\n    def start(self): self.flow = wire(['a', 'b'])",
            "main.py:Desk.flow",
        ),
    ],
)
def test_a_factory_gets_the_arguments_that_the_project_gives_it(prove, user, target):
    app(NEEDY)
    write({"main.py": f"from app import wire\n{user}\n"})
    assert verdicts(prove(".")) == {target: "divergent"}


def test_a_graph_is_found_behind_a_class_that_wraps_a_builder(prove):
    app(
        """
        class Flow:
            def __init__(self): self.builder = StateGraph(State)
            def add_node(self, name, action): self.builder.add_node(name, action).add_edge(START, name)
            def finish(self): return self.builder.compile()
        """
    )
    steps = "".join(f"    flow.add_node('{name}', lambda state: {{'log': ['{name}']}})\n" for name in "ab")
    body = f"    flow = Flow()\n{steps}    return flow.builder.compile()\n"
    write({"main.py": f"from app import Flow\ndef build():\n{body}"})
    assert verdicts(prove("."))["main.py:build"] == "divergent"


def test_a_subpackage_named_like_a_dependency_does_not_hide_it():
    client = "from acme import Session\nfrom acme.client.stdio import connect\n"
    write({"requirements.txt": "acme\n", "src/acme/__init__.py": "", "src/acme/client.py": client})
    app("import src.acme.client" + RACY, "src/app.py")
    assert lockstep_smt.prove("src/app.py:graph", stub_missing=True, fix=False).verdict == "divergent"


@pytest.mark.parametrize(
    "setting",
    [
        "KEYS = json.loads(os.getenv('ACME_KEYS', '[]'))",
        "KEYS = {key for key in os.getenv('ACME_KEYS', '').split(',') if key}",
        "KEYS = []\nfor n in range(3):\n    key = os.getenv(f'ACME_{n}')\n    if key: KEYS.append(key)",
        "KEYS = {}\nfor name, key in os.environ.items():\n    if name.startswith('ACME_'): KEYS[name] = key",
        "def raw(): return os.getenv('ACME_KEYS', '')\ndef keys(): return tuple(raw().split())\nKEYS = keys()",
        "KEYS = None\ndef keys():\n global KEYS\n if not KEYS: KEYS = os.getenv('ACME_KEYS')\n return KEYS\nkeys()",
        "KEYS = json.load(open('keys.json')) if os.path.exists('keys.json') else []",
        "try:\n    KEYS = json.load(open('keys.json'))\nexcept OSError:\n    KEYS = {}",
        "def read(name):\n    try: return open(name).read()\n    except OSError: return ''\nKEYS = read('keys.txt')",
    ],
)
@pytest.mark.sampled(2)
def test_what_is_empty_only_in_these_surroundings_may_hold_anything(setting):
    app(f"import json\n{setting}" + RACY.replace("[name]}", "[name] if KEYS else []}"))
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "divergent"


def test_an_optional_import_of_a_listed_package_succeeds():
    write({"requirements.txt": "acme\n"})
    optional = "try:\n    import acme\n    HAS_ACME = True\nexcept ImportError:\n    HAS_ACME = False"
    app(optional + RACY.replace("[name]}", "[name] if HAS_ACME else []}"))
    assert lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False).verdict == "divergent"


def test_a_builder_that_a_notebook_never_uses_is_no_graph(prove):
    cells = [{"cell_type": "code", "source": text} for text in (HEAD, "spare = StateGraph(State)", RACY)]
    write({"book.ipynb": json.dumps({"cells": cells}, indent=1)})
    assert verdicts(prove(".")) == {"book.ipynb:graph": "divergent"}


def test_a_graph_that_is_none_for_want_of_a_key_is_built():
    app(RACY + "graph = graph if os.getenv('ACME_API_KEY') else None", "keyless.py")
    assert lockstep_smt.prove("keyless.py:graph", stub_missing=True, fix=False).verdict == "divergent"


def test_a_config_is_given_whichever_missing_package_names_its_class():
    node = "def only(state, config: RunnableConfig): return {'log': [config['tags']]}"
    app(f"from acme import RunnableConfig\n{node}\ngraph = StateGraph(State).add_node(only).add_edge(START, 'only')")
    assert lockstep_smt.prove("app.py:graph", stub_missing=True, fix=False).verdict == "confluent"


def test_a_graph_with_no_edge_between_nodes_is_reported_once(prove):
    wiring = "builder = StateGraph(State)\nbuilder.add_node('a', lambda state: {})\n"
    app(wiring + "builder.set_conditional_entry_point(lambda state: 'a')\ngraph = builder.compile()")
    assert verdicts(prove(".")) == {"app.py:graph": "confluent"}


def test_a_setting_still_holds_the_list_that_another_name_has():
    app(
        """
        SEEN = []
        OPTIONS = {"seen": SEEN}
        if os.getenv("ACME_DEBUG"): OPTIONS.update({"debug": True})
        builder = StateGraph(State).add_node("a", lambda state: OPTIONS["seen"].append(1))
        builder.add_node("b", lambda state: {"log": [len(SEEN)]})
        graph = builder.add_edge(START, "a").add_edge(START, "b").compile()
        """
    )
    assert lockstep_smt.prove("app.py:graph", fix=False).verdict == "divergent"
