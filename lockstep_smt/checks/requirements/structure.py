"""Proofs from the wiring alone. They take linear time, and settle most requirements of large graphs."""

from lockstep_smt.flow import dag
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.requirements import Gate, Provenance


def dominated(triggers: Triggers, gate: Gate) -> bool:
    """Under superstep, whether every chain of causes that starts the gated agent passes the gate.

    A task that runs while the gate is shut has causes that ran before it, so they did not open the gate either.
    """
    graph, opener = triggers.graph, triggers.index[gate.after]
    waiting = [set(sources) for sources, _ in triggers.barriers]
    arrivals: dict[int, list[int]] = {}
    for place, sources in enumerate(waiting):
        for source in sources:
            arrivals.setdefault(source, []).append(place)
    reached, pending = set[int](), list(triggers.entry)
    while pending:
        if (number := pending.pop()) in reached:
            continue
        reached.add(number)
        if number == opener and gate.route is None:
            continue
        targets = [jump.target for jump in triggers.jumps[number]]
        if number == opener:
            agent = graph.agents[number]
            if gate.route is not None and gate.route in agent.routes:
                for target in agent.routes[gate.route]:
                    targets.remove(target)
            elif gate.route is not None and agent.completes is True:
                deciding = triggers.deciding(number, gate.route)
                targets = [target for place, target in enumerate(targets) if place not in deciding]
        pending += [triggers.index[target] for target in targets]
        for place in arrivals.get(number, ()):
            waiting[place].discard(number)
            if not waiting[place]:
                pending.append(triggers.barriers[place][1])
    return triggers.index[gate.agent] not in reached


def leading_to_sinks(graph: Graph, rule: Provenance) -> set[str]:
    """The channels and agents that can carry data to a sink without passing a promoter, and the sinks."""
    names = [*(agent.name for agent in graph.agents), *graph.channels]
    agents = {agent.name: place for place, agent in enumerate(graph.agents)}
    channels = {name: place for place, name in enumerate(graph.channels, len(agents))}
    sources: list[list[int]] = [[] for _ in names]
    for place, agent in enumerate(graph.agents):
        sources[place] += [channels[name] for name in agent.sees()]
        if agent.name not in rule.promoters:
            changed = [*(w.channel for w in agent.writes), *(a.channel for a in agent.accesses if a.kind != "inspects")]
            for target in (*(channels[name] for name in changed), *(agents[j.target] for j in agent.jumps if j.send)):
                sources[target].append(place)
    sinks = (places[name] for places in (agents, channels) for name in rule.sinks if name in places)
    return {names[place] for place in dag.closure(sources, sinks)}
