"""Facts that hold whenever a loop restarts, such as a flag that was set before the loop and stays set."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from lockstep_smt.algebra.commutation import removes_messages
from lockstep_smt.algebra.stateful_theories import Holds
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.encode.events import Absorbs, Accompanies, Events, Fact
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.encode.runs import Encoding
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.values import Marker, to_source
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve

_MOST_GUESSES = 200


def inductive_facts(order: Order, channels: Iterable[str], reduce: bool) -> list[Fact]:
    """Guess facts, then drop each that fails at the first restart, or after an iteration that starts from them all."""
    facts = list(itertools.islice(_guesses(order, channels), _MOST_GUESSES))
    for events, when in (
        (Events(order), "at the first restart"),
        (Events(order, 1, {}), "after a restart that satisfies them"),
    ):
        races = Races(events) if reduce else None
        while facts:
            inspected = [fact.channel for fact in facts if isinstance(fact, Absorbs)]
            encoding = Encoding(events, races, assumed=() if events.drift is None else facts, inspected=inspected)
            failures = [encoding.fails(fact) for fact in facts]
            solver = solve(f"Can the facts about the loop fail {when}?", [*encoding.facts, t.any_of(failures)])
            if solver is None:
                break
            facts = [fact for fact, failed in zip(facts, solver.values(failures), strict=True) if not failed]
    return facts


def _guesses(order: Order, channels: Iterable[str]) -> Iterator[Fact]:
    targets = order.control.loop_targets
    for name in channels:
        channel, agents = order.graph.channels[name], map(order.graph.agents.__getitem__, order.writers[name])
        writes = [write for agent in agents for write in agent.writes if write.channel == name]
        if channel.builtin.by_id and removes_messages(channel, writes):
            continue
        values = [channel.initial, *(write.value for write in writes)]
        parts = {to_source(p): p for value in values if not isinstance(value, Marker) for p in _parts(channel, value)}
        yield from (Absorbs(target, name, part) for part in parts.values() for target in targets)
    for target, other in itertools.permutations(targets, 2):
        yield from (Accompanies(target, other, always) for always in (True, False))


def _parts(channel: Channel, value: Any) -> list[Any]:
    """The smallest writes that this one is made of, if writing them twice is the same as once."""
    parts = channel.builtin.parts(value)
    return [each for part in parts for each in (part, Holds(part[0]["id"]))] if channel.builtin.by_id else parts
