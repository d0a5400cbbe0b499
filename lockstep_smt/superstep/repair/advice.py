"""What to tell a user whose race no edges can remove."""

from dataclasses import replace

from lockstep_smt.flow.edges import edges_of
from lockstep_smt.load.python.sequences import is_a_sequence
from lockstep_smt.model import types
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.replacements import replacement_for
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed, quoted


def explained(graph: Graph, finding: Finding) -> Finding:
    """The finding, with why edges cannot order its tasks, and a reducer for a channel that has none."""
    if finding.severity != "error" or finding.of_tool_calls or finding.within:
        return finding
    wired = {target for _, target in edges_of(graph)}
    jumps = [jump for agent in graph.agents for jump in agent.jumps]
    if len(finding.agents) == 1:
        sent = any(jump.send and jump.target in finding.agents for jump in jumps)
        reason = f"no edge can order the {'Send tasks' if sent else 'writes'} of one node"
    elif routed := [name for name in finding.agents if name not in wired]:
        reason = f"no edge can delay {listed(routed)}, which only a router, Command or Send starts"
    else:
        return finding
    advice = _reducer_advice(graph, finding) or finding.help
    return replace(finding, notes=(*finding.notes, reason), help=advice, unorderable=True)


def _reducer_advice(graph: Graph, finding: Finding) -> str | None:
    """Reports offer a replacement for an order-sensitive reducer by themselves."""
    channel = graph.channels[finding.channel or ""]
    in_sequence = graph.from_source and is_a_sequence(graph, channel.name)
    if in_sequence and finding.kind == "reducer-order" and isinstance(channel.held, types.ListOf):
        return finding.help or "item order matters here, so give each writer its own key and join them in one node"
    if finding.kind != "collision" or not channel.is_plain:
        return None
    name = quoted(channel.name)
    if replacement := replacement_for(channel.held, channel.written, in_sequence=in_sequence):
        change = f"give {name}"
    elif all(isinstance(member, types.Scalar) for member in types.members_of(channel.held)):
        replacement = replacement_for(types.ListOf(channel.held), channel.written)
        change = f"make {name} a list, write one-item lists, and give it"
    if replacement is None:
        return None
    reducer = f"`lockstep_smt.reducers:{replacement.name}`"
    return f"{change} the order-independent reducer {reducer}; it then merges every write, and {replacement.changes}"
