"""Loading projects as users lay them out. Each load runs in a child process, as it does for the commands."""

import json
import os
import socket
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest

from lockstep_smt import declare
from lockstep_smt.load.langgraph.channels import why_unknowable
from lockstep_smt.load.langgraph.wiring import Declaration, Foreign
from lockstep_smt.load.python.loading import loaded_graph
from lockstep_smt.load.python.objects import load_object
from lockstep_smt.load.targets import Target, default_target
from lockstep_smt.model.values import to_json, to_source
from lockstep_smt.operations.python_targets import in_child
from lockstep_smt.support.errors import InputError, OutOfTime, Undecided

PRELUDE = """\
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    total: Annotated[int, lambda a, b: a + b]
def work(state): ...
def build(body=work, schema=State):
    return StateGraph(schema).add_node("work", body).add_edge(START, "work")
"""
GRAPH = "\ngraph = build().compile()\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)


def is_python(text):
    return Target.parse(text).is_python


def expand(text=None):
    return list(map(str, (Target.parse(text) if text else default_target()).graphs()))


def load_graph(text, stub):
    with loaded_graph(Target.parse(text), stub) as loaded:
        return loaded


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def app(code):
    """The code starts on line 8."""
    write({"app.py": PRELUDE + dedent(code).lstrip("\n")})


def ask(question, target="app.py:graph", stub=False, timeout=None):
    (answer,) = in_child(Target.parse(target), stub, timeout, lambda loaded: iter([question(loaded)]))
    return answer


def load(target="app.py:graph", stub=False, timeout=None):
    return ask(lambda loaded: loaded, target, stub, timeout)


def refusal(target="app.py:graph", stub=False, kind=InputError):
    with pytest.raises(kind) as caught:
        load(target, stub)
    return str(caught.value)


def test_kinds_of_target():
    assert all(map(is_python, ["a.py", "a/b.py:c.d", "a.b:c", "x/langgraph.json", "C:\\a.py:g", "a.py:g.json"]))
    assert not any(map(is_python, ["-", "spec.json", "spec", "a:b.yaml", "C:\\spec", "my spec:1"]))


@pytest.mark.parametrize(
    "name",
    ["graph", "builder", "build", "later", "managed", "opened", "Agent", "Agent.graph", "Agent.make", "one.graph"],
)
def test_ways_to_hold_a_graph(name):
    app("""
        import contextlib
        builder = build()
        graph = builder.compile().with_config(tags=["x"])
        async def later(config):
            return build(config["configurable"].get("body", work))
        @contextlib.contextmanager
        def managed():
            yield graph
        @contextlib.asynccontextmanager
        async def opened(settings: "RunnableConfig"):
            yield graph
        class Agent:
            def __init__(self):
                self.graph = graph
            def make(self):
                return graph
        one = Agent()
    """)
    assert load(f"app.py:{name}").wiring.nodes["work"].location.line == 7


def test_a_file_alone_needs_one_outermost_graph():
    app("inner = build().compile()\nbuilder = build(inner)\ngraph = builder.compile()")
    assert load("app.py").wiring.channels["total"].reducer == "app.py:graph#total"
    app("one, two = build(), build()")
    assert refusal("app.py") == "app.py holds several graphs; name one: app.py:one, app.py:two"
    write({"app.py": "x = 1"})
    assert "holds no graph" in refusal("app.py")


@pytest.mark.parametrize(
    ("target", "imports", "others"),
    [
        ("src/shop/graph.py:graph", "from shop.names import x", ["src/shop/names.py"]),
        ("src/shop/graph.py:graph", "from src.shop.names import x", ["src/shop/names.py"]),
        ("src/shop/graph.py:graph", "from common import x", ["src/common.py", "src/shop/__init__.py"]),
        ("shop/deep/graph.py:graph", "from ..names import x", ["shop/names.py"]),
        ("shop/shop.py:graph", "from shop.names import x", ["shop/names.py"]),
        ("app.py:graph", "from faraway.names import x", ["libs/one/faraway/names.py", "requirements.txt"]),
        ("studio-1/graph.py:graph", "from names import x", ["studio-1/names.py"]),
    ],
)
def test_layouts(target, imports, others):
    write({target.partition(":")[0]: f"{imports}\n{PRELUDE}{GRAPH}", **dict.fromkeys(others, "x = 1")})
    assert load(target, stub=True).stubbed == ()
    assert not list(Path().rglob("__pycache__"))


