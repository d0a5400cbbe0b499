"""The full report of `prove`."""

from collections import Counter
from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.results import Audit, Result
from lockstep_smt.report import text
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.terminal import acceptance_view, certificate_view, findings, fix_view, requirement_view
from lockstep_smt.report.terminal.lines import BAD, DOUBTFUL, GOOD, labelled, paragraphs

MAX_ASSUMPTIONS = 5

_VERDICTS = {
    "confluent": (GOOD, "every schedule gives the same result"),
    "divergent": (BAD, "the result depends on the schedule"),
    "deadlock": (BAD, "some agents can never run"),
    "unknown": (DOUBTFUL, "neither proved nor refuted"),
}


def render(
    target: str, result: Result, exported: str | None = None, commands: bool = True, everything: bool = False
) -> list[Text]:
    """`exported` is the file that the counterexample was written to, if any. `commands` need a target to name."""
    remaining = [finding for finding in result.findings if not finding.accepted]
    fix = [*fix_view.describe(result.fix), *acceptance_view.caveat(result)] if result.fix else []
    return paragraphs(
        [
            findings.render(remaining, None if result.all_accepted else result.counterexample, everything),
            acceptance_view.accepted(result.findings),
            [] if result.all_accepted else [*fix, *(_next_commands(target, result, exported) if commands else [])],
            certificate_view.render(result),
            [summary(target, result), *_assumptions(result), *requirement_view.statuses(result.requirements)],
            *_audit(target, result.audit),
        ]
    )


def _audit(target: str, audit: Audit | None) -> list[list[Text]]:
    if audit is None:
        return []
    remaining = [finding for finding in audit.findings if not finding.accepted]
    found = text.count(len(remaining), "finding") if remaining else "nothing found"
    lead = ("code-safety", GOOD if audit.ok else BAD)
    last = [Text.assemble(lead, f": {text.escape(target)}: {found} (a lint, not a proof)")]
    last += [line for note in audit.notes for line in labelled("  note", note, "dim", "dim")]
    return [findings.render(remaining), acceptance_view.accepted(audit.findings), last]


def tally(outcomes: Sequence[Outcome]) -> list[Text]:
    """The last line of a report on several targets."""
    counts = Counter("not checked" if outcome.result is None else _word_for(outcome.result) for outcome in outcomes)
    parts = [
        f"{counts[verdict]:,} {'with only accepted races' if verdict == 'accepted' else verdict}"
        for verdict in (*_VERDICTS, "accepted", "not checked")
        if counts[verdict]
    ]
    if broken := sum(c.status != "proved" for o in outcomes if o.result for c in o.result.requirements):
        parts.append(f"{text.count(broken, 'requirement')} not proved")
    if faulty := sum(bool(o.result.failing_faults) for o in outcomes if o.result):
        parts.append(f"{faulty:,} with state faults")
    if unsafe := sum(not o.result.audit.ok for o in outcomes if o.result and o.result.audit):
        parts.append(f"{unsafe:,} with code-safety findings")
    if accepted := sum(f.accepted is not None for o in outcomes if o.result for f in o.result.reported):
        parts.append(f"{text.count(accepted, 'finding')} accepted")
    return [Text(), Text(f"{text.count(len(outcomes), 'target')}: {', '.join(parts)}", "bold")]


def _next_commands(target: str, result: Result, exported: str | None) -> list[Text]:
    """These are never wrapped, so that they can be pasted."""
    lines = []
    if result.fix is not None and not (result.graph and result.graph.widening):
        options = ["--objective", "latency"] if result.fix.objective == "latency" else []
        output = fix_view.output_name(target)
        lines.append(Text.assemble(("apply: ", "bold"), text.command("fix", target, "-o", output, *options)))
    if result.verdict == "unknown" and result.graph and result.graph.from_source and not result.graph.widening:
        command = text.command("explore", target, "--input", "input.json")
        lines.append(Text.assemble(("try: ", "bold"), f"`{command}` runs the real nodes to look for a race"))
    if result.counterexample is not None:
        replay = text.command("replay", exported or "race.json")
        if exported is None:
            replay = f"add `--counterexample race.json`, then run `{replay}`"
        lines.append(Text.assemble(("replay: ", "bold"), replay))
    return lines


def summary(target: str, result: Result) -> Text:
    style, meaning = _VERDICTS[result.verdict]
    severities = Counter("accepted" if finding.accepted else finding.severity for finding in result.findings)
    facts = [text.count(severities[severity], severity) for severity in ("error", "warning") if severities[severity]]
    if severities["accepted"]:
        facts.append(f"{severities['accepted']:,} accepted")
    if result.all_accepted and result.proof_status == 0:
        style, meaning = DOUBTFUL, "every race is accepted"
    if result.proof_status == 0 and result.failing_faults:
        style, meaning = BAD, f"{meaning}, but this check fails on {text.count(len(result.failing_faults), 'finding')}"
    if (graph := result.graph) is not None:
        facts += [
            text.count(len(graph.agents), "agent"),
            graph.widening.framework if graph.widening else graph.semantics,
        ]
    details = f" ({', '.join(facts)})" if facts else ""
    return Text.assemble((_word_for(result), style), f": {text.escape(target)}: {meaning}{details}")


def _word_for(result: Result) -> str:
    return "accepted" if result.all_accepted and result.proof_status == 0 else result.verdict


def _assumptions(result: Result) -> list[Text]:
    if result.verdict != "confluent" or result.certificate:
        return []
    shown = list(result.assumptions[:MAX_ASSUMPTIONS])
    if hidden := len(result.assumptions) - len(shown):
        shown.append(f"{hidden:,} more, which --json lists")
    return [line for assumption in shown for line in labelled("  assumes", assumption, "dim", "dim")]
