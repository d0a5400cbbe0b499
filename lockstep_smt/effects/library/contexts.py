"""What each kind of context manager does around its block."""

from __future__ import annotations

import ast
import asyncio
import contextlib
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import NONE, Atom, Ref, Value
from lockstep_smt.effects.library.concurrency import Lock, end_group
from lockstep_smt.effects.library.rules import rule
from lockstep_smt.effects.python import conditions, exceptions, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, iterate
from lockstep_smt.effects.python.lookups import field

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

Body = Callable[[Value], None]
_EXCLUSIVE = ("_thread.lock", "_thread.RLock", "asyncio.locks.Lock")
_COUNTING = ("threading.Semaphore", "asyncio.locks.Semaphore")


class Generated:
    """What a function under `contextmanager` returns."""


rule("contextlib.suppress")(lambda vm, args: vm.new(contextlib.suppress))
rule("contextlib.nullcontext", "contextlib.closing")(
    lambda vm, args: vm.new(contextlib.nullcontext, Cell({0: args.get(0) or NONE}))
)


@rule("contextlib.{contextmanager.<locals>.helper,asynccontextmanager.<locals>.helper}", flexible=True)
def _generated(vm: Machine, args: Args) -> Value:
    generator = vm.call(vm.world.adopt(args.positional[0].refs[0].obj.real.__wrapped__), args.dropping(1))
    return vm.new(Generated, Cell({0: generator}))


def _swallowing(vm: Machine, block: Callable[[], object]) -> None:
    exceptions.handled(vm, block, lambda: None, lambda _: None, False)


def _locked(vm: Machine, lock: Value, body: Body) -> None:
    obj, held = lock.refs[0].obj, vm.held
    exclusive = obj.real is True if obj.cls is Lock else loaded.is_a(obj.cls, *_EXCLUSIVE)
    single = len(lock.options) == 1 and (
        obj.kind == "live"
        or (
            obj.kind == "made"
            and obj.origin is None
            and not (obj.site and obj.site.loops)
            and obj not in vm.world.exposed
        )
    )
    if exclusive and single:
        vm.held = held | {obj if obj.kind == "live" else vm.names.aged(obj, "shared")}
    try:
        body(NONE)
    finally:
        vm.held = held
        vm.state.facts = frozenset(
            fact for fact in vm.state.facts if not (isinstance(fact, tuple) and fact[0] == "read")
        )


def _grouped(vm: Machine, group: Value, body: Body) -> None:
    exits = vm.frame.exits
    before = {kind: len(states) for kind, states in exits.items()}
    body(group)
    for state in (vm.state, *(state for kind, states in exits.items() for state in states[before.get(kind, 0) :])):
        state.live -= end_group(vm, group)


def _by_generator(vm: Machine, manager: Value, body: Body) -> None:
    """Both of its halves run at the start, on objects that have moved to the shared heap, where time does not count."""
    generator = field(vm, manager, 0)
    codes = [getattr(ref.obj.real, "code", None) for ref in generator.refs]
    found = iterate(vm, generator)
    entered = (
        vm.join(*found.entries).present
        if found.entries is not None
        else elements(vm, vm.call(vm.world.adopt(list), given(generator)))[0]
    )
    swallows = any(
        code is None
        or any(isinstance(node, ast.ExceptHandler | ast.With | ast.AsyncWith) for node in ast.walk(code.node))
        for code in codes
    )
    if not vm.ended:
        (_swallowing if swallows else lambda _, block: block())(vm, lambda: body(entered))


def _by_methods(vm: Machine, manager: Value, is_async: bool, body: Body) -> None:
    def call(name: str, *arguments: Value) -> Value:
        result = vm.call_method(manager, f"__{'a' * is_async}{name}__", given(*arguments))
        return tasks.awaited(vm, result) if is_async and not vm.ended else result

    def on_failure(failure: exceptions.Failure) -> None:
        details = vm.join(
            failure.thrown.where(lambda atom: type(atom) is Ref), vm.answer(deps=failure.risk, path="<exception>")
        )
        conditions.branch(vm, call("exit", details, details, details), lambda: None, vm.fail)

    entered = call("enter")
    if not vm.ended:
        exceptions.finishing(
            vm,
            lambda: exceptions.handled(vm, lambda: body(entered), lambda: None, on_failure, False),
            lambda: call("exit", NONE, NONE, NONE),
        )


def _kind(vm: Machine, obj: Obj) -> str:
    if obj.cls is Lock or loaded.is_a(obj.cls, *_EXCLUSIVE, *_COUNTING):
        return "lock"
    if user_method(vm, obj.cls, "__exit__") or user_method(vm, obj.cls, "__aexit__") or obj.kind == "wild":
        return "methods"
    if loaded.is_subclass(obj.cls, Executor, asyncio.TaskGroup):
        return "group"
    kinds = {Generated: "generator", contextlib.suppress: "suppress", contextlib.nullcontext: "null"}
    row = vm.table.row(obj.path) if obj.path else vm.table.row_of_class(obj.cls)
    handle = (row is not None and row.kind in ("service", "display", "stateful")) or getattr(
        obj.cls, "__name__", ""
    ) == "File"
    return kinds.get(obj.cls) or ("handle" if handle else "methods")


def within(vm: Machine, manager: Value, is_async: bool, body: Body) -> None:
    def group_of(atom: Atom) -> Hashable:
        return _kind(vm, atom.obj) if type(atom) is Ref else None

    def one(part: Value) -> None:
        match group_of(part.atoms[0]):
            case "lock":
                _locked(vm, part, body)
            case "group":
                _grouped(vm, part, body)
            case "generator":
                _by_generator(vm, part, body)
            case "suppress":
                _swallowing(vm, lambda: body(NONE))
            case "null":
                body(field(vm, part, 0))
            case "handle":
                body(part)
            case "methods":
                _by_methods(vm, part, is_async, body)
            case _:
                vm.fail()

    if is_async:
        vm.note("awaits")
    # What a display's manager depends on decides nothing about its block.
    quiet = all(type(atom) is Ref and atom.obj.kind == "named" for atom in manager.atoms)
    if quiet:
        body(manager) if group_of(manager.atoms[0]) == "handle" else vm.each(manager, group_of, one)
    else:
        vm.each(manager, group_of, one)
