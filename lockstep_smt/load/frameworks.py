"""Recognise the objects of frameworks other than LangGraph, without importing any of them."""

from dataclasses import dataclass
from typing import Any, Literal

from lockstep_smt.model.results import Release

Framework = Literal["adk", "autogen", "crew", "flow", "openai"]

_BASES: dict[tuple[str, str], Framework] = {
    ("google.adk", "BaseAgent"): "adk",
    ("google.adk", "BaseNode"): "adk",
    ("google.adk", "App"): "adk",
    ("autogen_agentchat", "GraphFlow"): "autogen",
    ("autogen_agentchat", "DiGraph"): "autogen",
    ("autogen_agentchat", "DiGraphBuilder"): "autogen",
    ("crewai", "Crew"): "crew",
    ("crewai", "Flow"): "flow",
    ("agents.agent", "Agent"): "openai",
}
_EXTRAS = {"google.adk": "adk", "crewai": "crewai", "autogen_agentchat": "autogen", "agents": "openai-agents"}
_DISTRIBUTIONS = {
    "langgraph": "langgraph",
    "adk": "google-adk",
    "autogen": "autogen-agentchat",
    "crew": "crewai",
    "flow": "crewai",
    "openai": "openai-agents",
}


@dataclass(frozen=True)
class Program:
    framework: Framework
    root: Any
    name: str = ""


def is_a(obj: Any, package: str, *names: str) -> bool:
    """Whether its class, or the class that it is, descends from one of these in that package."""
    cls = obj if isinstance(obj, type) else type(obj)
    return any(base.__name__ in names and _within(str(base.__module__), package) for base in cls.__mro__)


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def framework_of(obj: Any) -> Framework | None:
    """A Flow is read from its class, if that is a user's."""
    found = next((framework for base, framework in _BASES.items() if is_a(obj, *base)), None)
    if isinstance(obj, type):
        return found if found == "flow" and not _within(obj.__module__, "crewai") else None
    return found


def release_of(framework: Framework | Literal["langgraph"]) -> Release:
    from importlib import metadata

    name = _DISTRIBUTIONS[framework]
    try:
        return Release(name, metadata.version(name))
    except metadata.PackageNotFoundError:
        return Release(name, "unknown")


def extra_for(module: str) -> str | None:
    """The optional extra that installs this module."""
    return next((extra for package, extra in _EXTRAS.items() if _within(module, package)), None)


def parts_of(obj: Any) -> list[Any]:
    """The agents, graphs and classes that it is directly made of."""
    held = getattr(obj, "__dict__", {})
    parts = [type(obj), *(held.get(name) for name in ("root_agent", "_graph"))]
    parts += [getattr(each, "_agent_ref", lambda each=each: each)() for each in held.get("handoffs") or ()]
    parts += [getattr(tool, "_agent_instance", getattr(tool, "agent", None)) for tool in held.get("tools") or ()]
    parts += [*(held.get("sub_agents") or ()), *getattr(held.get("graph"), "nodes", ())]
    return [part for part in parts if part is not None]
