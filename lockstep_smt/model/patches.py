"""Changes to a program's source, and what each costs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from lockstep_smt.model.results import Finding, Fix


@dataclass(frozen=True)
class Change:
    """`meaning` is how the program behaves differently. Only a `fix`, which orders nodes, costs parallelism.

    `within` names the nodes, outermost first, whose inner graph it changes.
    """

    kind: Literal["changed keys", "orderings", "tie-break", "copy", "reducer"]
    summary: str
    meaning: str
    within: tuple[str, ...] = ()
    fix: "Fix | None" = None


@dataclass(frozen=True)
class Patch:
    """With the `changes`, the source was proved to have no races but those `left` and those `accepted`.

    With no changes, nothing was written. Each of the `alternatives` was proved to remove a race that a change removes.
    `refused` has the changes that were considered for what is left, with why they were not made.
    """

    changes: tuple[Change, ...] = ()
    alternatives: tuple[Change, ...] = ()
    refused: tuple[tuple[Change, str], ...] = ()
    left: "tuple[Finding, ...]" = ()
    accepted: "tuple[Finding, ...]" = ()
