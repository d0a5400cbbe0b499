"""Supersteps, as the pipeline uses them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.flow.edges import edges_of, with_edges, without
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Counterexample, Finding, Fix, Result, Verdict
from lockstep_smt.superstep.decide.verdict import findings_of
from lockstep_smt.superstep.repair.advice import explained
from lockstep_smt.superstep.repair.rewiring import with_orderings_applied
from lockstep_smt.superstep.repair.search import fixes
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import Unjustified

# What a spec means. A graph from source lists its own.
ASSUMPTIONS = (
    "the tasks of a step read one snapshot, and their writes may be merged in any order",
    "a task's writes and routes depend only on what it read",
    "values are compared with Python's ==, apart from generated message ids, and none is NaN",
)


def _on_langgraph(counterexample: Counterexample) -> bool:
    from lockstep_smt.replay.langgraph_runtime import run_on_langgraph

    return run_on_langgraph(counterexample).reproduced


def _result(graph: Graph, findings: Sequence[Finding]) -> Result:
    severities = {finding.severity for finding in findings}
    verdict: Verdict = "divergent" if "error" in severities else "unknown" if "unknown" in severities else "confluent"
    counterexample = next((finding.counterexample for finding in findings if finding.counterexample), None)
    assumptions = (*(() if graph.from_source else ASSUMPTIONS), *graph.assumptions) if verdict == "confluent" else ()
    return Result(verdict, tuple(findings), counterexample, None, assumptions, graph)


def results(graph: Graph, options: Options) -> Iterator[Result]:
    """A counterexample for a graph `from_source` is reported only once real LangGraph has reproduced it."""
    given, graph, objective = graph, as_it_runs(graph), options.objective
    findings: list[Finding] = []
    for finding in findings_of(graph, _on_langgraph) if graph.from_source else findings_of(graph):
        if finding not in findings:
            findings.append(finding)
            if finding.severity == "error" and len(findings) & (len(findings) - 1) == 0:
                yield _result(graph, findings)
    yield (result := replace(_result(graph, findings), all_listed=True))
    if objective and result.verdict == "divergent" and not graph.skimmed:
        stopwatch.enter("fixing")
        for fix in fixes(given, findings, objective):
            yield (result := replace(result, fix=fix))
        if result.fix is None:
            yield replace(result, findings=tuple(explained(graph, finding) for finding in findings))


def as_it_runs(graph: Graph) -> Graph:
    return with_orderings_applied(graph)


def fixed(graph: Graph, fix: Fix) -> Graph:
    return with_edges(graph, [*without(edges_of(graph), fix.removed), *fix.added])


def justify(graph: Graph, result: Result) -> None:
    from lockstep_smt.superstep.queries import reductions

    if result.verdict == "divergent":
        reductions.show_divergence(graph, [finding for finding in result.findings if finding.severity == "error"])
    elif result.verdict == "confluent":
        reductions.justify(graph)


def justify_fixed(graph: Graph, fix: Fix) -> None:
    from lockstep_smt.superstep.queries import reductions

    if next(findings_of(rewired := fixed(graph, fix), None, warn=False), None) is not None:
        raise Unjustified("Is the fixed graph confluent?")
    reductions.justify(rewired)


def justify_size(graph: Graph, fix: Fix) -> None:
    from lockstep_smt.superstep.queries import fix as queries

    queries.justify_size(as_it_runs(graph), len(fix.orderings))
