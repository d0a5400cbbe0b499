"""Run CrossHair's command on a clock of CPU time, so that a busy machine does not shrink its budget."""

import runpy
import time

if __name__ == "__main__":
    time.monotonic = time.process_time
    runpy.run_module("crosshair", run_name="__main__")
