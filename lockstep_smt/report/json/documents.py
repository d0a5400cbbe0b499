"""Results as JSON documents. Nothing is cut, and a field is never renamed or dropped within a format version."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from lockstep_smt.model.graph import Location
from lockstep_smt.model.recording import Replay
from lockstep_smt.model.results import Audit, Counterexample, Finding, Fix, Result, Run, Step, Task
from lockstep_smt.model.values import EMPTY, to_json
from lockstep_smt.report.json.certificate_documents import certificate_document, requirement_document
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.rules import code_of
from lockstep_smt.report.suggestions import replacement_in
from lockstep_smt.report.terminal.comparison import Comparison
from lockstep_smt.report.terminal.source import cell_of, shown_path

FORMAT_VERSION = 1
_LINT = "this is a lint: finding nothing does not show that the code is safe"

Document = dict[str, Any]


def outcome_document(outcome: Outcome) -> Document:
    return error_document(outcome.error or "") if outcome.result is None else result_document(outcome.result)


def error_document(message: str) -> Document:
    return {"format_version": FORMAT_VERSION, "ok": False, "error": message}


def result_document(result: Result) -> Document:
    return {
        "format_version": FORMAT_VERSION,
        "ok": result.ok,
        "verdict": result.verdict,
        "findings": [_finding(finding) for finding in result.findings],
        "counterexample": None if result.counterexample is None else _counterexample(result.counterexample),
        "fix": None if result.fix is None else _fix(result.fix),
        "assumptions": list(result.assumptions),
        "requirements": [requirement_document(checked) for checked in result.requirements],
        **({} if result.framework is None else {"framework": asdict(result.framework)}),
        **certificate_document(result),
        **({} if result.audit is None else {"channels": _sections(result, result.audit)}),
    }


def _sections(result: Result, audit: Audit) -> list[Document]:
    return [
        {"name": "coordination", "ok": result.proof_status == 0, "findings": list(map(_finding, result.findings))},
        {
            "name": "code-safety",
            "ok": audit.ok,
            "findings": list(map(_finding, audit.findings)),
            "notes": [_LINT, *audit.notes],
        },
    ]


def replay_document(replay: Replay) -> Document:
    return {
        "format_version": FORMAT_VERSION,
        "ok": replay.reproduced,
        "reproduced": replay.reproduced,
        "problem": replay.problem,
        **({"violation": replay.violation} if replay.violation else {}),
        "counterexample": None if replay.rerun is None else _counterexample(replay.rerun, steps=True),
    }


def _finding(finding: Finding) -> Document:
    return {
        "code": code_of(finding.kind),
        "kind": finding.kind,
        "severity": finding.severity,
        "channel": finding.channel,
        "agents": list(finding.agents),
        "message": finding.message,
        "impact": finding.impact,
        "within": list(finding.within),
        "notes": list(finding.notes),
        "help": finding.help,
        "accepted": finding.accepted,
        "accepted_by": finding.accepted_by,
        "replacement": asdict(replacement) if (replacement := replacement_in(finding)) else None,
        "locations": [_location(location, label) for location, label in finding.locations],
    }


def _location(location: Location, label: str) -> Document:
    cell, line = cell_of(location)
    place = {"file": shown_path(location.file), "line": location.line, "column": location.column, "label": label}
    return place | ({"cell": cell, "cell_line": line} if cell else {})


def _counterexample(counterexample: Counterexample, *, steps: bool = False) -> Document:
    comparison = Comparison(counterexample)
    return {
        "inputs": _state(counterexample.inputs),
        "runs": [_run(run, steps) for run in counterexample.distinct_runs],
        "parts_at": comparison.parting,
        "differing_channels": comparison.differing,
    }


def _run(run: Run, steps: bool) -> Document:
    document: Document = {
        "schedule": run.schedule,
        "routes": run.routes,
        "end_state": _state(run.end_state),
        "finished": run.finished,
    }
    if any(step.task for step in run.steps):
        by_step = itertools.groupby(run.steps, lambda step: step.iteration)
        document |= {"supersteps": [[step.agent for step in tasks] for _, tasks in by_step], "error": run.error}
    return document | ({"steps": [_step(step) for step in run.steps]} if steps else {})


def _step(step: Step) -> Document:
    return {
        "agent": step.agent,
        "iteration": step.iteration,
        "reads": _state(step.reads),
        "writes": _state(step.writes),
        "route": step.route,
    } | ({} if step.task is None else _task(step.task))


def _task(task: Task) -> Document:
    return {
        "sent": task.sent,
        "goto": list(task.goto),
        "sends": list(task.sends),
        "completes": task.completes,
        "second_writes": _state(task.second_writes),
        "overwrites": list(task.overwrites),
        "changes": _state(task.changes),
        "after": _state(task.after),
    }


def _state(values: Mapping[str, Any]) -> Document:
    """A channel that has no value yet is left out."""
    return {channel: to_json(values[channel]) for channel in sorted(values) if values[channel] is not EMPTY}


def _fix(fix: Fix) -> Document:
    return {
        "orderings": [list(ordering) for ordering in fix.orderings],
        "optimal": fix.optimal,
        "tie_break_optimal": fix.tie_break_optimal,
        "lower_bound": fix.lower_bound,
        "objective": fix.objective,
        "critical_path_before": fix.critical_path_before,
        "critical_path_after": fix.critical_path_after,
        "removed_edges": [{"sources": list(sources), "target": target} for sources, target in fix.removed],
        "added_edges": [{"sources": list(sources), "target": target} for sources, target in fix.added],
    }
