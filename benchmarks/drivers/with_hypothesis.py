"""Test each `law_*` function of a module with Hypothesis, and print a status for each as JSON."""

import importlib
import json
import sys
import typing
from collections.abc import Callable
from typing import Any

EXAMPLES = 500


def status(law: Callable[..., bool], hypothesis: Any, strategies: Any) -> str:
    hints = typing.get_type_hints(law)
    settings = hypothesis.settings(max_examples=EXAMPLES, derandomize=True, database=None, deadline=None)
    try:
        arguments = strategies.tuples(*(strategies.from_type(hints[name]) for name in "sab"))
        hypothesis.find(arguments, lambda drawn: not law(*drawn), settings=settings)
    except Exception:  # It found no example, or could not build the type.
        return "unknown"
    return "refuted"


def main() -> None:
    hypothesis, strategies = map(importlib.import_module, ("hypothesis", "hypothesis.strategies"))
    strategies.register_type_strategy(float, strategies.floats(allow_nan=False, allow_infinity=False))
    sys.path.insert(0, "")
    laws = {name: law for name, law in vars(importlib.import_module(sys.argv[1])).items() if name.startswith("law_")}
    print(json.dumps({name.removeprefix("law_"): status(law, hypothesis, strategies) for name, law in laws.items()}))


if __name__ == "__main__":
    main()
