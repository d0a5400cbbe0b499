"""What became of one target."""

from dataclasses import dataclass

from lockstep_smt.model.results import Result


@dataclass(frozen=True)
class Outcome:
    """`target` is as the user typed it, and has a `result` or an `error`. `exported` is its counterexample's file."""

    target: str
    result: Result | None = None
    error: str | None = None
    exported: str | None = None
