"""Explore each labelled program of a folder, replay each failure, and try two plain ways to show the same race."""

import asyncio
import contextlib
import copy
import json
import os
import random
import runpy
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lockstep_smt.operations.exploring import explore, replay_failure
from lockstep_smt.replay.schedules.outcomes import folder_contents, plain, store_contents
from lockstep_smt.stored.exploration import write_failure
from lockstep_smt.support.processes import isolated

LONGEST_SLEEP = 0.002


def invoked(file: Path, given: Any, sleeps: bool) -> Any:
    """One ordinary run from a fresh module. With `sleeps`, each of the program's lines may first sleep."""

    def trace(frame: Any, event: str, _: Any) -> Any:
        if frame.f_code.co_filename != str(file):
            return None
        if event == "line" and draws.random() < 0.5:
            time.sleep(draws.random() * LONGEST_SLEEP)
        return trace

    draws, config = random.Random(), {"configurable": {"thread_id": "1"}}
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        graph = runpy.run_path(str(file))["graph"]
        threading.settrace(trace if sleeps else None)
        try:
            try:
                value = graph.invoke(copy.deepcopy(given), config, context={})
            except TypeError:
                value = asyncio.run(graph.ainvoke(copy.deepcopy(given), config, context={}))
        except Exception as error:
            value = type(error).__name__
        return plain([value, store_contents(graph.store), folder_contents(Path.cwd())], Path.cwd())


def first_difference(file: Path, given: Any, sleeps: bool, runs: int) -> Iterator[int | None]:
    first = invoked(file, given, sleeps)
    yield (
        1
        if first[0] == "InvalidUpdateError"
        else next((n for n in range(2, runs + 1) if invoked(file, given, sleeps) != first), None)
    )


def main(folder: Path, runs: int, replays: int) -> None:
    warnings.simplefilter("ignore")
    rows = {}
    for name, label in json.loads((folder / "labels.json").read_text()).items():
        file, given = folder / f"{name}.py", json.loads(json.dumps(label["input"]).replace("@TMP", "."))
        found = explore(f"{file}:graph", given, runs=runs, context={})
        row: dict[str, Any] = {"explore": found.found_at, "verdict": found.verdict}
        if found.verdict == "divergent":
            write_failure(found, f"{file}:graph", "failure.json")
            row["replayed"] = sum(replay_failure("failure.json")[1] is None for _ in range(replays))
            os.remove("failure.json")
        for method in ("repetition", "sleeps") if label["verdict"] == "divergent" else ():
            [row[method]] = isolated(lambda: first_difference(file, given, method == "sleeps", runs), None, quiet=True)  # noqa: B023
        rows[name] = row
        print(name, row, file=sys.stderr, flush=True)
    print(json.dumps(rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
