"""Queries that justify what a superstep verdict takes from the pair invariant and from simplification."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.justifying import LIMIT, offer, require_impossible
from lockstep_smt.smt.solver import logged, rely_on, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.decide.search import Search
from lockstep_smt.superstep.encode.conflicts import Conflict, find_conflicts, mergings
from lockstep_smt.superstep.encode.control_states import is_control, parts_of, reachable
from lockstep_smt.superstep.encode.pairs import Item, Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import State, Transition
from lockstep_smt.superstep.encode.turns import pairs_of
from lockstep_smt.superstep.encode.unrolling import Question, Unrolling
from lockstep_smt.support.errors import Undecided

_MOST_STATES = 200
_MOST_AGENTS_UNROLLED = 60


def justify(graph: Graph) -> None:
    """Log unsatisfiable queries for a confluent graph and those inside it. Raises Unjustified."""
    pairs = pairs_of(Triggers(graph))
    search = Search(pairs, merging := mergings(pairs), "any" if graph.turns else "first")
    conflicts = find_conflicts(pairs, merging)
    invariant = _Invariant(pairs, search.system, search.start)
    if not invariant.is_inductive() and not invariant.holds_in_every_state():
        invariant.holds_at_first()
    invariant.keeps_writers_apart({conflict.channel for conflict in conflicts})
    for conflict in conflicts if len(graph.agents) <= _MOST_AGENTS_UNROLLED else ():
        _restate_if_folded(search, conflict)
    inner = {id(each): each for n, agent in enumerate(graph.agents) if pairs.can_run(n) for each in agent.inner}
    for each in inner.values():
        justify(each)


def show_divergence(graph: Graph, findings: Sequence[Finding]) -> None:
    """Log a satisfiable query for each error that is cheap to state."""
    if len(graph.agents) > _MOST_AGENTS_UNROLLED:
        return
    with contextlib.suppress(Undecided):
        with logged():
            pairs = Pairs(Triggers(graph))
            search = Search(pairs, merging := mergings(pairs))
            conflicts = find_conflicts(pairs, merging)
        errors = {(f.kind, f.channel): f.counterexample for f in findings if not f.within}
        for conflict in conflicts:
            shown = errors.get((conflict.kind, conflict.channel))
            if shown and not any(step.task and step.task.turn_input is not None for step in shown.runs[0].steps):
                steps = max(step.iteration for run in shown.runs for step in run.steps)
                run, facts, failures = _unrolled(search, conflict, steps)
                certain = [~doubt for frame in run.frames for doubt in frame.transition.doubts]
                offer(_question(conflict, steps), [*facts, *certain, t.any_of(failures)], satisfiable=True)
    for agent in graph.agents:
        within = [replace(f, within=f.within[1:]) for f in findings if f.within[:1] == (agent.name,)]
        for inner in agent.inner if within and len(agent.inner) == 1 else ():
            show_divergence(inner, within)


def _question(conflict: Conflict, steps: int) -> str:
    return f"Can the writes or changes to `{conflict.channel}` show a difference within {steps} steps?"


def _named(system: System, state: State, label: str) -> tuple[State, list[Term]]:
    """The state with a Boolean for each task, and their definitions. Nothing then folds to a constant."""
    names = {
        (agent, copy): t.fresh(f"{label}_{system.graph.agents[agent].name}{f'_task_{copy}' if copy else ''}", "Bool")
        for agent, copy in state.tasks
    }
    return replace(state, tasks=names), [t.equal(names[slot], term) for slot, term in state.tasks.items()]


def _unrolled(search: Search, conflict: Conflict, steps: int) -> tuple[Unrolling, list[Term], list[Term]]:
    run, facts, failures = Unrolling(search.system, Question(conflict), search.merging, search.start), [], []
    for step in range(1, steps + 1):
        run.state, definitions = _named(search.system, run.state, f"step_{step}")
        facts += definitions
        failures.append(run.failure(run.extend()))
    return run, facts, failures


def _restate_if_folded(search: Search, conflict: Conflict) -> None:
    """Where no route is open, building the verdict's query already evaluates it."""
    run = Unrolling(search.system, Question(conflict), search.merging, search.start)
    failures = [run.failure(run.extend(step)) for step in search.steps()]
    if t.any_of(failures) is t.FALSE:
        _, facts, failures = _unrolled(search, conflict, len(failures))
        with contextlib.suppress(Undecided):
            require_impossible(_question(conflict, len(failures)), [*facts, t.any_of(failures)])


