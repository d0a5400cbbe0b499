"""A LangGraph graph as plain data, with the user's callables still to be analysed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from lockstep_smt.model.graph import Channel, Location
from lockstep_smt.model.sightings import Sighting


@dataclass(frozen=True)
class Schema:
    """What a node or router is given: a dict, or an instance of `cls`, with these channels (and managed values)."""

    keys: tuple[str, ...]
    cls: type | None = None


@dataclass(frozen=True)
class Code:
    """The runnable of a node or a router. `function` is the user's callable in it, if it is made from one."""

    runnable: Any
    function: Callable[..., Any] | None = None
    is_async: bool = False


@dataclass(frozen=True)
class Foreign:
    """A runnable with no source to read. It could be a whole graph, with races of its own."""

    description: str


@dataclass(frozen=True)
class Router:
    """`ends` is the enforced map from results to nodes. `own_schema` says that the router declares its input."""

    function: Code | Foreign
    schema: Schema
    own_schema: bool = False
    ends: Mapping[Any, str] | None = None
    location: Location | None = None


@dataclass(frozen=True)
class Node:
    name: str
    body: "Code | Wiring | Foreign"
    schema: Schema
    defer: bool = False
    declared_targets: tuple[str, ...] = ()
    error_handler: "Node | None" = None
    location: Location | None = None
    # The function that makes its cache key, if it is cached by one of the user's.
    cache_key: Callable[..., Any] | None = None
    pauses_before: bool = False
    pauses_after: bool = False
    retries: bool = False


@dataclass(frozen=True)
class Wiring:
    """Edges and routers may start at START, and none leads to END. Error handlers are not among `nodes`.

    `flattening` names the Topic channels, which take one item or a list of them. `unreadable` names the channels
    whose value a node may not see after it is written.
    """

    name: str
    nodes: Mapping[str, Node]
    channels: Mapping[str, Channel]
    edges: tuple[tuple[str, str], ...]
    barriers: tuple[tuple[tuple[str, ...], str], ...]
    routers: Mapping[str, tuple[Router, ...]]
    input_keys: tuple[str, ...]
    output_keys: tuple[str, ...]
    flattening: frozenset[str] = frozenset()
    unreadable: frozenset[str] = frozenset()
    # The channels in which, as this release of LangGraph has it, a step's other writes survive an `Overwrite`.
    surviving_overwrite: frozenset[str] = frozenset()
    edge_locations: Mapping[tuple[tuple[str, ...], str], Location] = field(default_factory=dict)
    # It has a checkpointer, or keeps its channels between the calls of a parent that has one.
    checkpointed: bool = False
    checkpointer: Any = None
    context_schema: Any = None
    # The one channel of a state that has no keys, as in `StateGraph(dict)`. Tasks are given and return all of it.
    root: str | None = None
    # The stub that a state schema inherits from. Its own channels are not among `channels`.
    stubbed_base: str | None = None
    # What the adapter did not recognise. Each makes the verdict `unknown`.
    unrecognised: tuple[tuple[str, Location | None], ...] = ()
    sightings: tuple[Sighting, ...] = ()


@dataclass(frozen=True)
class Declaration:
    """What a user says of a node or router whose effects cannot be inferred. None leaves that part to inference."""

    reads: tuple[str, ...] | None = None
    writes: tuple[str, ...] | None = None
    goto: tuple[str, ...] | None = None
    fan_out: Literal["one", "several", "send"] = "one"


WIRING_METHODS = ("add_node", "add_edge", "add_conditional_edges", "add_sequence", "set_entry_point")
