"""GitHub Actions workflow commands. Users' text only ever appears inside one, escaped."""

from collections.abc import Sequence

from lockstep_smt.model.graph import Location
from lockstep_smt.model.results import Finding
from lockstep_smt.report import places, text
from lockstep_smt.report.outcome import Outcome
from lockstep_smt.report.terminal import acceptance_view, result_view

MAX_LINE_WIDTH = 500
MAX_NOTES = 5

# An unknown fails the check, so it is an error too.
_COMMANDS = {"error": "error", "unknown": "error", "warning": "warning", "accepted": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(outcomes: Sequence[Outcome], notices: Sequence[str] = ()) -> str:
    lines = []
    for outcome in outcomes:
        target = outcome.target
        if outcome.result is None:
            reason = (outcome.error or "").split("\n")
            lines.append(_command("error", places.place(target), f"{target} was not checked", reason))
            continue
        for finding in places.by_urgency(outcome.result.reported):
            level = places.level(finding)
            title = f"{places.code(finding)} {finding.kind}{' (accepted)' * (level == 'accepted')} in {target}"
            lines.append(_command(_COMMANDS[level], places.place(target, finding), title, _body(finding)))
    lines += [_command("warning", None, "lockstep-smt", [notice]) for notice in notices]
    return "".join(f"{line}\n" for line in (*lines, result_view.tally(outcomes)[-1].plain))


def _body(finding: Finding) -> list[str]:
    lines = [places.sentence(finding)]
    if finding.accepted:
        return lines
    lines += [f"today: on LangGraph it {finding.impact}"] if finding.impact else []
    lines += [f"note: {note}" for note in finding.notes[:MAX_NOTES]]
    lines += [f"help: {finding.help}"] if finding.help else []
    return lines + [line.plain for line in acceptance_view.offer(finding)]


def _command(name: str, at: Location | None, title: str, body: Sequence[str]) -> str:
    where = {"file": places.repository_path(at.file), "line": at.line, "col": at.column} if at else {}
    properties = where | {"title": text.cut(text.escape(title), 200)}
    head = ",".join(f"{key}={text.escape(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items())
    message = "\n".join(text.cut(text.escape(line), MAX_LINE_WIDTH) for line in body)
    return f"::{name} {head}::{message.translate(_IN_MESSAGE)}"
