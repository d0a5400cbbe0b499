"""Requirements as text, and the one run that breaks one."""

from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.recording import Replay
from lockstep_smt.model.requirements import Checked, Provenance, Retention
from lockstep_smt.model.results import Counterexample, Step
from lockstep_smt.report import text
from lockstep_smt.report.terminal.contrast import brief
from lockstep_smt.report.terminal.lines import BAD, DOUBTFUL, GOOD, QUIET, WIDTH, labelled

MAX_STEPS = 12
MAX_VISITS = 8
VALUE_WIDTH = 36

_STYLES = {"proved": GOOD, "refuted": BAD, "unknown": DOUBTFUL}


def statuses(requirements: Sequence[Checked]) -> list[Text]:
    lines = []
    for checked in requirements:
        lines += labelled(f"requirement {checked.status}", checked.statement, _STYLES[checked.status])
        if checked.steps is not None:
            most = sorted(checked.visits.items(), key=lambda entry: -entry[1])
            visits = text.listing([f"{text.name(name)} {count:,}" for name, count in most], MAX_VISITS)
            steps = f"{text.count(checked.steps, 'step')}, so recursion_limit {checked.recursion_limit} suffices"
            lines += labelled("  worst case" if checked.exact else "  at most", f"{steps}; visits: {visits}", "")
    return lines


def run_table(counterexample: Counterexample, limit: int = MAX_STEPS) -> list[Text]:
    """A long run loses its middle, since it is the end that breaks the requirement."""
    run = counterexample.runs[0]
    rows = [
        (str(step.iteration if step.task else number), text.name(step.agent), _doings(counterexample, step))
        for number, step in enumerate(run.steps, 1)
    ]
    if (hidden := len(rows) - limit) > 1:
        rows[limit // 3 : limit // 3 + hidden] = [("", text.GAP, f"{hidden:,} more")]
    width = max(text.width_of(name) for name in ("agent", *(row[1] for row in rows)))
    return [
        Text(
            text.cut(f"  {number:>4}  {name}{' ' * (width - text.width_of(name))}  {rest}", WIDTH), "" if at else "bold"
        )
        for at, (number, name, rest) in enumerate([("step", "agent", ""), *rows])
    ] + [Text("        the run goes on", QUIET)] * (not run.finished and not run.error)


def _doings(counterexample: Counterexample, step: Step) -> str:
    rule, parts = counterexample.requirement, []
    if isinstance(rule, Retention) and rule.channel in step.writes:
        parts.append(f"writes {brief(step.writes[rule.channel], VALUE_WIDTH)} to {text.name(rule.channel)}")
    if isinstance(rule, Provenance):
        reads = next(agent.reads for agent in counterexample.graph.agents if agent.name == step.agent)
        for verb, names in (("reads", reads), ("writes", step.writes)):
            parts += [f"{verb} {text.listing([text.name(name) for name in names], 4)}"] * bool(names)
    targets = [step.route] if step.route else [*step.task.goto, *step.task.sends] if step.task else []
    parts += [f"-> {text.listing([text.name(name) for name in dict.fromkeys(targets)], 4)}"] * bool(targets)
    return "; ".join(parts)


def replayed(file: str, replay: Replay, against: str | None) -> list[Text]:
    """The verdict of replaying a run that broke a requirement."""
    where = text.escape(against or file)
    if replay.problem is not None:
        return [Text.assemble(("not reproduced: ", BAD), where), *labelled("why", replay.problem)]
    return labelled("reproduced", f"{where}: {replay.violation}", GOOD)
