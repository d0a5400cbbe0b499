"""The stages of proving an interleaving graph."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.confluence.interleaving.decide import find_divergence
from lockstep_smt.confluence.interleaving.findings import deadlock_findings, endless_loop_findings, race_findings
from lockstep_smt.model import stopwatch
from lockstep_smt.model.errors import Undecided
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.order import Order
from lockstep_smt.model.results import Objective, Result
from lockstep_smt.model.wording import ignores_key_order, quoted
from lockstep_smt.repair.minimal import fixes

ASSUMPTIONS = (
    "agents read and write only the channels that they declare, and each runs atomically",
    "an agent's writes and route depend only on what it read, and on the iteration",
    "values are compared with Python's ==",
)


def _assumptions(graph: Graph) -> tuple[str, ...]:
    unknown = dict.fromkeys(write.channel for agent in graph.agents for write in agent.writes if write.opaque)
    messages = (name for name in unknown if graph.channels[name].reducer == "add_messages")
    writers = Counter(write.channel for agent in graph.agents for write in agent.writes)
    merged = {name for name, count in writers.items() if count > 1 and graph.channels[name].reducer == "merge"}
    key_orders = (
        ignores_key_order(agent.name, name) for agent in graph.agents for name in agent.reads if name in merged
    )
    return (
        *key_orders,
        *ASSUMPTIONS,
        *(f"no write to {quoted(name)} removes a message unless it is known to" for name in messages),
    )


def results(graph: Graph, reduce: bool, objective: Objective | None) -> Iterator[Result]:
    """Ever fuller results. Each is true as it stands, so a caller who runs out of time keeps the latest."""
    order = Order(graph)
    if not order.acyclic:
        yield Result("deadlock", tuple(deadlock_findings(order)), graph=graph)
        return
    warnings = endless_loop_findings(order)
    divergence = find_divergence(order, reduce)
    if divergence is None:
        yield Result("confluent", tuple(warnings), assumptions=_assumptions(graph), graph=graph)
        return
    errors = []
    result = Result("divergent", counterexample=divergence.witness.counterexample(), graph=graph)
    for finding in race_findings(divergence):
        errors.append(finding)
        yield (result := replace(result, findings=(*errors, *warnings)))
    stopwatch.enter("fixing" if objective else "deciding")
    for fix in fixes(order, divergence, objective) if objective else ():
        yield replace(result, fix=fix)


def results_for_any_scheduler(
    graph: Graph, reduce: bool, objective: Objective | None, from_source: bool
) -> Iterator[Result]:
    """A superstep graph must be confluent as it is, and also with its steps taken away."""
    from lockstep_smt.api import superstep
    from lockstep_smt.confluence.superstep.any_scheduler import for_any_scheduler, on_a_later_turn

    *_, stepped = superstep.results(graph, None, from_source=False)
    graphs = [stepped.graph or graph]
    for outer in graphs:
        graphs += [inner for agent in outer.agents for inner in agent.inner]
    for each in graphs:
        for result in results(for_any_scheduler(each, with_doubts=False), reduce, objective):
            if result.verdict != "confluent":
                yield result
        if result.verdict != "confluent":
            return
    if stepped.verdict == "confluent":
        for each in (*graphs, *(on_a_later_turn(each) for each in graphs if each.turns)):
            *_, result = results(for_any_scheduler(each, with_doubts=True), reduce, None)
            if result.verdict != "confluent":
                cause = "the order of a dict's keys, or through " * any(
                    a.key_order_reads or a.nested_order_reads for a in each.agents
                )
                cause += "a pause, or through " * any(a.pauses_before or a.pauses_after for a in each.agents)
                cause += "a later turn, or through " * each.turns
                raise Undecided(f"the graph may race through {cause}effects that could not be inferred; declare them")
        own = () if from_source else _assumptions(graph)
        stepped = replace(stepped, assumptions=tuple(dict.fromkeys([*own, *graph.assumptions])))
    yield stepped
