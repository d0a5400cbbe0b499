import os
import subprocess
import sys
from pathlib import Path

import pytest

EXPECTED = {
    "deadlock.json": ("deadlock", 1, None),
    "research_loop.yaml": ("confluent", 0, None),
    "shared_ledger.yaml": ("confluent", 0, None),
    "supervisor.yaml": ("confluent", 0, None),
    "support_desk.json": ("divergent", 1, 1),
    "support_desk_fixed.json": ("confluent", 0, None),
    "three_keys.toml": ("divergent", 1, 1),
}


def test_every_example_is_tested_and_described():
    specs = [path.name for path in Path("examples").iterdir() if path.suffix in (".json", ".yaml", ".toml")]
    assert sorted(specs) == sorted(EXPECTED)
    described = Path("examples/README.md").read_text()
    for name, (verdict, _, _) in EXPECTED.items():
        assert f"({name}) | {verdict} |" in described


@pytest.mark.parametrize("options", [(), ("--no-reduce",)])
@pytest.mark.parametrize("name", EXPECTED)
def test_verdict(cli, name, options):
    ran = cli("prove", f"examples/{name}", "--json", *options)
    fix = ran.json["fix"]
    assert (ran.json["verdict"], ran.status, fix and len(fix["orderings"])) == EXPECTED[name]
    assert ran.json["ok"] is (ran.status == 0)
    assert all(finding["code"] for finding in ran.json["findings"])


@pytest.mark.parametrize("name", EXPECTED)
def test_report(cli, name):
    verdict, status, _ = EXPECTED[name]
    ran = cli("prove", f"examples/{name}")
    assert (ran.status, ran.err) == (status, "")
    assert f"{verdict}: examples/{name}: " in ran.out


@pytest.mark.exhaustive
def test_demo_passes_and_leaves_nothing_behind(workspace):
    scratch = workspace / "scratch"
    scratch.mkdir()
    before = sorted(workspace.rglob("*"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "TMPDIR": str(scratch)}
    demo = subprocess.run(["sh", "examples/demo.sh"], env=environment, capture_output=True, text=True, check=False)
    assert demo.returncode == 0, demo.stderr
    assert "confluent: fixed.json" in demo.stdout
    assert sorted(workspace.rglob("*")) == before
