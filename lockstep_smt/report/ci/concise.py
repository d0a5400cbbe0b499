"""One line for each finding, as editors and `grep` read them."""

from collections.abc import Iterator, Sequence

from lockstep_smt.report import places, text
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.terminal import result_view
from lockstep_smt.report.terminal.source import spelt


def render(outcomes: Sequence[Outcome]) -> str:
    lines = [line for outcome in outcomes for line in _lines(outcome, len(outcomes) > 1)]
    return "".join(f"{line}\n" for line in (*lines, result_view.tally(outcomes)[-1].plain))


def _lines(outcome: Outcome, several: bool) -> Iterator[str]:
    for finding in places.by_urgency(outcome.result.reported if outcome.result else ()):
        at = places.place(outcome.target, finding)
        where = spelt(at) if at else f"{outcome.target}:1:1"
        # A CI runner takes a line that starts with `::` for a command.
        where = f"./{where}" if where.lstrip().startswith("::") else where
        mark = "" if places.level(finding) == "error" else f"[{places.level(finding)}] "
        # Graphs that share a state class share its lines.
        graph = f" [{outcome.target}]" if several and finding.locations else ""
        yield text.escape(f"{where}: {places.code(finding)} {mark}{places.sentence(finding)}{graph}")
