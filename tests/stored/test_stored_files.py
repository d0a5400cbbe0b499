"""Files of format version 1 must always load. Never edit these fixtures to make a test pass."""

import runpy
import shutil
from pathlib import Path

import pytest

import lockstep_smt
from lockstep_smt.cli import main
from lockstep_smt.project.baseline import read_baseline

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(("name", "channel"), [("spec-v1.json", "notes"), ("superstep-spec-v1.json", "warnings")])
def test_a_spec(name, channel):
    result = lockstep_smt.prove(FIXTURES / name)
    assert (result.verdict, result.findings[0].channel) == ("divergent", channel)


@pytest.mark.parametrize("name", ["counterexample-v1.json", "superstep-counterexample-v1.json"])
def test_a_counterexample(name):
    assert lockstep_smt.api.replay(FIXTURES / name).reproduced


def test_a_baseline():
    [entry] = read_baseline(str(FIXTURES / "baseline-v1.json"))
    assert entry.code.startswith("LS10") and entry.channel and entry.nodes


def test_a_query_folder(capsys):
    assert main(["check", str(FIXTURES / "queries-v1")]) == 0
    assert "agrees on 2 of 2" in capsys.readouterr().out


def test_a_generated_test_fails_until_the_race_is_fixed(tmp_path):
    shutil.copy(FIXTURES / "generated-test-v1.txt", tmp_path / "race.py")
    shutil.copy(EXAMPLES / "support_desk.json", tmp_path)
    test = runpy.run_path(str(tmp_path / "race.py"))["test_notes_does_not_race"]
    with pytest.raises(AssertionError, match="is divergent"):
        test()
    shutil.copy(EXAMPLES / "support_desk_fixed.json", tmp_path / "support_desk.json")
    test()
