"""The prover gives every model-labelled spec its verdict and fix size."""

import pytest

import lockstep_smt
from tests.oracle.labelled import CASES


@pytest.mark.parametrize("reduce", [True, False], ids=["reduced", "unreduced"])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(3)
def test_verdict_and_fix_size(name: str, reduce: bool) -> None:
    case = CASES[name]
    result = lockstep_smt.prove(case["spec"], reduce=reduce)
    assert result.verdict == case["verdict"]
    assert (len(result.fix.orderings) if result.fix else None) == case.get("fix_size")
