"""The operations that read or write users' files."""

import json
from pathlib import Path

from lockstep_smt.api.proving import Target, load, prove
from lockstep_smt.frontends.counterexample import counterexample_document, load_recording
from lockstep_smt.frontends.files import write_whole
from lockstep_smt.frontends.spec import load_spec, read_spec, repaired_spec
from lockstep_smt.model.recording import Replay
from lockstep_smt.model.results import Counterexample, Objective, Result
from lockstep_smt.replay import recorded


def write_counterexample(counterexample: Counterexample, path: str | Path) -> None:
    write_whole(path, json.dumps(counterexample_document(counterexample, path), indent=2) + "\n")


def replay(file: str | Path, *, against: Target | None = None) -> Replay:
    """Run an exported counterexample again, on its own graph or `against` a changed one."""
    return recorded.replay(load_recording(file), None if against is None else load(against))


def write_fix(
    target: str | Path, output: str | Path, *, objective: Objective = "orderings", timeout: float | None = None
) -> Result:
    """Prove the target, and write it with its fix if it has one."""
    spec = read_spec(target)
    result = prove(load_spec(spec), objective=objective, timeout=timeout)
    if result.fix is not None:
        write_whole(output, repaired_spec(spec, result.fix.orderings, output))
    return result
