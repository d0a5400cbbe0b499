import pytest

import lockstep_smt
from tests.soak.readers import KINDS, check


@pytest.mark.slow
def test_damaged_files_get_a_result_or_a_clear_refusal():
    outcomes = [check(seed) for seed in range(25 * len(KINDS))]
    assert [fault for _, _, fault in outcomes if fault] == []
    assert {kind for kind, status, _ in outcomes if status == 2} == {kind.__name__ for kind in KINDS}
    assert sum(status != 2 for _, status, _ in outcomes) > 10


@pytest.mark.parametrize("text", ["frozenset[Counter[int]]", "dict[list[int], int]"])
def test_a_type_with_keys_that_cannot_be_hashed_gets_a_verdict(text):
    agents = [{"name": name, "writes": ["x"]} for name in "ab"]
    assert lockstep_smt.prove({"channels": {"x": {"type": text}}, "agents": agents}).verdict == "unknown"
