"""What LangGraph gives the code of a task, and the graphs that it runs."""

import types as runtime
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from lockstep_smt.effects.agents import turns
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Site
from lockstep_smt.effects.domain.values import NONE, Value, constant, reference
from lockstep_smt.effects.domain.world import World
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.langgraph import prebuilt
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.snapshots import state_of
from lockstep_smt.effects.langgraph.subgraphs import run_inside
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import Host, Machine
from lockstep_smt.load.langgraph import adapter
from lockstep_smt.load.langgraph.wiring import Declaration, Schema, Wiring
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.errors import InputError, Undecided

_MAPPING = types.DictOf(types.STR, types.ANY)


class LangGraphHost(Host):
    """`runs` has one run for each place at which a graph is started, the outermost first."""

    def __init__(self, world: World, settings: Mapping[str, Declaration]) -> None:
        self._world, self._settings = world, settings
        self.runs: dict[Site, Run] = {}
        self._active: list[Run] = []
        self._wirings: dict[int, Wiring | str] = {}
        self._passed = world.names.obj("passed on", "internal")

    def start(self, vm: Interpreter, wiring: Wiring) -> Run:
        run = self._run_at(vm, vm.names.site(None, "graph", "graph"), wiring)
        self._active = [run]
        run.settle()
        while vm.distrust_failures():
            run.settle()
        return run

    def _run_at(self, vm: Machine, site: Site, wiring: Wiring) -> Run:
        assert isinstance(vm, Interpreter)
        if site not in self.runs:
            self.runs[site] = Run(vm, site, wiring, self._settings)
        return self.runs[site]

    def _wiring_of(self, graph: Any) -> Wiring | str:
        """Or else why it has none."""
        if id(graph) not in self._wirings:
            try:
                self._wirings[id(graph)] = graph if isinstance(graph, Wiring) else adapter.wiring_of(graph)
            except (InputError, Undecided) as refusal:
                self._wirings[id(graph)] = f"it runs a graph that cannot be read ({refusal})"
        return self._wirings[id(graph)]

    def run_graph(self, vm: Machine, graph: Any, given: Value) -> Value:
        wiring = self._wiring_of(graph)
        if sum(run.wiring is wiring for run in self._active):
            wiring = "it runs a graph that is already running"
        if isinstance(wiring, str):
            vm.note("unknown", wiring)
            return vm.fallback(wiring, [given])
        self._active.append(run := self._run_at(vm, vm.names.site(vm.site(), id(wiring), "graph"), wiring))
        try:
            return run_inside(vm, run, given)
        finally:
            self._active.pop()

    def edits_calls(self, vm: Machine, stored: Sequence[Value]) -> None:
        """Every new message is given an empty list."""
        cells = [vm.state.heap.get(ref.obj) for value in stored for ref in value.refs]
        if not cells or not all(cell is not None and cell.is_closed and not cell.fields for cell in cells):
            turns.record(vm, "edits")

    def makes_one_call(self, vm: Machine) -> bool:
        run, label = self.runs.get(vm.graph) if vm.graph else None, vm.task.label
        node = run.wiring.nodes.get(label[0]) if run and isinstance(label, tuple) else None
        return bool(
            run and node and prebuilt.runs_tools(node) and prebuilt.makes_one_call(run.vm, run.wiring, node.name)
        )

    def runs_together(self, vm: Machine) -> bool:
        """A checkpoint is written beside the next step."""
        return vm.has_child_tasks or any(r.has_parallel_tasks or r.wiring.checkpointed for r in self.runs.values())

    def passed_on(self, vm: Machine, config: Value, context: Value) -> None:
        parts = {"configurable": lookup(vm, config, constant("configurable")).present, "context": context}
        vm.escape(*parts.values())
        vm.expose(parts.values())
        self._world.put(self._passed, Cell({name: vm.published(part) for name, part in parts.items()}))

    def _given(self, vm: Machine, name: str, type_: types.Type, shown: str) -> Value:
        """What the outermost caller gave, or a task passed on to something that it ran."""
        vm.touch(self._passed)
        passed = self._world.stored.get(self._passed, Cell()).fields.get(name, NONE).present
        return vm.join(self._world.given(name, type_, None, shown), passed.where(lambda atom: atom != NONE.only))

    def _config(self, vm: Machine) -> Value:
        """Each task has a copy of its own, but not of what is in it."""
        shared = self._given(vm, "configurable", _MAPPING, "config['configurable']")
        own = vm.new(dict, Cell(base=shared))
        return vm.new(dict, Cell({"configurable": own}, base=self._world.given("config", _MAPPING, None, "config")))

    def injected(self, vm: Machine, name: str) -> Value:
        from langgraph.store.base import BaseStore

        if name == "config":
            return self._config(vm)
        if name == "state" and vm.graph is not None:
            run = self.runs[vm.graph]
            return state_of(vm, run.wiring, run.channels, Schema(tuple(run.wiring.channels)))
        if name == "store":
            return vm.join(vm.new(BaseStore), NONE)
        if name == "writer":
            return reference(self._world.named("<writer>"))
        if name != "runtime":
            return vm.answer(path="<exception>")
        schema = next((run.wiring.context_schema for run in self._active if run.wiring.context_schema), None)
        context = self._given(vm, "context", from_annotation(schema) if schema else types.ANY, "runtime.context")
        fields: dict[Hashable, Value] = {
            "context": vm.join(context, NONE),
            "store": self.injected(vm, "store"),
            "stream_writer": self.injected(vm, "writer"),
        }
        return vm.new(runtime.SimpleNamespace, Cell(fields, rest=vm.answer(path="<pure>")))
