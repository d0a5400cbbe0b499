"""The model-labelled reducers. Conditions are skipped, as they are tested apart and take most of the time."""

import copy
import functools

import pytest

from lockstep_smt.algebra.laws import conditions
from lockstep_smt.algebra.laws.analysis import reports
from lockstep_smt.load.reducer_targets import declared_types, reducer_targets
from lockstep_smt.model.laws import STATEMENTS, ReducerReport
from tests.algebra.labelled import FOLDER, LABELS, STATUS, write_stripped

# These true laws are slow to prove or to give up on. They count as undecided here; the benchmark runs them.
SLOW = {
    "dicts.py:merge_nested": {"idempotent"},
    "dicts.py:usage_per_model": {"order_independent", "commutative", "associative"},
    "lists_and_sets.py:append_unseen": {"associative", "idempotent"},
    "lists_and_sets.py:sorted_values": {"associative"},
    "records.py:upsert_tasks": {"associative", "idempotent"},
    "records.py:upsert_recent_tasks": {"idempotent"},
    "records.py:append_new_sources": {"associative", "idempotent"},
    "records.py:collect_sources": {"idempotent"},
    "records.py:replace_or_append": {"idempotent"},
    "records.py:upsert_revisions": {"associative", "idempotent"},
}
VARIABLES = {"order_independent": "sab", "commutative": "ab", "associative": "abc", "idempotent": "sa"}


@pytest.fixture(autouse=True)
def no_conditions(monkeypatch):
    monkeypatch.setattr(conditions, "weakenings", lambda *_: ())


def statuses(name, folder, laws):
    """Each witness is evaluated in the reducer's module, and must break the law's statement."""
    [target] = reducer_targets(name, folder)
    declared, _ = declared_types(target, None)
    *_, report = reports(target.function, ReducerReport(name, {}), declared, target.namespace, laws)
    for law, result in report.laws.items():
        if result.status == "refuted":
            values = [eval(text, dict(target.namespace)) for text in result.witness]
            scope = dict(zip(VARIABLES[law], values, strict=True))
            scope["f"] = functools.partial(lambda f, *arguments: f(*copy.deepcopy(arguments)), target.function)
            assert not eval(STATEMENTS[law], scope), (name, law)
    return {law: result.status for law, result in report.laws.items()}


@pytest.mark.slow
def test_no_label_is_contradicted_and_most_laws_are_decided():
    decided = []
    for name, labels in LABELS.items():
        found = statuses(name, FOLDER, [law for law in labels if not (labels[law] and law in SLOW.get(name, ()))])
        for law, label in labels.items():
            status = found.get(law, "unknown")
            assert status in (STATUS[label], "unknown"), (name, law)
            decided += [(law, status != "unknown")] * (label is not None)
    gating = [done for law, done in decided if law == "order_independent"]
    assert sum(gating) >= 0.95 * len(gating)
    assert sum(done for _, done in decided) >= 0.9 * len(decided)


@pytest.mark.parametrize("bare", [False, True], ids=["no annotations", "bare list, dict and Any"])
@pytest.mark.slow
def test_false_laws_are_refuted_without_precise_types(tmp_path, bare):
    write_stripped(tmp_path, bare)
    names = [name for name, labels in LABELS.items() if labels["order_independent"] is False]
    found = {name: statuses(name, tmp_path, ["order_independent"])["order_independent"] for name in names}
    assert "proved" not in found.values()
    missed = [name for name, status in found.items() if status != "refuted"]
    assert len(missed) <= 0.1 * len(names), missed
