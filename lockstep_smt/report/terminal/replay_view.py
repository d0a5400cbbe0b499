"""A replayed counterexample, step by step."""

from rich.text import Text

from lockstep_smt.model.recording import Replay
from lockstep_smt.model.results import Counterexample
from lockstep_smt.report import text
from lockstep_smt.report.terminal import requirement_view, side_by_side, superstep_table, witness
from lockstep_smt.report.terminal.comparison import Comparison
from lockstep_smt.report.terminal.lines import BAD, GOOD, labelled, paragraphs

MAX_STEPS = 30


def render(file: str, replay: Replay, against: str | None = None) -> list[Text]:
    if replay.rerun and replay.rerun.requirement is not None:
        table = requirement_view.run_table(replay.rerun, MAX_STEPS)
        return paragraphs([table, requirement_view.replayed(file, replay, against)])
    blocks = [] if replay.rerun is None else _steps(replay.rerun)
    file = text.escape(file)
    if replay.problem is None:
        claim = (
            f"{text.escape(against)} still admits both runs of {file}"
            if against
            else f"both runs of {file} ran as recorded"
        )
        runs = replay.rerun.runs if replay.rerun else ()
        where = " on LangGraph" if replay.rerun and replay.rerun.graph.semantics == "superstep" else ""
        outcome = ("they differ", "one raises", "both raise")[sum(run.error is not None for run in runs)]
        verdict = [Text.assemble(("reproduced: ", GOOD), f"{claim}{where}, and {outcome}")]
    else:
        claim = f"{text.escape(against)} does not admit the divergence in {file}" if against else file
        verdict = [Text.assemble(("not reproduced: ", BAD), claim), *labelled("why", replay.problem)]
        if against:
            prove = text.command("prove", against)
            verdict += labelled("note", f"this rules out one counterexample; `{prove}` checks every schedule")
    return paragraphs([*blocks, verdict])


def _steps(counterexample: Counterexample) -> list[list[Text]]:
    comparison = Comparison(counterexample)
    if counterexample.graph.semantics == "superstep":
        tasks = [step.task for run in comparison.runs for step in run.steps if step.task]
        written = (name for run in comparison.runs for step in run.steps for name in step.writes)
        channels = list(dict.fromkeys([*comparison.differing, *written, *(n for task in tasks for n in task.changes)]))
        table = superstep_table.table(comparison, channels, MAX_STEPS, everything=True)
        return [table, superstep_table.givens(comparison, channels)]
    positions = comparison.positions(comparison.differing, MAX_STEPS, everything=True)
    steps = [step for position in positions for step in comparison.steps_at(position) if step is not None]
    channels = list(dict.fromkeys([*comparison.differing, *(channel for step in steps for channel in step.writes)]))
    return [
        side_by_side.table(comparison, channels, positions, mark_parting=True),
        witness.givens(comparison, channels, positions),
    ]
