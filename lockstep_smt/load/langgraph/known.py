"""The fields of LangGraph's objects that are understood, and the verdict on anything else."""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from lockstep_smt.load.frameworks import LANGGRAPH
from lockstep_smt.support.errors import InputError, Undecided, Unrecognised


class Fields(NamedTuple):
    """Names between spaces: those that every supported release has, and those that only some have or set."""

    always: str
    sometimes: str = ""


_GRAPH = Fields(
    "builder cache cache_policy channels checkpointer config context_schema debug input_channels interrupt_after_nodes "
    "interrupt_before_nodes name nodes output_channels retry_policy schema_to_mapper step_timeout store "
    "stream_channels stream_eager stream_mode trigger_to_nodes",
    "__orig_class__ _output_mapper _serde_allowlist _state_mapper node_error_handler_map stream_transformers",
)
_NEWER_OPTIONS = "error_handler_node is_error_handler timeout trace_policy"
_CALLABLE = "afunc explode_args func func_accepts kwargs name recurse tags trace"

# By class name, within the package `langgraph`.
FIELDS = {
    "CompiledStateGraph": _GRAPH,
    "PregelNode": Fields(
        "bound cache_policy channels mapper metadata retry_policy tags triggers writers",
        f"{_NEWER_OPTIONS} flat_writers input_cache_key node subgraphs",
    ),
    "StateNodeSpec": Fields("cache_policy defer ends input_schema metadata retry_policy runnable", _NEWER_OPTIONS),
    "BranchSpec": Fields("ends input_schema path"),
    "RunnableCallable": Fields(_CALLABLE, "_is_channel_writer"),
    "ChannelWrite": Fields(f"{_CALLABLE} writes"),
    "ChannelWriteEntry": Fields("channel mapper skip_none value"),
    "ChannelWriteTupleEntry": Fields("mapper static value"),
    "CachePolicy": Fields("key_func ttl"),
    "RetryPolicy": Fields("backoff_factor initial_interval jitter max_attempts max_interval retry_on"),
    "NamedBarrierValue": Fields("key names seen typ"),
    "NamedBarrierValueAfterFinish": Fields("finished key names seen typ"),
}
STATE_CHANNELS = {
    "AnyValue": Fields("key typ value"),
    "BinaryOperatorAggregate": Fields("key operator typ value", "_idx _indexed_reducer"),
    "DeltaChannel": Fields("key reducer snapshot_frequency typ value", "_idx _indexed_reducer"),
    "EphemeralValue": Fields("guard key typ value"),
    "LastValue": Fields("key typ value"),
    "LastValueAfterFinish": Fields("finished key typ value"),
    "Topic": Fields("accumulate key typ values"),
    "TranscriptChannel": Fields(
        "_base _copies _has_later_entries _log _plain _saved_id _search_text _transcript_id _value key typ"
    ),
    "UntrackedValue": Fields("guard key typ value"),
}
MANAGED_VALUES = ("IsLastStepManager", "RemainingStepsManager")


def own_name(thing: Any) -> str | None:
    """The qualified name of a class or function, if LangGraph defines it."""
    own = str(getattr(thing, "__module__", "")).startswith("langgraph.")
    return getattr(thing, "__qualname__", None) if own else None


def unrecognised(what: str) -> Unrecognised:
    return Unrecognised(f"lockstep-smt does not recognise {what}, in LangGraph {LANGGRAPH.release.version}")


def require(holds: object, what: str) -> None:
    if not holds:
        raise unrecognised(what)


def require_kind(obj: Any, what: str, *kinds: str) -> None:
    """That it is exactly of one of these classes, and has the fields that are known of it and no others."""
    kind = own_name(type(obj)) or ""
    require(kind in kinds, f"{what} (a {type(obj).__name__})")
    require_fields(obj, what, FIELDS.get(kind) or STATE_CHANNELS[kind])


def require_fields(obj: Any, what: str, known: Fields) -> None:
    slots = (name for cls in type(obj).__mro__ for name in vars(cls).get("__slots__", ()))
    found = {*slots, *getattr(obj, "_fields", ()), *getattr(obj, "__dict__", ())} - {"__weakref__", "__dict__"}
    always = set(known.always.split())
    if new := found - always - set(known.sometimes.split()):
        raise unrecognised(f"the field `{min(new)}` of {what}")
    if gone := always - found:
        raise unrecognised(f"{what}, which lacks the field `{min(gone)}`")


@contextlib.contextmanager
def reading_langgraph() -> Iterator[None]:
    """A failure to import or read LangGraph's internals means that they have changed, not that the graph is bad."""
    try:
        yield
    except (InputError, Undecided):
        raise
    except (AttributeError, ImportError, LookupError, TypeError, ValueError) as error:
        raise unrecognised(f"how a graph is laid out ({type(error).__name__}: {error})") from error
