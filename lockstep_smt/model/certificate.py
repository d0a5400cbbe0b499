"""What a team wants to know about a graph besides its verdict."""

from collections.abc import Mapping
from dataclasses import dataclass

from lockstep_smt.model.graph import Ordering


@dataclass(frozen=True)
class LockedGroup:
    """Races that resolve together, and so count once. It has at least `states` outcomes."""

    channels: tuple[str, ...]
    agents: tuple[str, ...]
    states: int
    exact: bool


@dataclass(frozen=True)
class Risk:
    """There are at least `reachable_states` end states, and at most `at_most` if that is known. `bits` is the log2."""

    reachable_states: int
    at_most: int | None
    bits: float
    groups: tuple[LockedGroup, ...] = ()
    why_inexact: str | None = None

    @property
    def exact(self) -> bool:
        return self.at_most == self.reachable_states


@dataclass(frozen=True)
class Performance:
    """The most parallel schedule. `speedup` is the total cost over the critical path's."""

    waves: tuple[tuple[str, ...], ...]
    critical_path: tuple[str, ...]
    critical_path_cost: float
    speedup: float


@dataclass(frozen=True)
class Safety:
    """(agent, channel) pairs whose write, if merged twice, was shown to change the result or could not be decided."""

    retry_unsafe: tuple[Ordering, ...]
    retry_unknown: tuple[Ordering, ...]
    retry_safe: tuple[str, ...]
    note: str | None = None


@dataclass(frozen=True)
class RoutePath:
    """One choice of routes. `racing` names the channels of the findings whose agents meet on it."""

    routes: Mapping[str, str]
    agents: tuple[str, ...]
    racing: tuple[str, ...]
    risk: Risk
    performance: Performance


@dataclass(frozen=True)
class Stamp:
    """What a certificate is about: the hash of the target's file, and of the graph that was read from it."""

    input_sha256: str | None
    model_sha256: str | None
    version: str
    solver: str
    assumptions: tuple[str, ...]


@dataclass(frozen=True)
class Certificate:
    """`risk` and `performance` are the worst over `paths`. Unless `all_paths`, there are more than those listed."""

    iterates: bool
    risk: Risk | None
    performance: Performance | None
    performance_after_fix: Performance | None
    safety: Safety
    paths: tuple[RoutePath, ...] = ()
    all_paths: bool = True
    provenance: Stamp | None = None


@dataclass(frozen=True)
class Obligation:
    """A query that a result rests on: `script` is complete SMT-LIB 2, and `status` is "sat" or "unsat"."""

    question: str
    status: str
    script: str
    # What it supports, such as the verdict or a law.
    claim: str = ""
