"""Model-labelled reducers in other styles, which were written without sight of the prover's source."""

import json
from pathlib import Path

import pytest

from lockstep_smt.algebra.laws import conditions
from lockstep_smt.load.reducer_targets import reducer_targets
from lockstep_smt.operations.reducers import check
from tests.algebra.labelled import STATUS

FOLDER = Path(__file__).parents[1] / "cases" / "reducers_restyled"
CASES = json.loads((FOLDER / "labels.json").read_text())
# `bisect.insort` has no model.
UNDECIDED = {"sequences.py:insert_sorted": {"order_independent", "commutative", "associative"}}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.exhaustive
def test_the_laws_are_decided_as_labelled(name, monkeypatch):
    monkeypatch.setattr(conditions, "weakenings", lambda *_: ())
    labels = {law: label for law, label in CASES[name]["laws"].items() if law not in UNDECIDED.get(name, ())}
    [target] = reducer_targets(name, FOLDER)
    found = check(target, None, list(labels), 60).laws
    assert {law: found[law].status for law in labels} == {law: STATUS[label] for law, label in labels.items()}
