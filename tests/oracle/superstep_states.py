"""Random superstep graphs, and every step that they can take, found by running the plain interpreter."""

import copy
import itertools
import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from lockstep_smt.model.conditions import Condition, Pick
from lockstep_smt.model.graph import Agent, Channel, Graph, Jump
from lockstep_smt.model.results import Step, Task
from lockstep_smt.replay.superstep import Stepper

OPTIONS = 3
MOST_COPIES = 3
MOST_STATES = 60
MOST_COMBINATIONS = 40


def random_wiring(seed: int) -> Graph:
    """Each task makes one choice among OPTIONS, on which its jumps and its completion may depend."""
    rng = random.Random(seed)
    names = list("abcdefg"[: rng.randint(3, 7)])

    def target(place: int) -> str:
        return rng.choice(names if rng.random() < 0.2 else names[place + 1 :] or names)

    def condition(certain: float) -> Condition:
        return True if rng.random() < certain else Pick(1, rng.randrange(OPTIONS), OPTIONS)

    agents, edges = [], []
    for place, name in enumerate(names):
        sends = [None] * 6 + ["one", "many"]
        jumps = [Jump(target(place), condition(0.2), rng.choice(sends)) for _ in range(rng.choice([0, 0, 1, 2, 3]))]
        pool = names if rng.random() < 0.2 else names[:place]
        barriers = [rng.sample(pool, min(len(pool), rng.randint(1, 3))) for _ in range(rng.choice([0, 0, 0, 1, 1, 2]))]
        edges += [(name, target(place)) for _ in range(rng.choice([0, 0, 1, 1, 2]) * (name != names[-1]))]
        agents.append(
            Agent(
                name,
                jumps=tuple(jumps),
                barriers=tuple(map(tuple, barriers)),
                defer=rng.random() < 0.2,
                completes=condition(0.9),
            )
        )
    entry = tuple(names[: rng.choice([1, 1, 2])])
    return Graph(tuple(agents), {"x": Channel("x")}, tuple(edges), semantics="superstep", entry=entry)


def _tasks(agent: Agent, sent: bool) -> list[Task]:
    tasks = []
    for option, copies in itertools.product(range(OPTIONS), (1, MOST_COPIES)):
        holds = (True, Pick(1, option, OPTIONS))
        taken = [jump for jump in agent.jumps if jump.when in holds]
        sends = [jump.target for jump in taken if jump.send for _ in range(copies if jump.send == "many" else 1)]
        goto = tuple(jump.target for jump in taken if not jump.send)
        if (task := Task(sent, goto, tuple(sends), agent.completes in holds)) not in tasks:
            tasks.append(task)
    return tasks


@dataclass
class Explored:
    """`held` has what each reachable step starts with, as (kind, agent, barrier). `complete` if that is all of them."""

    held: set[tuple[tuple[str, int, int], ...]] = field(default_factory=set)
    complete: bool = True

    def meetings(self) -> set[tuple[int, int]]:
        """The pairs of agents that have tasks in one step."""
        tasks = ([agent for kind, agent, _ in items if kind in ("run", "sent")] for items in self.held)
        return {pair for agents in tasks for pair in itertools.permutations(agents, 2)}


def _items(stepper: Stepper) -> Iterator[tuple[str, int, int]]:
    index = stepper._triggers.index
    yield from (("run", index[name], -1) for name in stepper.triggered)
    yield from (("sent", index[name], -1) for name in stepper.sent)
    yield from (("waiting", agent, -1) for agent in stepper._deferred)
    yield from (("arrived", agent, barrier) for barrier, agents in enumerate(stepper._arrived) for agent in agents)


def explore(graph: Graph) -> Explored:
    agents = {agent.name: agent for agent in graph.agents}
    found, pending = Explored(), [Stepper(graph, {})]
    found.held.add(tuple(sorted(_items(pending[0]))))
    for stepper in pending:
        due = Counter([*((name, False) for name in stepper.triggered), *((name, True) for name in stepper.sent)])
        combinations = itertools.product(
            *(itertools.combinations_with_replacement(_tasks(agents[name], sent), n) for (name, sent), n in due.items())
        )
        for tried, groups in enumerate(combinations if due else ()):
            if tried == MOST_COMBINATIONS or len(pending) > MOST_STATES or due.total() > 3 * MOST_COPIES:
                found.complete = False
                break
            after = copy.copy(stepper)
            after.steps, after._deferred, after._arrived = [], {*stepper._deferred}, [{*a} for a in stepper._arrived]
            tasks = zip(due.elements(), itertools.chain(*groups), strict=True)
            after.run([Step(name, 1, {}, {}, task=task) for (name, _), task in tasks])
            if (items := tuple(sorted(_items(after)))) not in found.held:
                found.held.add(items)
                pending.append(after)
    return found
