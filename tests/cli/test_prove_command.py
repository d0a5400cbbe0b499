import io
import json
import re
from pathlib import Path

import jsonschema
import pytest

from lockstep_smt import api
from lockstep_smt.model.results import Finding, Result
from lockstep_smt.version import __version__

RACY, FIXED = "examples/support_desk.json", "examples/support_desk_fixed.json"


@pytest.fixture
def troubles(monkeypatch):
    """Make some target names stand for outcomes that no small spec has."""
    real = api.prove
    raised = {"bug": KeyError("oops"), "eof": EOFError(), "exit": SystemExit(0), "ctrl-c": KeyboardInterrupt()}

    def prove(target, **options):
        if target in raised:
            raise raised[target]
        if target == "hard":
            return Result("unknown", (Finding("undecided", "unknown", "the solver gave up"),))
        print("chatter from the user's code")
        return real(target, **options)

    monkeypatch.setattr(api, "prove", prove)


def test_json_layout(cli):
    ran = cli("prove", RACY, "--json")
    result = ran.json
    assert (result["format_version"], result["ok"], result["verdict"]) == (1, False, "divergent")
    [finding] = result["findings"]
    expected = {"code": "LS101", "kind": "reducer-order", "severity": "error", "channel": "notes"}
    assert finding.items() >= expected.items()
    assert finding["agents"] == ["billing", "orders"]
    first, second = result["counterexample"]["runs"]
    assert sorted([first["schedule"], second["schedule"]]) == [
        ["triage", "billing", "orders", "respond"],
        ["triage", "orders", "billing", "respond"],
    ]
    assert first["routes"] == second["routes"] == {"triage": "money"}
    assert first["end_state"]["notes"] == second["end_state"]["notes"][::-1]
    assert [sorted(pair) for pair in result["fix"]["orderings"]] == [["billing", "orders"]]
    assert result["fix"]["optimal"] is True
    assert cli("prove", RACY, "--output-format", "json") == ran


def test_a_proof_has_no_counterexample_or_fix(cli):
    result = cli("prove", FIXED, "--json").json
    assert (result["ok"], result["findings"], result["counterexample"], result["fix"]) == (True, [], None, None)
    assert result["assumptions"]


@pytest.mark.parametrize(
    ("targets", "status"),
    [
        ((FIXED, FIXED), 0),
        ((FIXED, "hard"), 3),
        (("hard", RACY, FIXED), 1),
        (("missing.json", RACY, "hard"), 2),
        (("bug", FIXED), 3),
    ],
)
def test_several_targets(cli, troubles, targets, status):
    ran = cli("prove", *targets, "--json")
    assert (ran.status, cli("prove", *targets).status) == (status, status)
    assert list(ran.json) == list(dict.fromkeys(targets))
    assert [target for target in ran.json if ran.json[target]["ok"]] == ([FIXED] if FIXED in targets else [])


def test_bad_input_goes_to_stderr_and_into_the_json(cli):
    ran = cli("prove", "missing.json")
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.startswith("error: missing.json")
    result = cli("prove", "missing.json", "--json").json
    assert result["ok"] is False
    assert "missing.json" in result["error"]


@pytest.mark.parametrize("target", ["bug", "eof", "exit"])
@pytest.mark.parametrize("command", [("prove",), ("fix", "-o", "out.json")])
def test_a_crash_is_never_a_verdict(cli, troubles, monkeypatch, command, target):
    monkeypatch.setattr(api, "write_fix", lambda target, *_, **__: api.prove(target))
    ran = cli(*command, target)
    assert (ran.status, ran.out) == (3, "")
    assert "bug in lockstep-smt" in ran.err
    assert "Traceback" not in ran.err
    monkeypatch.setenv("LOCKSTEP_SMT_TRACEBACK", "1")
    assert "Traceback" in cli(*command, target).err


def test_interrupt_is_quiet(cli, troubles):
    assert cli("prove", "ctrl-c", FIXED) == (130, "", "")


@pytest.mark.parametrize(
    "arguments",
    [
        (),
        ("proof", RACY),
        ("fix", RACY),
        ("prove", RACY, "--timeout", "0"),
        ("prove", RACY, "--timeout", "nan"),
        ("prove", RACY, "--objective", "speed"),
        ("prove", RACY, "--json", "--output-format", "full"),
        ("prove", RACY, "--counterexample", f"./{RACY}"),
    ],
)
def test_bad_usage(cli, arguments):
    ran = cli(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert ran.err


def test_timeout_is_unknown_with_a_reason(cli):
    ran = cli("prove", "examples/research_loop.yaml", "--no-reduce", "--timeout", "1e-9")
    assert ran.status == 3
    assert ran.out.startswith("unknown[LS301]: ")


def test_fix_options(cli):
    assert cli("prove", RACY, "--json", "--no-fix").json["fix"] is None
    assert cli("prove", RACY, "--json", "--objective", "latency").json["fix"]["objective"] == "latency"


def test_stdin(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(Path(RACY).read_bytes())))
    assert cli("prove", "-").status == 1


def test_colour_only_repeats(cli, monkeypatch):
    plain = cli("prove", RACY).out
    monkeypatch.setenv("FORCE_COLOR", "1")
    coloured = cli("prove", RACY).out
    assert coloured != plain
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == plain
    assert "\x1b" not in cli("prove", RACY, "--json").out
    monkeypatch.setenv("NO_COLOR", "1")
    assert cli("prove", RACY).out == plain


@pytest.mark.parametrize("name", ["[/bold]", "\x1b[2J", "a\nconfluent: b", "\u202eab", "|a) (b", "調査"])
def test_names_are_text_from_spec_to_replay(cli, name):
    agents = [{"name": name, "writes": {name: name}}, {"name": "other", "writes": {name: 2}}]
    Path("spec.json").write_text(json.dumps({"agents": agents}))
    for arguments, status in [
        (("prove", "spec.json", "--counterexample", "race.json"), 1),
        (("replay", "race.json"), 0),
        (("fix", "spec.json", "-o", "fixed.json"), 0),
    ]:
        ran = cli(*arguments)
        assert (ran.status, ran.err) == (status, "")
        assert (name if name.isprintable() else ascii(name)[1:-1]) in ran.out
        assert all(line.isprintable() and not line.startswith("confluent") for line in ran.out.split("\n"))
    assert cli("prove", "spec.json", "--json").json["findings"][0]["channel"] == name


def test_version(cli):
    assert cli("--version") == (0, f"lockstep-smt {__version__}\n", "")


def test_schema_accepts_an_example(cli):
    jsonschema.validate(json.loads(Path(FIXED).read_text()), cli("schema").json)
