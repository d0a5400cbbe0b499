"""Put the certificate together from the scenarios of a graph."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.checks.certificate.performance import performance_of
from lockstep_smt.checks.certificate.risk import risk_of
from lockstep_smt.checks.certificate.safety import safety_of
from lockstep_smt.checks.certificate.scenarios import MOST_PATHS, Scenario, interleaving_scenarios, superstep_scenarios
from lockstep_smt.flow.order import Order
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.model.certificate import Certificate, Performance, Risk, RoutePath
from lockstep_smt.model.conditions import Test, atoms
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding, Result

_ONE_STATE = Risk(1, 1, 0.0)
_UNCOUNTED = Risk(1, None, 0.0, (), "a task can decide on a value that varies")
_AGENTS_ON_ALL_PATHS = 100_000


def _scenarios(graph: Graph, result: Result) -> tuple[list[Scenario], bool]:
    routes = result.counterexample.runs[0].routes if result.counterexample else {}
    source: Iterator[Scenario]
    source = (
        superstep_scenarios(Triggers(graph))
        if graph.semantics == "superstep"
        else interleaving_scenarios(Order(graph), routes)
    )
    limit = max(min(MOST_PATHS, _AGENTS_ON_ALL_PATHS // max(len(graph.agents), 1)), 1)
    found = list(itertools.islice(source, limit + 1))
    return found[:limit], len(found) <= limit


def _slowest(performances: list[Performance]) -> Performance | None:
    return max(performances, key=lambda one: one.critical_path_cost, default=None)


def _is_about_a_requirement(finding: Finding) -> bool:
    return finding.counterexample is not None and finding.counterexample.requirement is not None


def _not_counted(graph: Graph, result: Result, all_paths: bool) -> str | None:
    """Why the scenarios may not hold every end state."""
    errors = [f for f in result.findings if f.severity != "warning" and not _is_about_a_requirement(f)]
    if graph.widening is not None:
        return f"{graph.widening.framework} can also interleave the agents' own steps, which is not counted"
    if not all_paths:
        return "there are more routes than are listed"
    if graph.semantics == "interleaving":
        events = Events(Order(graph))
        misled = {observer for _, observer in Races(events).unstable}.intersection(events.routers)
        return "a router can read different values, so the routes themselves vary" if misled else None
    if any(f.within or f.severity == "unknown" or f.kind == "shared-mutation" for f in errors):
        return "races inside subgraphs, changes in place and unknown effects are not counted"
    raced = {finding.channel for finding in errors}
    if any(raced.intersection([*agent.key_order_reads, *agent.nested_order_reads]) for agent in graph.agents):
        return "the orders of a dict's keys are not counted"
    if graph.turns or any(agent.pauses_before or agent.pauses_after for agent in graph.agents):
        return "the states at a pause and on later turns are not counted"
    if any(raced.intersection(agent.decides_on or ()) for agent in graph.agents):
        return "a task can decide on a value that varies"
    if any(
        raced.intersection(agent.reads) and agent.conditions().count(True) < len(agent.conditions())
        for agent in graph.agents
    ):
        return "a task can decide on a value that varies"
    if any(raced.intersection(a.reads) and any(w.opaque for w in a.writes) for a in graph.agents) and any(
        not (each.is_word and each.lossless) for each in (graph.channels[name].builtin for name in raced if name)
    ):
        return "a later task can keep a difference that the channel itself loses" if _rewritten(graph, result) else None
    return None


def _tests_a_race(graph: Graph, races: list[Finding]) -> bool:
    tests = (atom for agent in graph.agents for when in agent.conditions() for atom in atoms(when))
    tested = {atom.channel for atom in tests if isinstance(atom, Test) and atom.op != "present"}
    return any(finding.channel in tested for finding in races)


def _rewritten(graph: Graph, result: Result) -> bool:
    """Whether a raced channel has writers besides those that race."""
    racers = {(f.channel, name) for f in result.findings for name in f.agents}
    raced = {channel for channel, _ in racers}
    return any(w.channel in raced and (w.channel, a.name) not in racers for a in graph.agents for w in a.writes)


def _merged(paths: list[RoutePath]) -> tuple[RoutePath, ...]:
    """Scenarios that differ only in what is written are one path, which is shown at its worst."""
    alike: dict[object, list[RoutePath]] = {}
    for path in paths:
        alike.setdefault((tuple(path.routes.items()), path.agents), []).append(path)
    merged = []
    for group in alike.values():
        racing = tuple(dict.fromkeys(name for path in group for name in path.racing))
        merged.append(replace(group[0], racing=racing, risk=_worst([path.risk for path in group])))
    return tuple(merged)


def _worst(risks: list[Risk]) -> Risk:
    risk, uppers = max(risks, key=lambda risk: (risk.bits, risk.reachable_states)), [risk.at_most for risk in risks]
    at_most = None if None in uppers else max(filter(None, uppers))
    why = next((risk.why_inexact for risk in risks if risk.why_inexact), None)
    return replace(risk, at_most=at_most, why_inexact=None if at_most == risk.reachable_states else why)


def certificate_of(graph: Graph, result: Result, fixed: Graph | None) -> Certificate:
    """`fixed` is the graph with the result's fix applied, if it has one."""
    iterates = bool(Triggers(graph).looping if graph.semantics == "superstep" else Order(graph).control.loops)
    iterates |= graph.widening is not None and graph.widening.iterates
    if result.verdict == "deadlock":
        return Certificate(iterates, None, None, None, safety_of(graph))
    scenarios, all_paths = _scenarios(graph, result)
    paths, races = [], [f for f in result.findings if f.severity == "error" and not _is_about_a_requirement(f)]
    for scenario in scenarios:
        risk = _ONE_STATE if result.verdict == "confluent" else risk_of(scenario)
        running = tuple(
            dict.fromkeys(scenario.names[a.name] for a in scenario.graph.agents if a.name in scenario.names)
        )
        varying = {name for group in risk.groups for name in group.channels}
        racing = dict.fromkeys(
            f.channel for f in races if f.channel and (f.channel in varying or set(f.agents) <= set(running))
        )
        paths.append(RoutePath(scenario.routes, running, tuple(racing), risk, performance_of(scenario)))
    risk = _worst([path.risk for path in paths] or [_ONE_STATE])
    if _tests_a_race(graph, races):
        # A scenario answers a test alike in every order, so the states that it counts may not all be reached.
        risk, paths = _UNCOUNTED, [replace(path, risk=_UNCOUNTED) if path.racing else path for path in paths]
    if result.verdict != "confluent" and (why := _not_counted(graph, result, all_paths)):
        risk = replace(risk, at_most=None, why_inexact=why)
        if all_paths:
            paths = [replace(p, risk=replace(p.risk, at_most=None, why_inexact=why)) if p.racing else p for p in paths]
    runs = result.counterexample.runs if result.counterexample else None
    if runs and risk.reachable_states == 1 and not runs[0].error and runs[0].end_state != runs[1].end_state:
        why = risk.why_inexact or "the counterexample has end states that the count misses"
        risk = replace(
            risk, reachable_states=2, bits=1.0, at_most=None if risk.exact else risk.at_most, why_inexact=why
        )
        risk = replace(risk, why_inexact=None) if risk.exact else risk
    after = _slowest([performance_of(scenario) for scenario in _scenarios(fixed, result)[0]]) if fixed else None
    return Certificate(
        iterates,
        risk,
        _slowest([path.performance for path in paths]),
        after,
        safety_of(graph),
        _merged(paths),
        all_paths,
    )
