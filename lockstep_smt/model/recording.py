"""A counterexample as it is stored, and what running it again showed."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model.graph import Graph
from lockstep_smt.model.requirements import Requirement
from lockstep_smt.model.results import Counterexample, Step


@dataclass(frozen=True)
class Origin:
    """The target that a counterexample is about."""

    reference: str
    stub_missing: bool = False


@dataclass(frozen=True)
class RecordedRun:
    """What a file claims about one run. `routes` and `end_state` are in their JSON form. Supersteps have `tasks`."""

    schedule: tuple[str, ...]
    routes: Mapping[str, Any]
    end_state: Mapping[str, Any]
    finished: bool = True
    tasks: tuple[Step, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class Recording:
    """`behaviour` says what each agent does on given reads; both interleaved runs look their steps up in it.

    The values of the `inexact` channels have text in place of objects that could not be rebuilt.
    """

    graph: Graph
    inputs: Mapping[str, Any]
    behaviour: tuple[Step, ...]
    runs: tuple[RecordedRun, RecordedRun]
    inexact: frozenset[str] = frozenset()
    requirement: Requirement | None = None


@dataclass(frozen=True)
class Replay:
    """`rerun` has the two runs if both could be run. `problem` says why they do not reproduce the divergence."""

    rerun: Counterexample | None
    problem: str | None = None
    # For a run that is about a requirement, how it breaks it.
    violation: str | None = None

    @property
    def reproduced(self) -> bool:
        return self.problem is None
