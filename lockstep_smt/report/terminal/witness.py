"""What a counterexample takes for granted: its inputs, its routes and what its opaque agents wrote."""

from collections.abc import Sequence

from rich.text import Text

from lockstep_smt.report import text
from lockstep_smt.report.terminal.comparison import Comparison
from lockstep_smt.report.terminal.contrast import brief
from lockstep_smt.report.terminal.lines import labelled

MAX_ITEMS = 4
VALUE_WIDTH = 40


def givens(comparison: Comparison, channels: Sequence[str], positions: Sequence[int]) -> list[Text]:
    lines = []
    for lead, items in (
        ("routes in both runs:", _shared_routes(comparison)),
        ("inputs to both runs:", _inputs(comparison)),
        ("opaque writes could be anything; here", _opaque_writes(comparison, channels, positions)),
    ):
        if items:
            lines += labelled("note", f"{lead} {text.listing(items, MAX_ITEMS)}")
    return lines


def _shared_routes(comparison: Comparison) -> list[str]:
    left, right = (run.routes for run in comparison.runs)
    return [
        f"{text.name(router)} -> "
        + text.cut(" then ".join(map(text.name, [taken] if isinstance(taken, str) else taken)), VALUE_WIDTH)
        for router, taken in left.items()
        if right.get(router) == taken
    ]


def _inputs(comparison: Comparison) -> list[str]:
    """Only those that a run sees: read before any write, or left in a channel that differs at the end."""
    channels, inputs = comparison.counterexample.graph.channels, comparison.counterexample.inputs
    seen: set[str] = set()
    for run in comparison.runs:
        overwritten: set[str] = set()
        for step in run.steps:
            seen.update(channel for channel in step.reads if channel not in overwritten)
            overwritten.update(channel for channel in step.writes if channels[channel].is_plain)
        seen.update(channel for channel in comparison.differing if channel not in overwritten)
    return [f"{text.name(channel)} = {brief(inputs[channel], VALUE_WIDTH)}" for channel in sorted(seen & set(inputs))]


def _opaque_writes(comparison: Comparison, channels: Sequence[str], positions: Sequence[int]) -> list[str]:
    graph = comparison.counterexample.graph
    agents = {agent.name: agent for agent in graph.agents}
    shown = set(channels)
    steps = [(side, step) for at in positions for side, step in enumerate(comparison.steps_at(at)) if step]
    found: dict[str, None] = {}
    for side, step in steps:
        twin = comparison.twin(side, step)
        for channel in (write.channel for write in agents[step.agent].writes if write.opaque):
            if channel not in shown or channel not in step.writes:
                continue
            if graph.channels[channel].is_plain:
                what = (
                    f"the value shown for {text.name(channel)}" if " " in channel else f"the {text.name(channel)} shown"
                )
            else:
                value = step.writes[channel]
                alike = twin is not None and twin.writes.get(channel) == value
                what = f"{brief(value, VALUE_WIDTH)} to {text.name(channel)}{'' if alike else ' in ' + 'AB'[side]}"
            found[f"{text.name(step.agent)} writes {what}"] = None
    return list(found)
