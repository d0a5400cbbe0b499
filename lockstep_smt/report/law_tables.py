"""The result of `reducer` as a table for a paper or a spreadsheet: one row for each reducer."""

import csv
import importlib.metadata
import io
import platform
import re
from collections.abc import Sequence

from lockstep_smt.model.laws import ReducerReport
from lockstep_smt.report.text import escape
from lockstep_smt.version import __version__

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "`": r"\textasciigrave{}", "*": "{*}"},
}


def _versions(reports: Sequence[ReducerReport]) -> str:
    solvers = {"Z3": "z3-solver"} | ({"cvc5": "cvc5"} if any(report.confirmation for report in reports) else {})
    named = (f"{name} {importlib.metadata.version(package)}" for name, package in solvers.items())
    return ", ".join([f"lockstep-smt {__version__}", *named, f"Python {platform.python_version()}"])


def _rows(reports: Sequence[ReducerReport], laws: Sequence[str]) -> list[list[str]]:
    """With the header. Times and confirmations have a column only if they were asked for."""
    timed, confirmed = any(r.seconds is not None for r in reports), any(r.confirmation for r in reports)
    rows = [
        [
            "reducer",
            "held type",
            "update type",
            "assumptions",
            *laws,
            "conditions",
            *["seconds"] * timed,
            *["cvc5"] * confirmed,
        ]
    ]
    for report in reports:
        statuses = (report.laws[law].status.replace("not_applicable", "n/a") for law in laws)
        conditions = "; ".join(f"{law}: {each}" for law in laws for each in report.laws[law].holds_if)
        row = [report.name, *report.types, "; ".join(report.assumptions), *statuses, conditions]
        rows.append(
            [*map(escape, row), *[f"{report.seconds or 0:.2f}"] * timed, *[report.confirmation or ""] * confirmed]
        )
    return rows


def as_csv(reports: Sequence[ReducerReport], laws: Sequence[str]) -> str:
    """A spreadsheet would run a cell that starts like a formula, so such a cell starts with an apostrophe."""
    (header, *rows), page = _rows(reports, laws), io.StringIO()
    cells = ([re.sub(r"^(?=\s*[=+\-@])", "'", cell) for cell in row] + [_versions(reports)] for row in rows)
    csv.writer(page, lineterminator="\n").writerows([[*header, "versions"], *cells])
    return page.getvalue()


def as_markdown(reports: Sequence[ReducerReport], laws: Sequence[str]) -> str:
    header, *rows = (
        [re.sub(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", cell) for cell in row]
        for row in _rows(reports, laws)
    )
    lines = (f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *rows))
    return f"{''.join(lines)}\n{_versions(reports)}\n"


def as_latex(reports: Sequence[ReducerReport], laws: Sequence[str]) -> str:
    rows = _rows(reports, laws)
    header, *lines = (" & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows)
    table = [
        rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}",
        r"\hline",
        header,
        r"\hline",
        *lines,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([f"% {_versions(reports)}", *table, ""])
