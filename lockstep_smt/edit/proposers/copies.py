"""Have a node change its own copy of an object that parallel tasks share."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

import libcst as cst

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.edit.python_nodes import Node, Nodes, key_of, text_in
from lockstep_smt.edit.python_source import statements_in
from lockstep_smt.flow.scopes import Scope
from lockstep_smt.model import types
from lockstep_smt.model.graph import START, Agent, Graph
from lockstep_smt.model.patches import Change
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed, quoted


def propose(scope: Scope, races: Sequence[Finding]) -> Iterator[Proposal]:
    for race in races:
        channel = scope.graph.channels[race.channel or ""]
        changers = [
            agent
            for agent in scope.graph.agents
            if agent.name in race.nodes
            and any(use.channel == channel.name and use.kind in ("changes", "adds") for use in agent.accesses)
        ]
        # Other objects may hold locks or connections, which cannot be copied.
        is_data = isinstance(channel.held, types.ListOf | types.DictOf | types.SetOf)
        if race.kind == "shared-mutation" and changers and is_data and not channel.outside:
            summary = f"copy {quoted(channel.name)} in {listed([agent.name for agent in changers])}"
            change = Change("copy", summary, "other tasks of the step no longer see the change", scope.within)
            yield Proposal(change, scope, functools.partial(_copied, scope.graph, channel.name, changers))


def _copied(graph: Graph, channel: str, changers: Sequence[Agent]) -> dict[Path, bytes]:
    nodes = Nodes()
    for agent in {agent.location: agent for agent in changers}.values():
        node = nodes.of(agent)
        if not any(key_of(use) == channel for use in node.uses()):
            raise Unpatchable(f"`{agent.name}` does not take `{channel}` from its state by key")
        if not _returns(node, channel) and _is_seen_later(graph, channel, agent):
            raise Unpatchable(
                f"that would drop the change that `{agent.name}` makes to the state; copy it yourself if that change "
                "is only for the task's own use, or else return it as an update"
            )
        source, state, key = node.source, node.state, node.source.spelt(channel, node.function)
        copy = f"{source.imported('copy', 'deepcopy', node.function)}(v) if k == {key} else v"
        source.begin_with(node.function, f"{state} = {{k: {copy} for k, v in {state}.items()}}")
    return nodes.edited()


def _returns(node: Node, channel: str) -> bool:
    """Whether every way out writes the changed object back."""

    def is_it(value: cst.BaseExpression) -> bool:
        value = node.source.assigned_in(node.function, value)
        return isinstance(value, cst.Subscript) and node.is_state(value.value) and key_of(value) == channel

    def writes(value: cst.BaseExpression | None) -> bool:
        items = value.elements if isinstance(value, cst.Dict) else ()
        return any(isinstance(i, cst.DictElement) and text_in(i.key) == channel and is_it(i.value) for i in items)

    ends = isinstance(statements_in(node.function.body)[-1], cst.Return)
    return ends and all(writes(statement.value) for statement in node.returns())


def _is_seen_later(graph: Graph, channel: str, changer: Agent) -> bool:
    """By the caller, a later turn, or any node but the changer. A router on START runs before every change."""
    if graph.turns or graph.outputs is None or channel in graph.outputs:
        return True
    # After any later choice of route the changer may run again, and so see its own change.
    loops = any(agent.name != START and (agent.jumps or agent.routes) for agent in graph.agents)
    others = (agent for agent in graph.agents if agent.name not in (START, changer.name))
    return loops or any(channel in agent.sees() for agent in others)
