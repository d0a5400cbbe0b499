"""Lay two superstep runs out in two columns. Values come from the tasks, as the reducers may be in another process."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.text import Text

from lockstep_smt.model.graph import START
from lockstep_smt.model.results import Run, Step, Task
from lockstep_smt.model.values import EMPTY, key_order, nested_order
from lockstep_smt.report import text
from lockstep_smt.report.terminal.comparison import Comparison
from lockstep_smt.report.terminal.contrast import brief
from lockstep_smt.report.terminal.lines import BAD, QUIET, labelled
from lockstep_smt.report.terminal.side_by_side import (
    COLUMN,
    MAX_LINES_A_STEP,
    NAME_WIDTH,
    Line,
    aligned,
    assignment,
    ending,
    pad,
    under,
)
from lockstep_smt.report.terminal.witness import MAX_ITEMS, VALUE_WIDTH

MAX_TASKS_A_STEP = 6

_Superstep = tuple[list[Step], list[Step]]


def table(comparison: Comparison, channels: Sequence[str], limit: int, *, everything: bool = False) -> list[Text]:
    """At most `limit` steps in full, from where the runs part, and the others by name."""
    steps: list[_Superstep] = [
        (one or [], two or []) for one, two in itertools.zip_longest(*map(_supersteps, comparison.runs))
    ]
    parting = next((index for index, (one, two) in enumerate(steps) if one != two), len(steps) - 1)
    telling = [
        index
        for index, (one, two) in enumerate(steps)
        if everything or index == parting or (index > parting and _tells(one, two, channels))
    ]
    shown = sorted(sorted(telling, key=lambda index: abs(index - parting))[:limit])
    tasks = [task for index in shown for side in steps[index] for task in side]
    width = max((text.width_of(_title(task)) for task in tasks), default=0)
    lines, done = [Line("step", "order A", "order B", "bold")], 0
    for index in shown:
        lines += _folded(steps, done, index)
        if everything and index == parting and steps[index][0] != steps[index][1]:
            lines.append(Line("", style=BAD, remark="-- the runs part here --"))
        failing = [bool(run.error) and index == len(_supersteps(run)) - 1 for run in comparison.runs]
        lines += _step(str(index + 1), steps[index], channels, width, failing)
        done = index + 1
    return aligned([*lines, *_folded(steps, done, len(steps)), *_ending(comparison, channels)])


def givens(comparison: Comparison, channels: Sequence[str]) -> list[Text]:
    counterexample = comparison.counterexample
    steps = [step for run in comparison.runs for step in run.steps]
    lines = []
    for error in dict.fromkeys(run.error for run in comparison.runs if run.error):
        lines += labelled("note", f"the exception is {error}")
    seen = {*channels, *(channel for step in steps for channel in step.reads)}
    inputs = [
        f"{text.name(name)} = {brief(value, VALUE_WIDTH)}"
        for name, value in sorted(counterexample.inputs.items())
        if name in seen
    ]
    if inputs:
        lines += labelled("note", f"inputs to both runs: {text.listing(inputs, MAX_ITEMS)}")
    opaque = {(a.name, w.channel) for a in counterexample.graph.agents for w in a.writes if w.opaque}
    if any((step.agent, name) in opaque for step in steps for name in channels if name in step.writes):
        lines += labelled("note", "where a written value is not known, the one shown is an example")
    return lines


def _supersteps(run: Run) -> list[list[Step]]:
    return [list(steps) for _, steps in itertools.groupby(run.steps, lambda step: step.iteration)]


def _tells(one: Sequence[Step], two: Sequence[Step], channels: Sequence[str]) -> bool:
    if Counter(map(_leads, one)) != Counter(map(_leads, two)):
        return True
    return one != two and any(_touches(step, channels) for step in (*one, *two))


def _leads(step: Step) -> tuple[object, ...]:
    task = step.task or Task()
    return step.agent, task.goto, task.sends


def _touches(step: Step, channels: Sequence[str]) -> bool:
    return any(name in step.writes or name in (step.task or Task()).changes for name in channels)


def _title(step: Step) -> str:
    name = "START" if step.agent == START else text.name(step.agent, NAME_WIDTH)
    return name + (" (sent)" if step.task and step.task.sent else "")


def _step(label: str, step: _Superstep, channels: Sequence[str], width: int, failing: Sequence[bool]) -> list[Line]:
    # In a crowded step, those that take no part in the race are left out first.
    kept = [
        tasks if len(tasks) <= MAX_TASKS_A_STEP else [task for task in tasks if _touches(task, channels)] or tasks
        for tasks in step
    ]
    lines: list[Line] = []
    for pair in list(itertools.zip_longest(*kept))[:MAX_TASKS_A_STEP]:
        cells: list[list[str]] = []
        for side, task in enumerate(pair):
            if task is None:
                cells.append([])
                continue
            twins = [other for other in step[1 - side] if _title(other) == _title(task)]
            twin = twins[0] if len(twins) == 1 else None
            facts = list(_facts(task, twin, pair[1 - side], channels, COLUMN - width - 2, failing[side])) or [""]
            facts[MAX_LINES_A_STEP:] = [text.GAP] * (len(facts) > MAX_LINES_A_STEP)
            cells.append([f"{pad('' if n else _title(task), width)}  {fact}".rstrip() for n, fact in enumerate(facts)])
        lines += under("" if lines else label, *cells)
    hidden = [len(tasks) - len(shown[:MAX_TASKS_A_STEP]) for tasks, shown in zip(step, kept, strict=True)]
    if any(hidden):
        left, right = (f"{text.GAP} {text.count(count, 'more task')}" if count else "" for count in hidden)
        lines.append(Line("", left, right, QUIET))
    return lines


def _facts(
    step: Step, twin: Step | None, beside: Step | None, channels: Sequence[str], room: int, failing: bool
) -> Iterator[str]:
    """`twin` is the same task in the other run, and `beside` the one in the same row."""
    task, across = step.task or Task(), beside.task.after if beside and beside.task else {}
    if task.turn_input is not None:
        yield "starts a new turn"
        yield from (assignment(name, value, value, room, "input ")[0] for name, value in task.turn_input.items())
    for name, value in step.reads.items():
        other = twin.reads.get(name, EMPTY) if twin else value
        if other != value or key_order(other) != key_order(value) or nested_order(other) != nested_order(value):
            yield assignment(name, value, other, room, "reads ")[0]
    for name in channels:
        if name in task.after and (name in task.changes or not failing):
            verb = "mutates " if name in task.changes else "overwrites " * (name in task.overwrites)
            # A list that is contrasted with itself shows its end, where this task's write went.
            held = task.after[name]
            yield assignment(name, held, held if type(held) is list else across.get(name, EMPTY), room, verb)[0]
            continue
        verb = "overwrites " if name in task.overwrites else "writes "
        for value in (writes[name] for writes in (step.writes, task.second_writes) if name in writes):
            yield assignment(name, value, beside.writes.get(name, value) if beside else value, room, verb)[0]
    for verb, targets in (("goes to", task.goto), ("sends to", task.sends)):
        if targets:
            yield text.cut(f"{verb} {', '.join(text.name(target, NAME_WIDTH) for target in targets)}", room)
    if not task.completes:
        yield "fails, so its edges do not fire"


def _folded(steps: Sequence[_Superstep], start: int, stop: int) -> list[Line]:
    def names(side: int) -> str:
        listed = "; ".join(", ".join(map(_title, step[side])) for step in steps[start:stop] if step[side])
        return listed if text.width_of(listed) <= COLUMN else f"{text.GAP} {text.count(stop - start, 'step')}"

    label = str(stop) if stop - start == 1 else f"{start + 1}-{stop}"
    return [Line(label, names(0), names(1), QUIET)] if start < stop else []


def _ending(comparison: Comparison, channels: Sequence[str]) -> list[Line]:
    failed = [label for label, run in zip("AB", comparison.runs, strict=True) if run.error]
    if not failed:
        return ending(comparison, channels, "(stopped here)")
    left, right = (
        [text.cut(f"raises {text.escape(run.error.partition(':')[0])}", COLUMN)]
        if run.error
        else [assignment(name, run.end_state.get(name, EMPTY), EMPTY, COLUMN)[0] for name in channels[:1]]
        for run in comparison.runs
    )
    remark = "^^^ both orders raise" if len(failed) == 2 else f"^^^ only order {failed[0]} raises"
    return [*under("end", left, right), Line("", style=BAD, remark=remark)]
