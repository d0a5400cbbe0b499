"""Model-labelled reducers in many styles, which were written without sight of the prover's source."""

import contextlib
import copy
from pathlib import Path

import pytest

from lockstep_smt.algebra.laws import induction, proving
from lockstep_smt.algebra.laws.claims import law_claim
from lockstep_smt.load.reducer_targets import declared_types, reducer_targets

FOLDER = Path(__file__).parents[1] / "cases" / "reducers_varied"
LAW = "order_independent"
# All forty in each file are order-independent.
PROVED_AT_LEAST = {
    "first.py": 33,
    "second.py": 32,
    "third.py": 38,
    "fourth.py": 37,
    "grouping.py": 37,
    "lattices.py": 37,
}


def is_proved(target, limit=proving.LIMIT):
    (held, update), _ = declared_types(target, None)
    if proving.prove(law_claim(LAW, target.function, held, update), limit) is None:
        return True
    level = induction.one_level(held, target.namespace) if held == update else None
    return level is not None and induction.proves(LAW, target.function, level, "")


@pytest.mark.exhaustive
@pytest.mark.parametrize(("file", "floor"), PROVED_AT_LEAST.items())
def test_most_safe_ones_are_proved(file, floor):
    assert sum(map(is_proved, reducer_targets(file, FOLDER))) >= floor


@pytest.mark.exhaustive
def test_no_unsafe_one_is_proved():
    targets = reducer_targets("unsafe.py", FOLDER)
    assert len(targets) == 70
    for target in targets:
        s, a, b = target.namespace["WITNESSES"][target.function.__name__]
        holds = False
        with contextlib.suppress(OverflowError, TypeError):
            holds = _after(target.function, s, a, b) == _after(target.function, s, b, a)
        assert not holds and not is_proved(target, proving.LIMIT // 5), target.name


def _after(reducer, held, *writes):
    for write in writes:
        held = reducer(copy.deepcopy(held), copy.deepcopy(write))
    return held
