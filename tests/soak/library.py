"""No program that real Python shows to race, through a random call of the standard library, may be proved."""

import re
import runpy
import sys
import tempfile
from pathlib import Path

import lockstep_smt
from tests.oracle.library_calls import racy_program
from tests.soak.seeds import outcomes, parser_for

_USING_S = re.compile(r"(?m)^(?!def) *(.*\bS\b.*)")


def false_proof(seed):
    """The lines that hold its race, if it is proved."""
    source = racy_program(seed)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"program_{seed}.py")).write_text(source)
        result = lockstep_smt.prove(runpy.run_path(str(path))["graph"], fix=False)
    return f"seed {seed}: {' | '.join(_USING_S.findall(source))}" if result.verdict == "confluent" else None


if __name__ == "__main__":
    found = list(outcomes(false_proof, parser_for(__doc__, 2_000).parse_args()))
    print(*filter(None, found), f"{sum(map(bool, found))} false proofs in {len(found)} programs", sep="\n")
    sys.exit(any(found))