class _Invariant:
    """The claim that a step holds only pairs of items that `pairs` allows. `state` is any state."""

    def __init__(self, pairs: Pairs, system: System, start: State) -> None:
        self.pairs, self.system, self.start = pairs, system, start
        items = list(dict.fromkeys(Item("run", item.agent) if item.kind == "fired" else item for item in pairs.items))
        sent = [item.agent for item in items if item.kind == "sent"]
        self.twice = {agent for agent in sent if agent in set(pairs.beside(agent))}
        self.state = system.anywhere(items, sorted(self.twice))
        self.step = Transition(system, self.state)

    def _breaks(self, state: State) -> Term:
        held = state.items()
        pairs = itertools.combinations_with_replacement(held, 2)
        apart = (held[one] & held[other] for one, other in pairs if not self.pairs.held_together(one, other))
        doubled = (term for (agent, copy), term in state.tasks.items() if copy == 2 and agent not in self.twice)
        return t.any_of([*apart, *doubled])

    def _broken(self, state: State, label: str) -> tuple[list[Term], Term]:
        named, facts = _named(self.system, state, label)
        return facts, self._breaks(named)

    def is_inductive(self) -> bool:
        first, at_first = self._broken(self.start, "first")
        later, at_next = self._broken(self.step.next, "next")
        escapes = at_first | (~self._breaks(self.state) & at_next)
        if escapes is t.FALSE:
            self._count_tasks()
            return True
        question = "Can the first step, or one after a step within the pair invariant, hold a pair that it rules out?"
        with logged() as queries:
            holds = solve(question, [*first, *later, escapes], LIMIT) is None
        rely_on(queries if holds else ())
        return holds

    def _count_tasks(self) -> None:
        """With no pair to rule out, what is left to say is that no step has a task that the analysis overlooked."""
        facts, escapes = [], []
        for label, state in (("first", self.start), ("next", self.step.next)):
            slots = [(agent, copy) for agent in range(len(self.system.graph.agents)) for copy in range(3)]
            tasks = {slot: state.tasks.get(slot, t.FALSE) for slot in slots}
            named, definitions = _named(self.system, replace(state, tasks=tasks), label)
            facts += definitions
            escapes += [term for slot, term in named.tasks.items() if slot not in self.state.tasks]
        question = "Can the first step, or a later one, hold a task besides those that the pair invariant lists?"
        require_impossible(question, [*facts, t.any_of(escapes)])

    def holds_in_every_state(self) -> bool:
        """The pairs also know how a task was triggered, which a state does not. So list the reachable states."""
        if (states := reachable(self.step, self.start, _MOST_STATES)) is None:
            return False
        now, then = parts_of(self.state), parts_of(self.step.next)
        inside, still = (t.any_of(is_control(parts, held) for held in states) for parts in (now, then))
        question = (
            f"The first step is one of {len(states)} listed control states. Can one of them hold a pair that the "
            "pair invariant rules out, or lead to a state that is not listed?"
        )
        require_impossible(question, [inside, self._breaks(self.state) | ~still])
        return True

    def holds_at_first(self) -> None:
        state, facts, broken = self.start, [], []
        for step in range(1, (steps := 2 * len(self.system.graph.agents) + 2) + 1):
            state, definitions = _named(self.system, state, f"step_{step}")
            facts += definitions
            broken.append(self._breaks(state))
            state = Transition(self.system, state).next
        question = f"Can any of the first {steps} steps hold a pair that the pair invariant rules out?"
        require_impossible(question, [*facts, t.any_of(broken)])

    def keeps_writers_apart(self, in_conflict: set[str]) -> None:
        """The collisions that were dismissed with no query."""

        def collisions() -> Iterator[Term]:
            for name, writes in self.step.writes.items():
                channel = self.system.graph.channels[name]
                tasks = [self.state.tasks[slot] for slot in dict.fromkeys(slot for slot, _, _ in writes)]
                plain = channel.is_plain and channel.guarded and all(w.apart is None for _, w, _ in writes)
                if plain and name not in in_conflict and len(tasks) > 1:
                    yield t.less(t.ONE, t.count(tasks))

        question = "Can a step within the pair invariant hold two tasks that write one plain channel?"
        require_impossible(question, [~self._breaks(self.state), t.any_of(collisions())])
