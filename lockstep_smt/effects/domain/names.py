"""Names for what happens at run time: sites, the objects made there, terms, and the sources of dependence.

Each is interned as a number, so that comparing is fast and sets of them come in the same order on every run.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from typing import Any, Literal, NamedTuple

from lockstep_smt.model.graph import Location
from lockstep_smt.model.types import ANY, Type

SiteKind = Literal["step", "loop", "child", "task", "graph"]
# "young" is the latest object of its site, and "old" all those of earlier iterations. Both are in the task's own heap.
Age = Literal["young", "old", "shared"]
ObjKind = Literal["made", "live", "variable", "given", "wild", "named", "internal"]
_LARGEST_TERM = 60


class Site(int):
    """A point of execution inside another: a call, an allocation, a loop, a child task, a task or a graph's run."""

    parent: Site | None
    label: Hashable
    kind: SiteKind
    line: int
    around: frozenset[Site]
    loops: tuple[Site, ...]

    def within(self, other: Site) -> bool:
        return other in self.around


class Obj(int):
    """An abstract object.

    "made": allocated at `site`, with `cls`. "live": the loaded object `real`. "variable": a global, a class attribute
    or a closure's cell. "given": data of `type` that comes from outside, as a tree of `children`. "wild": what code
    that is not understood returned. "named": a library's object known only by its `path`, or a Store or the files.
    "internal": a place of the analysis' own.
    """

    kind: ObjKind
    age: Age = "shared"
    site: Site | None = None
    cls: Any = None
    real: Any = None
    name: str = ""
    path: str = ""
    type: Type = ANY
    parent: Obj | None = None
    key: Hashable = None
    # The object that this is a copy of, at any remove.
    origin: Obj | None = None
    children: dict[tuple[Hashable, Type], Obj]


def site_of(obj: Obj) -> Site:
    """Where an object of a task's own heap was made."""
    assert obj.site is not None
    return obj.site


class Term(int):
    """An expression for a value. Two values with one term are equal, within one task.

    The leaves are ("state", graph, channel); ("each", loop, role) for the item of this iteration and ("past", ...)
    for that of an earlier one; and ("answer", site, request) for what a service said, where the request may be None.
    """

    op: str
    args: tuple[Any, ...]
    leaves: frozenset[Term]
    size: int


class Source(NamedTuple):
    """What a value can depend on.

    "state": a channel's snapshot, with the facet "value", "order", "nested" or "ties". "read": a read of a shared
    object that some task changes, with the facet "value", "has", "probe", "size" or "order". "timing": the order in
    which child tasks end. "each": a loop's item. "varies": the clock or chance. "origin": for the audit.
    """

    kind: Literal["state", "read", "timing", "each", "varies", "origin"]
    subject: Any = None
    key: Hashable = None
    facet: str = "value"
    line: int = 0


def bits(mask: int) -> Iterator[int]:
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Names:
    """A `line` is a number for a Location, with 0 for none. A set of sources is a mask of their numbers."""

    def __init__(self) -> None:
        self.locations: list[Location | None] = [None]
        self.sources: list[Source] = []
        self.objects: list[Obj] = []
        # The sources of each kind and facet, as masks.
        self.masks: dict[tuple[str, str], int] = {}
        self._lines: dict[Location | None, int] = {None: 0}
        self._sources: dict[Source, int] = {}
        self._sites: dict[Hashable, Site] = {}
        self._objects: dict[Hashable, Obj] = {}
        self._terms: dict[Hashable, Term] = {}

    def line(self, location: Location | None) -> int:
        if location not in self._lines:
            self._lines[location] = len(self.locations)
            self.locations.append(location)
        return self._lines[location]

    def source(self, source: Source) -> int:
        if source not in self._sources:
            bit = self._sources[source] = 1 << len(self.sources)
            self.sources.append(source)
            self.masks[source.kind, source.facet] = self.mask(source.kind, source.facet) | bit
        return self._sources[source]

    def mask(self, kind: str, facet: str = "value") -> int:
        return self.masks.get((kind, facet), 0)

    def sources_in(self, mask: int) -> list[Source]:
        return [self.sources[number] for number in bits(mask)]

    def site(self, parent: Site | None, label: Hashable, kind: SiteKind = "step", line: int = 0) -> Site:
        if (site := self._sites.get(key := (parent, label, kind))) is None:
            site = self._sites[key] = Site(len(self._sites) + 1)
            site.parent, site.label, site.kind, site.line = parent, label, kind, line
            site.around = (parent.around if parent else frozenset()) | {site}
            site.loops = (parent.loops if parent and kind != "task" else ()) + (site,) * (kind == "loop")
        return site

    def moved(self, site: Site, old: Site, new: Site) -> Site:
        """The site that is to `new` as this one is to `old`."""
        if site == old:
            return new
        assert site.parent is not None
        return self.site(self.moved(site.parent, old, new), site.label, site.kind, site.line)

    def obj(self, identity: Hashable, kind: ObjKind, **details: Any) -> Obj:
        if (obj := self._objects.get(identity)) is None:
            obj = self._objects[identity] = Obj(len(self.objects) + 1)
            vars(obj).update(details, kind=kind, children={})
            self.objects.append(obj)
        return obj

    def made(self, site: Site, cls: Any, real: Any = None, age: Age = "young") -> Obj:
        """`real` is a function's code, or whatever else is fixed about the object."""
        return self.obj((site, id(cls), id(real), age), "made", site=site, cls=cls, real=real, age=age)

    def aged(self, obj: Obj, age: Age) -> Obj:
        assert obj.site is not None
        return obj if obj.age == age else self.made(obj.site, obj.cls, obj.real, age)

    def term(self, op: str, *args: Any) -> Term | None:
        """Arguments are terms, or plain values. None if the term would be too large."""
        key = (op, args, tuple(map(type, args)))
        if (term := self._terms.get(key)) is None:
            parts = [part for part in args if type(part) is Term]
            if (size := 1 + sum(part.size for part in parts)) > _LARGEST_TERM:
                return None
            term = self._terms[key] = Term(len(self._terms) + 1)
            term.op, term.args, term.size = op, args, size
            own = [term] if op in ("state", "each", "past", "answer") else []
            term.leaves = frozenset(own).union(*(part.leaves for part in parts))
        return term
