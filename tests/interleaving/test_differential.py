"""The prover agrees with a brute-force enumerator. `python -m tests.soak.specs` runs more seeds."""

import random

import pytest

import lockstep_smt
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.repair.bounds import lower_bounds
from lockstep_smt.operations.proving import load
from tests.oracle.compare import Referee, modes_for
from tests.oracle.random_specs import random_spec


@pytest.mark.parametrize("seed", range(150))
@pytest.mark.sampled(4)
def test_prover_agrees_with_enumerator(seed: int) -> None:
    referee = Referee(random_spec(seed))
    for mode in modes_for(seed):
        assert referee.differences(lockstep_smt.prove, mode) == [], referee.spec


def routed_writers(seed: int) -> dict:
    """Writers of one channel on the routes of a router, some after each other."""
    rng = random.Random(seed)
    names = [f"w{number}" for number in range(rng.randint(3, 5))]
    reducer, routes, agents = rng.choice(["last", "append"]), {"p": [], "q": []}, []
    for place, name in enumerate(names):
        value = rng.randrange(4)
        agents.append(
            {"name": name, "writes": {"x": value if reducer == "last" else [value]}, "cost": rng.randint(1, 3)}
        )
        if (where := rng.choice(["p", "p", "q", "after", "free"])) in routes:
            routes[where].append(name)
        elif where == "after" and place:
            agents[-1]["after"] = [rng.choice(names[:place])]
    return {"channels": {"x": {"reducer": reducer}}, "agents": [{"name": "router", "routes": routes}, *agents]}


def test_counting_bounds_never_exceed_the_best_fix() -> None:
    """A fix that meets them is called optimal, but a bound that is too high seldom shows in the result."""
    tight = 0
    for seed in range(120):
        if (referee := Referee(spec := routed_writers(seed))).verdict == "divergent":
            bounds = lower_bounds(Races(Events(Order(load(spec)))), (), 8)
            assert bounds.orderings <= referee.fixes.fewest.size, spec
            assert bounds.critical_path <= referee.fixes.fastest.critical_path, spec
            tight += bounds.orderings == referee.fixes.fewest.size > 1
    assert tight >= 10
