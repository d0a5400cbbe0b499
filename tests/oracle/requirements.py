"""Check requirements by walking every route and schedule, with the state of a plain watcher beside the graph's.

A moment is the tasks that see one state, each with the routes and targets that it takes and its Sends.
"""

import copy
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from functools import cache
from typing import NamedTuple

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Step
from lockstep_smt.replay.superstep import Stepper
from tests.oracle.interleaving import next_turn
from tests.oracle.superstep_states import _items, _tasks
from tests.oracle.system import System

BROKEN = "broken"
MOST_PLACES = 60


class TooLargeError(Exception):
    pass


class Act(NamedTuple):
    agent: str
    takes: tuple[str, ...] = ()
    sent: bool = False
    sends: tuple[str, ...] = ()


Moment = tuple[Act, ...]
# For each place, the first being the start, the moments that can follow it and where they lead.
Walk = dict[Hashable, list[tuple[Moment, Hashable]]]
Watcher = Callable[[Hashable, Moment], Hashable]


def interleaving_walk(spec: dict) -> Walk:
    system, walk = System(spec), {}
    pending = [system.start]
    for start in pending:
        if start not in walk:
            place, ready, _ = next_turn(system, system.order, start)
            walk[start] = [
                ((Act(system.names[agent], (route,)),), system.after(place, agent, route)._replace(round=1))
                for agent in ready
                for route in system.exits[agent]
            ]
            pending += [following for _, following in walk[start]]
    return walk


def superstep_walk(graph: Graph) -> Walk:
    agents, walk, pending = {agent.name: agent for agent in graph.agents}, {}, [Stepper(graph, {})]
    for stepper in pending:
        if (place := tuple(sorted(_items(stepper)))) in walk:
            continue
        walk[place] = []
        due = [*((name, False) for name in stepper.triggered), *((name, True) for name in stepper.sent)]
        for tasks in itertools.product(*(_tasks(agents[name], sent) for name, sent in due)) if due else ():
            if len(walk) > MOST_PLACES or len(walk[place]) > MOST_PLACES or len(due) > 8:
                raise TooLargeError
            after = copy.copy(stepper)
            after.steps, after._deferred, after._arrived = [], {*stepper._deferred}, [{*a} for a in stepper._arrived]
            steps = [Step(name, 1, {}, {}, task=task) for (name, _), task in zip(due, tasks, strict=True)]
            after.run(steps)
            moment = tuple(Act(s.agent, s.task.goto + s.task.sends, s.task.sent, s.task.sends) for s in steps)
            walk[place].append((moment, tuple(sorted(_items(after)))))
            pending.append(after)
    return walk


def holds(walk: Walk, watch: Watcher) -> bool:
    seen = set(pending := [(next(iter(walk)), frozenset())])
    for place, watched in pending:
        for moment, following in walk[place]:
            if (state := (following, watch(watched, moment)))[1] == BROKEN:
                return False
            if state not in seen:
                seen.add(state)
                pending.append(state)
    return True


def gate(agent: str, after: str, route: str | None) -> Watcher:
    def watch(opened, moment):
        if not opened and any(act.agent == agent for act in moment):
            return BROKEN
        return bool(opened) or any(act.agent == after and route in (None, *act.takes) for act in moment)

    return watch


def provenance(graph: Graph, untrusted: str, sink: str, through: list[str]) -> Watcher:
    agents = {agent.name: agent for agent in graph.agents}

    def watch(dirty, moment):
        cleaned, dirtied = set(), set()
        for act in moment:
            agent = agents[act.agent]
            exposed = not {untrusted, *dirty}.isdisjoint([*agent.reads, *[("sent", agent.name)] * act.sent])
            if exposed and agent.name == sink:
                return BROKEN
            exposed = exposed and agent.name not in through
            cleaned |= {w.channel for w in agent.writes if graph.channels[w.channel].reducer == "last"}
            dirtied |= {w.channel for w in agent.writes if agent.name == untrusted or (exposed and w.opaque)}
            dirtied |= {("sent", target) for target in act.sends if exposed or agent.name == untrusted}
        return BROKEN if sink in dirtied else frozenset((dirty & graph.channels.keys()) - cleaned | dirtied)

    return watch


def retention(graph: Graph, name: str) -> Watcher:
    """For plain, `merge`, `max` and `min` channels with no initial value."""
    writes = {agent.name: [w for w in agent.writes if w.channel == name] for agent in graph.agents}
    channel = graph.channels[name]

    def clash(one, other):
        if channel.reducer == "merge":
            if one.opaque or other.opaque:
                return {} not in (one.value, other.value)
            return any(other.value.get(key, value) != value for key, value in one.value.items())
        return one.opaque or other.opaque or one.value != other.value

    def watch(writers, moment):
        now = [act.agent for act in moment if writes[act.agent]]
        pairs = [*itertools.product(writers, now), *itertools.combinations(now, 2)]
        if (channel.reducer == "last" and channel.guarded and len(now) > 1) or any(
            clash(*writes[a], *writes[b]) for a, b in pairs
        ):
            return BROKEN
        return writers | frozenset(now)

    return watch


def most_steps(walk: Walk, budgets: dict[str, int]) -> float | None:
    """Of the runs that finish within the budgets, if any does. Infinite if a loop passes no agent with a budget."""
    free = {
        place: {to for moment, to in moves if all(act.agent not in budgets for act in moment)}
        for place, moves in walk.items()
    }
    while stuck := [place for place, onward in free.items() if onward.isdisjoint(free)]:
        free = {place: onward for place, onward in free.items() if place not in stuck}
    if free:
        return float("inf")

    def lengths(place, left) -> Iterator[int]:
        if not walk[place]:
            yield 0
        for moment, following in walk[place]:
            ran = Counter({act.agent for act in moment})
            rest = tuple(count - ran[name] for name, count in zip(budgets, left, strict=True))
            if min(rest, default=0) >= 0 and (more := longest(following, rest)) is not None:
                yield more + 1

    @cache
    def longest(place, left):
        return max(lengths(place, left), default=None)

    return longest(next(iter(walk)), tuple(budgets.values()))
