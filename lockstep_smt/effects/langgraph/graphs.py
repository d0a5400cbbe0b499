"""Infer the graph of a LangGraph wiring."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from lockstep_smt.effects import assumptions
from lockstep_smt.effects.domain.world import World
from lockstep_smt.effects.entry import package_of
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.langgraph.host import LangGraphHost
from lockstep_smt.effects.langgraph.lowering import Lowering
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.sinks import Sinks
from lockstep_smt.effects.library.table import Table
from lockstep_smt.load.langgraph.channel_rules import with_channel_rules
from lockstep_smt.load.langgraph.wiring import Declaration, Wiring
from lockstep_smt.load.secrets.environment import is_secret
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.options import Effort

# Budgets, in the interpreter's units of work. The usual one is so many quick ones.
_QUICK, _FOR_EACH_NODE, _USUAL, _THOROUGH = 30_000, 300, 80, 10_000_000


def _packages(wiring: Wiring) -> Iterator[str | None]:
    routers = (router.function for routers in wiring.routers.values() for router in routers)
    for body in (*(node.body for node in wiring.nodes.values()), *routers):
        yield from _packages(body) if isinstance(body, Wiring) else [package_of(getattr(body, "function", None))]


def interpreted(
    wiring: Wiring,
    declarations: Mapping[str, Declaration],
    libraries: Mapping[str, str],
    machine: type[Interpreter] = Interpreter,
    budget: int = _THOROUGH,
) -> Run:
    """`libraries` has the project's own rows for the table."""
    table = Table(libraries, frozenset(filter(None, _packages(wiring))))
    host = LangGraphHost(world := World(is_secret), declarations)
    vm = machine(world, table, host)
    vm.budget = budget
    return host.start(vm, wiring)


def infer(
    wiring: Wiring, declarations: Mapping[str, Declaration], libraries: Mapping[str, str], effort: Effort = "thorough"
) -> Graph:
    quick = _QUICK + _FOR_EACH_NODE * len(wiring.nodes)
    budgets = {"quick": quick, "usual": _USUAL * quick, "thorough": _THOROUGH}
    run = interpreted(wiring, declarations, libraries, budget=budgets[effort])
    graph = Lowering(run, Sinks(run)).graph()
    inputs = [channel.location for channel in wiring.channels.values() if channel.takes_input]
    trusted = [
        *assumptions.used_by(run.vm.names, run.logs()),
        assumptions.at(assumptions.TYPES, *inputs[:1]),
        assumptions.at(assumptions.WIRING, *[node.location for node in wiring.nodes.values()][:1]),
    ]
    return with_channel_rules(replace(graph, assumptions=tuple(trusted), skimmed=run.vm.is_skimming))
