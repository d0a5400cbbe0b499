"""A fix with its cost, and what the `fix` command did."""

from rich.text import Text

from lockstep_smt.model.results import Fix, Result
from lockstep_smt.report import findings, text
from lockstep_smt.report.lines import BAD, GOOD, indented, labelled, paragraphs

MAX_ORDERINGS = 6

_NO_REPAIR = {
    "confluent": "is already confluent",
    "deadlock": "deadlocks, and adding orderings cannot break a cycle",
    "divergent": "diverges, and no orderings were found that are proved to make it confluent",
    "unknown": "was neither proved nor refuted",
}


def describe(fix: Fix) -> list[Text]:
    lines = labelled("fix", f"add {text.count(len(fix.orderings), 'ordering')} ({_quality(fix)})", GOOD)
    for first, second in fix.orderings[:MAX_ORDERINGS]:
        lines.append(indented(f"+ {text.name(first)} before {text.name(second)}", "green"))
    if len(fix.orderings) > MAX_ORDERINGS:
        lines.append(indented(f"+ ... and {len(fix.orderings) - MAX_ORDERINGS:,} more"))
    before, after = (f"{cost:,.10g}" for cost in (fix.critical_path_before, fix.critical_path_after))
    cost = f"stays at {before}" if before == after else f"goes from {before} to {after}"
    return [*lines, indented(f"with this change the graph is proved confluent; its critical path {cost}")]


def _quality(fix: Fix) -> str:
    if fix.objective == "latency":
        if not fix.optimal:
            return f"the critical path is not proved shortest; any fix needs at least {fix.lower_bound:,}"
        tie = "and the fewest orderings for it" if fix.tie_break_optimal else "though fewer orderings may give it"
        return f"the shortest critical path possible, {tie}"
    if not fix.optimal:
        return f"not proved the fewest; any fix needs at least {fix.lower_bound:,}"
    return "the fewest possible" + ("" if fix.tie_break_optimal else "; as few may give a shorter critical path")


def render(target: str, result: Result, output: str) -> list[Text]:
    if result.fix is not None:
        return [*describe(result.fix), Text.assemble(("wrote: ", GOOD), text.escape(output))]
    reason = f"{text.escape(target)} {_NO_REPAIR[result.verdict]}"
    return paragraphs([findings.render(result.findings), [Text.assemble(("nothing written: ", BAD), reason)]])
