import math
import subprocess
import sys
from typing import NamedTuple

import pytest

from lockstep_smt import prove_reducer, reducers


class Note(NamedTuple):
    id: str
    version: int
    body: str


class Score(NamedTuple):
    value: float
    name: str


CASES = [
    *(("sorted_union", reducers.sorted_union, list[item]) for item in (int, str, tuple[int, str])),
    *(("sorted_concat", reducers.sorted_concat, list[item]) for item in (int, str, float)),
    *(("count_per_key", reducers.count_per_key, dict[key, int]) for key in (str, int)),
    *(("max_per_key", reducers.max_per_key, dict[str, value]) for value in (int, float, str)),
    ("exact_sum", reducers.exact_sum, None),
    ("exact_sum", reducers.exact_sum, (tuple[float, ...], float)),
    ("best_by", reducers.best_by(lambda score: (score.value, score.name)), Score | None),
    ("best_by", reducers.best_by(lambda text: (len(text), text)), str | None),
    ("merge_by_key", reducers.merge_by_key(lambda note: note.id, lambda note: (note.version, note.body)), list[Note]),
    ("merge_by_key", reducers.merge_by_key(lambda pair: pair[0], lambda pair: pair[1]), list[tuple[str, int]]),
]


@pytest.mark.parametrize(("name", "function", "type_"), CASES, ids=[f"{name} {type_}" for name, _, type_ in CASES])
@pytest.mark.sampled(2)
def test_each_is_proved(name, function, type_):
    report = prove_reducer(function, type=type_, laws=["order_independent"])
    law = report.laws["order_independent"]
    assert (law.status, law.notes, report.misbehaviours) == ("proved", (), ()), law


def test_every_public_function_has_a_case():
    defined = {name for name, thing in vars(reducers).items() if type(thing) is type(lambda: None)}
    assert defined == {name for name, _, _ in CASES}


def test_a_rank_that_ties_is_refuted():
    assert prove_reducer(reducers.best_by(len), type=str, laws=["order_independent"]).exit_status() == 1


def test_exact_sum_loses_nothing_to_rounding():
    assert math.fsum(reducers.exact_sum(reducers.exact_sum((1e16,), 1.0), -1e16)) == 1.0


def test_importing_them_loads_no_prover():
    code = (
        "import sys, lockstep_smt.reducers; print(*sorted(m for m in sys.modules if m.startswith(('z3', 'lockstep'))))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert loaded.split() == ["lockstep_smt", "lockstep_smt.reducers", "lockstep_smt.version"]
