"""Hooks that wrap a model call or a tool call, each of which is given a handler for the rest of the chain."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, Value
from lockstep_smt.effects.library.rules import needed, rule
from lockstep_smt.effects.python import changes, tasks
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.lookups import field
from lockstep_smt.effects.python.machine import Machine

_CONTEXT = "context"


@dataclass(frozen=True)
class Chain:
    """Each of `hooks` is a tuple of variants. `last` makes the call itself, and `seen` is applied to what each hook
    returns. Both are also given the context with which the chain was started.
    """

    hooks: tuple[tuple[Any, ...], ...]
    last: Callable[[Machine, Value, Value], Value]
    seen: Callable[[Machine, Value, Value], Value]

    def run(self, vm: Machine, request: Value, context: Value = NONE) -> Value:
        if not self.hooks:
            return self.last(vm, request, context)
        handler = vm.new(Handler, Cell({_CONTEXT: context}), self.rest)
        result = vm.call(vm.join(*map(vm.world.adopt, self.hooks[0])), given(request, handler))
        return self.seen(vm, tasks.awaited(vm, result), context) if result.options else result

    @functools.cached_property
    def rest(self) -> "Chain":
        return Chain(self.hooks[1:], self.last, self.seen)


class Handler:
    """What a hook calls to pass a request on."""


@rule(f"{__name__}.Handler.__call__", flexible=True)
def _handle(vm: Machine, args: Args) -> Value:
    handler = args.positional[0]
    request = args.more if args.more.options else needed(args, 1, "request")
    chain: Chain = handler.refs[0].obj.real
    return chain.run(vm, request, field(vm, handler, _CONTEXT))


@rule(
    "langchain.agents.middleware.types.ModelRequest.override",
    "langgraph.prebuilt.tool_node.ToolCallRequest.override",
    flexible=True,
)
def _override(vm: Machine, args: Args) -> Value:
    request = args.positional[0]
    obj, cell = vm.open(request.refs[0].obj)
    fields = {key: field(vm, request, key) for key in cell.fields}
    unnamed = vm.join(*(part for ref in args.more_keywords.refs for part in vm.open(ref.obj)[1].values())).present
    copy = vm.new(obj.cls, Cell({key: vm.join(held, unnamed) for key, held in fields.items()}))
    for name, value in args.keywords.items():
        held = vm.join(value.present, fields[name]) if value.may_be_absent and name in fields else value.present
        changes.set_field(vm, copy, name, held)
    return copy
