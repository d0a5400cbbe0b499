"""Gates, provenance and retention as monitors of a round."""

import itertools

from lockstep_smt.checks.requirements.exploration import Monitor
from lockstep_smt.checks.requirements.losses import Losses
from lockstep_smt.checks.requirements.rounds import Occurrence, Round
from lockstep_smt.checks.requirements.structure import leading_to_sinks
from lockstep_smt.model.graph import Write
from lockstep_smt.model.requirements import Gate, Provenance
from lockstep_smt.model.templates import WriteBack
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


def provenance_monitor(round_: Round, rule: Provenance) -> Monitor:
    """An agent is exposed if it reads untrusted data, and passes it on in its opaque writes unless it is a promoter."""
    monitor, graph, writers = Monitor(), round_.graph, _writers(round_)
    relevant = leading_to_sinks(graph, rule)
    exposed = {each: t.fresh(f"exposed_{each.agent.name}", "Bool") for each in round_.occurrences}

    def leaks(each: Occurrence, opaque: bool = True) -> Term:
        if each.agent.name in rule.promoters:
            return t.FALSE
        return t.TRUE if each.agent.name in rule.untrusted else exposed[each] & t.boolean(opaque)

    def changers(name: str) -> list[Occurrence]:
        return [
            e for e in round_.occurrences if any(a.channel == name and a.kind != "inspects" for a in e.agent.accesses)
        ]

    def holds_untrusted(name: str, reader: Occurrence | None) -> Term:
        """For the reader, or else at the end of the round."""
        if name in rule.untrusted or name not in relevant:
            return t.boolean(name in rule.untrusted)
        channel = graph.channels[name]
        seen = [
            (each, write, happens & (t.TRUE if reader is None else round_.before(each, reader)))
            for each, write, happens in writers[name]
            if each is not reader
        ]
        replacing = [
            (each, term)
            for each, write, term in seen
            if (channel.is_plain or write.overwrite) and not isinstance(write.shape, WriteBack)
        ]
        held = monitor.bit(name, f"untrusted_{name}")
        kept = held & ~t.any_of(term for _, term in replacing) & t.boolean(not (channel.ephemeral and reader is None))
        written = (
            term
            & (leaks(each, write.opaque) | (held & t.boolean(isinstance(write.shape, WriteBack))))
            & ~t.any_of(later & round_.before(each, other) for other, later in replacing if other is not each)
            for each, write, term in seen
        )
        # The tasks of a step share the object, so they can see a change in place at once.
        changed = (each.runs & leaks(each) for each in changers(name) if each is not reader)
        return t.any_of([kept, *written, *changed])

    for each in round_.occurrences:
        sources = [holds_untrusted(name, each) for name in each.agent.sees()]
        sources += [monitor.bit(("sent", each.agent.name), f"untrusted_send_{each.agent.name}")] if each.copy else []
        monitor.facts.append(t.equal(exposed[each], each.runs & t.any_of(sources)))
    for name in (name for name in graph.channels if name in relevant and name not in rule.untrusted):
        monitor.set(name, holds_untrusted(name, None))
    for target in dict.fromkeys(each.agent.name for each in round_.occurrences if each.copy):
        sends = (term & leaks(each) for each in round_.occurrences for name, term in each.sends if name == target)
        monitor.set(("sent", target), t.any_of(sends))
    into_agents = (exposed[each] for each in round_.occurrences if each.agent.name in rule.sinks)
    into_channels = (term & leaks(e, w.opaque) for name in rule.sinks for e, w, term in writers.get(name, ()))
    in_place = (each.runs & leaks(each) for name in rule.sinks for each in changers(name))
    monitor.bad = t.any_of([*into_agents, *into_channels, *in_place])
    return monitor


def retention_monitor(round_: Round, name: str) -> Monitor:
    monitor, writers, losses = Monitor(), _writers(round_)[name], Losses(round_.graph.channels[name])
    distinct = list({(each.number, id(write)): write for each, write, _ in writers}.items())
    bad = []
    for key, earlier in distinct:
        if later := [happens for _, write, happens in writers if losses.can_lose(earlier, write, False)]:
            written = monitor.bit(key, f"{name}_written")
            monitor.set(
                key, written | t.any_of(term for each, write, term in writers if (each.number, id(write)) == key)
            )
            bad.append(written & t.any_of(later))
    for (one, earlier, first), (other, write, second) in itertools.permutations(writers, 2):
        if losses.can_lose(earlier, write, round_.graph.semantics == "superstep"):
            bad.append(first & second & (t.TRUE if one is other else ~round_.before(other, one)))
    monitor.plainly_bad = t.any_of(bad)
    bad += [happens for _, write, happens in writers if losses.loses_itself(write)]
    if round_.graph.channels[name].ephemeral:
        bad += [happens for _, _, happens in writers]
    bad += [e.runs for e in round_.occurrences for a in e.agent.accesses if a.channel == name and a.kind == "changes"]
    monitor.bad = t.any_of(bad)
    return monitor
