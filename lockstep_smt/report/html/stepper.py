"""A counterexample's runs side by side. The script shows the state at the chosen step from the frames made here."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from lockstep_smt.model.graph import START
from lockstep_smt.model.results import Counterexample, Finding, Result, Step, Task
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.report import text
from lockstep_smt.report.html.markup import Html, card, tag
from lockstep_smt.report.terminal.comparison import Comparison, State
from lockstep_smt.report.terminal.contrast import brief, contrast

MOST_EXAMPLES = 8
MOST_CHANNELS = 8
MOST_STEPS = 400
MOST_FACTS = 4
VALUE_WIDTH = 110


def runs_card(result: Result) -> Html | None:
    examples: dict[int, tuple[Counterexample, list[Finding]]] = {}
    for finding in sorted(result.findings, key=lambda each: each.urgency):
        if (example := finding.counterexample) is not None:
            examples.setdefault(id(example), (example, []))[1].append(finding)
    shown = list(examples.values())[:MOST_EXAMPLES]
    if not shown and result.counterexample is not None:
        shown = [(result.counterexample, result.errors)]
    if not shown:
        return None
    options = (tag("option", text.name(f"{f[0].kind}: {f[0].channel or ', '.join(f[0].agents)}")) for _, f in shown)
    choice = tag("select.example", options, aria_label="Finding") if len(shown) > 1 else None
    steppers = [_stepper(example, findings) for example, findings in shown]
    return card("Step through the runs", steppers, classes="runs", tools=choice)


def _stepper(example: Counterexample, findings: Sequence[Finding]) -> Html:
    comparison = Comparison(example)
    racing = [f.channel for f in findings if f.channel is not None and f.channel in example.graph.channels]
    written = (name for run in example.runs for step in run.steps for name in step.writes)
    channels = list(dict.fromkeys([*comparison.channels(racing, MOST_CHANNELS), *written]))[:MOST_CHANNELS]
    positions = comparison.positions(channels, MOST_STEPS, everything=True)
    sides = "AB"[: len(example.distinct_runs)]
    heads = [tag(f"span.run-{side}", f"Run {side}") for side in sides]

    rows = [_row("Start", [["no agent has run"] for _ in sides], False)]
    for position in positions:
        steps = comparison.steps_at(position)[: len(sides)]
        cells = [list(_step(comparison, side, step)) if step else [] for side, step in enumerate(steps)]
        rows.append(_row(str(position + 1), cells, position == comparison.parting))
    endings = [
        [tag("b.bad", text.cut(f"raises {run.error}", 240)) if run.error else "finishes" if run.finished else "stops"]
        for run in example.distinct_runs
    ]
    rows.append(_row("End", endings, False))

    state = (
        tag("tr", tag("th", tag("code", text.name(name)), scope="row"), (tag("td") for _ in sides)) for name in channels
    )
    controls = tag(
        "div.tools.controls",
        tag("button", "\N{LEFTWARDS ARROW} Back", data_move=-1),
        tag("input", type="range", min=0, max=len(rows) - 1, value=0, aria_label="Step"),
        tag("button", "Next \N{RIGHTWARDS ARROW}", data_move=1),
    )
    skipped = comparison.length - len(positions)
    hint = "Click a step, or use the arrow keys, Home and End. Where a value is not known, an example is shown."
    return tag(
        "div.stepper",
        controls,
        tag("div.steps", tag("table", tag("thead", tag("tr", tag("th"), map(_head, heads))), tag("tbody", rows))),
        tag(
            "table.state",
            tag("thead", tag("tr", tag("th", "State"), map(_head, heads))),
            tag("tbody", state),
            aria_live="polite",
        ),
        tag("p.quiet", hint, f" {text.count(skipped, 'step')} are left out." if skipped else None),
        tabindex=0,
        role="group",
        aria_label="Runs",
        data_frames=json.dumps(list(_frames(comparison, positions, channels, findings))),
    )


def _head(content: str) -> Html:
    return tag("th", content, scope="col")


def _row(label: str, cells: Sequence[Sequence[str]], parting: bool) -> Html:
    mark = tag("small.bad", "runs part") if parting else None
    return tag("tr", tag("th", label, mark, scope="row"), (tag("td", cell) for cell in cells))


def _step(comparison: Comparison, side: int, step: Step) -> Iterator[Html]:
    task, twin = step.task or Task(), comparison.twin(side, step)
    yield tag("b", "START" if step.agent == START else text.name(step.agent))
    if step.task is not None or step.iteration > 1:
        yield tag("span.quiet", f" {'superstep' if step.task else 'iteration'} {step.iteration}{', sent' * task.sent}")
    facts = [
        f"reads {text.name(name)} = {contrast(value, twin.reads.get(name, EMPTY), 48)[0]}"
        for name, value in step.reads.items()
        if twin is not None and not task.sent and twin.reads.get(name, EMPTY) != value
    ]
    facts += [f"takes route {text.name(step.route)}"] if step.route is not None else []
    for verb, targets in (("goes to", task.goto), ("sends to", task.sends), ("mutates", tuple(task.changes))):
        facts += [f"{verb} {text.listing([text.name(name) for name in targets], 4)}"] if targets else []
    for name, value in (*step.writes.items(), *task.second_writes.items()):
        facts.append(f"{'overwrites' if name in task.overwrites else 'writes'} {text.name(name)}: {brief(value, 48)}")
    facts += [] if task.completes else ["fails, so its edges do not fire"]
    yield from (tag("small", fact) for fact in facts[:MOST_FACTS])
    if len(facts) > MOST_FACTS:
        yield tag("small", f"and {len(facts) - MOST_FACTS:,} more")


def _states(comparison: Comparison, positions: Sequence[int], channels: Sequence[str]) -> Iterator[Sequence[State]]:
    """Both runs' states at the start, after each position, and at the end."""
    held = [{name: comparison.start(name) for name in channels} for _ in comparison.runs]
    yield held
    if comparison.counterexample.graph.semantics == "superstep":
        # The reducers may have stayed in another process, so the values are those that the tasks recorded.
        done = 0
        for position in positions:
            for state, run in zip(held, comparison.runs, strict=True):
                for step in run.steps[done : position + 1]:
                    state.update(step.task.after if step.task else {})
            done = position + 1
            yield held
    else:
        yield from (row.states for row in comparison.rows(positions, channels))
    yield [run.end_state for run in comparison.runs]


def _frames(
    comparison: Comparison, positions: Sequence[int], channels: Sequence[str], findings: Sequence[Finding]
) -> Iterator[dict[str, Any]]:
    """For each row: the agents to mark in the graph, and each channel's two values and whether they differ."""
    outer = findings[0].within[:1] if findings else ()
    # Halfway through a step's merges, even a channel that ends equal differs.
    raced = {finding.channel for finding in findings}
    marked = [name for name in channels if name in raced or name in comparison.counterexample.differing_channels()]
    for position, states in zip([None, *positions, None], _states(comparison, positions, channels), strict=True):
        steps = (
            () if position is None else comparison.steps_at(position)[: len(comparison.counterexample.distinct_runs)]
        )
        values = []
        for name in channels:
            pair = [state.get(name, EMPTY) for state in states]
            shown = contrast(pair[0], pair[1], VALUE_WIDTH)
            texts = ["(not known)" if value is OPAQUE else said for value, said in zip(pair, shown, strict=True)]
            values.append(
                [*texts, name in marked and all(value is not OPAQUE for value in pair) and bool(pair[0] != pair[1])]
            )
        yield {"agents": [step and text.escape((*outer, step.agent)[0]) for step in steps], "values": values}
