"""`lockstep-smt fix`."""

from typing import Annotated

import typer

from lockstep_smt.cli import streams
from lockstep_smt.cli.options import Goal, GoalOption, Timeout


def fix(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A spec in JSON, YAML or TOML, or - for stdin.")],
    output: Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to write the repaired spec.")],
    objective: GoalOption = Goal.ORDERINGS,
    timeout: Timeout = None,
) -> int:
    """Add the fewest orderings that make a graph confluent.

    The repaired graph is proved before it is written. Exit status: 0 written, 1 no repair to offer, 2 bad input.
    """
    from lockstep_smt import api
    from lockstep_smt.report import fix_view

    with streams.prints_to_stderr():
        result = api.write_fix(target, output, objective=objective.objective, timeout=timeout)
    streams.write_lines(fix_view.render(target, result, output))
    return 1 if result.fix is None else 0
