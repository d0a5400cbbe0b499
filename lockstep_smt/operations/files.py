"""The operations that read or write users' files."""

import json
import os
from pathlib import Path

from lockstep_smt.edit.spec_orderings import repaired_spec
from lockstep_smt.load.spec import load_spec, read_spec
from lockstep_smt.load.targets import Target
from lockstep_smt.model.recording import Origin
from lockstep_smt.model.results import Counterexample, Finding, Objective, Result
from lockstep_smt.operations.proving import prove
from lockstep_smt.operations.replaying import replay
from lockstep_smt.stored.counterexample import counterexample_document
from lockstep_smt.stored.pytest_file import pytest_source
from lockstep_smt.support.files import folder_of, write_whole

__all__ = ["replay", "write_counterexample", "write_fix", "write_pytest", "write_result"]


def write_counterexample(
    counterexample: Counterexample, path: str | Path, origin: Origin | None = None, within: tuple[str, ...] = ()
) -> None:
    """A counterexample to a Python target needs that as its `origin`."""
    write_whole(path, json.dumps(counterexample_document(counterexample, path, origin, within), indent=2) + "\n")


def write_result(result: Result, path: str | Path, target: str, stub_missing: bool = False) -> None:
    """Export the counterexample of a result that `prove` gave for the target."""
    counterexample, finding = _evidence(result)
    origin = Origin(target, stub_missing) if Target.parse(target).is_python else None
    write_counterexample(counterexample, path, origin, finding.within if finding else ())


def write_pytest(result: Result, path: str | Path, target: str, stub_missing: bool = False) -> None:
    """Write the result's counterexample as a test, which fails until the target is fixed."""
    try:
        folder = os.path.relpath(Path.cwd(), folder_of(path))
    except ValueError:  # Windows has no relative path to another drive.
        folder = str(Path.cwd())
    write_whole(path, pytest_source(*_evidence(result), Origin(target, stub_missing), Path(folder).as_posix()))


def _evidence(result: Result) -> tuple[Counterexample, Finding | None]:
    if result.counterexample is None:
        raise ValueError("the result has no counterexample")
    own = (finding for finding in result.findings if finding.counterexample is result.counterexample)
    errors = iter(result.errors)
    return result.counterexample, next(own, None) or next(errors, None)


def write_fix(
    target: str | Path,
    output: str | Path,
    *,
    objective: Objective = "orderings",
    timeout: float | None = None,
    stub_missing: bool = False,
) -> Result:
    """Prove the target, and write its fix if it has one: the repaired spec, or a patch for a Python target."""
    if (named := Target.parse(target)).is_python:
        from lockstep_smt.operations.patching import write_patch

        return write_patch(named, output, objective, timeout, stub_missing)
    spec = read_spec(target)
    result = prove(load_spec(spec), objective=objective, timeout=timeout)
    if result.fix is not None:
        write_whole(output, repaired_spec(spec, result.fix.orderings, output))
    return result
