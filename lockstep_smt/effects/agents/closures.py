"""Read the parts of a prebuilt agent from its real functions. What is not where it is expected is not guessed."""

import inspect
from typing import Any

from lockstep_smt.effects.python.machine import NotUnderstood

FACTORY = "langchain.agents.factory"
_CHAINED = ("single_handler", "outer", "inner")


def variables_of(function: Any) -> dict[str, Any]:
    return dict(inspect.getclosurevars(function).nonlocals)


def variable(function: Any, name: str) -> Any:
    if name not in (found := variables_of(function)):
        raise NotUnderstood(f"this version of `{function.__qualname__.partition('.')[0]}` has no `{name}`")
    return found[name]


def chained(handler: Any) -> list[Any]:
    """The middleware's hooks that the handler is composed of, outermost first."""
    if handler is None:
        return []
    if getattr(handler, "__globals__", {}).get("__name__") != FACTORY:
        traced = getattr(handler, "__globals__", {}).get("__name__", "").startswith("langsmith.")
        return [handler.__wrapped__ if traced else handler]
    parts = variables_of(handler)
    if not parts.keys() & set(_CHAINED):
        raise NotUnderstood("this version of `create_agent` chains middleware in a way that is not understood")
    return [hook for name in _CHAINED if name in parts for hook in chained(parts[name])]


def variants(hook: Any) -> list[Any]:
    """A middleware's hook for `invoke` and its twin for `ainvoke`, of those that it defines."""
    owner = getattr(hook, "__self__", None)
    name = next((name for name in ("wrap_model_call", "wrap_tool_call") if getattr(owner, name, None) == hook), None)
    if name is None:
        return [hook]
    both = (getattr(owner, each) for each in (name, f"a{name}"))
    return [each for each in both if not each.__qualname__.startswith("AgentMiddleware.")]
