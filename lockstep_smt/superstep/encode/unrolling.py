"""Steps of the transition system in a row, following which channels may differ between two merge orders."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import Agent, Graph, Write
from lockstep_smt.model.templates import WriteBack
from lockstep_smt.model.values import EMPTY
from lockstep_smt.notation.formulas import channels_in
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.encode.keyed_writes import covering
from lockstep_smt.superstep.encode.merging import Merging
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Slot, State, Transition


@dataclass(frozen=True)
class Frame:
    """One step. `meetings` has when each use of the conflict is made by each task, and `clash` when two conflict.

    `misled` says that a task decides on a value that differs, and `risky` that a reducer may raise on one. `differs`
    says that an output differs after the step, and `pauses` that the run can return there.
    """

    transition: Transition
    meetings: list[tuple[Slot, int, Term]]
    clash: Term
    misled: Term
    differs: Term
    dirty: Term
    risky: Term
    pauses: Term


def tests_of(agent: Agent) -> list[Test]:
    # Two runs that have taken the same steps have written the same channels, so they agree on what is present.
    return [atom for atom in agent.atoms() if isinstance(atom, Test) and atom.op != "present"]


def chosen_by(agent: Agent) -> Sequence[str]:
    """The channels whose values can change, other than through a test, who runs, what is written or what is sent."""
    if agent.decides_on is not None:
        return agent.decides_on
    chooses = (
        len(agent.routes) > 1
        or any(jump.send for jump in agent.jumps)
        or not all(isinstance(atom, Test) for atom in agent.atoms())
        or any(tests_of(member) or chosen_by(member) for inner in agent.inner for member in inner.agents)
    )
    return agent.reads if chooses else ()


def sources_of(agent: Agent, write: Write) -> Collection[str]:
    """The channels whose values can change what is written."""
    return () if not write.opaque else sorted(channels_in(write.formula)) if write.formula else agent.reads


def markable(graph: Graph, source: str) -> list[str]:
    """The channels that a difference in this one can spread to, and itself."""
    spreads: dict[str, dict[str, None]] = {}
    for agent in graph.agents:
        for write in agent.writes:
            for name in sources_of(agent, write):
                spreads.setdefault(name, {})[write.channel] = None
    found = [source]
    for name in found:
        found += [other for other in spreads.get(name, ()) if other not in found]
    return found


@dataclass(frozen=True)
class Question:
    """A conflict, and what counts as its showing besides a decision or an output.

    The reducers of the `fragile` channels may raise. The `carried` channels may differ at the start. If the run must
    `end_clean`, no channel may differ at its end. Runs `past_tests` go on as if a difference changed no test's
    answer, which only a witness can bear out.
    """

    conflict: Conflict
    fragile: frozenset[str] = frozenset()
    carried: tuple[str, ...] = ()
    end_clean: bool = False
    past_tests: bool = False


class Unrolling:
    """Follows one conflict. Two runs take the same steps until a task is misled, so one copy of the control serves.

    A channel is `raced` if its writes were merged in another order, and `tainted` if it was computed from a difference.
    """

    def __init__(self, system: System, question: Question, merging: Mapping[str, Merging], state: State) -> None:
        self.system, self.question, self._merging = system, question, merging
        self.conflict = question.conflict
        self._begin(state)

    def _begin(self, state: State) -> None:
        self.state, self.frames = state, list[Frame]()
        source, carried, outputs = self.conflict.channel, self.question.carried, self.system.graph.outputs
        self.tainted = {name: t.fresh(f"carried_{name}", "Bool") for name in carried}
        self.raced = self.tainted.pop(source, t.FALSE)
        if source in carried and outputs is not None and source not in outputs and self._feeds_itself():
            self.tainted[source] = t.fresh(f"carried_{source}", "Bool")

    def redo(self) -> None:
        """Take in what has been learnt about the steps."""
        steps = [frame.transition for frame in self.frames]
        self._begin(steps[0].state)
        for step in steps:
            self.extend(step)

    def _feeds_itself(self) -> bool:
        graph, source = self.system.graph, self.conflict.channel
        marked = set(markable(graph, source))
        return any(
            w.channel == source and marked.intersection(sources_of(a, w)) for a in graph.agents for w in a.writes
        )

    @cached_property
    def _settling(self) -> set[int]:
        """The ids of the writes to a dict after which the race leaves no trace but in the order of its keys."""
        source = self.conflict.channel
        merging, agents = self._merging[source], self.system.graph.agents
        walked = any(source in agent.order_reads(nested) for agent in agents for nested in (False, True))
        if merging.entries is None or walked or any(write.overwrite for write in merging.writes.values()):
            return set()
        return set(
            map(id, itertools.compress(merging.writes.values(), covering(merging.entries, self.conflict.rivals)))
        )

    def extend(self, transition: Transition | None = None, counting: bool = True) -> Frame:
        """Add a step. Unless `counting`, a clash in it starts no new difference."""
        transition = transition or Transition(self.system, self.state)
        meetings = [
            (slot, number, transition.happens(slot, use.when))
            for slot in self.state.tasks
            for number, use in self.conflict.by_agent.get(slot[0], ())
        ]
        clash = self._clash(meetings) if counting else t.FALSE
        misled = risky = t.FALSE
        if self.conflict.kind == "reducer-order" and (
            clash is not t.FALSE or self.raced is not t.FALSE or self.tainted
        ):
            misled, risky = self._follow(transition, clash)
        outputs = self.system.graph.outputs
        marks = {**self.tainted, self.conflict.channel: self.raced | self.tainted.get(self.conflict.channel, t.FALSE)}
        unequal = self.tainted if self.conflict.in_key_order else marks
        differs = t.any_of(term for name, term in unequal.items() if outputs is None or name in outputs)
        agents = self.system.graph.agents
        pauses = t.any_of(term for (agent, _), term in self.state.tasks.items() if agents[agent].pauses_after)
        pauses |= t.any_of(term for (agent, _), term in transition.next.tasks.items() if agents[agent].pauses_before)
        self.frames.append(Frame(transition, meetings, clash, misled, differs, t.any_of(marks.values()), risky, pauses))
        self.state = transition.next
        return self.frames[-1]

    def _clash(self, meetings: Sequence[tuple[Slot, int, Term]]) -> Term:
        """Uses with the same rivals are taken together, which keeps a wide fan-out linear."""
        conflict = self.conflict
        by_rivals: dict[int, dict[Slot, list[Term]]] = {}
        for slot, number, term in meetings:
            rivals = conflict.rivals[number]
            by_rivals.setdefault(rivals | (1 << number if slot[1] == 0 and rivals else 0), {}).setdefault(
                slot, []
            ).append(term)
        clashes = []
        for rivals, own in by_rivals.items():
            theirs: dict[Slot, list[Term]] = {}
            for slot, number, term in meetings if rivals else ():
                if rivals >> number & 1:
                    theirs.setdefault(slot, []).append(term)
            mine_so_far = theirs_so_far = t.FALSE
            for slot in dict.fromkeys([*own, *theirs]):
                mine, other = t.any_of(own.get(slot, ())), t.any_of(theirs.get(slot, ()))
                clashes += [mine & theirs_so_far, other & mine_so_far]
                mine_so_far, theirs_so_far = mine_so_far | mine, theirs_so_far | other
        made = {(slot, number): term for slot, number, term in meetings}
        for one, other_use in conflict.within:
            clashes += [term & made[slot, other_use] for slot, number, term in meetings if number == one]
        return t.any_of(clashes)

    def _sees_difference(self, agent: Agent, names: Collection[str]) -> Term:
        source = self.conflict.channel
        seen = [self.tainted.get(name, t.FALSE) for name in names]
        if source in names and self._notices_the_race(agent):
            seen.append(self.raced)
        return t.any_of(seen)

    def _notices_the_race(self, agent: Agent) -> bool:
        source = self.conflict.channel
        if self.conflict.in_key_order:
            return source in agent.order_reads(self.conflict.nested)
        return not (source in agent.unordered_reads and self._merging[source].only_reorders)

    def _follow(self, transition: Transition, clash: Term) -> tuple[Term, Term]:
        graph, source = self.system.graph, self.conflict.channel
        affected: dict[Slot, Term] = {}
        misled, risky = [], []
        for slot, runs in self.state.tasks.items():
            agent = graph.agents[slot[0]]
            affected[slot] = runs & self._sees_difference(agent, agent.reads)
            tests = (self._sees_difference(agent, [x.channel]) & transition.learnt.varies(x) for x in tests_of(agent))
            misled.append(
                runs
                & (self._sees_difference(agent, chosen_by(agent)) | t.any_of(() if self.question.past_tests else tests))
            )
        marked = {*self.tainted, source}.union(
            n for n, ws in transition.writes.items() if any(affected[w[0]] is not t.FALSE for w in ws)
        )
        names = [name for name in graph.channels if name in marked]
        spreads = {
            name: t.any_of(
                term & self._sees_difference(graph.agents[slot[0]], sources_of(graph.agents[slot[0]], write))
                for slot, write, term in transition.writes.get(name, [])
                if affected[slot] is not t.FALSE
            )
            for name in names
        }
        for name in names:
            writes, spread = transition.writes.get(name, []), spreads[name]
            if name in self.question.fragile:
                unlike = self.tainted.get(name, t.FALSE) | spread | (self.raced | clash if name == source else t.FALSE)
                risky.append(unlike & t.any_of(term for _, write, term in writes if not write.overwrite))
            erased = t.any_of(term for _, write, term in writes if self._merging[name].erases(write))
            written_back = t.any_of(term for _, write, term in writes if isinstance(write.shape, WriteBack))
            kept = written_back | (~erased & t.boolean(not graph.channels[name].ephemeral))
            varies = transition.learnt.varies(name)
            self.tainted[name] = ((self.tainted.get(name, t.FALSE) & kept) | spread) & varies
            if name == source:
                overridden = t.any_of(term for _, write, term in writes if write.overwrite)
                always_held = graph.channels[name].initial is not EMPTY and not graph.channels[name].is_plain
                settled = t.any_of(term for _, write, term in writes if id(write) in self._settling)
                self.raced = (
                    (self.raced & kept & (written_back | ~settled)) | (clash & ~overridden if always_held else clash)
                ) & varies
        self.tainted = {name: term for name, term in self.tainted.items() if term is not t.FALSE}
        changed = t.any_of(
            transition.happens(slot, access.when) & term
            for slot, term in affected.items()
            for access in graph.agents[slot[0]].accesses
            if access.kind != "inspects"
        )
        return changed | t.any_of(misled), t.any_of(risky)

    def failure(self, frame: Frame) -> Term:
        """The two merge orders show a difference in this step."""
        if self.conflict.kind != "reducer-order":
            return frame.clash
        ends = frame.transition.next.finished
        shown = frame.misled | frame.risky | ((ends | frame.pauses) & frame.differs)
        return shown | (ends & frame.dirty) if self.question.end_clean else shown

    def failures(self) -> list[Term]:
        return list(map(self.failure, self.frames))
