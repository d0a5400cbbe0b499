"""`lockstep-smt explain`."""

from typing import Annotated

import typer

from lockstep_smt.cli import streams


def explain(
    code: Annotated[str | None, typer.Argument(metavar="[CODE]", help="A code such as LS101, or its kind.")] = None,
) -> int:
    """Explain a rule, with a failing and a fixed example. With no code, list the rules."""
    from lockstep_smt.report import explanations

    streams.write(explanations.index() if code is None else explanations.explain(code))
    return 0
