"""Seeded random specs: small, about half of them confluent, and rich in races that do no harm."""

import copy
import random
from itertools import combinations, permutations
from typing import Any

from tests.oracle.interleaving import verdict
from tests.oracle.orders import cyclic, precedes
from tests.oracle.system import AmbiguousLoopError, System

NAMES = ("alpha", "bravo", "charlie", "delta", "echo", "foxtrot", "golf", "hotel")
LABELS = ("left", "right", "other")
FIRST, EDITED, SECOND = {"id": "1", "content": "a"}, {"id": "1", "content": "b"}, {"id": "2", "content": "a"}

# A reducer, its weight, and literals that sometimes commute and sometimes don't.
KINDS: tuple[tuple[str, int, list[Any]], ...] = (
    ("last", 9, ["x", "y", "z"]),
    ("last", 1, [1, 1.0, True, 0, "1", [1], {"i": 1}]),
    ("append", 3, [[], ["p"], ["p", "p"], ["q"], ["p", "q"]]),
    ("concat", 2, ["", "a", "aa", "b", "ab", "abab"]),
    ("sum", 2, [0, 1, -1, 2]),
    ("sum", 2, [0.0, 0.1, 0.2, 0.3, 0.5, 1.0, 1e16, -1e16]),
    ("max", 2, [1, 2, 3]),
    ("min", 2, [1, 2, 3]),
    ("union", 2, [[], ["p"], ["q"], ["p", "q"]]),
    ("merge", 3, [{}, {"i": 1}, {"i": 2}, {"j": 1}, {"i": 1, "j": 1}, {"i": 2, "j": 2}]),
    ("any", 2, [False, True]),
    ("all", 2, [False, True]),
    ("add_messages", 1, [[], ["hi"], ["hi", "hi"], ["bye"], [{"content": "a"}]]),
    ("add_messages", 3, [[], ["hi"], [FIRST], [EDITED], [SECOND], [FIRST, SECOND], [SECOND, EDITED]]),
)


def random_spec(seed: int) -> dict:
    rng = random.Random(seed)
    wanted = rng.choices(["anything", "a race", "a harmless race"], [25, 55, 20])[0]
    while True:
        spec = _draw(rng)
        try:
            system = System(spec)
        except AmbiguousLoopError:
            continue
        if wanted != "anything" and not _has_race(system):
            continue
        if wanted != "a harmless race" or verdict(spec) == "confluent":
            return copy.deepcopy(spec)  # Literals are shared until here.


def _has_race(system: System) -> bool:
    order = system.order
    return not cyclic(order) and any(
        system.writes[a].keys() & {*system.writes[b], *system.reads[b]}
        for a, b in permutations(range(system.size), 2)
        if not precedes(order, a, b) and not precedes(order, b, a)
    )


def _draw(rng: random.Random) -> dict:
    size = rng.choices(range(2, 9), [4, 14, 24, 26, 19, 11, 2])[0]
    # Declared order points forward in this list, which is shuffled at the end.
    agents = [{"name": name, "reads": [], "writes": [], "after": []} for name in rng.sample(NAMES, size)]
    spec = {"agents": agents, "channels": {}, "edges": [], "orderings": []}
    spec["dependencies"] = rng.choice(["derived", "explicit", "explicit"])
    for number in range(rng.choice([1, 2, 2, 3, 3])):
        _add_channel(rng, spec, f"c{number}")
    _add_order(rng, spec)
    if rng.random() < 0.45:
        _add_routes(rng, agents)
    if size < 8 and rng.random() < 0.25:
        for _ in range(rng.choice([1, 1, 1, 2])):
            _add_loop(rng, agents)
    if rng.random() < 0.3:
        for agent in agents:
            agent["cost"] = rng.choice([0.5, 1, 1, 2, 2.5, 4])
    if rng.random() < 0.03:
        spec["orderings"].append([agents[-1]["name"], agents[0]["name"]])  # Often closes a cycle.
    rng.shuffle(agents)
    spec["agents"] = [_without_empty(agent) for agent in agents]
    return _without_empty(spec)


def _without_empty(fields: dict) -> dict:
    return {key: value for key, value in fields.items() if value}


def _add_channel(rng: random.Random, spec: dict, name: str) -> None:
    agents = spec["agents"]
    reducer, _, literals = rng.choices(KINDS, [weight for _, weight, _ in KINDS])[0]
    declared = {"reducer": reducer} | ({"initial": rng.choice(literals)} if rng.random() < 0.3 else {})
    if declared != {"reducer": "last"}:
        spec["channels"][name] = declared
    opaque = 0 if isinstance(literals[0], float) else rng.choice([0, 0, 0.3, 0.6, 1])
    literals = rng.sample(literals, min(len(literals), rng.choice([1, 2, 3, 4])))
    writers = rng.sample(agents, min(len(agents), rng.choice([1, 2, 2, 3, 3, 4, 5])))
    if rng.random() < 0.3 and agents[-1] not in writers:
        writers.append(agents[-1])
    for agent in writers:
        agent["writes"].append(name if rng.random() < opaque else {name: rng.choice(literals)})
    reading = rng.choice([0, 0.2, 0.35, 0.6])
    for position, agent in enumerate(agents):
        # Under derived dependencies, readers that come early mostly deadlock.
        early = spec["dependencies"] == "derived" and position < len(agents) // 2
        if rng.random() < (reading / 3 if early else reading):
            agent["reads"].append(name)


def _add_order(rng: random.Random, spec: dict) -> None:
    agents = spec["agents"]
    density = rng.choice([0, 0.1, 0.2, 0.35]) + 0.06 * max(0, len(agents) - 5)
    join = agents[-1] if len(agents) > 2 and rng.random() < 0.35 else None
    for first, second in combinations(agents, 2):
        if rng.random() < (0.9 if second is join else density):
            how = rng.choices(["after", "edges", "orderings"], [6, 2, 2])[0]
            if how == "after":
                second["after"].append(first["name"])
            else:
                spec[how].append([first["name"], second["name"]])


def _add_routes(rng: random.Random, agents: list[dict]) -> None:
    for position in rng.sample(range(len(agents)), min(len(agents), rng.choice([1, 1, 2, 3]))):
        later = [agent["name"] for agent in agents[position + 1 :]]
        agents[position]["routes"] = {
            label: rng.sample(later, min(len(later), rng.choice([0, 1, 1, 1, 2, 2])))
            for label in LABELS[: rng.choice([1, 2, 2, 2, 2, 2, 3])]
        }


def _add_loop(rng: random.Random, agents: list[dict]) -> None:
    end = rng.randrange(len(agents) // 2, len(agents))
    start = rng.randint(0, end)
    router, entry = agents[end], agents[start]
    # A body of plain `after` links makes it clear which route is the way back.
    body = [agent for agent in agents[start + 1 : end] if rng.random() < 0.7]
    links = [link for agent in body for link in ((entry, agent), (agent, router))] or [(entry, router)]
    for first, second in links:
        if first is not second and first["name"] not in second["after"]:
            second["after"].append(first["name"])
    routes = router.setdefault("routes", {} if rng.random() < 0.1 else {"done": []})
    routes["again"] = [entry["name"]]
    if rng.random() < 0.15 and (extra := rng.choice(agents)) is not entry:
        routes["again"].append(extra["name"])
