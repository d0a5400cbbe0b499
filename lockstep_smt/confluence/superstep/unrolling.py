"""Steps of the transition system in a row, following which channels may differ between two merge orders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lockstep_smt.confluence.superstep.conflicts import Conflict, Merging, Use
from lockstep_smt.confluence.superstep.system import Slot, State, System, Transition
from lockstep_smt.model.conditions import Test, atoms
from lockstep_smt.model.graph import EMPTY, Agent
from lockstep_smt.model.templates import Echo
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term


@dataclass(frozen=True)
class Frame:
    """One step. `meetings` has when each use of the conflict is made by each task, and `clash` when two conflict.

    `misled` says that a task decides on a value that differs, and `differs` that an output differs after the step.
    """

    transition: Transition
    meetings: list[tuple[Slot, int, Term]]
    clash: Term
    misled: Term
    differs: Term
    dirty: Term


def decided_by(agent: Agent) -> list[str]:
    """The channels whose values can change who runs, what is written to, or what a Send carries."""
    parts = [atom for condition in agent.conditions() for atom in atoms(condition)]
    # Two runs that have taken the same steps have written the same channels, so they agree on what is present.
    tested = [atom.channel for atom in parts if isinstance(atom, Test) and atom.op != "present"]
    chooses = (
        len(agent.routes) > 1
        or any(jump.send for jump in agent.jumps)
        or not all(isinstance(atom, Test) for atom in parts)
        or any(decided_by(member) for inner in agent.inner for member in inner.agents)
    )
    return list(dict.fromkeys([*tested, *(agent.reads if chooses else ())]))


class Unrolling:
    """Follows one conflict. Two runs take the same steps until a task is misled, so one copy of the control serves.

    A channel is `raced` if its writes were merged in another order, and `tainted` if it was computed from a difference.
    """

    def __init__(self, system: System, conflict: Conflict, merging: Mapping[str, Merging], state: State) -> None:
        self.system, self.conflict, self._merging = system, conflict, merging
        self.state, self.frames = state, list[Frame]()
        self._uses: dict[int, list[tuple[int, Use]]] = {}
        for number, use in enumerate(conflict.uses):
            self._uses.setdefault(use.agent, []).append((number, use))
        self.raced: Term = t.FALSE
        self.tainted: dict[str, Term] = {}

    def extend(self, transition: Transition | None = None, counting: bool = True) -> Frame:
        """Add a step. Unless `counting`, a clash in it starts no new difference."""
        transition = transition or Transition(self.system, self.state)
        meetings = [
            (slot, number, transition.happens(slot, use.when))
            for slot in self.state.tasks
            for number, use in self._uses.get(slot[0], ())
        ]
        clash = self._clash(meetings) if counting else t.FALSE
        misled = t.FALSE
        if self.conflict.kind == "reducer-order" and (
            clash is not t.FALSE or self.raced is not t.FALSE or self.tainted
        ):
            misled = self._follow(transition, clash)
        outputs = self.system.graph.outputs
        marks = {**self.tainted, self.conflict.channel: self.raced | self.tainted.get(self.conflict.channel, t.FALSE)}
        unequal = self.tainted if self.conflict.in_key_order else marks
        differs = t.any_of(term for name, term in unequal.items() if outputs is None or name in outputs)
        self.frames.append(Frame(transition, meetings, clash, misled, differs, t.any_of(marks.values())))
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

    def _sees_difference(self, agent: Agent, names: Sequence[str]) -> Term:
        source = self.conflict.channel
        seen = [self.tainted.get(name, t.FALSE) for name in names]
        if source in names and self._notices_the_race(agent):
            seen.append(self.raced)
        return t.any_of(seen)

    def _notices_the_race(self, agent: Agent) -> bool:
        source = self.conflict.channel
        if self.conflict.in_key_order:
            return source in agent.key_order_reads
        return not (source in agent.unordered_reads and self._merging[source].only_reorders)

    def _follow(self, transition: Transition, clash: Term) -> Term:
        graph, source = self.system.graph, self.conflict.channel
        affected: dict[Slot, Term] = {}
        misled = []
        for slot, runs in self.state.tasks.items():
            agent = graph.agents[slot[0]]
            affected[slot] = runs & self._sees_difference(agent, agent.reads)
            misled.append(runs & self._sees_difference(agent, decided_by(agent)))
        marked = {*self.tainted, source}.union(
            n for n, ws in transition.writes.items() if any(affected[w[0]] is not t.FALSE for w in ws)
        )
        for name in [name for name in graph.channels if name in marked]:
            writes = transition.writes.get(name, [])
            erased = t.any_of(term for _, write, term in writes if self._merging[name].erases(write))
            echoed = t.any_of(term for _, write, term in writes if isinstance(write.shape, Echo))
            kept = echoed | (~erased & t.boolean(not graph.channels[name].ephemeral))
            spread = t.any_of(term & affected[slot] for slot, write, term in writes if write.opaque)
            self.tainted[name] = (self.tainted.get(name, t.FALSE) & kept) | spread
            if name == source:
                overridden = t.any_of(term for _, write, term in writes if write.overwrite)
                always_held = graph.channels[name].initial is not EMPTY and graph.channels[name].reducer != "last"
                self.raced = (self.raced & kept) | (clash & ~overridden if always_held else clash)
        self.tainted = {name: term for name, term in self.tainted.items() if term is not t.FALSE}
        changed = t.any_of(
            transition.happens(slot, access.when) & term
            for slot, term in affected.items()
            for access in graph.agents[slot[0]].accesses
            if access.kind != "inspects"
        )
        return changed | t.any_of(misled)

    def failure(self, frame: Frame) -> Term:
        """The two merge orders show a difference in this step."""
        if self.conflict.kind != "reducer-order":
            return frame.clash
        return frame.misled | (frame.transition.next.finished & frame.differs)
