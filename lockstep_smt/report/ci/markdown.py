"""GitHub-flavoured Markdown: a summary table, then a folded breakdown for each graph that has findings."""

import re
from collections import Counter
from collections.abc import Sequence

from lockstep_smt.report import places, text
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.terminal import result_view
from lockstep_smt.report.terminal.lines import to_string

MAX_NAME_WIDTH = 120

_LEVELS = {"error": "Errors", "unknown": "Undecided", "warning": "Warnings", "accepted": "Accepted"}
_MARKUP = re.compile(r"[&<>\"'`*_~\[\]|\\$@#!]")


def render(outcomes: Sequence[Outcome], notices: Sequence[str] = ()) -> str:
    header = ["Graph", "Check", "Verdict", *_LEVELS.values()]
    rows = [header, ["---"] * 3 + ["---:"] * len(_LEVELS), *map(_row, outcomes)]
    blocks = [
        f"## lockstep-smt: {'passed' if all(map(_passes, outcomes)) else 'failed'}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        result_view.tally(outcomes)[-1].plain,
    ]
    if notices:
        blocks += ["Acceptances to look at:", _fenced("".join(f"{text.escape(notice)}\n" for notice in notices))]
    blocks += [_breakdown(outcome) for outcome in outcomes if outcome.result is None or outcome.result.reported]
    return "\n\n".join(blocks) + "\n"


def _passes(outcome: Outcome) -> bool:
    return outcome.result is not None and outcome.result.ok


def _verdict(outcome: Outcome) -> str:
    return outcome.result.verdict if outcome.result else "not checked"


def _row(outcome: Outcome) -> list[str]:
    counts = Counter(map(places.level, outcome.result.reported if outcome.result else ()))
    check = "pass" if _passes(outcome) else "**fail**"
    return [_code(outcome.target), check, _verdict(outcome), *(str(counts[level]) for level in _LEVELS)]


def _breakdown(outcome: Outcome) -> str:
    if outcome.result is None:
        body = "".join(f"{text.escape(line)}\n" for line in (outcome.error or "").split("\n"))
    else:
        body = to_string(result_view.render(outcome.target, outcome.result, outcome.exported))
    summary = f"<summary>{_code(outcome.target)}: {_verdict(outcome)}</summary>"
    return f"<details>\n{summary}\n\n{_fenced(body)}\n\n</details>"


def _code(name: str) -> str:
    """Character references mean the same in a table cell and in raw HTML, where backslashes do not."""
    return "<code>" + _MARKUP.sub(lambda found: f"&#{ord(found[0])};", text.name(name, MAX_NAME_WIDTH)) + "</code>"


def _fenced(body: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}{fence}"
