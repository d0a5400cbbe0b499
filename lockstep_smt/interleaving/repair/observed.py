"""One link of a hazard, found by running a channel's reducer on a witness's values."""

import itertools
from collections.abc import Collection, Hashable, Iterator
from typing import Any

from lockstep_smt.algebra.commutation import changes_nothing, removes_messages
from lockstep_smt.algebra.theories import START
from lockstep_smt.interleaving.witness.runs import Witness
from lockstep_smt.model.graph import Write
from lockstep_smt.model.messages import has_id
from lockstep_smt.model.values import EMPTY, OPAQUE, freeze
from lockstep_smt.replay.folds import fold

# Trimming a link takes a fold for each writer, so large channels are not trimmed.
_MOST_WRITERS = _MOST_READERS = 32

Pairs = list[tuple[int, int]]
Values = list[dict[int, Any]]


class Observed:
    """The difference comes from the swap itself, or from the two values of the misled `source`.

    Every other opaque write is a constant: what it was in the first run, or a value that changes nothing.
    """

    def __init__(self, witness: Witness, name: str, source: int | None) -> None:
        assert witness.swap is not None
        self._witness, self._swap, self._source = witness, witness.swap, source
        self._channel = channel = witness.events.graph.channels[name]
        start = witness.script.input(name) if channel.initial is OPAQUE else channel.initial
        self._orders = [list(trace.steps) for trace in (witness.first, witness.second)]
        written = {START: start} | {
            e: step.writes[name] for e, step in witness.first.steps.items() if name in step.writes
        }
        changed = {} if source is None else {source: witness.second.steps[source].writes[name]}
        self._values = [written, written | changed]

    def arrivals(self) -> Iterator[tuple[Pairs, int | None]]:
        """Each observer that sees a difference (None is the end state), with the order facts that it takes."""
        witness, source = self._witness, self._source
        order = self._orders[0]
        start = order.index(self._swap[0]) if source is None else order.index(source) + 1
        readers = [e for e in order[start:] if self._channel.name in witness.events.agent(e).reads]
        for observer in (*readers[:_MOST_READERS], *([None] if witness.first.run.finished else [])):
            if source is None or observer not in self._swap:
                try:
                    pairs = self._facts(observer)
                except Exception:
                    continue  # A custom reducer may reject a mix of the two runs' values.
                if pairs is not None:
                    yield pairs, observer

    def _facts(self, observer: int | None) -> Pairs | None:
        channel = self._channel
        seen = [order if observer is None else order[: order.index(observer)] for order in self._orders]

        def differ(values: Values) -> bool:
            one, other = (self._folded(written, events) for written, events in zip(values, seen, strict=True))
            return bool(one != other)

        values = self._values
        if not differ(values):
            return None
        small = len(values[0]) <= _MOST_WRITERS
        for writer in (
            self._values[0] if small and channel.builtin.neutral is not None and not channel.builtin.joins_text else ()
        ):
            if writer not in (START, self._source) and self._witness.events.write(writer, channel.name).opaque:
                fewer = [{w: value for w, value in written.items() if w != writer} for written in values]
                values = fewer if differ(fewer) else values
        everyone = (self._witness.events.write(w, channel.name) for w in self._witness.events.writers[channel.name])
        if small and channel.builtin.by_id and not removes_messages(channel, everyone):
            # Messages with one id, or equal ones with none, keep their places and contents whatever the others do.
            for kind in dict.fromkeys(_kind(m) for written in values for value in written.values() for m in value):
                fewer = [{w: _without(value, kind) for w, value in written.items()} for written in values]
                values = fewer if differ(fewer) else values
        writers = [
            w
            for w in values[0]
            if w != START and not all(changes_nothing(channel, Write(channel.name, v[w])) for v in values)
        ]
        if small and channel.builtin.only_grows:
            free: set[int] = set()
            for writer in writers:
                if self._differ_wherever({*free, writer}, values, seen):
                    free.add(writer)
            writers = [writer for writer in writers if writer not in free]
        before = [writer for writer in writers if writer in seen[0] or writer in seen[1]]
        chain = [] if channel.builtin.only_grows else list(itertools.pairwise(before))
        if observer is None:
            return chain
        return chain + [(writer, observer) if writer in before else (observer, writer) for writer in writers]

    def _folded(self, written: dict[int, Any], events: Collection[int]) -> Any:
        return fold(self._channel, written[START], (written[event] for event in events if event in written))

    def _differ_wherever(self, free: set[int], values: Values, seen: list[list[int]]) -> bool:
        """Whether one run, seeing none of the `free` writers, still has something that the other lacks with all."""
        for ours, theirs in ((0, 1), (1, 0)):
            least = self._folded(values[ours], [event for event in seen[ours] if event not in free])
            most = self._folded(values[theirs], [*seen[theirs], *sorted(free)])
            if least is not EMPTY and fold(self._channel, most, [least]) != most:
                return True
        return False


def _kind(message: Any) -> Hashable:
    return (True, message["id"]) if has_id(message) else (False, freeze(message))


def _without(messages: list[Any], kind: Hashable) -> list[Any]:
    return [message for message in messages if _kind(message) != kind]
