"""The ways that a graph can run. Each is a plain graph with no routes or loops, of the agents that run on it."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lockstep_smt.flow.guards import Option
from lockstep_smt.flow.order import Order
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.model.conditions import Pick
from lockstep_smt.model.graph import START, Agent, Graph, Write
from lockstep_smt.model.templates import WriteBack
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Transition

MOST_PATHS = 64
# A write, with its step and task.
_Made = tuple[int, tuple[int, int], Write]


@dataclass(frozen=True)
class Scenario:
    """`names` has the user's name of each agent of `graph` that does something. `partial` says what it leaves out."""

    routes: Mapping[str, str]
    graph: Graph
    names: Mapping[str, str]
    partial: str | None = None
    # If it goes round a loop again, its states are not end states.
    finishes: bool = True


def _choices(events: Events) -> Iterator[dict[int, int]]:
    """Each way that the routers which run can choose, by counting like an odometer."""
    choices: dict[int, int] = {}
    while True:
        holds = events.holding(_FirstRoute(choices))
        options = (entry for entry in events.guards.table if isinstance(entry, Option) and entry.route == 0)
        running = [option for option in options if holds[option.parent]]
        yield (choices := {option.router: choices.get(option.router, 0) for option in running})
        while running and choices[running[-1].router] == running[-1].routes - 1:
            running.pop()
        if not running:
            return
        choices = {option.router: choices[option.router] + (option is running[-1]) for option in running}


class _FirstRoute(dict[int, int]):
    def __contains__(self, _: object) -> bool:
        return True

    def __missing__(self, _: int) -> int:
        return 0


def interleaving_scenarios(order: Order, first: Mapping[str, object]) -> Iterator[Scenario]:
    """One iteration. The routes in `first` come first. Skipped agents and hubs stay, as they pass order on."""
    events, agents = Events(order), order.graph.agents
    wanted = {
        number: list(agent.routes).index(label)
        for number, agent in enumerate(agents)
        if isinstance(label := first.get(agent.name), str) and len(agent.routes) > 1
    }
    seen = []
    for choices in itertools.chain([wanted] if wanted else [], _choices(events)):
        holds = events.holding(_FirstRoute(choices))
        active = {number for number in range(order.size) if holds[events.guard[number]]}
        routers = (number for number in sorted(active) if agents[number].routes)
        routes = {agents[n].name: list(agents[n].routes)[choices.get(n, 0)] for n in routers}
        if routes not in seen:
            seen.append(routes)
            plain = (
                replace(agents[node], name=str(node), after=after, routes={})
                if node in active
                else Agent(str(node), after=after, cost=0)
                for node, preds in enumerate(order.preds)
                for after in [tuple(map(str, preds))]
            )
            graph = Graph(tuple(plain), order.graph.channels, dependencies="explicit")
            loops = "each further iteration can add end states" if order.control.loops else None
            finishes = not any(n in active and choices.get(n, 0) == route for n, route in order.control.loops)
            yield Scenario(routes, graph, {str(number): agents[number].name for number in active}, loops, finishes)


def superstep_scenarios(triggers: Triggers) -> Iterator[Scenario]:
    """Each set of tasks and writes that Z3 can find with no agent in two steps of a loop.

    Then, for each agent that none of those has, a run that goes round its loop.
    """
    system, agents = System(triggers), triggers.graph.agents
    steps: list[Transition] = []
    state = system.start()
    ran: dict[int, t.Term] = {}
    ran_twice: dict[int, t.Term] = {}
    third_visits = []
    while state.tasks and (len(steps) <= 2 * len(agents) or not triggers.looping):
        steps.append(Transition(system, state))
        for (agent, copy), runs in state.tasks.items():
            if agent in triggers.looping and not copy:
                third_visits.append(runs & ran_twice.get(agent, t.FALSE))
                ran_twice[agent] = ran_twice.get(agent, t.FALSE) | (runs & ran.get(agent, t.FALSE))
        for (agent, _), runs in state.tasks.items():
            ran[agent] = ran.get(agent, t.FALSE) | runs
        state = steps[-1].next
    tasks = [(number, slot, runs) for number, step in enumerate(steps) for slot, runs in step.state.tasks.items()]
    writes = [
        (n, slot, w, term) for n, step in enumerate(steps) for own in step.writes.values() for slot, w, term in own
    ]
    watched = [*(runs for *_, runs in tasks), *(term for *_, term in writes)]
    solver, unseen = Solver(), dict(ran)
    solver.add([~doubt for step in steps for doubt in step.doubts])

    def found() -> Scenario:
        values = solver.values(watched)
        running = [task[:2] for task, value in zip(tasks, values, strict=False) if value]
        made = [write[:3] for write, value in zip(writes, values[len(tasks) :], strict=True) if value]
        scenario = _superstep_scenario(triggers, steps, solver, running, made)
        scenario = replace(scenario, finishes=solver.value(state.finished))
        solver.add([t.any_of(~term if value else term for term, value in zip(watched, values, strict=True))])
        for _, (agent, _) in running:
            unseen.pop(agent, None)
        return scenario

    while solver.check([~t.any_of(ran_twice.values())]):
        yield found()
    for shortness in (~t.any_of(third_visits), t.TRUE):
        while unseen and solver.check([shortness & t.any_of(unseen.values())]):
            yield found()


