"""The worked encodings are what the tool writes today, and both solvers confirm them."""

import re

import pytest
import z3

from benchmarks.encodings import COMMANDS, ROOT, write
from lockstep_smt.cli import main
from lockstep_smt.stored.query_folder import read_manifest

FOLDER = ROOT / "encodings"


def contents(folder):
    return {file.name: file.read_text() for file in folder.iterdir()}


@pytest.mark.parametrize("name", COMMANDS)
@pytest.mark.latest
def test_is_current(name, tmp_path):
    write(name, tmp_path)
    assert contents(tmp_path) == contents(FOLDER / name), "run: python -m benchmarks.encodings"


@pytest.mark.parametrize("name", COMMANDS)
def test_both_solvers_confirm_it(name):
    pytest.importorskip("cvc5")
    assert main(["check", str(FOLDER / name)]) == 0
    for entry in read_manifest(FOLDER / name).queries:
        solver = z3.SimpleSolver(ctx=z3.Context())
        solver.from_string((FOLDER / name / entry.file).read_text())
        assert str(solver.check()) == entry.status


def test_readme_quotes_the_files():
    readme = (FOLDER / "README.md").read_text()
    lines = {line for file in FOLDER.glob("*/*.smt2") for line in file.read_text().splitlines()}
    quoted = [line for block in re.findall("```smt2\n(.*?)```", readme, re.DOTALL) for line in block.splitlines()]
    assert quoted and set(quoted) <= lines
    assert all((FOLDER / link).exists() for link in re.findall(r"\]\(([^)#]+)", readme))
