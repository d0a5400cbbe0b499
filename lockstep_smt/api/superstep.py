"""The stages of proving a superstep graph."""

from collections.abc import Iterator, Sequence

from lockstep_smt.confluence.superstep.decide import findings_of
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Counterexample, Finding, Objective, Result, Verdict

ASSUMPTIONS = (
    "the tasks of a step read one snapshot, and their writes may be merged in any order",
    "a task's writes and routes depend only on what it read, and no reducer raises on them",
    "values are compared with Python's ==, apart from generated message ids",
)


def _on_langgraph(counterexample: Counterexample) -> bool:
    from lockstep_smt.replay.langgraph_runtime import run_on_langgraph

    return run_on_langgraph(counterexample).reproduced


def _result(graph: Graph, findings: Sequence[Finding]) -> Result:
    severities = {finding.severity for finding in findings}
    verdict: Verdict = "divergent" if "error" in severities else "unknown" if "unknown" in severities else "confluent"
    counterexample = next((finding.counterexample for finding in findings if finding.counterexample), None)
    assumptions = (*ASSUMPTIONS, *graph.assumptions) if verdict == "confluent" else ()
    return Result(verdict, tuple(findings), counterexample, None, assumptions, graph)


def results(graph: Graph, objective: Objective | None, from_source: bool) -> Iterator[Result]:
    """A counterexample for a graph `from_source` is reported only once real LangGraph has reproduced it."""
    findings: list[Finding] = []
    for finding in findings_of(graph, _on_langgraph) if from_source else findings_of(graph):
        if finding not in findings:
            findings.append(finding)
            if finding.severity == "error" and len(findings) & (len(findings) - 1) == 0:
                yield _result(graph, findings)
    yield _result(graph, findings)
