"""Compare the prover with scheduled runs of random programs: `python -m tests.soak.programs --count 500`."""

import runpy
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lockstep_smt
from lockstep_smt.replay.schedules.strategies import schedules
from tests.oracle.footprints import footprints_of
from tests.oracle.programs import INPUTS, random_program, truth_of
from tests.oracle.traces import outside, traces_of
from tests.soak.seeds import outcomes, parser_for

TIMEOUT = 20
SCHEDULES = 16
# A rare race must not be counted as a false alarm.
SCHEDULES_FOR_AN_ALARM = 80
TRACED_SCHEDULES = 3
FAILURES = ("false proof", "outside the footprint", "crash", "broken program")


class Outcome(NamedTuple):
    seed: int
    truth: str
    verdict: str
    detail: str
    missed: list[str]

    @property
    def faults(self) -> list[str]:
        found = {
            "false proof": (self.truth, self.verdict) == ("divergent", "confluent"),
            "outside the footprint": self.missed,
            "false alarm": (self.truth, self.verdict) == ("confluent", "divergent"),
            "unknown": self.verdict == "unknown",
            "crash": self.verdict == "crash",
            "broken program": self.truth == "broken",
        }
        return [fault for fault, holds in found.items() if holds]


def check(seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"program_{seed}.py")
        path.write_text(random_program(seed))
        truth, traces = truth_of(path, SCHEDULES), traces_of(path, INPUTS, schedules(TRACED_SCHEDULES, seed))
        graph = runpy.run_path(str(path))["graph"]
        try:
            missed = outside(traces, footprints_of(graph))
            result = lockstep_smt.prove(graph, fix=False, timeout=TIMEOUT)
        except Exception as error:
            return Outcome(seed, truth, "crash", repr(error), [])
        if (truth, result.verdict) == ("confluent", "divergent"):
            truth = truth_of(path, SCHEDULES_FOR_AN_ALARM)
    detail = "; ".join(finding.message for finding in result.findings if finding.severity != "warning")
    return Outcome(seed, truth, result.verdict, detail, missed)


def main() -> int:
    parser = parser_for(__doc__, 100)
    parser.add_argument("--source", action="store_true", help="print the program of --seed and stop")
    arguments = parser.parse_args()
    if arguments.source:
        print(random_program(arguments.seed), end="")
        return 0
    started = time.monotonic()
    table: Counter[tuple[str, str]] = Counter()
    faults: Counter[str] = Counter()
    for outcome in outcomes(check, arguments):
        table[outcome.truth, outcome.verdict] += 1
        faults.update(outcome.faults)
        if outcome.faults:
            detail = "; ".join(filter(None, [*outcome.missed, outcome.detail]))
            print(f"seed {outcome.seed}: {', '.join(outcome.faults)}, {outcome.truth} when run: {detail}", flush=True)
    print(f"{table.total()} programs from seed {arguments.seed} in {time.monotonic() - started:.0f} s")
    for (truth, verdict), number in sorted(table.items()):
        print(f"  {number} {truth} when run, called {verdict}")
    print(", ".join(f"{fault}: {faults[fault]}" for fault in (*FAILURES, "false alarm", "unknown")))
    if safe := sum(number for (truth, _), number in table.items() if truth == "confluent"):
        names = {"confluent": "proved", "divergent": "false alarms", "unknown": "unknown", "crash": "crashes"}
        shares = (f"{table['confluent', verdict] / safe:.1%} {name}" for verdict, name in names.items())
        print(f"of {safe} safe programs: {', '.join(shares)}")
    return 1 if any(faults[fault] for fault in FAILURES) else 0


if __name__ == "__main__":
    sys.exit(main())
