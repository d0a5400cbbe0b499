"""One round of a graph, as SMT terms over a Boolean state: an iteration under interleaving, a step under superstep."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.checks.requirements.losses import Values
from lockstep_smt.flow.order import Order
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.witness.stand_ins import Script
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Pick
from lockstep_smt.model.graph import Agent, Graph, Write
from lockstep_smt.model.results import Counterexample, Step, Task
from lockstep_smt.model.templates import WriteBack, filled, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE, sample
from lockstep_smt.replay.interleaving import NotARun, run_by_priority
from lockstep_smt.replay.superstep import Stepper
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.decide.search import Span
from lockstep_smt.superstep.encode.pairs import Item, Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import State, Transition
from lockstep_smt.superstep.encode.turns import pairs_of
from lockstep_smt.superstep.witness.values import Invented

Bits = dict[Hashable, Term]


@dataclass(frozen=True, eq=False)
class Occurrence:
    """An agent running in the round. `takes` says when it takes each route, by label and by target."""

    number: int
    agent: Agent
    runs: Term
    writes: Sequence[tuple[Write, Term]]
    takes: Mapping[str, Term]
    sends: Sequence[tuple[str, Term]] = ()
    copy: int = 0


class Round(ABC):
    """`now` and `next` are the state before and after. A first round starts where `initially` holds."""

    graph: Graph
    now: Bits
    next: Bits
    initially: Term
    facts: list[Term]
    occurrences: list[Occurrence]
    certain: Term = t.TRUE

    @abstractmethod
    def before(self, first: Occurrence, second: Occurrence) -> Term:
        """The second sees what the first did."""

    @abstractmethod
    def plan(self, solver: Solver) -> Any:
        """What the solver's model has happen in this round."""

    @abstractmethod
    def run(self, plans: Sequence[Any], values: Mapping[str, Values]) -> Counterexample:
        """The planned rounds, run by the interpreter. `values` gives the opaque writes to some channels."""


class Iteration(Round):
    def __init__(self, order: Order) -> None:
        self.graph, self._order = order.graph, order
        control, agents = order.control, order.graph.agents
        targets = sorted({target for own in control.loops.values() for target in own})
        self.now = {"first": t.fresh("first", "Bool")}
        self.now |= {target: t.fresh(f"restart_{agents[target].name}", "Bool") for target in targets}
        self.initially = t.all_of(term if key == "first" else ~term for key, term in self.now.items())
        self._clocks = [
            t.fresh(f"clock_{agents[n].name if n < order.size else 'join'}", "Int") for n in range(len(order.preds))
        ]
        self.facts = [t.less(self._clocks[p], self._clocks[n]) for n, preds in enumerate(order.preds) for p in preds]
        running: dict[int, Term] = {}
        self._taken: dict[tuple[int, int], Term] = {}
        self.occurrences = []
        for node in (node for node in order.sequence if node < order.size):
            agent = agents[node]
            if node in control.routed_by:
                caused = t.any_of(self._taken[route] for route in control.routed_by[node])
            else:
                caused = (
                    t.any_of(running[source] for source in control.after[node])
                    if control.after[node]
                    else self.now["first"]
                )
            left = running[node] = caused | self.now.get(node, t.FALSE)
            takes: dict[str, Term] = {}
            for route, (label, named) in enumerate(agent.routes.items()):
                picked = t.fresh(f"route_{agent.name}", "Bool") if route < len(agent.routes) - 1 else t.TRUE
                self._taken[node, route], left = left & picked, left & ~picked
                takes.update(
                    {
                        name: takes.get(name, t.FALSE) | self._taken[node, route]
                        for name in named
                        if name not in agent.routes
                    }
                )
                takes[label] = self._taken[node, route]
            self.occurrences.append(
                Occurrence(node, agent, running[node], [(w, running[node]) for w in agent.writes], takes)
            )
        again: Bits = {
            target: t.any_of(self._taken[r] for r, own in control.loops.items() if target in own) for target in targets
        }
        self.next = again | {"first": t.FALSE}

    def before(self, first: Occurrence, second: Occurrence) -> Term:
        """Of equal clocks the lower number is first."""
        compare = t.at_most if first.number < second.number else t.less
        return compare(self._clocks[first.number], self._clocks[second.number])

    def plan(self, solver: Solver) -> Any:
        taken = zip(self._taken, solver.values(list(self._taken.values())), strict=True)
        return solver.values(self._clocks), dict(route for route, value in taken if value)

    def run(self, plans: Sequence[Any], values: Mapping[str, Values]) -> Counterexample:
        events = Events(self._order, len(plans))
        routes = {
            n * events.stride + router: route for n, plan in enumerate(plans) for router, route in plan[1].items()
        }

        def played(given: Mapping[tuple[str, int], Sequence[Any]]) -> Counterexample:
            script = Script(events, routes, given)
            run = run_by_priority(self._order, script, lambda number, agent: plans[number - 1][0][agent], len(plans))
            return Counterexample(self.graph, dict(script.inputs), (run, run))

        plain = played({})
        given = {
            (name, events.event(step.agent, step.iteration)): [value(number)]
            for name, value in values.items()
            for number, step in enumerate(step for step in plain.runs[0].steps if name in step.writes)
        }
        return played(given) if given else plain


