"""Check that a compiled graph has only the parts that `adapter` reads, put together as it expects."""

import functools
from collections.abc import Iterator
from typing import Any

from lockstep_smt.load.langgraph import known
from lockstep_smt.load.langgraph.known import own_name, require, require_fields, require_kind
from lockstep_smt.model.graph import START

TRIGGER = "branch:to:"
JOIN = "join:"
ROOT = "__root__"
_SENDS = "__pregel_tasks"
_UPDATES = "CompiledStateGraph.attach_node.<locals>._get_updates"


def require_known(graph: Any) -> None:
    """Raises Unrecognised where the graph's wiring could be other than it is read."""
    require_fields(graph, "the compiled graph", known.FIELDS["CompiledStateGraph"])
    require(graph.input_channels == START, "the graph's input")
    for pauses in (graph.interrupt_before_nodes, graph.interrupt_after_nodes):
        require(pauses == "*" or set(pauses) <= graph.nodes.keys(), "where the graph pauses")
    _policies(graph, "the graph")
    triggered: dict[str, list[str]] = {}
    arrivals: dict[str, set[str]] = {}
    for name, node in graph.nodes.items():
        _node(graph, name, node)
        for trigger in node.triggers:
            triggered.setdefault(trigger, []).append(name)
        for barrier in _writers(graph, name, node):
            arrivals.setdefault(barrier, set()).add(name)
    listed = {trigger: list(names) for trigger, names in graph.trigger_to_nodes.items()}
    require(listed == triggered, "the table of triggers")
    handlers = {name: handler for name, node in graph.nodes.items() if (handler := handler_of(node))}
    require(handlers == vars(graph).get("node_error_handler_map", {}), "the table of error handlers")
    for name, channel in graph.channels.items():
        if name.startswith(JOIN) and name in triggered:
            require(channel.names == arrivals.get(name), f"the sources of the barrier `{name}`")
        elif name in graph.builder.channels:
            if own_name(type(channel)) in known.STATE_CHANNELS:
                require_kind(channel, f"the channel `{name}`", *known.STATE_CHANNELS)
        else:
            require(name in triggered or name in graph.builder.managed or name == _SENDS, f"the channel `{name}`")


def _is_stock(code: Any) -> bool:
    """The libraries' own transformers and trace functions only shape what is streamed or traced."""
    package = str(getattr(getattr(code, "func", code), "__module__", "")).partition(".")[0]
    return package in ("langgraph", "langchain", "deepagents")


def _only_traces(policy: Any) -> bool:
    functions = [getattr(policy, name, policy) for name in ("process_inputs", "process_outputs")]
    return all(function is None or _is_stock(function) for function in functions)


def unmodelled(graph: Any) -> Iterator[tuple[str, str | None]]:
    """The options in use whose effect is not modelled, each with the node or channel that it is about."""
    for cls in type(graph).__mro__:
        if own_name(cls) == "CompiledStateGraph":
            break
        if changed := [
            name for name in vars(cls) if not name.startswith("__") and callable(getattr(cls.__base__, name, None))
        ]:
            yield f"the graph's class {cls.__name__} overrides `{changed[0]}`", None
    if vars(graph).get("step_timeout"):
        yield "the graph's option `step_timeout` is not modelled", None
    if not all(map(_is_stock, vars(graph).get("stream_transformers") or ())):
        yield "the graph's option `stream_transformers` is not modelled", None
    for name, holder in [(None, graph), *graph.nodes.items()]:
        owner = "the graph" if name is None else f"`{name}`"
        if vars(holder).get("timeout") is not None:
            yield f"the option `timeout` of {owner} is not modelled", name
        if (policy := vars(holder).get("trace_policy")) is not None and not _only_traces(policy):
            yield f"the option `trace_policy` of {owner} is not modelled", name
        if not all(_names_errors(policy.retry_on) for policy in holder.retry_policy or ()):
            yield f"the function `retry_on` of {owner} is not read", name
    for name, channel in graph.channels.items():
        if name in graph.builder.managed and own_name(channel) not in known.MANAGED_VALUES:
            yield f"`{name}` is not a known kind of managed value", name
        elif name in graph.builder.channels and own_name(type(channel)) not in known.STATE_CHANNELS:
            yield f"`{name}` is a {type(channel).__name__}, which is not a known kind of channel", name


