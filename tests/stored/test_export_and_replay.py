"""Every labelled graph keeps its verdict through `export`, and its counterexample through a file."""

import json
from pathlib import Path

import pytest

from lockstep_smt import api
from lockstep_smt.operations.files import write_result
from tests.oracle.versions import skip_if_unsupported

CASES = Path(__file__).parents[1] / "cases/graphs"


def summary(result):
    """A spec has no code, and so none of its state faults."""
    findings = (each for each in result.findings if each.severity != "unknown" and not each.is_fault)
    return result.verdict, sorted((each.kind, each.channel or "") for each in findings)


@pytest.mark.exhaustive
@pytest.mark.parametrize("file", sorted(CASES.glob("*.py")), ids=lambda file: file.stem)
def test_a_labelled_graph(file, tmp_path, monkeypatch):
    skip_if_unsupported(file)
    monkeypatch.chdir(CASES)
    target, race = f"{file.name}:graph", tmp_path / "race.json"
    result = api.prove(target, fix=False)
    assert summary(api.prove(json.loads(json.dumps(api.export(target))), fix=False)) == summary(result)
    if result.counterexample is not None:
        write_result(result, race, target)
        assert api.replay(race).problem is None
        assert api.replay(race, against=target).problem is None
