"""Child tasks: the coroutines, threads and calls that run beside the code that starts them.

A child is interpreted where it starts, after all that it can reach has moved to the shared heap. Its events name its
strand, and until it is joined, every other event names it as running beside.
"""

from __future__ import annotations

from collections.abc import Callable, Coroutine, Hashable, Sequence
from concurrent.futures import Future
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import EVENT_LOOP
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import NONE, Atom, Ref, Value, constant, value_of
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.changes import MADE_WHEN
from lockstep_smt.effects.python.code import Code, user_method
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lifetimes import with_leaves
from lockstep_smt.effects.python.lookups import field

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RESULT, ALONE = "<its result>", "<alone>"
# Runs a library's call that was put off, on the arguments that were kept for it.
Resume = Callable[["Machine", Args], Value]


def packed(args: Args) -> dict[Hashable, Value]:
    return {
        **{("arg", place): value for place, value in enumerate(args.positional)},
        **{("named", name): value for name, value in args.keywords.items()},
    }


def unpacked(fields: dict[Hashable, Value]) -> Args:
    kept = [(key, value) for key, value in fields.items() if isinstance(key, tuple)]
    return Args(tuple(v for key, v in kept if key[0] == "arg"), {key[1]: v for key, v in kept if key[0] == "named"})


def deferred(vm: Machine, resume: Resume, args: Args) -> Value:
    """A coroutine of a library's."""
    return vm.new(Coroutine, Cell(packed(args)), resume)


def contents(vm: Machine, carrier: Ref) -> dict[Hashable, Value]:
    """What a coroutine or a thread was given. If an earlier loop made one in each iteration, and this loop takes each
    once, what was distinct there is distinct here.
    """
    obj, cell = vm.open(carrier.obj)
    loops = vm.context.loops
    earlier = [loop for loop in (obj.site.loops if obj.site else ()) if loop not in loops]
    if not (obj.age == "old" and len(earlier) == 1 and loops and carrier.own == loops[-1]):
        return {key: field(vm, value_of(carrier), key) for key in cell.fields}
    names, made_in = vm.names, earlier[0]

    def revived(atom: Atom) -> Atom:
        atom = with_leaves(
            names,
            atom,
            lambda leaf: leaf.op == "past",
            lambda leaf: (
                names.term("each", loops[-1], leaf.args[1], ("was", leaf.args[2])) if leaf.args[0] == made_in else None
            ),
        )
        if type(atom) is not Ref:
            return atom
        fresh = (
            atom.obj.age == "old" and atom.obj.site is not None and atom.obj.site.within(made_in) and not cell.repeats
        )
        return atom._replace(own=loops[-1] if fresh or atom.own == made_in else None)

    def value(held: Value) -> Value:
        each = held.deps & names.mask("each")
        deps = held.deps & ~each
        for source in names.sources_in(each):
            leaf = source.subject
            moved = (
                names.term("each", loops[-1], leaf.args[1], ("was", leaf.args[2])) if leaf.args[0] == made_in else leaf
            )
            deps |= vm.source("each", moved)
        return vm.mapped(held, revived)._replace(deps=deps)

    return {key: value(held) for key, held in cell.fields.items()}


def as_own(vm: Machine, value: Value) -> Value:
    """An object that this iteration made is its own."""
    loops = vm.context.loops

    def change(atom: Atom) -> Atom:
        if (
            type(atom) is Ref
            and loops
            and atom.obj.age == "young"
            and atom.obj.site
            and atom.obj.site.within(loops[-1])
        ):
            return atom._replace(own=loops[-1])
        return atom

    return vm.mapped(value, change)


def run_child(vm: Machine, reached: Sequence[Value], run: Callable[[], Value], thread: bool) -> tuple[Site, Value]:
    strand = vm.site("child")
    vm.log.tied = True
    vm.escape(*reached)
    before, outer = vm.state.copy(), (vm.strand, vm.held)
    vm.strand, vm.has_child_tasks = strand, True
    vm.held = (
        frozenset() if thread else frozenset(lock for lock in vm.held if lock == EVENT_LOOP or isinstance(lock, tuple))
    )
    try:
        with vm.inside(strand):
            result = run()
    finally:
        vm.strand, vm.held = outer
    vm.state = before if vm.ended else vm.state
    vm.state.live |= {strand}
    vm.state.facts, vm.state.path = before.facts, before.path
    return strand, result


def spawn(
    vm: Machine, reached: Sequence[Value], run: Callable[[], Value], thread: bool, group: Obj | None = None
) -> Value:
    """Start a child, and give its handle."""
    live = vm.state.live
    strand, result = run_child(vm, reached, run, thread)
    handle = vm.new(
        Future, Cell({RESULT: result, MADE_WHEN: constant(vm.state.path), ALONE: constant(strand not in live)})
    )
    for owner in (handle.refs[0].obj.site, *([(group.site, group.real is None or id(group.real))] if group else [])):
        vm.strands_of.setdefault(owner, set()).add(strand)
    return handle


