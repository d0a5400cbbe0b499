"""The report of `explore`."""

import itertools
import os
from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.model.exploration import Event, Exploration, Trial, parting
from lockstep_smt.report import places, text
from lockstep_smt.report.terminal.lines import BAD, DOUBTFUL, FRAME, labelled, paragraphs
from lockstep_smt.report.terminal.side_by_side import pad

_COLUMN, _MOST_ROWS, _MOST_IN_A_TURN, _MOST_PARTS = 56, 28, 5, 6


def render(target: str, found: Exploration, exported: str | None = None) -> list[Text]:
    findings = [
        line
        for label, style, own in (
            ("confirmed", BAD, found.confirmed),
            ("not seen on this input", DOUBTFUL, found.not_seen),
        )
        for each in own
        for line in labelled(label, f"{places.code(each)} {places.sentence(each)}", style)
    ]
    runs = (
        []
        if found.pair is None
        else [_timelines(*found.pair) if found.verdict == "divergent" else [], results(*found.pair)]
    )
    return paragraphs([*runs, findings, _advice(found, exported), [summary(target, found)]])


def summary(target: str, found: Exploration) -> Text:
    runs = text.count(found.runs, "schedule")
    if found.verdict == "no-difference-found":
        meaning = f"{runs} gave one result on this input; that is no proof"
    elif found.verdict == "unknown" or found.pair is None:
        meaning = text.escape(found.reason or "")
    elif found.pair[0].collided:
        meaning = "the writes of a step collide"
    else:
        script = found.pair[1].script
        counts = ((len(script.switches), "forced switch"), (len(script.merges), "other merge order"))
        needs = " and ".join(
            f"{n} {noun}{'' if n == 1 else 'es' if noun[-1] == 'h' else 's'}" for n, noun in counts if n
        )
        meaning = f"two runs of the real nodes differ (run B has {needs}; {runs} tried)"
    return Text.assemble(
        (found.verdict, BAD if found.verdict == "divergent" else DOUBTFUL), f": {text.escape(target)}: {meaning}"
    )


def _advice(found: Exploration, exported: str | None) -> list[Text]:
    if found.verdict == "divergent":
        how = (
            text.command("replay", exported)
            if exported
            else "export it with `lockstep-smt explore --counterexample FILE`"
        )
        return [Text.assemble(("replay: ", "bold"), how)]
    return labelled("help", "fix what varies, or leave it out with --ignore KEY or --ignore FILE") if found.pair else []


def _rows(events: Sequence[Event]) -> list[str]:
    rows = []
    for (who, file), turn in itertools.groupby(events, lambda event: (event.who, event.file)):
        lines = [f"{event.line or '':>5}  {event.text}" for event, _ in itertools.groupby(turn)]
        if len(lines) > _MOST_IN_A_TURN:
            lines[2 : 3 - _MOST_IN_A_TURN] = ["  ..."]
        rows += [f"{who}, in {os.path.basename(file)}" if file else who, *lines]
    return rows if len(rows) <= _MOST_ROWS else [*rows[:_MOST_ROWS], "..."]


def _side_by_side(left: Sequence[str], right: Sequence[str]) -> list[Text]:
    cells = (
        [text.cut(text.escape(cell), _COLUMN) for cell in row]
        for row in itertools.zip_longest(left, right, fillvalue="")
    )
    return [Text.assemble(pad(a, _COLUMN), (" | ", FRAME), b) for a, b in cells]


def _timelines(one: Trial, other: Trial) -> list[Text]:
    left, right = parting(one, other)
    return _side_by_side(["run A, from where they part", *_rows(left)], ["run B", *_rows(right)])


def results(one: Trial, other: Trial) -> list[Text]:
    """Long values are shown from just before they first differ."""
    lines, differing = [], one.differences(other)
    if one.collided:
        lines += labelled("error", one.timeline[-1].text if one.timeline else "the writes of a step collide", BAD)
    for name in differing[:_MOST_PARTS]:
        values = [each.parts.get(name, "nothing") for each in (one, other)]
        shared = next((n for n, (a, b) in enumerate(zip(*values, strict=False)) if a != b), min(map(len, values)))
        skipped = max(shared - 30, 0) if max(map(len, values)) > 2 * _COLUMN else 0
        lines.append(Text(f"{text.escape(name)} differs", "bold"))
        for label, value in zip("AB", values, strict=True):
            lines.append(
                Text(f"  {label}: {text.cut(text.escape('...' * bool(skipped) + value[skipped:]), 2 * _COLUMN)}")
            )
    return lines + [Text(f"and {len(differing) - _MOST_PARTS:,} more, which --json lists")] * (
        len(differing) > _MOST_PARTS
    )
