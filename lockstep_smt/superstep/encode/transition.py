"""One step of a superstep graph over SMT terms. Each task's routes and choices are free Booleans."""

import functools
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import All, Condition, Doubt, Not, Pick, Test, atoms
from lockstep_smt.model.graph import START, Access, Write
from lockstep_smt.notation.formulas import evaluate
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.pairs import Item
from lockstep_smt.support.wording import quoted

if TYPE_CHECKING:
    from lockstep_smt.superstep.encode.system import System

# An agent's task in one step: 0 is the triggered one, and the others come from Sends. Two copies stand for any number
# that act alike. Where they can choose differently, a third stands for all the rest.
Slot = tuple[int, int]
REST = 3


@dataclass
class State:
    """What a step starts with. An entry that is missing is false.

    A sent agent is `exact` if it has no more tasks than are shown. A first step has `values`: what a channel is known
    to hold, and when. If an agent has `offers`, each of its sent tasks satisfies a condition that is on offer.
    """

    tasks: dict[Slot, Term] = field(default_factory=dict)
    waiting: dict[int, Term] = field(default_factory=dict)
    arrived: dict[tuple[int, int], Term] = field(default_factory=dict)
    tests: dict[Test, Term] = field(default_factory=dict)
    exact: dict[int, Term] = field(default_factory=dict)
    values: dict[str, list[tuple[Any, Term]]] = field(default_factory=dict)
    offers: dict[int, dict[Condition, Term]] = field(default_factory=dict)

    def items(self) -> dict[Item, Term]:
        tasks = {Item("sent" if copy else "run", agent): term for (agent, copy), term in self.tasks.items() if copy < 2}
        arrived = {Item("arrived", source, barrier): term for (barrier, source), term in self.arrived.items()}
        return {**tasks, **{Item("waiting", agent): term for agent, term in self.waiting.items()}, **arrived}

    @property
    def finished(self) -> Term:
        return ~t.any_of(self.tasks.values())


@dataclass
class Learnt:
    """What known values have shown about one step of the runs from the start.

    `alike` says when no merge order so far changes the answer of a test, or the value of a channel after the step.
    """

    facts: list[Term] = field(default_factory=list)
    alike: dict[Test | str, Term] = field(default_factory=dict)

    def varies(self, what: Test | str) -> Term:
        return ~self.alike.get(what, t.FALSE)


def _kept(entries: Iterable[tuple[Any, Term]]) -> dict[Any, Term]:
    return {key: term for key, term in entries if term is not t.FALSE}