def test_a_module_whose_package_imports_it():
    write({"src/shop/__init__.py": "from shop.graph import graph", "src/shop/graph.py": PRELUDE + GRAPH})
    for target in ("shop.graph:graph", "shop:graph", "src/shop/graph.py:graph"):
        assert load(target).wiring.channels["total"].location.file == "src/shop/graph.py"


def test_langgraph_json(monkeypatch):
    with pytest.raises(InputError, match="no graph was found"):
        expand()
    graphs = {"a": "./src/a.py:graph", "b": {"path": "b:graph"}}
    write({"api/langgraph.json": json.dumps({"graphs": graphs, "dependencies": [".", "../lib"]}), "lib/shared.py": ""})
    write({"api/src/b.py": f"import shared\n{PRELUDE}{GRAPH}"})
    assert expand("api/langgraph.json") == ["api/src/a.py:graph", "api/src/b.py:graph"]
    assert "several graphs" in refusal("api/langgraph.json")
    monkeypatch.chdir("api")
    assert expand() == ["src/a.py:graph", "src/b.py:graph"]
    assert load("b:graph").wiring.nodes


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "langgraph.json:1"), ("[]", "no graphs"), ('{"graphs": {"a": 1}}', "graphs.a: expected")],
)
def test_a_bad_langgraph_json(text, cause):
    write({"langgraph.json": text})
    with pytest.raises(InputError, match=cause):
        expand()


@pytest.mark.parametrize(
    ("code", "parts"),
    [
        ("import absent_sdk", ["app.py:8: cannot import app.py: ModuleNotFoundError", "--stub-missing"]),
        ("import os; os.environ['ACME_API_KEY']", ["app.py:8: ", "--stub-missing"]),
        ("def (", ["app.py:8: ", "SyntaxError", "newer Python"]),
        ("raise SystemExit(0)", ["app.py:8: ", "exit(0)"]),
        ("import os; os._exit(0)", ["ended the process with status 0"]),
        ("def graph(): return 1 / 0", ["app.py:8: cannot build app.py:graph: ZeroDivisionError"]),
        ("def graph(model): ...", ["not a LangGraph graph"]),
        ("graph = 1", ["app.py:graph: it is not a LangGraph graph"]),
        ("graphs = build()", ["did you mean 'graphs'"]),
    ],
)
@pytest.mark.sampled(3)
def test_failures(code, parts):
    app(code)
    message = refusal()
    assert all(part in message for part in parts), message


def test_a_project_that_needs_a_newer_python():
    write({"pyproject.toml": '[project]\nrequires-python = ">=3.99"'})
    app("from itertools import not_yet_invented")
    assert "needs Python >=3.99" in refusal(stub=True)


@pytest.mark.slow
def test_time_limits():
    app(GRAPH)
    with pytest.raises(OutOfTime):
        ask(lambda _: time.sleep(60), timeout=1.5)
    app("while True: pass")
    with pytest.raises(Undecided, match="while it was loading"):
        load(timeout=0.1)
    write({"pyproject.toml": "[tool.lockstep-smt]\nload_timeout = 0.1"})
    assert "raise load_timeout" in refusal()


def test_a_stubbed_checkpointer_still_counts():
    app("from absent_saver import Saver\ngraph = build().compile(checkpointer=Saver())")
    assert ask(lambda loaded: loaded.wiring.checkpointed, stub=True)


def test_prints_stay_off_stdout_and_warnings_are_hidden(capfd):
    app("""
        import io, os, sys, warnings
        from langgraph.constants import Send
        warnings.warn("old")
        sys.stdout = io.TextIOWrapper(sys.stdout.buffer)
        os.write(1, b"raw ")
        def graph():
            print("built", sys.argv)
            return build()
    """)
    load()
    assert capfd.readouterr() == ("", "raw built ['app.py']\n")


