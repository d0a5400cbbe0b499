"""What every framework is read as: activities, their order, and their uses of one shared state."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from lockstep_smt.effects.assumptions import WIRING
from lockstep_smt.model.graph import Location
from lockstep_smt.model.results import Finding
from lockstep_smt.model.values import OPAQUE

Path = tuple[str, ...]
Link = tuple[Path, Path, bool]
# "adds" commutes with other "adds": a set gains items, a counter is stepped in one move, or a key gets its default.
Kind = Literal["reads", "replaces", "appends", "adds", "changes"]


@dataclass(frozen=True)
class Use:
    """`always` says that every run of the code does it. With a `doubt` it may not happen at all, or not at this key.

    `concurrent` says why it may happen at the same time as the code's own other uses, and `overlaps` that it can.
    """

    kind: Kind
    path: Path
    location: Location | None = None
    always: bool = False
    literal: Any = OPAQUE
    doubt: str | None = None
    concurrent: str | None = None
    overlaps: bool = False


@dataclass
class Activity:
    """`after` and `routes` mean what they do in a spec, and `waits` are orderings.

    It is `sure` if, when the model runs it, the real one runs exactly once. With a `doubt` it stands for something
    that may not happen at all. It `repeats` another if it is a second run of that one.
    """

    name: str
    uses: list[Use] = field(default_factory=list)
    location: Location | None = None
    after: tuple[str, ...] = ()
    waits: tuple[str, ...] = ()
    routes: dict[str, tuple[str, ...]] = field(default_factory=dict)
    sure: bool = True
    doubt: str | None = None
    repeats: bool = False


@dataclass
class Outline:
    """The activities of different `scopes` are checked apart. `links` pair the paths that may hold one object."""

    framework: str
    advice: str
    wiring: str = WIRING
    assumptions: list[str] = field(default_factory=list)
    scopes: list[list[Activity]] = field(default_factory=list)
    links: set[Link] = field(default_factory=set)
    warnings: list[Finding] = field(default_factory=list)
    iterates: bool = False
    originals: dict[str, str] = field(default_factory=dict)

    def unique(self, name: str) -> str:
        candidates = (name if number == 1 else f"{name} #{number}" for number in range(1, len(self.originals) + 2))
        chosen = next(each for each in candidates if each not in self.originals)
        self.originals[chosen] = self.originals.get(name, name)
        return chosen

    def twin(self, activity: Activity, doubt: str | None = None) -> Activity:
        """A second run, which starts nothing and which nothing waits for."""
        return replace(activity, name=self.unique(activity.name), routes={}, sure=False, doubt=doubt, repeats=True)


def anything(reason: str, location: Location | None = None) -> Use:
    return Use("changes", (), location, doubt=reason)


def overlapping(uses: Iterable[Use], reason: str, surely: bool = False) -> list[Use]:
    return [replace(use, concurrent=use.concurrent or reason, overlaps=use.overlaps or surely) for use in uses]


def sometimes(uses: Iterable[Use]) -> list[Use]:
    return [replace(use, always=False) for use in uses]


class Outside(str):
    """Begins a path that is no key of the state, so a use of the whole state leaves it alone."""


class Order(Outside):
    """Stands for the order of a dict's keys, which is not compared, and so matters only to a reader."""


# What may raise adds to this, and what would then be left half done reads it.
STOPPED = (Outside("whether the run has raised"),)


def cut_short(uses: Iterable[Use], doubt: str | None) -> list[Use]:
    """For changes that outlast a run which raises: whether they are made depends on when it does."""
    lasting = [use for use in uses if use.kind != "reads" and use.path != STOPPED and not is_output(use.path)]
    lasting = sorted((use for use in lasting if not use.path or not isinstance(use.path[0], Order)), key=_is_doubted)
    return [Use("reads", STOPPED, use.location, doubt=doubt or use.doubt) for use in lasting[:1]]


def _is_doubted(use: Use) -> bool:
    return use.doubt is not None


def output_of(name: str) -> Path:
    return (Outside(f"output of {name}"),)


def is_output(path: Path) -> bool:
    return bool(path) and path[0].startswith(("output of ", "input of "))


def overlap(one: Path, other: Path) -> bool:
    return one[: len(other)] == other[: len(one)]
