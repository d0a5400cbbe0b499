"""Apply acceptances to a finished result. The verdict never changes."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lockstep_smt.flow.order import Order
from lockstep_smt.flow.scopes import files_of
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.targets import Target
from lockstep_smt.model.results import Finding, Result
from lockstep_smt.project.acceptance import Acceptance, FailOn, is_below, is_race
from lockstep_smt.project.comments import comments_in
from lockstep_smt.project.settings import Config
from lockstep_smt.support.errors import OutOfTime, Undecided
from lockstep_smt.support.limits import time_limit


def configured(config: Config) -> list[Acceptance]:
    folder = Path(config.file).parent
    return [
        Acceptance(
            "config",
            config.file,
            entry.rule,
            entry.reason,
            entry.channel,
            entry.target and Target.parse(entry.target).absolute(folder),
            within=None if entry.within is None else tuple(entry.within),
        )
        for entry in config.accept
    ]


def commented(result: Result) -> tuple[list[Acceptance], list[str]]:
    """The comments in the files that the graph comes from, and what is wrong with any of them."""
    files = {site.file for finding in result.reported for site, _ in finding.locations}
    files.update(files_of(result.graph) if result.graph else ())
    read = [comments_in(file) for file in sorted(set(map(os.path.realpath, files))) if is_users(file)]
    return [each for found, _ in read for each in found], [each for _, problems in read for each in problems]


def accept(
    result: Result,
    target: str | None,
    acceptances: Sequence[Acceptance],
    *,
    fail_on: FailOn = "merge-order",
    any_scheduler: bool = False,
    timeout: float | None = None,
) -> Result:
    """`target` is absolute, or None for a live graph. `any_scheduler` says that interleaving was asked for."""

    def marked(finding: Finding) -> Finding:
        if found := next((each for each in acceptances if each.covers(target, finding)), None):
            return replace(finding, accepted=found.reason, accepted_by=found.source)
        if is_below(finding, fail_on):
            return replace(finding, accepted=f"its impact is below `{fail_on}`", accepted_by="fail-on")
        return finding

    result = replace(result, fails_on_warnings=fail_on == "warning")
    if result.audit is not None:
        result = replace(result, audit=replace(result.audit, findings=tuple(map(marked, result.audit.findings))))
    findings = tuple(map(marked, result.findings))
    if not any(finding.accepted for finding in findings):
        return result
    # The counterexample that gets exported should be of something that still fails.
    remaining = (finding.counterexample for finding in findings if not finding.accepted and finding.counterexample)
    result = replace(result, findings=findings, counterexample=next(remaining, result.counterexample))
    if not result.all_accepted or result.all_listed:
        return result
    if (doubt := _doubt(result, any_scheduler, timeout)) is None:
        return replace(result, all_listed=True)
    reason, advice = doubt
    message = f"every race that was found is accepted, but {reason}"
    return replace(result, findings=(*findings, Finding("undecided", "unknown", message, help=advice)))


def _doubt(result: Result, any_scheduler: bool, timeout: float | None) -> tuple[str, str] | None:
    """Why there may be races without a finding, and what to do."""
    from lockstep_smt.interleaving.decide.coverage import require_all_listed

    out_of_time = "the search for others stopped early", "raise --timeout, or order the accepted writers"
    if any_scheduler:
        return "--semantics interleaving does not list every race", "use the target's own semantics, or fix the races"
    if result.graph is None or result.graph.semantics == "superstep":
        return out_of_time
    graph, races = result.graph, list(filter(is_race, result.findings))
    if graph.widening is not None:
        # The widened graph makes an unsure write read its own channel, which is no further race.
        graph, races = graph.widening.graph, [replace(race, kind="read-write-race") for race in races]
    try:
        with time_limit(timeout):
            require_all_listed(Order(graph), races)
    except OutOfTime:
        return out_of_time
    except Undecided as reason:
        return str(reason), "order the agents that use that channel, or apply the fix"
    return None