def strands_in(vm: Machine, group: Obj) -> set[Site]:
    return vm.strands_of.get((group.site, group.real is None or id(group.real)), set())


def spawn_call(vm: Machine, function: Value, args: Args, thread: bool, group: Obj | None = None) -> Value:
    args = Args(
        tuple(as_own(vm, v) for v in args.positional),
        {n: as_own(vm, v) for n, v in args.keywords.items()},
        args.spread,
        args.more,
        args.more_keywords,
    )
    return spawn(vm, [function, *args.values()], lambda: vm.call(function, args), thread, group)


def _resume(vm: Machine, obj: Obj, fields: dict[Hashable, Value]) -> Value:
    if isinstance(obj.real, Code):
        return vm.resume(obj, obj.real, {key: value for key, value in fields.items() if type(key) is str})
    result: Value = obj.real(vm, unpacked(fields))
    return result


def scheduled(vm: Machine, awaitable: Value, group: Obj | None = None) -> Value:
    """A handle for each thing that it may be. A coroutine starts to run."""

    def one(part: Value) -> Value:
        obj = part.refs[0].obj if part.refs else None
        if obj is not None and obj.cls is Future:
            return part
        if obj is not None and obj.cls is Coroutine:
            fields = {key: as_own(vm, value) for key, value in contents(vm, part.refs[0]).items()}
            return spawn(vm, list(fields.values()), lambda: _resume(vm, obj, fields), False, group)
        if obj is not None and obj.kind == "wild":
            vm.note("unknown", f"{obj.real}, and it runs beside other code")
        return spawn(vm, [], lambda: awaited(vm, part), False, group)

    return vm.each(
        awaitable,
        lambda atom: (
            type(atom) is Ref and (atom.obj.cls in (Future, Coroutine) or atom.obj.kind == "wild") and atom.obj
        ),
        one,
    )


def wait_for(vm: Machine, handle: Value) -> None:
    """One task has ended. That ends its strand only if it was the only one."""
    if type(ref := handle.only) is Ref and ref.obj.site is not None:
        obj, cell = vm.open(ref.obj)
        if obj.age == "young" and cell.fields.get(ALONE, NONE).constant is True:
            vm.state.live = vm.state.live.difference(vm.strands_of.get(obj.site, ()))
        vm.state.facts |= {("joined", obj.site)}


def wait_for_all(vm: Machine, handles: Value) -> None:
    if type(ref := handles.only) is Ref and (cell := vm.state.heap.get(ref.obj)) is not None:
        vm.state.live = vm.state.live.difference(*(vm.strands_of.get(site, ()) for site in cell.handles))
        for key, handle in cell.fields.items():
            if key not in cell.looped and not handle.may_be_absent:
                wait_for(vm, handle)


def result_of(vm: Machine, handle: Value) -> Value:
    wait_for(vm, handle)
    return field(vm, handle, RESULT)


def awaited(vm: Machine, value: Value) -> Value:
    vm.note("awaits")
    return resumed(vm, value)


def resumed(vm: Machine, value: Value) -> Value:
    """What it comes to, if it is a coroutine or a handle."""

    def one(part: Value) -> Value:
        obj = part.refs[0].obj if part.refs else None
        if obj is not None and obj.cls is Coroutine:
            return _resume(vm, obj, contents(vm, part.refs[0]))
        if obj is not None and user_method(vm, obj.cls, "__await__"):
            return vm.fallback(f"`{obj.cls.__name__}.__await__` is not followed", [part])
        return result_of(vm, part) if obj is not None and obj.cls is Future else part

    return vm.each(
        value,
        lambda atom: (
            type(atom) is Ref
            and atom.obj.kind in ("made", "live")
            and (atom.obj.cls in (Future, Coroutine) or user_method(vm, atom.obj.cls, "__await__"))
            and atom.obj
        ),
        one,
    )


def together(vm: Machine, start_all: Callable[[Callable[[Value], None]], object]) -> Value:
    """The list of the results of the children that `start_all` starts, each of whose handles it hands over. They have
    all ended after this.
    """
    results, live = new_sequence(vm, list), vm.state.live
    site = vm.site()
    with vm.inside(site):
        start_all(
            lambda handle: (
                changes.append(vm, results, field(vm, handle, RESULT)) if not vm.ended and handle.options else None
            )
        )
    vm.state.live = frozenset(
        strand
        for strand in vm.state.live
        if (strand in live and not strand.within(site))
        or (strand.within(site) and any(s.kind == "child" and s != strand and s.within(site) for s in strand.around))
    )
    return results
