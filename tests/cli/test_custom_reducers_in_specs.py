import json
from pathlib import Path

import pytest

SOURCE = """
import time
from dataclasses import dataclass

@dataclass
class Offer:
    price: int
    shop: str

def merge(held: dict[str, str], update: dict[str, str]): return {**held, **update}
def scores(held: dict[str, float], update: dict[str, float]): return {**held, **update}
def spend(held: int, update: int): return held - update
def stamped(held: int, update: int): return held + update + int(time.time() < 0)
def cheapest(held: Offer, update: Offer): return update if update.price < held.price else held
"""
OPAQUE = object()


@pytest.fixture
def prove(cli):
    def run(reducer, writes, *options, **channel):
        agents = [{"name": f"a{n}", "writes": ["c"] if w is OPAQUE else {"c": w}} for n, w in enumerate(writes)]
        Path("r.py").write_text(SOURCE)
        Path("spec.json").write_text(json.dumps({"channels": {"c": {"reducer": reducer, **channel}}, "agents": agents}))
        return cli("prove", "spec.json", *options)

    return run


@pytest.mark.parametrize(
    ("writes", "status"), [([{"a": "x"}, {"b": "y"}, {"c": "z"}], 0), ([{"a": "x"}, {"a": "y"}], 1), ([OPAQUE] * 2, 1)]
)
def test_the_obligation_is_about_what_is_written(prove, writes, status):
    assert prove("r.py:merge", writes).status == status


def test_an_empty_start_needs_commutativity(prove):
    assert prove("r.py:spend", [OPAQUE] * 2, initial=100).status == 0
    assert prove("r.py:spend", [OPAQUE] * 2, type="int | None").status == 1


def test_an_undecided_lemma_gives_unknown(prove):
    ran = prove("r.py:stamped", [OPAQUE] * 2, "--json")
    assert (ran.status, ran.json["verdict"]) == (3, "unknown")
    assert "not pure" in json.dumps(ran.json["findings"])


def test_a_counterexample_with_records_replays(prove, cli):
    ran = prove("r.py:cheapest", [OPAQUE] * 2, "--counterexample", "race.json")
    assert (ran.status, "Offer(" in ran.out, "lockstep_smt.reducers:best_by" in ran.out) == (1, True, True)
    assert cli("replay", "race.json").status == 0


@pytest.mark.parametrize(
    ("reducer", "writes", "name"),
    [
        ("append", [["x"], ["y"]], "sorted_concat"),
        ("append", [[{"x": 1}], [{"y": 1}]], None),
        ("r.py:merge", [{"a": "x"}, {"a": "y"}], None),
        ("r.py:scores", [{"a": 1.5}, {"a": 2.5}], "max_per_key"),
        ("last", [1.5, 2.5], None),
    ],
)
def test_a_race_suggests_a_replacement_that_removes_it(prove, reducer, writes, name):
    [finding] = prove(reducer, writes, "--json").json["findings"]
    assert (finding["replacement"] or {}).get("name") == name
    if name:
        assert prove(f"lockstep_smt.reducers:{name}", writes).status == 0
