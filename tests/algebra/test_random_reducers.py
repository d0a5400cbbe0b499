"""A slice of the soak run."""

import pytest

from tests.soak.reducers import FAULTS, check


@pytest.mark.slow
def test_no_proof_of_a_mutated_or_generated_reducer_is_broken_by_running_it():
    results = [result for seed in range(16) for result in check(seed, seconds=30)]
    assert [detail for outcome, detail in results if outcome in FAULTS] == []
    assert any(outcome == "proved" for outcome, _ in results)