class Transition:
    """One step from `state`. `writes` has, for each channel, when each task makes each write.

    A `straight` step leaves out the jumps that loop back, so it is a true step only where `looped` is false.
    """

    def __init__(self, system: "System", state: State, straight: bool = False) -> None:
        self.system, self.state = system, state
        self._left_out = system.triggers.loops_back if straight else set()
        self.looped: Term = t.FALSE
        self._free: dict[Hashable, Term] = {}
        self.doubts: dict[Term, Doubt] = {}
        self.learnt = Learnt()
        agents = system.graph.agents
        self.writes: dict[str, list[tuple[Slot, Write, Term]]] = {}
        for slot in state.tasks:
            for write in agents[slot[0]].writes:
                self.writes.setdefault(write.channel, []).append((slot, write, self.happens(slot, write.when)))
        # A step with no tasks stands for the input of a later turn.
        self.restarts = state.finished if system.threaded else t.FALSE
        self.next = self._control()
        self.next.tests = self._tests()

    def free(self, key: Hashable, hint: str) -> Term:
        if key not in self._free:
            self._free[key] = t.fresh(hint, "Bool")
        return self._free[key]

    def happens(self, slot: Slot, condition: Condition) -> Term:
        """The task runs and the condition holds for it."""
        holds = self._holds(slot, condition)
        if slot[1] == REST:
            holds = t.ite(self._crowded(slot), self._holds(slot, condition, chooser=condition), holds)
        return self.state.tasks.get(slot, t.FALSE) & holds

    def _crowded(self, slot: Slot) -> Term:
        """The slot holds several tasks, so another may answer each condition. No counterexample rests on this."""
        if slot[1] != REST:
            return t.FALSE
        agent = self.system.graph.agents[slot[0]]
        reason = f"a race may need more than {REST} parallel tasks of {quoted(agent.name)}"
        self.doubts[term := self.free((slot, "crowded"), f"crowded_{agent.name}")] = Doubt(0, reason, agent.location)
        return term & ~self.state.exact.get(slot[0], t.FALSE)

    def _holds(self, slot: Slot, condition: Condition, chooser: Hashable = None) -> Term:
        name = self.system.graph.agents[slot[0]].name
        match condition:
            case bool():
                return t.boolean(condition)
            case Not(part):
                return ~self._holds(slot, part, chooser)
            case All(parts):
                return t.all_of(self._holds(slot, part, chooser) for part in parts)
            case Test():
                return self.state.tests[condition]
            case Pick(choice, option, options):
                count = min(option + 1, options - 1)
                picks = [self.free((slot, chooser, choice, n), f"choice_{name}") for n in range(count)]
                return t.all_of(pick if n == option else ~pick for n, pick in enumerate(picks))
        self.doubts[term := self.free((slot, chooser, condition), f"doubt_{name}")] = condition
        return term

    @functools.cached_property
    def possible(self) -> Term:
        """Each task has a payload that was sent, or none if it was triggered. No two pick one that was sent once."""
        fitting = []
        for slot, runs in self.state.tasks.items():
            unsent = {self.system.graph.agents[slot[0]].unsent: t.TRUE}
            offers = self.state.offers.get(slot[0], {True: t.TRUE}) if slot[1] else unsent
            if True not in offers:
                fitting.append(~runs | t.any_of(term & self._holds(slot, gives) for gives, term in offers.items()))
        return ~self.shared_labels(only_writes=True) & t.all_of(fitting)

    def shared_labels(self, only_writes: bool = False) -> Term:
        """Whether two tasks make uses with one `apart` label, as if they had been sent the same payload."""
        before: dict[str, Term] = {}
        shared = []
        for slot in self.state.tasks:
            agent, own = self.system.graph.agents[slot[0]], dict[str, Term]()
            uses: tuple[Write | Access, ...] = (*agent.writes, *(() if only_writes else agent.accesses))
            for use in uses:
                picked = use.apart is not None and any(isinstance(atom, Pick) for atom in atoms(use.when))
                if use.apart is not None and picked and not (only_writes and agent.name in self.system.fanned_out):
                    own[use.apart] = own.get(use.apart, t.FALSE) | self.happens(slot, use.when)
            shared += [term & before[label] for label, term in own.items() if label in before]
            before |= {label: term | before.get(label, t.FALSE) for label, term in own.items()}
        return t.any_of(shared)

    def gives(self, name: str) -> Term:
        """Whether a later turn starts, with an input to the channel."""
        if self.restarts is t.FALSE or not self.system.graph.channels[name].is_input:
            return t.FALSE
        return self.restarts & self.free(("input", name), f"input_{name}")

    def copies(self, slot: Slot, place: int) -> Term:
        """Whether a jump that sends many tasks sends more than one."""
        return self.free((slot, "copies", place), "several_sends")

    def _floods(self, slot: Slot, place: int) -> Term:
        """Whether the agent's jump number `place`, if taken, sends more tasks than a step shows."""
        if self.system.triggers.jumps[slot[0]][place].send != "many":
            return t.FALSE
        return self.further_sends(slot, place)[-1] & self.free((slot, "floods", place), "further_sends")

    def further_sends(self, slot: Slot, place: int) -> list[Term]:
        """Whether the agent's jump number `place`, if taken, sends a second task, and whether a third."""
        many = self.system.triggers.jumps[slot[0]][place].send == "many"
        second = self.copies(slot, place) & (t.TRUE if many else self._crowded(slot))
        return [second, second & self.free((slot, "third", place), "third_send")][: self.system.copies - 1]

    def _control(self) -> State:
        triggers, state = self.system.triggers, self.state
        agents = triggers.graph.agents
        triggered = {agent: [self.restarts] for agent in triggers.entry if self.restarts is not t.FALSE}
        # For each target, whether it is sent at least one task, at least two, and so on.
        sent: dict[int, list[Term]] = {}
        flooded: dict[int, Term] = {}
        offers: dict[int, dict[Condition, Term]] = {}
        completed: dict[int, Term] = {}
        for slot in state.tasks:
            completed[slot[0]] = completed.get(slot[0], t.FALSE) | self.happens(slot, agents[slot[0]].completes)
            for place, jump in enumerate(triggers.jumps[slot[0]]):
                target, taken = triggers.index[jump.target], self.happens(slot, jump.when)
                if (slot[0], target) in self._left_out:
                    self.looped |= taken
                elif jump.send is None:
                    triggered.setdefault(target, []).append(taken)
                else:
                    offered = offers.setdefault(target, {})
                    offered[jump.gives] = offered.get(jump.gives, t.FALSE) | taken
                    for sends in (taken, *(taken & further for further in self.further_sends(slot, place))):
                        counts = sent.get(target, [t.FALSE] * (self.system.copies + 1))
                        sent[target] = [now | (sends & fewer) for fewer, now in pairwise([t.TRUE, *counts])]
                    unseen = t.boolean(slot[1] == self.system.copies) & ~state.exact.get(slot[0], t.FALSE)
                    flooded[target] = flooded.get(target, t.FALSE) | (taken & (unseen | self._floods(slot, place)))
        arrived: dict[tuple[int, int], Term] = {}
        full: dict[int, Term] = {}
        touched = {barrier for barrier, _ in state.arrived}.union(*(self.system.arrivals.get(a, ()) for a in completed))
        for barrier in sorted(touched):
            sources, target = triggers.barriers[barrier]
            for source in sources:
                arrived[barrier, source] = state.arrived.get((barrier, source), t.FALSE) | completed.get(
                    source, t.FALSE
                )
            full[barrier] = t.all_of(arrived[barrier, source] for source in sources)
            # With no new arrival, a full barrier has fired already. Leaving it out lets the steps of a run end.
            if not completed.keys().isdisjoint(sources):
                triggered.setdefault(target, []).append(full[barrier])
        new = scheduled(triggers, {agent: t.any_of(terms) for agent, terms in triggered.items()}, state.waiting)
        for (barrier, source), term in arrived.items():
            target = triggers.barriers[barrier][1]
            consumed = full[barrier] & (new.tasks.get((target, 0), t.FALSE) if agents[target].defer else t.TRUE)
            if (kept := term & ~consumed) is not t.FALSE and consumed is not term:
                new.arrived[barrier, source] = kept
        new.offers = offers
        new.exact = {agent: ~(counts.pop() | flooded[agent]) for agent, counts in sent.items()}
        new.tasks.update(_kept(((agent, n), term) for agent, terms in sent.items() for n, term in enumerate(terms, 1)))
        return new

    def _tests(self) -> dict[Test, Term]:
        system, tests = self.system, dict(self.state.tests)
        changers: dict[str, list[Term]] = {}
        for slot in self.state.tasks:
            for access in system.graph.agents[slot[0]].accesses:
                if access.kind != "inspects":
                    changers.setdefault(access.channel, []).append(self.happens(slot, access.when))
        # The routers on START run before the first real step, which still sees an ephemeral input.
        starting = self.state.tasks.get((system.triggers.index.get(START, -1), 0), t.FALSE)
        for name, own in system.tests.items():
            channel, writes = system.graph.channels[name], self.writes.get(name, [])
            given = self.gives(name)
            if not writes and name not in changers and not channel.ephemeral and given is t.FALSE:
                continue
            written = t.any_of(term for _, _, term in writes) | given
            changed = written | t.any_of(changers.get(name, ())) | (t.boolean(channel.ephemeral) & ~starting)
            unknown = system.unknown_tests(name)
            for test in own:
                value = unknown[test]
                for _, write, term in writes if channel.is_plain and channel.guarded else ():
                    if (known := evaluate(test, write.value)) is not None:
                        value = t.ite(term, t.boolean(known), value)
                # An ephemeral list counts as absent while it is empty, so its presence stays unknown.
                if test.op == "present" and not (channel.ephemeral and not channel.is_plain):
                    value = written if channel.ephemeral else tests[test] | written
                tests[test] = t.ite(changed, value, tests[test])
        return tests


def scheduled(triggers: Triggers, triggered: Mapping[int, Term], waiting: Mapping[int, Term]) -> State:
    """Deferred agents wait until no other agent is triggered. Sends do not hold them back."""
    agents = triggers.graph.agents
    prompt = {agent: term for agent, term in triggered.items() if not agents[agent].defer}
    held = {**waiting, **{a: term | waiting.get(a, t.FALSE) for a, term in triggered.items() if agents[a].defer}}
    busy = t.any_of(prompt.values())
    tasks = _kept(((agent, 0), term) for agent, term in (*prompt.items(), *((a, w & ~busy) for a, w in held.items())))
    return State(dict(sorted(tasks.items())), _kept((agent, term & busy) for agent, term in held.items()))
