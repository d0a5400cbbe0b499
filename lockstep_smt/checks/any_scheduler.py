"""Whether a superstep graph would also be confluent under a scheduler that has no steps."""

from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.interleaving import semantics as interleaving
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Result
from lockstep_smt.superstep import semantics as superstep
from lockstep_smt.superstep.encode.without_steps import for_any_scheduler, on_a_later_turn
from lockstep_smt.support.errors import Undecided


def results_for_any_scheduler(graph: Graph, options: Options) -> Iterator[Result]:
    """A superstep graph must be confluent as it is, and also with its steps taken away."""
    only_verdict = replace(options, objective=None)
    *_, stepped = superstep.results(replace(graph, from_source=False), only_verdict)
    graphs = [stepped.graph or graph]
    for outer in graphs:
        graphs += [inner for agent in outer.agents for inner in agent.inner]
    for each in graphs:
        for result in interleaving.results(for_any_scheduler(each, with_doubts=False), options):
            if result.verdict != "confluent":
                yield result
        if result.verdict != "confluent":
            return
    if stepped.verdict == "confluent":
        for each in (*graphs, *(on_a_later_turn(each) for each in graphs if each.turns)):
            *_, result = interleaving.results(for_any_scheduler(each, with_doubts=True), only_verdict)
            if result.verdict != "confluent":
                cause = "the order of a dict's keys, or through " * any(
                    a.key_order_reads or a.nested_order_reads for a in each.agents
                )
                cause += "a pause, or through " * any(a.pauses_before or a.pauses_after for a in each.agents)
                cause += "a later turn, or through " * each.turns
                raise Undecided(f"the graph may race through {cause}effects that could not be inferred; declare them")
        own = () if graph.from_source else interleaving.assumptions_of(graph)
        stepped = replace(stepped, assumptions=tuple(dict.fromkeys([*own, *graph.assumptions])))
    yield stepped


def justify_for_any_scheduler(graph: Graph, result: Result) -> None:
    graphs = [graph]
    for each in graphs:
        graphs += [inner for agent in each.agents for inner in agent.inner]
        interleaving.justify(for_any_scheduler(each, with_doubts=True), result)
