"""Fixtures that run the command line."""

import functools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from lockstep_smt.cli import main

ROOT = Path(__file__).parents[1]


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A folder of the test's own, with a copy of the examples."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for variable in ("NO_COLOR", "FORCE_COLOR", "LOCKSTEP_SMT_TRACEBACK"):
        monkeypatch.delenv(variable, raising=False)
    return tmp_path


@pytest.fixture
def cli(capsys, workspace):
    """Run a command line in this process."""

    def run(*arguments):
        status = main(arguments)
        return Ran(status, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(monkeypatch, workspace):
    """Start Python in another process, for what depends on real streams, signals or start-up."""
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    children = []

    def start(*arguments, stdout=subprocess.PIPE):
        # A shell's background job ignores SIGINT, and its children would inherit that.
        hear_interrupts = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        command = [sys.executable, *arguments]
        children.append(subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE, preexec_fn=hear_interrupts))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.wait()
