"""`raise`, `try` and `with`. Any statement may raise, so a handler starts from any state that its block passes."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import cells
from lockstep_smt.effects.domain.cells import State
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Const, Value
from lockstep_smt.effects.python import variables
from lockstep_smt.effects.python.statements import RULES as RULES
from lockstep_smt.effects.python.statements import bind, rule

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_EXITS = ("return", "break", "continue")


def throw(vm: Machine, exception: Value) -> None:
    if vm.ended:
        return
    vm.log.raises |= vm.state.control | vm.source("varies", facet="raises")
    if vm.catching:
        vm.escape(exception)
        vm.thrown = vm.join(vm.thrown, vm.published(exception))
        vm.may_raise(vm.state.control | exception.deps)
        vm.checkpoint()
        vm.jumps += 1
    else:
        vm.note("raises")
    vm.state, vm.explained = cells.ended(), True


@rule(ast.Raise)
def _raise(vm: Machine, node: ast.Raise) -> None:
    exception = NONE if node.exc is None else vm.evaluate(node.exc)
    throw(vm, vm.join(exception, vm.evaluate(node.cause)) if node.cause else exception)


@dataclass(frozen=True)
class Failure:
    """The states in which a block may have raised, what that depends on, and the exceptions that it made."""

    state: State
    risk: int
    thrown: Value


def attempt(vm: Machine, block: Callable[[], object], catches_all: bool = False) -> Failure:
    frame, guards, log = vm.frame, vm.guards, vm.log
    outer, sinks = (frame.raised, vm.catching, vm.risk, vm.thrown), (log.raises, log.risks)
    frame.raised, vm.catching, vm.risk, vm.thrown = cells.ended(), True, 0, BOTTOM
    fails = vm.maybe()
    frame.tries += 1
    try:
        vm.assume(guards.negation(fails))
        block()
        vm.checkpoint()
        failure = Failure(frame.raised, vm.risk, vm.thrown)
    finally:
        frame.raised, vm.catching, vm.risk, vm.thrown = outer
        frame.tries -= 1
    failure.state.path = guards.both(guards.forgetting(failure.state.path, guards.supports[fails]), fails)
    failure.state.control |= failure.risk
    if catches_all:
        log.raises, log.risks = sinks
    return failure


def pass_on(vm: Machine, failure: Failure) -> None:
    """The exception goes to the next handler out, if there is one."""
    state, vm.state = vm.state, failure.state.copy()
    vm.thrown = vm.join(vm.thrown, failure.thrown) if vm.catching else BOTTOM
    vm.may_raise(failure.risk)
    vm.frame.checked = -1
    vm.checkpoint()
    vm.state = state


def _catches_all(handler: ast.ExceptHandler) -> bool:
    return handler.type is None or ast.unparse(handler.type) in ("Exception", "BaseException")


def _handle(vm: Machine, handlers: Sequence[ast.ExceptHandler], failure: Failure) -> None:
    def run(handler: ast.ExceptHandler) -> None:
        if handler.name is not None:
            variables.assign(
                vm,
                handler.name,
                vm.join(
                    failure.thrown.where(lambda a: type(a) is not Const),
                    vm.answer(deps=failure.risk, path="<exception>"),
                ),
            )
        vm.execute(handler.body)
        if any(isinstance(node, ast.Raise) for node in ast.walk(handler)):
            vm.thrown = vm.join(vm.thrown, failure.thrown) if vm.catching else BOTTOM

    if len(handlers) == 1:
        run(handlers[0])
    else:
        first = vm.maybe()
        arms = [
            (first, lambda: run(handlers[0])),
            (vm.guards.negation(first), lambda: _handle(vm, handlers[1:], failure)),
        ]
        vm.fork(arms, failure.risk)


def handled(
    vm: Machine,
    block: Callable[[], object],
    then: Callable[[], object],
    handler: Callable[[Failure], object],
    catches_all: bool,
) -> None:
    control, jumps = vm.state.control, vm.jumps
    counts = [len(vm.frame.exits.get(kind, ())) for kind in _EXITS]
    failure = attempt(vm, block, catches_all)
    if not catches_all:
        pass_on(vm, failure)
    # What the block returned, it returned because nothing failed.
    for state in vm.frame.exits.get("return", [])[counts[0] :]:
        state.variables = {name: value.on(failure.risk) for name, value in state.variables.items()}
    vm.state.control |= failure.risk
    then()
    finished, vm.state = vm.state, failure.state
    if not vm.ended:
        handler(failure)
    vm.state = vm.joined([finished, vm.state], failure.risk)
    if counts == [len(vm.frame.exits.get(kind, ())) for kind in _EXITS] and not vm.catching:
        vm.jumps, vm.state.control = jumps, control
    else:
        vm.jumps += 1


def finishing(vm: Machine, block: Callable[[], object], final: Callable[[], object]) -> None:
    """`final` runs on every way out of the block."""
    exits, node = vm.frame.exits, vm.node
    outer = {kind: exits.get(kind, []) for kind in _EXITS}
    exits.update({kind: [] for kind in _EXITS})
    control, start, jumps = vm.state.control, vm.state.path, vm.jumps
    failure = attempt(vm, block)
    left = {kind: vm.joined(exits[kind]) for kind in _EXITS}
    exits.update(outer)
    finished = vm.state
    # Nothing handles the failure here, so the ways on need not say that there was none.
    fails = vm.guards.supports[failure.state.path] & vm.made_under.get(vm.context, 0) & ~vm.guards.supports[start]
    unneeded = fails & -fails
    for kind, state in (*left.items(), ("raise", failure.state), ("", finished)):
        vm.state, vm.node = state, node
        if not vm.ended:
            state.path = vm.guards.forgetting(state.path, unneeded if kind != "raise" else 0)
            state.control = (
                control if kind == "raise" or (not kind and jumps == vm.jumps and not vm.catching) else state.control
            )
            final()
            if kind == "raise":
                pass_on(vm, Failure(vm.state, failure.risk, failure.thrown))
            elif kind and not vm.ended:
                exits.setdefault(kind, []).append(vm.state)


@rule(ast.Try, ast.TryStar)
def _try(vm: Machine, node: ast.Try) -> None:
    def guarded() -> None:
        if node.handlers:
            handled(
                vm,
                lambda: vm.execute(node.body),
                lambda: vm.execute(node.orelse),
                lambda failure: _handle(vm, node.handlers, failure),
                any(map(_catches_all, node.handlers)),
            )
        else:
            vm.execute(node.body)

    if node.finalbody:
        finishing(vm, guarded, lambda: vm.execute(node.finalbody))
    else:
        guarded()


@rule(ast.With, ast.AsyncWith)
def _with(vm: Machine, node: ast.With | ast.AsyncWith) -> None:
    from lockstep_smt.effects.library.contexts import within

    def from_(place: int) -> None:
        if place == len(node.items):
            vm.execute(node.body)
            return
        item = node.items[place]

        def body(entered: Value) -> None:
            if item.optional_vars is not None:
                bind(vm, item.optional_vars, entered)
            from_(place + 1)

        if (manager := vm.evaluate(item.context_expr)).options:
            within(vm, manager, isinstance(node, ast.AsyncWith), body)

    from_(0)
