"""What the rules ask about: a graph's sightings, and the runs that reach them."""

import contextlib
import difflib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal, NamedTuple

from lockstep_smt.flow import dag
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import Condition
from lockstep_smt.model.graph import START, Access, Agent, Channel, Graph, Location, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.sightings import Sighting, SightingKind
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.control_states import LIMIT
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

# The agents of each step of a run.
Route = Sequence[Sequence[str]]
_MOST_TASKS, _MOST_STEPS_SHOWN = 1_500, 10
_SEEN = "<sighted>"


class Seen(NamedTuple):
    agent: Agent
    sighting: Sighting


class Scene:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.triggers = graph, Triggers(graph)
        self._continuing: dict[int, Term] = {}

    def seen(self, *kinds: SightingKind) -> list[Seen]:
        return [Seen(agent, each) for agent in self.graph.agents for each in agent.sightings if each.kind in kinds]

    def declared(self, kind: SightingKind) -> list[Sighting]:
        return [each for each in self.graph.sightings if each.kind == kind]

    def writes(self, channel: str) -> list[tuple[Agent, Write]]:
        return self._writes.get(channel, [])

    @cached_property
    def _writes(self) -> dict[str, list[tuple[Agent, Write]]]:
        found: dict[str, list[tuple[Agent, Write]]] = {}
        for agent in self.graph.agents:
            for write in agent.writes:
                found.setdefault(write.channel, []).append((agent, write))
        return found

    def after(self, name: str) -> set[str]:
        """The agents that can run in a later step than this one, because of it."""
        succs = self.triggers.succs
        return {self.graph.agents[n].name for n in dag.closure(succs, succs[self.triggers.index[name]])}

    def subgraphs(self) -> Iterator[tuple[Agent, Sighting, "Scene"]]:
        """The nodes that are subgraphs."""
        for agent, sighting in self.seen("embeds"):
            yield from ((agent, sighting, Scene(inner)) for inner in agent.inner[:1] if inner.entry is not None)

    @cached_property
    def steps(self) -> list[Transition]:
        """The first steps of every run. Sightings are made accesses, so that the steps keep track of their tests."""
        agents = tuple(
            replace(a, accesses=(*a.accesses, *(Access(_SEEN, "inspects", when=each.when) for each in a.sightings)))
            for a in self.graph.agents
        )
        channels = {**self.graph.channels, _SEEN: Channel(_SEEN, outside=True)}
        system = System(Triggers(replace(self.graph, agents=agents, channels=channels)))
        state, tasks, steps = system.start(), 0, list[Transition]()
        while state.tasks and len(steps) < 2 * len(agents) + 4 and (tasks := tasks + len(state.tasks)) < _MOST_TASKS:
            steps.append(Transition(system, state))
            state = steps[-1].next
        return steps

    def tasks(self, step: Transition, agent: Agent, when: Condition = True) -> list[Term]:
        """For each task of the agent in the step, whether it runs and the condition holds."""
        slots = ((self.triggers.index[agent.name], copy) for copy in range(3))
        return [step.happens(slot, when) for slot in slots if slot in step.state.tasks]

    def does(self, step: Transition, agent: Agent, when: Condition = True) -> Term:
        return t.any_of(self.tasks(step, agent, when))

    def _goes_on(self, step: Transition) -> Term:
        """No task of the step raises, as far as is known."""
        if id(step) not in self._continuing:
            raising = [self.does(step, agent, seen.when) for agent, seen in self.seen("needs")]
            for agent, seen in self.seen("sets"):
                made = (self.does(step, agent, write.when) for write in agent.writes if write.channel == seen.subject)
                raising.append(self.does(step, agent, seen.when) & ~t.any_of(made))
            self._continuing[id(step)] = ~t.any_of(raising)
        return self._continuing[id(step)]

    def route_to(self, goal: Callable[[Transition], Term], *earlier: Callable[[Transition], Term]) -> Route | None:
        """A run to a step where the goal holds, with each of `earlier` in some step before. It rests on no doubt."""
        goals, before, possible = [], [t.FALSE] * len(earlier), t.TRUE
        for step in self.steps:
            possible &= step.possible
            goals.append(goal(step) & t.all_of(before) & possible)
            possible &= self._goes_on(step)
            before = [held | each(step) for held, each in zip(before, earlier, strict=True)]
        certain = t.all_of(~doubt for step in self.steps for doubt in step.doubts)
        reachable = [term for term in goals if term is not t.FALSE]
        with logged(), contextlib.suppress(Undecided):
            for wanted in (reachable[:1], reachable[1:]):
                if wanted and (solver := solve("", [t.any_of(wanted), certain], LIMIT // 10)):
                    steps = self.steps[: solver.values(goals).index(True) + 1]
                    runs = [zip(s.state.tasks, solver.values(list(s.state.tasks.values())), strict=True) for s in steps]
                    return [list(dict.fromkeys(self.graph.agents[n].name for (n, _), on in run if on)) for run in runs]
        return None

    def reaching(self, agent: Agent, when: Condition = True) -> Route | None:
        return self.route_to(lambda step: self.does(step, agent, when))

    def reached(self, *kinds: SightingKind) -> Iterator[tuple[Agent, Sighting, Route]]:
        for agent, sighting in self.seen(*kinds):
            if route := self.reaching(agent, sighting.when):
                yield agent, sighting, route


def nearest(name: str, known: Iterable[str]) -> str | None:
    spellings = {each.lower(): each for each in known if each != name}
    close = difflib.get_close_matches(name.lower(), spellings, 1, 0.75)
    return spellings[close[0]] if close else None


def did_you_mean(name: str, known: Iterable[str], otherwise: str) -> str:
    return f"did you mean {quoted(close)}?" if (close := nearest(name, known)) else otherwise


def spoken(agent: Agent) -> str:
    return "the router at the start" if agent.name == START else quoted(agent.name)


def fault(
    kind: str,
    severity: Literal["error", "warning"],
    message: str,
    *,
    subject: str | None,
    agents: Sequence[Agent],
    route: Route | None,
    outcome: str,
    help: str,
    at: Iterable[tuple[Location | None, str]],
) -> Finding:
    """`subject` is the key or the name that it is about, and `outcome` what the user sees at run time."""
    steps = [" + ".join(map(quoted, step)) for step in route or () if list(step) != [START]]
    if len(steps) > _MOST_STEPS_SHOWN:
        steps[2 : 3 - _MOST_STEPS_SHOWN] = ["..."]
    notes = [*([f"reached by {' > '.join(['START', *steps])}"] if route else []), f"at run time {outcome}"]
    places = tuple((place, label) for place, label in at if place is not None)
    places = places or tuple((agent.location, "the node") for agent in agents[:1] if agent.location)
    names = tuple(dict.fromkeys(agent.name for agent in agents))
    return Finding(kind, severity, message, subject, names, tuple(notes), help, places)
