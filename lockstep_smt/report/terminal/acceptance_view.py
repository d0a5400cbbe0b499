"""Accepted findings in the terminal, and how to accept one."""

from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.results import THE_CHANNEL, Finding, Result
from lockstep_smt.project.acceptance import raises_in_some_order
from lockstep_smt.report import places, text
from lockstep_smt.report.terminal.lines import QUIET, indented, labelled
from lockstep_smt.report.terminal.source import shown_path

MAX_SHOWN = 10
COMMENT = "# lockstep-smt: ignore[LS101] order does not matter here"


def offer(finding: Finding) -> list[Text]:
    """Only for a difference of order, the one kind that is often intended. The comment is never wrapped."""
    site = next((site for site, label in finding.locations if label == THE_CHANNEL), None)
    if finding.kind != "reducer-order" or raises_in_some_order(finding) or finding.accepted or site is None:
        return []
    where = f"{text.escape(shown_path(site.file))}:{site.line}"
    lead = Text.assemble(("accept: ", "bold"), f"if any order will do, put this comment at the end of {where}")
    return [lead, indented(f"  {COMMENT}")]


def accepted(findings: Sequence[Finding]) -> list[Text]:
    found = [finding for finding in findings if finding.accepted]
    lines = [
        line
        for finding in found[:MAX_SHOWN]
        for line in labelled(f"accepted[{places.code(finding)}]", places.sentence(finding), "bold", QUIET)
    ]
    if len(found) > MAX_SHOWN:
        lines.append(Text(f"... and {len(found) - MAX_SHOWN:,} more accepted; --json lists them all"))
    return lines


def caveat(result: Result) -> list[Text]:
    if result.fix and any(finding.accepted for finding in result.errors):
        return labelled("note", "this fix also orders the accepted races, so fewer orderings may pass the check")
    return []
