"""Findings as compiler-style diagnostics."""

from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.laws import Replacement
from lockstep_smt.model.results import Counterexample, Finding
from lockstep_smt.report import text
from lockstep_smt.report.rules import code_of
from lockstep_smt.report.suggestions import replacement_in
from lockstep_smt.report.terminal import acceptance_view, requirement_view, side_by_side, superstep_table, witness
from lockstep_smt.report.terminal.comparison import Comparison
from lockstep_smt.report.terminal.lines import BAD, DOUBTFUL, FRAME, labelled, paragraphs
from lockstep_smt.report.terminal.source import Sources, spelt

MAX_IN_FULL = 3
MAX_HEADLINES = 6
MAX_CHANNELS = 4
MAX_STEPS = 6
MAX_NOTES = 5


def render(
    findings: Sequence[Finding], counterexample: Counterexample | None = None, everything: bool = False
) -> list[Text]:
    """The first few in full and the rest by headline. `counterexample` is shown if no finding has its own."""
    ordered = sorted(findings, key=lambda finding: finding.urgency)
    # With many findings, one explained well leaves room on the screen for the fix.
    in_full = ordered if everything else ordered[: MAX_IN_FULL if len(ordered) <= MAX_HEADLINES else 1]
    sources = Sources()
    blocks = []
    shown: dict[int, Sequence[str]] = {}
    for finding in in_full:
        runs: list[Text] = []
        notes: list[Text] = []
        if (example := finding.counterexample) is not None:
            if finding.channel in shown.get(id(example), ()):
                notes = labelled("note", "the two schedules above show this too")
            else:
                sharing = [finding, *(other for other in ordered if other.counterexample is example)]
                racing = list(dict.fromkeys(other.channel for other in sharing if other.channel is not None))
                shown[id(example)], runs, notes = _runs(example, racing)
        head = [*headline(finding), *sources.excerpt(finding.locations)]
        tail = [*_circumstances(finding), *notes, *_advice(finding), *acceptance_view.offer(finding)]
        blocks += [head, runs, tail] if runs else [head + tail]
    if counterexample is not None and not shown:
        blocks += _runs(counterexample, [])[1:]
    rest = ordered[len(in_full) :]
    headlines = [line for finding in rest for line in (*headline(finding), *_place(finding))]
    headlines += labelled("note", "--output-format all shows every finding in full") if rest else []
    return paragraphs([*blocks, headlines])


def headline(finding: Finding) -> list[Text]:
    label = f"{finding.severity}[{code_of(finding.kind) or finding.kind}]"
    return labelled(label, finding.message, BAD if finding.severity == "error" else DOUBTFUL, "bold")


def _place(finding: Finding) -> list[Text]:
    sites = (f"   --> {text.escape(spelt(at))}" for at, _ in finding.locations[:1])
    return [Text(site, FRAME) for site in sites]


def _circumstances(finding: Finding) -> list[Text]:
    path = " > ".join(f"`{text.name(agent)}`" for agent in finding.within)
    lines = labelled("in", f"the subgraph that {path} runs") if path else []
    return lines + (labelled("today", f"on LangGraph it {finding.impact}") if finding.impact else [])


def _runs(counterexample: Counterexample, racing: Sequence[str]) -> tuple[list[str], list[Text], list[Text]]:
    """The channels that were shown, the table, and the notes under it."""
    if counterexample.requirement is not None:
        return [], requirement_view.run_table(counterexample), []
    comparison = Comparison(counterexample)
    channels = comparison.channels(racing, MAX_CHANNELS)
    if counterexample.graph.semantics == "superstep":
        table = superstep_table.table(comparison, channels, MAX_STEPS)
        return channels, table, superstep_table.givens(comparison, channels)
    positions = comparison.positions(channels, MAX_STEPS)
    table = side_by_side.table(comparison, channels, positions)
    return channels, table, witness.givens(comparison, channels, positions)


def _advice(finding: Finding) -> list[Text]:
    lines = [line for note in finding.notes[:MAX_NOTES] for line in labelled("note", note)]
    if len(finding.notes) > MAX_NOTES:
        lines += labelled("note", f"and {len(finding.notes) - MAX_NOTES:,} more, which --json lists")
    lines += labelled("help", finding.help) if finding.help else []
    return lines + (suggestion(replacement) if (replacement := replacement_in(finding)) else [])


def suggestion(replacement: Replacement) -> list[Text]:
    return labelled("help", f"`lockstep_smt.reducers:{replacement.name}` is order-independent; {replacement.changes}")
