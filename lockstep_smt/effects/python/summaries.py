"""Function summaries.

A call sees only its arguments and the task's objects that they reach. What it returns, leaves in those objects and
logs is kept under exactly that, and serves every later call with the same, until something that it looked at in the
shared heap grows. A function that is called in many ways gets its constants generalised.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import cells, values
from lockstep_smt.effects.domain.cells import Cell, State
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.guards import NEVER
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import BOTTOM, Atom, Ref, Value
from lockstep_smt.effects.python.code import Code
from lockstep_smt.effects.python.lifetimes import with_leaves
from lockstep_smt.effects.python.loops import RETURNED
from lockstep_smt.effects.python.machine import Frame, NotUnderstood
from lockstep_smt.effects.python.made_once import from_getter
from lockstep_smt.effects.python.memos import without_probes

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MOST_CONTEXTS = 80
_DEEPEST = 40
# A function that calls itself in many places is soon summed up without being unfolded.
_UNFOLDINGS, _MOST_UNFOLDED = 2, 4


@dataclass
class Summary:
    """`end` has the result and the objects as the call leaves them, and `raised` as an exception may."""

    site: Site
    end: State
    raised: State
    log: Log
    risk: int
    thrown: Value
    checked: int = -1


def _compute(vm: Machine, code: Code, bindings: dict[str, Value], heap: dict[Obj, Cell], site: Site) -> Summary:
    from lockstep_smt.effects.python.functions import run_body

    outer = vm.state, vm.log, vm.frame, vm.risk, vm.thrown, vm.jumps
    vm.state = State({}, dict(heap), live=vm.state.live, facts=vm.state.facts)
    vm.log, vm.frame, vm.risk, vm.thrown = Log(), Frame(code), 0, BOTTOM
    vm.active.append(code)
    try:
        with vm.inside(site):
            run_body(vm, code, bindings)
            for state in (returns := vm.frame.exits.get("return", [])):
                state.variables = {RETURNED: state.variables[RETURNED]}
            vm.state = end = vm.joined(returns)
            result = without_probes(vm, end.variables.get(RETURNED, BOTTOM), 0)
        for state in (end, vm.frame.raised):
            state.variables = {RETURNED: result} if state is end else {}
            state.heap = cells.reachable(state.heap, [*state.variables.values(), *map(values.reference, heap)])
        return Summary(site, end, vm.frame.raised, vm.log, vm.risk, vm.thrown)
    finally:
        vm.active.pop()
        vm.state, vm.log, vm.frame, vm.risk, vm.thrown, vm.jumps = outer


def _is_portable(vm: Machine, summary: Summary, heap: dict[Obj, Cell]) -> bool:
    """Whether nothing in it is known by its call's site, apart from new objects that only its result holds."""
    end, site = summary.end, summary.site
    if summary.log.tied or any(end.heap.get(obj) is not cell for obj, cell in heap.items() if end.path != NEVER):
        return False
    held = [*end.variables.values(), summary.thrown, *(value for cell in end.heap.values() for value in cell.values())]
    shared = [ref.obj for value in held for ref in value.refs if ref.obj not in end.heap]
    shared += [event.obj for event in summary.log.events if event.obj not in vm.world.exposed]
    return not any(obj.site is not None and obj.site.within(site) for obj in shared)


def _moved(vm: Machine, summary: Summary, site: Site) -> Summary:
    """The summary for another call, which makes objects and choices of its own."""
    old, names, forget = summary.site, vm.names, vm.made_under.get(summary.site, 0)

    def renamed(obj: Obj) -> Obj:
        if obj.age == "shared" or obj.site is None or not obj.site.within(old):
            return obj
        return names.made(names.moved(obj.site, old, site), obj.cls, obj.real, obj.age)

    def change(atom: Atom) -> Atom:
        atom = with_leaves(names, atom, lambda leaf: leaf.op != "state" and leaf.args[0].within(old))
        return atom._replace(obj=renamed(atom.obj)) if type(atom) is Ref else atom

    def moved(state: State) -> State:
        def value(held: Value) -> Value:
            return vm.mapped(held, change, forget)

        heap = {renamed(obj): cell if renamed(obj) == obj else cell.mapped(value) for obj, cell in state.heap.items()}
        variables = {name: value(held) for name, held in state.variables.items()}
        escaped = frozenset(obj for obj in state.escaped if renamed(obj) == obj)
        return State(variables, heap, vm.guards.forgetting(state.path, forget), 0, escaped, state.live, state.facts)

    log = summary.log
    if forget:
        events = {key: (vm.guards.forgetting(guard, forget), deps) for key, (guard, deps) in log.events.items()}
        notes = {key: (vm.guards.forgetting(guard, forget), deps) for key, (guard, deps) in log.notes.items()}
        log = replace(log, events=events, notes=notes)
    return Summary(site, moved(summary.end), moved(summary.raised), log, summary.risk, summary.thrown)


