"""The model-labelled graphs, proved in this process."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

import lockstep_smt
from tests.oracle.versions import skip_if_unsupported

FOLDER = Path(__file__).parents[1] / "cases" / "graphs"
LABELS = json.loads((FOLDER / "labels.json").read_text())


def load(name, monkeypatch):
    file = FOLDER / f"{name}.py"
    skip_if_unsupported(file)
    spec = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec.loader.exec_module(module)
    return module.graph


def test_every_graph_has_a_label():
    assert sorted(file.stem for file in FOLDER.glob("*.py")) == sorted(LABELS)


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.sampled(4)
def test_result_matches_the_label(name, monkeypatch):
    label, result = LABELS[name], lockstep_smt.prove(load(name, monkeypatch), fix=False)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert result.verdict == label["verdict"]
    assert {finding.channel for finding in errors} == set(label["channels"])
    assert {finding.kind for finding in errors} == {label["kind"]} - {None}
    assert {finding.kind for finding in result.findings if finding.severity == "warning"} == set(label["warnings"])
