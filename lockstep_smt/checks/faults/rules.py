"""Every rule, on a graph and on the graphs that run inside it."""

from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.checks.faults import (
    bad_return,
    discarded_assignment,
    dropped_write,
    endless_loop,
    goto_beside_edge,
    ignored_reducer,
    ineffective_write,
    lost_handoff,
    lost_update,
    parallel_interrupts,
    repeated_effect,
    specs,
    stale_read,
    unknown_route,
    unreachable_node,
    unset_read,
)
from lockstep_smt.checks.faults.scene import Scene
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding

# A skimmed graph may lack writes and routes, so only these rules, which rest on no absence, apply to it.
_ON_ANY_GRAPH = (dropped_write, ignored_reducer, bad_return, repeated_effect)
_ON_A_WHOLE_GRAPH = (
    unknown_route,
    discarded_assignment,
    ineffective_write,
    goto_beside_edge,
    lost_handoff,
    parallel_interrupts,
)
# These often follow from another fault, so each is reported only if no earlier one is about the same name.
_CONSEQUENCES = (lost_update, unset_read, stale_read, unreachable_node, endless_loop)


def faults_of(graph: Graph) -> list[Finding]:
    if not graph.from_source:
        return list(specs.find(graph))
    found: dict[object, Finding] = {}
    for finding in _within(graph, graph.skimmed) if graph.widening is None else ():
        found.setdefault(
            (
                finding.kind,
                finding.channel,
                finding.agents if finding.channel else finding.locations[:1] or finding.agents,
            ),
            finding,
        )
    return list(found.values())


def _within(graph: Graph, skimmed: bool) -> Iterator[Finding]:
    scene, explained = Scene(graph), set[str | None]()
    for rule in _ON_ANY_GRAPH if skimmed else (*_ON_ANY_GRAPH, *_ON_A_WHOLE_GRAPH, *_CONSEQUENCES):
        findings = [each for each in rule.find(scene) if rule not in _CONSEQUENCES or each.channel not in explained]
        explained.update(each.channel for each in findings if each.channel)
        yield from findings
    for agent in graph.agents:
        # The graphs that stand for races inside a task have no entry.
        for inner in (inner for inner in agent.inner if inner.entry is not None):
            yield from (replace(each, within=(agent.name, *each.within)) for each in _within(inner, skimmed))
