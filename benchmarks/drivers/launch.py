"""Run a command under a cap, and write its status and cost to a file: launch.py FILE CPU_SECONDS COMMAND...

A process inherits its parent's peak memory, so the parent has to be as small as this script.
"""

import os
import resource
import signal
import sys
import time

# A command that hangs without computing is stopped by the clock; a busy machine must not trigger that.
WALL_PER_CPU_SECOND = 30


def main() -> None:
    file, cap, *command = sys.argv[1:]
    started = time.monotonic()
    if (child := os.fork()) == 0:
        resource.setrlimit(resource.RLIMIT_CPU, (int(cap), int(cap)))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.alarm(int(cap) * WALL_PER_CPU_SECOND)
        os.execvp(command[0], command)
    _, status, usage = os.wait4(child, 0)
    wall, cpu = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    with open(file, "w") as out:
        print(os.waitstatus_to_exitcode(status), cpu, wall, megabytes, file=out)


if __name__ == "__main__":
    main()
