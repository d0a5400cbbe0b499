"""The operations that the command line and the public Python API share."""

from lockstep_smt.api.files import replay, write_counterexample, write_fix
from lockstep_smt.api.proving import export, prove
from lockstep_smt.frontends.spec import spec_schema

__all__ = ["export", "prove", "replay", "spec_schema", "write_counterexample", "write_fix"]
