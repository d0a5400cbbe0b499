"""A superstep graph as a transition system: its tests, and the states that steps start from."""

import functools
from collections.abc import Collection, Iterable

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.templates import Hole, added_by
from lockstep_smt.model.values import EMPTY, OPAQUE, finite_domain
from lockstep_smt.notation.formulas import channels_in, evaluate, is_plain
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.pairs import Item
from lockstep_smt.superstep.encode.transition import REST, State, scheduled
from lockstep_smt.superstep.encode.unknown_values import unknown_tests

_MOST_INPUT_VALUES = 8


class System:
    """If `threaded`, a run that has finished goes on with another turn."""

    def __init__(self, triggers: Triggers, threaded: bool = False) -> None:
        self.triggers, self.graph, self.threaded = triggers, triggers.graph, threaded
        self.arrivals: dict[int, list[int]] = {}
        for barrier, (sources, _) in enumerate(triggers.barriers):
            for source in sources:
                self.arrivals.setdefault(source, []).append(barrier)
        self.tests: dict[str, dict[Test, None]] = {}
        choosers = set()
        for agent in self.graph.agents:
            for atom in agent.atoms():
                if isinstance(atom, Test):
                    self.tests.setdefault(atom.channel, {})[atom] = None
                else:
                    choosers.add(agent.name)
        choosers.update(agent.name for agent in self.graph.agents if len(agent.routes) > 1)
        varied = any(jump.send and jump.target in choosers for jumps in triggers.jumps for jump in jumps)
        self.fanned_out = {jump.target for jumps in triggers.jumps for jump in jumps if jump.send == "many"}
        self.copies = REST if varied else 2

    def unknown_tests(self, name: str) -> dict[Test, Term]:
        """The tests of a new, unknown value."""
        members = types.members_of(self.graph.channels[name].held)
        built_in = not any(isinstance(member, types.Foreign) for member in members)
        return unknown_tests(name, self.tests[name], name in self._integers, built_in)

    @functools.cached_property
    def _integers(self) -> set[str]:
        """The channels that are declared to hold integers, and are written nothing else."""
        channels = self.graph.channels
        found = {name for name, channel in channels.items() if channel.type == channel.held == types.INT}
        for write in (write for agent in self.graph.agents for write in agent.writes if write.channel in found):
            template = added_by(channels[write.channel], write)
            kinds = types.members_of(template.type) if isinstance(template, Hole) else [types.Scalar(type(template))]
            used = channels_in(write.formula) if write.formula and write.shape is OPAQUE else ()
            if types.FLOAT in kinds or "." in (write.formula or "") or any(channels[n].type != types.INT for n in used):
                found.discard(write.channel)
        return found

    def start(self) -> State:
        state = scheduled(self.triggers, dict.fromkeys(self.triggers.entry, t.TRUE), {})
        for name in self.tests:
            channel = self.graph.channels[name]
            for test, unknown in self.unknown_tests(name).items():
                known = None
                if channel.ephemeral and not channel.is_plain:
                    pass
                elif test.op == "present" and (channel.initial not in (EMPTY, OPAQUE) or not channel.takes_input):
                    known = channel.initial is not EMPTY
                elif not channel.takes_input and channel.initial is not EMPTY:
                    known = evaluate(test, channel.initial)
                state.tests[test] = unknown if known is None else t.boolean(known)
        computed_from = {n for a in self.graph.agents for w in a.writes if w.formula for n in channels_in(w.formula)}
        for name, channel in self.graph.channels.items():
            if not channel.is_input:
                state.values[name] = [(channel.initial, t.TRUE)]
            elif channel.is_plain and channel.initial in (EMPTY, OPAQUE) and name in computed_from:
                self._enumerate_input(state, name)
        return state

    def _enumerate_input(self, state: State, name: str) -> None:
        """An input with few values is one of them. If it is not given, a formula that reads it has no value."""
        domain = finite_domain(self.graph.channels[name].type) or []
        if not 0 < len(domain) <= _MOST_INPUT_VALUES or not is_plain(domain):
            return
        picks = [*(t.fresh(f"input_{name}", "Bool") for _ in domain[1:]), t.TRUE]
        options = [pick & ~t.any_of(picks[:place]) for place, pick in enumerate(picks)]
        state.values[name] = values = list(zip(domain, options, strict=True))
        tests = [test for test in self.tests.get(name, ()) if test.op != "present"]
        given = state.tests.get(Test(name, "present"), t.fresh(f"given_{name}", "Bool"))
        # If it is absent its tests are free, unless one of the values answers them all as None would.
        if any(all(evaluate(test, None) in (None, evaluate(test, value)) for test in tests) for value in domain):
            given = t.TRUE
        for test in tests:
            answer = free = state.tests[test]
            for value, term in values:
                known = evaluate(test, value)
                answer = answer if known is None else t.ite(term, t.boolean(known), answer)
            state.tests[test] = t.ite(given, answer, free)

    def any_turn(self, left: Collection[Item]) -> State:
        """The start of any turn. Earlier ones may have written anything, and have `left` some of these arrivals."""
        state, agents = self.start(), self.graph.agents
        touched = {w.channel for agent in agents for w in agent.writes}
        touched.update(a.channel for agent in agents for a in agent.accesses if a.kind != "inspects")
        state.values = {name: values for name, values in state.values.items() if name not in touched}
        for name in (name for name in self.tests if name in touched):
            for test, unknown in self.unknown_tests(name).items():
                stays = test.op == "present" and not self.graph.channels[name].ephemeral
                state.tests[test] = unknown | state.tests[test] if stays else unknown
        state.arrived = self.anywhere(left, ()).arrived
        for barrier, source in state.arrived:
            # A full barrier would have fired.
            sources = self.triggers.barriers[barrier][0]
            if source == sources[-1]:
                state.arrived[barrier, source] &= ~t.all_of(
                    state.arrived.get((barrier, s), t.FALSE) for s in sources[:-1]
                )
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
