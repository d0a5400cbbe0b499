"""The graph that every frontend produces and every analysis reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Literal

from lockstep_smt.model.types import ANY, Type

Semantics = Literal["interleaving", "superstep"]
Ordering = tuple[str, str]

BUILT_IN_REDUCERS = ("last", "append", "concat", "sum", "max", "min", "union", "merge", "any", "all", "add_messages")


class Marker(Enum):
    OPAQUE = "any value of the channel's type"
    EMPTY = "no value yet: the first write skips the reducer"


OPAQUE = Marker.OPAQUE
EMPTY = Marker.EMPTY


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

    @property
    def opaque(self) -> bool:
        return self.value is OPAQUE


@dataclass(frozen=True, slots=True)
class Agent:
    """Under interleaving an agent writes a channel at most once."""

    name: str
    reads: tuple[str, ...] = ()
    writes: tuple[Write, ...] = ()
    after: tuple[str, ...] = ()
    routes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    cost: float = 1
    location: Location | None = None


@dataclass(frozen=True)
class Graph:
    """A validated graph: names are unique, references resolve, and `channels` has every channel in use."""

    agents: tuple[Agent, ...]
    channels: Mapping[str, Channel]
    edges: tuple[Ordering, ...] = ()
    orderings: tuple[Ordering, ...] = ()
    name: str = ""
    semantics: Semantics = "interleaving"
    dependencies: Literal["derived", "explicit"] = "derived"