def test_stubs_survive_import_time_code():
    app("""
        import abc, absent_sdk.chat as chat, langgraph.checkpoint.absent
        from typing import Optional
        from absent_sdk import Base, Client, Saver, search, traced
        from langchain_core.prompts import PromptTemplate
        from langchain_core.pydantic_v1 import BaseModel
        from langgraph.graph.state import CompiledGraph
        from langgraph.prebuilt import ToolNode
        try:
            import absent_extra
        except ImportError:
            absent_extra = None
        assert absent_extra is None
        chain = PromptTemplate.from_template("x") | chat.Model(size=1).bind_tools([search])["a"]
        class Mine(Base[int], abc.ABC): ...
        class Mixed(Base, BaseModel):
            client: Client | None = None
            other: Optional[Client] = None
        assert Mine(size=2).size == 2 and Mine.create() and Mine().unknown() and Mixed().client is None
        @traced
        @traced(work)
        def step(state) -> CompiledGraph: ...
        @traced
        def tool(query): ...
        builder = build(step).add_node("tools", ToolNode([search, Mine(), tool])).add_node("agent", Client(work))
        graph = builder.add_conditional_edges("work", work, ["tools"], None).compile(checkpointer=Saver())
    """)
    loaded = load(stub=True)
    nodes = loaded.wiring.nodes
    assert {"absent_sdk", "langgraph.checkpoint.absent", "langgraph.graph.state.CompiledGraph"} < set(loaded.stubbed)
    assert nodes["work"].body.function.__name__ == "step"
    assert repr(nodes["tools"].body.runnable).count("StructuredTool(") == 3
    assert nodes["agent"].body == Foreign("the stub absent_sdk.Client()")


@pytest.mark.parametrize(
    "code",
    [
        "graph = build(schema=sdk.State)",
        "def step(state: sdk.State): ...\ngraph = build(step)",
        "graph = build(build(schema=sdk.State).compile())",
        "graph = sdk.create_agent()",
        "graph = build()\nfor name in sdk.names():\n    graph.add_node(str(name), work)",
        "graph = build()\nif sdk.mode == 'wide':\n    graph.add_node('more', work)",
    ],
)
def test_no_verdict_rests_on_a_stub(code):
    app(f"import absent_sdk as sdk\n{code}")
    assert "stub absent_sdk." in refusal(stub=True, kind=Undecided)


def test_a_stubbed_reducer_is_unknowable():
    app("from absent_sdk import merge\nclass S(TypedDict):\n    key: Annotated[list, merge]\ngraph = build(work, S)")
    assert "absent_sdk.merge" in ask(lambda got: why_unknowable(got.wiring.channels["key"].function), stub=True)


@pytest.mark.parametrize("code", ["import shop.absent", "from shop import absent"])
def test_own_code_is_never_stubbed(code):
    write({"shop/__init__.py": ""})
    app(code + GRAPH)
    assert refusal(stub=True).startswith("app.py:8: cannot import")


def test_a_namesake_of_a_missing_package_is_not_taken_for_it():
    write({"tools/absent_sdk.py": "from absent_sdk import Client", "absent_db/Dockerfile": ""})
    app("import tools.absent_sdk\nfrom absent_db import connect" + GRAPH)
    assert load(stub=True).stubbed == ("absent_db.connect", "absent_sdk")


def test_only_the_keys_that_are_needed_get_placeholders():
    write({"keys.py": "import os\nFIRST = os.getenv('ACME_TOKEN')"})
    app("""
        import os, keys
        if not keys.FIRST:
            raise ValueError("no credentials")
        assert not os.getenv("ACME_OPTIONAL_KEY")
        os.environ["ACME_REGION"]
        graph = build()
    """)
    assert load(stub=True).stubbed == ("$ACME_REGION", "$ACME_TOKEN")


