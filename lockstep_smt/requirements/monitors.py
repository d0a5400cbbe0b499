"""Gates, provenance and retention as monitors of a round."""

import itertools
from collections.abc import Callable

from lockstep_smt.model import dag
from lockstep_smt.model.graph import Write
from lockstep_smt.model.requirements import Gate, Provenance
from lockstep_smt.requirements.exploration import Monitor
from lockstep_smt.requirements.rounds import Occurrence, Round
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term


def gate_monitor(round_: Round, gate: Gate) -> Monitor:
    monitor = Monitor()
    opened = monitor.bit("opened", "gate_opened")
    openers = [
        (each, each.runs if gate.route is None else each.takes.get(gate.route, t.FALSE))
        for each in round_.occurrences
        if each.agent.name == gate.after
    ]
    monitor.set("opened", opened | t.any_of(opens for _, opens in openers))
    monitor.bad = t.any_of(
        each.runs
        & ~opened
        & ~t.any_of(opens & round_.before(opener, each) for opener, opens in openers if opener is not each)
        for each in round_.occurrences
        if each.agent.name == gate.agent
    )
    return monitor


def _writers(round_: Round) -> dict[str, list[tuple[Occurrence, Write, Term]]]:
    writers: dict[str, list[tuple[Occurrence, Write, Term]]] = {name: [] for name in round_.graph.channels}
    for each in round_.occurrences:
        for write, happens in each.writes:
            writers[write.channel].append((each, write, happens))
    return writers


def _leading_to_sinks(round_: Round, rule: Provenance) -> set[str]:
    """The channels that can carry data to a sink. Only these need a bit of state."""
    graph = round_.graph
    agents = {agent.name: place for place, agent in enumerate(graph.agents)}
    channels = {name: place for place, name in enumerate(graph.channels, len(agents))}
    sources: list[list[int]] = [[] for _ in range(len(agents) + len(channels))]
    for agent in graph.agents:
        sources[agents[agent.name]] += [channels[name] for name in agent.reads]
        for write in agent.writes:
            sources[channels[write.channel]].append(agents[agent.name])
        for jump in agent.jumps:
            sources[agents[jump.target]] += [agents[agent.name]] * bool(jump.send)
    reached = dag.closure(
        sources, (places[name] for places in (agents, channels) for name in rule.sinks if name in places)
    )
    return {name for name, place in channels.items() if place in reached}


def provenance_monitor(round_: Round, rule: Provenance) -> Monitor:
    """An agent is exposed if it reads untrusted data, and passes it on in its opaque writes unless it is a promoter."""
    monitor, graph, writers = Monitor(), round_.graph, _writers(round_)
    relevant = _leading_to_sinks(round_, rule)
    exposed = {each: t.fresh(f"exposed_{each.agent.name}", "Bool") for each in round_.occurrences}

    def leaks(each: Occurrence, opaque: bool = True) -> Term:
        if each.agent.name in rule.promoters:
            return t.FALSE
        return t.TRUE if each.agent.name in rule.untrusted else exposed[each] & t.boolean(opaque)

    def changers(name: str) -> list[Occurrence]:
        return [
            e for e in round_.occurrences if any(a.channel == name and a.kind != "inspects" for a in e.agent.accesses)
        ]

    def holds_untrusted(name: str, seen_by: Callable[[Occurrence], Term]) -> Term:
        if name in rule.untrusted or name not in relevant:
            return t.boolean(name in rule.untrusted)
        seen = [(each, write, happens & seen_by(each)) for each, write, happens in writers[name]]
        replacing = [
            (each, term) for each, write, term in seen if graph.channels[name].reducer == "last" or write.overwrite
        ]
        kept = monitor.bit(name, f"untrusted_{name}") & ~t.any_of(term for _, term in replacing)
        return (
            kept
            | t.any_of(
                term
                & leaks(each, write.opaque)
                & ~t.any_of(later & round_.before(each, other) for other, later in replacing if other is not each)
                for each, write, term in seen
            )
            | t.any_of(each.runs & leaks(each) & seen_by(each) for each in changers(name))
        )

    for each in round_.occurrences:
        sources = [
            holds_untrusted(name, lambda writer: t.FALSE if writer is each else round_.before(writer, each))  # noqa: B023
            for name in each.agent.reads
        ]
        sources += [monitor.bit(("sent", each.agent.name), f"untrusted_send_{each.agent.name}")] if each.copy else []
        monitor.facts.append(t.equal(exposed[each], each.runs & t.any_of(sources)))
    for name in (name for name in graph.channels if name in relevant and name not in rule.untrusted):
        monitor.set(name, holds_untrusted(name, lambda _: t.TRUE))
    for target in dict.fromkeys(each.agent.name for each in round_.occurrences if each.copy):
        sends = (term & leaks(each) for each in round_.occurrences for name, term in each.sends if name == target)
        monitor.set(("sent", target), t.any_of(sends))
    into_agents = (exposed[each] for each in round_.occurrences if each.agent.name in rule.sinks)
    into_channels = (term & leaks(e, w.opaque) for name in rule.sinks for e, w, term in writers.get(name, ()))
    in_place = (each.runs & leaks(each) for name in rule.sinks for each in changers(name))
    monitor.bad = t.any_of([*into_agents, *into_channels, *in_place])
    return monitor


def retention_monitor(round_: Round, name: str, can_lose: Callable[[Write | None, Write], bool]) -> Monitor:
    """`can_lose(earlier, later)` says whether the later write can drop the earlier, or itself if there is none."""
    monitor, writers = Monitor(), _writers(round_)[name]
    distinct = list({(each.number, id(write)): write for each, write, _ in writers}.items())
    bad = [happens for _, write, happens in writers if can_lose(None, write)]
    for key, earlier in distinct:
        if later := [happens for _, write, happens in writers if can_lose(earlier, write)]:
            written = monitor.bit(key, f"{name}_written")
            monitor.set(
                key, written | t.any_of(term for each, write, term in writers if (each.number, id(write)) == key)
            )
            bad.append(written & t.any_of(later))
    for (one, earlier, first), (other, write, second) in itertools.permutations(writers, 2):
        if can_lose(earlier, write):
            bad.append(first & second & (t.TRUE if one is other else ~round_.before(other, one)))
    if round_.graph.channels[name].ephemeral:
        bad += [happens for _, _, happens in writers]
    bad += [e.runs for e in round_.occurrences for a in e.agent.accesses if a.channel == name and a.kind == "changes"]
    monitor.bad = t.any_of(bad)
    return monitor
