"""Infer the graph of a LangGraph wiring."""

import functools
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from lockstep_smt.frontends.langgraph import adapter
from lockstep_smt.frontends.langgraph.wiring import Declaration, Node, Schema, Wiring
from lockstep_smt.inference.budgets import TOO_LONG
from lockstep_smt.inference.escapes import unless_volatile
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.sharing import linked_changes, links_of, objects_in
from lockstep_smt.inference.states import Payload
from lockstep_smt.inference.subgraphs import Inferred, unprovable
from lockstep_smt.inference.tasks import Context, Task
from lockstep_smt.inference.unknowns import derived
from lockstep_smt.inference.volatility import Volatile
from lockstep_smt.model.conditions import Doubt, atoms
from lockstep_smt.model.errors import InputError, Undecided
from lockstep_smt.model.graph import START, Agent, Channel, Graph
from lockstep_smt.model.types import ANY
from lockstep_smt.model.values import freeze, sample, to_source
from lockstep_smt.replay.folds import guarded_call

_MOST_PASSES = 4
ASSUMPTIONS = (
    "nodes affect each other only through the graph's state, and values have the types that are declared for them",
    "library calls do not change the objects given to them, and the messages that they return are new",
    "globals and attributes that no node changes keep the values that they had when the graph was loaded",
    "looking a value up, comparing it or iterating over it changes nothing, and reducers are given unshared objects",
)
UNREAD_TOOLS = "a tool whose result could not be inferred returns a Command only if its annotation says so"
GUESSED_ROUTES = "a node whose result could not be inferred goes only where its edges and annotations say"


def infer(wiring: Wiring, declarations: Mapping[str, Declaration]) -> Graph:
    return traced(wiring, declarations, NodeMachine)[0][0]


def traced(
    wiring: Wiring, declarations: Mapping[str, Declaration], machine: type[NodeMachine]
) -> list[tuple[Graph, Mapping[str, Task]]]:
    """The graph and then its subgraphs, each with the tasks that it was inferred from.

    Once a node is seen to change something outside the state, all are inferred again if any relied on it.
    """
    volatile = Volatile()
    while True:
        inference = _Inference(declarations, volatile, machine)
        inference.graph_of(wiring)
        if not volatile.touches(inference.relied):
            return inference.traces[::-1]


def _no_update(state: Any) -> None:
    return None


def _changes_in_place(channel: Channel) -> bool:
    try:
        held, update = sample(channel.held, 1, "a"), sample(channel.written, 2, "b")
        before = to_source(held)
        return (
            channel.function is not None
            and bool(guarded_call(channel.function, held, update) is held)
            and to_source(held) != before
        )
    except Exception:
        return False


def _with_distinct_values(agents: Iterable[Agent]) -> set[str]:
    """The channels that are written only known dicts, in which no value stands under two keys."""
    keys: dict[tuple[str, Hashable], Hashable] = {}
    distinct: dict[str, bool] = {}
    for write in (write for agent in agents for write in agent.writes):
        entries = write.value.items() if isinstance(write.value, dict) else None
        alone = entries is not None and all(keys.setdefault((write.channel, freeze(v)), k) == k for k, v in entries)
        distinct[write.channel] = distinct.get(write.channel, True) and alone
    return {name for name, holds in distinct.items() if holds}


