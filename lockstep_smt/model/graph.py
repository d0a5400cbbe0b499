"""The graph that every frontend produces and every analysis reads."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lockstep_smt.model.conditions import Atom, Condition, atoms
from lockstep_smt.model.keys import Key
from lockstep_smt.model.reducers import BUILT_IN, CUSTOM, LAST, Reducer
from lockstep_smt.model.requirements import Requirement
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.model.types import ANY, Type
from lockstep_smt.model.values import OPAQUE, key_order, nested_order
from lockstep_smt.model.widened import Widening

SemanticsName = Literal["interleaving", "superstep"]
Ordering = tuple[str, str]
# Sources and a target. With several sources it is a list edge, which waits for all of them.
Edge = tuple[tuple[str, ...], str]
START = "__start__"
# The name of an inner graph that stands for code that could not be read.
UNREAD = "unread"
# The agent that stands for what the caller of an inner graph does with its output.
CALLER = "its caller"
# The outside channel for which the tasks that leave a subgraph compete.
HANDOFF = "the Command for the parent graph"
# The outside channels that stand for the timing of a task's child tasks, by what of it shows.
TIMINGS = {
    "value": "the order in which its child tasks end",
    "failure": "which of its child tasks fails first",
    "chunks": "the order of the streamed chunks",
}


@dataclass(frozen=True, slots=True)
class Location:
    """A place in a user's file. Lines and columns count from 1."""

    file: str
    line: int
    column: int = 1


@dataclass(frozen=True, slots=True)
class Channel:
    """One key of the shared state.

    `reducer` is a built-in name, or the reference to `function` as the user wrote it. `initial` is a value,
    OPAQUE for an unknown input, or EMPTY. Values are Python values: a `union` channel holds sets.
    """

    name: str
    reducer: str = "last"
    type: Type = ANY
    initial: Any = OPAQUE
    function: Callable[[Any, Any], Any] | None = None
    location: Location | None = None
    # The types of the reducer's two parameters, where they are narrower than `type`.
    held_type: Type | None = None
    update_type: Type | None = None
    # The rest matter under superstep. Two writes to a `guarded` plain channel in one step raise, an `ephemeral`
    # channel is cleared by a step that does not write it, and the input may write a channel that `takes_input`.
    guarded: bool = True
    ephemeral: bool = False
    takes_input: bool = False
    # It stands for an object outside the state, such as a global or a file, which tasks use only by `Access`.
    outside: bool = False
    # `add_messages` with a `format` drops the ids of its result, so nothing that it holds can be replaced.
    keeps_ids: bool = True

    @property
    def builtin(self) -> Reducer:
        return BUILT_IN.get(self.reducer, CUSTOM)

    @property
    def is_plain(self) -> bool:
        """Whether a write replaces the value."""
        return self.reducer == LAST.name

    @property
    def batch(self) -> Callable[[Any, list[Any]], Any] | None:
        """The reducer of all a step's writes at once, if `function` only calls that with one."""
        return getattr(self.function, "batch", None)

    @property
    def is_input(self) -> bool:
        return self.takes_input or self.initial is OPAQUE

    @property
    def held(self) -> Type:
        return self.held_type or self.type

    @property
    def written(self) -> Type:
        return self.update_type or self.type


@dataclass(frozen=True, slots=True)
class Write:
    """`value` is a literal, or OPAQUE for an unknown function of what the agent read.

    `shape` is a template (see `templates`) of what is known about an opaque value.
    """

    channel: str
    value: Any = OPAQUE
    location: Location | None = None
    shape: Any = OPAQUE
    # Under superstep: when it happens, and whether it replaces the value instead of going through the reducer.
    when: Condition = True
    overwrite: bool = False
    # If the value is a dict whose keys are partly known: every key that it may have, each a constant or a `Key`.
    keys: tuple[Hashable, ...] | None = None
    # No two tasks of one step make writes with the same label, as they belong to one Send.
    apart: str | None = None
    # If the value is a known function of the snapshot: a Python expression in `state`, as for a Test's subject.
    formula: str | None = None

    @property
    def opaque(self) -> bool:
        return self.value is OPAQUE


@dataclass(frozen=True, slots=True)
class Jump:
    """Triggers the target for the next step, or sends it tasks of their own: "one", or "many" for one or more.

    The choices of a task that it sends satisfy `gives`, as they depend on the payload. A task takes at most one
    of its jumps that are `alone`, which their conditions may be too large to show.
    """

    target: str
    when: Condition = True
    send: Literal["one", "many"] | None = None
    location: Location | None = None
    gives: Condition = field(default=True, compare=False)
    alone: bool = field(default=False, compare=False)


