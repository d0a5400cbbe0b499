"""What the frameworks' own objects do when a step's code uses them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, NOTHING, Value
from lockstep_smt.effects.frameworks.inner_runs import Crews, agent_run
from lockstep_smt.effects.frameworks.outline import Kind, Outside, Path, Use
from lockstep_smt.effects.python import changes, containers
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.machine import Host, Machine
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.frameworks import is_a

# For a class's import path: the shared path that its instances stand for, and each keyword's own.
Records = Mapping[str, tuple[Path, Mapping[str, Path]]]
ARTIFACTS = (Outside("artifacts"),)
# A save adds a version to those that there are.
_ARTIFACT_USES: dict[str, Kind] = {"save_artifact": "changes", "load_artifact": "reads", "list_artifacts": "reads"}


class FrameworkHost(Host):
    """`root` gives the shared object at a path."""

    def __init__(self) -> None:
        self.records: Records = {}
        self.root: Callable[[Path], Value] = lambda _: NONE
        self._crews = Crews()

    def construct(self, vm: Machine, cls: Any, args: Args) -> Value | None:
        return self._crews.constructed(vm, cls, args)

    def call(self, vm: Machine, path: str, receiver: Value | None, args: Args, usual: Callable[[], Value]) -> Value:
        name = path.rpartition(".")[2]
        if path in self.records and args.is_exact and not args.positional:
            return self._record(vm, *self.records[path], args)
        if name in ("run_async", "run_node") and (ran := self._program(vm, name, receiver, args)) is not None:
            return ran
        if (ran := self._crews.call(vm, path, args)) is not None:
            return ran
        if path in ("agents.run.Runner.run", "agents.run.Runner.run_sync") and (ran := agent_run(vm, args)) is not None:
            return ran
        if path == "agents.guardrail.GuardrailFunctionOutput" and args.is_exact:
            fields = enumerate(("output_info", "tripwire_triggered"))
            return vm.new(SimpleNamespace, Cell({key: args.get(place, key) or NONE for place, key in fields}))
        if name in _ARTIFACT_USES and self.records and args.is_exact and self._is_context(vm, receiver):
            return self._artifact(vm, name, args)
        if name == "to_dict" and receiver is not None and all(r.obj in vm.world.watched for r in receiver.refs):
            containers.update(vm, copy := vm.new(dict), receiver)
            return copy
        return usual()

    def method_behind(self, member: Any) -> Any:
        return vars(member).get("_meth", member) if type(member).__module__.startswith("crewai.flow.") else member

    @staticmethod
    def _is_context(vm: Machine, receiver: Value | None) -> bool:
        refs = receiver.refs if receiver else ()
        return bool(refs) and all(ref.obj in vm.world.watched and ref.obj.parent is None for ref in refs)

    def _artifact(self, vm: Machine, method: str, args: Args) -> Value:
        """Each file name is a key."""
        file, deps = args.get(0, "filename"), inspect(vm, *args.values()).deps
        named = file is not None and type(file.constant) is str
        doubt = None if named or file is None else "it uses an artifact whose name is not known"
        path = (*ARTIFACTS, file.constant) if file and named else ARTIFACTS
        use = Use(_ARTIFACT_USES[method], path, vm.names.locations[vm.line], doubt=doubt)
        if vm.strand is not None or vm.state.live:
            use = replace(use, concurrent="it uses artifacts from tasks of its own")
        vm.note("uses", use, deps)
        return vm.answer(deps=deps)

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
