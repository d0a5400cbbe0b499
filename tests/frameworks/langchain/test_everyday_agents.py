"""Programs on prebuilt agents that were written without sight of the analysis."""

import json
import runpy
import sys
from pathlib import Path

import pytest

import lockstep_smt

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CASES = Path(__file__).parents[2] / "cases" / "agents_everyday"
LABELS = json.loads((CASES / "labels.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", LABELS)
def test_the_verdict_matches_the_label(name, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(CASES)
    graph = runpy.run_path(str(CASES / f"{name}.py"))["graph"]
    assert lockstep_smt.prove(graph, fix=False).verdict == LABELS[name]["verdict"]
