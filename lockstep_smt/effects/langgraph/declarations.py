"""What the user says that a node or a router does. A proof takes it on trust."""

import difflib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from lockstep_smt.effects.conditions import exclusive
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.guards import ALWAYS, Guard
from lockstep_smt.effects.entry import innermost
from lockstep_smt.effects.langgraph.results import Reader
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.load.langgraph.wiring import Declaration, Wiring
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.wording import quoted


def _check_spelling(owner: str, names: Sequence[str] | None, known: Collection[str]) -> None:
    """A declaration may serve several graphs, so only a name that is nearly one of this graph's is an error."""
    for name in names or ():
        if name not in known and (close := difflib.get_close_matches(name, known, 1, 0.85)):
            raise InputError(
                f"the declaration of {quoted(owner)} names {quoted(name)}; did you mean {quoted(close[0])}?"
            )


def declared_for(name: str, function: Any, settings: Mapping[str, Declaration], wiring: Wiring) -> Declaration:
    marked = getattr(function, "__lockstep_smt__", None) or getattr(innermost(function), "__lockstep_smt__", None)
    declared = settings.get(name) or Declaration(**(marked if isinstance(marked, dict) else {}))
    _check_spelling(name, (*(declared.reads or ()), *(declared.writes or ())), wiring.channels)
    _check_spelling(name, declared.goto, wiring.nodes)
    return declared


def follow_routes(vm: Machine, reader: Reader, declared: Declaration, when: Guard, deps: int) -> None:
    from langgraph.types import Send

    names = declared.goto or ()
    one = exclusive(vm, [ALWAYS] * (len(names) + 1)) if declared.fan_out == "one" else None
    for place, name in enumerate(names):
        send = vm.new(Send, Cell({"arg": vm.answer(deps=deps)})).refs[0].obj if declared.fan_out == "send" else None
        reader.route(name, vm.guards.exactly_both(when, one[place] if one else vm.maybe()), send, send is not None)
