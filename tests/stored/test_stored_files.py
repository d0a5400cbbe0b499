"""Files of format version 1 must always load. Never edit these fixtures to make a test pass."""

from pathlib import Path

import pytest

import lockstep_smt
from lockstep_smt.project.baseline import read_baseline

FIXTURES = Path(__file__).parents[1] / "fixtures"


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
