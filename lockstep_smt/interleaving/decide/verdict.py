"""The decision procedure for an acyclic order."""

import itertools
from dataclasses import dataclass

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.induction import holds_for_later_iterations
from lockstep_smt.interleaving.decide.search import probe, solve_for_witness
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.witness.runs import Witness
from lockstep_smt.smt.solver import RESOURCE_LIMIT
from lockstep_smt.support.errors import Undecided

MOST_ITERATIONS = 6
_RACES_PROBED = 8
_LATE_ITERATIONS = 24
_STEPS_FOR_LATE_PROBES = 40_000


@dataclass(frozen=True)
class Divergence:
    witness: Witness
    races: Races


def find_divergence(order: Order, reduce: bool = True, limit: int = RESOURCE_LIMIT) -> Divergence | None:
    """A divergence that was run, or None for a proof that there is none. Raises Undecided."""
    for iterations in range(1, MOST_ITERATIONS + 1):
        events = Events(order, iterations)
        races = Races(events) if reduce else None
        witness = None
        if races is not None:
            probes = (probe(races, *group) for group in itertools.islice(races.groups(), _RACES_PROBED))
            witness = next(filter(None, probes), None)
        if witness := witness or solve_for_witness(events, races, limit):
            return Divergence(witness.shrunk(), races or Races(events))
        if not order.control.loops or holds_for_later_iterations(order, iterations, reduce):
            return None
    # Rounding can take many iterations to show.
    races = Races(Events(order, _LATE_ITERATIONS))
    for group in itertools.islice(races.groups(), _STEPS_FOR_LATE_PROBES // races.events.end):
        if witness := probe(races, *group):
            return Divergence(witness.shrunk(), races)
    raise Undecided(f"nothing diverges in {MOST_ITERATIONS} iterations, but no proof was found for all later ones")
