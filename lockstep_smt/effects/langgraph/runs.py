"""One run of a graph: all its tasks, interpreted until nothing that any of them looked at has grown."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import replace

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.names import Site
from lockstep_smt.effects.domain.values import BOTTOM, Value
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.langgraph.channels import Channels
from lockstep_smt.effects.langgraph.payloads import Payload
from lockstep_smt.effects.langgraph.tasks import Performance, Task
from lockstep_smt.load.langgraph.wiring import Declaration, Foreign, Node, Schema, Wiring
from lockstep_smt.model.graph import START
from lockstep_smt.support.errors import Undecided

_MOST_ROUNDS = 60
_MOST_PAYLOADS = 128


class Run:
    """`tasks` has each node's, one for the snapshot and one for each payload; `handlers` has their error handlers'."""

    def __init__(self, vm: Interpreter, site: Site, wiring: Wiring, settings: Mapping[str, Declaration]) -> None:
        self.vm, self.site, self.wiring, self.settings = vm, site, wiring, settings
        self.is_outermost = site.parent is None
        self.channels = Channels(vm, site, wiring, self.is_outermost)
        self.nodes = dict(wiring.nodes)
        if START in wiring.routers or any(START in sources for sources, _ in wiring.barriers):
            self.nodes = {START: Node(START, Foreign("the start"), Schema(())), **self.nodes}
        self.tasks: dict[str, dict[Hashable, Task]] = {name: {} for name in self.nodes}
        self.handlers: dict[Site, Task] = {}
        self._wired = {START, *(target for _, target in (*wiring.edges, *wiring.barriers))}
        self._places = {name: place for place, name in enumerate(self.nodes)}
        # For each target, the nodes that have ever routed to it.
        self._routing: defaultdict[str, set[str]] = defaultdict(set)
        # It stands for the run's output, in sources.
        self.output = vm.names.site(site, "output")
        self._leaving = vm.names.obj(("leaving", site), "internal")

    def all_tasks(self) -> Iterator[Task]:
        return self._tasks_of(self.nodes)

    def _tasks_of(self, names: Iterable[str]) -> Iterator[Task]:
        for name in names:
            for task in self.tasks[name].values():
                yield task
                yield from [self.handlers[task.site]] if task.site in self.handlers else ()

    @property
    def has_parallel_tasks(self) -> bool:
        leaving = Counter(source for source, _ in self.wiring.edges)
        for task in self.all_tasks():
            routes, guards = task.results.routes, self.vm.guards
            together = any(guards.meet(a.guard, b.guard) for a, b in itertools.combinations(routes, 2))
            leaving[task.node.name] += 2 if together or any(route.many for route in routes) else bool(routes)
        return any(count > 1 for count in leaving.values())

    def logs(self) -> list[Log]:
        return [*(task.log for task in self.all_tasks()), *self.channels.reductions.values()]

    def leave(self, command: Value) -> None:
        self.vm.world.put(self._leaving, Cell(rest=command))

    def commands_for_parent(self) -> Value:
        self.vm.touch(self._leaving)
        return self.vm.world.stored[self._leaving].rest if self._leaving in self.vm.world.stored else BOTTOM

    def settle(self) -> None:
        for _ in range(_MOST_ROUNDS):
            performed = [self._perform(node) for node in self.nodes.values()]
            if not self.channels.reduce() and not any(performed):
                return
        raise Undecided(f"what the tasks share did not settle in {_MOST_ROUNDS} rounds")

    def _arguments(self, name: str) -> dict[Hashable, tuple[Payload | None, int]]:
        """Each payload with the number of Sends that led to it. None stands for the snapshot."""
        found: dict[Hashable, tuple[Payload | None, int]] = {}
        triggered = name in self._wired
        pooled: list[Payload] = []
        for task in self._tasks_of(sorted(self._routing[name], key=self._places.__getitem__)):
            for route in (route for route in task.results.routes if route.target == name):
                triggered |= route.send is None
                if route.send is None:
                    continue
                payload = task.sent[route.send]
                if payload.label is None or (len(found) >= _MOST_PAYLOADS and (task.site, route.send) not in found):
                    pooled.append(payload)
                else:
                    # Two tasks of the sender may each make this Send.
                    alone = all(each.payload is None for each in self.tasks.get(task.node.name, {}).values())
                    found[task.site, route.send] = payload if alone else replace(payload, label=None), task.depth + 1
        if any(payload.own for payload in pooled):
            raise Undecided(f"a node is sent more than {_MOST_PAYLOADS} kinds of payload")
        if pooled:
            value = self.vm.join(*(payload.value for payload in pooled))
            found["pooled"] = Payload(value, (), self.site), 2
        return {**({None: (None, 0)} if triggered else {}), **found}

    def _perform(self, node: Node) -> bool:
        known, performed = self.tasks[node.name], False
        tasks = {}
        for key, (payload, depth) in self._arguments(node.name).items():
            task = known.get(key)
            if task is None or task.payload != payload or not self._is_current(task):
                site = self.vm.names.site(self.site, (node.name, key), "task")
                Performance(self, task := Task(node, site, payload, depth), node).perform()
                if node.error_handler is not None:
                    handler = Task(
                        node.error_handler, self.vm.names.site(self.site, ("handler", site), "task"), payload, depth
                    )
                    Performance(self, handler, node).perform()
                    self.handlers[site] = handler
                performed = True
            tasks[key] = task
        self.tasks[node.name] = tasks
        for task in self._tasks_of([node.name]):
            for route in task.results.routes:
                self._routing[route.target].add(node.name)
        return performed or tasks.keys() != known.keys()

    def _is_current(self, task: Task) -> bool:
        own = (task, *([self.handlers[task.site]] if task.site in self.handlers else []))
        return self.vm.is_skimming or all(self.vm.world.is_current(each.log.touched) for each in own)
