from tests.soak.readers import KINDS, check


def test_damaged_files_get_a_result_or_a_clear_refusal():
    outcomes = [check(seed) for seed in range(25 * len(KINDS))]
    assert [fault for _, _, fault in outcomes if fault] == []
    assert {kind for kind, status, _ in outcomes if status == 2} == {kind.__name__ for kind in KINDS}
    assert sum(status != 2 for _, status, _ in outcomes) > 10
