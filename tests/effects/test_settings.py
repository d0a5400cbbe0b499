"""A loaded value is a constant only if the source fixes it. Each program races wherever its switch is on."""

import shutil
from pathlib import Path

import pytest

import lockstep_smt

CASES = Path(__file__).parents[1] / "cases"
# Model-labelled. Each racy one was run in both orders in other surroundings, and gave two results.
RACY = sorted([*CASES.glob("absent_settings/*.py"), *CASES.glob("settings/racy_*.py")])
SAFE = sorted(CASES.glob("settings/safe_*.py"))
HEAD = """
import functools, os, sys
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    answer: Annotated[str, lambda old, new: new]
    left: str
    right: str
class Client:
    def __init__(self, token=None): self.token = token
seen = []
def real(text):
    seen.append(text)
    return "/".join(seen)
def mock(text): return text
class Real:
    def ask(self, text): return real(text)
class Mock:
    def ask(self, text): return text
"""
GRAPH = "graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, 'a').add_edge(START, 'b').compile()"


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(setup, a, b, **files):
        files["app"] = f"{HEAD}{setup}\ndef a(state): return {a}\ndef b(state): return {b}\n{GRAPH}"
        for name, source in files.items():
            (tmp_path / f"{name}.py").write_text(source)
        return lockstep_smt.prove("app.py:graph", fix=False).verdict

    return of


def switched(verdict, setup, switch, **files):
    return verdict(setup, f"{{'answer': 'a'}} if {switch} else {{}}", "{'answer': 'b'}", **files)


SWITCHES = [
    ("xs=[None]\nxs[0]=os.getenv('TOK')\nfor x in xs: T=x", "T"),
    ("T=not __debug__", "T"),
    ("T='prod' in os.path.abspath('.')", "T"),
    ("T=__file__.endswith('prod.py')", "T"),
    ("import pathlib\nT=pathlib.Path('.').resolve().name", "T == 'prod'"),
    ("T=False\ndef on():\n global T\n T=True\n return 1\nassert not os.getenv('TOK') or on()", "T"),
    ("T={'a'}\nT.difference_update([] if os.getenv('TOK') else ['a'])", "T"),
    ("class P:\n def __init__(s): s.__on = os.getenv('TOK')\n def on(s): return s.__on\np=P()", "p.on()"),
    (
        "_c=None\ndef get():\n global _c\n if not _c and os.getenv('T'):\n  _c=Client()\n return _c\nget()",
        "_c",
    ),
    (
        "_c=None\ndef get():\n global _c\n if _c is None:\n  _c=Client(os.getenv('TOK'))\n return _c\nget()",
        "get().token",
    ),
    (
        "def raw(): return os.getenv('T')\n_c=None\ndef get():\n global _c\n if not _c: _c=raw()\n return _c\nget()",
        "_c",
    ),
    (
        "_c=None\ndef get():\n global _c\n if _c is None:\n  t=os.getenv('TOK','')\n  _c=t.split()\n return _c\nget()",
        "get()",
    ),
    ("class P:\n def __init__(s,x,tok): s.x=x; s.tok=tok\np=P(1,os.getenv('TOK'))", "p.tok"),
    ("p=Client(os.getenv('TOK'))", "p.token"),
    ("class P:\n def __init__(s,tok): s.on=bool(tok)\np=P(tok=os.getenv('TOK'))", "p.on"),
    ("from os import getenv as ge\nT=ge('TOK')", "T"),
    ("T=os.path.expandvars('$TOK')!='$TOK'", "T"),
    ("T=sys.platform=='darwin'", "T"),
    ("import shutil\nT=shutil.which('pdflatex')", "T"),
    ("import importlib.util\nT=importlib.util.find_spec('acme') is not None", "T"),
    ("import datetime\nT=datetime.date.today().year>2100", "T"),
    ("import random\nT=random.random()<1e-9", "T"),
    ("if (T:=os.getenv('TOK')): print('on')", "T"),
    ("T=[]\ni=0\nwhile os.getenv(f'TOK{i}'):\n T.append(i); i+=1", "T"),
    ("T=False\nmatch os.getenv('TOK'):\n case 'x': T=True", "T"),
    ("T=[]\nwith open('/dev/null') as f:\n T=f.read().split()", "T"),
    ("import pathlib\nT=pathlib.Path('/dev/null').read_text()", "T"),
    ("T={'x':[os.getenv('TOK')]}", "T['x'][0]"),
    ("T=(1,os.getenv('TOK'))", "T[1]"),
    ("T=[]\nif os.getenv('TOK'): T.insert(0,1)", "T"),
    ("T={}\nif os.getenv('TOK'): T.setdefault('x',1)", "T"),
    ("class P:\n on=False\n def enable(s): s.on=True\np=P()\nif os.getenv('TOK'): p.enable()", "p.on"),
    ("T=False\ndef enable():\n global T\n T=True\nif os.getenv('TOK'): enable()", "T"),
    ("T=['x']\nif not os.getenv('TOK'): T.remove('x')", "T"),
    ("T={'x':1}\nif not os.getenv('TOK'): del T['x']", "T"),
    ("T=[]\nos.getenv('TOK') and T.append(1)", "T"),
    (
        "def load(name):\n x=1\n x+=1\n x+=1\n x+=1\n x+=1\n x+=1\n x+=1\n v=os.getenv(name)\n return v\nT=load('TOK')",
        "T",
    ),
    ("def flag(v): return v=='1'\nT=flag(os.getenv('TOK'))", "T"),
    ("T=False\ndef put(v):\n global T\n T=v\nput(os.getenv('TOK'))", "T"),
    ("@functools.lru_cache\ndef get(): return os.getenv('TOK')\nget()", "get()"),
    ("class P:\n @functools.cached_property\n def on(s): return bool(os.getenv('TOK'))\np=P()\np.on", "p.on"),
    ("from types import SimpleNamespace\nT=SimpleNamespace(**{k.lower():os.getenv(k) for k in ['TOK']})", "T.tok"),
    ("from typing import NamedTuple\nclass P(NamedTuple):\n x:int\n tok:str\np=P(1,os.getenv('TOK'))", "p.tok"),
    ("globals()['T']=os.getenv('TOK')", "T"),
]


