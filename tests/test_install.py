"""Install the package as a user would and prove an example outside the checkout.

Dependencies come from the test environment, so that this needs no network.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
OFFLINE = ("--no-deps", "--no-build-isolation", "--no-index", "--no-cache-dir")


def run(*command, cwd, status=0, **variables):
    # Inside a git hook these variables would point git at the real repository.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | variables
    ran = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert ran.returncode == status, ran.stdout + ran.stderr
    return ran.stdout


def wheel(source):
    run(*PIP, "wheel", *OFFLINE, "--wheel-dir", "dist", ".", cwd=source)
    [built] = (source / "dist").glob("*.whl")
    return str(built)


def git_url(source):
    if shutil.which("git") is None:
        pytest.skip("git is not installed")
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
    for arguments in (("init",), ("add", "."), ("commit", "-m", "Snapshot")):
        run(*git, *arguments, cwd=source, GIT_CONFIG_GLOBAL=os.devnull)
    return f"git+{source.as_uri()}"


@pytest.mark.exhaustive
@pytest.mark.parametrize("requirement", [wheel, git_url])
def test_an_installed_copy_proves_an_example(tmp_path, requirement):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(ROOT / "lockstep_smt", source / "lockstep_smt", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(*PIP, "install", *OFFLINE, "--no-compile", "--target", site, requirement(source), cwd=tmp_path)
    shutil.rmtree(source)

    installed = {"cwd": tmp_path, "PYTHONPATH": str(site)}
    origin = run(sys.executable, "-c", "import lockstep_smt; print(lockstep_smt.__file__)", **installed)
    assert Path(origin.strip()).is_relative_to(site)
    for data in ("py.typed", "report/html/report.css", "report/html/report.js"):
        assert (site / "lockstep_smt" / data).exists()
    examples = [shutil.copy(ROOT / "examples" / name, tmp_path) for name in ("research_loop.yaml", "three_keys.toml")]
    results = json.loads(run(site / "bin" / "lockstep-smt", "prove", "--json", *examples, status=1, **installed))
    assert [result["verdict"] for result in results.values()] == ["confluent", "divergent"]
