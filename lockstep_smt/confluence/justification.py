"""Queries that justify the structural reductions, for a second solver to check. A verdict does not need them."""

import contextlib
import itertools
from collections.abc import Iterator

from lockstep_smt.confluence.interleaving.encoding import Encoding
from lockstep_smt.confluence.interleaving.events import Events
from lockstep_smt.confluence.interleaving.races import Races
from lockstep_smt.confluence.superstep.pairs import Item, Pairs
from lockstep_smt.confluence.superstep.system import State, System, Transition
from lockstep_smt.model.errors import Undecided
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.order import Order
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve
from lockstep_smt.smt.terms import Term

_MOST_PAIRS = 200_000
_MOST_EVENTS_IN_FULL = 40
_LIMIT = 5_000_000


def _impossible(question: str, assertions: list[Term], limit: int = 10 * _LIMIT) -> None:
    if solve(question, assertions, limit) is not None:
        raise AssertionError(f"a reduction was not justified: {question}")


def justify(graph: Graph) -> None:
    """Log unsatisfiable queries for what was taken from the structure of a confluent graph."""
    if graph.semantics == "superstep":
        _pairs_are_an_invariant(Pairs(Triggers(graph)))
        for inner in (inner for agent in graph.agents for inner in agent.inner):
            justify(inner)
        return
    order = Order(graph)
    for events in [Events(order), *([Events(order, 1, {})] if order.control.loops else [])]:
        _dismissed_pairs_are_ordered(events)
    if len(order.preds) <= _MOST_EVENTS_IN_FULL:
        encoding = Encoding(Events(order), None)
        # Without the reductions some theories only approximate, and some queries are too hard. Those are left out.
        with contextlib.suppress(Undecided):
            if not encoding.inexact_channels():
                question = (
                    "With no reduction, can two schedules of one iteration take different routes or end differently?"
                )
                _impossible(
                    question, [*encoding.facts, encoding.router_differs() | encoding.ends_differently()], _LIMIT // 10
                )


def _dismissed_pairs_are_ordered(events: Events) -> None:
    races, encoding = Races(events), Encoding(events, Races(events))
    names = [events.agent(e).name if e % events.stride < events.order.size else "join" for e in range(events.end + 1)]
    clocks = [t.fresh(f"clock_{name}", "Int") for name in names]
    reach = events.reach(
        event for name in events.graph.channels for event in (*events.writers[name], *events.readers[name])
    )

    def pairs() -> Iterator[tuple[int, int]]:
        for name, writers in events.writers.items():
            yield from itertools.combinations(writers, 2)
            yield from ((w, r) for w in writers for r in events.readers[name] if w != r)

    broken = [t.at_most(clocks[events.end], clocks[node]) for node in events.sequence[:1] if node != events.end]
    for one, other in itertools.islice(dict.fromkeys(pairs()), _MOST_PAIRS):
        first, second = (other, one) if reach.precedes(other, one) else (one, other)
        if reach.precedes(first, second):
            broken.append(t.at_most(clocks[second], clocks[first]))
        elif (
            one in races.reach.position
            and other in races.reach.position
            and not races.beside(one) & races.reach.bit(other)
        ):
            broken.append(encoding.holds(events.guard[one]) & encoding.holds(events.guard[other]))
    edges = [t.less(clocks[pred], clocks[event]) for event, preds in enumerate(events.preds) for pred in preds]
    question = "Can two agents that share a channel, and were dismissed as ordered or exclusive, swap or run together?"
    _impossible(question, [*edges, t.any_of(broken)])


def _pairs_are_an_invariant(pairs: Pairs) -> None:
    system = System(pairs.triggers)
    items = list(dict.fromkeys(Item("run", item.agent) if item.kind == "fired" else item for item in pairs.items))
    twice = [item.agent for item in items if item.kind == "sent" and item.agent in set(pairs.beside(item.agent))]

    def breaks(state: State) -> Term:
        held = state.items()
        apart = (pair for pair in itertools.combinations_with_replacement(held, 2) if not pairs.held_together(*pair))
        doubled = (term for (agent, copy), term in state.tasks.items() if copy == 2 and agent not in twice)
        return t.any_of([*(held[one] & held[other] for one, other in apart), *doubled])

    state = system.anywhere(items, twice)
    question = "Can a step from a state within the pair invariant, or the first step, hold a pair that it rules out?"
    escapes = breaks(system.start()) | (~breaks(state) & breaks(Transition(system, state).next))
    if escapes is not t.FALSE and solve(question, [escapes], 10 * _LIMIT) is None:
        return
    # The relation also knows how a task was triggered, which this state does not. So unroll from the start instead.
    state, facts, broken = system.start(), [], []
    for _ in range(steps := 2 * len(system.graph.agents) + 2):
        named = {slot: t.fresh(f"task_{system.graph.agents[slot[0]].name}", "Bool") for slot in state.tasks}
        facts += [t.equal(named[slot], term) for slot, term in state.tasks.items()]
        state = State(named, state.waiting, state.arrived, state.tests)
        broken.append(breaks(state))
        state = Transition(system, state).next
    _impossible(
        f"Can any of the first {steps} steps hold a pair that the invariant rules out?", [*facts, t.any_of(broken)]
    )