def _applied(vm: Machine, state: State, inner: State, heap: dict[Obj, Cell]) -> State:
    """The caller's state after the call."""
    for obj, cell in inner.heap.items():
        if obj in heap and cell is not heap[obj] and cell != heap[obj]:
            vm.writes += 1
            if state.control:
                before = list(heap[obj].values())
                cell = cell.mapped(lambda value: value if value in before else value.on(state.control))  # noqa: B023
                cell = cell._replace(shape=cell.shape | (state.control if cell[1:] != heap[obj][1:] else 0))
        state.heap[obj] = cell
    for obj in inner.escaped:
        vm.writes += state.heap.pop(obj, None) is not None
    state.escaped |= inner.escaped
    state.live, state.facts = inner.live, inner.facts
    return state


def _current(vm: Machine, key: Hashable) -> Summary | None:
    summary: Summary | None = vm.summaries.get(key)
    if summary is not None and summary.checked != vm.world.clock:
        if not vm.world.is_current(summary.log.touched):
            return None
        summary.checked = vm.world.clock
    return summary


def _summary(vm: Machine, code: Code, bindings: dict[str, Value]) -> tuple[Summary, dict[Obj, Cell]]:
    heap, site, state = cells.reachable(vm.state.heap, bindings.values()), vm.site(), vm.state
    context = (
        vm.catching,
        vm.held,
        vm.marks,
        vm.strand,
        state.live,
        state.facts,
        vm.graph,
        0 if code.is_users else vm.line,
    )
    frozen = tuple((obj, cell.frozen()) for obj, cell in heap.items())
    key = code, tuple(bindings.items()), frozen, context, vm.context.loops if heap else ()
    if (summary := _current(vm, (key, site))) is not None:
        return summary, heap
    if (summary := _current(vm, key) or _current(vm, (key, vm.task))) is not None:
        return _moved(vm, summary, site), heap
    vm.contexts[code] += 1
    vm.summaries[key, site] = summary = _compute(vm, code, bindings, heap, site)
    if _is_portable(vm, summary, heap):
        vm.summaries[(key, vm.task) if summary.log.of_task else key] = summary
    return summary, heap


def _recursive(vm: Machine, code: Code, bindings: dict[str, Value]) -> Value:
    """One run stands for all deeper calls. Their arguments and results meet in an object of the shared heap."""
    place = vm.names.obj(("calls", code, vm.task), "internal", site=vm.task)
    vm.log.of_task = True
    vm.touch(place)

    def meet(name: str, value: Value) -> Value:
        vm.escape(value)
        known = vm.world.stored.get(place, cells.EMPTY_CELL).fields
        held = (
            values.vague(vm.guards, vm.published(value))
            if len(known.get(name, BOTTOM).options) > 4
            else vm.published(value)
        )
        vm.world.put(place, Cell({**known, name: held.on(vm.state.control)}))
        return vm.world.stored[place].fields[name].present

    general = {name: meet(name, value) for name, value in bindings.items()}
    result = BOTTOM
    if code not in vm.generalised:
        vm.generalised.add(code)
        try:
            with vm.inside(vm.site("loop")):
                result = vm.sometimes(lambda: _call(vm, code, general))
        finally:
            vm.generalised.remove(code)
    return meet(RETURNED, result)


def _call(vm: Machine, code: Code, bindings: dict[str, Value]) -> Value:
    summary, heap = _summary(vm, code, bindings)
    state = vm.state
    vm.log.absorb(summary.log, vm.guards, state.path, state.control)
    if vm.catching:
        vm.thrown = vm.join(vm.thrown, summary.thrown)
        vm.may_raise(summary.risk)
        if summary.raised.path != NEVER and (summary.raised.heap != heap or summary.raised.live != state.live):
            vm.state = _applied(vm, state.copy(), summary.raised, heap)
            vm.checkpoint()
            vm.state = state
    if summary.end.path == NEVER:
        vm.explained = True
        return vm.fail()
    _applied(vm, state, summary.end, heap).path = vm.guards.both(state.path, summary.end.path)
    return vm.here(summary.end.variables[RETURNED])


def run(vm: Machine, code: Code, bindings: dict[str, Value]) -> Value:
    bindings = {name: vm.here(value)._replace(line=0) for name, value in bindings.items()}
    if code not in vm.active and (kept := from_getter(vm, code, bindings, lambda own: run(vm, own, bindings))):
        return kept
    if vm.active.count(code) >= (_UNFOLDINGS if vm.contexts[code] <= _MOST_UNFOLDED else 1):
        return _recursive(vm, code, bindings)
    if len(vm.active) > _DEEPEST:
        raise NotUnderstood("its calls nest too deeply")
    if vm.contexts[code] > _MOST_CONTEXTS:
        bindings = {name: values.vague(vm.guards, value) for name, value in bindings.items()}
    return _call(vm, code, bindings)
