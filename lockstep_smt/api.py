"""The operations that the command line and the public Python API share."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from lockstep_smt.load.spec import spec_schema
    from lockstep_smt.operations.exploring import explore
    from lockstep_smt.operations.files import replay, write_counterexample, write_fix
    from lockstep_smt.operations.proving import export, prove

__all__ = ["explore", "export", "prove", "replay", "spec_schema", "write_counterexample", "write_fix"]

# Names load on first use, so that checking a reducer does not pay for reading graphs.
_HOMES = {
    **dict.fromkeys(["replay", "write_counterexample", "write_fix"], "operations.files"),
    **dict.fromkeys(["export", "prove"], "operations.proving"),
    "explore": "operations.exploring",
    "spec_schema": "load.spec",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"lockstep_smt.{_HOMES[name]}"), name)
