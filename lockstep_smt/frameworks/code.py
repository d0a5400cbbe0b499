"""Read the functions of a framework's program: its tools, callbacks and steps."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from inspect import Parameter
from typing import Any, get_type_hints

from lockstep_smt.frameworks.outline import Link, anything, output_of
from lockstep_smt.frontends.langgraph.stubs import is_stub
from lockstep_smt.frontends.langgraph.wiring import Declaration
from lockstep_smt.inference.entry import innermost, location_of, result_of
from lockstep_smt.inference.shared_state import Path, SharingMachine, Use
from lockstep_smt.inference.unknowns import Many, Origin, Unknown, is_plain
from lockstep_smt.inference.volatility import Volatile, is_installed, package_of
from lockstep_smt.model import types
from lockstep_smt.model.annotations import from_annotation
from lockstep_smt.model.graph import Location
from lockstep_smt.symbolic.values import Const, Items, Ref, Sym, Value, options_of

# Takes a use of what the function was given to the uses of the state that it amounts to.
Placing = Callable[[Use], Sequence[Use]]
SPAWNS = "it starts tasks or threads of its own"


@dataclass
class Behaviour:
    """`raw` has the uses before they were placed, with the values that they store."""

    uses: list[Use] = field(default_factory=list)
    links: set[Link] = field(default_factory=set)
    raw: Mapping[Use, Sequence[Value]] = field(default_factory=dict)
    result: Value = field(default_factory=Unknown)
    location: Location | None = None
    is_async: bool = False
    pauses: bool = False
    programs: Sequence[Any] = ()
    spawns: bool = False


@dataclass(frozen=True)
class Labels:
    """The sets of labels that a value is known to stand for. It may also be `one` other label, or `several`."""

    known: tuple[frozenset[Any], ...]
    one: bool = False
    several: bool = False


def hints_of(function: Any) -> dict[str, Any]:
    try:
        return get_type_hints(innermost(function))
    except Exception:
        return dict(getattr(innermost(function), "__annotations__", {}))


def type_from(hint: Any, function: Any) -> types.Type:
    found = from_annotation(hint, getattr(innermost(function), "__globals__", None))
    return types.ANY if isinstance(found, types.Foreign) and not isinstance(found.hint, type) else found


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def labels_in(values: Sequence[Value]) -> Labels:
    known: list[frozenset[Any]] = []
    one = several = False
    for _, option in (case for value in values for case in options_of(value)):
        if isinstance(option, Ref):
            inner = labels_in([option.data])
            known, one, several = [*known, *inner.known], one or inner.one, several or inner.several
        elif isinstance(option, Const):
            known.append(frozenset([_label(option.value)]))
        elif isinstance(option, Items) and all(isinstance(item, Const) for item in option.items):
            known.append(frozenset(_label(getattr(item, "value", None)) for item in option.items))
        elif isinstance(option, Unknown) and isinstance(option.type, types.Choice):
            known += [frozenset([_label(value)]) for value in option.type.values]
        elif isinstance(option, Sym) or (isinstance(option, Unknown) and is_plain(option.type)):
            one = True
        else:
            one, several = one or not isinstance(option, Items | Many), True
    return Labels(tuple(dict.fromkeys(known)), one, several)


def _label(value: Any) -> Any:
    return value.value if isinstance(value, Enum) else value


class CodeReader:
    """Each function is read once, although an outline is drawn twice. `machines` has those that read them."""

    def __init__(
        self,
        volatile: Volatile,
        declarations: Mapping[str, Declaration],
        machine: type[SharingMachine] = SharingMachine,
    ) -> None:
        self._volatile, self._declarations, self._machine = volatile, declarations, machine
        self._read: dict[tuple[str, int, int], tuple[Any, Behaviour]] = {}
        self.machines: list[tuple[str, SharingMachine]] = []
        self.relied: set[int | str] = set()

    def read(
        self,
        name: str,
        function: Any,
        given: Mapping[str, Value],
        placing: Placing,
        *,
        cooperative: bool = False,
        records: Mapping[type, tuple[Path, Mapping[str, Path]]] | None = None,
    ) -> Behaviour:
        """Parameters that are not `given` get any value of their type, as a model would supply.

        `cooperative` says that an async function shares its state only with others on the same event loop.
        """
        key = name, id(getattr(function, "__func__", function)), id(getattr(function, "__self__", None))
        if key not in self._read:
            vm = self._machine(self._volatile, frozenset([package_of(innermost(function))]))
            vm.records, vm.cooperative = records or {}, cooperative and inspect.iscoroutinefunction(innermost(function))
            self._read[key] = function, self._declared(name, function, self._run(vm, name, function, given, placing))
            self.machines.append((name, vm))
            self.relied |= vm.relied
        return self._read[key][1]

    def _run(
        self, vm: SharingMachine, name: str, function: Any, given: Mapping[str, Value], placing: Placing
    ) -> Behaviour:
        inner, location = innermost(function), location_of(function)
        is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        if is_stub(function) or not inspect.isfunction(inner):
            return Behaviour([anything("it has no source to read")] if given else [], pauses=True)
        if not given and is_installed(inner.__code__.co_filename):
            return Behaviour(is_async=is_async, pauses=True)
        hints, origin = hints_of(function), Origin("model", "a tool's argument", (location,))
        values = {
            each: given.get(each.name) or Unknown(type_from(hints.get(each.name, Any), function), origins=(origin,))
            for each in parameters_of(function)
            if each.name not in getattr(function, "keywords", {})
        }
        # What is given under a name that no parameter has goes to `*args`.
        extra = [value for key, value in given.items() if key not in {each.name for each in values}]
        by_place = (Parameter.POSITIONAL_ONLY, *([Parameter.POSITIONAL_OR_KEYWORD] if extra else []))
        positional = [*(value for each, value in values.items() if each.kind in by_place), *extra]
        named = {each.name: value for each, value in values.items() if each.kind not in by_place}
        result = result_of(vm, function, positional, named)
        vm.location = location
        vm.store("replaces", output_of(name), result)
        own = [use for use in vm.uses if use.path != output_of(name) or use.kind != "replaces"]
        own = [replace(use, concurrent=SPAWNS) if vm.spawns and use in vm.in_helpers else use for use in own]
        uses = [placed for use in own for placed in placing(use)]
        links = {
            (one.path, other.path, whole)
            for first, second, whole in vm.links
            for one in placing(Use("changes", first))
            for other in placing(Use("changes", second))
            if one.path != other.path and not (one.doubt or other.doubt)
        }
        return Behaviour(
            uses, links, vm.uses, result, location, is_async, vm.pauses, [*vm.programs.values()], vm.spawns
        )

    def _declared(self, name: str, function: Any, found: Behaviour) -> Behaviour:
        marked = getattr(innermost(function), "__lockstep_smt__", None)
        own_name = getattr(innermost(function), "__name__", name)
        declared = self._declarations.get(own_name) or Declaration(**(marked if isinstance(marked, dict) else {}))
        uses = found.uses
        if declared.writes is not None:
            uses = [use for use in uses if use.kind == "reads" and (use.path or not use.doubt)]
            uses += [Use("replaces", tuple(key.split(".")), found.location) for key in declared.writes]
        if declared.reads is not None:
            uses = [use for use in uses if use.kind != "reads"]
            uses += [Use("reads", tuple(key.split(".")), found.location) for key in declared.reads]
        return replace(found, uses=uses)
