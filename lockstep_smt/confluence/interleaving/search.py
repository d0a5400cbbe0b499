"""Look for a divergence within a fixed number of iterations: first by trying likely swaps, then with Z3."""

import itertools
from collections.abc import Collection, Iterator, Mapping

from lockstep_smt.confluence.interleaving.encoding import Encoding
from lockstep_smt.confluence.interleaving.events import Events
from lockstep_smt.confluence.interleaving.races import Race, Races
from lockstep_smt.confluence.interleaving.script import Script
from lockstep_smt.confluence.interleaving.witness import Priority, Witness, in_order
from lockstep_smt.model import dag
from lockstep_smt.model.errors import Undecided
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve

_PAIRS_TRIED = 2


def racing_pairs(races: Races, race: Race, rivals: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Pairs of the race. For a plain channel the latest come first, as nothing overwrites them."""
    members = races.reach.members(race.members)
    backwards = races.events.graph.channels[race.channel].reducer == "last" and len(members) > 2
    for event in reversed(members) if backwards else members:
        others = races.reach.members(rivals.get(event, 0))
        for other in reversed(others) if backwards else others:
            if other > event or not rivals.get(other, 0) & races.reach.bit(event):
                yield min(event, other), max(event, other)


def _around(events: Events, first: int, second: int, late: bool) -> tuple[Priority, Priority]:
    """Two schedules that run the pair back to back in each order, as late or as early as they can."""
    related = dag.closure(events.succs if late else events.preds, (first, second))

    def priority(leader: int, follower: int) -> Priority:
        slots = {leader: 1, follower: 2}
        return lambda event: (slots.get(event, 3 if (event in related) == late else 0), event)

    return priority(first, second), priority(second, first)


def swaps(events: Events, first: int, second: int) -> Iterator[Witness]:
    """The divergences that swapping two events shows, with invented values. Finding none proves nothing."""
    routes = events.guards.together(events.guard[first], events.guard[second])
    for late in (True, False) if routes is not None else ():
        if witness := Witness.attempt(events, Script(events, routes or {}), *_around(events, first, second, late)):
            yield witness


def probe(races: Races, race: Race, rivals: Mapping[int, int]) -> Witness | None:
    pairs = itertools.islice(racing_pairs(races, race, rivals), _PAIRS_TRIED)
    return next((w for pair in pairs for w in swaps(races.events, *pair) if race.channel in w.causes()), None)


def probe_everything(events: Events) -> Witness | None:
    """Reverse as many pairs as possible at once, which shows many independent races with two runs."""
    return Witness.attempt(events, Script(events, {}), lambda event: event, lambda event: -event)


def solve_for_witness(events: Events, races: Races | None, limit: int, pinned: Collection[str] = ()) -> Witness | None:
    """A divergence that was run, or None if Z3 proves that there is none. Raises Undecided."""
    if races is not None and not races.unstable:
        return None
    encoding = Encoding(events, races, pinned)
    scope = f" within {events.iterations} iteration(s)" if events.order.control.loops else ""
    question = f"Can two schedules take different routes or reach different end states{scope}?"
    solver = solve(question, [*encoding.facts, encoding.router_differs() | encoding.ends_differently()], limit)
    if solver is None:
        return None
    if (wishes := encoding.wishes()) and not solver.check([t.all_of(wishes)]):
        solver.check()
    script, first, second = encoding.decode(solver)
    # Invented values name their writers, so they read better than the model's.
    for candidate in (script.with_invented_values(), script):
        if witness := Witness.attempt(events, candidate, in_order(first), in_order(second)):
            return witness
    if not encoding.inexact_channels():
        raise Undecided("Z3 found a possible divergence, but no values were found that show it when run")
    from lockstep_smt.confluence.interleaving.custom_witness import witness_on_custom_channel

    return witness_on_custom_channel(events, encoding.inexact_channels(), script, first, second)
