"""What the frameworks' own objects do when a step's code uses them."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, NOTHING, Value
from lockstep_smt.effects.frameworks.outline import Path
from lockstep_smt.effects.python import changes, containers
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.machine import Host, Machine
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.frameworks import is_a

# For a class's import path: the shared path that its instances stand for, and each keyword's own.
Records = Mapping[str, tuple[Path, Mapping[str, Path]]]


class FrameworkHost(Host):
    """`root` gives the shared object at a path."""

    def __init__(self) -> None:
        self.records: Records = {}
        self.root: Callable[[Path], Value] = lambda _: NONE

    def call(self, vm: Machine, path: str, receiver: Value | None, args: Args, usual: Callable[[], Value]) -> Value:
        name = path.rpartition(".")[2]
        if path in self.records and args.is_exact and not args.positional:
            return self._record(vm, *self.records[path], args)
        if name in ("run_async", "run_node") and (ran := self._program(vm, name, receiver, args)) is not None:
            return ran
        if name == "to_dict" and receiver is not None and all(r.obj in vm.world.watched for r in receiver.refs):
            containers.update(vm, copy := vm.new(dict), receiver)
            return copy
        return usual()

    def method_behind(self, member: Any) -> Any:
        return vars(member).get("_meth", member) if type(member).__module__.startswith("crewai.flow.") else member

    def _program(self, vm: Machine, name: str, receiver: Value | None, args: Args) -> Value | None:
        """`agent.run_async(ctx)` and `ctx.run_node(node)` run something known on the same state."""
        program = receiver if name == "run_async" else args.get(0, "node")
        reals = [ref.obj.real for ref in program.refs] if program is not None else []
        if not reals or not all(is_a(real, "google.adk", "BaseAgent", "BaseNode") for real in reals):
            return None
        deps = inspect(vm, *args.values()[1:]).deps
        for ref in program.refs if program else ():
            vm.note("program", (ref.obj, vm.strand is not None or bool(vm.state.live)), deps)
        vm.note("awaits")
        answer = vm.answer(deps=deps)
        return answer if name == "run_node" else vm.new(list, Cell(rest=answer))

    def _record(self, vm: Machine, path: Path, places: Mapping[str, Path], args: Args) -> Value:
        for name, value in args.keywords.items():
            place = places.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))
            if place is None or value.only == NOTHING or value.atoms == self.root(place).atoms:
                vm.note("shows", None, 0 if place else inspect(vm, value).deps)
            elif place[-1] == "state_delta":
                containers.update(vm, self.root(place), value)
            else:
                changes.set_field(vm, self.root(place[:-1]), place[-1], value)
        return self.root(path)
