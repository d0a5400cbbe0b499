"""The labelled everyday programs, each with its verdict and an input."""

import json
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "cases" / "ordinary"
# Each run has a working folder of its own.
LABELS = json.loads((FOLDER / "labels.json").read_text(encoding="utf-8").replace("@TMP", "."))
