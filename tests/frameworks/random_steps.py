"""Random wirings of steps that read and write a few keys, to be written out for a framework."""

import itertools
import os
import random
from dataclasses import dataclass, field

SEEDS = range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("LAST_SEED", 25)))
KEYS = ("x", "y", "z")
PRELUDE = "import asyncio, random\nCLOCK = random.Random()\nPLAN = {f's{n}': iter([]) for n in range(8)}\n"


@dataclass
class Step:
    """`sources` are names of steps, or labels: `s2_p` and `s2_q` are those of the router `s2`."""

    name: str
    sources: list[str]
    joins: bool
    routes: bool
    reads: str | None
    writes: str | None
    literal: bool
    back: list[str] = field(default_factory=list)

    def body(self, state):
        pause = "await asyncio.sleep(CLOCK.choice([0, 0, 0.004, 0.012]))"
        value = "'fixed'" if self.literal else f"f'{self.name}({{seen}})'"
        lines = [pause, f"seen = {state}.get({self.reads!r})" if self.reads else "seen = ''", pause]
        return lines + ([f"{state}[{self.writes!r}] = {value}"] if self.writes else [])

    def label(self):
        return f"'{self.name}_p' if next(PLAN[{self.name!r}]) else '{self.name}_q'"


def random_steps(seed):
    rng, steps, events = random.Random(seed), [], []
    for number in range(rng.randint(3, 7)):
        sources = rng.sample(events[-4:], min(len(events), rng.choice([1, 1, 2]))) if events else []
        reads, writes = rng.choice([*KEYS, None, None, None]), rng.choice([*KEYS, None])
        step = Step(f"s{number}", sources, rng.random() < 0.6, rng.random() < 0.3, reads, writes, rng.random() < 0.2)
        steps.append(step)
        events += [f"{step.name}_p", f"{step.name}_q"] if step.routes else [step.name]
    if seed % 2:
        # With one conflict, the verdict says whether those two steps can overlap.
        one, other = rng.sample(steps, 2)
        for step in steps:
            step.reads, step.writes, step.literal = None, None, False
        one.reads, one.writes, other.reads, other.writes = "x", "x", "x", rng.choice(["x", "y"])
    routers = [step for step in steps[1:] if step.routes]
    if routers and rng.random() < 0.6:
        router = rng.choice(routers)
        target = rng.choice(steps[1 : steps.index(router) + 1])
        if f"{router.name}_p" not in target.sources:
            target.back.append(f"{router.name}_p")
    return steps


def plans(steps, seed):
    """A few scripts for the routers. Each says `p` only finitely often, so that loops end."""
    rng, routers = random.Random(seed), [step.name for step in steps if step.routes]
    for _ in range(3 if routers else 1):
        script = {name: [rng.random() < 0.6 for _ in range(2)] for name in routers}
        yield lambda script=script: {n: itertools.chain(s, itertools.repeat(False)) for n, s in script.items()}


def assert_no_false_proof(module, steps, seed, verdict, run):
    for plan in plans(steps, seed) if verdict == "confluent" else ():
        states = []
        for timing in range(4):
            module.CLOCK.seed(timing)
            module.PLAN.update(plan())
            states.append(run())
        assert all(state == states[0] for state in states), (seed, states)
