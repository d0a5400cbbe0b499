"""Decide each requirement of a graph."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lockstep_smt.model.errors import Undecided
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.order import Order
from lockstep_smt.model.requirements import Checked, Gate, Provenance, Requirement, Retention, Termination
from lockstep_smt.model.results import Finding
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.model.wording import listed, quoted
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.violations import violation
from lockstep_smt.requirements import monitors
from lockstep_smt.requirements.exploration import Exploration, Monitor
from lockstep_smt.requirements.losses import Losses
from lockstep_smt.requirements.rounds import Iteration, Round, Superstep
from lockstep_smt.requirements.termination import Visits, visit_monitor
from lockstep_smt.smt import terms as t


def statement_of(requirement: Requirement) -> str:
    match requirement:
        case Gate(agent, after, route):
            opened = "has run" if route is None else f"has taken the route {quoted(route)}"
            return f"{quoted(agent)} runs only after {quoted(after)} {opened}"
        case Provenance(untrusted, sinks, promoters):
            how = f"only through {listed(promoters)}" if promoters else "on no path"
            return f"data from {listed(untrusted)} reaches {listed(sinks)} {how}"
        case Retention(channel):
            return f"no write to {quoted(channel)} is lost"
    return "every loop has a budget" + (
        f", and recursion_limit {requirement.recursion_limit} suffices" if requirement.recursion_limit else ""
    )


def check(graph: Graph) -> Iterator[tuple[Checked, Finding | None]]:
    """The graph must not deadlock. A requirement is refuted only by a run on which a plain check sees it broken."""
    round_ = Superstep(Triggers(graph)) if graph.semantics == "superstep" else Iteration(Order(graph))
    for requirement in graph.requirements:
        checked = Checked(requirement, "proved", statement_of(requirement))
        try:
            yield (
                _termination(round_, requirement, checked)
                if isinstance(requirement, Termination)
                else _safety(round_, checked)
            )
        except Undecided as reason:
            message = f"it is not known whether {checked.statement}: {reason}"
            advice = "declare what the agents involved do, or state the requirement for a smaller part of the graph"
            yield replace(checked, status="unknown"), Finding("undecided", "unknown", message, help=advice)


def _monitor(round_: Round, requirement: Requirement) -> Monitor:
    if isinstance(requirement, Gate):
        return monitors.gate_monitor(round_, requirement)
    if isinstance(requirement, Provenance):
        return monitors.provenance_monitor(round_, requirement)
    assert isinstance(requirement, Retention)
    return monitors.retention_monitor(
        round_, requirement.channel, Losses(round_.graph.channels[requirement.channel]).can_lose
    )


def _safety(round_: Round, checked: Checked) -> tuple[Checked, Finding | None]:
    monitor = _monitor(round_, checked.requirement)
    exploration = Exploration(round_, monitor, certain=False)
    if (path := exploration.explore()) is None:
        exploration.certify(checked.statement)
        return checked, None
    if round_.certain is not t.TRUE:
        exploration = Exploration(round_, monitor, certain=True)
        if (path := exploration.explore()) is None:
            raise Undecided("it depends on effects that could not be inferred")
    return _refuted(round_, checked, exploration.plans(path, monitor.bad))


def _values(round_: Round, requirement: Requirement) -> Iterator[Mapping[tuple[str, str], Any]]:
    """Made-up values first. For a loss through a reducer, then values on which that reducer drops something."""
    yield {}
    if isinstance(requirement, Retention):
        name = requirement.channel
        writers = [agent.name for agent in round_.graph.agents if any(write.channel == name for write in agent.writes)]
        for first, second in Losses(round_.graph.channels[name]).telling_values():
            yield from (
                {(other, name): first if other == writer else second for other in writers} for writer in writers
            )


def _refuted(round_: Round, checked: Checked, plans: list[Any]) -> tuple[Checked, Finding]:
    requirement = checked.requirement
    for values in _values(round_, requirement):
        with contextlib.suppress(NotARun):
            shown = round_.run(plans, values)
            if (how := violation(round_.graph, requirement, shown.runs[0])) is not None:
                kind = type(requirement).__name__.lower()
                agents = (requirement.agent, requirement.after) if isinstance(requirement, Gate) else ()
                finding = Finding(
                    kind,
                    "error",
                    how,
                    getattr(requirement, "channel", None),
                    agents,
                    (f"required: {checked.statement}",),
                )
                return replace(checked, status="refuted"), replace(
                    finding, counterexample=replace(shown, requirement=requirement)
                )
    raise Undecided("a run may break it, but no values were found with which one does")


def _termination(round_: Round, rule: Termination, checked: Checked) -> tuple[Checked, Finding | None]:
    for certain in dict.fromkeys([round_.certain is not t.TRUE, False]):
        exploration = Exploration(round_, visit_monitor(round_), certain)
        exploration.explore()
        visits = Visits(exploration, rule)
        if (path := visits.unbudgeted_loop()) is None:
            most, steps, path = visits.worst_case()
            checked = replace(checked, visits=most, steps=steps, exact=round_.certain is t.TRUE)
            if rule.recursion_limit is None or steps < rule.recursion_limit:
                continue
        if not certain and round_.certain is not t.TRUE:
            raise Undecided("it depends on routes that could not be inferred")
        return _refuted(round_, checked, exploration.plans(path))
    exploration.certify(checked.statement)
    return checked, None
