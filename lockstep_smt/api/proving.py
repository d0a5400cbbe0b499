"""Prove one target."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from lockstep_smt.api import interleaving
from lockstep_smt.frontends.spec import Spec, load_spec
from lockstep_smt.model.errors import InputError, OutOfTime, Undecided
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.limits import time_limit
from lockstep_smt.model.results import Finding, Objective, Result

Target = str | Path | Mapping[str, Any] | Spec | Graph


def load(target: Target) -> Graph:
    return target if isinstance(target, Graph) else load_spec(target)


def prove(
    target: Target,
    *,
    reduce: bool = True,
    objective: Objective = "orderings",
    timeout: float | None = None,
    fix: bool = True,
) -> Result:
    """Prove that every schedule of the target gives one result, or find two that differ and the smallest fix.

    `reduce=False` solves the unreduced encoding, as a cross-check. Past `timeout` seconds the verdict is `unknown`,
    unless it was already found. Raises InputError for a target that cannot be loaded.
    """
    if objective not in ("orderings", "latency"):
        raise InputError(f"objective must be 'orderings' or 'latency', not {objective!r}")
    graph, result = None, None
    try:
        with time_limit(timeout):
            graph = load(target)
            for result in interleaving.results(graph, reduce, objective if fix else None):  # noqa: B007
                pass
    except OutOfTime:
        return _cut_short(result, graph, f"the time limit of {timeout:g} s ran out", "raise --timeout")
    except Undecided as error:
        advice = "order the agents involved, or give their writes literal values or a built-in reducer"
        return _cut_short(result, graph, str(error), advice)
    assert result is not None
    return result


def _cut_short(result: Result | None, graph: Graph | None, reason: str, advice: str) -> Result:
    if result is None:
        return Result("unknown", (Finding("undecided", "unknown", reason, help=advice),), graph=graph)
    if result.verdict != "divergent":
        return result
    note = Finding("incomplete", "warning", f"the search for a fix stopped early: {reason}", help=advice)
    return replace(result, findings=(*result.findings, note))
