"""Where a text comes from. An origin travels among the sources that a value depends on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from lockstep_smt.effects.domain.names import Site
from lockstep_smt.effects.domain.values import Const, Opaque, Value
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.model.graph import Location


@dataclass(frozen=True)
class Origin:
    """`trail` has the lines that the text has passed, and `graph` is the run whose state it is from."""

    source: Literal["state", "model"]
    name: str
    graph: Site | None = None
    trail: tuple[Location, ...] = ()
    safe_for: frozenset[str] = frozenset()


def origins_in(vm: Machine, deps: int) -> list[Origin]:
    return [source.subject for source in vm.names.sources_in(deps & vm.names.mask("origin"))]


def with_origins(vm: Machine, value: Value, origins: Iterable[Origin]) -> Value:
    deps = value.deps & ~vm.names.mask("origin")
    for origin in origins:
        deps |= vm.source("origin", origin)
    return value._replace(deps=deps)


def is_harmless(value: Value) -> bool:
    """A number cannot carry an attack, and nor can one of a fixed set of values."""
    return all(type(a) is Const or (type(a) is Opaque and a.cls in (int, float, bool)) for a in value.atoms)


def carried_by(vm: Machine, values: Iterable[Value]) -> list[Origin]:
    """The origins of the values, and of all that they hold."""
    pending, seen, deps = list(values), set(), 0
    for value in pending:
        deps |= 0 if is_harmless(value) else value.deps
        for obj in (ref.obj for ref in value.refs if ref.obj.kind == "made" and ref.obj not in seen):
            seen.add(obj)
            pending += vm.open(obj)[1].values()
    return origins_in(vm, deps)
