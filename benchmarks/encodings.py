"""Write the worked encodings again.

Run from the repository's root: python -m benchmarks.encodings
"""

import contextlib
import io
from pathlib import Path

from lockstep_smt.cli import main

ROOT = Path(__file__).parents[1]
COMMANDS = {
    "orderings": ["prove", "encodings/inputs/orderings.yaml"],
    "routes": ["prove", "encodings/inputs/routes.yaml"],
    "supersteps": ["prove", "encodings/inputs/supersteps.yaml"],
    "reducer_laws": ["reducer", "examples/reducers.py:add_tokens", "--law", "order_independent,commutative"],
    "minimal_fix": ["prove", "encodings/inputs/minimal_fix.yaml"],
}


def write(name: str, folder: Path) -> None:
    with contextlib.chdir(ROOT), contextlib.redirect_stdout(io.StringIO()):
        main([*COMMANDS[name], "--emit-smt", str(folder)])


if __name__ == "__main__":
    for example in COMMANDS:
        write(example, ROOT / "encodings" / example)
