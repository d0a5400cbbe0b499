"""Properties that a user states of a graph, besides confluence."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from lockstep_smt.support.wording import listed, quoted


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


def kind_of(requirement: Requirement) -> str:
    """Its key in a spec, and the kind of the finding that refutes it."""
    return type(requirement).__name__.lower()


def statement_of(requirement: Requirement) -> str:
    match requirement:
        case Gate(agent, after, route):
            opened = "has run" if route is None else f"has taken the route {quoted(route)}"
            return f"{quoted(agent)} runs only after {quoted(after)} {opened}"
        case Provenance(untrusted, sinks, promoters):
            how = f"only through {listed(promoters)}" if promoters else "on no path"
            return f"data from {listed(untrusted)} reaches {listed(sinks)} {how}"
        case Retention(channel):
            return f"no write to {quoted(channel)} is lost"
    return "every loop has a budget" + (
        f", and recursion_limit {requirement.recursion_limit} suffices" if requirement.recursion_limit else ""
    )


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
