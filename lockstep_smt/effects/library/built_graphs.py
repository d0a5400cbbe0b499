"""Graphs, agents and tools that a task builds. Where their wiring is known, the library builds them here too."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import Atom, Const, Ref, Value, constant, value_of
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.recipes import Call, Recipe, call_of, made, recipe_of, text
from lockstep_smt.effects.library.rules import Rule, needed, rule
from lockstep_smt.effects.library.runnables import invoke, invoker_for
from lockstep_smt.effects.python import changes, tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import elements
from lockstep_smt.effects.python.lookups import field
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.stubs.stand_ins import Stub

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_WIRING = "add_node,add_edge,add_conditional_edges,add_sequence,set_entry_point,set_conditional_entry_point"


class Builder:
    """A StateGraph that a task made. It holds a Plan."""


class Agent:
    """A prebuilt agent that a task made: its graph, and the model and prompt for which that has stand-ins."""


class ToolDecorator:
    """What `tool` gives when it is given options."""


class Plan(tuple[Call, ...]):
    """The calls that have been made of a builder."""


def _built(vm: Machine, key: Hashable, build: Callable[[], Any]) -> Value:
    from lockstep_smt.load.stubs.langgraph_support import lenient_langgraph

    if key not in vm.built:
        try:
            with lenient_langgraph(), warnings.catch_warnings(action="ignore"):
                vm.built[key] = build()
        except Exception as error:
            raise NotUnderstood(
                f"LangGraph refuses a graph or a tool that it builds ({type(error).__name__})"
            ) from None
    return vm.world.adopt(vm.built[key])


@rule("langgraph.graph.state.StateGraph")
def _builder(vm: Machine, args: Args) -> Value:
    return vm.new(Builder, Cell({"plan": constant(Plan([call_of(vm, "langgraph.graph:StateGraph", args)]))}))


def _plans(vm: Machine, name: str, args: Args) -> Value:
    """Each way in which the builder may have been wired, with this call."""
    builder = args.positional[0]
    if any(ref.obj.age != "young" or ref.obj not in vm.state.heap for ref in builder.refs):
        raise NotUnderstood("it wires a graph that other code can reach")
    call = call_of(vm, name, args.dropping(1))
    return vm.mapped(field(vm, builder, "plan"), lambda plan: Const(Plan([*plan[0], call]), Plan))  # type: ignore[misc]


def _wiring(name: str) -> Rule:
    def wire(vm: Machine, args: Args) -> Value:
        changes.set_field(vm, args.positional[0], "plan", _plans(vm, name, args))
        return args.positional[0]

    return wire


for _name in (*_WIRING.split(","), "set_finish_point"):
    rule(f"{__name__}.Builder.{_name}")(_wiring(_name))


@rule(f"{__name__}.Builder.compile")
def _compile(vm: Machine, args: Args) -> Value:
    def build(plan: Plan) -> Any:
        builder = made(plan[0])
        return [made(call, getattr(builder, str(call.function))) for call in plan[1:]][-1]

    plans = _plans(vm, "compile", args)
    return vm.each(plans, lambda atom: atom, lambda one: _built(vm, one.constant, lambda: build(one.constant)))


def _service(vm: Machine, atom: Atom) -> Call | None:
    """A stub for a service's object that the task made or was given by the service."""
    row = vm.table.row(atom.obj.path) if type(atom) is Ref and atom.obj.path else None
    if type(atom) is not Ref or row is None or row.kind != "service":
        return None
    return Call(Stub, (text(atom.obj.path), Call(dict)))


def _model(vm: Machine, model: Value) -> Recipe:
    if model.of_classes(str):
        return Call(Stub, (text("langchain.chat_models.init_chat_model"), Call(dict)))
    stubs = [_service(vm, atom) for atom in model.atoms if atom != Const(None, type(None))]
    if stubs and all(stubs):
        for ref in model.refs:
            vm.note("service", getattr(vm.table.row(ref.obj.path), "pattern", ""))
        return stubs[0] or recipe_of(vm, model)
    return Call("lockstep_smt.load.stubs.langgraph_support:model_standing_for", (recipe_of(vm, model),))


