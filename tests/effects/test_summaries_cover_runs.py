"""The analysis against real runs: whatever a node is seen to do lies within its footprint."""

import runpy

import pytest

import lockstep_smt
from lockstep_smt.replay.schedules.strategies import InOrder
from tests.oracle.footprints import footprints_of
from tests.oracle.ordinary import FOLDER, LABELS
from tests.oracle.programs import INPUTS, random_program, truth_of
from tests.oracle.traces import outside, traces_of

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

BOTH_WAYS = [InOrder(), InOrder(backwards=True)]


@pytest.mark.parametrize("name", LABELS)
@pytest.mark.sampled(10)
def test_labelled_programs_stay_within_their_footprints(name):
    path = FOLDER / f"{name}.py"
    traces = traces_of(path, [LABELS[name]["input"]], BOTH_WAYS)
    assert traces
    assert outside(traces, footprints_of(runpy.run_path(str(path))["graph"])) == []


@pytest.mark.parametrize("seed", range(36))
@pytest.mark.sampled(10)
def test_generated_programs_stay_within_their_footprints_and_no_race_is_proved(seed, tmp_path):
    path = tmp_path / f"program_{seed}.py"
    path.write_text(random_program(seed))
    graph = runpy.run_path(str(path))["graph"]
    traces = traces_of(path, INPUTS, [BOTH_WAYS[seed % 2]])
    assert traces
    assert outside(traces, footprints_of(graph)) == []
    if truth_of(path, 3) == "divergent":
        assert lockstep_smt.prove(graph, fix=False).verdict != "confluent"
