"""A plain interpreter for interleaving graphs."""

import heapq
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import Agent
from lockstep_smt.model.results import Run, Step
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.replay.folds import fold


class NotARun(Exception):
    """The graph does not allow this schedule, or a step of it could not be carried out."""


class Behaviour(Protocol):
    """The unknowns of a graph: its inputs, and what each agent makes of what it reads."""

    def input(self, channel: str) -> Any: ...

    def act(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
        """The agent's opaque writes and its route."""
        ...


class Machine:
    """One run in progress. `on_ready` hears of each agent that may now be fired."""

    def __init__(self, order: Order, behaviour: Behaviour, on_ready: Callable[[int, int], None]) -> None:
        self._order, self._behaviour, self._on_ready = order, behaviour, on_ready
        self._held = {
            name: behaviour.input(name) if channel.initial is OPAQUE else channel.initial
            for name, channel in order.graph.channels.items()
        }
        self._unmerged: dict[str, list[Any]] = {}
        self._restart: set[int] = set()
        self.steps: list[Step] = []
        self.iteration = 0

    @property
    def loops_again(self) -> bool:
        return bool(self._restart)

    def begin_iteration(self) -> None:
        self.iteration += 1
        self._entries, self._restart = self._restart, set()
        self._ran: set[int] = set()
        self._taken: set[tuple[int, int]] = set()
        self._waiting = [len(preds) for preds in self._order.preds]
        self._release([node for node, count in enumerate(self._waiting) if not count])

    def _runs(self, node: int) -> bool:
        control = self._order.control
        if node >= self._order.size:
            return False
        if node in self._entries:
            return True
        if node in control.routed_by:
            return not self._taken.isdisjoint(control.routed_by[node])
        return not self._ran.isdisjoint(control.after[node]) if control.after[node] else self.iteration == 1

    def _release(self, free: list[int]) -> None:
        while free:
            node = free.pop()
            if self._runs(node):
                self._on_ready(self.iteration, node)
            else:
                free += self._finish(node)

    def _finish(self, node: int) -> list[int]:
        free = []
        for other in self._order.succs[node]:
            self._waiting[other] -= 1
            if not self._waiting[other]:
                free.append(other)
        return free

    def _value(self, name: str) -> Any:
        if updates := self._unmerged.pop(name, None):
            try:
                self._held[name] = fold(self._order.graph.channels[name], self._held[name], updates)
            except Exception as error:
                raise NotARun(f"the reducer of {name!r} raised {type(error).__name__}: {error}") from error
        return self._held[name]

    def reads_of(self, agent: Agent) -> dict[str, Any]:
        return {name: value for name in agent.reads if (value := self._value(name)) is not EMPTY}

    def fire(self, node: int) -> None:
        agent = self._order.graph.agents[node]
        reads = self.reads_of(agent)
        opaque, route = self._behaviour.act(agent, self.iteration, reads)
        writes = {write.channel: opaque[write.channel] if write.opaque else write.value for write in agent.writes}
        for name, value in writes.items():
            self._unmerged.setdefault(name, []).append(value)
        if route is not None:
            taken = (node, list(agent.routes).index(route))
            self._taken.add(taken)
            self._restart.update(self._order.control.loops.get(taken, ()))
        self.steps.append(Step(agent.name, self.iteration, reads, writes, route))
        self._ran.add(node)
        self._release(self._finish(node))

    def result(self) -> Run:
        state = {name: value for name in self._held if (value := self._value(name)) is not EMPTY}
        return Run(tuple(self.steps), state, finished=not self.loops_again)


def run_by_priority(order: Order, behaviour: Behaviour, priority: Callable[[int, int], Any], iterations: int) -> Run:
    """Always fire the ready agent of least `priority(iteration, agent)`, for at most so many iterations."""
    ready: list[tuple[Any, int]] = []
    machine = Machine(
        order, behaviour, lambda iteration, node: heapq.heappush(ready, (priority(iteration, node), node))
    )
    while not machine.iteration or (machine.loops_again and machine.iteration < iterations):
        machine.begin_iteration()
        while ready:
            machine.fire(heapq.heappop(ready)[1])
    return machine.result()


def run_schedule(order: Order, behaviour: Behaviour, schedule: Sequence[str], unlisted: Collection[int] = ()) -> Run:
    """Fire exactly these agents, and the `unlisted` ones as soon as they may run.

    Raises NotARun unless they are whole iterations in an order the graph allows.
    """
    ready: set[int] = set()
    eager: list[int] = []
    machine = Machine(order, behaviour, lambda _, node: eager.append(node) if node in unlisted else ready.add(node))

    def catch_up() -> None:
        while eager:
            machine.fire(eager.pop())

    machine.begin_iteration()
    catch_up()
    for number, name in enumerate(schedule, 1):
        if not ready and machine.loops_again:
            machine.begin_iteration()
            catch_up()
        node = order.control.index.get(name)
        if node is None:
            raise NotARun(f"the graph has no agent {name!r}")
        if node not in ready:
            raise NotARun(f"{name!r} cannot run as step {number}: it must wait, or is not on this route")
        ready.remove(node)
        machine.fire(node)
        catch_up()
    if ready:
        raise NotARun(f"the schedule leaves out {order.graph.agents[min(ready)].name!r}")
    return machine.result()