class Superstep(Round):
    """The rounds of the "first" turn, of "any" one turn, or of a whole "thread"."""

    def __init__(self, triggers: Triggers, span: Span = "first") -> None:
        self.graph, self._triggers = triggers.graph, triggers
        system, pairs = System(triggers, span == "thread"), Pairs(triggers) if span == "first" else pairs_of(triggers)
        first = system.any_turn(pairs.left) if span == "any" else system.start()
        items = dict.fromkeys(Item("run", item.agent) if item.kind == "fired" else item for item in pairs.items)
        twice = [item.agent for item in items if item.kind == "sent" and item.agent in set(pairs.beside(item.agent))]
        loose = system.anywhere(items, twice)
        # Each part of the state must be a constant of its own, so that it can be set.
        state = replace(
            loose, tasks={slot: t.fresh(f"task_{self.graph.agents[slot[0]].name}", "Bool") for slot in loose.tasks}
        )
        state.tests = {test: t.fresh(f"test_{test.channel}", "Bool") for test in loose.tests}
        self._step = step = Transition(system, state)
        self.now, following, start = map(_bits, (state, step.next, first))
        self.next = {key: following.get(key, t.FALSE) for key in self.now}
        self.initially = t.all_of(t.equal(term, start.get(key, t.FALSE)) for key, term in self.now.items())
        self.facts, self.certain = [], t.all_of(~doubt for doubt in step.doubts)
        self.occurrences = [self._occurrence(slot, runs) for slot, runs in state.tasks.items()]

    def _occurrence(self, slot: tuple[int, int], runs: Term) -> Occurrence:
        agent, step = self.graph.agents[slot[0]], self._step
        jumps = [(jump, step.happens(slot, jump.when)) for jump in self._triggers.jumps[slot[0]]]
        # Where an error handler goes is not the agent's decision.
        takes = {
            jump.target: step.happens(slot, agent.completes)
            & t.any_of(jumps[place][1] for place in self._triggers.deciding(slot[0], jump.target))
            for jump, _ in jumps
        }
        takes |= {label: step.happens(slot, Pick(0, n, len(agent.routes))) for n, label in enumerate(agent.routes)}
        writes = [(write, step.happens(slot, write.when)) for write in agent.writes]
        return Occurrence(
            slot[0], agent, runs, writes, takes, [(j.target, term) for j, term in jumps if j.send], slot[1]
        )

    def before(self, first: Occurrence, second: Occurrence) -> Term:
        return t.FALSE

    def plan(self, solver: Solver) -> Any:
        planned = []
        for each in self.occurrences:
            if solver.value(each.runs):
                slot, true = (each.number, each.copy), _truths(solver)
                own = list(enumerate(self._triggers.jumps[each.number]))[len(self._triggers.edges[each.number]) :]
                taken = true([((place, jump), self._step.happens(slot, jump.when)) for place, jump in own])
                copies = {p: 1 + sum(solver.values(self._step.further_sends(slot, p))) for p, j in taken if j.send}
                sends = tuple(jump.target for place, jump in taken if jump.send for _ in range(copies[place]))
                completes = solver.value(self._step.happens(slot, each.agent.completes))
                task = Task(each.copy > 0, tuple(jump.target for _, jump in taken if not jump.send), sends, completes)
                route = next(iter(true([(label, each.takes[label]) for label in each.agent.routes])), None)
                planned.append((each, true(each.writes), task, route))
        return sorted(planned, key=lambda entry: (entry[0].copy > 0, entry[0].agent.name))

    def run(self, plans: Sequence[Any], values: Mapping[str, Values]) -> Counterexample:
        inputs, counter = self._inputs(), itertools.count()
        stepper, invented = Stepper(self.graph, inputs, self._triggers), Invented(self.graph)
        for number, plan in enumerate(filter(None, plans)):
            # An agent's last copy stands for all its further tasks.
            last = {entry[0].agent.name: entry for entry in plan if entry[0].copy}
            extra = [e for name, e in last.items() for _ in range(stepper.sent.count(name) - e[0].copy)]
            steps = []
            for each, writes, task, route in (*plan, *extra):
                made: dict[str, Any] = {}
                second: dict[str, Any] = {}
                for place, write in enumerate(writes):
                    # An agent's made-up values have its name in them; a later step's must differ too.
                    again = any(step.agent == each.agent.name for step in stepper.steps)
                    value = invented.value((number, (each.number, each.copy), place), write, again)
                    if isinstance(write.shape, WriteBack):
                        if stepper.state[write.channel] is EMPTY:
                            continue
                        value = written_back(stepper.state[write.channel], value)
                    elif write.channel in values and write.opaque and write.shape is OPAQUE:
                        value = values[write.channel](next(counter))
                    (second if write.channel in made else made)[write.channel] = value
                overwrites = tuple(write.channel for write in writes if write.overwrite)
                done = replace(task, overwrites=overwrites, second_writes=second)
                steps.append(Step(each.agent.name, number + 1, {}, made, route, done))
            if stepper.error:
                raise NotARun(stepper.error)
            stepper.run(steps)
        return Counterexample(self.graph, inputs, (run := stepper.result(), run))

    def _inputs(self) -> dict[str, Any]:
        """A write-back needs a value to send back."""
        inputs = {}
        for write in (write for agent in self.graph.agents for write in agent.writes):
            channel = self.graph.channels[write.channel]
            given = channel.initial is OPAQUE or (channel.initial is EMPTY and channel.takes_input)
            if isinstance(write.shape, WriteBack) and given:
                if channel.held == types.ANY and write.shape.extra is not None:
                    inputs[channel.name] = type(filled(write.shape.extra, lambda hole: sample(hole.type, 0, "")))()
                else:
                    inputs.setdefault(channel.name, sample(channel.held, 0, "input"))
        return inputs


def _bits(state: State) -> Bits:
    kinds = ("tasks", "waiting", "arrived", "tests")
    return {(kind, key): term for kind in kinds for key, term in getattr(state, kind).items()}


def _truths(solver: Solver) -> Callable[[Sequence[tuple[Any, Term]]], list[Any]]:
    return lambda entries: [thing for thing, term in entries if solver.value(term)]
