"""The model-labelled specs."""

import json
from pathlib import Path

_LINES = (Path(__file__).parents[1] / "cases" / "specs.jsonl").read_text(encoding="utf-8").splitlines()
CASES = {case["case"]: case for case in map(json.loads, _LINES)}
