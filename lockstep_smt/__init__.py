"""Prove that a multi-agent graph gives one result under every schedule."""

import importlib
from typing import TYPE_CHECKING, Any

from lockstep_smt.version import __version__

if TYPE_CHECKING:
    from lockstep_smt.api import prove
    from lockstep_smt.declarations import declare
    from lockstep_smt.execution.builder import Orchestrator
    from lockstep_smt.execution.calls import BrokenDeclaration
    from lockstep_smt.execution.plan import Plan, analyze
    from lockstep_smt.execution.running import Execution, NotConfluent, execute, execute_async, runbook
    from lockstep_smt.load.spec import Spec
    from lockstep_smt.model.laws import Law, ReducerReport
    from lockstep_smt.model.results import Counterexample, Finding, Fix, Result
    from lockstep_smt.operations.reducers import prove_reducer
    from lockstep_smt.support.errors import InputError
    from lockstep_smt.testing import assert_confluent, assert_no_difference, assert_order_independent

__all__ = [
    "BrokenDeclaration",
    "Counterexample",
    "Execution",
    "Finding",
    "Fix",
    "InputError",
    "Law",
    "NotConfluent",
    "Orchestrator",
    "Plan",
    "ReducerReport",
    "Result",
    "Spec",
    "__version__",
    "analyze",
    "assert_confluent",
    "assert_no_difference",
    "assert_order_independent",
    "declare",
    "execute",
    "execute_async",
    "prove",
    "prove_reducer",
    "runbook",
]

# Names load on first use, so that `--help` and `lockstep_smt.reducers` do not pay for the prover.
_HOMES = {
    "api": ("prove",),
    "operations.reducers": ("prove_reducer",),
    "declarations": ("declare",),
    "execution.builder": ("Orchestrator",),
    "execution.calls": ("BrokenDeclaration",),
    "execution.plan": ("Plan", "analyze"),
    "execution.running": ("Execution", "NotConfluent", "execute", "execute_async", "runbook"),
    "model.laws": ("Law", "ReducerReport"),
    "load.spec": ("Spec",),
    "support.errors": ("InputError",),
    "model.results": ("Counterexample", "Finding", "Fix", "Result"),
    "testing": ("assert_confluent", "assert_no_difference", "assert_order_independent"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
