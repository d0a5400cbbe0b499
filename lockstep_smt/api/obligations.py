"""Gather the queries that a graph's result rests on, each under the claim that it supports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.confluence import justification, superstep_justification
from lockstep_smt.confluence.interleaving.decide import find_divergence
from lockstep_smt.confluence.justification import Unjustified
from lockstep_smt.confluence.superstep.any_scheduler import for_any_scheduler
from lockstep_smt.confluence.superstep.decide import findings_of
from lockstep_smt.model.certificate import Obligation
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.order import Order
from lockstep_smt.model.results import Finding, Fix, Result, Verdict
from lockstep_smt.model.rewiring import edges_of, with_edges, without
from lockstep_smt.repair.justification import justify_size
from lockstep_smt.smt.smtlib import obligations_of
from lockstep_smt.smt.solver import Query, logged

_BUG = "this is a bug in lockstep-smt; report it with the output of `lockstep-smt export` for this target"


def with_obligations(
    graph: Graph, result: Result, of_verdict: Sequence[Query], of_requirements: Sequence[Query], any_scheduler: bool
) -> Result:
    """The queries are those logged on the way to the result. If a further one contradicts it, it becomes unknown."""
    try:
        found = [*_verdict(graph, result, of_verdict, any_scheduler), *(_fix(graph, result.fix) if result.fix else ())]
    except Unjustified as question:
        message = f"the prover contradicts itself on the question: {question}"
        doubt = Finding("undecided", "unknown", message, help=_BUG)
        # A divergence was run, so it stands even if its fix does not.
        verdict: Verdict = "divergent" if result.verdict == "divergent" else "unknown"
        return replace(result, verdict=verdict, findings=(*result.findings, doubt), fix=None, assumptions=())
    if any(checked.status == "proved" for checked in result.requirements):
        found += obligations_of("requirement", _unsatisfiable(of_requirements))
    return replace(result, obligations=tuple(dict.fromkeys(found)))


def _unsatisfiable(queries: Sequence[Query]) -> list[Query]:
    """A proof rests on no model. Those only steered the search for it."""
    return [query for query in queries if not query.satisfiable]


def _verdict(graph: Graph, result: Result, queries: Sequence[Query], any_scheduler: bool) -> Iterator[Obligation]:
    stepped = graph.semantics == "superstep"
    with logged() as more:
        if result.verdict == "deadlock" and not stepped:
            justification.show_deadlock(Order(graph))
        elif result.verdict == "divergent" and stepped:
            superstep_justification.show_divergence(graph, [f for f in result.findings if f.severity == "error"])
        elif result.verdict == "divergent" and result.counterexample:
            steps = (step for run in result.counterexample.runs for step in run.steps)
            justification.show_divergence(Order(graph), max(step.iteration for step in steps))
        elif result.verdict == "confluent" and stepped:
            superstep_justification.justify(graph)
            graphs = [graph] if any_scheduler else []
            for each in graphs:
                graphs += [inner for agent in each.agents for inner in agent.inner]
                justification.justify(Order(for_any_scheduler(each, with_doubts=True)))
        elif result.verdict == "confluent":
            justification.justify(Order(graph))
    if result.verdict == "divergent":
        yield from obligations_of("divergent", (query for query in more if query.satisfiable))
    elif result.verdict != "unknown":
        yield from obligations_of(result.verdict, _unsatisfiable([*queries, *more]))


def _fix(graph: Graph, fix: Fix) -> Iterator[Obligation]:
    with logged() as proof:
        if graph.semantics == "superstep":
            fixed = with_edges(graph, [*without(edges_of(graph), fix.removed), *fix.added])
            _require_proved(next(findings_of(fixed, warn=False), None))
            superstep_justification.justify(fixed)
        else:
            order = Order(graph)
            longer = order.with_orderings((order.control.index[a], order.control.index[b]) for a, b in fix.orderings)
            _require_proved(find_divergence(longer))
            justification.justify(longer)
    orderings = ", ".join(f"{first} before {second}" for first, second in fix.orderings)
    yield from obligations_of(f"confluent after the fix: {orderings}", _unsatisfiable(proof))
    if graph.semantics != "superstep" and fix.lower_bound == len(fix.orderings):
        with logged() as bounds:
            justify_size(order, len(fix.orderings))
        yield from obligations_of(f"minimal fix: none has fewer orderings than {len(fix.orderings)}", bounds)


def _require_proved(objection: object) -> None:
    if objection is not None:
        raise Unjustified("Is the fixed graph confluent?")
