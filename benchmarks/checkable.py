"""Have cvc5 solve every query that the model-labelled specs, graphs and reducers emit.

Run from the repository's root: python -m benchmarks.checkable [specs] [graphs] [reducers] [--timeout SECONDS]
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from unittest import mock

import lockstep_smt
from lockstep_smt.load.reducer_targets import reducer_targets
from lockstep_smt.model.certificate import Obligation
from lockstep_smt.model.laws import USUAL_LAWS
from lockstep_smt.operations.reducers import DEFAULT_TIMEOUT, check
from lockstep_smt.smt.second_opinion import ask_cvc5
from tests.algebra.labelled import FOLDER, LABELS
from tests.oracle.labelled import CASES

# The name of each proof, and its queries.
Proofs = Iterator[tuple[str, Sequence[Obligation]]]
GRAPHS = Path(__file__).parents[1] / "tests" / "cases" / "graphs"


def specs() -> Proofs:
    for name, case in CASES.items():
        yield name, lockstep_smt.prove(case["spec"], obligations=True).obligations


def graphs() -> Proofs:
    for file in sorted(GRAPHS.glob("*.py")):
        yield file.stem, lockstep_smt.prove(f"{file}:graph", obligations=True).obligations


def reducers() -> Proofs:
    """Each proved law is a proof. Laws labelled false, and the weakenings of refuted ones, are skipped for time."""
    for name, labels in LABELS.items():
        [target] = reducer_targets(name, FOLDER)
        with mock.patch("lockstep_smt.algebra.laws.conditions.weakenings", return_value=()):
            report = check(target, None, [law for law in USUAL_LAWS if labels.get(law, True)], DEFAULT_TIMEOUT, True)
        for law in (law for law, decided in report.laws.items() if decided.status == "proved"):
            yield f"{name} {law}", [each for each in report.obligations if each.claim.startswith(f"{law}:")]


def measure(proofs: Callable[[], Proofs], seconds: float) -> bool:
    """Whether nothing was contradicted. A proof is confirmed if it has a real query, and cvc5 agrees on all."""
    queries, outcomes, slowest = Counter[str](), Counter[str](), 0.0
    for name, obligations in proofs():
        own = Counter[str]()
        for each in obligations:
            started = time.perf_counter()
            answer = ask_cvc5(each.script, seconds)
            slowest = max(slowest, time.perf_counter() - started)
            outcome = {each.status: "agreed", "unknown": "no answer"}.get(answer.status, "contradicted")
            own["simplified away" if "\n(assert false)\n" in each.script else outcome] += 1
        outcome = next((kind for kind in ("contradicted", "no answer", "simplified away") if own[kind]), "confirmed")
        outcomes[outcome := outcome if own else "no query"] += 1
        queries += own
        if outcome != "confirmed":
            print(f"  {outcome}: {name}", flush=True)
    share = outcomes["confirmed"] / outcomes.total()
    print(f"{proofs.__name__}: {outcomes.total()} results, {share:.1%} confirmed: {dict(outcomes)}")
    print(f"  {queries.total()} queries: {dict(queries)}; the slowest took {slowest:.1f} s", flush=True)
    return not outcomes["contradicted"]


def main() -> int:
    sets = {proofs.__name__: proofs for proofs in (specs, graphs, reducers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"only these of {', '.join(sets)}")
    parser.add_argument("--timeout", type=float, default=10, help="cvc5's seconds for each query")
    options = parser.parse_args()
    if not set(options.sets) <= sets.keys():
        parser.error(f"the sets are {', '.join(sets)}")
    passed = [measure(sets[name], options.timeout) for name in options.sets or sets]
    return not all(passed)


if __name__ == "__main__":
    raise SystemExit(main())
