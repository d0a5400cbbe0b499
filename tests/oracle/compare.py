"""Hold a prover's answers for one spec against the enumerator's."""

from collections.abc import Callable, Iterator
from math import isclose
from typing import Any, NamedTuple

from tests.oracle.counterexamples import flaw
from tests.oracle.fixes import Fixes
from tests.oracle.interleaving import ROUNDS, Search
from tests.oracle.orders import critical_path, cyclic, extended
from tests.oracle.system import System

MODES = tuple(
    {"reduce": reduce, "objective": objective, "fix": fix}
    for reduce, objective, fix in [
        (True, "orderings", True),
        (True, "latency", True),
        (False, "orderings", True),
        (False, "latency", True),
        (True, "orderings", False),
        (False, "orderings", False),
    ]
)
MORE_ROUNDS = 5


class Difference(NamedTuple):
    kind: str
    detail: str
    mode: dict


def modes_for(seed: int) -> list[dict]:
    """Both encodings and both objectives for each spec, and every mode within four seeds."""
    return [MODES[index] for index in [(0, 3), (1, 2), (0, 1, 5), (0, 3, 4)][seed % 4]]


class Referee:
    def __init__(self, spec: dict, rounds: int = ROUNDS) -> None:
        self.spec = spec
        self.rounds = rounds
        self.system = System(spec)
        self.verdict = "deadlock"
        if not cyclic(self.system.order):
            self.fixes = Fixes(Search(self.system, rounds))
            self.verdict = "confluent" if self.fixes.confluent(self.system.order) else "divergent"

    def differences(self, prove: Callable[..., Any], mode: dict) -> list[Difference]:
        try:
            result = prove(self.spec, **mode)
        except Exception as error:
            return [Difference(f"crash: {type(error).__name__}", str(error), mode)]
        found = list(self._judge(result, mode))
        if found and self.system.has_loop and result.counterexample:
            # The prover covers every iteration, so it may know of a divergence that takes more rounds.
            longest = max(step.iteration for run in result.counterexample.runs for step in run.steps)
            found = list(Referee(self.spec, max(longest, MORE_ROUNDS))._judge(result, mode))
        return [Difference(kind, detail, mode) for kind, detail in found]

    def _judge(self, result: Any, mode: dict) -> Iterator[tuple[str, str]]:
        if result.verdict == "unknown":
            reasons = "; ".join(finding.message for finding in result.findings)
            yield f"unknown for {self.verdict}", reasons
        elif result.verdict != self.verdict:
            yield f"verdict {result.verdict} for {self.verdict}", f"within {self.rounds} rounds"
        elif result.verdict != "divergent":
            if result.counterexample or result.fix:
                yield "needless counterexample or fix", result.verdict
        else:
            yield from self._judge_counterexamples(result)
            if (result.fix is not None) != mode["fix"]:
                yield "fix missing or unasked for", str(result.fix)
            elif result.fix:
                yield from self._judge_fix(result.fix, mode["objective"])

    def _judge_counterexamples(self, result: Any) -> Iterator[tuple[str, str]]:
        if result.counterexample is None:
            yield "counterexample missing", ""
        for holder in (result, *result.findings):
            if holder.counterexample and (why := flaw(self.system, holder.counterexample)):
                yield "counterexample invalid", why

    def _judge_fix(self, fix: Any, objective: str) -> Iterator[tuple[str, str]]:
        system = self.system
        order = extended(system.order, system.edges(fix.orderings))
        if cyclic(order) or not self.fixes.confluent(order):
            yield "fix invalid", str(fix)
            return
        before, after = critical_path(system.order, system.costs), critical_path(order, system.costs)
        if not (isclose(fix.critical_path_before, before) and isclose(fix.critical_path_after, after)):
            yield "critical path misreported", f"{before} and {after}, not {fix}"
        fewest = self.fixes.fewest
        best = fewest if objective == "orderings" else self.fixes.fastest
        if len(fix.orderings) != best.size or not isclose(after, best.critical_path):
            yield f"fix not best for {objective}", f"{best}, not {fix}"
        if not fix.optimal:
            yield "fix not proved optimal", str(fix)
        tight = objective == "orderings" and fix.optimal
        if fix.lower_bound > fewest.size or (tight and fix.lower_bound < fewest.size):
            yield "lower bound wrong", f"the fewest is {fewest.size}: {fix}"
