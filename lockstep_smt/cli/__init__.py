"""The `lockstep-smt` command. Commands import what is heavy when they run, so that `--help` starts at once."""

from collections.abc import Sequence

from lockstep_smt.cli import failures, streams


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    try:
        streams.prepare()
        from lockstep_smt.cli.app import command

        command().main(arguments, prog_name="lockstep-smt")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else failures.UNKNOWN
    except KeyboardInterrupt:
        return failures.INTERRUPTED
    except Exception as error:
        return failures.report(error).status
    return failures.UNKNOWN
