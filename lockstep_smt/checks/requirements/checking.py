"""Decide each requirement of a graph."""

import contextlib
import functools
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from lockstep_smt.checks.requirements import monitors
from lockstep_smt.checks.requirements.exploration import Exploration, Monitor
from lockstep_smt.checks.requirements.losses import Losses, Values
from lockstep_smt.checks.requirements.rounds import Iteration, Round, Superstep
from lockstep_smt.checks.requirements.structure import dominated, leading_to_sinks
from lockstep_smt.checks.requirements.termination import Visits, visit_monitor
from lockstep_smt.flow.order import Order
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import UNREAD, Graph
from lockstep_smt.model.requirements import (
    Checked,
    Gate,
    Provenance,
    Requirement,
    Retention,
    Termination,
    kind_of,
    statement_of,
)
from lockstep_smt.model.results import Finding
from lockstep_smt.replay.folds import ReducerFailed
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.violations import violation
from lockstep_smt.smt import terms as t
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

_Outcome = tuple[Checked, Finding | None]
_ADVICE = {
    "gate": "remove the edge or route that goes round the gate",
    "provenance": "pass the data through a promoter, or stop one agent on this chain from reading it",
    "retention": "give each writer a channel or key of its own, or use a reducer that keeps every write",
    "termination": "give an agent of each loop a budget under `termination`, and allow the steps that the budgets need",
}


def _round_of(graph: Graph) -> Round:
    return Superstep(Triggers(graph)) if graph.semantics == "superstep" else Iteration(Order(graph))


def check(graph: Graph) -> Iterator[_Outcome]:
    """The graph must not deadlock. A requirement is refuted only by a run on which a plain check sees it broken."""
    round_ = functools.cache(lambda: _round_of(graph))
    for requirement in graph.requirements:
        checked = Checked(requirement, "proved", statement_of(requirement))
        try:
            if _holds_by_wiring(graph, requirement):
                yield checked, None
            else:
                outcome = _outcome(round_(), checked)
                if graph.turns and outcome[0].status == "proved":
                    outcome = _on_later_turns(graph, checked)
                if isinstance(requirement, Retention) and outcome[0].status == "proved":
                    _retained_inside(graph, checked, requirement.channel)
                yield outcome
        except Undecided as reason:
            message = f"it is not known whether {checked.statement}: {reason}"
            advice = "declare what the agents involved do, or state the requirement for a smaller part of the graph"
            yield replace(checked, status="unknown"), Finding("undecided", "unknown", message, help=advice)


def _outcome(round_: Round, checked: Checked) -> _Outcome:
    rule = checked.requirement
    return _termination(round_, rule, checked) if isinstance(rule, Termination) else _safety(round_, checked)


def _every_turn(graph: Graph, requirement: Requirement) -> Round:
    """Untrusted data stays in a thread. The other requirements are about each turn by itself."""
    if not graph.turns:
        return _round_of(graph)
    return Superstep(Triggers(graph), "thread" if isinstance(requirement, Provenance) else "any")


def _on_later_turns(graph: Graph, checked: Checked) -> _Outcome:
    with contextlib.suppress(Undecided):
        if (outcome := _outcome(_every_turn(graph, checked.requirement), checked))[0].status == "proved":
            return outcome
    raise Undecided("it holds on the first turn of a thread, but a later one starts from what that left")


def may_break(graph: Graph, requirement: Provenance) -> bool:
    """False only if the requirement is proved. No run is sought."""
    try:
        monitor = monitors.provenance_monitor(round_ := _every_turn(graph, requirement), requirement)
        return monitor.bad is not t.FALSE and Exploration(round_, monitor, certain=False).explore() is not None
    except Undecided:
        return True


def _holds_by_wiring(graph: Graph, requirement: Requirement) -> bool:
    if isinstance(requirement, Gate):
        # An arrival that an earlier turn left can stand in for the gate.
        return (
            graph.semantics == "superstep"
            and dominated(triggers := Triggers(graph), requirement)
            and not (graph.turns and triggers.barriers)
        )
    return isinstance(requirement, Provenance) and leading_to_sinks(graph, requirement).isdisjoint(
        requirement.untrusted
    )


def _monitor(round_: Round, requirement: Requirement) -> Monitor:
    if isinstance(requirement, Gate):
        return monitors.gate_monitor(round_, requirement)
    if isinstance(requirement, Provenance):
        return monitors.provenance_monitor(round_, requirement)
    assert isinstance(requirement, Retention)
    return monitors.retention_monitor(round_, requirement.channel)


