"""Properties that a user states of a graph, besides confluence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Gate:
    """`agent` never runs unless `after` has run before it, and has taken `route` if that is given.

    A route is a label of `after`, or the name of a node that it leads to.
    """

    agent: str
    after: str
    route: str | None = None


@dataclass(frozen=True)
class Provenance:
    """Data from the `untrusted` reaches a sink only through a promoter. Only promoters must be agents."""

    untrusted: tuple[str, ...]
    sinks: tuple[str, ...]
    promoters: tuple[str, ...] = ()


@dataclass(frozen=True)
class Retention:
    """No write to the channel is ever lost."""

    channel: str


@dataclass(frozen=True)
class Termination:
    """Every loop passes an agent with a budget, which is the most times that the user says it runs."""

    budgets: Mapping[str, int] = field(default_factory=dict)
    recursion_limit: int | None = None


Requirement = Gate | Provenance | Retention | Termination


@dataclass(frozen=True)
class Checked:
    """For termination, `visits` and `steps` are the worst case, or upper bounds on it unless `exact`."""

    requirement: Requirement
    status: Literal["proved", "refuted", "unknown"]
    statement: str
    visits: Mapping[str, int] = field(default_factory=dict)
    steps: int | None = None
    exact: bool = True

    @property
    def recursion_limit(self) -> int | None:
        """LangGraph lets a run of N - 1 steps finish under a limit of N."""
        return None if self.steps is None else self.steps + 1
