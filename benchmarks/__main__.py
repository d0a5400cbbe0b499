"""Run parts of the benchmark, keep each one's results, and rewrite docs/benchmarks.md from all that are kept."""

import argparse
import json
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import accuracy, exploring, laws, page, speed, tables
from benchmarks.environments import unit
from benchmarks.measure import ROOT, Record

RESULTS = ROOT / "benchmarks" / "results"
OURS = ("speed", "accuracy", "reducers", "explore")
PARTS: dict[str, Callable[[Path], Record]] = {
    "speed": speed.ours,
    "accuracy": accuracy.ours,
    "reducers": laws.ours,
    "explore": exploring.ours,
    "lockstep-agents": lambda folder: speed.lockstep_agents(folder) | accuracy.lockstep_agents(folder),
    "spin": speed.spin,
    "crosshair": laws.crosshair,
    "hypothesis": laws.hypothesis,
}


def machine() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    return f"{model}, {os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}"


def wrong_answers(record: Record) -> Iterator[str]:
    for name, value in record.items():
        if isinstance(value, dict):
            yield from [name] if value.get("problem") == "wrong" else wrong_answers(value)
        elif name in ("false_proofs", "false_alarms"):
            yield from value


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; or page, which runs nothing")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - {*PARTS, "page"}:
        parser.error(f"no such part: {', '.join(sorted(unknown))}; the parts are {', '.join(PARTS)} and page")
    for part in (part for part in PARTS if part in chosen):
        print(f"== {part}", flush=True)
        record = {"machine": machine(), "unit": unit()}
        with tempfile.TemporaryDirectory() as folder:
            if found := PARTS[part](Path(folder)):
                (RESULTS / f"{part}.json").write_text(json.dumps(record | found, indent=1) + "\n")
    files = {part: RESULTS / f"{part}.json" for part in PARTS}
    results = {part: json.loads(file.read_text()) for part, file in files.items() if file.exists()}
    if "speed" in results:
        page.write(results)
        print(f"over budget: {'; '.join(tables.over_budget(results)) or 'nothing'}")
    wrong = [name for part in OURS if part in chosen for name in wrong_answers(results[part])]
    if wrong:
        print(f"wrong answers: {', '.join(wrong)}")
    return bool(wrong)


if __name__ == "__main__":
    raise SystemExit(main())
