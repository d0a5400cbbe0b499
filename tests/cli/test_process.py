"""What only a real process shows: start-up, encodings, pipes, hash seeds and signals."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

COMMAND = ("-m", "lockstep_smt")


def test_help_imports_nothing_heavy(spawn):
    child = spawn("-X", "importtime", *COMMAND, "--help")
    out, err = child.communicate()
    assert child.returncode == 0
    assert b"replay" in out
    imported = {line.rpartition("|")[2].strip() for line in err.decode().splitlines()}
    assert "typer" in imported
    assert not imported & {"z3", "pydantic", "networkx", "rich", "langgraph", "lockstep_smt.api"}


@pytest.mark.exhaustive
def test_same_bytes_under_any_hash_seed(spawn, monkeypatch):
    agents = [{"name": name, "reads": ["seen"], "writes": ["out", {"seen": [name, name * 2]}]} for name in "abc"]
    Path("sets.json").write_text(json.dumps({"channels": {"seen": {"reducer": "union"}}, "agents": agents}))
    targets = ["sets.json", *map(str, sorted(Path("examples").glob("*.[jyt]*")))]
    script = f"""
from lockstep_smt.cli import main
main(["prove", *{targets}, "--counterexample", "race.json"])
main(["prove", *{targets}, "--json"])
main(["replay", "race.json"])
print(open("race.json").read())
"""
    outputs = set()
    for seed in "123":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        outputs.add(spawn("-c", script).communicate())
    [(out, err)] = outputs
    assert b"\nreproduced: " in out
    assert err == b""


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_terminal_that_cannot_show_the_names(spawn, monkeypatch, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", encoding)
    agents = [{"name": "調査", "writes": {"é": "🙂"}}, {"name": "b", "writes": {"é": 2}}]
    Path("spec.json").write_text(json.dumps({"agents": agents}))
    child = spawn(*COMMAND, "prove", "spec.json", "missing-調\udcff.json")
    out, err = child.communicate()
    assert child.returncode == 2
    assert rb"\u8abf\u67fb" in out
    assert err.startswith(b"error: ")
    assert b"internal error" not in err


@pytest.mark.parametrize(("example", "status"), [("support_desk_fixed.json", 0), ("support_desk.json", 1)])
def test_a_closed_pipe_is_quiet_and_keeps_the_status(spawn, example, status):
    reader, writer = os.pipe()
    os.close(reader)
    child = spawn(*COMMAND, "prove", f"examples/{example}", stdout=writer)
    os.close(writer)
    assert (child.communicate()[1], child.returncode) == (b"", status)


# A hard spec would stop being hard as the encoding improves. Twenty pigeons in nineteen holes will not.
LONG_SOLVE = """
import itertools, signal, sys
from lockstep_smt import api
from lockstep_smt.cli import main
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import any_of, fresh

def prove(target, **options):
    sits = [[fresh("sits", "Bool") for hole in range(19)] for pigeon in range(20)]
    solver = Solver(limit=2**31)
    solver.add(map(any_of, sits))
    solver.add(~(a & b) for hole in zip(*sits) for a, b in itertools.combinations(hole, 2))
    print("solving", file=sys.__stdout__, flush=True)
    solver.check()

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits SIGINT ignored.
api.prove = prove
sys.exit(main(["prove", "hard.json"]))
"""


def test_ctrl_c_stops_the_solver(spawn):
    child = spawn("-c", LONG_SOLVE)
    assert child.stdout.readline() == b"solving\n"
    time.sleep(0.3)
    child.send_signal(signal.SIGINT)
    assert child.communicate(timeout=5) == (b"", b"")
    assert child.returncode == 130