class _Inference:
    def __init__(self, declarations: Mapping[str, Declaration], volatile: Volatile, machine: type[NodeMachine]) -> None:
        self._declarations, self._volatile, self._machine = declarations, volatile, machine
        self.traces: list[tuple[Graph, Mapping[str, Task]]] = []
        self.relied: set[int | str] = set()
        self._done: dict[int, tuple[Any, Inferred]] = {}

    def graph_of(self, source: Any) -> Inferred:
        if id(source) not in self._done:
            # A graph that invokes itself is checked once, as the outer one.
            self._done[id(source)] = source, Inferred(Graph((), {}, semantics="superstep"))
            self._done[id(source)] = source, self._read(source)
        return self._done[id(source)][1]

    def _read(self, source: Any) -> Inferred:
        try:
            wiring = source if isinstance(source, Wiring) else adapter.wiring_of(source)
        except (InputError, Undecided) as refusal:
            return Inferred(unprovable(f"it runs a graph that cannot be read ({refusal})", None))
        return self._infer(wiring)

    def _infer(self, wiring: Wiring) -> Inferred:
        in_place = functools.cache(lambda name: name in wiring.channels and _changes_in_place(wiring.channels[name]))
        context = Context(wiring, self._declarations, self._volatile, self.graph_of, in_place, self._machine)
        nodes = dict(wiring.nodes)
        needs_start = START in wiring.routers or any(START in sources for sources, _ in wiring.barriers)
        if needs_start:
            nodes = {START: Node(START, _no_update, Schema(())), **nodes}
        tasks, agents = _tasks(context, nodes)
        self.relied.update(*(task.vm.relied for task in tasks.values()))
        plain = [name for name, channel in wiring.channels.items() if channel.reducer == "last"]
        links = {link for task in tasks.values() for link in links_of(task.effects.written, plain)}
        never_tie = _with_distinct_values(agents.values())
        for name, task in tasks.items():
            agents[name] = replace(agents[name], key_order_reads=task.key_order_reads(never_tie))
            changes = [(access, deep) for access, deep in task.object_accesses() if access.kind != "inspects"]
            agents[name] = replace(
                agents[name], accesses=(*agents[name].accesses, *linked_changes(name, changes, links))
            )
        changed = {
            access.channel for agent in agents.values() for access in agent.accesses if access.kind != "inspects"
        }
        for task in tasks.values():
            # A global that is put in the state changes with it.
            stored = (ref for name, value in task.effects.written if name in changed for ref in objects_in(value))
            for ref in (ref for ref in stored if ref.read_only):
                task.vm.forget(ref)
        channels = {
            name: unless_volatile(channel, self._volatile) if channel.function else channel
            for name, channel in wiring.channels.items()
        }
        barriers: dict[str, list[tuple[str, ...]]] = {}
        for sources, target in wiring.barriers:
            barriers.setdefault(target, []).append(sources)
        for name, (first, *others) in barriers.items():
            agents[name] = replace(agents[name], after=first, barriers=tuple(others))
        assumptions = [
            *ASSUMPTIONS,
            *(GUESSED_ROUTES for task in tasks.values() if task.effects.guessed_routes),
            *(UNREAD_TOOLS for task in tasks.values() if task.effects.unread_tools),
            *(text for agent in agents.values() for inner in agent.inner for text in inner.assumptions),
        ]
        graph = Graph(
            tuple(agents.values()),
            channels,
            tuple(edge for edge in wiring.edges if needs_start or edge[0] != START),
            name=wiring.name,
            semantics="superstep",
            dependencies="explicit",
            entry=(START,) if needs_start else tuple(target for source, target in wiring.edges if source == START),
            edge_locations=wiring.edge_locations,
            assumptions=tuple(dict.fromkeys(assumptions)),
        )
        self.traces.append((graph, tasks))
        return Inferred(graph, tuple(command for task in tasks.values() for command in task.effects.for_parent))


def _tasks(context: Context, nodes: Mapping[str, Node]) -> tuple[dict[str, Task], dict[str, Agent]]:
    """A node that is sent tasks is inferred again on their payloads, which may reveal further Sends."""
    tasks: dict[str, Task] = {}
    agents: dict[str, Agent] = {}
    inputs: dict[str, object] = {}
    for _ in range(_MOST_PASSES + len(nodes)):
        payloads: dict[str, list[Payload]] = {name: [] for name in nodes}
        for target, payload in (sent for task in tasks.values() for sent in task.effects.payloads()):
            payloads.setdefault(target, []).append(payload)
        triggered = {target for _, target in (*context.wiring.edges, *context.wiring.barriers)}
        triggered.update(jump.target for agent in agents.values() for jump in agent.jumps if jump.send is None)
        wanted = {name: payloads[name] and (_reach(payloads[name]), name in triggered) for name in nodes}
        stale = [name for name in nodes if inputs.get(name) != wanted[name]]
        if not stale:
            break
        for name in stale:
            tasks[name], agents[name] = _task(context, nodes[name], payloads[name], name in triggered)
            inputs[name] = wanted[name]
    return tasks, agents


def _task(context: Context, node: Node, payloads: list[Payload], triggered: bool) -> tuple[Task, Agent]:
    thrifty = True
    while True:
        task = Task(context, node, payloads, triggered, thrifty)
        agent = task.agent()
        if thrifty and _needs_a_skipped_helper(agent):
            thrifty = False
        elif not context.volatile.touches(task.vm.relied):
            return task, agent


def _needs_a_skipped_helper(agent: Agent) -> bool:
    conditions = [*(write.when for write in agent.writes), *(jump.when for jump in agent.jumps)]
    return any(isinstance(atom, Doubt) and TOO_LONG in atom.reason for when in conditions for atom in atoms(when))


def _reach(payloads: list[Payload]) -> object:
    """Enough of the payloads to tell that inferring their senders again has changed them."""
    return len(payloads), frozenset(derived(ANY, *(payload.value for payload in payloads)).aliases)
