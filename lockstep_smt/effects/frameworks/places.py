"""Where each shared object is, as a path of keys, and the events on them as uses of those paths."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lockstep_smt.effects.domain.events import Event, Log
from lockstep_smt.effects.domain.guards import ALWAYS
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.frameworks.outline import Kind, Link, Order, Outside, Path, Use
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import is_sequence, is_set
from lockstep_smt.effects.races import uses as effects
from lockstep_smt.effects.races.inner_graphs import name_of
from lockstep_smt.model.keys import Key
from lockstep_smt.model.types import ANY, Type
from lockstep_smt.model.values import OPAQUE

# Takes a use of what the function was given to the uses of the state that it amounts to.
Placing = Callable[[Use], Sequence[Use]]
_DEEPEST = 8
UNKNOWN_KEY = "it writes a key that is not known"


@dataclass(frozen=True)
class Shared:
    """An argument that is the shared object at this path. A context may know the name of its `agent`."""

    path: Path
    type: Type = ANY
    agent: str = ""


class Place(NamedTuple):
    """Unless it is `exact`, the object lies somewhere under the path. An object outside the state has no `placing`."""

    path: Path
    placing: Placing | None
    exact: bool = True

    def placed(self, use: Use) -> Sequence[Use]:
        return self.placing(use) if self.placing else [use]


class Places:
    """`roots` are the objects that stand for the framework's state."""

    def __init__(self, vm: Machine, roots: Mapping[Obj, Place], uses: effects.Uses) -> None:
        self._vm, self._uses = vm, uses
        self._places: dict[Obj, list[Place]] = {obj: [place] for obj, place in roots.items()}
        pending = list(roots.items())
        for obj, place in pending:
            is_data = obj.kind != "live" or vm.table.is_data(obj.real)
            for key, part in vm.world.parts(obj) if is_data and len(place.path) < _DEEPEST else ():
                named = type(key) is str and place.exact and not is_sequence(obj)
                inner = Place((*place.path, str(key)) if named else place.path, place.placing, named)
                known = self._places.setdefault(part, [])
                if part != obj and inner not in known and len(known) < _DEEPEST:
                    known.insert(0 if part.parent == obj else len(known), inner)
                    pending.append((part, inner))

    def _place_of(self, obj: Obj) -> Place:
        if self._places.get(obj) and obj.kind != "live":
            return self._places[obj][0]
        return Place((Outside(name_of(obj)),), None)

    def links(self) -> set[Link]:
        """The pairs of paths that may hold one object, with whether it is the whole of the first."""
        found = set()
        for obj, places in self._places.items():
            if (
                obj.cls is None
                and obj.kind == "given"
                and obj not in self._vm.world.watched
                and obj not in self._vm.world.changed
            ):
                continue
            own = self._place_of(obj)
            for place in (place for place in places if place != own):
                pairs = (
                    (a, b)
                    for a in place.placed(Use("changes", place.path))
                    for b in own.placed(Use("changes", own.path))
                )
                found |= {
                    (a.path, b.path, place.exact) for a, b in pairs if a.path != b.path and not (a.doubt or b.doubt)
                }
        return found

    def uses_in(self, log: Log, task: Site | None, sure: frozenset[object]) -> list[Use]:
        """`sure` has the facts that hold whenever the code returns. What the `task` keeps to itself is left out."""
        world, found = self._vm.world, list[tuple[Place, Use, bool]]()
        for event, (guard, _) in log.events.items():
            if not (task and event.obj.site and event.obj.site.within(task)) or event.obj in world.exposed:
                always = guard == ALWAYS and ("stored", event.obj, event.key) in sure
                place = self._place_of(event.obj)
                found += [use for each in self._uses.of(event) for use in self._as_paths(each, place, always)]
        # A key that is only passed on the way to something inside it is not read whole.
        passed = {use.path[:length] for _, use, _ in found for length in range(len(use.path))}
        passed |= {use.path for _, use, _ in found if use.kind not in ("reads", "replaces")}
        kept = ((place, use) for place, use, is_a_step in found if not (is_a_step and use.path in passed))
        return list(dict.fromkeys(each for place, use in kept for each in place.placed(use)))

    def _as_paths(self, found: effects.Use, place: Place, always: bool) -> Iterator[tuple[Place, Use, bool]]:
        """Each with whether it only takes an object out of another."""
        event, obj = found.event, found.event.obj
        location, doubt = (
            self._vm.names.locations[event.line],
            event.doubt or (found.doubt if place.placing is None else None),
        )
        keyed = not (is_sequence(obj) or is_set(obj) or obj.kind == "variable")
        if found.aspect == "order":
            if not is_sequence(obj) and event.kind != "appends" and (obj.cls is None or is_container(obj)):
                for use in place.placed(Use("changes", place.path)):
                    path: Path = (Order(f"the order of {'.'.join(use.path) or 'the state'}"),)
                    kind: Kind = "reads" if event.kind == "reads" else "appends"
                    yield Place(path, None), Use(kind, path, location, doubt=doubt), False
            return
        if event.kind != "reads" and found.aspect != "value" and self._also_changes_the_value(event):
            return
        named = (
            keyed and place.exact and not isinstance(event.key, Key) and (obj.cls is not None or type(event.key) is str)
        )
        path = (*place.path, str(event.key)) if named else place.path
        if not place.exact and place.placing is not None:
            doubt = doubt or "it uses a part that is not known"
        if event.kind == "reads":
            unknown = keyed and not named and event.key_term is not None and place.placing is not None
            if found.kind == "inspects":
                [source] = self._vm.names.sources_in(event.source)
                step = (
                    named and source.facet != "has" and any(child.key == event.key for child in obj.children.values())
                )
                yield (
                    place,
                    Use(
                        "reads",
                        path,
                        location,
                        doubt=doubt or ("it reads a key that is not known" if unknown else None),
                    ),
                    step,
                )
            return
        kind = self._kind_of(found, named)
        if kind == "changes" and keyed and not named and place.placing is not None and event.kind != "changes":
            doubt = doubt or UNKNOWN_KEY
        stored = event.stored.args[0] if event.stored is not None and event.stored.op == "const" else OPAQUE
        literal = stored if kind == "replaces" and type(stored) in (str, int, bool, type(None)) else OPAQUE
        if event.kind == "counts" and kind != "adds":
            yield place, Use("reads", path, location, doubt=event.doubt), False
        doubt = event.doubt if event.kind == "counts" else doubt
        yield place, Use(kind, path, location, always and kind == "replaces", literal, doubt), False

    def _also_changes_the_value(self, event: Event) -> bool:
        return any(use.aspect == "value" for use in self._uses.of(event))

    def _kind_of(self, found: effects.Use, named: bool) -> Kind:
        event, obj = found.event, found.event.obj
        if event.kind == "appends":
            return "appends"
        if event.kind == "counts":
            return "adds" if event.held else "changes"
        if event.kind == "adds" and (is_set(obj) or found.kind == "adds"):
            return "adds"
        return "replaces" if event.kind == "sets" and (named or obj.kind == "variable") else "changes"
