"""The events that matter, as uses of an object: two uses race if they overlap, unless both inspect or both add."""

from collections import Counter
from collections.abc import Hashable, Iterable
from typing import Literal, NamedTuple

from lockstep_smt.effects.domain.events import Event, Log
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.world import FOLDERS, World
from lockstep_smt.effects.python.reading import is_sequence, is_set
from lockstep_smt.effects.races.relevance import Aspect, Relevance, aspect_of, aspects_changed
from lockstep_smt.model.keys import may_be_equal

_MAY_FAIL = "whether an operation fails may depend on it"
_UNLOCKED = "two threads that add to one number without a common lock may lose an update"


class Use(NamedTuple):
    """Uses that `adds` commute with each other. With a `doubt`, a race through it is not sure to exist."""

    event: Event
    aspect: Aspect
    key: Hashable
    kind: Literal["inspects", "changes", "adds"]
    doubt: str | None = None


def interfere(one: Use, other: Use) -> bool:
    if (one.event.obj, one.aspect) != (other.event.obj, other.aspect) or not may_be_equal(one.key, other.key):
        return False
    return one.kind != other.kind or one.kind == "changes" or (one.kind == "adds" and one.key != other.key)


class Uses:
    """`possible` also has the reads that can only make an operation fail."""

    def __init__(self, world: World, logs: Iterable[Log], sure: Relevance, possible: Relevance) -> None:
        self._world, self._sure, self._possible = world, sure, possible
        self._defaults = {(s.subject, s.line) for s in world.names.sources_in(world.names.mask("read", "default"))}
        self._changes: dict[Obj, dict[Event, None]] = {}
        for event in (event for log in logs for event in log.events if event.kind != "reads"):
            self._changes.setdefault(event.obj, {})[event] = None
        self._commuting: dict[tuple[Obj, Aspect], dict[tuple[Hashable, Hashable], Hashable]] = {}

    def of(self, event: Event) -> list[Use]:
        if not self._possible.matters(event):
            return []
        if event.kind == "reads":
            return [self._read(event)]
        found = []
        for aspect in (aspect for aspect in aspects_changed(event) if self._possible.sees(event, aspect)):
            doubt = event.doubt or (None if self._sure.sees(event, aspect) else _MAY_FAIL)
            key = ANY_KEY if aspect == "order" else event.key
            shared = self._added_under(event.obj, aspect, self._manner(event, aspect), key)
            found.append(
                Use(event, aspect, key, "changes", doubt)
                if shared is None
                else Use(event, aspect, shared[0], "adds", doubt)
            )
            if shared is not None and aspect == "value" and event.kind == "counts" and not self._is_locked(event):
                found.append(Use(event, aspect, key, "changes", doubt or _UNLOCKED))
        return found

    def _read(self, event: Event) -> Use:
        [source] = self._world.names.sources_in(event.source)
        aspect, doubt = aspect_of(source), event.doubt or (None if self._sure.matters(event) else _MAY_FAIL)
        if source.facet == "default":
            # It finds the same whether or not another task's default came first.
            stores = (c for c in self._changes.get(event.obj, ()) if c.line == event.line and c.kind == "adds")
            manners = {self._manner(change, aspect) for change in stores}
            if len(manners) == 1 and (shared := self._added_under(event.obj, aspect, manners.pop(), event.key)):
                return Use(event, aspect, shared[0], "adds", doubt)
        return Use(event, aspect, ANY_KEY if aspect == "order" else event.key, "inspects", doubt)

    def _is_locked(self, count: Event) -> bool:
        others = (c for c in self._changes[count.obj] if c.kind == "counts" and may_be_equal(c.key, count.key))
        return bool(count.held.intersection(*(other.held for other in others)))

    def _manner(self, change: Event, aspect: Aspect) -> Hashable:
        """Changes of one manner commute, as far as the aspect shows. None commutes with nothing."""
        obj = change.obj
        if aspect == "order" or change.kind in ("changes", "reorders"):
            return None
        if change.kind == "removes":
            return None if is_sequence(obj) or change.key == ANY_KEY else "removes"
        if aspect == "keys":
            return "inserts"
        if change.kind == "appends":
            return "appends" if is_sequence(obj) or obj.cls is None else None
        untyped_item = obj.cls is None and obj.kind != "variable" and (obj, change.line) not in self._defaults
        if change.kind == "counts" or (change.kind == "adds" and (is_set(obj) or untyped_item)):
            return change.kind
        if obj == self._world.kept(FOLDERS):
            return change.kind
        return (change.kind, change.stored) if change.stored is not None and not change.stored.leaves else None

    def _added_under(self, obj: Obj, aspect: Aspect, manner: Hashable, key: Hashable) -> tuple[Hashable] | None:
        """The key under which such a change counts as adding, if it does."""
        if manner is None:
            return None
        if (obj, aspect) not in self._commuting:
            self._commuting[obj, aspect] = self._chosen(obj, aspect)
        chosen = self._commuting[obj, aspect]
        return (chosen[manner, key],) if (manner, key) in chosen else None

    def _chosen(self, obj: Obj, aspect: Aspect) -> dict[tuple[Hashable, Hashable], Hashable]:
        """Where changes of several manners overlap, only the commonest add. Those that overlap get one key."""
        changes = (change for change in self._changes[obj] if aspect in aspects_changed(change))
        counted = Counter((self._manner(change, aspect), change.key) for change in changes)
        ranks = Counter(manner for manner, _ in counted.elements() if manner is not None)
        kept: list[tuple[Hashable, Hashable]] = []
        for manner, key in sorted(counted, key=lambda each: (-ranks[each[0]], "set" in str(each[0]))):
            if manner is not None and all(manner == known or not may_be_equal(key, at) for known, at in kept):
                kept.append((manner, key))
        spread = {
            one for one, key in kept for other, at in kept if one == other and key != at and may_be_equal(key, at)
        }
        return {(manner, key): ANY_KEY if manner in spread else key for manner, key in kept}
