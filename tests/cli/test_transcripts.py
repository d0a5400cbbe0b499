"""Run the ```console blocks of the documentation. With UPDATE_TRANSCRIPTS=1, rewrite their output instead.

A page's blocks run in order in one folder. A line of `...` in the output stands for any lines.
"""

import os
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(?<=^```console\n).*?(?=^```$)", re.MULTILINE | re.DOTALL)
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if BLOCK.search(page.read_text("utf-8"))
]


def matches(shown, actual):
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines())
    return re.fullmatch(pattern, actual) is not None


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.latest
@pytest.mark.sampled(4)
def test_transcripts(cli, page):
    status = None

    def output_of(command):
        nonlocal status
        if command == "echo $?":
            return f"{status}\n"
        program, *arguments = shlex.split(command)
        if program == "cat":
            return "".join(Path(file).read_text("utf-8") for file in arguments)
        assert Path(program).name == "lockstep-smt", f"a transcript cannot run {program}"
        status, out, err = cli(*arguments)
        return err + out

    def rerun(block):
        before, *entries = re.split(r"^\$ ", block[0], flags=re.MULTILINE)
        assert not before, "a transcript starts with a command"
        transcript = ""
        for command, _, shown in (entry.partition("\n") for entry in entries):
            actual = output_of(command)
            transcript += f"$ {command}\n{shown if matches(shown, actual) else actual}"
        return transcript

    written = page.read_text("utf-8")
    current = BLOCK.sub(rerun, written)
    if os.environ.get("UPDATE_TRANSCRIPTS"):
        page.write_text(current, "utf-8")
    else:
        assert written == current, "run with UPDATE_TRANSCRIPTS=1 to accept the new output"


def test_the_program_on_the_execution_page_runs():
    [program] = re.findall(r"^```python\n(.*?)^```$", (ROOT / "docs/execution.md").read_text("utf-8"), re.M | re.S)
    assert program.count("assert ") == 3
    exec(program, {})


def test_the_tutorials_change_of_reducer_gives_a_proof(cli):
    [change] = re.findall(r"^```python\n(.*?)^```$", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.M | re.S)
    imports, field = change.strip().split("\n\n")
    file = Path("examples/review_pipeline.py")
    source = file.read_text().replace("import operator", f"import operator\n{imports}")
    file.write_text(re.sub(r"warnings: Annotated.*", field, source))
    assert cli("prove", f"{file}:graph").status == 0


def test_the_superstep_example_is_proved(cli):
    page = (ROOT / "docs/spec.md").read_text("utf-8")
    [spec] = re.findall(r"^```yaml\n(semantics: superstep.*?)^```$", page, re.M | re.S)
    Path("spec.yaml").write_text(spec)
    assert cli("prove", "spec.yaml").status == 0
