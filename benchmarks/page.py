"""Rewrite the marked tables of docs/benchmarks.md, and its plot."""

import re

from benchmarks import plot, tables
from benchmarks.measure import ROOT

PAGE = ROOT / "docs" / "benchmarks.md"
_TABLES = {
    "speed": tables.speed,
    "accuracy": tables.accuracy,
    "reducers": tables.reducers,
    "runs": tables.runs,
    "explore": tables.explore,
}


def rewritten(text: str, results: tables.Results) -> str:
    def fill(marked: re.Match[str]) -> str:
        return f"<!-- table: {marked[1]} -->\n\n{_TABLES[marked[1]](results)}\n\n<!-- end -->"

    return re.sub(r"<!-- table: (\w+) -->.*?<!-- end -->", fill, text, flags=re.DOTALL)


def write(results: tables.Results) -> None:
    PAGE.write_text(rewritten(PAGE.read_text(), results))
    PAGE.with_suffix(".svg").write_text(plot.svg(results))
