"""What a caller asks of one proof."""

from dataclasses import dataclass
from typing import Literal

from lockstep_smt.model.graph import SemanticsName
from lockstep_smt.model.results import Objective

# How much of a long program is read.
Effort = Literal["quick", "usual", "thorough"]


@dataclass(frozen=True)
class Options:
    """With no `objective` there is no search for a fix."""

    reduce: bool = True
    objective: Objective | None = "orderings"
    semantics: SemanticsName | None = None
    certificate: bool = False
    obligations: bool = False
    audit: bool = False
    thorough: bool = True
    faults: bool = False
