"""What the analysis says that each node may do, in the terms of `traces`."""

import ast
from dataclasses import dataclass

from lockstep_smt.effects.langgraph.graphs import interpreted
from lockstep_smt.load.langgraph.adapter import wiring_of
from lockstep_smt.notation.source import statements_around
from tests.oracle.traces import Trace


@dataclass
class Footprint(Trace):
    """A node that is `unbounded` makes the verdict `unknown`, so it may do anything."""

    unbounded: bool = False


def _lines_of(location):
    """An event has the first line of its statement, and a run may report any. A file is written as its block ends."""
    if location is None:
        return set()
    *outer, statement = statements_around(location.file, location.line) or [None]
    if statement is None:
        return {location.line}
    body = getattr(statement, "body", None)
    last = max(statement.lineno, body[0].lineno - 1) if isinstance(body, list) else statement.end_lineno
    blocks = {each.lineno for each in outer if isinstance(each, ast.With) and "open(" in ast.unparse(each.items[0])}
    return {location.line, *range(statement.lineno, last + 1), *blocks}


def footprints_of(graph):
    run = interpreted(wiring_of(graph), {}, {})
    names, found = run.vm.names, {name: Footprint() for name in run.nodes}
    for task in run.all_tasks():
        footprint, log = found.setdefault(task.node.name, Footprint()), task.log
        deps = log.looked | task.sinks | task.decisions
        sources = (source for source in names.sources_in(deps) if source.kind == "state" and source.subject == run.site)
        footprint.channels_read.update(source.key for source in sources)
        footprint.channels_written.update(write.channel for write, _ in task.writes)
        footprint.targets.update(route.target for route in task.results.routes)
        footprint.unbounded |= bool(log.noted("unknown"))
        for event in log.events:
            lines = _lines_of(names.locations[event.line])
            footprint.read_lines |= lines if event.kind == "reads" else set()
            footprint.change_lines |= lines if event.kind != "reads" else set()
    return found
