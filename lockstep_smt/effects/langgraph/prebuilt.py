"""The routers of prebuilt agents, and how many tool calls a turn may have."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.agents import closures, model_calls, trimming, turns
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import Value, constant, opaque
from lockstep_smt.effects.library import tools
from lockstep_smt.effects.library.table import path_of
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.langgraph.wiring import Node, Router, Wiring
from lockstep_smt.model import types
from lockstep_smt.model.graph import START

if TYPE_CHECKING:
    from lockstep_smt.effects.interpreter import Interpreter

_REACT = "langgraph.prebuilt.chat_agent_executor.create_react_agent.<locals>"
# Each only looks at the state, and goes to one of its ends. To the tools it sends each call of the last answer.
_ROUTERS = {
    *(f"{_REACT}.{name}" for name in ("should_continue", "post_model_hook_router", "route_tool_responses")),
    *(
        f"{closures.FACTORY}._make_{name}_edge.<locals>.{name}"
        for name in ("model_to_tools", "model_to_model", "tools_to_model")
    ),
    f"{closures.FACTORY}._add_middleware_edge.<locals>.jump_edge",
}
_TOOLS, _MODELS, _HOOK = "tools", ("model", "agent"), "post_model_hook"
_TODO_LIST = "langchain.agents.middleware.todo.TodoListMiddleware.after_model"
_CALL_LIMIT = "langchain.agents.middleware.tool_call_limit.ToolCallLimitMiddleware.after_model"


def _function_of(part: Any) -> Any:
    return getattr(part, "function", None)


def is_stock_router(router: Router) -> bool:
    return router.ends is not None and path_of(_function_of(router.function)) in _ROUTERS


def runs_tools(node: Node) -> bool:
    return loaded.is_a(type(getattr(node.body, "runnable", None)), tools.TOOL_NODE)


def _hooks_after_model(wiring: Wiring) -> dict[str, Any]:
    return {
        name: _function_of(node.body) for name, node in wiring.nodes.items() if name.endswith((".after_model", _HOOK))
    }


def _is_followed(vm: Interpreter, hook: Any) -> bool:
    return vm.table.is_followed(getattr(hook, "__func__", hook))


def _is_trimmed(vm: Interpreter, wiring: Wiring, editing: set[str]) -> bool:
    """The one node that edits calls, if any does, must be the one that trims them."""
    hooks = {name: hook for name, hook in _hooks_after_model(wiring).items() if _is_followed(vm, hook)}
    if any(
        editing - set(_MODELS) <= {name}
        and trimming.trims_after_model(vm, hook, 1 if name == _HOOK else 2, wiring.channels)
        for name, hook in hooks.items()
    ):
        return True
    node = _function_of(wiring.nodes["model"].body) if editing == {"model"} and "model" in wiring.nodes else None
    wrappers = model_calls.wrappers_of(node).hooks if node else ()
    own = [each for each in wrappers if any(_is_followed(vm, hook) for hook in each)]
    return len(own) == 1 and trimming.trims_around_model(vm, node, own[0])


def _at_most_once(wiring: Wiring) -> set[str | None]:
    """The tools of which stock middleware lets a turn make one call at most. None stands for all together."""
    found: set[str | None] = set()
    for hook in _hooks_after_model(wiring).values():
        owner = getattr(hook, "__self__", None)
        if path_of(hook) == _TODO_LIST:
            found.add("write_todos")
        elif path_of(hook) == _CALL_LIMIT and 1 in (vars(owner).get("run_limit"), vars(owner).get("thread_limit")):
            found.add(vars(owner)["tool_name"])
    return found


def makes_one_call(vm: Interpreter, wiring: Wiring, target: str) -> bool:
    """Whether each node that leads to the tools has just asked a model that makes one call at most."""
    routed = (
        name for name, own in wiring.routers.items() if any(target in (r.ends or {0: target}).values() for r in own)
    )
    sources = {*routed, *(source for source, to in wiring.edges if to == target)}
    sources |= {name for name, node in wiring.nodes.items() if target in node.declared_targets}
    return START not in sources and _all_limited(vm, sources) and not sources & turns.nodes_with(vm, "edits")


def _all_limited(vm: Interpreter, nodes: set[str]) -> bool:
    limited = turns.nodes_with(vm, "one") - turns.nodes_with(vm, "several")
    return bool(nodes) and nodes <= limited


def _calls(vm: Interpreter, wiring: Wiring, source: str, deps: int) -> Value:
    from langgraph.types import Send

    def send(chosen: list[Any], call_id: Value) -> None:
        if chosen:
            call = vm.new(tools.SentCall, Cell({"tool": vm.join(*map(vm.world.adopt, chosen)).on(deps), "id": call_id}))
            changes.append(vm, sends, vm.call(vm.world.adopt(Send), given(constant(_TOOLS), call)))

    sends, named = new_sequence(vm, list), tools.tools_of(getattr(wiring.nodes[_TOOLS].body, "runnable", None))
    # A hook that jumps to the tools from elsewhere sends the calls of whatever message the input had.
    after_model = source in (*_MODELS, *_hooks_after_model(wiring))
    jumps_early = source in _hooks_after_model(wiring) and "jump_edge" in {
        _function_of(router.function).__name__ for router in wiring.routers[source]
    }
    once = _at_most_once(wiring) if after_model and not jumps_early else set()
    editing = turns.nodes_with(vm, "edits") & {*_MODELS, *_hooks_after_model(wiring)}
    limited = after_model and not editing and _all_limited(vm, set(_MODELS) & wiring.nodes.keys())
    if limited or None in once or (after_model and not jumps_early and _is_trimmed(vm, wiring, editing)):
        send(list(named.values()), opaque(str, deps))
        return sends
    for name in sorted(once.intersection(named), key=str):
        vm.sometimes(lambda: send([named[name]], opaque(str, deps)), deps)  # type: ignore[index]  # noqa: B023
    others = [tool for name, tool in named.items() if name not in once]
    vm.for_each(vm.answer(types.SetOf(types.STR), deps), lambda call_id: send(others, call_id))
    return sends


def routed(vm: Interpreter, wiring: Wiring, source: str, router: Router, state: Value) -> Value:
    assert router.ends is not None
    deps = inspect(vm, state, mode="compared").deps
    one_task = closures.variables_of(_function_of(router.function)).get("version") == "v1"
    labels = [constant(label) for label, target in router.ends.items() if one_task or target != _TOOLS]
    if len(labels) < len(router.ends):
        if not runs_tools(wiring.nodes[_TOOLS]):
            raise NotUnderstood("the agent's tools are not run by a ToolNode")
        labels.append(_calls(vm, wiring, source, deps))
    return vm.join(*labels).on(deps)
