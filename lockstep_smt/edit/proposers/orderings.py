"""Order the racing nodes, by rewiring their edges."""

from collections.abc import Sequence

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_edges import patched_sources
from lockstep_smt.flow.scopes import Scope
from lockstep_smt.model.patches import Change
from lockstep_smt.model.results import Fix


def propose(scope: Scope, fix: Fix, files: Sequence[str]) -> Proposal:
    """`files` are those that may call a helper which adds edges."""
    summary = ", ".join(f"{first} before {second}" for first, second in fix.orderings)
    meaning = "a delayed node sees the earlier one's writes, and on a plain key the later write wins"
    change = Change("orderings", summary, meaning, scope.within, fix)
    return Proposal(change, scope, lambda: patched_sources(scope.graph, fix.removed, fix.added, files))
