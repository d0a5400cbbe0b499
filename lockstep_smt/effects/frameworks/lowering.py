"""Turn an outline into the graph that refutes and the graph that proves.

The model runs each agent in one step, and real activities overlap. A proof still holds: the widened graph keeps a write
as it is only if it is the activity's one sure write to that key, and makes every other one depend on the old value.
Whatever reads anything also writes an output, so no read that could go two ways is overlooked.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from lockstep_smt.effects.frameworks.outline import (
    STOPPED,
    Activity,
    Link,
    Order,
    Outline,
    Outside,
    Path,
    Use,
    is_output,
    output_of,
    overlap,
)
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.graph import Agent, Channel, Graph, Location, Write
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.model.widened import ADDED, Widening
from lockstep_smt.support.wording import quoted

_VERBS = {"reads": "read", "replaces": "written", "appends": "appended to", "adds": "added to", "changes": "changed"}
_MAY_NOT_HAPPEN = "it may not write it, or may write it more than once"


def graph_of(seen: Outline, widened: Outline, name: str) -> Graph:
    wide = _Lowering(widened, cautious=True)
    proving = wide.graph(name)
    refuting = (narrow := _Lowering(seen, cautious=False)).graph(name)
    widening = Widening(
        seen.framework,
        proving,
        wide.doubts,
        {**wide.sites, **narrow.sites},
        frozenset(each.name for scope in seen.scopes for each in scope if each.repeats),
        tuple(finding for finding in seen.warnings if finding in widened.warnings or finding.kind == "runs-twice"),
        seen.advice,
        widened.iterates,
        widened.originals,
    )
    return replace(refuting, widening=widening)


def _starts_with(path: Path, cls: type) -> bool:
    return bool(path) and isinstance(path[0], cls)


def _name_of(path: Path) -> str:
    return ".".join(path) or "the state"


def _through_links(uses: Sequence[Use], links: set[Link]) -> Iterator[Use]:
    """A change inside an object also shows wherever else that object is held."""
    pairs = sorted((*pair, whole) for one, other, whole in links for pair in ((one, other), (other, one)))
    for use in (use for use in uses if use.kind != "reads" and use.path):
        reached = [use.path]
        for path in reached:
            for one, other, whole in pairs:
                inside = path[: len(one)] == one and (len(path) > len(one) or path != use.path)
                itself = overlap(path, one) and (use.kind == "changes" or (whole and use.kind != "replaces"))
                if (inside or itself) and other not in reached:
                    reached.append(other)
                    doubt = f"it changes {quoted(_name_of(use.path))}, whose objects may be shared"
                    yield Use("changes", other, use.location, doubt=doubt)


def _apart(outline: Outline, activity: Activity) -> Iterator[list[Activity]]:
    """An activity that may race with itself is also checked, apart from the rest, beside those of its uses."""
    if racing := [use for use in activity.uses if use.concurrent]:
        copies = (outline.twin(activity, racing[0].concurrent) for _ in range(2))
        yield [
            replace(copy, uses=uses, after=(), waits=())
            for copy, uses in zip(copies, (activity.uses, racing), strict=True)
        ]


def _at_once(outline: Outline, activity: Activity) -> Iterator[list[Activity]]:
    """The uses that are known to overlap, as two tasks."""
    if racing := [use for use in activity.uses if use.overlaps and not use.doubt]:
        names = (outline.unique(f"{which} task of {activity.name}") for which in ("one", "another"))
        yield [Activity(name, racing, activity.location) for name in names]


class _Lowering:
    def __init__(self, outline: Outline, cautious: bool) -> None:
        self._outline, self._cautious = outline, cautious
        self._scopes = [scope for scope in outline.scopes if scope]
        split = _apart if cautious else _at_once
        self._scopes += [pair for scope in self._scopes for each in scope for pair in split(outline, each)]
        self._activities = [each for scope in self._scopes for each in scope]
        self._stops = {use.kind for each in self._activities for use in each.uses if use.path == STOPPED}
        self._walked = {use.path for each in self._activities for use in each.uses if use.kind == "reads"}
        self._uses = {each.name: self._relevant(each) for each in self._activities}
        self._paths = sorted({use.path for uses in self._uses.values() for use in uses})
        # For each path, the uses that write it other than by "adds", and whether any adds to it or reads it.
        self._writes: dict[Path, list[Use]] = {path: [] for path in self._paths}
        self._added, self._read = set[Path](), set[Path]()
        for use in (use for uses in self._uses.values() for use in uses):
            if use.kind == "adds":
                self._added.add(use.path)
            elif use.kind == "reads":
                self._read.update(self._covered(use))
            else:
                for path in self._covered(use):
                    self._writes[path].append(use)
        self._channels: dict[str, Channel] = {}
        self.doubts: dict[tuple[str, str], Doubt] = {}
        self.sites: dict[tuple[str, str], tuple[Location, str]] = {}

    def _relevant(self, activity: Activity) -> list[Use]:
        uses = [use for use in activity.uses if use.path in self._walked or not _starts_with(use.path, Order)]
        uses = [use for use in uses if use.path != STOPPED or self._stops == {"adds", "reads"}]
        uses = [replace(use, kind="changes") if use.doubt and use.kind != "reads" else use for use in uses]
        if self._cautious:
            return [*uses, *_through_links(uses, self._outline.links)]
        return [use for use in uses if not use.doubt]

    def _covered(self, use: Use) -> list[Path]:
        """A use of an object is a use of each of its keys."""
        covered = [path for path in self._paths if path[: len(use.path)] == use.path]
        return (
            covered
            if use.path or use.doubt
            else [path for path in covered if not (_starts_with(path, Outside) or is_output(path))]
        )

    def _plain(self, path: Path) -> str:
        name, writes = _name_of(path), self._writes[path]
        if name not in self._channels:
            appended = bool(writes) and all(use.kind == "appends" and use.path == path for use in writes)
            listed = Channel(name, "append", types.ListOf(types.ANY), [])
            self._channels[name] = listed if appended else Channel(name)
        return name

    def _additions(self, path: Path) -> str:
        name = f"{_name_of(path)}{ADDED}"
        self._channels.setdefault(name, Channel(name, "union", types.SetOf(types.ANY), set()))
        return name

    def graph(self, name: str) -> Graph:
        agents = [self._agent(each) for each in self._activities]
        if len(self._scopes) > 1:
            routes = {scope[0].name: _roots(scope) for scope in self._scopes}
            agents.insert(0, Agent(self._outline.unique("start of the run"), routes=routes))
        return Graph(
            tuple(agents),
            self._channels,
            orderings=tuple((first, each.name) for each in self._activities for first in each.waits),
            name=name,
            dependencies="explicit",
            assumptions=tuple(dict.fromkeys(self._outline.assumptions)),
        )

    def _agent(self, activity: Activity) -> Agent:
        reads: dict[str, None] = {}
        writes: dict[str, Write] = {}
        by_path: dict[Path, list[Use]] = {}
        for use in self._uses[activity.name]:
            if use.kind == "adds":
                name = self._additions(use.path)
                writes[name] = Write(name, location=use.location)
                self._cite(activity, name, use)
            for path in [use.path] if use.kind == "adds" else self._covered(use):
                if use.kind not in ("reads", "adds"):
                    by_path.setdefault(path, []).append(use)
                seen = [self._plain(path)] if self._writes[path] and use.kind in ("reads", "adds") else []
                seen += [self._additions(path)] if path in self._added and use.kind == "reads" else []
                for name in seen:
                    reads[name] = None
                    self._cite(activity, name, use)
        for path, uses in by_path.items():
            write, needs_old = self._write(activity, path, uses)
            writes[write.channel] = write
            reads |= {write.channel: None} if needs_old else {}
        own = output_of(activity.name)
        if reads or own in self._writes:
            self._writes.setdefault(own, [])
            name = self._plain(own)
            writes.setdefault(name, Write(name))
        return Agent(
            activity.name, tuple(reads), tuple(writes.values()), activity.after, activity.routes, 1, activity.location
        )

    def _write(self, activity: Activity, path: Path, uses: Sequence[Use]) -> tuple[Write, bool]:
        """With whether it depends on the old value."""
        name, first = self._plain(path), uses[0]
        for use in uses:
            self._cite(activity, name, use)
        if self._channels[name].builtin.appends:
            return Write(name, location=first.location), False
        if any(use.kind != "replaces" for use in uses):
            return Write(name, location=first.location), True
        literal = first.literal if _agree(uses) and first.path == path else OPAQUE
        sure = activity.sure and any(use.always for use in uses)
        harmless = literal is not OPAQUE and _agree(self._writes[path]) and path not in self._read
        if sure or harmless or not self._cautious:
            return Write(name, literal, first.location), False
        self.doubts.setdefault((activity.name, name), Doubt(0, _MAY_NOT_HAPPEN, first.location))
        return Write(name, location=first.location), True

    def _cite(self, activity: Activity, channel: str, use: Use) -> None:
        key = activity.name, channel
        if reason := use.doubt or activity.doubt:
            self.doubts.setdefault(key, Doubt(1, reason, use.location or activity.location))
        site = use.location or activity.location
        if site and (key not in self.sites or (use.kind != "reads" and self.sites[key][1].startswith("read"))):
            self.sites[key] = site, f"{_VERBS[use.kind]} by {quoted(activity.name)}"


def _agree(uses: Sequence[Use]) -> bool:
    return len({(use.kind, use.path, repr(use.literal)) for use in uses}) == 1


def _roots(scope: Sequence[Activity]) -> tuple[str, ...]:
    routed = {target for each in scope for targets in each.routes.values() for target in targets}
    return tuple(each.name for each in scope if not each.after and each.name not in routed)
