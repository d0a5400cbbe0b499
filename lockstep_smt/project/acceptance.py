"""The ways in which a user lets a finding pass."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from lockstep_smt.model.results import FAULTS, THE_CHANNEL, Finding

FailOn = Literal["raises", "timing", "merge-order", "warning"]

# Deadlocks, broken requirements and unknowns are missing on purpose: nothing accepts them.
RACES = {"LS101": "reducer-order", "LS102": "collision", "LS103": "read-write-race", "LS105": "shared-mutation"}
WARNINGS = {"LS201": "endless-loop", "LS203": "runs-twice", "LS204": "barrier-never-fires", "LS205": "duplicate-append"}
AUDITED = {"LS401": "unsafe-sink"}
ACCEPTABLE = RACES | WARNINGS | AUDITED | FAULTS
# What settings and baselines may name.
if TYPE_CHECKING:
    AcceptableCode = str
else:
    AcceptableCode = Literal[*RACES, *WARNINGS, *FAULTS]

_THRESHOLDS = {"warning": 0, "merge-order": 0, "timing": 1, "raises": 2}
# Under interleaving a race has no stated impact: the scheduler decides it, so it varies with timing.
_WEIGHTS = {"depends on merge order": 0, "varies with timing": 1, None: 1, "raises": 2}


@dataclass(frozen=True)
class Acceptance:
    """One rule's findings on a channel. `origin` says where it is written, for messages.

    It holds for every graph unless `target` names one. It may be limited to `within`, and a baseline's to `nodes`.
    A comment has no channel, but the `lines` of a `file`, which is a real path.
    """

    source: Literal["comment", "config", "baseline"]
    origin: str
    code: str
    reason: str
    channel: str | None = None
    target: str | None = None
    nodes: frozenset[str] | None = None
    within: tuple[str, ...] | None = None
    file: str | None = None
    lines: range = range(0)

    def covers(self, target: str | None, finding: Finding) -> bool:
        if ACCEPTABLE.get(self.code) != finding.kind or self.target not in (None, target):
            return False
        if self.nodes is not None:
            return (finding.channel or "", finding.within) == (
                self.channel,
                self.within,
            ) and finding.nodes <= self.nodes
        # "Any order will do" is not a claim that anyone makes of an order that raises.
        if raises_in_some_order(finding):
            return False
        if self.file is None:
            return self.channel in ((finding.channel,) if finding.channel else finding.agents) and self.within in (
                None,
                finding.within,
            )
        # A race is accepted where its channel is declared, since one writer cannot speak for the others.
        declared = [site for site, label in finding.locations if label == THE_CHANNEL]
        anywhere = finding.severity == "warning" or not declared or finding.of_tool_calls
        sites = [site for site, _ in finding.locations] if anywhere and self.code not in AUDITED else declared
        sites += [site for site, _ in finding.locations[:1] if self.code in AUDITED]
        return any(site.line in self.lines and os.path.realpath(site.file) == self.file for site in sites)


def raises_in_some_order(finding: Finding) -> bool:
    runs = finding.counterexample.runs if finding.counterexample else ()
    return finding.kind == "reducer-order" and (finding.impact == "raises" or any(run.error for run in runs))


def is_race(finding: Finding) -> bool:
    return finding.severity == "error" and finding.kind in RACES.values()


def fails(finding: Finding, threshold: FailOn) -> bool:
    """Whether it can be accepted, and fails the run unless it is."""
    return finding.kind in (RACES | WARNINGS | FAULTS).values() and (
        finding.severity == "error" or threshold == "warning"
    )


def is_below(finding: Finding, threshold: FailOn) -> bool:
    return is_race(finding) and _WEIGHTS[finding.impact] < _THRESHOLDS[threshold]
