"""Look for a divergence within a fixed number of iterations: first by trying likely swaps, then with Z3."""

import contextlib
import itertools
import random
from collections.abc import Collection, Iterator, Mapping

from lockstep_smt.algebra.commutation import has_closed_form
from lockstep_smt.flow import dag
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Race, Races
from lockstep_smt.interleaving.encode.runs import Encoding
from lockstep_smt.interleaving.witness.runs import Priority, Witness, in_order
from lockstep_smt.interleaving.witness.stand_ins import Script
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve
from lockstep_smt.support.errors import Undecided

_PAIRS_TRIED = 2
_SHUFFLES, _STEPS_FOR_SHUFFLES = 40, 40_000
_DRAWS_FOR_PROBES, _DRAWS_FOR_MODELS = 8, 200


def racing_pairs(races: Races, race: Race, rivals: Mapping[int, int]) -> Iterator[tuple[int, int]]:
    """Pairs of the race. For a plain channel the latest come first, as nothing overwrites them."""
    members = races.reach.members(race.members)
    backwards = races.events.graph.channels[race.channel].is_plain and len(members) > 2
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


def _attempt(events: Events, script: Script, first: Priority, second: Priority, draws: int) -> Witness | None:
    for _ in range(draws):
        if (witness := Witness.attempt(events, script, first, second)) or not script.drew_floats:
            return witness
        script = script.redrawn()
    return None


def swaps(events: Events, first: int, second: int) -> Iterator[Witness]:
    """The divergences that swapping two events shows, with invented values. Finding none proves nothing."""
    routes = events.guards.together(events.guard[first], events.guard[second])
    for late in (True, False) if routes is not None else ():
        script = Script(events, routes or {})
        if witness := _attempt(events, script, *_around(events, first, second, late), _DRAWS_FOR_PROBES):
            yield witness


def _shuffles(events: Events, first: int, second: int) -> Iterator[Witness]:
    """The divergences that seeded random schedules show, on routes that run both events."""
    routes = events.guards.together(events.guard[first], events.guard[second])
    chance = random.Random(0)
    for _ in range(min(_SHUFFLES, _STEPS_FOR_SHUFFLES // events.end + 2)) if routes is not None else ():
        one, other = (in_order(chance.sample(events.sequence, len(events.sequence))) for _ in range(2))
        if witness := Witness.attempt(events, Script(events, routes or {}), one, other):
            yield witness.shrunk()


def probe(races: Races, race: Race, rivals: Mapping[int, int]) -> Witness | None:
    events, name = races.events, race.channel
    pairs = list(itertools.islice(racing_pairs(races, race, rivals), _PAIRS_TRIED))
    tries = [swaps(events, *pair) for pair in pairs]
    # With no closed form, Z3 cannot tell which orders of many writes matter, and few single swaps may.
    writes = (events.write(writer, name) for writer in events.writers[name])
    if race.members.bit_count() > 2 and not has_closed_form(events.graph.channels[name], writes):
        tries.append(_shuffles(events, *pairs[0]))
    return next((witness for witness in itertools.chain(*tries) if name in witness.causes()), None)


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
    routes, values, first, second = encoding.decode(solver)
    script = Script(encoding.events, routes, values)
    # Invented values name their writers, so they read better than the model's.
    for candidate, draws in ((script.with_invented_values(), _DRAWS_FOR_PROBES), (script, _DRAWS_FOR_MODELS)):
        if witness := _attempt(events, candidate, in_order(first), in_order(second), draws):
            return witness
    if not (inexact := encoding.inexact_channels()):
        raise Undecided("Z3 found a possible divergence, but no values were found that show it when run")
    from lockstep_smt.interleaving.witness.custom_reducers import witness_on_custom_channel

    try:
        return witness_on_custom_channel(events, inexact, script, first, second)
    except Undecided:
        # A race that cannot be confirmed must not hide one that can.
        if doubtful := [name for name in inexact if name not in pinned]:
            with contextlib.suppress(Undecided):
                if witness := solve_for_witness(events, races, limit, [*pinned, *doubtful]):
                    return witness
        raise