def _uncounted(graph: Graph, tasks: list[tuple[int, tuple[int, int]]], made: list[_Made]) -> dict[str, str]:
    """The channels that are left out of the count, which keeps it a lower bound, each with the reason."""
    reasons = {}
    per_task = Counter((number, slot, write.channel) for number, slot, write in made)
    for number, slot, write in made:
        name, channel = write.channel, graph.channels[write.channel]
        if write.overwrite:
            reasons[name] = "an Overwrite is not counted"
        elif per_task[number, slot, name] > 1 or isinstance(write.shape, WriteBack):
            reasons[name] = "a second write by one task, or one that sends the held value back, is not counted"
        elif write.keys is not None or write.apart is not None or (write.opaque and write.formula):
            reasons[name] = "a write whose keys or value are partly known is not counted"
        elif channel.ephemeral or (graph.outputs is not None and name not in graph.outputs):
            reasons[name] = "channels that are cleared or are not outputs are not counted"
    accesses = (access for _, (agent, _) in tasks for access in graph.agents[agent].accesses)
    return reasons | {a.channel: "a change in place is not counted" for a in accesses if a.kind != "inspects"}


def _superstep_scenario(
    triggers: Triggers,
    steps: list[Transition],
    solver: Solver,
    running: list[tuple[int, tuple[int, int]]],
    made: list[_Made],
) -> Scenario:
    """Reads are left out: what a later task makes of a raced value adds no end states while that value lasts."""
    graph = triggers.graph
    channels = {name: replace(c, initial=OPAQUE) if c.is_plain else c for name, c in graph.channels.items()}
    uncounted = _uncounted(graph, running, made)
    plain, names, routes = [], {}, dict[str, str]()
    partial = "each further iteration can add end states" if triggers.looping else next(iter(uncounted.values()), None)
    for number in sorted({number for number, _ in running}):
        ids = []
        for slot in (slot for at, slot in running if at == number):
            agent, name = graph.agents[slot[0]], f"{number} {slot}"
            own = [w for at, by, w in made if (at, by) == (number, slot) and w.channel not in uncounted]
            after = (f"{number - 1} done",) if number else ()
            plain.append(Agent(name, (), tuple(own), after, cost=agent.cost * (agent.name != START)))
            ids.append(name)
            names.update({name: agent.name} if agent.name != START else {})
            jumps = [jump for jump in agent.jumps if jump.when is not True or jump.send]
            taken = solver.values([steps[number].happens(slot, jump.when) for jump in jumps])
            picks = [steps[number].happens(slot, Pick(0, n, len(agent.routes))) for n in range(len(agent.routes))]
            labels = [label for label, picked in zip(agent.routes, solver.values(picks), strict=True) if picked]
            targets = dict.fromkeys(
                [*labels, *(jump.target for jump, value in zip(jumps, taken, strict=True) if value)]
            )
            if jumps or agent.routes:
                routes.setdefault(agent.name, ", ".join(targets) or "end")
            if any(jump.send == "many" and value for jump, value in zip(jumps, taken, strict=True)):
                partial = "a Send can start any number of tasks"
        plain.append(Agent(f"{number} done", after=tuple(ids), cost=0))
    return Scenario(routes, Graph(tuple(plain), channels, dependencies="explicit"), names, partial)
