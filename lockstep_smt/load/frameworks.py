"""The frameworks, one row each, and how to recognise their objects without importing any of them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model.results import Release


@dataclass(frozen=True)
class Framework:
    """A target is an object whose class descends from one of `classes`, in `package`.

    `reader` is the module of `effects.frameworks` that outlines it. `entry_points` has, by module and class, a pattern
    for the methods that start a run; `subject` tells what such a call starts, from its arguments. With `reads_classes`,
    a user's subclass is a target too. For `built` classes, which are in those modules, loading notes the user's line.
    """

    distribution: str
    package: str
    classes: tuple[str, ...]
    entry_points: Mapping[str, Mapping[str, str]]
    reader: str = ""
    extra: str = ""
    # The classes' own module, where a project may well have a package of the framework's name.
    home: str = ""
    reads_classes: bool = False
    built: tuple[str, ...] = ()
    # The names whose call, or use as a base or a decorator, makes a graph, and the modules that have them.
    makers: tuple[str, ...] = ()
    homes: tuple[str, ...] = ()
    subject: Callable[[Sequence[Any], Mapping[str, Any]], Any] = lambda args, _: args[0]

    @property
    def release(self) -> Release:
        from importlib import metadata

        try:
            return Release(self.distribution, metadata.version(self.distribution))
        except metadata.PackageNotFoundError:
            return Release(self.distribution, "unknown")


def _started_by_adk(args: Sequence[Any], _: Mapping[str, Any]) -> Any:
    return getattr(args[0], "app", None) or args[0].agent if is_a(args[0], "google.adk", "Runner") else args[0]


def _started_by_openai(args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if is_a(args[0], "agents", "RealtimeRunner"):
        return args[0]
    return args[1] if len(args) > 1 else keywords.get("starting_agent")


_KICKOFF = r"a?kickoff\w*"
# `invoke` goes through `stream`, and is left as it is because graphs keep it as a node.
LANGGRAPH = Framework(
    "langgraph",
    "langgraph",
    (),
    {"langgraph.pregel": {"Pregel": r"a?(stream(_events|_log)?|batch(_as_completed)?|bulk_update_state)"}},
    makers=(
        "StateGraph",
        "MessageGraph",
        "Graph",
        "create_react_agent",
        "create_agent",
        "create_deep_agent",
        "create_supervisor",
        "create_swarm",
        "entrypoint",
    ),
    homes=("langgraph", "langchain.agents.create_agent", "langchain.agents.factory", "deepagents"),
)
FRAMEWORKS = (
    LANGGRAPH,
    Framework(
        "google-adk",
        "google.adk",
        ("BaseAgent", "BaseNode", "App"),
        {
            "google.adk.runners": {"Runner": r"run(_\w+)?"},
            "google.adk.agents.base_agent": {"BaseAgent": r"run_(async|live)"},
        },
        reader="adk",
        extra="adk",
        built=("BaseAgent",),
        makers=("Agent", "LlmAgent", "SequentialAgent", "ParallelAgent", "LoopAgent", "Workflow", "App"),
        subject=_started_by_adk,
    ),
    Framework(
        "autogen-agentchat",
        "autogen_agentchat",
        ("GraphFlow", "DiGraph", "DiGraphBuilder", "RoundRobinGroupChat", "AssistantAgent"),
        {
            "autogen_agentchat.teams": {"BaseGroupChat": r"run(_stream)?"},
            "autogen_agentchat.agents": {"BaseChatAgent": r"run(_stream)?", "AssistantAgent": r"on_messages(_stream)?"},
        },
        reader="autogen",
        extra="autogen",
        makers=("GraphFlow", "RoundRobinGroupChat", "AssistantAgent"),
        built=("GraphFlow", "DiGraph", "DiGraphBuilder", "BaseChatAgent"),
    ),
    Framework(
        "crewai",
        "crewai",
        ("Crew",),
        {
            "crewai.crew": {"Crew": rf"{_KICKOFF}|train|test|replay"},
            "crewai.agent": {"Agent": rf"{_KICKOFF}|a?execute_task"},
            "crewai.lite_agent": {"LiteAgent": _KICKOFF},
            "crewai.task": {"Task": r"a?execute_a?sync"},
        },
        reader="crews",
        built=("Task",),
        makers=("Crew", "CrewBase"),
        extra="crewai",
    ),
    Framework(
        "crewai",
        "crewai",
        ("Flow",),
        {"crewai.flow.flow": {"Flow": rf"{_KICKOFF}|resume(_async)?|astream|stream_(events|turn)"}},
        reader="flows",
        extra="crewai",
        reads_classes=True,
        makers=("Flow",),
    ),
    Framework(
        "openai-agents",
        "agents",
        ("Agent",),
        {
            "agents.run": {"Runner": r"run(_\w+)?", "AgentRunner": r"run(_\w+)?"},
            "agents.realtime.runner": {"RealtimeRunner": "run"},
        },
        reader="openai_agents",
        extra="openai-agents",
        home="agents.agent",
        makers=("Agent",),
        homes=("agents.Agent", "agents.agent.Agent"),
        subject=_started_by_openai,
    ),
)


@dataclass(frozen=True)
class Program:
    """The root object of a framework other than LangGraph."""

    root: Any
    name: str = ""

    @property
    def framework(self) -> Framework:
        found = framework_of(self.root)
        assert found is not None
        return found


def is_a(obj: Any, package: str, *names: str) -> bool:
    """Whether its class, or the class that it is, descends from one of these in that package."""
    cls = obj if isinstance(obj, type) else type(obj)
    return any(base.__name__ in names and _within(str(base.__module__), package) for base in cls.__mro__)


def _within(module: str, package: str) -> bool:
    return f"{module}.".startswith(f"{package}.")


def framework_of(obj: Any) -> Framework | None:
    found = next((row for row in FRAMEWORKS if is_a(obj, row.home or row.package, *row.classes)), None)
    if found is not None and isinstance(obj, type):
        return found if found.reads_classes and not _within(obj.__module__, found.package) else None
    return found


def extra_for(module: str) -> str | None:
    """The optional extra that installs this module."""
    return next((row.extra for row in FRAMEWORKS if row.extra and _within(module, row.package)), None)


def parts_of(obj: Any) -> list[Any]:
    """The agents, graphs and classes that it is directly made of."""
    held = getattr(obj, "__dict__", {})
    parts = [type(obj), *(held.get(name) for name in ("root_agent", "_graph"))]
    parts += [getattr(each, "_agent_ref", lambda each=each: each)() for each in held.get("handoffs") or ()]
    parts += [getattr(tool, "_agent_instance", getattr(tool, "agent", None)) for tool in held.get("tools") or ()]
    parts += held.get("_participants") or ()
    for guardrail in (*(held.get("input_guardrails") or ()), *(held.get("output_guardrails") or ())):
        if inspect.isfunction(function := getattr(guardrail, "guardrail_function", None)):
            parts += [each for each in map(function.__globals__.get, function.__code__.co_names) if each is not obj]
    parts += [*(held.get("sub_agents") or ()), *getattr(held.get("graph"), "nodes", ())]
    return [part for part in parts if part is not None]
