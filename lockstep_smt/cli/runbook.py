"""`lockstep-smt runbook`."""

from lockstep_smt.cli import streams
from lockstep_smt.cli.options import OneTarget, StubMissing, Timeout


def runbook(
    target: OneTarget = None,
    timeout: Timeout = None,
    stub_missing: StubMissing = False,
) -> int:
    """Print the waves of agents that can run together, for each route.

    Exit status: that of `prove --strict`.
    """
    from lockstep_smt import api
    from lockstep_smt.cli.policy import only_target
    from lockstep_smt.report.terminal import runbook_view

    target = only_target() if target is None else target
    with streams.prints_to_stderr():
        result = api.prove(target, timeout=timeout, stub_missing=stub_missing, certificate=True)
    streams.write_lines(runbook_view.render(target, result))
    return result.exit_status
