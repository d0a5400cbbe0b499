"""Read LangGraph's objects. Only this module and `recognition`, which checks them first, touch private attributes.

Everything comes from the compiled graph, which is what runs: its builder can be changed afterwards.
"""

import contextlib
import copy
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from langchain_core.runnables.base import RunnableBindingBase, RunnableLambda
from langgraph import channels as kinds
from langgraph._internal._runnable import RunnableCallable
from langgraph.graph.message import add_messages
from langgraph.graph.state import CompiledStateGraph, StateGraph
from langgraph.pregel import Pregel

from lockstep_smt.load.langgraph import call_sites, recognition
from lockstep_smt.load.langgraph.channels import one_at_a_time, reducer_channel, unknowable
from lockstep_smt.load.langgraph.functional import as_state_graph
from lockstep_smt.load.langgraph.known import own_name, reading_langgraph
from lockstep_smt.load.langgraph.recognition import JOIN, ROOT, TRIGGER
from lockstep_smt.load.langgraph.schema_sightings import sightings_in
from lockstep_smt.load.langgraph.wiring import Code, Foreign, Node, Router, Schema, Wiring
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.secrets.environment import is_secret
from lockstep_smt.load.stubs.stand_ins import is_stub, stub_behind
from lockstep_smt.model.graph import START, Channel, Location
from lockstep_smt.model.types import ANY, ListOf
from lockstep_smt.model.values import EMPTY, OPAQUE, to_source
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.errors import InputError, Unloadable
from lockstep_smt.support.signatures import signature_of

# LangGraph allows it in no node's name, so it can separate the names on the way into a subgraph.
SEPARATOR = "|"
_END = "__end__"
# It merges as `add_messages` does.
_DEEP_AGENTS_MESSAGES = "deepagents._messages_reducer._messages_delta_reducer"
_SITES = "__lockstep_smt_sites__"
_WHOLE_STATE = "state"


def is_graph(obj: Any) -> bool:
    """Whether it is a builder or a compiled graph, even of a kind that `wiring_of` refuses."""
    return isinstance(_unbound(obj), StateGraph | Pregel)


def parts_of(obj: Any) -> Iterator[Any]:
    """The objects that a graph was made from: what it wraps, its builder, and its subgraphs with theirs."""
    if isinstance(obj, RunnableBindingBase):
        parts: list[Any] = [obj.bound]
    elif isinstance(obj, StateGraph):
        parts = [spec.runnable for spec in obj.nodes.values()]
    else:
        parts = builders_of(obj)
    for part in filter(is_graph, parts):
        yield part
        yield from parts_of(part)


def builders_of(obj: Any) -> list[Any]:
    return [obj.builder] if isinstance(obj, CompiledStateGraph) else []


def wiring_of(obj: Any, reference: str = "graph") -> Wiring:
    """`reference` is the graph's target, from which a reducer with no name of its own gets one."""
    with reading_langgraph():
        return _wiring(_compiled(_unbound(obj)), f"{reference}#")


