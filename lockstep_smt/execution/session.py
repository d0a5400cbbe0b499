"""One run of a graph with real callables, on the interpreter that replays counterexamples."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from lockstep_smt.execution.calls import Act
from lockstep_smt.flow.order import Order
from lockstep_smt.model.graph import Agent
from lockstep_smt.model.results import Run
from lockstep_smt.model.values import EMPTY
from lockstep_smt.replay.interleaving import Machine
from lockstep_smt.support.errors import Undecided

Caller = Callable[[Agent, Mapping[str, Any]], Awaitable[Act]]


class Session:
    """Every write in `order`'s graph must be opaque, so that the interpreter takes the values that agents return."""

    def __init__(self, order: Order, inputs: Mapping[str, Any], call: Caller, max_iterations: int) -> None:
        self._agents, self._inputs, self._call = order.graph.agents, inputs, call
        self._max_iterations = max_iterations
        self._ready: list[int] = []
        self._act = Act({}, None)
        self._machine = Machine(order, self, lambda _, node: self._ready.append(node))

    def input(self, channel: str) -> Any:
        return self._inputs.get(channel, EMPTY)

    def act(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
        return self._act.writes, self._act.route

    def _begins_iteration(self) -> bool:
        machine = self._machine
        if machine.iteration and not machine.loops_again:
            return False
        if machine.iteration >= self._max_iterations:
            raise Undecided(f"the run still loops after {machine.iteration:,} iterations; raise max_iterations")
        machine.begin_iteration()
        return True

    def _start(self, node: int) -> Awaitable[Act]:
        self._ready.remove(node)
        return self._call(self._agents[node], self._machine.reads_of(self._agents[node]))

    def _commit(self, node: int, act: Act) -> None:
        self._act = act
        self._machine.fire(node)

    async def in_turns(self, choose: Callable[[Sequence[str]], str]) -> Run:
        while self._ready or self._begins_iteration():
            if ready := {self._agents[node].name: node for node in sorted(self._ready)}:
                node = ready[choose(list(ready))]
                self._commit(node, await self._start(node))
        return self._machine.result()

    async def concurrently(self) -> Run:
        """An agent starts as soon as the order allows, unless it and a running one would share a channel that one
        reads and the other writes. What it read then still holds when it ends, so the run equals a proved schedule.
        """
        running: dict[asyncio.Future[Act], int] = {}
        read, written = Counter[str](), Counter[str]()

        def count(node: int, change: int) -> None:
            read.update(dict.fromkeys(self._agents[node].reads, change))
            written.update({write.channel: change for write in self._agents[node].writes})

        try:
            while running or self._ready or self._begins_iteration():
                for node in sorted(self._ready):
                    agent = self._agents[node]
                    if not any(written[n] for n in agent.reads) and not any(read[w.channel] for w in agent.writes):
                        count(node, 1)
                        running[asyncio.ensure_future(self._start(node))] = node
                done = (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0] if running else set()
                for future in sorted(done, key=running.__getitem__):
                    count(node := running.pop(future), -1)
                    self._commit(node, future.result())
        finally:
            for future in running:
                future.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        return self._machine.result()
