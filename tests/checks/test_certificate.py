import hashlib
import json
import math
import os
from pathlib import Path

import pytest

import lockstep_smt
from lockstep_smt.cli import main
from tests.oracle.channels import OPAQUE
from tests.oracle.interleaving import reachable_states
from tests.oracle.labelled import CASES
from tests.oracle.random_specs import random_spec
from tests.oracle.system import System

ROOT = Path(__file__).parents[2]
APPEND = {"c": {"reducer": "append"}}


def certificate(target, **options):
    return lockstep_smt.prove(target, certificate=True, **{"fix": False, **options}).certificate


def test_labelled_counts():
    for name, case in CASES.items():
        if "reachable_states" in case:
            risk = certificate(case["spec"]).risk
            assert (risk.reachable_states, risk.exact) == (case["reachable_states"], True), name


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOCKSTEP_SMT_SEEDS", "60"))))
def test_counts_bracket_enumeration(seed):
    system = System(spec := random_spec(seed))
    if (risk := certificate(spec).risk) is None:
        return
    found = max(reachable_states(spec, samples=2), 1)
    assert found <= (risk.at_most or math.inf)
    # The enumerator samples opaque functions, and a sample can hide differences under these reducers.
    hiding = [channel.reducer in ("max", "min", "any", "all", "merge", "add_messages") for channel in system.channels]
    sampled = any(value is OPAQUE and hiding[channel] for own in system.writes for channel, value in own.items())
    if not sampled and not any(
        reads and len(exits) > 1 for reads, exits in zip(system.reads, system.exits, strict=True)
    ):
        assert risk.reachable_states <= found or risk.reachable_states <= reachable_states(spec, samples=40)


def test_closed_forms_count_what_could_not_be_listed():
    appenders = {"channels": APPEND, "agents": [{"name": f"a{n}", "writes": ["c"]} for n in range(19)]}
    races = {"agents": [{"name": f"{side}{n}", "writes": [f"c{n}"]} for n in range(40) for side in "ab"]}
    risks = [certificate(spec).risk for spec in (appenders, races)]
    assert [(risk.reachable_states, risk.exact) for risk in risks] == [(math.factorial(19), True), (2**40, True)]


def test_races_that_resolve_together_count_once():
    risk = certificate(ROOT / "examples/three_keys.toml").risk
    assert (risk.reachable_states, risk.bits, [len(group.channels) for group in risk.groups]) == (2, 1, [3])


@pytest.mark.parametrize(
    ("agents", "states", "exact"),
    [
        ([{"name": name, "writes": {"c": [name]}} for name in "abc"], 6, True),
        ([{"name": name, "writes": {"c": [item]}} for name, item in zip("abc", "xxy", strict=True)], 3, True),
        ([{"name": n, "writes": ["c"], "after": ["a", "b"] * (n in "cd")} for n in "abcd"], 4, True),
        ([{"name": "a", "sends": ["b"]}, {"name": "b", "writes": ["c"]}], 2, False),
    ],
)
def test_superstep_counts(agents, states, exact):
    risk = certificate({"semantics": "superstep", "channels": APPEND, "agents": agents}).risk
    assert (risk.reachable_states, risk.exact) == (states, exact)


def test_superstep_performance_after_the_fix():
    agents = [{"name": name, "writes": ["c"]} for name in "ab"]
    found = certificate({"semantics": "superstep", "channels": APPEND, "agents": agents}, fix=True)
    assert (found.performance.speedup, len(found.performance_after_fix.waves)) == (2, 2)


def test_a_path_is_a_choice_of_routes():
    paths = certificate(f"{ROOT}/tests/cases/graphs/inbox_triage.py:graph").paths
    assert sorted(path.routes["classify"] for path in paths) == ["billing", "general", "retention"]


def test_json_layout(capsys):
    file = ROOT / "examples/support_desk.json"
    assert main(["prove", str(file), "--certificate", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert found["correctness"]["order_sensitive_fanout"] == [{"resource": "notes", "writers": ["billing", "orders"]}]
    assert found["correctness"]["minimal_fix"] == [["billing", "orders"]]
    assert [found["risk"][key] for key in ("reachable_states", "exact", "blast_radius_bits")] == [2, True, 1.0]
    assert found["performance"]["waves"] == {"0": ["triage"], "1": ["billing", "orders"], "2": ["respond"]}
    assert ["billing", "notes"] in found["safety"]["retry_unsafe"]
    assert [(path["routes"]["triage"], path["racing"]) for path in found["paths"]] == [
        ("money", ["notes"]),
        ("other", []),
    ]
    assert found["provenance"]["input_sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()


@pytest.mark.parametrize(
    ("name", "shown"), [("three_keys.toml", "end states: 2 (1 bit)"), ("deadlock.json", "deadlocks:")]
)
def test_text(capsys, name, shown):
    assert main(["prove", str(ROOT / "examples" / name), "--certificate"]) == 1
    assert shown in capsys.readouterr().out
