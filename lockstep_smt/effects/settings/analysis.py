"""Run the analysis to its fixed point, from the modules' bodies and from whatever else may be called from outside."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.calls import Call
from lockstep_smt.effects.settings.heap import FIXED, NOTHING, VARIES, Scope, Value, union
from lockstep_smt.effects.settings.modules import Modules
from lockstep_smt.effects.settings.program import Program
from lockstep_smt.effects.settings.statements import Statements
from lockstep_smt.effects.settings.syntax import mentioned_in, names_in
from lockstep_smt.load.frameworks import FRAMEWORKS
from lockstep_smt.notation.source import name_of, own_nodes

_WIRING = frozenset(["add_node", *(name for row in FRAMEWORKS for name in row.makers)])
_MOST_WORK = 20_000_000
_PLAIN_DECORATORS = {"property", "cached_property", "staticmethod", "classmethod", "setter"}


def analyse(program: Program, file: str) -> bool:
    """Adds the file, and those that imports join to it. False if there is too much to read."""
    program.modules = Modules()
    loaded = program.modules.around(file)
    if (callers := program.modules.callers_of(loaded)) is None:
        program.unread["there are too many folders beside it to search for code that starts the graph", file, 1] = None
    for each in (*loaded[::-1], *(callers or ())):
        program.module(each)
    _settle(program)
    for only_unmentioned in (True, False):
        while entries := list(_entries(program, only_unmentioned)):
            for scope in entries:
                _enter(program, scope)
            _settle(program)
    program.is_closing, program.pending, program.gaps = True, program.pending | program.gaps, {}
    _settle(program)
    program.is_closing = False
    return not program.pending


def _settle(program: Program) -> None:
    while program.pending and program.work < _MOST_WORK:
        del program.pending[scope := next(iter(program.pending))]
        program.reader = scope
        Statements(program, scope).run()
    program.reader = None


def _entries(program: Program, only_unmentioned: bool) -> Iterator[Scope]:
    """A function that nothing here mentions is called by a file that was not loaded, or by a server. One that wires a
    graph may be the target.
    """
    idle = [each for each in program.scopes.values() if each not in program.running and each not in program.handed]
    mentioned = frozenset[str]().union(*(mentioned_in(each.node) for each in program.files.values() if idle))
    for scope in idle:
        if only_unmentioned:
            yield from [scope] if scope.name and scope.name not in mentioned and _is_public(program, scope) else ()
        elif _wires(scope):
            yield scope


def _wires(function: Scope) -> bool:
    return not _WIRING.isdisjoint(names_in(function.node).called)


def _is_public(program: Program, function: Scope) -> bool:
    """A framework calls the methods of its own classes, and Python the special ones, as part of the graph."""
    cls = function.parent
    if cls is None or not cls.is_class:
        return True
    assert isinstance(function.node, ast.FunctionDef | ast.AsyncFunctionDef)
    if {name_of(getattr(each, "func", each)) for each in function.node.decorator_list} - _PLAIN_DECORATORS:
        return True
    if function.name in ("__init__", "__post_init__"):
        return True
    return not (function.name.startswith("_") or any(map(safe_calls.is_a_frameworks, program.library_bases(cls))))


def _enter(program: Program, function: Scope) -> None:
    """A factory's arguments are named in the proof, so they count as fixed."""
    if function.parent is not None and function.parent.is_class:
        program.attribute(Value([function.parent.instance]), function.name)
    call = Call(program, function, function.module, loose=FIXED)
    for parameter in (each for each in own_nodes(function.node) if isinstance(each, ast.arg) and each.annotation):
        named = union(program.variable(function.module, word) for word in re.findall(r"\w+", ast.unparse(parameter)))
        classes = Value(each for each in named if isinstance(each, Scope) and each.is_class)
        program.put(function, parameter.arg, call.of(classes))
    replace(call, control=NOTHING if _wires(function) else VARIES).of(Value([function]))
