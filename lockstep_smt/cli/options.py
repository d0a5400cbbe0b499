"""Options that several commands share."""

import math
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from lockstep_smt.model.graph import SemanticsName
    from lockstep_smt.model.results import Objective


class Goal(StrEnum):
    ORDERINGS = "orderings"
    LATENCY = "latency"

    @property
    def objective(self) -> "Objective":
        return "latency" if self is Goal.LATENCY else "orderings"


class Model(StrEnum):
    INTERLEAVING = "interleaving"
    SUPERSTEP = "superstep"

    @property
    def semantics(self) -> "SemanticsName":
        return "superstep" if self is Model.SUPERSTEP else "interleaving"


class Threshold(StrEnum):
    RAISES = "raises"
    TIMING = "timing"
    MERGE_ORDER = "merge-order"
    WARNING = "warning"


def positive(seconds: float | None) -> float | None:
    if seconds is not None and not (math.isfinite(seconds) and seconds > 0):
        raise typer.BadParameter("give a number of seconds greater than 0")
    return seconds


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else, on stdout.")]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", callback=positive, help="A budget per target; past it the verdict is unknown."),
]
StubMissing = Annotated[
    bool,
    typer.Option("--stub-missing", help="Stand in for a Python target's uninstalled packages and missing keys."),
]
GoalOption = Annotated[
    Goal, typer.Option("--objective", help="What a fix minimises first: added orderings, or the critical path.")
]
OneTarget = Annotated[
    str | None,
    typer.Argument(
        metavar="[TARGET]",
        help="A spec (JSON, YAML, TOML, or - for stdin), or a graph such as agent.py:graph. By default, the project's.",
    ),
]
