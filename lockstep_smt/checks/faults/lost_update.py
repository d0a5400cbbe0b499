"""A write that replaces, unseen, another of its step or turn."""

import functools
import itertools
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.flow import dag
from lockstep_smt.model.graph import Agent, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.types import DictOf, ListOf, SetOf, members_of
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.wording import quoted

_MOST_WRITERS = 12


def _together(scene: Scene, one: tuple[Agent, Write], other: tuple[Agent, Write], step: Transition) -> Term:
    return scene.does(step, one[0], one[1].when) & scene.does(step, other[0], other[1].when)


def find(scene: Scene) -> Iterator[Finding]:
    for name in (name for name, channel in scene.graph.channels.items() if not channel.is_plain):
        writes = scene.writes(name)
        pairs = itertools.product((w for w in writes if w[1].overwrite), (w for w in writes if not w[1].overwrite))
        for one, other in (pair for pair in pairs if pair[0][0] is not pair[1][0]):
            if route := scene.route_to(functools.partial(_together, scene, one, other)):
                yield fault(
                    "lost-update",
                    "warning",
                    f"{spoken(one[0])} overwrites {quoted(name)} in the step in which {spoken(other[0])} writes to it",
                    subject=name,
                    agents=[one[0], other[0]],
                    route=route,
                    outcome="the Overwrite discards the other write, in either order",
                    help=f"run {spoken(other[0])} after {spoken(one[0])}",
                    at=[(one[1].location, "overwritten here"), (other[1].location, "this is lost")],
                )
                break
    yield from _replaced_collections(scene)
    for agent, seen, route in scene.reached("rewrites"):
        yield fault(
            "lost-update",
            "warning",
            f"two tool calls of one turn can each rewrite an entry of {quoted(seen.subject)} from the same old value",
            subject=seen.subject,
            agents=[agent],
            route=route,
            outcome="both calls report success, and only the last one's change is kept",
            help="bind the tools with parallel_tool_calls=False, or write the change and let the reducer apply it",
            at=[(seen.location, "written here")],
        )


def _replaced_collections(scene: Scene) -> Iterator[Finding]:
    """A collection that edges alone take from one writer to the next, with no reader between, lacks a reducer."""
    index, edges = scene.triggers.index, scene.triggers.edges
    for name, channel in scene.graph.channels.items():
        if not channel.is_plain or not any(isinstance(m, ListOf | DictOf | SetOf) for m in members_of(channel.type)):
            continue
        filling = [(agent, write) for agent, write in scene.writes(name) if write.opaque or write.value]
        readers = [a.name for a in scene.graph.agents if name in a.sees()] + [
            a.name for a, seen in scene.seen("gets") if seen.subject == name
        ]
        for (first, lost), (second, kept) in itertools.permutations(filling[:_MOST_WRITERS], 2):
            if first is second or index[second.name] not in dag.closure(edges, edges[index[first.name]]):
                continue
            span = {first.name, *scene.after(first.name)}
            if any(each in span and (each == second.name or second.name in scene.after(each)) for each in readers):
                continue
            if route := scene.route_to(
                functools.partial(scene.does, agent=second, when=kept.when),
                functools.partial(scene.does, agent=first, when=lost.when),
            ):
                yield fault(
                    "lost-update",
                    "warning",
                    f"{spoken(second)} replaces what {spoken(first)} wrote to {quoted(name)}, before anything reads it",
                    subject=name,
                    agents=[second, first],
                    route=route,
                    outcome=f"{quoted(name)} has only the later write",
                    help=f"give {quoted(name)} a reducer, or build the write from its old value",
                    at=[(kept.location, "replaced here"), (lost.location, "this is lost")],
                )
                break
