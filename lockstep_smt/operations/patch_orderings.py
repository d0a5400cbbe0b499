"""Orderings for those races that edges can remove, in a graph or its subgraphs, beside others that they cannot."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.flow.scopes import scopes
from lockstep_smt.load.python.loading import Loaded
from lockstep_smt.load.targets import Target
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Options
from lockstep_smt.model.results import Finding, Fix, Objective
from lockstep_smt.operations.inputs import with_configured
from lockstep_smt.pipeline import graph_of
from lockstep_smt.semantics import semantics_of
from lockstep_smt.superstep.repair.same_nodes import changed_nodes
from lockstep_smt.support.errors import Undecided

_MOST_TRIED_ALONE = 4


def partial_fixes(
    target: Target, errors: Sequence[Finding], wanted: Sequence[Finding], objective: Objective, loaded: Loaded
) -> Iterator[tuple[int, Fix]]:
    """Each with the number of its scope. It runs where the graph was loaded, as only there can reducers be read."""
    whole = with_configured(graph_of(loaded, Options()), target)
    for number, scope in enumerate(scopes(whole)):
        racing = {race.channel or "" for race in scope.own(errors)}
        orderable = sorted({race.channel or "" for race in scope.own(wanted) if not race.unorderable})
        if not orderable or not scope.graph.edge_locations:
            continue
        alone = [[name] for name in orderable[:_MOST_TRIED_ALONE] if len(orderable) > 1]
        for channels in (orderable, *alone):
            if fix := _fix(scope.graph, frozenset(racing.difference(channels)), objective):
                yield number, fix
                break


def _fix(graph: Graph, ignored: frozenset[str], objective: Objective) -> Fix | None:
    """The search sees a graph without the other races. They are still there when the patched source is proved."""
    agents = tuple(
        replace(agent, inner=(), accesses=tuple(use for use in agent.accesses if use.channel not in ignored))
        for agent in graph.agents
    )
    channels = {name: replace(own, guarded=False) if name in ignored else own for name, own in graph.channels.items()}
    narrowed, semantics = replace(graph, agents=agents, channels=channels, any_order=ignored), semantics_of(graph)
    with contextlib.suppress(Undecided):
        *_, result = semantics.results(narrowed, Options(objective=objective))
        if result.fix and not changed_nodes(graph, semantics.fixed(graph, result.fix)):
            return result.fix
    return None
