"""Which reads and changes of shared objects can reach a result.

A read matters if a sink depends on it: a write, a route, a `raise`. A change matters if a read that matters can see
it, and then all that the change depends on is a sink too.
"""

from collections.abc import Iterable
from typing import Literal

from lockstep_smt.effects.domain.events import Event, Log
from lockstep_smt.effects.domain.names import Obj, Source
from lockstep_smt.effects.domain.world import World
from lockstep_smt.model.keys import may_be_equal

# What of an object is used: its contents, which keys it has, or their order.
Aspect = Literal["value", "keys", "order"]
# A cache's probe is of the value, as None may stand for an entry that is missing.
_ASPECTS: dict[str, Aspect] = {"has": "keys", "size": "keys", "order": "order"}


def aspect_of(source: Source) -> Aspect:
    return _ASPECTS.get(source.facet, "value")


def aspects_changed(change: Event) -> list[Aspect]:
    resizes = change.kind != "reorders" and (change.inserts or change.kind in ("appends", "removes", "changes"))
    moves = change.kind == "reorders" or (resizes and change.kind != "removes")
    return ["value", *(["keys"] if resizes else []), *(["order"] if moves else [])]  # type: ignore[list-item]


class Relevance:
    """The reads among `sinks`, and what they can see."""

    def __init__(self, world: World, sinks: int) -> None:
        self._world, self.sinks = world, sinks
        self._reads: dict[tuple[Obj, Aspect], set[object]] = {}
        for source in world.names.sources_in(sinks):
            if source.kind == "read":
                self._reads.setdefault((source.subject, aspect_of(source)), set()).add(source.key)
        self._within: dict[Obj, int] = {}

    def sees(self, change: Event, aspect: Aspect) -> bool:
        keys = self._reads.get((change.obj, aspect), ())
        return change.key in keys or any(may_be_equal(change.key, key) for key in keys)

    def matters(self, event: Event) -> bool:
        if event.kind == "reads":
            return bool(event.source & self.sinks)
        return any(self.sees(event, aspect) for aspect in aspects_changed(event))

    def through_changes(self, log: Log) -> int:
        """What the changes that matter depend on. A reader may get at what they stored long after it was computed."""
        sinks = 0
        for event, (_, deps) in log.events.items():
            if event.kind != "reads" and self.matters(event):
                sinks |= deps | self._deps_within(event.obj) & self.sinks
        return sinks

    def _deps_within(self, root: Obj) -> int:
        if root not in self._within:
            deps, found = 0, {root: None}
            pending = [root]
            for obj in pending:
                cell = self._world.cell(obj)
                deps |= cell.shape | cell.order
                for value in cell.values():
                    deps |= value.deps | value.order
                    fresh = [ref.obj for ref in value.refs if ref.obj not in found and ref.obj in self._world.stored]
                    found.update(dict.fromkeys(fresh))
                    pending += fresh
            self._within[root] = deps
        return self._within[root]


def closed(world: World, logs: Iterable[Log], sinks: int) -> Relevance:
    """The sinks, with all that reaches them through the logs' changes."""
    logs = list(logs)
    while True:
        relevance = Relevance(world, sinks)
        for log in logs:
            sinks |= relevance.through_changes(log)
        if sinks == relevance.sinks:
            return relevance
