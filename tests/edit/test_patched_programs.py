"""The patch of each labelled racy program is applied with git, and run on real LangGraph under varied schedules."""

import json
import runpy
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from lockstep_smt import api
from lockstep_smt.replay.schedules.outcomes import Outcome
from lockstep_smt.replay.schedules.running import run
from lockstep_smt.replay.schedules.strategies import InOrder, schedules
from tests.oracle import ordinary
from tests.oracle.program_files import Program
from tests.oracle.programs import shows_race
from tests.oracle.versions import skip_if_unsupported

GRAPHS = Path(__file__).parents[1] / "cases" / "graphs"
RACY = {
    name: (folder / f"{name}.py", label)
    for folder, labels in (
        (GRAPHS, json.loads((GRAPHS / "labels.json").read_text())),
        (ordinary.FOLDER, ordinary.LABELS),
    )
    for name, label in labels.items()
    if label["verdict"] == "divergent"
}
WOULD_DROP_A_WRITE = {
    *("caption_translation", "expense_approval", "ticket_triage", "command_plus_edge_racy", "send_dict_ids_racy"),
    *("send_fstring_key_racy", "send_literal_regions_racy", "send_shared_history_racy", "send_spread_racy"),
}
INSIDE_ONE_NODE = {"as_completed_racy", "gather_append_racy", "gather_state_racy", "tool_injected_state_racy"}
NO_PATCH = WOULD_DROP_A_WRITE | INSIDE_ONE_NODE

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")


def nodes_run(outcome: Outcome) -> Counter[tuple[str, ...]]:
    return Counter((*step.within, node) for step in outcome.steps for node in step.nodes)


def test_four_in_five_are_patched() -> None:
    assert len(RACY.keys() - NO_PATCH) >= 0.8 * len(RACY)


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", RACY)
def test_a_patch_gives_one_result_with_the_same_nodes(name, tmp_path, monkeypatch) -> None:
    original, label = RACY[name]
    skip_if_unsupported(original)
    monkeypatch.chdir(tmp_path)
    file = Path(shutil.copy(original, original.name))
    patch = api.write_fix(f"{file}:graph", "fix.patch").patch
    if name in NO_PATCH:
        assert not patch.changes and not Path("fix.patch").exists()
        return
    assert patch.changes and not patch.left
    subprocess.run(["git", "apply", "fix.patch"], check=True)
    assert api.prove(f"{file}:graph").verdict == "confluent"
    before, after = Program(original), Program(file)
    for given in [label["input"]] if "input" in label else runpy.run_path(str(file))["INPUTS"]:
        old = run(before, given, InOrder(), context={})
        new = [run(after, given, schedule, context={}) for schedule in schedules(4)]
        assert not shows_race(new)
        assert new[0].error is None, new[0].message
        # A run that raised shows only its start.
        if old.error:
            assert nodes_run(old).keys() <= nodes_run(new[0]).keys()
        else:
            assert nodes_run(old).keys() == nodes_run(new[0]).keys()
            assert nodes_run(new[0]) <= nodes_run(old)
