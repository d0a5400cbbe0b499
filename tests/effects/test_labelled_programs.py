"""The model-labelled programs: everyday ones, LangGraph's run-time behaviour, and ones written to deceive."""

import importlib.util
import json
import sys
from pathlib import Path

import pytest

import lockstep_smt
from tests.oracle.versions import skip_if_unsupported

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CASES = Path(__file__).parents[1] / "cases"
LABELLED = [
    pytest.param(CASES / folder / f"{name}.py", label, id=f"{folder}-{name}")
    for folder in ("ordinary", "runtime", "deceptive")
    for name, label in json.loads((CASES / folder / "labels.json").read_text(encoding="utf-8")).items()
]


def result_of(file, monkeypatch):
    spec = importlib.util.spec_from_file_location(file.stem, file)
    monkeypatch.setitem(sys.modules, file.stem, module := importlib.util.module_from_spec(spec))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(file.parent)
    monkeypatch.setenv("LOCKSTEP_SMT_TRACEBACK", "1")
    spec.loader.exec_module(module)
    return lockstep_smt.prove(module.graph, fix=False)


@pytest.mark.parametrize(("file", "label"), LABELLED)
@pytest.mark.sampled(10)
def test_the_verdict_matches_the_label(file, label, monkeypatch):
    skip_if_unsupported(file)
    result = result_of(file, monkeypatch)
    assert result.verdict in (label["verdict"], *label.get("or", ())), [each.message for each in result.findings]


@pytest.mark.exhaustive
def test_everyday_programs_are_never_wrongly_proved(monkeypatch):
    labels = json.loads((CASES / "everyday" / "labels.json").read_text(encoding="utf-8"))
    verdicts = {name: result_of(CASES / "everyday" / f"{name}.py", monkeypatch).verdict for name in labels}
    wrong = {name: verdict for name, verdict in verdicts.items() if verdict != labels[name]["verdict"]}
    assert "confluent" not in wrong.values() and len(wrong) <= 6, wrong
