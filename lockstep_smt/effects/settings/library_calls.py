"""What a call of a library gives and does, by the kind of call."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.heap import (
    FIXED,
    LOCATED,
    NOTHING,
    OPAQUE,
    VARIES,
    Bound,
    Instance,
    Library,
    Mark,
    Scope,
    Slot,
    Value,
    callables,
    containers,
    functions,
    union,
)
from lockstep_smt.effects.settings.program import parameters

if TYPE_CHECKING:
    from lockstep_smt.effects.settings.calls import Call

_ONLY_SHOWS = re.compile(r"(logging|pprint|json|rich|streamlit)\..*")


def _copies(call: Call, path: str) -> Value:
    """A copy is taken for the original."""
    if path.endswith((".field", ".Field", ".PrivateAttr")):
        factory = call.with_any(NOTHING).of(call.keywords.get("default_factory", NOTHING))
        return union([FIXED, factory, call.argument(0), call.keywords.get("default", NOTHING)])
    given = call.argument(1) if path == "typing.cast" else union(call.positional) | call.loose
    if path == "dataclasses.replace":
        for each in (each for each in given if isinstance(each, Instance)):
            replace(call, positional=[]).fill(each.cls)
    if path == "builtins.sorted":
        key = call.with_any(call.program.elements(given)).of(call.keywords.get("key", NOTHING))
        return call.listed(call.program.elements(given), call.program.variation(given | key))
    return given | call.record() | (VARIES if Mark.OPAQUE in given else NOTHING)


def _pairs(call: Call, path: str) -> Value:
    columns = [call.program.elements(each) for each in call.positional]
    return call.tuples(call.arguments, [FIXED, *columns[:1]] if path.endswith("enumerate") else columns)


def _partial(call: Call, _: str) -> Value:
    function, program = call.argument(0), call.program
    rest = replace(call, positional=call.positional[1:])
    held = rest.record() | rest.listed(union(rest.positional) | rest.loose, NOTHING)
    found = [function.difference(callables(function)), held]
    for each in callables(function):
        scope, given = each if isinstance(each, Bound) else (each, 0)
        rest.bind(scope, given)
        program.partials[scope] = program.partials.get(scope, NOTHING) | held
        found.append(Value([Bound(scope, min(given + len(rest.positional), len(parameters(scope))))]))
    return union(found)


def _namespace(call: Call, path: str) -> Value:
    program, owner, key = call.program, call.argument(0), call.keys.get(1, Slot.ANY)
    chosen = program.variation(call.argument(1))
    if path.endswith("setattr"):
        program.assign(owner, key, call.argument(2) | chosen, call.control)
        return FIXED
    if path.endswith("getattr") and isinstance(key, str):
        return program.attribute(owner, key) | call.argument(2)
    if path.endswith("getattr"):
        own = [each.cls if isinstance(each, Instance) else each for each in owner if isinstance(each, Instance | Scope)]
        names = {
            name for each in own for base in program.ancestors(each) for name in (*base.fields, *base.instance.fields)
        }
        found = union(program.attribute(owner, name) for name in names if isinstance(name, str))
        return found | chosen | call.argument(2) | (VARIES if len(own) < len(owner - FIXED) else NOTHING)
    # What is stored in these is stored in the object, and what is read from them varies.
    return (Value([call.caller.module]) if path.endswith("globals") else owner) | VARIES


def _picks(call: Call, path: str) -> Value:
    """It may give back what it is given, what that holds, what its callbacks return, or a list of any of them."""
    program = call.program
    if path == "builtins.next":
        replace(call, positional=[]).method(Value(containers(call.argument(0))), "remove")
    data = call.arguments.difference(callbacks := callables(call.arguments))
    held = program.elements(data) | program.item(data, Slot.ANY)
    libraries = (each for each in data if isinstance(each, Library))
    results = VARIES if call.is_callback else call.with_any(held).of(Value([*callbacks, *libraries]))
    found = held | results | program.variation(data | results)
    return found | Value(callbacks) | call.listed(found, found & VARIES)


def _computes(call: Call, path: str) -> Value:
    located = LOCATED if path in ("os.path.abspath", "os.path.realpath") else NOTHING
    return call.program.computed(call.arguments, located) | call.listed(NOTHING, NOTHING)


def _builds(call: Call, _: str) -> Value:
    call.program.handed |= call.arguments
    return OPAQUE | call.record() | (union(call.positional) & VARIES)


def _makes(call: Call, path: str) -> Value:
    unknown(replace(call, is_statement=False), path)
    return OPAQUE | call.record() | (union(call.positional) & VARIES)


def unknown(call: Call, path: str) -> Value:
    """It may call the functions that it is given. If its result is dropped, it is there to change what it is given."""
    program = call.program
    if safe_calls.is_a_frameworks(path) or program.modules.is_the_projects(path):
        # A module that is not read imports none that is, so it is taken to wrap a node, as a framework would.
        program.handed |= call.arguments
        return VARIES
    replace(call.with_any(VARIES), control=VARIES).of(Value(callables(call.arguments)))
    changed = call.keywords.get("namespace", NOTHING)
    if call.is_statement and not _ONLY_SHOWS.fullmatch(path):
        changed |= call.argument(0) if path else NOTHING
    program.store(Value(containers(changed)), Slot.KEYS, VARIES)
    program.store(changed.difference(containers(changed), functions(changed)), Slot.ANY, VARIES)
    if path == "builtins.exec":
        program.store(call.argument(1) or Value([call.caller.module]), Slot.ANY, VARIES)
    return VARIES


RULES = {
    "copies": _copies,
    "pairs": _pairs,
    "partial": _partial,
    "namespace": _namespace,
    "picks": _picks,
    "computes": _computes,
    "builds": _builds,
    "makes": _makes,
    "unknown": unknown,
}
