"""`reducer` as a table, on a folder."""

import csv
import io
from pathlib import Path

from markdown_it import MarkdownIt

ASSUMED = "-a <= 0 or '<b>|$_' == '%'"


def table(cli, form):
    Path("mine").mkdir()
    Path("mine/sums.py").write_text("def add_up(held: int, update: int): return held + update\n")
    Path("mine/script.py").write_text("raise SystemExit(1)\n")
    status, out, _ = cli("reducer", "mine", f"--assume={ASSUMED}", "--law", "commutative", "--output-format", form)
    assert status == 0 and "Z3 " in out
    return out


def test_csv_has_no_formula(cli):
    [row] = csv.DictReader(io.StringIO(table(cli, "csv")))
    assert (row["reducer"], row["assumptions"], row["commutative"]) == ("mine/sums.py:add_up", f"'{ASSUMED}", "proved")


def test_markdown_keeps_text_as_text(cli):
    page = MarkdownIt().enable("table").render(table(cli, "markdown"))
    assert "<td>-a &lt;= 0 or '&lt;b&gt;|$_' == '%'</td>" in page


def test_latex_escapes_its_commands(cli):
    out = table(cli, "latex")
    assert r"add\_up" in out and r"\textbar{}\$\_' == '\%'" in out