@dataclass(frozen=True, slots=True)
class Access:
    """A use of the object that a channel holds, which the tasks of a step share, at `path` (keys or attributes).

    "inspects" reads it, "changes" mutates it, and "adds" mutates it in a way that commutes with other "adds".
    "reduces" is the change that a router makes by running an in-place reducer. A change that is not `lasting`
    is made to a copy that only this step's tasks share.
    """

    channel: str
    kind: Literal["inspects", "changes", "adds", "reduces"]
    path: tuple[str | int | Key, ...] = ()
    when: Condition = True
    lasting: bool = True
    location: Location | None = None
    # Accesses with the same label, in two tasks of one step, never conflict.
    apart: str | None = None
    # The user's name for the object, where the channel's name does not say it.
    subject: str | None = None


@dataclass(frozen=True, slots=True)
class Agent:
    """Under interleaving an agent writes a channel at most once, and the fields after `location` are not used.

    Under superstep `after` is a barrier, and `barriers` are further ones. `routes` is choice number 0 of its
    conditions. Its edges and barriers fire only if it `completes`. It reads the lists in `unordered_reads` in ways
    that ignore their order, and what it does depends on the order of the keys in `key_order_reads`, at the place given.
    `inner` has the graphs that it runs.
    """

    name: str
    reads: tuple[str, ...] = ()
    writes: tuple[Write, ...] = ()
    after: tuple[str, ...] = ()
    routes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    cost: float = 1
    location: Location | None = None
    jumps: tuple[Jump, ...] = ()
    barriers: tuple[tuple[str, ...], ...] = ()
    defer: bool = False
    completes: Condition = True
    unordered_reads: tuple[str, ...] = ()
    accesses: tuple[Access, ...] = ()
    inner: tuple["Graph", ...] = ()
    key_order_reads: Mapping[str, Location | None] = field(default_factory=dict)
    # The same, for the dicts and sets that lie inside a channel's value.
    nested_order_reads: Mapping[str, Location | None] = field(default_factory=dict)
    # The channels that can change its choices, its Sends, or whether it raises. None: all its reads, if it chooses.
    decides_on: tuple[str, ...] | None = None
    # A run can pause, and so return its state, before this agent's step or after it.
    pauses_before: bool = False
    pauses_after: bool = False
    # Its sent tasks are the tool calls of one turn, whose writes merge in the order of the calls.
    in_call_order: bool = False
    # For an agent that runs tools: the user's tool or hook to which each of its locations belongs.
    tools: Mapping[Location, str] | None = field(default=None, compare=False)
    # What the choices of a task satisfy if it is triggered, rather than sent.
    unsent: Condition = field(default=True, compare=False)
    sightings: tuple[Sighting, ...] = field(default=(), compare=False, repr=False)

    def conditions(self) -> list[Condition]:
        parts: tuple[Jump | Write | Access, ...] = (*self.jumps, *self.writes, *self.accesses)
        return [self.completes, *(part.when for part in parts)]

    def atoms(self) -> list[Atom]:
        return list(dict.fromkeys(atom for each in self.conditions() if each is not True for atom in atoms(each)))

    def sees(self) -> list[str]:
        """The channels whose values it can get at."""
        return list(dict.fromkeys([*self.reads, *(access.channel for access in self.accesses)]))

    def order_reads(self, nested: bool) -> Mapping[str, Location | None]:
        return self.nested_order_reads if nested else self.key_order_reads

    def order_seen(self, name: str, value: Any) -> tuple[list[Any], list[str]]:
        """What it can tell of the channel's value that `==` cannot."""
        keys = key_order(value) if name in self.key_order_reads else []
        return keys, nested_order(value) if name in self.nested_order_reads else []


@dataclass(frozen=True)
class Graph:
    """A validated graph: names are unique, references resolve, and `channels` has every channel in use."""

    agents: tuple[Agent, ...]
    channels: Mapping[str, Channel]
    edges: tuple[Ordering, ...] = ()
    orderings: tuple[Ordering, ...] = ()
    name: str = ""
    semantics: SemanticsName = "interleaving"
    dependencies: Literal["derived", "explicit"] = "derived"
    # Under superstep: the agents of the first step (by default those that nothing leads to), and the channels whose
    # end values count (by default all).
    entry: tuple[str, ...] | None = None
    outputs: tuple[str, ...] | None = None
    # Under superstep: a later turn starts from the channels and the barrier arrivals that the last one left.
    turns: bool = False
    requirements: tuple[Requirement, ...] = ()
    # Channels whose merge order the user has accepted. Set only while a patch is sought, never for a verdict.
    any_order: frozenset[str] = frozenset()
    # For a graph inferred from source: where each (sources, target) edge is added, and what inference took on trust.
    edge_locations: Mapping[tuple[tuple[str, ...], str], Location] = field(default_factory=dict, compare=False)
    assumptions: tuple[str, ...] = field(default=(), compare=False)
    from_source: bool = field(default=False, compare=False)
    # The analysis ran out of its budget, so the graph has an obstacle to any proof, and may lack races.
    skimmed: bool = field(default=False, compare=False)
    sightings: tuple[Sighting, ...] = field(default=(), compare=False, repr=False)
    widening: Widening | None = field(default=None, compare=False, repr=False)
