"""Requirements against enumeration. LOCKSTEP_SMT_SEEDS sets how many graphs of each kind are drawn."""

import math
import os
import random
from dataclasses import replace

import pytest

from lockstep_smt.checks.requirements.checking import check
from lockstep_smt.flow.order import Order
from lockstep_smt.load.spec import load_spec
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.requirements import Gate, Provenance, Retention, Termination
from lockstep_smt.model.values import EMPTY, OPAQUE
from tests.oracle import requirements as oracle
from tests.oracle.random_specs import random_spec
from tests.oracle.superstep_states import random_wiring

SEEDS = range(int(os.environ.get("LOCKSTEP_SMT_SEEDS", "16")))


def compare(graph, walk, rng):
    names = [agent.name for agent in graph.agents]
    watchers = {}
    for _ in range(3):
        agent, opener = rng.sample(graph.agents, 2)
        edges = {target for source, target in graph.edges if source == opener.name}
        route = rng.choice([None, *opener.routes, *(jump.target for jump in opener.jumps if jump.target not in edges)])
        watchers[Gate(agent.name, opener.name, route)] = oracle.gate(agent.name, opener.name, route)
        source, sink = rng.sample([*names, *graph.channels], 2)
        through = [name for name in rng.sample(names, rng.randint(0, 1)) if name not in (source, sink)]
        watchers[Provenance((source,), (sink,), tuple(through))] = oracle.provenance(graph, source, sink, through)
    for name, channel in graph.channels.items():
        if channel.reducer == "last" or (
            channel.reducer in ("merge", "max", "min") and channel.initial not in (1, 2, 3)
        ):
            watchers[Retention(name)] = oracle.retention(graph, name)
    budgets = {name: rng.randint(1, 3) for name in rng.sample(names, rng.randint(0, 2))}
    *others, ending = (c for c, _ in check(replace(graph, requirements=(*watchers, Termination(budgets)))))
    for checked, watch in zip(others, watchers.values(), strict=True):
        assert checked.status == ("proved" if oracle.holds(walk, watch) else "refuted"), checked
    steps = oracle.most_steps(walk, budgets)
    if steps == math.inf:
        assert ending.status != "proved"
    elif ending.exact:
        assert (ending.status, ending.steps) == ("proved" if steps else "unknown", steps)
    elif ending.status == "proved":
        assert ending.steps >= (steps or 0)


@pytest.mark.parametrize("seed", SEEDS)
def test_interleaving(seed):
    graph = load_spec(spec := random_spec(seed))
    if Order(graph).acyclic:
        compare(graph, oracle.interleaving_walk(spec), random.Random(seed))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.sampled(3)
def test_superstep(seed):
    rng, graph = random.Random(seed), random_wiring(seed)
    try:
        walk = oracle.superstep_walk(graph)
    except oracle.TooLargeError:
        return
    channels = {"x": Channel("x", guarded=False), "y": Channel("y", "max", types.INT, initial=EMPTY)}
    agents = [
        replace(
            agent,
            reads=tuple(rng.sample(["x", "y"], rng.choice([0, 1, 1]))),
            writes=tuple(Write(name, rng.choice([1, 1, OPAQUE])) for name in rng.sample(["x", "y"], rng.randint(0, 1))),
        )
        for agent in graph.agents
    ]
    compare(replace(graph, agents=tuple(agents), channels=channels), walk, rng)
