"""A spec dict, read into who runs when. Agents and channels are numbered, and sets of agents are bit masks."""

from collections.abc import Hashable, Iterable, Iterator
from itertools import product
from typing import Any, NamedTuple

from tests.oracle.channels import OPAQUE, Channel
from tests.oracle.orders import Edge, Order, cyclic, extended, mask_of, members, precedes

State = tuple[Hashable, ...]


class AmbiguousLoopError(ValueError):
    """Routes form a cycle in which more than one of them could be the way back."""


class Place(NamedTuple):
    """How far a run is: who has had their turn in this round, who is due in it, and who starts the next."""

    round: int
    done: int
    due: int
    again: int


def writes_of(agent: dict) -> dict[str, Any]:
    writes = agent.get("writes", [])
    found: dict[str, Any] = {}
    for write in [writes] if isinstance(writes, dict) else writes:
        found |= {write: OPAQUE} if isinstance(write, str) else write
    return found


class System:
    def __init__(self, spec: dict) -> None:
        agents = spec["agents"]
        self.names = [agent["name"] for agent in agents]
        self.size = len(agents)
        self.everyone = (1 << self.size) - 1
        self.costs = [agent.get("cost", 1) for agent in agents]
        self._read_channels(spec)
        self._read_control_flow(spec)
        self.order = extended(self.order, self.edges(spec.get("orderings", [])))
        if spec.get("dependencies", "derived") == "derived" and not cyclic(self.order):
            self.order = extended(self.order, list(self._derived()))

    def edges(self, pairs: Iterable[Iterable[str]]) -> list[Edge]:
        return [(self.names.index(first), self.names.index(second)) for first, second in pairs]

    def _read_channels(self, spec: dict) -> None:
        declared = spec.get("channels", {})
        reads = [agent.get("reads", []) for agent in spec["agents"]]
        writes = [writes_of(agent) for agent in spec["agents"]]
        names = sorted(set(declared).union(*reads, *writes))
        self.channels = [
            Channel(name, declared.get(name, {}), [own[name] for own in writes if name in own]) for name in names
        ]
        self.initial: State = tuple(channel.initial for channel in self.channels)
        self.reads = [[names.index(name) for name in own] for own in reads]
        self.writes = [
            {
                index: OPAQUE if own[channel.name] is OPAQUE else channel.freeze(own[channel.name])
                for index, channel in enumerate(self.channels)
                if channel.name in own
            }
            for own in writes
        ]

    def _read_control_flow(self, spec: dict) -> None:
        agents = spec["agents"]
        after = self.edges((first, agent["name"]) for agent in agents for first in agent.get("after", []))
        after += self.edges(spec.get("edges", []))
        routes = [
            {label: mask_of(map(self.names.index, targets)) for label, targets in agent.get("routes", {}).items()}
            for agent in agents
        ]
        jumps = {(router, to) for router, own in enumerate(routes) for mask in own.values() for to in members(mask)}
        plain = extended((0,) * self.size, after)
        forward = _forward(plain, jumps)
        self.has_loop = forward != jumps
        self.order = extended(plain, forward)
        routed = mask_of(target for _, target in forward)
        self.start = Place(1, 0, self.everyone & ~routed & ~mask_of(second for _, second in after), 0)
        # For each agent and route: who becomes due in this round, and who in the next.
        self.exits: list[dict[str | None, tuple[int, int]]] = []
        for agent, own in enumerate(routes):
            followers = mask_of(second for first, second in after if first == agent) & ~routed
            ahead = mask_of(target for router, target in forward if router == agent)
            exits = {label: (followers | (mask & ahead), mask & ~ahead) for label, mask in own.items()}
            self.exits.append(exits or {None: (followers, 0)})

    def _derived(self) -> Iterator[Edge]:
        casts = {self.start.due}
        for agent in sorted(range(self.size), key=self.order.__getitem__):
            casts = {
                cast | due if cast >> agent & 1 else cast for cast in casts for due, _ in self.exits[agent].values()
            }
        for writer, reader in product(range(self.size), repeat=2):
            if writer == reader or precedes(self.order, reader, writer):
                continue
            if not any(cast >> writer & cast >> reader & 1 for cast in casts):
                continue
            for channel in self.reads[reader]:
                both_update = channel in self.writes[reader] and channel in self.reads[writer]
                if channel in self.writes[writer] and not both_update:
                    yield writer, reader

    def seen(self, agent: int, state: State) -> State:
        return tuple([state[channel] for channel in self.reads[agent]])

    def written(self, agent: int, state: State, values: Iterable[Hashable]) -> State:
        result = list(state)
        for channel, value in zip(self.writes[agent], values, strict=True):
            result[channel] = self.channels[channel].fold(result[channel], value)
        return tuple(result)

    def after(self, place: Place, agent: int, route: str | None) -> Place:
        due, again = self.exits[agent][route]
        return Place(place.round, place.done | 1 << agent, (place.due | due) & ~(1 << agent), place.again | again)


def _forward(plain: Order, jumps: set[Edge]) -> set[Edge]:
    """The routes that aren't loops. The definition refers to itself, so close in on it from both sides."""

    def given(forward: set[Edge]) -> set[Edge]:
        order = extended(plain, forward)
        return {(router, to) for router, to in jumps if router != to and not precedes(order, to, router)}

    surely: set[Edge] = set()
    while (more := given(given(surely))) != surely:
        surely = more
    if given(surely) != surely:
        raise AmbiguousLoopError
    return surely
