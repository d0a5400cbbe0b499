"""What every proposer returns."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lockstep_smt.flow.scopes import Scope
from lockstep_smt.model.patches import Change


@dataclass(frozen=True)
class Proposal:
    """`contents` gives the new content of each file that changes, or raises Unpatchable."""

    change: Change
    scope: Scope
    contents: Callable[[], dict[Path, bytes]]
