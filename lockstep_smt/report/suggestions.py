"""Offer a reducer of `lockstep_smt.reducers`, which lets the writers stay parallel."""

from lockstep_smt.load.python.sequences import is_a_sequence
from lockstep_smt.model import types
from lockstep_smt.model.laws import Replacement
from lockstep_smt.model.replacements import replacement_for
from lockstep_smt.model.results import Finding


def replacement_in(finding: Finding) -> Replacement | None:
    if finding.kind != "reducer-order" or finding.counterexample is None or finding.help:
        return None
    channel = finding.counterexample.graph.channels.get(finding.channel or "")
    if channel is None or (channel.function is None and not (channel.builtin.appends or channel.builtin.sums)):
        return None
    graph = finding.counterexample.graph
    in_sequence = graph.from_source and is_a_sequence(graph, channel.name)
    if channel.held in (types.ANY, types.ListOf(types.ANY)):
        # With no item type to go by, the values show whether they could be sorted.
        held = finding.counterexample.runs[0].end_state.get(channel.name)
        classes = set(map(type, held)) if isinstance(held, list) else {object}
        if not (classes <= {str} or classes <= {int, float}):
            return None
        return replacement_for(types.ListOf(types.STR), channel.written, in_sequence=in_sequence)
    return replacement_for(channel.held, channel.written, channel.reducer in ("sum", "operator:add"), in_sequence)
