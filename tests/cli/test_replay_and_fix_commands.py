import json
from pathlib import Path

import pytest

RACY, FIXED = "examples/support_desk.json", "examples/support_desk_fixed.json"


@pytest.fixture
def race(cli):
    ran = cli("prove", RACY, "--counterexample", "race.json")
    assert ran.status == 1
    assert "replay: lockstep-smt replay race.json\n" in ran.out
    return Path("race.json")


def test_round_trip_needs_only_the_file(cli, race):
    proved = cli("prove", RACY, "--json").json["counterexample"]
    Path(RACY).unlink()
    ran = cli("replay", "race.json")
    assert ran.status == 0
    assert "the runs part here" in ran.out
    replayed = cli("replay", "race.json", "--json").json
    assert (replayed["ok"], replayed["reproduced"], replayed["problem"]) == (True, True, None)
    for run, again in zip(proved["runs"], replayed["counterexample"]["runs"], strict=True):
        assert again.items() >= run.items()
        assert [step["agent"] for step in again["steps"]] == run["schedule"]


TAMPERING = {
    "the same run twice": lambda runs: runs.__setitem__(1, runs[0]),
    "an impossible schedule": lambda runs: runs[0]["schedule"].reverse(),
    "a step left out": lambda runs: runs[0]["schedule"].pop(),
    "another end state": lambda runs: runs[0]["end_state"].update(notes=["forged"]),
    "another route": lambda runs: runs[0]["routes"].update(triage="other"),
}


@pytest.mark.parametrize("change", TAMPERING)
def test_a_tampered_file_does_not_reproduce(cli, race, change):
    document = json.loads(race.read_text())
    TAMPERING[change](document["runs"])
    race.write_text(json.dumps(document))
    ran = cli("replay", "race.json")
    assert ran.status == 1
    assert "not reproduced: " in ran.out
    assert cli("replay", "race.json", "--json").json["problem"]


def test_a_cut_file_or_a_spec_is_bad_input(cli, race):
    race.write_text(race.read_text()[:100])
    for file in ("race.json", RACY):
        ran = cli("replay", file, "--json")
        assert (ran.status, ran.json["ok"]) == (2, False)
        assert file in ran.err


def test_against(cli, race):
    assert cli("replay", "race.json", "--against", RACY).status == 0
    assert cli("replay", "race.json", "--against", FIXED).status == 1
    assert cli("replay", "race.json", "--against", "examples/deadlock.json").status == 1
    assert cli("replay", "race.json", "--against", "missing.json").status == 2


def test_no_counterexample_no_file(cli):
    ran = cli("prove", FIXED, "--counterexample", "race.json")
    assert ran.status == 0
    assert "not written" in ran.err
    assert not Path("race.json").exists()


def test_the_first_counterexample_is_exported(cli):
    cli("prove", FIXED, RACY, "examples/three_keys.toml", "--counterexample", "race.json")
    assert cli("replay", "race.json", "--against", RACY).status == 0


def test_a_failed_export_keeps_the_report(cli):
    ran = cli("prove", RACY, "--counterexample", "examples")
    assert ran.status == 2
    assert "error[LS101]" in ran.out
    assert ran.err.startswith("error: examples")


@pytest.mark.parametrize("name", ["support_desk.json", "three_keys.toml"])
def test_a_written_fix_is_confluent(cli, name):
    ran = cli("fix", f"examples/{name}", "-o", name)
    assert ran.status == 0
    assert ran.out.endswith(f"wrote: {name}\n")
    assert cli("prove", name).status == 0


@pytest.mark.parametrize(("target", "reason"), [(FIXED, "already confluent"), ("examples/deadlock.json", "deadlocks")])
def test_no_repair_no_file(cli, target, reason):
    ran = cli("fix", target, "-o", "fixed.json")
    assert ran.status == 1
    assert reason in ran.out
    assert not Path("fixed.json").exists()
