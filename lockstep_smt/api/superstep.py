"""The stages of proving a superstep graph."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.confluence.superstep.decide import findings_of
from lockstep_smt.model import stopwatch
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Counterexample, Finding, Objective, Result, Verdict
from lockstep_smt.repair.rewiring import with_orderings_applied
from lockstep_smt.repair.rewiring_advice import explained
from lockstep_smt.repair.rewiring_search import fixes

# What a spec means. A graph from source lists its own.
ASSUMPTIONS = (
    "the tasks of a step read one snapshot, and their writes may be merged in any order",
    "a task's writes and routes depend only on what it read",
    "values are compared with Python's ==, apart from generated message ids, and none is NaN",
)


def _on_langgraph(counterexample: Counterexample) -> bool:
    from lockstep_smt.replay.langgraph_runtime import run_on_langgraph

    return run_on_langgraph(counterexample).reproduced


def _result(graph: Graph, findings: Sequence[Finding], from_source: bool) -> Result:
    severities = {finding.severity for finding in findings}
    verdict: Verdict = "divergent" if "error" in severities else "unknown" if "unknown" in severities else "confluent"
    counterexample = next((finding.counterexample for finding in findings if finding.counterexample), None)
    assumptions = (*(() if from_source else ASSUMPTIONS), *graph.assumptions) if verdict == "confluent" else ()
    return Result(verdict, tuple(findings), counterexample, None, assumptions, graph)


def results(graph: Graph, objective: Objective | None, from_source: bool) -> Iterator[Result]:
    """A counterexample for a graph `from_source` is reported only once real LangGraph has reproduced it."""
    given, graph = graph, with_orderings_applied(graph)
    findings: list[Finding] = []
    for finding in findings_of(graph, _on_langgraph) if from_source else findings_of(graph):
        if finding not in findings:
            findings.append(finding)
            if finding.severity == "error" and len(findings) & (len(findings) - 1) == 0:
                yield _result(graph, findings, from_source)
    yield (result := replace(_result(graph, findings, from_source), all_listed=True))
    if objective and result.verdict == "divergent" and not graph.skimmed:
        stopwatch.enter("fixing")
        for fix in fixes(given, findings, objective):
            yield (result := replace(result, fix=fix))
        if result.fix is None:
            yield replace(result, findings=tuple(explained(graph, finding) for finding in findings))
