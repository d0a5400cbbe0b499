"""Queries that justify the structural reductions, for a second solver to check. A verdict does not need them."""

import contextlib
import itertools
from collections.abc import Iterator

from lockstep_smt.algebra.theories import Item
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.encode.runs import Encoding
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.justifying import SMALL_LIMIT, offer, require_impossible
from lockstep_smt.smt.smtlib import verbatim
from lockstep_smt.smt.solver import logged, rely_on
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided

_MOST_PAIRS = 200_000
_MOST_EVENTS_IN_FULL = 40
_DIVERGES = "two schedules take different routes or reach different end states"


class _Unreduced(Encoding):
    """With `unfolded`, equal writes stay apart, so that it is the solver that finds them equal."""

    def __init__(self, events: Events, unfolded: bool) -> None:
        self._unfolded = unfolded
        super().__init__(events, None)

    def _item(self, name: str, event: int) -> tuple[Item, Item]:
        first, second = super()._item(name, event)
        if not self._unfolded:
            return first, second
        return (lambda key: verbatim(first(key), (event, 0))), (lambda key: verbatim(second(key), (event, 1)))


def _unreduced(events: Events) -> Encoding:
    encoding = _Unreduced(events, unfolded=False)
    folded = encoding.router_differs() | t.any_of(encoding.end_differs.values()) is t.FALSE
    return _Unreduced(events, unfolded=True) if folded and not encoding.inexact_channels() else encoding


def justify(order: Order) -> None:
    """Log unsatisfiable queries for what was taken from the structure of a confluent graph. Raises Unjustified."""
    _dismissed_pairs_are_ordered(Events(order), "")
    if order.control.loops:
        _dismissed_pairs_are_ordered(Events(order, 1, {}), " after a loop restarts")
    if len(order.preds) > _MOST_EVENTS_IN_FULL:
        return
    with contextlib.suppress(Undecided):
        encoding = _unreduced(Events(order))
        question = f"With no reduction, can {_DIVERGES}{' in the first iteration' * bool(order.control.loops)}?"
        assertions = [*encoding.facts, encoding.router_differs() | encoding.ends_differently()]
        # A theory that only approximates may have a model that no run has.
        if encoding.inexact_channels():
            offer(question, assertions, satisfiable=False)
        else:
            require_impossible(question, assertions, SMALL_LIMIT)
        if order.control.loops:
            _iterations_keep_states_equal(order)


def _iterations_keep_states_equal(order: Order) -> None:
    """The simplest induction, with no reduction. A graph may be confluent without it."""
    starts = {"the first iteration": Events(order), "an iteration from equal states": Events(order, 1, {})}
    with logged() as queries:
        for which, events in starts.items():
            encoding = _unreduced(events)
            differs = encoding.router_differs() | t.any_of(encoding.end_differs.values())
            question = f"With no reduction, can two schedules of {which} take different routes or leave unequal states?"
            if not offer(question, [*encoding.facts, differs], satisfiable=False):
                return
    rely_on(queries)


def _clocks(events: Events) -> tuple[list[Term], list[Term]]:
    """A clock for each event of one iteration, and what the order says of them."""
    names = [events.agent(e).name if e < events.order.size else "join" for e in range(events.end)]
    clocks = [t.fresh(f"clock_{name}", "Int") for name in (*names, "end")]
    return clocks, [t.less(clocks[pred], clocks[event]) for event, preds in enumerate(events.preds) for pred in preds]


def _dismissed_pairs_are_ordered(events: Events, when: str) -> None:
    races = Races(events)
    encoding, (clocks, edges) = Encoding(events, races), _clocks(events)
    reach = events.reach(
        event for name in events.graph.channels for event in (*events.writers[name], *events.readers[name])
    )

    def pairs() -> Iterator[tuple[int, int]]:
        for name, writers in events.writers.items():
            yield from itertools.combinations(writers, 2)
            yield from ((w, r) for w in writers for r in events.readers[name] if w != r)

    # The end state is one more reader of every channel.
    writers = sorted({writer for own in events.writers.values() for writer in own}) or range(events.end)
    broken = [t.at_most(clocks[events.end], clocks[writer]) for writer in writers]
    for one, other in dict.fromkeys(itertools.islice(pairs(), _MOST_PAIRS)):
        first, second = (other, one) if reach.precedes(other, one) else (one, other)
        if reach.precedes(first, second):
            broken.append(t.at_most(clocks[second], clocks[first]))
        elif (
            one in races.reach.position
            and other in races.reach.position
            and not races.beside(one) & races.reach.bit(other)
        ):
            broken.append(verbatim(encoding.holds(events.guard[one])) & encoding.holds(events.guard[other]))
    question = f"Can two uses of a channel that were dismissed as ordered or exclusive swap or run together{when}?"
    require_impossible(question, [*edges, t.any_of(broken)])


def show_divergence(order: Order, iterations: int) -> None:
    """Log the satisfiable query of a divergence that was found by running, if that is cheap."""
    if len(order.preds) * iterations > _MOST_EVENTS_IN_FULL:
        return
    with contextlib.suppress(Undecided):
        encoding = Encoding(events := Events(order, iterations), Races(events))
        scope = f" within {iterations} iteration(s)" if order.control.loops else ""
        if not encoding.inexact_channels():
            goal = encoding.router_differs() | encoding.ends_differently()
            offer(f"Can {_DIVERGES}{scope}?", [*encoding.facts, goal], satisfiable=True)


def show_deadlock(order: Order) -> None:
    names = [agent.name for agent in order.graph.agents] + ["join"] * (len(order.preds) - order.size)
    clocks = [t.fresh(f"clock_{name}", "Int") for name in names]
    # An agent that waits for itself would fold to false.
    edges = [t.less(clocks[pred], verbatim(clocks[node])) for node, preds in enumerate(order.preds) for pred in preds]
    require_impossible("Is there a schedule in which every agent runs after all that it waits for?", edges)
