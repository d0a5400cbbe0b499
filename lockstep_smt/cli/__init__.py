"""The `lockstep-smt` command. Commands import what is heavy when they run, so that `--help` starts at once."""

import gc
import signal
import sys
from collections.abc import Sequence

from lockstep_smt.cli import failures, hash_seed, streams
from lockstep_smt.support.limits import interrupt

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_RUNNING_CODE = [[name] for name in ("prove", "explore", "replay", "fix", "reducer", "export", "runbook")]


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    try:
        if arguments is None and sys.argv[1:2] in _RUNNING_CODE and "--help" not in sys.argv:
            hash_seed.restart_with_fixed_seed()
        if arguments is None:
            signal.signal(signal.SIGINT, interrupt)
            # A proof builds millions of objects that all live to its end, so frequent collections only cost time.
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        streams.prepare()
        from lockstep_smt.cli.app import command

        command().main(arguments, prog_name="lockstep-smt")
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else failures.UNKNOWN
    except KeyboardInterrupt:
        return failures.INTERRUPTED
    except Exception as error:
        return failures.report(error).status
    finally:
        if arguments is None:
            # Python's last collection would walk every object that was imported, only to exit.
            gc.freeze()
    return failures.UNKNOWN
