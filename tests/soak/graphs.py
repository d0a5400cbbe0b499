"""Compare the prover with real LangGraph on random graphs: `python -m tests.soak.graphs --count 2000`."""

import runpy
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import lockstep_smt
from tests.oracle.langgraph_graphs import INPUTS, random_graph
from tests.oracle.langgraph_runs import truth_of
from tests.soak.seeds import outcomes, parser_for

TIMEOUT = 20


class Outcome(NamedTuple):
    seed: int
    truth: str
    verdict: str
    detail: str

    @property
    def fault(self) -> str | None:
        if self.verdict in ("unknown", "crash"):
            return self.verdict
        wrong = {("divergent", "confluent"): "false proof", ("confluent", "divergent"): "false alarm"}
        return wrong.get((self.truth, self.verdict))


def check(seed: int) -> Outcome:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"graph_{seed}.py")
        path.write_text(random_graph(seed))
        graph = runpy.run_path(str(path))["graph"]
        try:
            truth: str = truth_of(graph, INPUTS)
        except (TypeError, AttributeError):
            # An Overwrite that is the first write to an empty channel is stored as it is, and trips later code.
            truth = "broken"
        try:
            result = lockstep_smt.prove(graph, fix=False, timeout=TIMEOUT)
        except Exception as error:
            return Outcome(seed, truth, "crash", repr(error))
        if truth == "confluent" and result.verdict == "divergent":
            shown = [f.counterexample for f in result.findings if f.counterexample and not f.within]
            # A witness leaves out the inputs that it does not need.
            truth = truth_of(graph, [{**given, **each.inputs} for each in shown for given in INPUTS])
    detail = "; ".join(finding.message for finding in result.findings if finding.severity != "warning")
    return Outcome(seed, truth, result.verdict, detail)


def main() -> int:
    parser = parser_for(__doc__, 200)
    parser.add_argument("--source", action="store_true", help="print the graph of --seed and stop")
    arguments = parser.parse_args()
    if arguments.source:
        print(random_graph(arguments.seed), end="")
        return 0
    started = time.monotonic()
    table: Counter[tuple[str, str]] = Counter()
    faults: Counter[str] = Counter()
    for outcome in outcomes(check, arguments):
        table[outcome.truth, outcome.verdict] += 1
        if outcome.fault:
            faults[outcome.fault] += 1
            print(f"seed {outcome.seed}: {outcome.fault}, {outcome.truth} when run: {outcome.detail}", flush=True)
    print(f"{table.total()} graphs from seed {arguments.seed} in {time.monotonic() - started:.0f} s")
    for (truth, verdict), number in sorted(table.items()):
        print(f"  {number} {truth} when run, called {verdict}")
    print(", ".join(f"{fault}: {faults[fault]}" for fault in ("false proof", "false alarm", "unknown", "crash")))
    return 1 if faults["false proof"] or faults["crash"] else 0


if __name__ == "__main__":
    sys.exit(main())
