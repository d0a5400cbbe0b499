"""Agents and crews that a step runs itself. One that has no code of the project's only asks its model."""

import ast
import dis
import inspect
from typing import Any

from lockstep_smt.effects.domain.values import Ref, Value, constant, opaque
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect as read_whole
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.load.python.modules import running
from lockstep_smt.model import types
from lockstep_smt.support.errors import InputError

HOSTED = (
    *("FileSearchTool", "WebSearchTool", "HostedMCPTool", "ImageGenerationTool", "CodeInterpreterTool"),
    *("ToolSearchTool", "ProgrammaticToolCallingTool"),
)
_PROJECT, _CREW = "<@CrewBase>", "<crew>"
# The instructions of a method that only passes constants and its own parts to constructors.
_BUILDING = (
    *("RESUME", "NOP", "LOAD_", "STORE_FAST", "PUSH_NULL", "PRECALL", "CALL", "KW_NAMES", "BUILD_", "LIST_EXTEND"),
    *("BINARY_SUBSCR", "RETURN_", "EXTENDED_ARG"),
)


def _has_no_validators(schema: Any) -> bool:
    if schema is None:
        return True
    fields = getattr(schema, "model_fields", None)
    return (
        fields is not None
        and all(each.__module__.startswith(("pydantic", "builtins")) for each in schema.__mro__[1:])
        and not any(
            inspect.isroutine(each) or isinstance(each, property)
            for name, each in vars(schema).items()
            if name != "__signature__"
        )
        and all(
            each.annotation in (str, int, float, bool, list[str]) and not (each.metadata or each.default_factory)
            for each in fields.values()
        )
    )


def _only_asks(agent: Any) -> bool:
    texts = agent.instructions, agent.model, agent.tool_use_behavior, agent.prompt
    parts = agent.handoffs, agent.hooks, agent.mcp_servers, agent.input_guardrails, agent.output_guardrails
    return (
        type(agent).__module__ == "agents.agent"
        and all(isinstance(each, str | None) for each in texts)
        and not any(parts)
        and all(is_a(tool, "agents", "WebSearchTool", "FileSearchTool") for tool in agent.tools)
        and _has_no_validators(agent.output_type)
    )


def agent_run(vm: Machine, args: Args) -> Value | None:
    """`Runner.run` of an OpenAI agent that has nothing to give its context to."""
    agent, request = args.get(0, "starting_agent"), args.get(1, "input")
    if agent is None or request is None or type(agent.only) is not Ref or not args.is_exact:
        return None
    obj = agent.only.obj
    if not (args.keywords.keys() <= {"starting_agent", "input", "context", "max_turns"} and obj.kind == "live"):
        return None
    parts = [vm.open(each)[0] for each in (obj, *(part for _, part in vm.world.parts(obj)))]
    if not is_a(obj.real, "agents", "Agent") or not _only_asks(obj.real) or vm.world.changed.keys() & parts:
        return None
    deps = read_whole(vm, request, args.keywords.get("max_turns", request)).deps | agent.deps
    vm.note("service", "openai")
    vm.may_raise(deps)
    return vm.answer(types.ANY, deps, None, "openai")


def _only_builds(function: Any) -> bool:
    outer = inspect.getclosurevars(function)
    return (
        not (outer.nonlocals or function.__defaults__ or function.__kwdefaults__)
        and all(each.opname.startswith(_BUILDING) for each in dis.get_instructions(function))
        and all(
            isinstance(held := outer.globals.get(each.argval), type)
            and (held.__module__.partition(".")[0] in ("crewai", "crewai_tools") or _has_no_validators(held))
            for each in dis.get_instructions(function)
            if each.opname == "LOAD_GLOBAL"
        )
    )


def _builds_afresh(vm: Machine, cls: Any) -> bool:
    """Whether each instance makes a crew of its own, from nothing that a step can change."""
    for name, held in vars(cls).items():
        function = held.__func__ if isinstance(held, staticmethod) else getattr(held, "_meth", held)
        function = inspect.unwrap(function) if inspect.isfunction(function) else function
        if inspect.isfunction(function):
            if vm.table.is_users(function) and not _only_builds(function):
                return False
        elif not (name.startswith("_") or isinstance(held, str | int | None) or name == "base_directory"):
            return False
    return bool(cls.__bases__ == (object,))


