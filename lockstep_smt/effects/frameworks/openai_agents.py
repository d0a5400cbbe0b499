"""OpenAI Agents: one agent has the turn at a time, and the tool calls of a turn run together on one context."""

import functools
import inspect
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

from lockstep_smt.effects.assumptions import WIRING
from lockstep_smt.effects.domain.loaded import with_fields
from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.frameworks.code import Behaviour, CodeReader, hints_of, parameters_of, type_from
from lockstep_smt.effects.frameworks.inner_runs import HOSTED
from lockstep_smt.effects.frameworks.outline import (
    STOPPED,
    Activity,
    Outline,
    Use,
    anything,
    cut_short,
    is_output,
    overlap,
    overlapping,
    sometimes,
)
from lockstep_smt.effects.frameworks.places import Shared
from lockstep_smt.load.frameworks import is_a
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

_ADVICE = "set `ModelSettings(parallel_tool_calls=False)` on the agent, or have the tools return what they store"
_WIRING = f"{WIRING}, with no hooks or settings that are given only to `Runner.run`"
_ONE_CALL = "a model's answer has its declared form: one tool call, where `parallel_tool_calls` is False"
_CONTEXTS = ("RunContextWrapper", "ToolContext")


def outline_of(root: Any, code: CodeReader, cautious: bool) -> Outline:
    reader = _Reader(Outline("OpenAI Agents", _ADVICE, _WIRING), code)
    for agent in _reachable(root):
        reader.add_turn(agent, root)
    return reader.outline


def _handoffs(agent: Any) -> Iterator[Any]:
    for handoff in agent.handoffs:
        target = handoff
        if is_a(handoff, "agents", "Handoff"):
            target = handoff._agent_ref and handoff._agent_ref()
        if target is None:
            raise Undecided(
                f"the agent behind the handoff {quoted(handoff.tool_name)} cannot be found; use `handoff()`"
            )
        yield target


def _reachable(root: Any) -> list[Any]:
    """By handoffs, and as tools. A nested run is given the same context."""
    found = [root]
    for agent in found:
        nested = filter(None, (getattr(tool, "_agent_instance", None) for tool in agent.tools))
        for other in (*_handoffs(agent), *nested):
            if all(other is not known for known in found):
                found.append(other)
    return found


def _placed(use: Use) -> list[Use]:
    if is_output(use.path):
        return [use]
    if not use.path and use.kind == "reads" and not use.doubt:
        reason = "it hands the context to other code"
        return overlapping([anything(reason, use.location)], reason)
    if use.path[:1] == ("context",):
        return [replace(use, path=use.path[1:])]
    return [] if use.path else [replace(use, doubt=use.doubt or "it changes the context's wrapper")]


def _placed_inside(use: Use) -> list[Use]:
    return _placed(replace(use, path=use.path[1:])) if use.path[:1] in ((), ("context",)) else []


def _is_idempotent(uses: list[Use]) -> bool:
    """Whether two calls with the same arguments only store the same values."""
    changes = [use for use in uses if use.kind != "reads"]
    reads_back = any(overlap(use.path, each.path) for use in uses if use.kind == "reads" for each in changes)
    return not reads_back and all(use.kind == "replaces" for use in changes)


