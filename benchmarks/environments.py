"""Install each tool in an environment of its own, as a user would."""

import functools
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import ROOT, Record, median, plain_environment

FOLDER = ROOT / "build" / "bench" / "envs"
US = "lockstep-smt"
UNIT = "import z3, networkx, typer; from pydantic import BaseModel"

# The first package is the tool, and the others are what its inputs import.
PACKAGES = {
    US: (str(ROOT),),
    "unit": ("z3-solver", "networkx", "typer", "pydantic"),
    "lockstep-agents": ("lockstep-agents", "langgraph"),
    "crosshair": ("crosshair-tool", "pydantic"),
    "hypothesis": ("hypothesis", "pydantic"),
}


def _call(*command: str | Path) -> str:
    done = subprocess.run(command, env=plain_environment(), cwd=FOLDER, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout.strip()


@functools.cache
def programs(tool: str) -> Path:
    """The tool's `bin` folder. pip builds a local folder anew each time, so ours is always the checkout's code."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    folder = FOLDER / tool / "bin"
    if not (folder / "pip").exists():
        _call(sys.executable, "-m", "venv", folder.parent)
    _call(folder / "pip", "install", "--quiet", "--compile", *PACKAGES[tool])
    return folder


def version(tool: str) -> str:
    package = US if tool == US else PACKAGES[tool][0]
    return _call(programs(tool) / "python", "-c", f"from importlib.metadata import version as v; print(v({package!r}))")


def unit() -> Record:
    return median([programs("unit") / "python", "-c", UNIT], FOLDER, repeats=7, budget=30).cost
