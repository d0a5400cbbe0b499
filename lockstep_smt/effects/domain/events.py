"""The record of what some code did to the shared heap, which is the effect part of its summary."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lockstep_smt.effects.domain.guards import ALWAYS, Guard, Guards
from lockstep_smt.effects.domain.names import Obj, Site, Term

# "sets" gives a key a value, "counts" adds to an integer, "adds" puts an item in a set or a default under a key,
# "appends" lengthens a list, "removes" takes entries out, "reorders" moves them, and "changes" may do anything.
ChangeKind = Literal["sets", "counts", "adds", "appends", "removes", "reorders", "changes"]
EVENT_LOOP = "event loop"


class Event(NamedTuple):
    """A read or a change of a shared object. `key` is a constant or a `Key`.

    `source` is the bit that a read gives to the values that depend on it. `strand` is the child task that makes it, and
    `beside` those that may run meanwhile. `held` are the locks around it. `stored` is a term for what a change
    stores, and `inserts` says that its key may be new. With a `doubt` it may not happen at all.
    """

    kind: ChangeKind | Literal["reads"]
    obj: Obj
    key: Hashable
    line: int
    source: int = 0
    strand: Site | None = None
    beside: frozenset[Site] = frozenset()
    held: frozenset[Hashable] = frozenset()
    own: Site | None = None
    key_term: Term | None = None
    stored: Term | None = None
    inserts: bool = False
    doubt: str | None = None


class Note(NamedTuple):
    """Something else that the code did.

    "unknown": it may hide a race, for the reason in `detail`. "changes unseen": the same, but only if anything in the
    program runs together.
    "service": it called the one with that path. "declared":
    it used a row of the project's. "graph": it ran one. "pushes": it wrote to a channel without returning.
    "pauses": it called `interrupt`. "awaits": other coroutines may have run. "walks": it went through keys whose
    order may vary. "leaves": it raised a Command. "arrives": a graph that it ran ended with a Command for its parent.
    The kinds in `state_uses` serve the state faults.
    """

    kind: str
    detail: Any
    line: int


@dataclass(slots=True)
class Log:
    """Each event and note has its guard and the sources that it depends on.

    `touched` has the version of each shared object that was looked at. `raises` is what a `raise` depends on, and
    `risks` what an operation that can fail does.
    """

    events: dict[Event, tuple[Guard, int]] = field(default_factory=dict)
    notes: dict[Note, tuple[Guard, int]] = field(default_factory=dict)
    touched: dict[Obj, int] = field(default_factory=dict)
    # Each child task with a loop whose next iteration may begin while it runs.
    overlapping: set[tuple[Site, Site]] = field(default_factory=set)
    raises: int = 0
    risks: int = 0
    # What any value that the code got at depends on.
    looked: int = 0
    # It made something that is known by the site of this very call, so no other call can reuse its summary.
    tied: bool = False
    # The same, of something that is known by its task.
    of_task: bool = False

    def absorb(self, other: Log, guards: Guards, path: Guard = ALWAYS, control: int = 0) -> None:
        for event, (guard, deps) in other.events.items():
            record(self.events, event, guards, guards.both(guard, path), deps | control)
        for note, (guard, deps) in other.notes.items():
            record(self.notes, note, guards, guards.both(guard, path), deps | control)
        self.touched = {**other.touched, **self.touched}
        self.raises |= other.raises | (control if other.raises else 0)
        self.risks |= other.risks
        self.looked |= other.looked
        self.overlapping |= other.overlapping
        self.tied |= other.tied
        self.of_task |= other.of_task

    def noted(self, *kinds: str) -> list[Note]:
        return [note for note in self.notes if note.kind in kinds]


def record(entries: dict[Any, tuple[Guard, int]], entry: Hashable, guards: Guards, guard: Guard, deps: int) -> None:
    if guard:
        known = entries.get(entry)
        entries[entry] = (guard, deps) if known is None else (guards.either(known[0], guard), known[1] | deps)