def _safety(round_: Round, checked: Checked) -> _Outcome:
    monitor = _monitor(round_, checked.requirement)
    if monitor.bad is t.FALSE:
        return checked, None
    exploration = Exploration(round_, monitor, certain=False)
    if (path := exploration.explore()) is None:
        exploration.certify(checked.statement)
        return checked, None
    if round_.certain is not t.TRUE:
        exploration = Exploration(round_, monitor, certain=True)
        if (path := exploration.explore()) is None:
            raise Undecided("it depends on effects that could not be inferred")
    try:
        return _refuted(round_, checked, exploration.plans(path, monitor.bad))
    except Undecided:
        if monitor.plainly_bad is None:
            raise
        exploration = Exploration(round_, replace(monitor, bad=monitor.plainly_bad), certain=True)
        if (path := exploration.explore()) is None:
            raise
        return _refuted(round_, checked, exploration.plans(path, monitor.plainly_bad))


def _values(graph: Graph, requirement: Requirement) -> Iterator[Mapping[str, Values]]:
    """Made-up values first. For a loss, then values on which the channel's reducer drops something."""
    yield {}
    if isinstance(requirement, Retention):
        name = requirement.channel
        writes = [write for agent in graph.agents for write in agent.writes if write.channel == name]
        yield from ({name: values} for values in Losses(graph.channels[name]).telling_values(writes))


def _refuted(round_: Round, checked: Checked, plans: list[Any]) -> _Outcome:
    requirement, kind = checked.requirement, kind_of(checked.requirement)
    for values in _values(round_.graph, requirement):
        # Made-up values may not suit a user's reducer, or what a write-back adds them to.
        with contextlib.suppress(NotARun, ReducerFailed, TypeError):
            shown = round_.run(plans, values)
            if (how := violation(round_.graph, requirement, shown.runs[0])) is not None:
                agents = (requirement.agent, requirement.after) if isinstance(requirement, Gate) else ()
                channel = requirement.channel if isinstance(requirement, Retention) else None
                notes = (f"required: {checked.statement}",)
                run = replace(shown, requirement=requirement)
                finding = Finding(kind, "error", how, channel, agents, notes, _ADVICE[kind], counterexample=run)
                return replace(checked, status="refuted"), finding
    raise Undecided("a run may break it, but no values were found with which one does")


def _termination(round_: Round, rule: Termination, checked: Checked) -> _Outcome:
    """Runs with no guessed effect come first, since only they can refute it."""
    doubtful = round_.certain is not t.TRUE
    for certain in dict.fromkeys([doubtful, False]):
        exploration = Exploration(round_, visit_monitor(round_), certain)
        exploration.explore()
        visits = Visits(exploration, rule)
        if (path := visits.unbudgeted_loop()) is None:
            if (worst := visits.worst_case()) is None:
                if certain:
                    continue
                raise Undecided("no run can finish within the budgets")
            most, steps, path = worst
            checked = replace(checked, visits=most, steps=steps, exact=not doubtful)
            if rule.recursion_limit is None or steps < rule.recursion_limit:
                continue
        if doubtful and not certain:
            raise Undecided("it depends on routes that could not be inferred")
        return _refuted(round_, checked, exploration.plans(path))
    exploration.certify(checked.statement)
    return _with_subgraphs(round_.graph, rule, checked), None


def _retained_inside(graph: Graph, checked: Checked, name: str) -> None:
    """Raises Undecided unless the subgraphs that write the channel lose no write of their own to it."""
    for agent in (agent for agent in graph.agents if any(write.channel == name for write in agent.writes)):
        for inner in (inner for inner in agent.inner if name in inner.channels):
            if (finding := _safety(_every_turn(inner, checked.requirement), checked)[1]) is not None:
                raise Undecided(f"in the subgraph that {quoted(agent.name)} runs, {finding.message}")
            _retained_inside(inner, checked, name)


def _with_subgraphs(graph: Graph, rule: Termination, checked: Checked) -> Checked:
    """A subgraph counts its own steps, against the same limit."""
    for agent in graph.agents:
        for inner in (inner for inner in agent.inner if inner.agents):
            if inner.name == UNREAD:
                raise Undecided(f"{quoted(agent.name)} may run a graph that could not be read")
            within, finding = _termination(_every_turn(inner, rule), rule, Checked(rule, "proved", checked.statement))
            if finding is not None:
                raise Undecided(f"in the subgraph that {quoted(agent.name)} runs, {finding.message}")
            steps = max(checked.steps or 0, within.steps or 0)
            checked = replace(checked, steps=steps, exact=checked.exact and within.exact)
    return checked
