"""Declare a graph in Python, agent by agent."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

from lockstep_smt.execution.plan import Plan, analyze
from lockstep_smt.model.results import Objective
from lockstep_smt.support.errors import InputError


class BadDeclaration(InputError, ValueError):
    """Also a ValueError, which is what programs written for lockstep-agents catch."""


class Orchestrator:
    """The methods take what a spec takes, and return the builder so that they chain."""

    def __init__(self, name: str = "", *, dependencies: str = "derived") -> None:
        self._settings = {"name": name, "dependencies": dependencies}
        self._agents: dict[str, dict[str, Any]] = {}
        self._channels: dict[str, dict[str, Any]] = {}

    def agent(
        self,
        name: str,
        reads: Iterable[str] = (),
        writes: Mapping[str, Any] | Iterable[Any] | None = None,
        after: Iterable[str] = (),
        *,
        routes: Mapping[str, Iterable[str]] | None = None,
        cost: float = 1,
    ) -> Self:
        """`writes` maps channels to literals, or lists channels whose values depend on what was read."""
        if name in self._agents:
            raise BadDeclaration(f"duplicate agent {name!r}")
        self._agents[name] = {
            "name": name,
            "reads": _listed(reads),
            "writes": dict(writes) if isinstance(writes, Mapping) else _listed(writes),
            "after": _listed(after),
            "routes": {label: _listed(targets) for label, targets in (routes or {}).items()},
            "cost": cost,
        }
        return self

    def channel(self, name: str, reducer: str = "last", **settings: Any) -> Self:
        """`settings` are `type` and `initial`."""
        if name in self._channels:
            raise BadDeclaration(f"duplicate channel {name!r}")
        self._channels[name] = {"reducer": reducer, **settings}
        return self

    def spec(self) -> dict[str, Any]:
        return {**self._settings, "channels": dict(self._channels), "agents": list(self._agents.values())}

    def analyze(self, *, objective: Objective = "orderings", timeout: float | None = None) -> Plan:
        return analyze(self.spec(), objective=objective, timeout=timeout)


def _listed(names: Iterable[Any] | None) -> list[Any]:
    """One name is not a list of letters, and a set gets an order so that reports repeat."""
    if isinstance(names, set | frozenset):
        return sorted(names, key=str)
    return [names] if isinstance(names, str) else list(names or ())