@pytest.mark.sampled(6)
@pytest.mark.parametrize(("setup", "switch"), SWITCHES)
def test_a_switch_that_is_off_here_may_be_on(verdict, setup, switch):
    assert switched(verdict, setup, switch) == "divergent"


@pytest.mark.parametrize("imports", ["from config import T", "from config import *", "import config as c; T = c.T"])
def test_a_switch_is_followed_from_another_file(verdict, imports):
    assert switched(verdict, imports, "T", config="import os\nT = os.getenv('TOK')") == "divergent"


@pytest.mark.parametrize(
    ("setup", "switch"),
    [
        ("T = len('a b'.split()) > 2", "T"),
        ("C = {'on': False, 'key': os.getenv('TOK')}", "C['on']"),
        ("class P:\n def __init__(s, key, on): s.key = key; s.on = on\np = P(os.getenv('TOK'), False)", "p.on"),
        ("class P: token = None\nc = Client(os.getenv('TOK'))", "P.token"),
        ("T = False\ndef main():\n T = os.getenv('TOK')\n print({'T': T})", "T"),
        ("C = {}\nfor k, (on, _) in {'x': (False, os.getenv('TOK'))}.items(): C[k] = on", "C['x']"),
        ("try:\n import json\n T = False\nexcept ImportError:\n T = True", "T"),
    ],
)
def test_a_switch_that_the_source_turns_off_stays_off(verdict, setup, switch):
    assert switched(verdict, setup, switch) == "confluent"


