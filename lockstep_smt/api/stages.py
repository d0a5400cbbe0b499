"""The stages that every graph goes through: its verdict and fix, its requirements, and its certificate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lockstep_smt.model import stopwatch
from lockstep_smt.model.errors import InputError, Undecided
from lockstep_smt.model.graph import Graph, Semantics
from lockstep_smt.model.requirements import Checked, statement_of
from lockstep_smt.model.results import Objective, Result
from lockstep_smt.model.rewiring import edges_of, with_edges, without
from lockstep_smt.smt.solver import Query, logged


@dataclass(frozen=True)
class Options:
    reduce: bool = True
    objective: Objective | None = "orderings"
    semantics: Semantics | None = None
    certificate: bool = False
    obligations: bool = False
    any_order: frozenset[str] = frozenset()
    audit: bool = False
    thorough: bool = True


def _verdicts(graph: Graph, options: Options, from_source: bool) -> Iterator[Result]:
    if graph.native is not None:
        from lockstep_smt.api import native

        return native.results(graph, graph.native, options.reduce, options.objective)
    if graph.semantics == "superstep" and options.semantics != "interleaving":
        from lockstep_smt.api import superstep

        return superstep.results(graph, options.objective, from_source)
    from lockstep_smt.api import interleaving

    if graph.semantics == "superstep":
        return interleaving.results_for_any_scheduler(graph, options.reduce, options.objective, from_source)
    return interleaving.results(graph, options.reduce, options.objective)


def results(graph: Graph, options: Options, from_source: bool) -> Iterator[Result]:
    """Ever fuller results. Each is true as it stands, so a caller who runs out of time keeps the latest."""
    if graph.native is not None and options.semantics == "superstep":
        raise InputError(f"{graph.native.framework} has no supersteps; leave out --semantics")
    graph = replace(graph, semantics="superstep") if options.semantics == "superstep" else graph
    graph = replace(graph, any_order=options.any_order) if options.any_order else graph
    # Until a requirement is checked it is unknown, so that running out of time never passes it.
    pending = tuple(Checked(requirement, "unknown", statement_of(requirement)) for requirement in graph.requirements)
    stopwatch.enter("deciding")
    stages = _verdicts(graph, options, from_source)
    with logged() as queries:
        result = next(stages)
    yield replace(result, requirements=pending)
    for result in stages:
        yield replace(result, requirements=pending)
    result = replace(result, requirements=pending)
    more: list[Query] = []
    if graph.requirements and result.verdict != "deadlock":
        with logged() as more:
            result = _with_requirements(graph, result, options)
        yield result
    if options.obligations:
        from lockstep_smt.api.obligations import with_obligations

        any_scheduler = options.semantics == "interleaving"
        yield (result := with_obligations(result.graph or graph, result, queries, more, any_scheduler))
    if options.certificate:
        from lockstep_smt.certificate.assembly import certificate_of

        stopwatch.enter("counting")
        yield replace(
            result, certificate=certificate_of(result.graph or graph, result, _fixed(result.graph or graph, result))
        )


def _with_requirements(graph: Graph, result: Result, options: Options) -> Result:
    from lockstep_smt.repair.rewiring import with_orderings_applied
    from lockstep_smt.requirements.checking import check

    if graph.native is not None:
        raise Undecided(
            f"requirements are not checked for {graph.native.framework}; export its spec and state them there"
        )
    stopwatch.enter("deciding")
    stepped = graph.semantics == "superstep"
    outcomes = list(check(with_orderings_applied(graph) if stepped else graph))
    if stepped and options.semantics == "interleaving":
        outcomes = [(replace(c, statement=f"{c.statement} (under superstep)"), finding) for c, finding in outcomes]
    findings = (*result.findings, *(finding for _, finding in outcomes if finding))
    counterexample = result.counterexample or next((f.counterexample for f in findings if f.counterexample), None)
    checked = tuple(checked for checked, _ in outcomes)
    return replace(result, findings=findings, counterexample=counterexample, requirements=checked)


def _fixed(graph: Graph, result: Result) -> Graph | None:
    if result.fix is None:
        return None
    if graph.semantics == "superstep":
        return with_edges(graph, [*without(edges_of(graph), result.fix.removed), *result.fix.added])
    return replace(graph, orderings=(*graph.orderings, *result.fix.orderings))
