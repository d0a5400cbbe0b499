"""LangGraph's own channels, subclassed so that a replay chooses the order in which a step's writes are merged."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage
from langgraph import types
from langgraph.channels import BinaryOperatorAggregate, EphemeralValue, LastValue, Topic, UntrackedValue
from langgraph.graph.message import add_messages

from lockstep_smt.model.graph import Channel
from lockstep_smt.model.messages import has_id, is_removal
from lockstep_smt.model.values import EMPTY, Marker
from lockstep_smt.replay.folds import fold, fold_step, guarded_call
from lockstep_smt.replay.interleaving import NotARun
from lockstep_smt.replay.superstep import marked

_OVERWRITE: Any = getattr(types, "Overwrite", None)
_ORIGINAL = "stands for"


@dataclass(frozen=True)
class _Ranked:
    rank: int
    value: Any


class RealChannel:
    """`template` goes into the state's schema. LangGraph makes the instance that a run uses from it."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._messages = channel.builtin.by_id and channel.function is None and channel.keeps_ids
        self._live: Any = None
        base, arguments = _kind(channel)
        owner = self

        class Reordering(base):  # type: ignore[valid-type, misc]
            def from_checkpoint(self, checkpoint: Any) -> Any:
                owner._live = live = super().from_checkpoint(checkpoint)
                if not isinstance(channel.initial, Marker) and not live.is_available():
                    base.update(live, [owner._to_real(channel.initial)])
                return live

            def update(self, values: Sequence[_Ranked]) -> Any:
                writes = [write.value for write in sorted(values, key=lambda write: write.rank)]
                if _merges_by_step(channel) and writes and self.is_available():
                    overwrites = [write for write in writes if _OVERWRITE and isinstance(write, _OVERWRITE)]
                    writes = overwrites or [writes]
                return super().update(writes)

        self.template = Reordering(*arguments)

    def write(self, value: Any, rank: int, overwrite: bool = False) -> _Ranked:
        value = self._to_real(value)
        if not overwrite or self._channel.is_plain:
            return _Ranked(rank, value)
        if _OVERWRITE is None:
            raise NotARun("the installed LangGraph has no Overwrite; it needs version 1.0 or later")
        return _Ranked(rank, _OVERWRITE(value))

    def change(self, mark: Any) -> None:
        """Mark the very object that LangGraph hands to the tasks of a step."""
        if isinstance(self._live, Topic):
            marked(self._live.values, mark)
        else:
            self._live.value = marked(self._live.get() if self._live.is_available() else EMPTY, mark)

    def value(self) -> Any:
        """A copy of what it holds, in the form of the model, or EMPTY."""
        if not self._live.is_available():
            return [] if isinstance(self._live, Topic) else EMPTY
        value = self._live.get()
        if _OVERWRITE is not None and isinstance(value, _OVERWRITE):
            value = {"__overwrite__": value.value}
        return copy.deepcopy(list(map(_from_message, value)) if self._messages and isinstance(value, list) else value)

    def _to_real(self, value: Any) -> Any:
        value = copy.deepcopy(value)
        if self._messages and value is not None:
            return [_to_message(message) for message in (value if isinstance(value, list) else [value])]
        return value


def _kind(channel: Channel) -> tuple[Any, tuple[Any, ...]]:
    """A type that cannot be called leaves a reducer channel empty, so that its first write sets it."""
    if channel.is_plain:
        if channel.ephemeral:
            return EphemeralValue, (Any, channel.guarded)
        return (LastValue, (Any,)) if channel.guarded else (UntrackedValue, (Any, False))
    if channel.ephemeral:
        if not channel.builtin.appends:
            raise NotARun(f"LangGraph has no ephemeral channel with the reducer of {channel.name!r}")
        return Topic, (Any,)
    return BinaryOperatorAggregate, (Any, _reducer(channel))


def _merges_by_step(channel: Channel) -> bool:
    return channel.batch is not None or not channel.keeps_ids


def _reducer(channel: Channel) -> Callable[[Any, Any], Any]:
    if _merges_by_step(channel):
        return lambda held, updates: fold_step(channel, held, updates)
    if (function := channel.function) is not None:
        return lambda held, update: guarded_call(function, held, update)
    if channel.builtin.by_id:
        return add_messages
    return lambda held, update: fold(channel, held, [update])


def _to_message(value: Any) -> BaseMessage:
    """It carries the value that it stands for, so that end states compare without the ids that LangGraph invents."""
    if is_removal(value):
        return RemoveMessage(id=str(value["id"]))
    kind = AIMessage if isinstance(value, dict) and value.get("role") == "ai" else HumanMessage
    return kind(content="", id=str(value["id"]) if has_id(value) else None, additional_kwargs={_ORIGINAL: value})


def _from_message(message: Any) -> Any:
    return message.additional_kwargs.get(_ORIGINAL, message.content) if isinstance(message, BaseMessage) else message


def choosy_barrier(barrier: Any, arrives: Callable[[str], bool]) -> Any:
    """A node that fails into its error handler does not reach its barriers, which a stand-in cannot bring about."""

    class Choosy(type(barrier)):  # type: ignore[misc]
        def update(self, values: Sequence[str]) -> Any:
            return super().update([name for name in values if arrives(name)])

    return Choosy(str, barrier.names)


class Copying:
    """A checkpoint serialiser for values of any class."""

    def __init__(self) -> None:
        self._kept: list[Any] = []

    def dumps_typed(self, value: Any) -> tuple[str, bytes]:
        self._kept.append(copy.deepcopy(value))
        return "kept", str(len(self._kept) - 1).encode()

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return copy.deepcopy(self._kept[int(data[1])])
