"""Interleaving, as the pipeline uses it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving import widened
from lockstep_smt.interleaving.decide.findings import deadlock_findings, endless_loop_findings, race_findings
from lockstep_smt.interleaving.decide.verdict import find_divergence
from lockstep_smt.interleaving.repair.search import fixes
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Fix, Result
from lockstep_smt.support import stopwatch
from lockstep_smt.support.errors import Unjustified
from lockstep_smt.support.wording import ignores_key_order, quoted

ASSUMPTIONS = (
    "agents read and write only the channels that they declare, and each runs atomically",
    "an agent's writes and route depend only on what it read, and on the iteration",
    "values are compared with Python's ==",
)


def assumptions_of(graph: Graph) -> tuple[str, ...]:
    unknown = dict.fromkeys(write.channel for agent in graph.agents for write in agent.writes if write.opaque)
    messages = (name for name in unknown if graph.channels[name].builtin.by_id)
    writers = Counter(write.channel for agent in graph.agents for write in agent.writes)
    merged = {name for name, count in writers.items() if count > 1 and graph.channels[name].builtin.by_key}
    key_orders = (
        ignores_key_order(agent.name, name) for agent in graph.agents for name in agent.reads if name in merged
    )
    return (
        *key_orders,
        *ASSUMPTIONS,
        *(f"no write to {quoted(name)} removes a message unless it is known to" for name in messages),
    )


def results(graph: Graph, options: Options) -> Iterator[Result]:
    if graph.widening is not None:
        return widened.results(graph, graph.widening, options, _results)
    return _results(graph, options)


def _results(graph: Graph, options: Options) -> Iterator[Result]:
    order, objective = Order(graph), options.objective
    if not order.acyclic:
        yield Result("deadlock", tuple(deadlock_findings(order)), graph=graph)
        return
    warnings = endless_loop_findings(order)
    divergence = find_divergence(order, options.reduce)
    if divergence is None:
        yield Result("confluent", tuple(warnings), assumptions=assumptions_of(graph), graph=graph)
        return
    errors = []
    result = Result("divergent", counterexample=divergence.witness.counterexample(), graph=graph)
    for finding in race_findings(divergence):
        errors.append(finding)
        yield (result := replace(result, findings=(*errors, *warnings)))
    stopwatch.enter("fixing" if objective else "deciding")
    for fix in fixes(order, divergence, objective) if objective else ():
        yield replace(result, fix=fix)


def as_it_runs(graph: Graph) -> Graph:
    return graph


def fixed(graph: Graph, fix: Fix) -> Graph:
    return replace(graph, orderings=(*graph.orderings, *fix.orderings))


def justify(graph: Graph, result: Result) -> None:
    from lockstep_smt.interleaving.queries import reductions

    if result.verdict == "deadlock":
        reductions.show_deadlock(Order(graph))
    elif result.verdict == "divergent" and result.counterexample:
        steps = (step for run in result.counterexample.runs for step in run.steps)
        reductions.show_divergence(Order(graph), max(step.iteration for step in steps))
    elif result.verdict == "confluent":
        reductions.justify(Order(graph))


def justify_fixed(graph: Graph, fix: Fix) -> None:
    from lockstep_smt.interleaving.queries import reductions

    order = Order(graph)
    longer = order.with_orderings((order.control.index[a], order.control.index[b]) for a, b in fix.orderings)
    if find_divergence(longer) is not None:
        raise Unjustified("Is the fixed graph confluent?")
    reductions.justify(longer)


def justify_size(graph: Graph, fix: Fix) -> None:
    from lockstep_smt.interleaving.queries import fix as queries

    queries.justify_size(Order(graph), len(fix.orderings))
