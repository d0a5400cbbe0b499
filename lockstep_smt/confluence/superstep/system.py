"""A superstep graph as a transition system over SMT terms. Each task's routes and choices are free Booleans."""

import functools
import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any

from lockstep_smt.confluence.superstep.known_values import evaluate
from lockstep_smt.confluence.superstep.pairs import Item
from lockstep_smt.model import conditions, types
from lockstep_smt.model.conditions import All, Condition, Doubt, Not, Pick, Test
from lockstep_smt.model.graph import EMPTY, OPAQUE, START, Write
from lockstep_smt.model.templates import Hole, added_by
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.model.wording import quoted
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

# An agent's task in one step: 0 is the triggered one, and the others come from Sends. Two copies stand for any number
# that act alike. Where they can choose differently, a third stands for all the rest.
Slot = tuple[int, int]
REST = 3


@dataclass
class State:
    """What a step starts with. An entry that is missing is false."""

    tasks: dict[Slot, Term] = field(default_factory=dict)
    waiting: dict[int, Term] = field(default_factory=dict)
    arrived: dict[tuple[int, int], Term] = field(default_factory=dict)
    tests: dict[Test, Term] = field(default_factory=dict)

    def items(self) -> dict[Item, Term]:
        tasks = {Item("sent" if copy else "run", agent): term for (agent, copy), term in self.tasks.items() if copy < 2}
        arrived = {Item("arrived", source, barrier): term for (barrier, source), term in self.arrived.items()}
        return {**tasks, **{Item("waiting", agent): term for agent, term in self.waiting.items()}, **arrived}

    @property
    def finished(self) -> Term:
        return ~t.any_of(self.tasks.values())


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
        agents = system.graph.agents
        self.writes: dict[str, list[tuple[Slot, Write, Term]]] = {}
        for slot in state.tasks:
            for write in agents[slot[0]].writes:
                self.writes.setdefault(write.channel, []).append((slot, write, self.happens(slot, write.when)))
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
        return term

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

    def copies(self, slot: Slot, place: int) -> Term:
        """Whether a jump that sends many tasks sends more than one."""
        return self.free((slot, "copies", place), "several_sends")

    def further_sends(self, slot: Slot, place: int) -> list[Term]:
        """Whether the agent's jump number `place`, if taken, sends a second task, and whether a third."""
        many = self.system.triggers.jumps[slot[0]][place].send == "many"
        second = self.copies(slot, place) & (t.TRUE if many else self._crowded(slot))
        return [second, second & self.free((slot, "third", place), "third_send")][: self.system.copies - 1]

    def _control(self) -> State:
        triggers, state = self.system.triggers, self.state
        agents = triggers.graph.agents
        triggered: dict[int, list[Term]] = {}
        # For each target, whether it is sent at least one task, at least two, and so on.
        sent: dict[int, list[Term]] = {}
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
                    for sends in (taken, *(taken & further for further in self.further_sends(slot, place))):
                        counts = sent.get(target, [t.FALSE] * self.system.copies)
                        sent[target] = [now | (sends & fewer) for fewer, now in pairwise([t.TRUE, *counts])]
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
            triggered.setdefault(target, []).append(full[barrier])
        new = scheduled(triggers, {agent: t.any_of(terms) for agent, terms in triggered.items()}, state.waiting)
        for (barrier, source), term in arrived.items():
            target = triggers.barriers[barrier][1]
            consumed = full[barrier] & (new.tasks.get((target, 0), t.FALSE) if agents[target].defer else t.TRUE)
            if (kept := term & ~consumed) is not t.FALSE and consumed is not term:
                new.arrived[barrier, source] = kept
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
            if not writes and name not in changers and not channel.ephemeral:
                continue
            written = t.any_of(term for _, _, term in writes)
            changed = written | t.any_of(changers.get(name, ())) | (t.boolean(channel.ephemeral) & ~starting)
            unknown = system.unknown_tests(name)
            for test in own:
                value = unknown[test]
                for _, write, term in writes if channel.reducer == "last" and channel.guarded else ():
                    if (known := evaluate(test, write.value)) is not None:
                        value = t.ite(term, t.boolean(known), value)
                # An ephemeral list counts as absent while it is empty, so its presence stays unknown.
                if test.op == "present" and not (channel.ephemeral and channel.reducer != "last"):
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


def _is_finite(constant: Any) -> bool:
    return isinstance(constant, int) or (isinstance(constant, float) and math.isfinite(constant))


