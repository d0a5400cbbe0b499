"""What goes with a graph that was read from a framework other than LangGraph."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lockstep_smt.model.conditions import Doubt
    from lockstep_smt.model.graph import Graph, Location
    from lockstep_smt.model.results import Finding

# Ends the name of the channel that holds what commuting changes add to a key.
ADDED = " (added)"


@dataclass(frozen=True)
class Widening:
    """A framework's graph has only what was seen, so it can refute. This `graph` adds all that may happen, to prove.

    `doubts` and `sites` are keyed by agent and channel: why it has more there, and where the use is in the
    source. `repeats` are the agents that stand for a second run of another. `advice` says how to order agents.
    `originals` gives the name in the source of each agent that was numbered to tell it from a namesake.
    """

    framework: str
    graph: Graph
    doubts: Mapping[tuple[str, str], Doubt]
    sites: Mapping[tuple[str, str], tuple[Location, str]]
    repeats: frozenset[str]
    warnings: tuple[Finding, ...]
    advice: str
    iterates: bool
    originals: Mapping[str, str]