def _agent(maker: str, prompt_name: str) -> Rule:
    def make(vm: Machine, args: Args) -> Value:
        """It gets every tool that the list may have."""
        model, tools = needed(args, 0, "model"), args.get(1, "tools")
        rest, given = args.dropping(2, "model", "tools"), [model]
        chosen, found = elements(vm, tools) if tools else (Value(()), None)
        listed = dict.fromkeys(_service(vm, atom) or recipe_of(vm, value_of(atom)) for atom in chosen.atoms)
        for name in (name for name in (prompt_name, "state_modifier", "name") if name in rest.keywords):
            if all(loaded.is_message(ref.obj.cls) or ref.obj.kind == "given" for ref in rest.keywords[name].refs):
                given.append(rest.keywords[name])
                rest = rest.dropping(0, name)
        seen = inspect(vm, *given, chosen.where(lambda atom: _service(vm, atom) is not None))
        if rows.callbacks_in(vm, seen.objects):
            raise NotUnderstood("an agent's model has callbacks of the project's")
        call = call_of(vm, maker, rest)
        call = call._replace(positional=(_model(vm, model), Call(list, tuple(listed)), *call.positional))
        deps = seen.deps | (found.shape | found.order if found else 0)
        return vm.new(Agent, Cell({"graph": _built(vm, call, lambda: made(call)).on(deps)}))

    return make


rule("langgraph.prebuilt.chat_agent_executor.create_react_agent")(
    _agent("langgraph.prebuilt:create_react_agent", "prompt")
)
rule("langchain.agents.{create_agent,factory.create_agent}", "lockstep_smt.load.stubs.langgraph_support.create_agent")(
    _agent("lockstep_smt.load.stubs.langgraph_support:create_agent", "system_prompt")
)


@invoker_for(f"{__name__}.Agent")
def _run_agent(vm: Machine, agent: Value, value: Value) -> Value:
    """All that its tools do depends on its prompt too."""
    graph, control = field(vm, agent, "graph"), vm.state.control
    vm.state.control |= graph.deps
    result = invoke(vm, graph, value)
    vm.state.control = control if not vm.catching else vm.state.control
    return result.on(graph.deps)


def _by_the_library(maker: str) -> Rule:
    def make(vm: Machine, args: Args) -> Value:
        call = call_of(vm, maker, args)
        return _built(vm, call, lambda: made(call))

    return make


rule("langgraph.prebuilt.tool_node.ToolNode")(_by_the_library("langgraph.prebuilt:ToolNode"))
rule("langchain_core.tools.simple.Tool")(_by_the_library("langchain_core.tools:Tool"))


@rule("langchain_core.tools.structured.StructuredTool.from_function")
def _tool_from(vm: Machine, args: Args) -> Value:
    return _by_the_library("langchain_core.tools:StructuredTool.from_function")(vm, args.dropping(1))


@rule("langchain_core.tools.convert.tool")
def _tool(vm: Machine, args: Args) -> Value:
    """Given only options, it gives a decorator."""
    if any(value.refs for value in args.positional):
        return _by_the_library("langchain_core.tools:tool")(vm, args)
    return vm.new(ToolDecorator, Cell(tasks.packed(args)))


@rule(f"{__name__}.ToolDecorator.__call__")
def _decorate(vm: Machine, args: Args) -> Value:
    options = call_of(
        vm, "langchain_core.tools:tool", tasks.unpacked(dict(vm.open(args.positional[0].refs[0].obj)[1].fields))
    )
    call = call_of(vm, options, args.dropping(1))
    return _built(vm, call, lambda: made(call, made(options)))


# It only unwraps a model, and asking the whole covers asking the model in it.
rule("langgraph.prebuilt.chat_agent_executor._get_model")(lambda vm, args: needed(args, 0, "model"))
