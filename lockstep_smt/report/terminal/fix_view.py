"""A fix with its cost, and what the `fix` command did."""

import json
from collections.abc import Sequence
from pathlib import PurePath

from rich.text import Text

from lockstep_smt.model.graph import START, Edge
from lockstep_smt.model.patches import Change, Patch
from lockstep_smt.model.results import Fix, Result
from lockstep_smt.report import text
from lockstep_smt.report.terminal import findings
from lockstep_smt.report.terminal.lines import BAD, GOOD, indented, labelled, paragraphs

MAX_ORDERINGS = 6
MAX_EDGES = 8

_NO_REPAIR = {
    "confluent": "is already confluent",
    "deadlock": "deadlocks, and adding orderings cannot break a cycle",
    "divergent": "diverges, and no orderings were found that are proved to make it confluent",
    "unknown": "was neither proved nor refuted",
}


def output_name(target: str) -> str:
    """A file for `fix -o` to write."""
    name = PurePath(target).name
    suffix = PurePath(target).suffix
    is_spec = suffix.lower() in (".json", ".yaml", ".yml", ".toml") or ":" not in name
    if not is_spec or suffix == ".py" or (name.startswith("langgraph.") and suffix == ".json"):
        return "fix.patch"
    return "fixed" + (suffix or ".json")


def _call(edge: Edge) -> str:
    *sources, target = ("START" if n == START else json.dumps(n, ensure_ascii=False) for n in (*edge[0], edge[1]))
    listed = sources[0] if len(sources) == 1 else f"[{', '.join(sources)}]"
    return text.escape(f"add_edge({listed}, {target})")


def _edge_lines(sign: str, edges: Sequence[Edge], style: str, most: int | None) -> list[Text]:
    lines = [indented(f"{sign} {_call(edge)}", style) for edge in edges[:most]]
    hidden = len(edges) - len(lines)
    return lines + ([indented(f"{sign} ... and {hidden:,} more, which --json lists")] if hidden else [])


def describe(fix: Fix, most_edges: int | None = MAX_EDGES) -> list[Text]:
    return [*labelled("fix", headline(fix), GOOD), *changes(fix, most_edges), indented(effect(fix))]


def headline(fix: Fix) -> str:
    return f"add {text.count(len(fix.orderings), 'ordering')} ({_quality(fix)})"


def changes(fix: Fix, most_edges: int | None) -> list[Text]:
    rewires = bool(fix.removed or fix.added)
    sign, style = ("", "") if rewires else ("+ ", "green")
    lines = []
    for first, second in fix.orderings[:MAX_ORDERINGS]:
        lines.append(indented(f"{sign}{text.name(first)} before {text.name(second)}", style))
    if len(fix.orderings) > MAX_ORDERINGS:
        lines.append(indented(f"{sign}... and {len(fix.orderings) - MAX_ORDERINGS:,} more"))
    lines += _edge_lines("-", fix.removed, "red", most_edges)
    return lines + _edge_lines("+", fix.added, "green", most_edges)


def effect(fix: Fix) -> str:
    return f"with this change the graph is proved confluent; its critical path {_path(fix)}"


def _path(fix: Fix) -> str:
    before, after = (f"{cost:,.10g}" for cost in (fix.critical_path_before, fix.critical_path_after))
    return f"stays at {before}" if before == after else f"goes from {before} to {after}"


def _quality(fix: Fix) -> str:
    if fix.objective == "latency":
        if not fix.optimal:
            return f"the critical path is not proved shortest; any fix needs at least {fix.lower_bound:,}"
        tie = "and the fewest orderings for it" if fix.tie_break_optimal else "though fewer orderings may give it"
        return f"the shortest critical path possible, {tie}"
    if not fix.optimal:
        return f"not proved the fewest; any fix needs at least {fix.lower_bound:,}"
    return "the fewest possible" + ("" if fix.tie_break_optimal else "; as few may give a shorter critical path")


def _change(label: str, change: Change, style: str) -> list[Text]:
    place = f"inside {' > '.join(map(text.name, change.within))}, " if change.within else ""
    lines = labelled(label, place + (headline(change.fix) if change.fix else change.summary), style)
    lines += changes(change.fix, MAX_EDGES) if change.fix else []
    cost = f"the critical path {_path(change.fix)}" if change.fix else "no parallelism"
    return [*lines, *labelled("      costs", cost, ""), *labelled("      changes", change.meaning, "")]


def _refusals(patch: Patch) -> list[Text]:
    return [line for change, why in patch.refused for line in labelled("not done", f"{change.summary}: {why}")]


def _proof(patch: Patch) -> str:
    if patch.left:
        return f"the patch removes some races, but the graph still diverges: {len(patch.left):,} left, shown above"
    names = ", ".join(dict.fromkeys(text.name(race.channel or race.kind) for race in patch.accepted))
    return "the patched source is proved confluent" + (f", apart from the accepted order of {names}" if names else "")


def _patch(patch: Patch, wrote: Text) -> list[Text]:
    made = [_change("fix", change, GOOD) for change in patch.changes]
    others = [_change("or, not written", change, "bold") for change in patch.alternatives]
    left = [*labelled("left", "the patch does not remove these", BAD), *findings.render(patch.left)]
    last = [*_refusals(patch), *labelled("proof", _proof(patch)), wrote]
    return paragraphs([*made, *others, left if patch.left else [], last])


def render(target: str, result: Result, output: str) -> list[Text]:
    wrote = Text.assemble(("wrote: ", GOOD), text.escape(output))
    if result.patch is not None and result.patch.changes:
        return _patch(result.patch, wrote)
    if result.fix is not None and result.fix.unwritten:
        reason = f"{result.fix.unwritten}; make the edits above yourself, then prove the graph again"
        return [*describe(result.fix, None), *labelled("nothing written", reason, BAD)]
    if result.fix is not None:
        return [*describe(result.fix), wrote]
    reason = "diverges, and no patch was proved to remove a race" if result.patch else _NO_REPAIR[result.verdict]
    last = [Text.assemble(("nothing written: ", BAD), f"{text.escape(target)} {reason}")]
    return paragraphs([findings.render(result.findings), [*_refusals(result.patch or Patch()), *last]])
