"""Users' code iterates over sets of strings, whose order changes from run to run unless the hash seed is fixed."""

import contextlib
import os
import sys

_OUR_PROGRAMS = (f"{os.sep}lockstep-smt", f"lockstep_smt{os.sep}__main__.py")


def restart_with_fixed_seed() -> None:
    """The seed is read when Python starts. A program that merely calls `main` is never restarted."""
    if os.name == "posix" and os.environ.get("PYTHONHASHSEED") != "0" and sys.argv[0].endswith(_OUR_PROGRAMS):
        with contextlib.suppress(OSError):
            os.execve(sys.executable, [sys.executable, *sys.orig_argv[1:]], os.environ | {"PYTHONHASHSEED": "0"})
