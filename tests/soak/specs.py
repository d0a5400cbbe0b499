"""Compare the prover with the enumerator on many random specs: `python -m tests.soak.specs --count 20000`."""

import json
import sys
import time
from collections import Counter

import lockstep_smt
from tests.oracle.compare import Difference, Referee, modes_for
from tests.oracle.random_specs import random_spec
from tests.oracle.shrink import shrink
from tests.soak.seeds import outcomes, parser_for


def check(seed: int) -> tuple[int, str, list[Difference]]:
    referee = Referee(random_spec(seed))
    found = [one for mode in modes_for(seed) for one in referee.differences(lockstep_smt.prove, mode)]
    return seed, referee.verdict, list({difference.kind: difference for difference in found}.values())


def report(seed: int, difference: Difference) -> None:
    def alike(spec: dict) -> list[Difference]:
        found = Referee(spec).differences(lockstep_smt.prove, difference.mode)
        return [other for other in found if other.kind == difference.kind]

    spec = shrink(random_spec(seed), lambda cut: bool(alike(cut)))
    kind, detail, mode = next(iter(alike(spec)), difference)
    print(f"seed {seed}: {kind} {mode}\n  {detail}\n  {json.dumps(spec)}", flush=True)


def main() -> int:
    parser = parser_for(__doc__, 1000)
    parser.add_argument("--show", type=int, default=10, help="how many differences of each kind to shrink and print")
    arguments = parser.parse_args()
    started = time.monotonic()
    verdicts: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    for seed, verdict, found in outcomes(check, arguments):
        verdicts[verdict] += 1
        for difference in found:
            kinds[difference.kind] += 1
            if kinds[difference.kind] <= arguments.show:
                report(seed, difference)
            else:
                print(f"seed {seed}: {difference.kind} {difference.mode}: {difference.detail}", flush=True)
    unknowns = sum(number for kind, number in kinds.items() if kind.startswith("unknown"))
    counts = ", ".join(f"{number} {verdict}" for verdict, number in sorted(verdicts.items()))
    print(f"{verdicts.total()} specs from seed {arguments.seed} in {time.monotonic() - started:.0f} s: {counts}")
    print(f"{unknowns} unknown, {kinds.total() - unknowns} differences")
    for kind, number in kinds.most_common():
        print(f"  {number} {kind}")
    return 1 if kinds.total() > unknowns else 0


if __name__ == "__main__":
    sys.exit(main())
