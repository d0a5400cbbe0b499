"""The query behind the claim that no smaller fix exists."""

import itertools

from lockstep_smt.model.graph import Graph
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.justifying import require_impossible
from lockstep_smt.smt.solver import logged
from lockstep_smt.superstep.decide.verdict import findings_of
from lockstep_smt.superstep.queries.reductions import show_divergence
from lockstep_smt.superstep.repair.bounds import bounds_for
from lockstep_smt.superstep.repair.flow import Flow


def justify_size(graph: Graph, size: int) -> None:
    """Of two certain rivals in one fan-out, an ordering must end on the branch of one. Raises Unjustified."""
    with logged():
        findings = list(findings_of(graph, warn=False))
    if size == 1:
        # The empty fix is the only smaller one.
        show_divergence(graph, [finding for finding in findings if finding.severity == "error"])
        return
    _, certain, bounds = bounds_for(Flow(graph), findings)
    moved = {n: t.fresh(f"{graph.agents[n].name}_waits", "Bool") for nodes in bounds.fan_outs for n in nodes}
    pairs = (pair for nodes in bounds.fan_outs for pair in itertools.combinations(nodes, 2))
    apart = [moved[one] | moved[other] for one, other in pairs if other in certain[one]]
    question = f"Can fewer than {size} orderings keep apart all the nodes that race whenever they share a step?"
    require_impossible(question, [*apart, t.less(t.count(list(moved.values())), t.const("Int", size))])
