"""Lay two runs out in two columns."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rich.text import Text

from lockstep_smt.model.results import Step
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.report import text
from lockstep_smt.report.terminal.comparison import Comparison, Row
from lockstep_smt.report.terminal.contrast import contrast
from lockstep_smt.report.terminal.lines import BAD, FRAME, QUIET

COLUMN = 54
NAME_WIDTH = 20
MIN_VALUE_WIDTH = 18
MAX_LINES_A_STEP = 5


class Line(NamedTuple):
    """A `remark` takes the place of the columns."""

    label: str
    left: str = ""
    right: str = ""
    style: str = ""
    remark: str = ""


def table(
    comparison: Comparison, channels: Sequence[str], positions: Sequence[int], *, mark_parting: bool = False
) -> list[Text]:
    """The steps at `positions` in full, as they bear on `channels`, and the others folded."""
    rows = comparison.rows(positions, channels)
    lines = [Line("", "schedule A", "schedule B", "bold")]
    starts = {
        channel: value
        for channel in channels
        if (value := comparison.start(channel)) is not OPAQUE
        and value is not EMPTY
        and not comparison.counterexample.graph.channels[channel].is_plain
    }
    shown = [assignment(channel, value, value, COLUMN) for channel, value in starts.items()][:MAX_LINES_A_STEP]
    lines += under("start", [one for one, _ in shown], [two for _, two in shown])
    agent_width = max((text.width_of(_title(step)) for row in rows for step in row.steps if step), default=0)
    done = 0
    for row in rows:
        lines += _folded(comparison, done, row.position)
        if mark_parting and row.position == comparison.parting:
            lines.append(Line("", style=BAD, remark="-- the runs part here --"))
        left, right = (_cell(comparison, row, side, agent_width) for side in (0, 1))
        lines += under(str(row.position + 1), left, right)
        done = row.position + 1
    lines += _folded(comparison, done, comparison.length)
    lines += ending(comparison, channels)
    return aligned(lines)


def under(label: str, left: Sequence[str], right: Sequence[str]) -> list[Line]:
    pairs = itertools.zip_longest(left, right, fillvalue="")
    return [Line("" if index else label, one, two) for index, (one, two) in enumerate(pairs)]


def _title(step: Step) -> str:
    return text.name(step.agent, NAME_WIDTH) + (f" #{step.iteration}" if step.iteration > 1 else "")


def assignment(channel: str, left: object, right: object, room: int, verb: str = "") -> tuple[str, str]:
    spare = room - MIN_VALUE_WIDTH - len(f"{verb} = ")
    head = f"{verb}{text.name(channel, max(spare, NAME_WIDTH // 2))} = "
    one, two = contrast(left, right, max(MIN_VALUE_WIDTH, room - text.width_of(head)))
    return head + one, head + two


def _cell(comparison: Comparison, row: Row, side: int, agent_width: int) -> list[str]:
    step = row.steps[side]
    if step is None:
        return []
    facts = list(itertools.islice(_facts(comparison, row, side, step, COLUMN - agent_width - 2), MAX_LINES_A_STEP + 1))
    if len(facts) > MAX_LINES_A_STEP:
        facts[-1] = text.GAP
    if step.route is not None:
        facts.append(f"takes route {text.name(step.route, NAME_WIDTH)}")
    heads = [_title(step)] + [""] * (len(facts) - 1)
    return [f"{pad(head, agent_width)}  {fact}".rstrip() for head, fact in zip(heads, facts or [""], strict=True)]


def _facts(comparison: Comparison, row: Row, side: int, step: Step, room: int) -> Iterator[str]:
    """What the step read that its twin did not, and what the channels that it wrote hold after it."""
    twin = comparison.twin(side, step)
    for channel, value in step.reads.items():
        if twin is not None and (other := twin.reads.get(channel, EMPTY)) != value:
            yield assignment(channel, value, other, room, "reads ")[0]
    mine, theirs = row.states[side], row.states[1 - side]
    for channel in mine:
        if channel in step.writes and mine[channel] is OPAQUE:
            yield assignment(channel, step.writes[channel], step.writes[channel], room, "writes ")[0]
        elif channel in step.writes:
            yield assignment(channel, mine[channel], theirs[channel], room)[0]


def _folded(comparison: Comparison, start: int, stop: int) -> list[Line]:
    if start >= stop:
        return []
    left, right = (_names(run.steps[start:stop]) for run in comparison.runs)
    return [Line(str(stop) if stop - start == 1 else f"{start + 1}-{stop}", left, right, QUIET)]


def _names(steps: Sequence[Step]) -> str:
    if len(steps) <= 4 and text.width_of(names := ", ".join(map(_title, steps))) <= COLUMN:
        return names
    return f"{text.GAP} {text.count(len(steps), 'step')}"


def ending(comparison: Comparison, channels: Sequence[str], unfinished: str = "(stopped inside a loop)") -> list[Line]:
    first, second = comparison.runs
    differing = set(comparison.differing)
    pairs = [
        assignment(channel, first.end_state.get(channel, EMPTY), second.end_state.get(channel, EMPTY), COLUMN)
        for channel in channels
        if channel in differing
    ][:MAX_LINES_A_STEP]
    left, right = [one for one, _ in pairs], [two for _, two in pairs]
    claims = []
    if differing:
        hidden = len(differing) - len(pairs)
        claims.append("the end states differ" + (f" (also in {text.count(hidden, 'other channel')})" if hidden else ""))
    elif seen := comparison.counterexample.seen_differently():
        claims.append(f"a task sees different values in {text.name(seen[0])}")
    if routers := comparison.routers_that_differ():
        claims.append(f"the routes differ at {text.listing([text.name(router) for router in routers], 2)}")
    for column, run in zip((left, right), comparison.runs, strict=True):
        if not run.finished:
            column.append(unfinished)
    remark = "^^^ " + ", and ".join(claims) if claims else "the runs end alike"
    return [*under("end", left, right), Line("" if left or right else "end", style=BAD, remark=remark)]


def pad(content: str, width: int) -> str:
    return content + " " * (width - text.width_of(content))


def aligned(lines: Sequence[Line]) -> list[Text]:
    label_width = max(len(line.label) for line in lines)
    left_width = max(text.width_of(line.left) for line in lines)
    return [
        Text.assemble(
            (f"  {line.label:<{label_width}}  ", FRAME),
            (line.remark or f"{pad(line.left, left_width)}   {line.right}", line.style),
        )
        for line in lines
    ]