def handler_of(node: Any) -> str | None:
    """Older releases have no error handlers."""
    handler: str | None = vars(node).get("error_handler_node")
    return handler


def is_handler(node: Any) -> bool:
    return bool(vars(node).get("is_error_handler"))


def is_router(writer: Any) -> bool:
    """Any other writer writes channels."""
    return own_name(type(writer)) != "ChannelWrite"


def _names_errors(retry_on: Any) -> bool:
    return isinstance(retry_on, type | tuple | list) or own_name(retry_on) == "default_retry_on"


def _policies(holder: Any, owner: str) -> None:
    if holder.cache_policy is not None:
        require_kind(holder.cache_policy, f"the cache policy of {owner}", "CachePolicy")
    for policy in holder.retry_policy or ():
        require_kind(policy, f"the retry policy of {owner}", "RetryPolicy")


def _node(graph: Any, name: str, node: Any) -> None:
    what = f"the node `{name}`"
    require_kind(node, what, "PregelNode")
    if name == START:
        require(node.triggers == [START], "what starts the graph")
        return
    require_kind(graph.builder.nodes[name], what, "StateNodeSpec")
    _policies(node, what)
    _input(node.channels, node.mapper, what)
    own, *barriers = node.triggers
    require(own == TRIGGER + name and all(each.startswith(JOIN) for each in barriers), f"a trigger of {what}")
    require_kind(graph.channels[own], f"the trigger of {what}", "EphemeralValue", "LastValueAfterFinish")
    deferred = own_name(type(graph.channels[own])) == "LastValueAfterFinish"
    require(deferred or not graph.channels[own].guard, f"the trigger of {what}")
    for barrier in barriers:
        kind = "NamedBarrierValueAfterFinish" if deferred else "NamedBarrierValue"
        require_kind(graph.channels[barrier], f"a barrier of {what}", kind)


def _input(keys: Any, mapper: Any, what: str) -> None:
    builds = isinstance(mapper, functools.partial) and own_name(mapper.func) == "_coerce_state" and not mapper.keywords
    require((isinstance(keys, list) or keys == ROOT) and (mapper is None or builds), f"the input of {what}")


def _writers(graph: Any, name: str, node: Any) -> Iterator[str]:
    """Yields the barriers at which the node arrives."""
    what = f"a writer of `{name}`"
    state, *others = node.writers
    require_kind(state, what, "ChannelWrite")
    for entry in state.writes:
        require_kind(entry, what, "ChannelWriteTupleEntry")
    updates = "_get_root" if ROOT in graph.channels else _UPDATES
    require([own_name(entry.mapper) for entry in state.writes] == [updates, "_control_branch"], what)
    for writer in others:
        require_kind(writer, what, "ChannelWrite", "RunnableCallable")
        if is_router(writer):
            _router(writer, f"a router of `{name}`")
            continue
        for entry in writer.writes:
            require_kind(entry, what, "ChannelWriteEntry")
            arrives = entry.channel.startswith(JOIN)
            require(entry.channel in graph.trigger_to_nodes and entry.channel != START, what)
            require((entry.value, entry.skip_none, entry.mapper) == (name if arrives else None, False, None), what)
            if arrives:
                yield entry.channel


def _router(writer: Any, what: str) -> None:
    require((own_name(writer.func), own_name(writer.afunc)) == ("BranchSpec._route", "BranchSpec._aroute"), what)
    require_kind(writer.func.__self__, what, "BranchSpec")
    require(writer.kwargs.keys() == {"reader", "writer"}, what)
    require(own_name(writer.kwargs["writer"]) == "CompiledStateGraph.attach_branch.<locals>.get_writes", what)
    reader = writer.kwargs["reader"]
    require(own_name(reader.func) == "ChannelRead.do_read", what)
    require(reader.keywords.keys() == {"select", "fresh", "mapper"} and reader.keywords["fresh"] is True, what)
    _input(reader.keywords["select"], reader.keywords["mapper"], what)
