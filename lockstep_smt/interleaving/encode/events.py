"""A graph unrolled to a fixed number of iterations, which makes it a loop-free graph of events."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import ALWAYS, NEVER, Guards, Option
from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import Agent, Write

# A loop target, and whether it is among those that restart.
Condition = tuple[int, bool]
# For each channel, the conditions at a restart under which it may hold different values in the two runs.
Drift = Mapping[str, Collection[Condition]]


@dataclass(frozen=True)
class Absorbs:
    """Whenever `target` restarts, writing `value` would leave the channel as it is."""

    target: int
    channel: str
    value: Any


@dataclass(frozen=True)
class Accompanies:
    """Whenever `target` restarts, `other` does too: `always`, or else never."""

    target: int
    other: int
    always: bool


Fact = Absorbs | Accompanies


class Events:
    """An event is one node of the order in one iteration. A closing event follows each iteration; `end` is the last.

    With `drift`, the events start at any restart of a loop, from any state, instead of at the graph's start.
    """

    def __init__(self, order: Order, iterations: int = 1, drift: Drift | None = None) -> None:
        self.order, self.graph, self.iterations, self.drift = order, order.graph, iterations, drift
        self.stride = len(order.preds) + 1
        self.end = iterations * self.stride - 1
        self.guards = Guards()
        self.guard: list[int] = []
        self.preds: list[list[int]] = []
        self.sequence: list[int] = []
        targets = order.control.loop_targets
        # Entries are free, so each is the first route of an imaginary router.
        self.entries = {} if drift is None else {t: self.guards.options(ALWAYS, -1 - t, 2)[0] for t in targets}
        self.restarts = self.last_entries = self.entries
        for iteration in range(iterations):
            self._add_iteration(iteration * self.stride)
        self.succs = dag.transpose(self.preds)
        self.writers = {name: self._occurrences(agents) for name, agents in order.writers.items()}
        self.readers = {name: self._occurrences(agents) for name, agents in order.readers.items()}
        self.routers = self._occurrences(n for n, agent in enumerate(self.graph.agents) if len(agent.routes) > 1)

    def _add_iteration(self, offset: int) -> None:
        order = self.order
        self.last_entries = self.restarts
        entries = None if offset == 0 and self.drift is None else self.restarts
        running, self.restarts = order.control.guards_of_iteration(self.guards, order.sequence, entries, offset)
        self.guard += [*running, *[NEVER] * (self.stride - 1 - order.size), ALWAYS]
        self.preds += [[p + offset for p in preds] or [offset - 1] for preds in order.preds] if offset else order.preds
        self.preds.append([node + offset for node, succs in enumerate(order.succs) if not succs])
        self.sequence += [*(node + offset for node in order.sequence), offset + self.stride - 1]

    def _occurrences(self, agents: Iterable[int]) -> list[int]:
        agents = list(agents)
        events = (offset + agent for offset in range(0, self.end, self.stride) for agent in agents)
        return [event for event in events if self.guard[event] != NEVER]

    def agent(self, event: int) -> Agent:
        return self.graph.agents[event % self.stride]

    def iteration(self, event: int) -> int:
        return event // self.stride + 1

    def event(self, agent: str, iteration: int) -> int:
        return (iteration - 1) * self.stride + self.order.control.index[agent]

    def write(self, event: int, channel: str) -> Write:
        return next(write for write in self.agent(event).writes if write.channel == channel)

    def route(self, router: int, choices: Mapping[int, int]) -> int:
        """The route chosen for a router event, or else its first that does not loop."""
        if router in choices:
            return choices[router]
        loops, node = self.order.control.loops, router % self.stride
        return next((route for route in range(len(self.agent(router).routes)) if (node, route) not in loops), 0)

    def holding(self, choices: Mapping[int, int]) -> list[bool]:
        """Whether each guard holds under these route choices."""
        holds = [True, False]
        for entry in self.guards.table[len(holds) :]:
            if isinstance(entry, Option):
                holds.append(holds[entry.parent] and self.route(entry.router, choices) == entry.route)
            else:
                holds.append(any(holds[member] for member in entry))
        return holds

    def latest_first(self) -> list[int]:
        """The schedule that is most unlike `sequence`."""
        return dag.topological(self.preds, self.succs, lambda event: -event)

    def reach(self, marked: Iterable[int]) -> dag.Reach:
        return dag.Reach(self.preds, self.succs, self.sequence, marked)
