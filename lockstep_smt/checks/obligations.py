"""Gather the queries that a graph's result rests on, each under the claim that it supports."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.checks.any_scheduler import justify_for_any_scheduler
from lockstep_smt.model.certificate import Obligation
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Finding, Fix, Result, Verdict
from lockstep_smt.semantics import semantics_of
from lockstep_smt.smt.smtlib import obligations_of
from lockstep_smt.smt.solver import Query, logged
from lockstep_smt.support.errors import Unjustified

_BUG = "this is a bug in lockstep-smt; report it with the output of `lockstep-smt export` for this target"


def with_obligations(
    graph: Graph, result: Result, options: Options, of_verdict: Sequence[Query], of_requirements: Sequence[Query]
) -> Result:
    """The queries are those logged on the way to the result. If a further one contradicts it, it becomes unknown."""
    try:
        found = [*_verdict(graph, result, options, of_verdict), *(_fix(graph, result.fix) if result.fix else ())]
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


def _verdict(graph: Graph, result: Result, options: Options, queries: Sequence[Query]) -> Iterator[Obligation]:
    with logged() as more:
        semantics_of(graph).justify(graph, result)
        if result.verdict == "confluent" and options.semantics not in (None, graph.semantics):
            justify_for_any_scheduler(graph, result)
    if result.verdict == "divergent":
        yield from obligations_of("divergent", (query for query in more if query.satisfiable))
    elif result.verdict != "unknown":
        yield from obligations_of(result.verdict, _unsatisfiable([*queries, *more]))


def _fix(graph: Graph, fix: Fix) -> Iterator[Obligation]:
    semantics = semantics_of(graph)
    with logged() as proof:
        semantics.justify_fixed(graph, fix)
    orderings = ", ".join(f"{first} before {second}" for first, second in fix.orderings)
    yield from obligations_of(f"confluent after the fix: {orderings}", _unsatisfiable(proof))
    if fix.lower_bound == len(fix.orderings):
        with logged() as bounds:
            semantics.justify_size(graph, fix)
        yield from obligations_of(f"minimal fix: none has fewer orderings than {len(fix.orderings)}", bounds)
