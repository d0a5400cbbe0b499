"""--jobs, --stats, progress and --timeout."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = [pytest.mark.exhaustive, pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")]

GRAPHS = Path(__file__).parents[1] / "cases" / "graphs"
SPECS = ["examples/support_desk.json", "missing.json", "examples/deadlock.json", "examples/research_loop.yaml"]
REDUCERS = """
print("imported")
def add(a: int, b: int): return a + b
def last(a: int, b: int): return b
def leave(a: int, b: int):
    import os
    os._exit(0)
"""
HANGS = """
import os, time

def hang(a: int, b: int):
    open(f"{os.getpid()}.pid", "w").close()
    time.sleep(600)
def hang_too(a: int, b: int): return hang(a, b)
"""


def race(size, channel=None, name="race.json"):
    agents = [{"name": f"a{i}", "writes": {"c": i}} for i in range(size)]
    Path(name).write_text(json.dumps({"channels": {"c": channel} if channel else {}, "agents": agents}))
    return name


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", process], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


@pytest.mark.parametrize("form", ["full", "json"])
def test_jobs_change_neither_the_report_nor_the_export(cli, form):
    Path("mine.py").write_text(REDUCERS.replace('print("imported")', ""))
    targets = [race(3, {"reducer": "mine.py:last"}), *SPECS, f"{GRAPHS}/audio_tagging.py:graph"]
    runs = []
    for jobs in ("1", "3"):
        ran = cli("prove", *targets, "--output-format", form, "--counterexample", "found.json", "--jobs", jobs)
        runs.append((ran, Path("found.json").read_text()))
    assert runs[0] == runs[1]
    assert runs[0][0].status == 2


@pytest.mark.parametrize("targets", [["mine.py"], ["mine.py:last", "mine.py:absent", "mine.py:leave", "mine.py:add"]])
def test_jobs_do_not_change_what_reducer_prints(spawn, targets):
    Path("mine.py").write_text(REDUCERS)
    one, many = (spawn("-m", "lockstep_smt", "reducer", *targets, "-j", jobs).communicate() for jobs in "13")
    assert one == many
    assert b"mine.py:add" in one[0]


def test_a_worker_that_dies_costs_only_its_target(cli, monkeypatch):
    monkeypatch.setattr("lockstep_smt.interleaving.semantics.fixes", lambda *_: os._exit(0))
    dying = [race(2, name=name) for name in ("a.json", "b.json")]
    ran = cli("prove", *dying, "examples/research_loop.yaml", "--json", "--jobs", "2")
    assert ran.status == 3
    assert [result["ok"] for result in ran.json.values()] == [False, False, True]


@pytest.mark.parametrize("targets", [["hangs.py"], ["hangs.py:hang", "hangs.py:hang_too"]])
def test_an_interrupt_stops_every_process(spawn, targets):
    Path("hangs.py").write_text(HANGS)
    child = spawn("-m", "lockstep_smt", "reducer", *targets, "--jobs", "2", "--timeout", "500")
    eventually(lambda: len(list(Path().glob("*.pid"))) >= 2)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=60) == (b"", b"")
    assert child.returncode == 130
    eventually(lambda: not any(is_running(file.stem) for file in Path().glob("*.pid")))


@pytest.mark.parametrize("jobs", ["-1", "many", "100000"])
def test_a_bad_number_of_jobs_is_a_usage_error(cli, jobs):
    assert cli("prove", SPECS[0], "--jobs", jobs).status == 2


def test_stats_count_the_queries_of_child_processes(cli):
    Path("mine.py").write_text(REDUCERS)
    arguments = ("reducer", "mine.py:add", "mine.py:last", "--json")
    counts = []
    for jobs in "12":
        ran = cli(*arguments, "--stats", "--jobs", jobs)
        assert ran.out == cli(*arguments).out
        rows = {line.split()[0]: line.split()[1:] for line in ran.err.splitlines()}
        assert {"start-up", "loading", "inference", "deciding", "fixing", "counting", "elapsed"} <= set(rows)
        counts += [int(rows["deciding"][2]), int(rows["total"][2])]
    assert len(set(counts)) == 1
    assert counts[0] > 0


def test_progress_shows_on_a_terminal_and_is_erased(spawn, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    Path("hangs.py").write_text(HANGS)
    ours, theirs = os.openpty()
    command = [sys.executable, "-m", "lockstep_smt", "reducer", "hangs.py:hang"]
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as child:
        os.close(theirs)
        while b"hangs.py:hang: deciding" not in shown and select.select([ours], [], [], 60)[0]:
            shown += os.read(ours, 4096)
        child.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"hangs.py:hang: deciding" in shown
    assert shown.endswith(b"\r\x1b[K")


def test_progress_never_shows_on_a_pipe(spawn):
    Path("hangs.py").write_text(HANGS)
    assert spawn("-m", "lockstep_smt", "reducer", "hangs.py:hang", "--timeout", "2").communicate()[1] == b""


def test_time_that_runs_out_while_loading_gives_unknown(cli):
    ran = cli("prove", race(100_000), "--timeout", "0.01", "--json")
    assert (ran.status, ran.json["verdict"]) == (3, "unknown")


def test_time_that_runs_out_while_fixing_keeps_the_verdict(cli, monkeypatch):
    monkeypatch.setattr("lockstep_smt.interleaving.semantics.fixes", lambda *_: signal.raise_signal(signal.SIGALRM))
    ran = cli("prove", race(3), "--timeout", "500", "--json")
    assert (ran.status, ran.json["verdict"], ran.json["fix"]) == (1, "divergent", None)
    assert ran.json["counterexample"]


def test_the_report_on_a_huge_race_fits_a_screen(cli):
    lines = cli("prove", race(10_000)).out.splitlines()
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 120
