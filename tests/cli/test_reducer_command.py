import json
import subprocess
import sys
from pathlib import Path

import pytest

ORDER = ("--law", "order_independent")
SOURCE = """
import time
from os.path import join
from typing import Annotated, TypedDict

print("imported")

def total(held: int, update: int): return held + update
def latest(held: int, update: int): return update
def stamped(held: int, update: int): return held + update + int(time.time() < 0)
def largest(held, update): return max(held, update)
def _private(held, update): return held
def one_argument(value): return value

def _extend(held: list[int], update: list[int]):
    held.extend(update)
    return held

def _unique(held: list[str], update: list[str]): return list(set(held + update))
def _flags(held: dict[str, bool], update: dict[str, bool]): return {k: update.get(k, False) for k in {*held, *update}}

class State(TypedDict):
    step: Annotated[int, largest]
"""


@pytest.fixture(autouse=True)
def module(workspace):
    Path("r.py").write_text(SOURCE)


def test_json(cli):
    ran = cli("reducer", "examples/reducers.py:keep_best", "--json")
    report = ran.json["reducers"]["examples/reducers.py:keep_best"]
    assert (ran.status, ran.json["ok"], ran.json["errors"]) == (1, False, {})
    assert {name: (law["status"], len(law["witness"])) for name, law in report["laws"].items()} == {
        "order_independent": ("refuted", 3),
        "commutative": ("refuted", 2),
        "associative": ("proved", 0),
        "idempotent": ("proved", 0),
        "lossless": ("not_applicable", 0),
    }
    assert report["location"] == {"file": "examples/reducers.py", "line": 11, "column": 1}
    assert report["replacement"]["name"] == "best_by"


def test_a_file_names_its_own_public_reducers(cli):
    reports = cli("reducer", "./r.py", "--json", *ORDER).json["reducers"]
    assert list(reports) == [f"./r.py:{name}" for name in ("total", "latest", "stamped", "largest")]
    largest = reports["./r.py:largest"]
    assert (largest["types"], largest["types_from"]) == (["int", "int"], "state field")
    assert list(largest["laws"]) == ["order_independent"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("r.py:total", 0),
        ("r.py:total --law idempotent", 1),
        ("r.py:latest --law idempotent --law associative", 0),
        ("r.py:total --type str --law commutative", 1),
        ("r.py:total --type int --type bool --law commutative", 0),
        ("operator:add --type int", 0),
        ("r.py:total r.py:stamped --law commutative", 3),
        ("r.py:stamped r.py:latest --law commutative", 1),
        ("r.py:latest r.py:absent --law commutative", 2),
        ("r.py:one_argument", 2),
        ("absent.py", 2),
        ("r.py --law tidy", 2),
        ("r.py --type Absent", 2),
        ("r.py --timeout 0", 2),
    ],
)
@pytest.mark.sampled(2)
def test_exit_status(cli, arguments, status):
    ran = cli("reducer", *arguments.split())
    assert ran.status == status, ran.err
    assert "imported" not in ran.out


@pytest.mark.parametrize("name", ["latest", "_extend"])
def test_a_witness_can_be_pasted_into_a_test(cli, name):
    lines = cli("reducer", f"r.py:{name}", *ORDER).out.partition("refuted: order_independent\n")[2].splitlines()
    code = [line.strip() for line in lines[: next(n for n, line in enumerate(lines) if "#" in line)]]
    with pytest.raises(AssertionError):
        exec(SOURCE + "\n".join(code), {})


def test_unknown_shows_the_line_and_what_to_try(cli):
    out = cli("reducer", "r.py:stamped", *ORDER).out
    assert "--> r.py:10:" in out
    assert "help: make the result depend on the two arguments alone" in out


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("import sys; sys.exit(0)", 2, "calls exit(0)"),
        ("import os; os._exit(0)", 2, "ended the process"),
        ("def broken(:", 2, "SyntaxError"),
        ("import time; time.sleep(60)", 3, "importing it took more than 1 s"),
    ],
)
@pytest.mark.sampled(2)
def test_a_bad_import_does_not_stop_the_other_targets(cli, source, status, message):
    Path("bad.py").write_text(source)
    ran = cli("reducer", "bad.py", "r.py:total", "--json", "--timeout", "1", *ORDER)
    assert (ran.status, list(ran.json["reducers"])) == (status, ["r.py:total"])
    assert message in ran.json["errors"]["bad.py"]


def test_neither_the_report_nor_a_witness_depends_on_the_hash_seed(spawn, monkeypatch):
    outputs = set()
    for seed in ("1", "2"):
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        child = spawn("-m", "lockstep_smt", "reducer", "r.py:_unique", "r.py:_flags", "--json", *ORDER)
        outputs.add(child.communicate()[0])
    [output] = outputs
    witness = json.loads(output)["reducers"]["r.py:_unique"]["laws"]["order_independent"]["witness"]
    code = f"from r import _unique as f; s, a, b = {', '.join(witness)}; assert f(f(s, a), b) != f(f(s, b), a)"
    for seed in range(3, 8):
        monkeypatch.setenv("PYTHONHASHSEED", str(seed))
        subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)


def test_a_generic_reducer_takes_its_type_from_the_state_field(cli):
    Path("best.py").write_text(
        "from typing import Annotated, TypedDict\nfrom lockstep_smt.reducers import best_by\n"
        "best = best_by(lambda n: n)\nclass State(TypedDict):\n    n: Annotated[int, best]\n"
    )
    status, out, _ = cli("reducer", "best.py:best", "--law", "order_independent", "--json")
    assert status == 0 and '"int"' in out


def test_conditions_can_be_left_out(cli):
    def law(*options):
        ran = cli("reducer", "examples/reducers.py:keep_best", "--json", *ORDER, *options)
        return ran.json["reducers"]["examples/reducers.py:keep_best"]["laws"]["order_independent"]

    full, bare = law(), law("--no-conditions")
    assert full["holds_if"] and bare == full | {"holds_if": []}
