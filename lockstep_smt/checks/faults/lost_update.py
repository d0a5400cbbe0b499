"""A write that replaces, unseen, another of its step."""

import functools
import itertools
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, fault, spoken
from lockstep_smt.model.graph import Agent, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.wording import quoted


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
