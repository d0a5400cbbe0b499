"""Try to break the reducer prover's proofs by running the code: `python -m tests.soak.reducers --count 1000`.

Even seeds mutate a labelled reducer, and odd seeds generate one. Each law goes straight to the prover, false or not.
"""

import functools
import inspect
import random
import sys
import time
import typing
from collections import Counter

import pydantic

from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import law_claim
from lockstep_smt.notation.annotations import parameter_types
from lockstep_smt.support.errors import OutOfTime
from lockstep_smt.support.limits import time_limit
from tests.soak.concrete import LAWS, NoValues, breach, module_of
from tests.soak.reducer_programs import generated, mutated
from tests.soak.seeds import outcomes, parser_for

TRIES = 200
FAULTS = ("broken", "crashed")


def check(seed, seconds=0.5, limit=proving.LIMIT // 50):
    """How each law ends, with the details of a fault."""
    rng = random.Random(seed)
    source, name = (generated if seed % 2 else mutated)(rng)
    function = getattr(module_of(source), name)
    hints = typing.get_type_hints(function)
    held, update = (hints[parameter] for parameter in list(inspect.signature(function).parameters)[:2])
    for law in LAWS:
        if (claim := law_claim(law, function, *parameter_types(function))) is None:
            continue
        try:
            with time_limit(seconds):
                obstacle = proving.prove(claim, limit)
        except OutOfTime:
            # The other laws would be as slow.
            yield "out of time", ""
            return
        if obstacle is not None:
            outcome, detail = "crashed" if "executor failed" in obstacle.reason else "not proved", obstacle.reason
        else:
            try:
                detail = breach(law, function, held, update, rng, TRIES)
            except (NoValues, pydantic.ValidationError):
                yield "not run", ""
                return
            outcome = "proved" if detail is None else "broken"
        yield outcome, f"seed {seed}: {law} {outcome}: {detail}\n{inspect.getsource(function)}" * (outcome in FAULTS)


def checked(seed, seconds):
    return list(check(seed, seconds))


def main() -> int:
    parser = parser_for(__doc__, 1000)
    parser.add_argument("--seconds", type=float, default=0.5, help="the time for one proof")
    arguments = parser.parse_args()
    started, reducers = time.monotonic(), 0
    ends: Counter[str] = Counter()
    for laws in outcomes(functools.partial(checked, seconds=arguments.seconds), arguments):
        reducers += 1
        for outcome, detail in laws:
            ends[outcome] += 1
            if detail:
                print(detail, flush=True)
    counts = ", ".join(f"{number} {outcome}" for outcome, number in ends.most_common())
    print(f"{reducers} reducers from seed {arguments.seed} in {time.monotonic() - started:.0f} s: {counts}")
    return 1 if ends.keys() & FAULTS else 0


if __name__ == "__main__":
    sys.exit(main())
