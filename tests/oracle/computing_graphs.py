"""Random superstep graphs whose writes are literals and formulas, and their truth by running every merge order."""

import copy
import itertools
import operator
import random
from collections.abc import Mapping
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, Not, Test
from lockstep_smt.model.graph import Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.results import Step, Task
from lockstep_smt.replay.superstep import Stepper

INPUTS = [{"p": p, "q": q} for p in (False, True) for q in (False, True)]
MOST_TASKS = 5
MOST_TURNS = 3


def latest(old: int, new: int) -> int:
    return new


def merge(old: dict, new: dict) -> dict:
    return {**old, **new}


# Each channel, what may be written to it (a text is a formula), and its tests.
KINDS: list[tuple[Channel, list[Any], list[tuple[Any, ...]]]] = [
    (Channel("plain", type=types.INT, initial=0), [1, 2, "state['plain'] + 1"], [("==", 1), ("truthy",)]),
    (Channel("loose", type=types.INT, initial=0, guarded=False), [1, 2, "state['p'] + 1"], [("==", 1), (">", 0)]),
    (
        Channel("log", "operator:add", types.ListOf(types.INT), [], operator.add),
        [[1], [2], [], [1, 1], "state['log'][:1]", "[len(state['log'])]"],
        [(">", 1, "len({})"), ("truthy",), ("truthy", None, "{}[:1] == [1]")],
    ),
    (Channel("total", "sum", types.INT, 0), [1, -1, 2, "state['total']"], [(">", 1), ("==", 0)]),
    (Channel("last", "latest", types.INT, 0, latest), [1, 2, "state['last'] + 1", "state['q'] + 1"], [("==", 1)]),
    (
        Channel("facts", "merge", types.DictOf(types.STR, types.INT), {}, merge),
        [{"a": 1}, {"b": 1}, {"a": 2}, "{'a': state['p'] + 1}"],
        [("==", 1, "{}.get('a')"), ("==", 2, "len({})")],
    ),
]


def random_graph(seed: int) -> Graph:
    """Jumps lead to later agents, but for loops, which a counter bounds."""
    rng = random.Random(seed)
    kinds, names = rng.sample(KINDS, rng.randint(1, 2)), list("abcdef"[: rng.randint(3, 6)])

    def condition(certain: float) -> Condition:
        channel, _, tests = rng.choice(kinds)
        test = Test(rng.choice("pq"), "truthy") if rng.random() < 0.4 else Test(channel.name, *rng.choice(tests))
        return True if rng.random() < certain else rng.choice([test, Not(test)])

    def write(channel: Channel, values: list[Any]) -> Write:
        value, overwrite = rng.choice(values), channel.reducer != "last" and rng.random() < 0.1
        known = {"formula": value} if isinstance(value, str) else {"value": value}
        return Write(channel.name, when=condition(0.6), overwrite=overwrite, **known)

    agents = []
    for place, name in enumerate(names):
        later = names[place + 1 :]
        writes = [write(channel, values) for channel, values, _ in kinds if rng.random() < 0.55]
        jumps = [
            Jump(rng.choice(later), condition(0.5), rng.choice([None, None, "one"])) for _ in later[: rng.randint(0, 3)]
        ]
        if rng.random() < 0.12:
            writes.append(Write("laps", 1))
            jumps.append(Jump(rng.choice(names[: place + 1]), Test("laps", "<", 2)))
        after = tuple(rng.sample(names[:place], 2)) if place > 1 and rng.random() < 0.25 else ()
        reads = ("p", "q", "laps", *(channel.name for channel, _, _ in kinds))
        options = {option: rng.random() < 0.08 for option in ("defer", "pauses_before", "pauses_after")}
        agents.append(Agent(name, reads, tuple(writes), after, jumps=tuple(jumps), decides_on=(), **options))
    inputs = (Channel(name, type=types.BOOL, takes_input=True) for name in "pq")
    channels = {c.name: c for c in (*inputs, Channel("laps", "sum", types.INT, 0), *(kind[0] for kind in kinds))}
    outputs = tuple(channel.name for channel, _, _ in kinds if rng.random() < 0.7)
    entry = tuple(names[: rng.randint(1, 2)])
    return Graph(
        tuple(agents), channels, semantics="superstep", entry=entry, outputs=outputs, turns=rng.random() < 0.25
    )


class TooLarge(Exception):
    pass


def _holds(condition: Condition, state: Mapping[str, Any]) -> bool:
    if isinstance(condition, Not):
        return not _holds(condition.part, state)
    if not isinstance(condition, Test):
        return bool(condition)
    subject = eval(condition.subject.replace("{}", "held"), {"held": state[condition.channel]})
    return bool(subject) if condition.op == "truthy" else eval(f"{subject} {condition.op} {condition.constant}")


def _step(agent: Agent, sent: bool, state: Mapping[str, Any]) -> Step:
    writes = [write for write in agent.writes if _holds(write.when, state)]
    values = {w.channel: eval(w.formula, {"state": state}) if w.formula else w.value for w in writes}
    jumps = [jump for jump in agent.jumps if _holds(jump.when, state)]
    goto, sends = (tuple(jump.target for jump in jumps if bool(jump.send) == kind) for kind in (False, True))
    return Step(
        agent.name,
        1,
        {},
        values,
        task=Task(sent, goto, sends, overwrites=tuple(w.channel for w in writes if w.overwrite)),
    )


def _copy(stepper: Stepper) -> Stepper:
    new = copy.copy(stepper)
    new.state, new.steps = dict(stepper.state), []
    new._deferred, new._arrived = {*stepper._deferred}, [{*each} for each in stepper._arrived]
    return new


def _differs(graph: Graph, runs: list[Stepper], turns: int, decisions: bool) -> bool:
    """`runs` have taken the same steps in every merge order. With `decisions`, choosing other writes counts too."""
    agents = {agent.name: agent for agent in graph.agents}

    def outputs_differ() -> bool:
        return any(run.state[name] != runs[0].state[name] for run in runs for name in graph.outputs or ())

    while due := [*((n, False) for n in runs[0].triggered), *((n, True) for n in sorted(runs[0].sent))]:
        if len(due) > MOST_TASKS or len(runs) > 40:
            raise TooLarge
        if any(agents[name].pauses_before for name, _ in due) and outputs_differ():
            return True
        choices = {repr([_holds(c, run.state) for name, _ in due for c in agents[name].conditions()]) for run in runs}
        following = {}
        for run in runs:
            for order in itertools.permutations([_step(agents[name], sent, run.state) for name, sent in due]):
                (after := _copy(run)).run(order)
                following[repr((after.state, after.error, after.triggered, sorted(after.sent), after._deferred))] = (
                    after
                )
        runs = list(following.values())
        routes = {repr((run.triggered, sorted(run.sent), run._deferred)) for run in runs}
        if any(run.error for run in runs) or len(routes) > 1 or (decisions and len(choices) > 1):
            return True
        if any(agents[name].pauses_after for name, _ in due) and outputs_differ():
            return True
    if outputs_differ():
        return True
    for given in INPUTS if turns > 1 else ():
        for run in (later := [*map(_copy, runs)]):
            run.start_turn(given)
        if _differs(graph, later, turns - 1, decisions):
            return True
    return False


def diverges(graph: Graph, decisions: bool = False) -> bool:
    """Within a few turns. Raises TooLarge."""
    turns = MOST_TURNS if graph.turns else 1
    return any(_differs(graph, [Stepper(graph, given)], turns, decisions) for given in INPUTS)
