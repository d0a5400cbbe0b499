"""Account for the graphs, and the project's code, that a node hands to something that is not followed."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace
from types import FunctionType
from typing import TYPE_CHECKING, Any

from langgraph.graph import StateGraph

from lockstep_smt.frontends.langgraph import reach
from lockstep_smt.frontends.langgraph.channels import unknowable
from lockstep_smt.inference.unknowns import Lost, Made, derived, parts_of
from lockstep_smt.inference.volatility import Volatile, rebound_in
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel
from lockstep_smt.symbolic.callables import Closure
from lockstep_smt.symbolic.values import Const, Value

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

BUILDS_A_GRAPH = "it builds a graph while it runs, which may race inside"


def _reals(values: Sequence[Value], through_code: bool) -> Iterator[Any]:
    for part in (part for value in values for part in parts_of(value)):
        if isinstance(part, Const):
            yield part.value
        elif isinstance(part, Closure) and through_code:
            names = sorted({node.id for node in ast.walk(part.node) if isinstance(node, ast.Name)})
            yield from (part.scope.module[name] for name in names if name in part.scope.module)


def escape(vm: NodeMachine, given: Sequence[Value], through_code: bool = False) -> None:
    """Any graph within reach may be run on any of the values. A Command or Send may come back in any form."""
    parts = (part for value in given for part in parts_of(value))
    vm.loses_control |= any(isinstance(part, Made) and part.kind in ("Command", "Send") for part in parts)
    for real in reach.reachable(_reals(given, through_code), through_code):
        if reach.is_runner(real):
            vm.invoked.append((real, derived(types.ANY, *given, mode="in")))
        elif real is StateGraph and through_code:
            vm.unreadable.append(Lost(BUILDS_A_GRAPH, vm.location))


def wrapped_by(runnable: Any) -> list[FunctionType]:
    """The project's functions in a chain or a tool."""
    return [each for each in reach.reachable([runnable], through_code=False) if reach.is_own_function(each)]


def unless_volatile(channel: Channel, volatile: Volatile) -> Channel:
    """A reducer is proved with the globals that it has now, so no node may change one of them."""
    found = reach.reachable([channel.function], through_code=True)
    functions = [each for each in found if reach.is_own_function(each)]
    names = {name for function in functions for name in reach.names_in(function.__code__)}
    names |= {name for function in functions for name in function.__code__.co_freevars}
    rebound = {name for function in functions for name in rebound_in(function.__code__.co_filename).variables}
    if names & (rebound | volatile.attributes) or any(id(each) in volatile.objects for each in found):
        return replace(channel, function=unknowable("its reducer uses something that a node changes"))
    return channel
