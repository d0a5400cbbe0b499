"""A superstep graph as a transition system over SMT terms. Each task's routes and choices are free Booleans."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from lockstep_smt.confluence.superstep.pairs import Item
from lockstep_smt.model import conditions
from lockstep_smt.model.conditions import All, Condition, Doubt, Not, Pick, Test
from lockstep_smt.model.graph import EMPTY, OPAQUE, Write
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

# An agent's task in one step: 0 is the triggered one, 1 and 2 come from Sends. Two copies stand for any number.
Slot = tuple[int, int]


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
    """One step from `state`. `writes` has, for each channel, when each task makes each write."""

    def __init__(self, system: "System", state: State) -> None:
        self.system, self.state = system, state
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
        return self.state.tasks.get(slot, t.FALSE) & self._holds(slot, condition)

    def _holds(self, slot: Slot, condition: Condition) -> Term:
        name = self.system.graph.agents[slot[0]].name
        match condition:
            case bool():
                return t.boolean(condition)
            case Not(part):
                return ~self._holds(slot, part)
            case All(parts):
                return t.all_of(self._holds(slot, part) for part in parts)
            case Test():
                return self.state.tests[condition]
            case Pick(choice, option, options):
                picks = [self.free((slot, choice, n), f"choice_{name}") for n in range(min(option + 1, options - 1))]
                return t.all_of(pick if n == option else ~pick for n, pick in enumerate(picks))
        self.doubts[term := self.free((slot, condition), f"doubt_{name}")] = condition
        return term

    def copies(self, slot: Slot, place: int) -> Term:
        """Whether a jump that sends many tasks sends more than one."""
        return self.free((slot, "copies", place), "several_sends")

    def _control(self) -> State:
        triggers, state = self.system.triggers, self.state
        agents = triggers.graph.agents
        triggered: dict[int, list[Term]] = {}
        sent: dict[int, tuple[Term, Term]] = {}
        completed: dict[int, Term] = {}
        for slot in state.tasks:
            completed[slot[0]] = completed.get(slot[0], t.FALSE) | self.happens(slot, agents[slot[0]].completes)
            for place, jump in enumerate(triggers.jumps[slot[0]]):
                target, taken = triggers.index[jump.target], self.happens(slot, jump.when)
                if jump.send is None:
                    triggered.setdefault(target, []).append(taken)
                else:
                    one, two = sent.get(target, (t.FALSE, t.FALSE))
                    again = one | self.copies(slot, place) if jump.send == "many" else one
                    sent[target] = (one | taken, two | (taken & again))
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
        new.tasks.update(_kept(((agent, n), terms[n - 1]) for agent, terms in sent.items() for n in (1, 2)))
        return new

    def _tests(self) -> dict[Test, Term]:
        system, tests = self.system, dict(self.state.tests)
        changers: dict[str, list[Term]] = {}
        for slot in self.state.tasks:
            for access in system.graph.agents[slot[0]].accesses:
                if access.kind != "inspects":
                    changers.setdefault(access.channel, []).append(self.happens(slot, access.when))
        for name, own in system.tests.items():
            channel, writes = system.graph.channels[name], self.writes.get(name, [])
            if not writes and name not in changers and not channel.ephemeral:
                continue
            written = t.any_of(term for _, _, term in writes)
            changed = written | t.any_of(changers.get(name, ())) | t.boolean(channel.ephemeral)
            unknown = system.unknown_tests(name)
            for test in own:
                value = unknown[test]
                for _, write, term in writes if channel.reducer == "last" and channel.guarded else ():
                    if (known := system.evaluate(test, write.value)) is not None:
                        value = t.ite(term, t.boolean(known), value)
                if test.op == "present":
                    value = written if channel.ephemeral and channel.reducer == "last" else tests[test] | written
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


class System:
    def __init__(self, triggers: Triggers) -> None:
        self.triggers, self.graph = triggers, triggers.graph
        self.arrivals: dict[int, list[int]] = {}
        for barrier, (sources, _) in enumerate(triggers.barriers):
            for source in sources:
                self.arrivals.setdefault(source, []).append(barrier)
        self.tests: dict[str, dict[Test, None]] = {}
        for agent in self.graph.agents:
            for condition in agent.conditions():
                for atom in conditions.atoms(condition):
                    if isinstance(atom, Test):
                        self.tests.setdefault(atom.channel, {})[atom] = None

    def unknown_tests(self, name: str) -> dict[Test, Term]:
        """The tests of a new, unknown value. Those of one subject are consistent with each other."""
        numbers: dict[str, Term] = {}
        labels: dict[str, tuple[Term, list[Any]]] = {}
        values = {}
        for test in self.tests[name]:
            if test.op in ("<", ">") or (test.op == "==" and isinstance(test.constant, int | float)):
                # A real can lie between any two constants, which stands for a value that is no number at all.
                number = numbers.setdefault(test.subject, t.fresh(name, "Int" if self._is_integer(test) else "Real"))
                constant = t.const(number.sort, test.constant if number.sort == "Int" else Fraction(test.constant))
                compare: Callable[[Term, Term], Term] = {"<": t.less, ">": lambda a, b: t.less(b, a), "==": t.equal}[
                    test.op
                ]
                values[test] = compare(number, constant)
            elif test.op == "==":
                label, known = labels.setdefault(test.subject, (t.fresh(name, "Int"), []))
                values[test] = t.equal(label, t.integer(len(known)))
                known.append(test.constant)
            else:
                values[test] = t.fresh(f"{name}_{test.op}", "Bool")
        return values

    def _is_integer(self, test: Test) -> bool:
        whole = test.subject.startswith("len(") and test.subject.endswith(")") and test.subject.count("(") == 1
        same = [other for other in self.tests[test.channel] if other.subject == test.subject]
        typed = whole or (test.subject == "{}" and str(self.graph.channels[test.channel].type) == "int")
        return typed and all(type(other.constant) is int for other in same if isinstance(other.constant, int | float))

    @staticmethod
    def evaluate(test: Test, value: Any) -> bool | None:
        """The test of a known value, where that needs no code to be run."""
        if value is OPAQUE or test.subject not in ("{}", "len({})"):
            return None
        try:
            value = value if test.subject == "{}" or test.op == "present" else len(value)
            if test.op in ("present", "truthy"):
                return test.op == "present" or bool(value)
            return bool(
                value == test.constant
                if test.op == "=="
                else value < test.constant
                if test.op == "<"
                else value > test.constant
            )
        except TypeError:
            return None

    def start(self) -> State:
        state = scheduled(self.triggers, dict.fromkeys(self.triggers.entry, t.TRUE), {})
        for name in self.tests:
            channel = self.graph.channels[name]
            for test, unknown in self.unknown_tests(name).items():
                known = None
                if test.op == "present" and (channel.initial not in (EMPTY, OPAQUE) or not channel.takes_input):
                    known = channel.initial is not EMPTY
                elif not channel.takes_input and channel.initial is not EMPTY:
                    known = self.evaluate(test, channel.initial)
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
            state.tasks[agent, 2] = state.tasks[agent, 1] & t.fresh("second_send", "Bool")
        for name in self.tests:
            state.tests.update(self.unknown_tests(name))
        return state
