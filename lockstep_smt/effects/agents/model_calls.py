"""The node in which `create_agent` asks its model."""

import functools
from typing import Any

from lockstep_smt.effects.agents import closures, turns
from lockstep_smt.effects.agents.chains import Chain
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import ABSENT, MISSING, NONE, Ref, Value, constant, opaque
from lockstep_smt.effects.library import runnables
from lockstep_smt.effects.library.rules import closure_rule, needed
from lockstep_smt.effects.python import changes, classes, containers
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation

_TYPES = "langchain.agents.middleware.types"
_ASKED = ("messages", "system_message", "system_prompt", "tool_choice", "model_settings")


def response(vm: Machine, message: Value, structured: Value = NONE) -> Value:
    from langchain.agents.middleware.types import ModelResponse

    return vm.new(ModelResponse, Cell({"result": new_sequence(vm, list, message), "structured_response": structured}))


def _schema_of(response_format: Value) -> types.Type:
    real = response_format.only.obj.real if type(response_format.only) is Ref else None
    schema = real if isinstance(real, type) else getattr(real, "schema", None)
    return from_annotation(schema) if isinstance(schema, type) else types.ANY


def _ask(vm: Machine, request: Value, _: Value) -> Value:
    tools, response_format = field(vm, request, "tools"), field(vm, request, "response_format")
    asked = new_sequence(vm, list, *(lookup(vm, request, constant(name)).present for name in _ASKED))
    setting = lookup(vm, field(vm, request, "model_settings"), constant("parallel_tool_calls"))
    model = turns.unbound(vm, field(vm, request, "model"))
    with turns.limited(vm, setting.constant is False):
        answer = runnables.invoke(vm, model, asked.on(inspect(vm, tools, response_format, mode="kept").deps))
    if not answer.options or response_format.constant is None:
        return response(vm, answer) if answer.options else answer
    return response(vm, answer, vm.join(classes.validated(vm, _schema_of(response_format), answer.deps), NONE))


def as_response(vm: Machine, result: Value, commands: Value) -> Value:
    """A hook may also return a message, or a response with a Command, which is added to `commands`."""

    def kind_of(atom: Any) -> str | None:
        cls = atom.obj.cls if type(atom) is Ref else None
        return next(
            (name for name in ("ExtendedModelResponse", "ModelResponse") if loaded.is_a(cls, f"{_TYPES}.{name}")), None
        )

    def one(part: Value) -> Value:
        if (kind := kind_of(part.atoms[0])) != "ExtendedModelResponse":
            return part if kind else response(vm, part)
        command = field(vm, part, "command")
        if command.refs:
            changes.append(vm, commands, vm.mapped(command, lambda atom: atom if type(atom) is Ref else ABSENT))
        return field(vm, part, "model_response")

    return vm.each(result, kind_of, one)


@functools.lru_cache(maxsize=256)
def wrappers_of(node: Any) -> Chain:
    hooks = closures.chained(closures.variable(node, "wrap_model_call_handler"))
    return Chain(tuple(tuple(closures.variants(hook)) for hook in hooks), _ask, as_response)


def request_for(vm: Machine, node: Any, state: Value, runtime: Value) -> Value:
    from langchain.agents.middleware.types import ModelRequest

    def part(name: str) -> Value:
        return vm.world.adopt(closures.variable(node, name), name)

    system_message = part("system_message")
    fields = {
        "model": part("model"),
        "messages": containers.sequence_of(vm, list, field(vm, state, "messages")),
        "system_message": system_message,
        "tool_choice": NONE,
        "tools": part("default_tools"),
        "response_format": part("initial_response_format"),
        "state": state,
        "runtime": runtime,
        "model_settings": vm.new(dict),
        "system_prompt": NONE if system_message.constant is None else opaque(str),
    }
    return vm.new(ModelRequest, Cell(dict(fields.items())))


@closure_rule(f"{closures.FACTORY}.create_agent.<locals>.model_node")
def _model_node(vm: Machine, node: Any, args: Args) -> Value:
    commands = new_sequence(vm, list)
    request = request_for(vm, node, needed(args, 0, "state"), needed(args, 1, "runtime"))
    if wrappers_of(node).hooks:
        # Stock middleware may put any of the state in the prompt.
        request = request.on(inspect(vm, field(vm, request, "state"), mode="compared").deps)
    if not (answer := wrappers_of(node).run(vm, request, commands)).options:
        return answer
    structured = field(vm, answer, "structured_response")
    has_format = closures.variable(node, "initial_response_format") is not None
    update = {
        "messages": field(vm, answer, "result"),
        "structured_response": structured
        if has_format
        else vm.join(structured.where(lambda a: a != NONE.only), MISSING),
    }
    results = new_sequence(vm, list, vm.new(dict, Cell(dict(update.items()))))
    containers.extend(vm, results, commands)
    return results