def _compared(number: Term, op: str, constant: Fraction) -> Term:
    whole = number.sort == "Int"
    low, high = (t.const(number.sort, near(constant) if whole else constant) for near in (math.floor, math.ceil))
    if op == "==":
        return t.FALSE if whole and constant.denominator > 1 else t.equal(number, low)
    return t.less(number, high) if op == "<" else t.less(low, number)


class System:
    def __init__(self, triggers: Triggers) -> None:
        self.triggers, self.graph = triggers, triggers.graph
        self.arrivals: dict[int, list[int]] = {}
        for barrier, (sources, _) in enumerate(triggers.barriers):
            for source in sources:
                self.arrivals.setdefault(source, []).append(barrier)
        self.tests: dict[str, dict[Test, None]] = {}
        choosers = set()
        for agent in self.graph.agents:
            for atom in (atom for condition in agent.conditions() for atom in conditions.atoms(condition)):
                if isinstance(atom, Test):
                    self.tests.setdefault(atom.channel, {})[atom] = None
                else:
                    choosers.add(agent.name)
        choosers.update(agent.name for agent in self.graph.agents if len(agent.routes) > 1)
        varied = any(jump.send and jump.target in choosers for jumps in triggers.jumps for jump in jumps)
        self.copies = REST if varied else 2

    def unknown_tests(self, name: str) -> dict[Test, Term]:
        """The tests of a new, unknown value. Those of one subject are consistent with each other."""
        numbers: dict[str, Term] = {}
        labels: dict[str, tuple[Term, list[Any]]] = {}
        values = {}
        for test in self.tests[name]:
            if test.op in ("<", ">", "==") and _is_finite(test.constant):
                # A real can lie between any two constants, which stands for a value that is no number at all.
                number = numbers.setdefault(test.subject, t.fresh(name, "Int" if self._is_integer(test) else "Real"))
                values[test] = _compared(number, test.op, Fraction(test.constant))
            elif test.op == "==":
                label, known = labels.setdefault(test.subject, (t.fresh(name, "Int"), []))
                values[test] = t.equal(label, t.integer(len(known)))
                known.append(test.constant)
            else:
                values[test] = t.fresh(f"{name}_{test.op}", "Bool")
        return values

    def _is_integer(self, test: Test) -> bool:
        whole = test.subject.startswith("len(") and test.subject.endswith(")") and test.subject.count("(") == 1
        return whole or (test.subject == "{}" and test.channel in self._integers)

    @functools.cached_property
    def _integers(self) -> set[str]:
        """The channels that are declared to hold integers, and are written nothing else."""
        channels = self.graph.channels
        found = {name for name, channel in channels.items() if channel.type == channel.held == types.INT}
        for write in (write for agent in self.graph.agents for write in agent.writes if write.channel in found):
            template = added_by(channels[write.channel], write)
            kinds = types.members_of(template.type) if isinstance(template, Hole) else [types.Scalar(type(template))]
            if types.FLOAT in kinds:
                found.discard(write.channel)
        return found

    def start(self) -> State:
        state = scheduled(self.triggers, dict.fromkeys(self.triggers.entry, t.TRUE), {})
        for name in self.tests:
            channel = self.graph.channels[name]
            for test, unknown in self.unknown_tests(name).items():
                known = None
                if channel.ephemeral and channel.reducer != "last":
                    pass
                elif test.op == "present" and (channel.initial not in (EMPTY, OPAQUE) or not channel.takes_input):
                    known = channel.initial is not EMPTY
                elif not channel.takes_input and channel.initial is not EMPTY:
                    known = evaluate(test, channel.initial)
                state.tests[test] = unknown if known is None else t.boolean(known)
        return state

    def anywhere(self, items: Iterable[Item], twice: Iterable[int]) -> State:
        """A state in which each of the items may or may not be held."""
        state = State()
        for item in items:
            term = t.fresh(f"{item.kind}_{self.graph.agents[item.agent].name}", "Bool")
            if item.kind == "arrived":
                state.arrived[item.via, item.agent] = term
            elif item.kind == "waiting":
                state.waiting[item.agent] = term
            else:
                state.tasks[item.agent, int(item.kind == "sent")] = term
        for agent in twice:
            for copy in range(2, self.copies + 1):
                state.tasks[agent, copy] = state.tasks[agent, copy - 1] & t.fresh("further_send", "Bool")
        for name in self.tests:
            state.tests.update(self.unknown_tests(name))
        return state
