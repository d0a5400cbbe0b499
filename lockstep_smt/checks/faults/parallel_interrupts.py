"""Two pauses in one step, whose answers can be mixed up."""

import functools
import itertools
from collections.abc import Iterator

from lockstep_smt.checks.faults.scene import Scene, Seen, fault, spoken
from lockstep_smt.model.results import Finding
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.wording import listed


def _together(scene: Scene, one: Seen, other: Seen, step: Transition) -> Term:
    these, those = (scene.tasks(step, agent, seen.when) for agent, seen in (one, other))
    if one.agent is not other.agent:
        return t.any_of(these) & t.any_of(those)
    if one.sighting.location == other.sighting.location and one.agent.tools is not None:
        return t.FALSE
    if one.sighting.detail and other.sighting.detail:
        return t.any_of(these) & t.any_of(those)
    return t.any_of(a & b for (m, a), (n, b) in itertools.product(enumerate(these), enumerate(those)) if m != n)


def find(scene: Scene) -> Iterator[Finding]:
    for one, other in itertools.combinations_with_replacement(scene.seen("pauses"), 2):
        if route := scene.route_to(functools.partial(_together, scene, one, other)):
            alone = one.agent is other.agent
            who = f"two tasks of {spoken(one.agent)}" if alone else listed([one.agent.name, other.agent.name])
            yield fault(
                "parallel-interrupts",
                "warning",
                f"{who} can pause in the same step",
                subject=None,
                agents=[one.agent, other.agent],
                route=route,
                outcome="an answer can go to the wrong question"
                if alone and one.sighting.detail
                else "the questions come in either order, and Command(resume=value) raises",
                help="ask one question in each step, or resume with a dict from each interrupt's id to its answer",
                at=dict.fromkeys((each.sighting.location, "it pauses here") for each in (one, other)),
            )
            return