@contextlib.contextmanager
def recording_sites() -> Iterator[None]:
    """Builders note where each node, edge and router is added. LangGraph's other methods call these three."""

    def recording(method: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(method)
        def record(builder: Any, *args: Any, **kwargs: Any) -> Any:
            before = _parts(builder, method.__name__)
            result = method(builder, *args, **kwargs)
            added = _parts(builder, method.__name__) - before
            vars(builder).setdefault(_SITES, {}).update(dict.fromkeys(added, call_sites.caller()))
            return result

        return record

    methods = {name: getattr(StateGraph, name) for name in ("add_node", "add_edge", "add_conditional_edges")}
    try:
        for name, method in methods.items():
            setattr(StateGraph, name, recording(method))
        yield
    finally:
        for name, method in methods.items():
            setattr(StateGraph, name, method)


def _parts(builder: Any, method: str) -> set[Any]:
    # Only places are lost here. Reading the graph reports a builder that has changed.
    with contextlib.suppress(AttributeError, TypeError):
        if method == "add_node":
            return set(builder.nodes)
        if method == "add_edge":
            return {*builder.edges, *builder.waiting_edges}
        return {(source, id(branch)) for source, named in builder.branches.items() for branch in named.values()}
    return set()


def _unbound(obj: Any) -> Any:
    while isinstance(obj, RunnableBindingBase):
        obj = obj.bound
    return obj


def _compiled(obj: Any) -> Any:
    if isinstance(obj, StateGraph):
        # Compiling changes a builder: it adds the default error handler, and refuses to do so twice.
        builder = copy.copy(obj)
        builder.nodes = {n: copy.copy(spec) for n, spec in obj.nodes.items() if n != "__default_error_handler__"}
        try:
            obj = builder.compile()
        except ValueError as error:
            raise InputError(f"LangGraph cannot compile the graph: {error}") from None
    if isinstance(obj, Pregel) and not isinstance(obj, CompiledStateGraph):
        obj = as_state_graph(obj)
    if not isinstance(obj, CompiledStateGraph):
        raise InputError(f"it is not a LangGraph graph: its type is {type(obj).__name__}")
    if ROOT in obj.channels:
        _refuse_stub(obj.builder.state_schema)
        if len(obj.builder.channels) > 1 or obj.builder.managed:
            raise InputError("one of its schemas is a single value, and another has keys; give them all keys")
    return obj


def _refuse_stub(schema: Any) -> None:
    if (stub := stub_behind(schema)) is not None:
        raise Unloadable(
            f"a state schema comes from the stub {stub!r}, so its channels are unknown", "install its package"
        )


def _wiring(graph: Any, prefix: str) -> Wiring:
    recognition.require_known(graph)
    builder = graph.builder
    sites = {part: call_sites.shown(site) for part, site in vars(builder).get(_SITES, {}).items()}
    held = {_shown(name): graph.channels[name] for name in builder.channels if name in graph.channels}
    input_keys = tuple(key for key in map(_shown, builder.schemas[builder.input_schema]) if key in held)
    edges, barriers = _edges(graph)
    routers = {source: tuple(_routers(source, node, sites)) for source, node in graph.nodes.items()}
    declared: dict[tuple[tuple[str, ...], str], Location | None]
    declared = {((source,), target): sites.get((source, target)) for source, target in edges}
    declared |= {barrier: sites.get(barrier) for barrier in barriers}
    channels = {name: _field(builder, name, held[name], name in input_keys, prefix + name) for name in held}
    places = {name: channel.location for name, channel in channels.items()} | sites
    return Wiring(
        name=graph.name,
        nodes={
            name: _node(graph, name, prefix)
            for name, node in graph.nodes.items()
            if name != START and not recognition.is_handler(node)
        },
        channels=channels,
        edges=edges,
        barriers=barriers,
        routers={source: found for source, found in routers.items() if found},
        input_keys=input_keys,
        output_keys=_keys(graph.output_channels),
        root=_WHOLE_STATE if ROOT in graph.channels else None,
        flattening=frozenset(name for name in held if type(held[name]) is kinds.Topic),
        unreadable=frozenset(name for name in held if isinstance(held[name], kinds.LastValueAfterFinish)),
        surviving_overwrite=frozenset(name for name in held if _survives_overwrite(type(held[name]))),
        edge_locations={edge: site for edge, site in declared.items() if site},
        checkpointer=None if isinstance(graph.checkpointer, bool) else graph.checkpointer,
        checkpointed=graph.checkpointer is not None and graph.checkpointer is not False,
        context_schema=graph.context_schema,
        sightings=tuple(dict.fromkeys(sightings_in(builder, channels))),
        stubbed_base=next((repr(stub) for stub in map(stub_behind, builder.schemas) if stub is not None), None),
        unrecognised=tuple(
            (reason, places.get(name or "")) for reason, name in (*recognition.unmodelled(graph), *_callbacks(graph))
        ),
    )


def _survives_overwrite(kind: Any) -> bool:
    """Early releases of `DeltaChannel` merge the other writes into the new value, so the installed one is asked."""
    if kind.__name__ != "DeltaChannel":
        return False
    from langgraph.types import Overwrite

    channel = kind(lambda held, writes: held + sum(writes), int)
    channel.update([Overwrite(1), 2])
    return bool(channel.get() != 1)


def _callbacks(graph: Any) -> Iterator[tuple[str, None]]:
    given = (graph.config or {}).get("callbacks") or ()
    for handler in getattr(given, "handlers", given):
        if is_users(getattr(sys.modules.get(type(handler).__module__), "__file__", f"{type(handler).__module__}.py")):
            yield f"the graph's config has the callback `{type(handler).__name__}`, which runs beside every node", None


def _edges(graph: Any) -> tuple[tuple[tuple[str, str], ...], tuple[tuple[tuple[str, ...], str], ...]]:
    edges = {
        (source, entry.channel.removeprefix(TRIGGER))
        for source, node in graph.nodes.items()
        for writer in node.writers[1:]
        if not recognition.is_router(writer)
        for entry in writer.writes
        if entry.channel.startswith(TRIGGER)
    }
    # A barrier keeps its sources as a set; only the builder has them in the order that they were written.
    written = {f"{JOIN}{'+'.join(sources)}:{target}": sources for sources, target in graph.builder.waiting_edges}
    barriers = {
        (written.get(trigger) or tuple(sorted(graph.channels[trigger].names)), target)
        for target, node in graph.nodes.items()
        for trigger in node.triggers
        if trigger.startswith(JOIN)
    }
    return tuple(sorted(edges)), tuple(sorted(barriers))


def _routers(source: str, node: Any, sites: dict[Any, Location | None]) -> Iterator[Router]:
    for writer in filter(recognition.is_router, node.writers):
        branch = writer.func.__self__
        reading = writer.kwargs["reader"].keywords
        yield Router(
            _function(branch.path),
            _schema(reading["select"], reading["mapper"]),
            own_schema=branch.input_schema is not None,
            ends=branch.ends or None,
            location=sites.get((source, id(branch))),
        )


def _node(graph: Any, name: str, prefix: str) -> Node:
    node = graph.nodes[name]
    handler = recognition.handler_of(node)
    cached = node.cache_policy or graph.cache_policy
    return Node(
        name,
        _body(node.bound, prefix + name + SEPARATOR),
        _schema(node.channels, node.mapper),
        defer=isinstance(graph.channels[TRIGGER + name], kinds.LastValueAfterFinish),
        declared_targets=tuple(end for end in graph.builder.nodes[name].ends or () if end != _END),
        error_handler=_node(graph, handler, prefix) if handler else None,
        location=call_sites.shown(vars(graph.builder).get(_SITES, {}).get(name)),
        cache_key=cached.key_func if cached and own_name(cached.key_func) != "default_cache_key" else None,
        retries=bool(node.retry_policy or graph.retry_policy),
        pauses_before=graph.interrupt_before_nodes == "*" or name in graph.interrupt_before_nodes,
        pauses_after=graph.interrupt_after_nodes == "*" or name in graph.interrupt_after_nodes,
    )


def _shown(name: str) -> str:
    return _WHOLE_STATE if name == ROOT else name


def _keys(keys: list[str] | str) -> tuple[str, ...]:
    return tuple(map(_shown, [keys] if isinstance(keys, str) else keys))


def _schema(keys: list[str] | str, mapper: Any) -> Schema:
    return Schema(_keys(keys), mapper.args[0] if mapper else None)


def _body(runnable: Any, prefix: str) -> Code | Wiring | Foreign:
    if not isinstance(inner := _unbound(runnable), Pregel):
        return _function(runnable)
    try:
        return _wiring(_compiled(inner), prefix)
    except InputError as refusal:
        return Foreign(f"a subgraph that cannot be read ({refusal})")


def _function(runnable: Any) -> Code | Foreign:
    if not isinstance(inner := _unbound(runnable), RunnableCallable | RunnableLambda):
        return Code(runnable)
    sync = getattr(inner, "func", None)
    function: Any = getattr(inner, "afunc", None) if sync is None else sync
    for called in (function, getattr(function, "func", None), inspect.getattr_static(function, "__call__", None)):
        if is_stub(called):
            return Foreign(f"the stub {called!r}")
    # LangGraph ignores an annotation with no fields, but the real class would have declared channels.
    with contextlib.suppress(TypeError, ValueError, StopIteration):
        hint = next(iter(signature_of(function).parameters.values())).annotation
        _refuse_stub(getattr(function, "__globals__", {}).get(hint) if isinstance(hint, str) else hint)
    return Code(runnable, function, is_async=sync is None)


def _field(builder: Any, name: str, held: Any, takes_input: bool, reference: str) -> Channel:
    schemas = [schema for schema, fields in builder.schemas.items() if fields.get(name) is held]
    namespace = getattr(sys.modules.get(schemas[0].__module__), "__dict__", None) if schemas else None
    channel = _channel(name, held, namespace, reference)
    location = call_sites.field_location(schemas[0], name) if schemas and isinstance(schemas[0], type) else None
    initial = EMPTY if channel.is_plain and not takes_input else channel.initial
    # A class of the user's can take its defaults from the environment.
    if initial is not EMPTY and initial is not OPAQUE and is_secret(to_source(initial, lambda _: "")):
        initial = OPAQUE
    return replace(channel, location=call_sites.shown(location), takes_input=takes_input, initial=initial)


def _channel(name: str, held: Any, namespace: dict[str, Any] | None, reference: str) -> Channel:
    # Exact classes, since a subclass can merge in any way. By name, since older versions lack some.
    kind = type(held).__name__ if type(held).__module__.startswith("langgraph.channels.") else None
    type_ = ANY if is_stub(held.typ) else from_annotation(held.typ, namespace)
    reducer: Any = getattr(held, "operator", getattr(held, "reducer", None))
    if is_stub(reducer):
        return Channel(name, reference, type_, OPAQUE, unknowable(f"its reducer is the stub {reducer!r}"))
    match kind:
        case "LastValue" | "UntrackedValue" | "EphemeralValue":
            return Channel(name, type=type_, guarded=getattr(held, "guard", True), ephemeral=kind == "EphemeralValue")
        case "AnyValue" | "LastValueAfterFinish":
            return Channel(name, type=type_, guarded=False, ephemeral=kind == "AnyValue")
        case "Topic":
            # `Annotated[list[str], Topic]` hands it the type of the whole list.
            listed = isinstance(type_, ListOf) and type_.cls is list
            return Channel(name, "append", type_ if listed else ListOf(type_), [], ephemeral=not held.accumulate)
        case "TranscriptChannel" | "BinaryOperatorAggregate" if kind == "TranscriptChannel" or _adds_messages(reducer):
            return Channel(name, "add_messages", ListOf(ANY), [], keeps_ids=not _formats_messages(reducer))
        case "BinaryOperatorAggregate":
            return reducer_channel(name, reducer, type_, held.get() if held.is_available() else EMPTY, reference)
        case "DeltaChannel" if f"{reducer.__module__}.{getattr(reducer, '__name__', '')}" == _DEEP_AGENTS_MESSAGES:
            return Channel(name, "add_messages", ListOf(ANY), [])
        case "DeltaChannel":
            with contextlib.suppress(Exception):
                return Channel(name, reference, type_, held.typ(), one_at_a_time(reducer))
    return Channel(name, reference, type_, OPAQUE, unknowable(f"{type(held).__name__} is not a known kind of channel"))


def _formats_messages(reducer: Any) -> bool:
    if not isinstance(reducer, functools.partial):
        return False
    return bool(reducer.keywords.get("format")) or _formats_messages(reducer.func)


def _adds_messages(reducer: Any) -> bool:
    while isinstance(reducer, functools.partial) and not reducer.args:
        reducer = reducer.func
    without_options: Any = add_messages
    return reducer is add_messages or reducer is without_options().func
