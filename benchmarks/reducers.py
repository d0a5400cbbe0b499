"""Time the reducer prover on the model-labelled set, and count what it decides.

Run from the repository's root: python -m benchmarks.reducers [--law LAW] [--stripped] [NAME...]
"""

import argparse
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from lockstep_smt.load.reducer_targets import reducer_targets
from lockstep_smt.model.laws import STATEMENTS, USUAL_LAWS
from lockstep_smt.operations.reducers import DEFAULT_TIMEOUT, check
from lockstep_smt.smt.solver import prepare_for_children
from tests.algebra.labelled import FOLDER, LABELS, STATUS, write_stripped


def measure(folder: Path, names: list[str], laws: list[str]) -> int:
    """Returns the number of statuses that contradict a label. Imports are not timed."""
    prepare_for_children()
    seconds = []
    counts: dict[str, Counter[str]] = {law: Counter() for law in laws}
    for name in names:
        [target] = reducer_targets(name, folder)
        started = time.perf_counter()
        report = check(target, None, laws, DEFAULT_TIMEOUT)
        seconds.append(time.perf_counter() - started)
        print(f"{seconds[-1]:6.2f} s  {name:44}", *(f"{report.laws[law].status:14}" for law in laws), flush=True)
        for law in laws:
            status = report.laws[law].status
            wanted = STATUS[LABELS[name][law]] if law in LABELS[name] else status
            counts[law]["wrong" if status not in (wanted, "unknown") else status] += 1
    print(f"\n{len(names)} reducers: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.1f} s")
    for law, count in counts.items():
        decided, applicable = count["proved"] + count["refuted"], count.total() - count["not_applicable"]
        share = f"{decided} of {applicable} decided ({decided / max(applicable, 1):.0%})"
        print(f"{law}: {share}: {count['proved']} proved, {count['refuted']} refuted, {count['wrong']} wrong")
    return sum(count["wrong"] for count in counts.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="only the reducers with these function names")
    parser.add_argument("--law", action="append", choices=list(STATEMENTS), help="only this law")
    parser.add_argument("--stripped", action="store_true", help="the order-sensitive ones, without annotations")
    options = parser.parse_args()
    names = [name for name in LABELS if not options.names or name.partition(":")[2] in options.names]
    if options.stripped:
        names = [name for name in names if LABELS[name]["order_independent"] is False]
    if not names:
        parser.error("no reducer of the set has such a name")
    if not options.stripped:
        return bool(measure(FOLDER, names, options.law or list(USUAL_LAWS)))
    with tempfile.TemporaryDirectory() as folder:
        write_stripped(Path(folder))
        return bool(measure(Path(folder), names, ["order_independent"]))


if __name__ == "__main__":
    raise SystemExit(main())
