"""`lockstep-smt export`."""

from typing import Annotated

import typer

from lockstep_smt.cli import streams
from lockstep_smt.cli.options import StubMissing


def export(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="file.py:graph or module:graph.")],
    stub_missing: StubMissing = False,
) -> int:
    """Print the spec that is inferred from a LangGraph graph.

    Paths in it start at the current folder. Exit status: 0 printed, 2 bad input, 3 nothing could be inferred.
    """
    from lockstep_smt import api

    with streams.prints_to_stderr():
        spec = api.export(target, stub_missing=stub_missing)
    streams.write_json(spec)
    return 0
