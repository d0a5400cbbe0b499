"""The code-safety lint: state or model output that reaches `eval`, `exec`, a shell or SQL. It proves nothing."""

from lockstep_smt.checks.audit.paths import audit

__all__ = ["audit"]
