"""The stages that every graph goes through: its verdict and fix, its requirements, and its certificate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lockstep_smt.model.certificate import Obligation
from lockstep_smt.model.graph import Graph, Semantics
from lockstep_smt.model.requirements import Checked
from lockstep_smt.model.results import Objective, Result
from lockstep_smt.smt.smtlib import script
from lockstep_smt.smt.solver import Query, logged


@dataclass(frozen=True)
class Options:
    reduce: bool = True
    objective: Objective | None = "orderings"
    semantics: Semantics | None = None
    certificate: bool = False
    obligations: bool = False


def _verdicts(graph: Graph, options: Options, from_source: bool) -> Iterator[Result]:
    if graph.semantics == "superstep" and options.semantics != "interleaving":
        from lockstep_smt.api import superstep

        return superstep.results(graph, options.objective, from_source)
    from lockstep_smt.api import interleaving

    if graph.semantics == "superstep":
        return interleaving.results_for_any_scheduler(graph, options.reduce, options.objective)
    return interleaving.results(graph, options.reduce, options.objective)


def results(graph: Graph, options: Options, from_source: bool) -> Iterator[Result]:
    """Ever fuller results. Each is true as it stands, so a caller who runs out of time keeps the latest."""
    graph = replace(graph, semantics="superstep") if options.semantics == "superstep" else graph
    # Until a requirement is checked it is unknown, so that running out of time never passes it.
    pending = tuple(Checked(requirement, "unknown", "it has not been checked") for requirement in graph.requirements)
    stages = _verdicts(graph, options, from_source)
    with logged() as queries:
        result = next(stages)
    yield replace(result, requirements=pending)
    for result in stages:
        yield replace(result, requirements=pending)
    result = replace(result, requirements=pending)
    if graph.requirements and result.verdict != "deadlock":
        with logged() as more:
            result = _with_requirements(graph, result)
        queries += more
        yield result
    if options.obligations:
        yield (result := replace(result, obligations=_obligations(result.graph or graph, result, queries)))
    if options.certificate:
        from lockstep_smt.certificate.assembly import certificate_of

        yield replace(
            result, certificate=certificate_of(result.graph or graph, result, _fixed(result.graph or graph, result))
        )


def _with_requirements(graph: Graph, result: Result) -> Result:
    from lockstep_smt.requirements.checking import check

    outcomes = list(check(graph))
    findings = (*result.findings, *(finding for _, finding in outcomes if finding))
    counterexample = result.counterexample or next((f.counterexample for f in findings if f.counterexample), None)
    checked = tuple(checked for checked, _ in outcomes)
    return replace(result, findings=findings, counterexample=counterexample, requirements=checked)


def _fixed(graph: Graph, result: Result) -> Graph | None:
    if result.fix is None or graph.semantics == "superstep":
        return None
    return replace(graph, orderings=(*graph.orderings, *result.fix.orderings))


def _obligations(graph: Graph, result: Result, queries: list[Query]) -> tuple[Obligation, ...]:
    from lockstep_smt.confluence.justification import justify

    with logged() as more:
        if result.verdict == "confluent":
            justify(graph)
    statuses = ((query, "sat" if query.satisfiable else "unsat") for query in (*queries, *more) if query.question)
    found = (Obligation(q.question, status, script(q.question, q.assertions, status)) for q, status in statuses)
    return tuple(dict.fromkeys(found))
