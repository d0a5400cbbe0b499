"""Uses of wild objects, each of which stands for all that some code which is not understood could reach.

Going through all of that at every use would take most of the time. Nothing in the shared heap depends on when it
happens, so under `gathered` a use is only noted, and those of one strand are worked out together at the end.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from lockstep_smt.effects.domain.cells import Cell, State
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.guards import NEVER, Guard
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import reference
from lockstep_smt.effects.python import fallback
from lockstep_smt.effects.python.machine import Frame, NotUnderstood
from lockstep_smt.effects.python.reading import CHANGED, GATHERING, WILD_USE, inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


class _Uses(NamedTuple):
    """All those of one object by one strand. Each of the `ways` is CHANGED, or a mode of reading."""

    wild: Obj
    strand: Site | None
    line: int
    ways: frozenset[str] = frozenset()
    beside: frozenset[Site] = frozenset()
    guard: Guard = NEVER


@contextlib.contextmanager
def gathered(vm: Machine) -> Iterator[None]:
    """The caller must run the block again whenever something that its log touched has grown."""
    marks, vm.marks = vm.marks, vm.marks | {GATHERING}
    try:
        yield
        before = vm.work
        for uses in _taken_from(vm, vm.log):
            # What a callback does that is not understood need not call the others again.
            called = set(vm.calling_back)
            pending = [uses]
            for each in (each for each in pending if not vm.is_skimming):
                pending += [more for more in _worked_out(vm, each) if more not in pending]
            vm.calling_back = called
        # Going through objects takes about a quarter as long as other work.
        vm.budget += (vm.work - before) * 3 // 4
    finally:
        vm.marks = marks


def _taken_from(vm: Machine, log: Log) -> list[_Uses]:
    found: dict[tuple[Obj, Site | None], _Uses] = {}
    for note in log.noted(WILD_USE):
        wild, way, strand, beside = note.detail
        uses = found.get((wild, strand)) or _Uses(wild, strand, note.line)
        guard = vm.guards.either(uses.guard, log.notes.pop(note)[0])
        found[wild, strand] = uses._replace(ways=uses.ways | {way}, beside=uses.beside | beside, guard=guard)
    return list(found.values())


def _worked_out(vm: Machine, uses: _Uses) -> list[_Uses]:
    """Gives the uses that the project's code makes when it is called back."""
    outer = vm.state, vm.log, vm.frame, vm.strand, vm.held, vm.catching
    vm.state, vm.log, vm.frame = State(path=uses.guard, live=uses.beside), Log(), Frame()
    vm.strand, vm.held, vm.catching = uses.strand, frozenset(), False
    try:
        with vm.inside(vm.names.site(uses.strand or vm.context, (WILD_USE, uses.wild))):
            vm.node, vm.line = None, uses.line
            try:
                _keep(vm, uses, fallback.wreak_through(vm, uses.wild) if CHANGED in uses.ways else 0)
            except Exception as error:
                if vm.strict and not isinstance(error, NotUnderstood):
                    raise
                vm.state, vm.log = State(), Log()
                vm.note("unknown", f"{fallback.reason_of(uses.wild)}, and what that may call could not be followed")
        live, log = vm.state.live - uses.beside, vm.log
    finally:
        vm.state, vm.log, vm.frame, vm.strand, vm.held, vm.catching = outer
    further = [each._replace(guard=uses.guard) for each in _taken_from(vm, log)]
    vm.log.absorb(log, vm.guards)
    vm.state.live |= live
    return further


def _keep(vm: Machine, uses: _Uses, deps: int) -> None:
    """The object's own cell says what its contents depend on, and lists them all, for the uses that are only noted."""
    wild, order = reference(uses.wild), 0
    for mode in (mode for mode in ("shown", "compared", "kept") if mode in uses.ways):
        seen = inspect(vm, wild, mode=mode, through_wild=True)
        deps, order = deps | seen.deps, order | seen.order
        held = (reference(obj) for obj in seen.objects if obj.kind != "variable")
        vm.world.put(uses.wild, Cell(rest=vm.join(*held)))
    vm.world.put(uses.wild, Cell(shape=deps, order=order))
