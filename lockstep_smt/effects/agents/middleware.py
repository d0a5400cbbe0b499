"""Stock middleware, as the table lists it: each reads the state, asks services, and writes only its own keys."""

import types as runtime
import typing
from collections.abc import Hashable
from typing import Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, Ref, Value, constant, opaque, reference
from lockstep_smt.effects.domain.world import FILES, STORE
from lockstep_smt.effects.library import models, rows, runnables
from lockstep_smt.effects.library.rules import needed
from lockstep_smt.effects.python import changes, exceptions, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import Machine, NotUnderstood
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.model import types
from lockstep_smt.support.reflection import path_of_class

_NODES = ("before_agent", "before_model", "after_model", "after_agent")
# What it holds under these names is run by other parts of the agent.
_RUN_ELSEWHERE = ("tools", "_subagents", "state_schema")
_PAUSING = "langchain.agents.middleware.human_in_the_loop.HumanInTheLoopMiddleware"
_RETRYING = ("Retry", "Fallback", "Error")


def is_stock_hook(vm: Machine, hook: Any) -> bool:
    """Whether it is a bound method that a class with a row of the kind `middleware` defines."""
    if type(hook) is not runtime.MethodType or vm.table.wraps_users(hook.__func__):
        return False
    row = vm.table.row(f"{hook.__module__}.{hook.__qualname__}")
    return row is not None and row.kind == "middleware"


def backend_use(vm: Machine, backend: Any, changing: bool, doubt: str | None = None) -> int:
    """What a deep agent's backend does to the Store or the disk, at a path that a model chose. Gives what it read."""
    if loaded.is_a(type(backend), "deepagents.backends.composite.CompositeBackend"):
        deps = 0
        for each in (backend.default, *backend.routes.values()):
            deps |= backend_use(vm, each, changing, doubt)
        return deps
    path = path_of_class(type(backend))
    if path == "deepagents.backends.state.StateBackend":
        return 0
    kept = {"deepagents.backends.store.StoreBackend": STORE, "deepagents.backends.filesystem.FilesystemBackend": FILES}
    if path not in kept:
        return vm.fallback(f"the backend `{type(backend).__name__}` is not understood", [vm.world.adopt(backend)]).deps
    place = vm.world.kept(kept[path])
    if changing:
        changes.change(vm, reference(place), "changes", doubt=doubt)
    return read(vm, Ref(place), ANY_KEY, "value", doubt=doubt)


def _settings_used(vm: Machine, owner: Any, deps: int) -> int:
    """It may ask the models that it holds, and call the project's functions among its settings."""
    for name, held in vars(owner).items():
        if name.lstrip("_") == "backend":
            deps |= backend_use(vm, held, True, f"`{type(owner).__name__}` may keep what is long in its backend")
        elif name not in _RUN_ELSEWHERE:
            objects = inspect(vm, vm.world.adopt(held, name), mode="kept").objects
            for function in rows.callbacks_in(vm, objects):
                called = vm.sometimes(lambda: tasks.awaited(vm, vm.call(function, Args(more=vm.answer(deps=deps)))))  # noqa: B023
                deps |= inspect(vm, called).deps
            for model in (obj for obj in objects if loaded.is_a(obj.cls, runnables.CHAT_MODEL)):
                deps |= models.asked(vm, reference(model), opaque(str, deps)).deps
    if loaded.is_a(type(owner), _PAUSING):
        vm.note("pauses", deps=deps)
    return deps


def _as_node(vm: Machine, hook: Any, state: Value) -> Value:
    deps = _settings_used(vm, hook.__self__, inspect(vm, state, mode="compared").deps)
    try:
        own = typing.get_type_hints(hook.__self__.state_schema)
    except Exception:
        raise NotUnderstood(f"the state of `{type(hook.__self__).__name__}` cannot be read") from None
    keys = [key for key in own if key not in ("jump_to", "structured_response")]
    values: dict[Hashable, Value] = {key: vm.answer(deps=deps) for key in keys}
    values["messages"] = vm.answer(types.ListOf(loaded.message_type()), deps)
    if getattr(hook, "__can_jump_to__", None):
        values["jump_to"] = opaque(str, deps)
    return vm.new(dict, Cell({key: vm.join(value, MISSING).on(deps) for key, value in values.items()}))


def _around(vm: Machine, hook: Any, request: Value, handler: Value) -> Value:
    """It passes the request on, perhaps reworded. An answer of its own is like a model's or a failure's."""
    request = request.on(_settings_used(vm, hook.__self__, request.deps))
    if not any(word in type(hook.__self__).__name__ for word in _RETRYING):
        return vm.call(handler, given(request))
    results = new_sequence(vm, list)

    def attempt() -> None:
        if (result := vm.call(handler, given(request))).options:
            changes.append(vm, results, result)

    def give_up(failure: Any) -> None:
        changes.append(vm, results, vm.answer(loaded.message_type(), failure.risk))

    exceptions.handled(vm, attempt, lambda: None, give_up, True)
    vm.sometimes(attempt, request.deps)
    return lookup(vm, results, constant(-1)).present


def run_hook(vm: Machine, hook: Any, args: Args) -> Value:
    name = hook.__name__
    if name in _NODES or name[1:] in _NODES:
        return _as_node(vm, hook, needed(args, 0, "state"))
    if name.removeprefix("a") not in ("wrap_model_call", "wrap_tool_call"):
        raise NotUnderstood(f"`{hook.__qualname__}` is not a hook")
    return _around(vm, hook, needed(args, 0, "request"), needed(args, 1, "handler"))
