"""`--emit-smt` and `check`."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from lockstep_smt.operations import rechecking
from lockstep_smt.smt.second_opinion import Answer
from lockstep_smt.stored.query_folder import digest

pytest.importorskip("cvc5")

FIXED, RACING = "examples/support_desk_fixed.json", "examples/three_keys.toml"
OUT = Path("out")


def manifest():
    return json.loads((OUT / "manifest.json").read_text())


def rewrite(old, new, **fields):
    """Change the first query, and the manifest to match."""
    document = manifest()
    file = OUT / document["queries"][0]["file"]
    file.write_text(file.read_text().replace(old, new))
    document["queries"][0] |= {"sha256": digest(file.read_bytes()), **fields}
    (OUT / "manifest.json").write_text(json.dumps(document))


@pytest.fixture
def first(cli):
    assert cli("prove", FIXED, "--emit-smt", "out").status == 0
    return OUT / manifest()["queries"][0]["file"]


def test_several_targets(cli):
    ran = cli("prove", FIXED, RACING, "--json", "--emit-smt", "out")
    assert ran.status == 1 and list(ran.json) == [FIXED, RACING]
    assert {(q["target"], q["claim"]) for q in manifest()["queries"]} >= {(FIXED, "confluent"), (RACING, "divergent")}
    checked = cli("check", "out", "--json")
    assert checked.status == 0 and checked.json["counts"]["agrees"] == len(list(OUT.glob("*.smt2")))


def test_reducer(cli):
    ran = cli("reducer", "examples/reducers.py:add_tokens", "--law", "commutative", "--json", "--emit-smt", "out")
    assert ran.status == 0 and "check-sat" not in ran.out
    assert {query["claim"] for query in manifest()["queries"]} == {"commutative: f(a, b) == f(b, a)"}
    assert cli("check", "out").status == 0


def test_only_stale_files_are_removed(cli, first):
    shutil.copy(first, OUT / "900-my-copy.smt2")
    (OUT / "notes.txt").write_text("mine")
    cli("prove", RACING, "--emit-smt", "out")
    others = {file.name for file in OUT.iterdir()} - {query["file"] for query in manifest()["queries"]}
    assert others == {"manifest.json", "900-my-copy.smt2", "notes.txt"}
    assert cli("check", "out").status == 0


@pytest.mark.parametrize("name", ["manifest.json", "001-confluent-unsat.smt2"])
def test_a_users_file_is_not_overwritten(cli, name):
    OUT.mkdir()
    (OUT / name).write_text("{}")
    ran = cli("prove", FIXED, "--emit-smt", "out")
    assert ran.status == 2 and "would overwrite" in ran.err
    assert [file.read_text() for file in OUT.iterdir()] == ["{}"]


def test_a_manifest_cannot_name_a_file_elsewhere(cli, first):
    rewrite("", "", file=f"../{FIXED}")
    assert cli("prove", FIXED, "--emit-smt", "out").status == cli("check", "out").status == 2
    assert Path(FIXED).exists()


DAMAGE = [
    ("missing", lambda file: file.unlink()),
    ("tampered", lambda file: file.write_text(file.read_text().replace("(check", "(assert false)(check"))),
    ("tampered", lambda _: rewrite("", "", status="sat")),
    ("disagrees", lambda _: rewrite(":status unsat", ":status sat", status="sat")),
    ("unparsable", lambda _: rewrite("(assert", "(assert (")),
    ("unparsable", lambda _: rewrite("(check-sat)", "")),
    ("unparsable", lambda _: rewrite("(check-sat)", "(check-sat)(assert false)")),
]


@pytest.mark.parametrize(("outcome", "damage"), DAMAGE)
def test_damage_is_reported(cli, first, outcome, damage):
    damage(first)
    ran = cli("check", "out", "--json")
    assert ran.status == 1
    assert [query["outcome"] for query in ran.json["queries"][:2]] == [outcome, "agrees"]


def test_a_query_dropped_from_the_manifest_is_reported(cli, first):
    (OUT / "manifest.json").write_text(json.dumps({**manifest(), "queries": manifest()["queries"][1:]}))
    ran = cli("check", "out")
    assert ran.status == 1 and f"tampered    {first.name}" in ran.out


def test_a_query_that_is_relabelled_is_reported(cli, first):
    rewrite("", "", target=RACING)
    assert cli("check", "out", "--json").json["counts"]["tampered"] == 1


def test_an_unknown_requirement_leaves_the_folder_unfinished(cli):
    agents = [{"name": "a", "accesses": [{"channel": "x"}]}]
    spec = {"semantics": "superstep", "agents": agents, "requirements": [{"retention": "x"}]}
    Path("changed.json").write_text(json.dumps(spec))
    assert cli("prove", "changed.json", "--emit-smt", "out").status == 3
    assert manifest()["unfinished"] == ["changed.json"]


def test_no_answer(cli, first, monkeypatch):
    monkeypatch.setattr(rechecking, "ask_cvc5", lambda *_: Answer("unknown", "timeout"))
    ran = cli("check", "out")
    assert ran.status == 3 and "no answer" in ran.out


def test_a_target_that_failed_does_not_pass(cli):
    assert cli("prove", FIXED, "absent.json", "--emit-smt", "out").status == 2
    ran = cli("check", "out", "--json")
    assert (ran.status, ran.json["unfinished"]) == (3, ["absent.json"])


def test_bad_input(cli, monkeypatch):
    assert cli("prove", FIXED, "--emit-smt", FIXED).status == cli("check", "examples").status == 2
    monkeypatch.setitem(sys.modules, "cvc5", None)
    ran = cli("check", "examples")
    assert ran.status == 2 and "lockstep-smt[cvc5]" in ran.err