class _Reader:
    def __init__(self, outline: Outline, code: CodeReader) -> None:
        self.outline, self.code = outline, code

    def _read(self, name: str, function: Any, always_given: bool = True) -> Behaviour:
        """The context is the first parameter. A function tool gets it only if its annotation asks."""
        first = next(iter(parameters_of(function)), None)
        hint = hints_of(function).get(first.name) if first else None
        given = {}
        if always_given or any(name in str(hint) for name in _CONTEXTS):
            context = type_from(next(iter(get_args(hint)), Any), function)
            given[first.name if first else "context"] = Shared((), with_fields(object, context=context))
        behaviour = self.code.read(name, function, given, _placed, cooperative=True)
        self.outline.links |= behaviour.links
        return behaviour

    def _hooks(self, agent: Any, *names: str) -> Behaviour:
        hooks = [getattr(agent.hooks, name) for name in names] if agent.hooks else []
        found = [self._read(hook.__name__, hook) for hook in hooks if hook.__module__ != "agents.lifecycle"]
        uses = sometimes(use for each in found for use in each.uses)
        return Behaviour(uses, pauses=any(each.pauses for each in found))

    def _tool(self, tool: Any) -> Behaviour:
        """It `pauses` if another call can run before it has ended."""
        if is_a(tool, "agents", *HOSTED):
            return Behaviour()
        if not is_a(tool, "agents", "FunctionTool"):
            return Behaviour([anything(f"a {type(tool).__name__} runs code that is not read")], pauses=True)
        if (nested := getattr(tool, "_agent_instance", None)) is not None:
            return Behaviour([use for agent in _reachable(nested) for use in self._all_uses(agent)], pauses=True)
        wrapped = getattr(tool, "__wrapped__", None)
        found = self._read(tool.name, wrapped or tool.on_invoke_tool, always_given=wrapped is None)
        guardrails = (*(tool.tool_input_guardrails or ()), *(tool.tool_output_guardrails or ()))
        others = [self._tool_guardrail(guardrail.guardrail_function) for guardrail in guardrails]
        others += self._callbacks(tool, "_failure_error_function", "timeout_error_function", "needs_approval")
        pauses = not found.is_async or any(each.pauses for each in (found, *others))
        uses = [*found.uses, *sometimes(use for each in others for use in each.uses)]
        return replace(found, uses=uses, pauses=pauses)

    def _callbacks(self, holder: Any, *names: str) -> list[Behaviour]:
        """The project's functions that these attributes hold, also inside the SDK's own closures."""
        found = [getattr(holder, name, None) for name in names]
        for each in found:
            if isinstance(each, functools.partial):
                found += [each.func, *each.args]
            elif inspect.isfunction(each) and each.__module__.partition(".")[0] == "agents":
                inner = inspect.getclosurevars(each).nonlocals.values()
                found += [part for part in inner if inspect.isroutine(part) and part not in found]
        own = [each for each in found if inspect.isroutine(each) and location_of(each) is not None]
        return [self._read(each.__name__, each) for each in own]

    def _tool_guardrail(self, function: Any) -> Behaviour:
        """Its argument has the context's wrapper in `context`."""

        given = {each.name: Shared(()) for each in parameters_of(function)[:1]}
        return self.code.read(function.__name__, function, given, _placed_inside)

    def _own_uses(self, agent: Any) -> list[Use]:
        """What runs in a turn, other than beside its tool calls."""
        found = self._callbacks(agent, "instructions", "prompt", "tool_use_behavior")
        for each in (*agent.tools, *agent.handoffs):
            found += self._callbacks(each, "is_enabled", "on_invoke_handoff")
        uses = self._hooks(agent, "on_start", "on_llm_start", "on_llm_end", "on_end", "on_handoff").uses
        return [*uses, *sometimes(use for each in found for use in each.uses)]

    def _all_uses(self, agent: Any) -> list[Use]:
        """Those of a nested run. Its own nested agents are added by the caller."""
        tools = [tool for tool in agent.tools if getattr(tool, "_agent_instance", None) is None]
        uses = [*self._own_uses(agent), *self._hooks(agent, "on_tool_start", "on_tool_end").uses]
        uses += [use for tool in tools for use in self._tool(tool).uses]
        for guardrail in (*agent.input_guardrails, *agent.output_guardrails):
            uses += self._read(guardrail.get_name(), guardrail.guardrail_function).uses
        return sometimes(uses)

    def _guardrails(self, guardrails: list[Any], after: tuple[str, ...] = ()) -> list[Activity]:
        found = [(each.get_name(), self._read(each.get_name(), each.guardrail_function)) for each in guardrails]
        return [
            Activity(
                self.outline.unique(name),
                [*each.uses, *([Use("adds", STOPPED, each.location)] if each.trips else [])],
                each.location,
                after,
            )
            for name, each in found
        ]

    def add_turn(self, agent: Any, root: Any) -> None:
        """Turns never overlap, so each agent's is a scope of its own."""
        outline = self.outline
        is_nested = any(getattr(t, "_agent_instance", None) is agent for a in _reachable(root) for t in a.tools)
        guardrails = agent.input_guardrails if agent is root or is_nested else []
        blocking = self._guardrails([each for each in guardrails if not each.run_in_parallel])
        start = tuple(each.name for each in blocking)
        turn = Activity(outline.unique(agent.name), self._own_uses(agent), after=start, sure=False)
        scope = [*blocking, turn, *self._guardrails([each for each in guardrails if each.run_in_parallel], start)]
        watching = {each.name for each in scope if each is not turn}
        serial, last = agent.model_settings.parallel_tool_calls is False, turn.name
        if serial:
            outline.assumptions.append(_ONE_CALL)
        hooks = self._hooks(agent, "on_tool_start", "on_tool_end")
        for tool in agent.tools:
            found = self._tool(tool)
            uses = [*found.uses, *hooks.uses]
            name = outline.unique(getattr(tool, "name", type(tool).__name__))
            # Calls that never await run one by one in the model's order, and any one order stands for that.
            in_order = serial or not (found.pauses or hooks.pauses)
            call = Activity(name, uses, found.location, (last if in_order else turn.name,), sure=False)
            differs = bool(getattr(tool, "params_json_schema", {}).get("properties")) or not _is_idempotent(found.uses)
            again = uses if differs else hooks.uses
            repeated = not in_order and any(use.kind != "reads" for use in again)
            scope += [call, *([outline.twin(replace(call, uses=again))] if repeated else [])]
            last = name if in_order else last
        # A tool's failure is told to the model, but a guardrail's ends the run, and the context outlasts that.
        for each in scope:
            if each.name not in watching:
                each.uses = [use for use in each.uses if (use.kind, use.path) != ("adds", STOPPED)]
            if watching - {each.name}:
                each.uses = [*each.uses, *cut_short(each.uses, None)]
        outline.scopes.append(scope)
        if len(agent.output_guardrails) > 1:
            outline.scopes.append(self._guardrails(agent.output_guardrails))
