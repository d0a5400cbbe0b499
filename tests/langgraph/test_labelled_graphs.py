"""The model-labelled graphs, proved in this process."""

import importlib.util
import json
import sys
from inspect import signature
from pathlib import Path

import pytest
from langgraph import types
from langgraph.graph import StateGraph

import lockstep_smt

FOLDER = Path(__file__).parents[1] / "cases" / "graphs"
LABELS = json.loads((FOLDER / "labels.json").read_text())


def load(name, monkeypatch):
    file = FOLDER / f"{name}.py"
    if "Overwrite" in file.read_text() and not hasattr(types, "Overwrite"):
        pytest.skip("LangGraph 0.6 has no Overwrite")
    if "error_handler=" in file.read_text() and "error_handler" not in signature(StateGraph.add_node).parameters:
        pytest.skip("this LangGraph ignores error handlers")
    spec = importlib.util.spec_from_file_location(name, file)
    module = importlib.util.module_from_spec(spec)
    monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    spec.loader.exec_module(module)
    return module.graph


def test_every_graph_has_a_label():
    assert sorted(file.stem for file in FOLDER.glob("*.py")) == sorted(LABELS)


@pytest.mark.parametrize("name", LABELS)
def test_result_matches_the_label(name, monkeypatch):
    label, result = LABELS[name], lockstep_smt.prove(load(name, monkeypatch), fix=False)
    errors = [finding for finding in result.findings if finding.severity == "error"]
    assert result.verdict == label["verdict"]
    assert {finding.channel for finding in errors} == set(label["channels"])
    assert {finding.kind for finding in errors} == {label["kind"]} - {None}
    assert {finding.kind for finding in result.findings if finding.severity == "warning"} == set(label["warnings"])
