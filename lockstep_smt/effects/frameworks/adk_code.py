"""What the instructions, tools and callbacks of a Google ADK agent do to the session's state."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lockstep_smt.effects.domain.loaded import with_fields
from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.frameworks.code import Behaviour, CodeReader, parameters_of
from lockstep_smt.effects.frameworks.host import ARTIFACTS, Records
from lockstep_smt.effects.frameworks.outline import Outline, Use, anything, is_output, overlapping, sometimes
from lockstep_smt.effects.frameworks.places import Shared
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.load.stopping.build_sites import site_of
from lockstep_smt.model import types
from lockstep_smt.model.graph import Location
from lockstep_smt.support.reflection import path_of_class
from lockstep_smt.support.wording import quoted

ADK = "google.adk"
_PLACEHOLDER = re.compile(r"(?<![${\\])\{+([^{}]*)\}+")
_KEY = re.compile(r"(?:(?:app|user|temp):)?[^\W\d]\w*")
_STATES = (("state",), ("session", "state"), ("actions", "state_delta"), ("event", "actions", "state_delta"))
_ACTIONS = (("actions",), ("event", "actions"))
_PRIVATE = (
    *("agent_name", "invocation_id", "user_id", "user_content", "function_call_id", "branch", "run_config", "run_id"),
    *(
        "route",
        "output",
        "node_path",
        "attempt_count",
        "resume_inputs",
        "tool_confirmation",
        "app_name",
        "end_invocation",
    ),
)
_CALLBACKS = tuple(
    f"{moment}_callback" for moment in ("before_agent", "before_model", "after_model", "on_model_error", "after_agent")
)
_TOOL_CALLBACKS = ("before_tool_callback", "after_tool_callback", "on_tool_error_callback")
_CALLS = "the tool calls of one turn run together, and may overlap where they await"
SUB_AGENTS = "the sub-agents that one turn calls run together on one session"
# A pseudo-key that stands for a request to leave the enclosing loop or parallel agent.
ESCALATES = ("<escalates>",)


_STATE = types.DictOf(types.STR, types.ANY)
CONTEXT = with_fields(
    object,
    state=_STATE,
    session=with_fields(object, state=_STATE),
    actions=with_fields(object, state_delta=_STATE),
    agent_name=types.STR,
    invocation_id=types.STR,
    user_id=types.STR,
)


def placed(use: Use) -> list[Use]:
    path = use.path
    if is_output(path):
        return [use]
    for prefix in (each for each in _STATES if path[: len(each)] == each):
        # A write to `session.state` is seen by this run, but is not stored.
        return [replace(use, path=path[len(prefix) :], always=use.always and prefix != ("session", "state"))]
    for prefix in (each for each in _ACTIONS if path[: len(each)] == each):
        action = path[len(prefix) :][:1]
        if use.kind == "reads" or action in (("skip_summarization",), ("route",)):
            return []
        if action == ("escalate",):
            return [] if use.literal in (False, None) else [replace(use, path=ESCALATES)]
        return [anything(use.doubt or f"it sets `{'.'.join(path)}`, which is not modelled", use.location)]
    if path[:1] == ("event",) or path[:1] in [(name,) for name in _PRIVATE] or path in (("session", "id"),):
        return []
    used = f"it uses `{'.'.join(path)}` of the context" if path else "it hands the context to other code"
    unread = [anything(use.doubt or used, use.location)]
    # With the context, other code can run agents in parallel.
    return overlapping(unread, used) if path in ((), ("_invocation_context",)) else unread


def _records() -> Records:
    from google.adk.events import Event, EventActions

    actions = ("event", "actions")
    keys = {"state": "state_delta", "route": "route", "actions": None}
    return {
        path_of_class(Event): (("event",), {name: (*actions, key) if key else actions for name, key in keys.items()}),
        path_of_class(EventActions): (actions, {name: (*actions, name) for name in EventActions.model_fields}),
    }


def instruction_reads(text: Any) -> list[Use]:
    names = [each.strip().removesuffix("?") for each in _PLACEHOLDER.findall(text)] if isinstance(text, str) else []
    artifacts = [(*ARTIFACTS, name.removeprefix("artifact.")) for name in names if name.startswith("artifact.")]
    return [Use("reads", path) for path in [*((name,) for name in names if _KEY.fullmatch(name)), *artifacts]]


@dataclass
class Work:
    """What one agent or node does itself. `nested` are the agents that it may run, each with why they may overlap."""

    uses: list[Use] = field(default_factory=list)
    nested: list[tuple[Any, str | None]] = field(default_factory=list)
    location: Location | None = None

    def add(self, behaviour: Behaviour, always: bool = False) -> None:
        self.uses += behaviour.uses if always else sometimes(behaviour.uses)
        self.nested += behaviour.programs
        self.location = self.location or behaviour.location


class AgentCode:
    def __init__(self, outline: Outline, code: CodeReader) -> None:
        self._outline, self._code = outline, code

    def read(self, name: str, function: Any, given: Mapping[str, Shared]) -> Behaviour:
        behaviour = self._code.read(name, function, given, placed, records=_records())
        self._outline.links |= behaviour.links
        return behaviour

    def with_context(self, name: str, function: Any, parameter: str | None = None, agent: str = "") -> Behaviour:
        """By default the context is the parameter that is named as one, or else the first."""
        names = [each.name for each in parameters_of(function)]
        named = [each for each in names if each in ("callback_context", "tool_context")]
        return self.read(
            name, function, {parameter or next(iter([*named, *names]), "context"): Shared((), CONTEXT, agent)}
        )

    def callbacks(self, agent: Any, names: tuple[str, ...]) -> list[Behaviour]:
        found = []
        for name in names:
            given = getattr(agent, name, None) or []
            for function in given if isinstance(given, list) else [given]:
                # A tool callback gets the context third.
                third = [each.name for each in parameters_of(function)][2:3] if name in _TOOL_CALLBACKS else []
                known = any(each.name == "tool_context" for each in parameters_of(function))
                found.append(
                    self.with_context(
                        f"{name} of {agent.name}", function, None if known else next(iter(third), None), agent.name
                    )
                )
        return found

    def llm_agent(self, agent: Any) -> Work:
        work = Work(nested=[(each, None) for each in agent.sub_agents], location=site_of(agent))
        for instruction in (agent.instruction, getattr(agent.root_agent, "global_instruction", None)):
            work.uses += instruction_reads(instruction)
            if callable(instruction):
                work.add(self.with_context(f"instruction of {agent.name}", instruction))
        for behaviour in self.callbacks(agent, _CALLBACKS):
            work.add(behaviour)
        calls = [found for tool in agent.tools for found in self.tool(tool, work, agent.name)]
        hooks = self.callbacks(agent, _TOOL_CALLBACKS) if agent.tools else []
        # The calls of a turn are tasks on one event loop, so they overlap only where one awaits.
        awaits = any(each.pauses for each in (*calls, *hooks))
        for behaviour in (*calls, *hooks):
            overlaps = behaviour.pauses or any(each.pauses for each in hooks) or (awaits and behaviour in hooks)
            work.add(replace(behaviour, uses=overlapping(behaviour.uses, _CALLS)) if overlaps else behaviour)
        if agent.output_key:
            # A callback or a transfer can end the turn before the model has answered.
            always = not (work.nested or agent.tools or agent.before_agent_callback)
            work.uses.append(Use("replaces", (agent.output_key,), always=always))
        if agent.code_executor is not None:
            work.uses.append(Use("changes", ("_code_execution_context",), doubt="its code executor keeps state"))
        return work

    def tool(self, tool: Any, work: Work, caller: str = "") -> list[Behaviour]:
        from google.adk.tools import FunctionTool

        if is_a(tool, ADK, "AgentTool", "BaseNode"):
            agent = getattr(tool, "agent", tool)
            if is_a(tool, ADK, "_SingleTurnAgentTool", "_TaskAgentTool"):
                work.nested.append((agent, SUB_AGENTS if is_a(tool, ADK, "_SingleTurnAgentTool") else _CALLS))
                return [Behaviour(pauses=True)]
            # A call works on a copy of the state, and plain results are merged in the order of the calls.
            only_answers = is_a(tool, ADK, "AgentTool") and is_a(agent, ADK, "LlmAgent") and not agent.output_schema
            only_answers = only_answers and not (
                agent.sub_agents or any(u.location for u in self.llm_agent(agent).uses)
            )
            work.nested.append((agent, None if only_answers else _CALLS))
            return [Behaviour(pauses=True)]
        if not is_a(tool, ADK, "BaseTool", "BaseToolset"):
            tool = FunctionTool(tool)
        runner = getattr(tool, "run_async", None) or tool.get_tools
        if location_of(runner) is not None:
            if is_a(tool, ADK, "BaseToolset"):
                return [Behaviour([anything(f"the tools of {quoted(type(tool).__name__)} are chosen at run time")])]
            return [self.with_context(tool.name, runner)]
        if not is_a(tool, ADK, "FunctionTool"):
            return [self._code.library_tool(tool)]
        takes_context = any(each.name == tool._context_param_name for each in parameters_of(tool.func))
        return [
            self.read(
                tool.name, tool.func, {tool._context_param_name: Shared((), CONTEXT, caller)} if takes_context else {}
            )
        ]
