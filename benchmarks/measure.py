"""Time whole processes."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).parents[1]
DRIVERS = ROOT / "benchmarks" / "drivers"
CASES = ROOT / "tests" / "cases"

Record = dict[str, Any]
Command = Sequence[str | Path]


class Run(NamedTuple):
    """`cpu` includes the children, and `megabytes` is the peak of the largest process."""

    status: int
    cpu: float
    wall: float
    megabytes: float
    out: str

    @property
    def cost(self) -> Record:
        return {"cpu": round(self.cpu, 3), "wall": round(self.wall, 3), "megabytes": round(self.megabytes)}

    def json(self) -> Record:
        """Empty if the tool crashed or was stopped."""
        try:
            return dict(json.loads(self.out))
        except ValueError:
            return {}


def plain_environment() -> dict[str, str]:
    """Without the settings that would stop bytecode from being cached, or import from this checkout."""
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def run(command: Command, folder: Path, cap: int = 120, variables: Mapping[str, str] | None = None) -> Run:
    """Each process of the command is killed after `cap` seconds of CPU time."""
    with tempfile.NamedTemporaryFile("r") as costs:
        launch: Command = [sys.executable, "-I", "-S", DRIVERS / "launch.py", costs.name, str(cap), *command]
        environment = {**plain_environment(), **(variables or {})}
        done = subprocess.run(launch, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        status, cpu, wall, megabytes = costs.read().split()
    return Run(int(status), float(cpu), float(wall), float(megabytes), done.stdout.decode(errors="replace"))


def median(command: Command, folder: Path, cap: int = 120, repeats: int = 3, budget: float = 4) -> Run:
    """The median by CPU time, or a single run if the repeats would take more than `budget` seconds."""
    runs = [run(command, folder, cap)]
    if runs[0].cpu * repeats <= budget:
        runs += [run(command, folder, cap) for _ in range(repeats - 1)]
    return sorted(runs, key=lambda each: each.cpu)[len(runs) // 2]


def side_by_side(command: Command, baseline: Command, folder: Path, cap: int, repeats: int) -> tuple[Run, Run]:
    """The pair with the median ratio. They run in turns, as a machine's speed drifts by more than they differ."""
    pairs = [(run(command, folder, cap), run(baseline, folder, cap)) for _ in range(repeats)]
    return sorted(pairs, key=lambda pair: pair[0].cpu / pair[1].cpu)[repeats // 2]


def total(runs: Sequence[Run]) -> Record:
    cpu, wall = sum(each.cpu for each in runs), sum(each.wall for each in runs)
    return Run(0, cpu, wall, max(each.megabytes for each in runs), "").cost
