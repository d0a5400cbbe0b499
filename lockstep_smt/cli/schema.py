"""`lockstep-smt schema`."""

from lockstep_smt.cli import streams


def schema() -> int:
    """Print the JSON Schema of a spec."""
    from lockstep_smt import api

    streams.write_json(api.spec_schema())
    return 0
