"""The prover agrees with a brute-force enumerator. `python -m tests.soak.specs` runs more seeds."""

import pytest

import lockstep_smt
from tests.oracle.compare import Referee, modes_for
from tests.oracle.random_specs import random_spec


@pytest.mark.parametrize("seed", range(150))
def test_prover_agrees_with_enumerator(seed: int) -> None:
    referee = Referee(random_spec(seed))
    for mode in modes_for(seed):
        assert referee.differences(lockstep_smt.prove, mode) == [], referee.spec
