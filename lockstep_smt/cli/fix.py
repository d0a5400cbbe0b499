"""`lockstep-smt fix`."""

from typing import Annotated

import typer

from lockstep_smt.cli import streams
from lockstep_smt.cli.options import Goal, GoalOption, OneTarget, StubMissing, Timeout


def fix(
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Where to write the repaired spec or the patch.")
    ],
    target: OneTarget = None,
    objective: GoalOption = Goal.ORDERINGS,
    timeout: Timeout = None,
    stub_missing: StubMissing = False,
) -> int:
    """Add the fewest orderings that make a graph confluent.

    The repaired graph is proved before it is written. A Python target gets a patch for `git apply`, which may
    also change a reducer or a node. Races that it leaves are listed.

    Exit status: 0 written, 1 no repair to offer, 2 bad input.
    """
    from lockstep_smt import api
    from lockstep_smt.cli.policy import only_target
    from lockstep_smt.report.terminal import fix_view

    target = only_target() if target is None else target
    with streams.prints_to_stderr():
        result = api.write_fix(
            target, output, objective=objective.objective, timeout=timeout, stub_missing=stub_missing
        )
    streams.write_lines(fix_view.render(target, result, output))
    if result.patch is not None:
        return 0 if result.patch.changes else 1
    return 1 if result.fix is None or result.fix.unwritten else 0
