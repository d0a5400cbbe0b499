"""The forms that tools read. Set SARIF_SCHEMA to a copy of the OASIS 2.1.0 schema to validate against it too."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt

pytestmark = pytest.mark.usefixtures("workspace")

ROOT = Path(__file__).parents[2]
HOSTILE = "a\"'|\n::error::x\r%0A,```</details><img src=x>[l](1){0}@me\x1b[2J"
FILE = "::w, %|`<b>@me.json"
DESK = "examples/support_desk.json"


@pytest.fixture
def report(cli):
    """A hostile graph, an accepted race, a deadlock, a missing file and a stale acceptance."""
    agents = [{"name": HOSTILE + name, "writes": {HOSTILE: HOSTILE + name}} for name in "12"]
    Path(FILE).write_text(json.dumps({"agents": agents}))
    reason = json.dumps(HOSTILE)
    entries = [f'{{channel = {c}, reason = {reason}, target = "{DESK}"}}' for c in ('"notes"', reason)]
    Path("pyproject.toml").write_text(f"[tool.lockstep-smt]\naccept = [{', '.join(entries)}]")

    def run(form):
        ran = cli("prove", FILE, DESK, "examples/deadlock.json", "no\n::file.json", "--output-format", form)
        assert ran.status == 2 and "\x1b" not in ran.out + ran.err and "\r" not in ran.out + ran.err
        return ran

    return run


def test_concise(report):
    collision, accepted, deadlock, tally = report("concise").out.splitlines()
    assert collision.startswith(f"./{FILE}:1:1: LS102 ")
    assert accepted.startswith(f"{DESK}:1:1: LS101 [accepted] ")
    assert deadlock.startswith("examples/deadlock.json:1:1: LS104 ")
    assert tally == "4 targets: 1 divergent, 1 deadlock, 1 with only accepted races, 1 not checked, 1 finding accepted"


def test_github(report):
    *lines, _ = report("github").out.splitlines()
    commands = [re.fullmatch(r"::(\w+) ((?:\w+=[^:,]*,?)+)::(.*)", line) for line in lines]
    assert [command[1] for command in commands] == ["error", "notice", "error", "error", "warning"]
    assert commands[0][2].startswith("file=%3A%3Aw%2C %25|`<b>@me.json,line=1,col=1,title=LS102")
    assert "%250A" in commands[0][3]


def test_markdown(report):
    page = MarkdownIt("commonmark").enable("table").render(report("markdown").out)
    tags = re.findall(r"<(/?\w+)", page)
    assert {tag.lstrip("/") for tag in tags} == {
        *("h2", "p", "table", "thead", "tbody", "tr", "th", "td", "code", "strong", "pre", "details", "summary")
    }
    assert (tags.count("td"), tags.count("details"), tags.count("/details")) == (4 * 7, 4, 4)


def sarif_run(log):
    if schema := os.environ.get("SARIF_SCHEMA"):
        jsonschema.validate(log, json.loads(Path(schema).read_text("utf-8")))
    [run] = log["runs"]
    assert log["version"] == "2.1.0"
    assert {result["ruleId"] for result in run["results"]} <= {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    return run


def test_sarif(report):
    run = sarif_run(report("sarif").json)
    (collision, _), [accepted] = run["results"], run["properties"]["accepted"]
    assert "primaryLocationLineHash" in collision["partialFingerprints"]
    uri = collision["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "%3A%3Aw%2C%20%25%7C%60%3Cb%3E%40me.json"
    assert r"\[l\](1){{0}}" in collision["message"]["text"]
    assert [len(flow["threadFlows"][0]["locations"]) for flow in collision["codeFlows"]] == [2, 2]
    assert accepted["suppressions"] == [{"kind": "external", "status": "accepted", "justification": HOSTILE}]
    assert not run["invocations"][0]["executionSuccessful"]


def test_sarif_points_into_the_repository_and_survives_edits(cli, monkeypatch):
    Path(".git").mkdir()
    monkeypatch.chdir("examples")
    results = []
    for _ in range(2):
        log = cli("prove", "support_graph.py:graph", "--output-format", "sarif", "--no-fix").json
        results.append(sarif_run(log)["results"][0])
        Path("support_graph.py").write_text("\n" + Path("support_graph.py").read_text())
    before, after = (result["locations"][0]["physicalLocation"] for result in results)
    assert before["artifactLocation"]["uri"] == "examples/support_graph.py"
    assert after["region"]["startLine"] == before["region"]["startLine"] + 1
    assert results[0]["partialFingerprints"] == results[1]["partialFingerprints"] and results[0]["relatedLocations"]


def test_results_fit_the_published_schema(cli, report):
    schema = cli("schema", "--result").json
    assert schema == json.loads((ROOT / "docs/result.schema.json").read_text("utf-8"))
    validator = jsonschema.Draft202012Validator(schema)
    validator.check_schema(schema)
    targets = [DESK, "examples/research_loop.yaml", "examples/support_graph.py:graph"]
    several = cli("prove", *targets, "--json", "--certificate").json
    for document in (report("json").json, several, several[DESK]):
        validator.validate(document)
    assert not validator.is_valid(several[DESK] | {"verdict": "fine"})
    assert set(several[DESK]) <= set(schema["$defs"]["result"]["properties"])
    assert set(several[DESK]["findings"][0]) == set(schema["$defs"]["finding"]["properties"])
