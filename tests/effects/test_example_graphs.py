"""The example graphs run, and get the verdicts that their README gives."""

import runpy
from pathlib import Path

import pytest

import lockstep_smt

EXAMPLES = Path(__file__).parents[2] / "examples"
REFUND, APPROVED = {"question": "Where is my refund?"}, "Your refund is approved."
REJECTED = "rejected: the draft is short; it cites no source"
CASES = {
    "support_graph.py": (["notes"], REFUND, "reply", APPROVED),
    "support_graph_fixed.py": ([], REFUND, "reply", APPROVED),
    "map_reduce.py": ([], {"documents": ["a b", "b c"]}, "summary", "4 words, 3 distinct"),
    "review_pipeline.py": (["warnings"], {"draft": "Hello"}, "outcome", REJECTED),
}


@pytest.mark.parametrize("name", CASES)
def test_example(name):
    races, given, key, expected = CASES[name]
    assert runpy.run_path(str(EXAMPLES / name))["graph"].invoke(given)[key] == expected
    result = lockstep_smt.prove(f"{EXAMPLES / name}:graph", fix=False)
    assert result.verdict == ("divergent" if races else "confluent")
    assert [finding.channel for finding in result.findings] == races
    assert f"({name}) | {result.verdict} |" in (EXAMPLES / "README.md").read_text()


@pytest.mark.parametrize(("name", "survives"), [("support_graph.py", False), ("support_graph_fixed.py", True)])
def test_only_the_fixed_support_graph_survives_a_rename(tmp_path, name, survives):
    renamed = tmp_path / name
    renamed.write_text((EXAMPLES / name).read_text().replace("billing", "payments"))
    assert (runpy.run_path(str(renamed))["graph"].invoke(REFUND)["reply"] == APPROVED) is survives


def test_a_counterexample_keeps_the_writes_that_commute():
    target = f"{Path(__file__).parents[2] / 'examples/review_pipeline.py'}:graph"
    first, second = (run.end_state for run in lockstep_smt.prove(target, fix=False).counterexample.runs)
    assert first["scores"] == second["scores"] and len(first["scores"]) == 3
    assert first["warnings"] != second["warnings"]
