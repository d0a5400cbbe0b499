"""What running a graph's real nodes under chosen schedules showed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from lockstep_smt.model.results import Finding

ExploredVerdict = Literal["divergent", "no-difference-found", "unknown"]
DEFAULT_RUNS = 100


@dataclass(frozen=True)
class Request:
    """How to call the graph. `resume` answers its interrupts in turn, and `ignore` has keys and file patterns."""

    input: Any
    config: Mapping[str, Any] = field(default_factory=dict)
    context: Any = None
    resume: tuple[Any, ...] = ()
    ignore: tuple[str, ...] = ()


class Switch(NamedTuple):
    """At choice `number` made after `strand` ran, `to` runs. A strand is a thread, a job or an asyncio task."""

    strand: int
    number: int
    to: int


class Merge(NamedTuple):
    """Step `number` of these tasks merges its writes in this order."""

    names: tuple[str, ...]
    number: int
    order: tuple[int, ...]


@dataclass(frozen=True)
class Script:
    """A schedule, as its departures from the plain one."""

    switches: tuple[Switch, ...] = ()
    merges: tuple[Merge, ...] = ()

    def __len__(self) -> int:
        return len(self.switches) + len(self.merges)


class Event(NamedTuple):
    """A line of the user's that `who` ran, or with no `file`, what LangGraph did."""

    who: str
    text: str
    file: str = ""
    line: int = 0


@dataclass(frozen=True)
class Trial:
    """One run. `parts` has each part of its result as text, and `has_choices` says that another run could differ."""

    script: Script
    parts: Mapping[str, str]
    timeline: tuple[Event, ...]
    collided: bool = False
    has_choices: bool = False

    def differences(self, other: "Trial") -> list[str]:
        return [name for name in {**self.parts, **other.parts} if self.parts.get(name) != other.parts.get(name)]


@dataclass(frozen=True)
class Exploration:
    """`runs` counts the schedules that were tried, and `found_at` is the first of them that differed.

    `pair` has two runs that differ, which for `unknown` are of one schedule. `answers` has the models' answers.
    """

    verdict: ExploredVerdict
    runs: int
    seed: int
    request: Request
    pair: tuple[Trial, Trial] | None = None
    found_at: int | None = None
    reason: str | None = None
    confirmed: tuple[Finding, ...] = ()
    not_seen: tuple[Finding, ...] = ()
    answers: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @property
    def exit_status(self) -> int:
        return {"no-difference-found": 0, "divergent": 1, "unknown": 3}[self.verdict]


def parting(one: Trial, other: Trial) -> tuple[tuple[Event, ...], tuple[Event, ...]]:
    """The timelines without the start and the end that they share."""
    a, b = one.timeline, other.timeline
    start = next((n for n, pair in enumerate(zip(a, b, strict=False)) if pair[0] != pair[1]), min(len(a), len(b)))
    a, b = a[start:], b[start:]
    ends = enumerate(zip(reversed(a), reversed(b), strict=False))
    end = next((n for n, pair in ends if pair[0] != pair[1]), min(len(a), len(b)))
    return a[: len(a) - end], b[: len(b) - end]