def test_settings_keep_their_defaults(monkeypatch):
    monkeypatch.setenv("ACME_WIDTH", "3")
    app("""
        from pydantic_settings import BaseSettings, SettingsConfigDict
        class Settings(BaseSettings):
            model_config = SettingsConfigDict(env_prefix="ACME_")
            key: str
            width: int = 1
            wide: bool = False
        assert (Settings().width, Settings().wide) == (3, False)
        graph = build()
    """)
    assert "$ACME_KEY" in load(stub=True).stubbed


def test_the_network_is_off():
    with socket.create_server(("127.0.0.1", 0)) as server:
        app(f"import socket; socket.socket().connect({server.getsockname()})" + GRAPH)
        assert load(stub=True).stubbed == ("what app.py:8 would have computed",)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_loading_in_this_process_leaves_no_stubs_behind(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write({"in_process.py": f"import absent_sdk, os\nos.environ['ACME_KEY']\n{PRELUDE}{GRAPH}"})
    for _ in range(2):
        assert load_graph("in_process.py", True).stubbed == ("absent_sdk", "$ACME_KEY")
    assert "ACME_KEY" not in os.environ
    with pytest.raises(InputError, match="absent_sdk"):
        load_graph("in_process.py", False)


def test_a_lambdas_reference_loads():
    app("def graph(): return build(build().compile())")
    reference = load().wiring.nodes["work"].body.channels["total"].reducer
    assert ask(lambda _: load_object(reference, Path.cwd())(1, 2)) == 3


def test_results_cross_as_plain_data(monkeypatch):
    monkeypatch.delitem(sys.modules, "app", raising=False)
    app("""
        import collections, dataclasses, enum, pydantic, threading, typing
        from langchain_core.messages import AIMessage
        class Colour(enum.StrEnum):
            RED = "red"
        @dataclasses.dataclass
        class Item:
            colour: Colour
        class Model(pydantic.BaseModel):
            size: int = 1
            item: Item | None = None
        class Odd:
            def __repr__(self): return "Odd(1)"
        class Tags(list): ...
        Pair = collections.namedtuple("Pair", "a b")
        class Rich(State):
            colour: Colour
            models: dict[str, Model]
            odd: typing.Callable[["Odd"], Odd]
        VALUES = [Model(item=Item(Colour.RED)), {Colour.RED}, Odd(), Tags([1]), Pair(Odd(), 2), AIMessage("hi")]
        UNPICKLABLE = [threading.Lock(), enum, work, Odd().__repr__, (n for n in [])]
        graph = build(schema=Rich)
    """)

    def shown(values, wiring):
        return to_source(values), to_json(values), [str(channel.type) for channel in wiring.channels.values()]

    def work(loaded):
        module = sys.modules["app"]
        yield from (shown(module.VALUES, loaded.wiring), module.VALUES, module.VALUES, loaded, module.UNPICKLABLE)

    expected, values, again, loaded, _ = in_child(Target.parse("app.py:graph"), False, None, work)
    assert shown(values, loaded.wiring) == expected
    assert values == again
    assert "app" not in sys.modules


def test_a_users_exception_crosses_by_name():
    app("class Oops(Exception): ...\ndef fail(state): raise Oops('no')\ngraph = build(fail)")
    with pytest.raises(Exception, match="no") as caught:
        ask(lambda loaded: loaded.wiring.nodes["work"].body.function({}))
    assert caught.typename == "Oops"


def test_declarations():
    def node(state): ...

    assert declare(writes=["a"], fan_out="send")(node) is node
    assert Declaration(**node.__lockstep_smt__) == Declaration(writes=("a",), fan_out="send")
    with pytest.raises(TypeError, match="list of names"):
        declare(reads="topic")
    app(GRAPH)
    write({"pyproject.toml": '[tool.lockstep-smt.nodes.work]\nwrites = ["total"]\ngoto = []'})
    assert load().declarations == {"work": Declaration(writes=("total",), goto=())}
    write({"pyproject.toml": '[tool.lockstep-smt.nodes.work]\nwrite = ["total"]'})
    assert refusal().startswith("pyproject.toml: tool")
    assert "did you mean 'writes'" in refusal()
    write({"pyproject.toml": '[tool.lockstep-smt.nodes.work]\nwrites = "total"'})
    assert "expected a list" in refusal()
