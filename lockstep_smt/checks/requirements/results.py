"""Add the outcomes of a graph's requirements to its result."""

from dataclasses import replace

from lockstep_smt.checks.requirements.checking import check
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Result
from lockstep_smt.semantics import semantics_of
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import Undecided


def with_requirements_checked(graph: Graph, result: Result, options: Options) -> Result:
    if graph.widening is not None:
        framework = graph.widening.framework
        raise Undecided(f"requirements are not checked for {framework}; export its spec and state them there")
    stopwatch.enter("deciding")
    outcomes = list(check(semantics_of(graph).as_it_runs(graph)))
    if options.semantics not in (None, graph.semantics):
        outcomes = [(replace(c, statement=f"{c.statement} (under superstep)"), finding) for c, finding in outcomes]
    findings = (*result.findings, *(finding for _, finding in outcomes if finding))
    counterexample = result.counterexample or next((f.counterexample for f in findings if f.counterexample), None)
    checked = tuple(checked for checked, _ in outcomes)
    return replace(result, findings=findings, counterexample=counterexample, requirements=checked)
