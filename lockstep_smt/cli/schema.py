"""`lockstep-smt schema`."""

from typing import Annotated

import typer

from lockstep_smt.cli import streams


def schema(
    result: Annotated[bool, typer.Option("--result", help="Describe the output of `prove --json` instead.")] = False,
) -> int:
    """Print the JSON Schema of a spec, or of a result."""
    from lockstep_smt import api
    from lockstep_smt.report.json.result_schema import result_schema

    streams.write_json(result_schema() if result else api.spec_schema())
    return 0
