"""How many races `explore` shows, and in how many runs, beside calling `invoke` again and again."""

import json
import sys
from pathlib import Path

from benchmarks.measure import CASES, DRIVERS, Record, run

FOLDER = CASES / "ordinary"
RUNS, REPLAYS = 100, 20


def ours(folder: Path) -> Record:
    """For each program and method, the run at which a difference first showed, or None."""
    labels = json.loads((FOLDER / "labels.json").read_text())
    driver = [sys.executable, DRIVERS / "explore_each.py", FOLDER, str(RUNS), str(REPLAYS)]
    found = run(driver, folder, cap=3600, variables={"PYTHONHASHSEED": "0"}).json()
    rows = {name: {"racy": label["verdict"] == "divergent", **found[name]} for name, label in labels.items()}
    return {
        "programs": rows,
        "false_alarms": [name for name, row in rows.items() if row["explore"] and not row["racy"]],
    }
