"""Leave out of a witness the channels that have no bearing on it, so that its cost does not grow with their number."""

from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import Agent
from lockstep_smt.notation.formulas import channels_in
from lockstep_smt.superstep.encode.unrolling import markable

# Up to this many channels, a witness shows the whole state.
_MOST_SHOWN = 40


def narrowed(triggers: Triggers, source: str) -> Triggers:
    """Keeps what a difference in `source` can reach, what is tested or used in place, and what those come from."""
    graph = triggers.graph
    if len(graph.channels) <= _MOST_SHOWN:
        return triggers
    kept = set(markable(graph, source))
    for agent in graph.agents:
        kept.update(atom.channel for atom in agent.atoms() if isinstance(atom, Test))
        kept.update(access.channel for access in agent.accesses)
    formulas = [write for agent in graph.agents for write in agent.writes if write.formula]
    while more := {name for w in formulas if w.channel in kept for name in channels_in(w.formula)} - kept:
        kept |= more

    def among(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(name for name in names if name in kept)

    def narrow(agent: Agent) -> Agent:
        return replace(
            agent,
            reads=among(agent.reads),
            writes=tuple(write for write in agent.writes if write.channel in kept),
            unordered_reads=among(agent.unordered_reads),
            key_order_reads={name: at for name, at in agent.key_order_reads.items() if name in kept},
            nested_order_reads={name: at for name, at in agent.nested_order_reads.items() if name in kept},
            decides_on=agent.decides_on and among(agent.decides_on),
        )

    channels = {name: channel for name, channel in graph.channels.items() if name in kept}
    outputs = graph.outputs and among(graph.outputs)
    return Triggers(replace(graph, agents=tuple(map(narrow, graph.agents)), channels=channels, outputs=outputs))