CHOICES = [
    ("def make():\n if os.getenv('P'): return Real()\n return Mock()\nc=make()", "c.ask({})"),
    ("class H:\n def __init__(s): s.c=Real() if os.getenv('P') else Mock()\nh=H()", "h.c.ask({})"),
    ("try:\n open('nope'); c=Real()\nexcept OSError:\n c=Mock()", "c.ask({})"),
    ("c=None\ndef startup():\n global c\n c=Real()", "c.ask({}) if c else ''"),
    ("c=None\ndef startup():\n global c\n c=Real()", "c.ask({})"),
    ("if os.getenv('P'): c=Real()", "c.ask({})"),
    ("H=[mock]\nif os.getenv('P'): H.append(real)", "''.join(h({}) for h in H)"),
    ("H={'k':mock}\nif os.getenv('P'): H['k']=real", "H['k']({})"),
    ("H=[real if os.getenv('P') else mock]", "H[0]({})"),
    ("def mk():\n f=real if os.getenv('P') else mock\n return lambda t: f(t)\ng=mk()", "g({})"),
    ("def g(t,f=real if os.getenv('P') else mock): return f(t)", "g({})"),
    ("g=functools.partial(lambda f,t: f(t), real if os.getenv('P') else mock)", "g({})"),
    ("class C(Real if os.getenv('P') else Mock): pass\nc=C()", "c.ask({})"),
    ("c=Mock()\nif os.getenv('P'): Mock.ask=Real.ask", "c.ask({})"),
    ("if os.getenv('P'):\n class C(Real): pass\nelse:\n class C(Mock): pass", "C().ask({})"),
]


@pytest.mark.sampled(6)
@pytest.mark.parametrize(("setup", "use"), CHOICES)
def test_code_that_loading_did_not_choose_is_not_proved(verdict, setup, use):
    left, right = (f"{{{key!r}: {use.format(repr(key))}}}" for key in ("left", "right"))
    assert verdict(setup, left, right) in ("unknown", "divergent")


def test_a_choice_that_the_graph_never_uses_costs_nothing(verdict):
    setup = "class H:\n def __init__(s): s.spare = Real() if os.getenv('P') else Mock(); s.name = 'h'\nh = H()"
    assert verdict(setup, "{'left': h.name}", "{'right': h.name}") == "confluent"


def proved(case, folder):
    shutil.copy(case, folder / "app.py")
    target = "build" if case.name.startswith("deps_") else "graph"
    return lockstep_smt.prove(f"{folder}/app.py:{target}", stub_missing=case.parent.name != "settings", fix=False)


@pytest.mark.exhaustive
@pytest.mark.usefixtures("verdict")
@pytest.mark.parametrize("case", RACY, ids=lambda case: case.stem)
def test_a_race_that_is_only_switched_off_here_is_not_proved(case, tmp_path):
    result = proved(case, tmp_path)
    # A factory's own default is what it is built with, and the proof must say so.
    assert result.verdict != "confluent" or any("`deps` at its default" in each for each in result.assumptions)


@pytest.mark.exhaustive
@pytest.mark.usefixtures("verdict")
def test_settings_leave_the_constants_beside_them_alone(tmp_path):
    unproved = [case.stem for case in SAFE if proved(case, tmp_path).verdict != "confluent"]
    assert unproved == ["safe_fixed_after_merge"]


@pytest.mark.exhaustive
def test_projects_with_settings(tmp_path, monkeypatch):
    wrong = []
    for case in sorted(CASES.glob("settings_projects/*")):
        monkeypatch.chdir(shutil.copytree(case, tmp_path / case.name))
        is_proved = lockstep_smt.prove("app.py:graph", fix=False).verdict == "confluent"
        wrong += [case.name] * (is_proved == case.name.startswith("racy"))
    assert wrong == ["safe_generated_routes", "safe_profile_classes", "safe_yaml_then_pinned"]


def test_an_analysis_that_is_cut_short_proves_nothing(verdict, monkeypatch):
    assert switched(verdict, "T = False", "T") == "confluent"
    monkeypatch.setattr("lockstep_smt.effects.settings.analysis._MOST_WORK", 3)
    assert switched(verdict, "T = False", "T") != "confluent"


def test_folders_that_were_not_searched_prove_nothing(verdict, tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    monkeypatch.setattr("lockstep_smt.effects.settings.modules._MOST_FOLDERS", 1)
    assert switched(verdict, "T = False", "T") == "unknown"


def test_files_beside_the_program_are_told_apart(verdict):
    setup = "import pathlib\nHERE = pathlib.Path(__file__).parent\nA, B = HERE / 'a.txt', HERE / 'b.txt'"
    assert verdict(setup, "{'left': A.write_text('a')}", "{'right': B.write_text('b')}") == "confluent"