def _is_crewais_own(callback: Any) -> bool:
    """`@crew` adds a callback that closes MCP servers, and wraps it as it does the project's."""
    if not inspect.isfunction(callback):
        return False
    wrapped = [each for each in inspect.getclosurevars(callback).nonlocals.values() if callable(each)]
    return all(str(each.__module__).startswith("crewai.") for each in (callback, *wrapped))


def _is_plain(vm: Machine, crew: Any) -> bool:
    agents = [*crew.agents, *(task.agent for task in crew.tasks)]
    tools = [tool for holder in (*agents, *crew.tasks) for tool in getattr(holder, "tools", None) or ()]
    extras = (
        *("memory", "knowledge_sources", "step_callback", "task_callback", "callback", "guardrail", "guardrails"),
        *("before_kickoff_callbacks", "async_execution", "human_input", "condition"),
        *("output_log_file", "manager_agent", "allow_code_execution", "mcps", "apps", "checkpoint", "stream"),
    )
    return (
        not any(getattr(holder, name, None) for holder in (crew, *agents, *crew.tasks) for name in extras)
        and all(getattr(vm.table.row_of_class(type(tool)), "kind", "") == "service" for tool in tools)
        and all(map(_is_crewais_own, crew.after_kickoff_callbacks))
        and not any("{" in (task.output_file or "") for task in crew.tasks)
    )


def _is_made_on_the_spot(vm: Machine, project: str) -> bool:
    """A crew that is kept could be changed, or be started twice at once."""
    code, site = vm.frame.code, vm.names.locations[vm.line]
    if code is None or site is None:
        return False
    starts = [node for node in ast.walk(code.node) if isinstance(node, ast.Attribute) and "kickoff" in node.attr]
    here = (node for node in starts if node.lineno <= site.line <= (node.end_lineno or node.lineno))
    return {ast.unparse(node.value) for node in here} == {f"{project}().crew()"}


class Crews:
    """`Project().crew().kickoff(...)`, for a `@CrewBase` class. Its crew is built once, to see what it holds."""

    def __init__(self) -> None:
        self._built: dict[str, Any] = {}

    def constructed(self, vm: Machine, cls: Any, args: Args) -> Value | None:
        if getattr(cls, "is_crew_class", False) is not True or args.values() or not args.is_exact:
            return None
        key = f"{cls.__name__}@{id(cls)}"
        if key not in self._built:
            self._built[key] = self._crew_of(vm, cls)
        return None if self._built[key] is None else rows.handle(vm, f"{_PROJECT}{key}", 0)

    def _crew_of(self, vm: Machine, cls: Any) -> Any:
        if not _builds_afresh(vm, cls):
            return None
        try:
            with running(f"cannot build {cls.__name__}"):
                crew = cls().crew()
        except InputError:
            return None
        return crew if is_a(crew, "crewai", "Crew") and _is_plain(vm, crew) else None

    def call(self, vm: Machine, path: str, args: Args) -> Value | None:
        holder, _, name = path.rpartition(".")
        if name == "crew" and (key := holder.removeprefix(_PROJECT)) in self._built and not args.values():
            return rows.handle(vm, f"{_CREW}{key}", 0)
        crew = self._built.get(holder.removeprefix(_CREW))
        if crew is None or name not in ("kickoff", "kickoff_async", "akickoff"):
            return None
        if not _is_made_on_the_spot(vm, holder.removeprefix(_CREW).partition("@")[0]):
            return None
        _, deps = rows.asked_of(vm, path, None, args)
        vm.note("service", "crewai.llms")
        for tool in (tool for each in (*crew.agents, *crew.tasks) for tool in each.tools or ()):
            vm.note("service", getattr(vm.table.row_of_class(type(tool)), "pattern", ""))
        for file in filter(None, (task.output_file for task in crew.tasks)):
            if name != "kickoff":
                return None
            opened = vm.call(vm.world.adopt(open), given(constant(file), constant("w")))
            vm.call_method(opened, "write", given(opaque(str, deps)))
        return vm.answer(types.ANY, deps, None, "crewai.llms")
