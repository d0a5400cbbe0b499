"""Find the scopes of loaded functions and classes, and the code that the surroundings may put in their place."""

import sys
from collections.abc import Hashable, Iterable
from types import FunctionType
from typing import Any

from lockstep_smt.effects.settings.analysis import analyse
from lockstep_smt.effects.settings.heap import (
    NOTHING,
    Global,
    Holder,
    Instance,
    Library,
    Mark,
    Scope,
    Value,
    containers,
    functions,
)
from lockstep_smt.effects.settings.program import Program
from lockstep_smt.effects.settings.syntax import mentioned_in
from lockstep_smt.load.repository.projects import is_users, shown_path
from lockstep_smt.model.graph import Location
from lockstep_smt.support.reflection import attributes_of

_UNREAD = "the code around the graph could not be followed, so which of its values are constants is not known"


class Definitions:
    """A file is analysed when the graph is first seen to use it. `captured` has the functions that keep each variable
    for a closure, `holders` the globals that hold each object, `handed` what frameworks were given under each key,
    and `doubts` the reasons why code that the graph may run elsewhere was not read.
    """

    def __init__(self) -> None:
        self.program = Program()
        self.captured: dict[str, set[Scope]] = {}
        self.holders: dict[Holder, set[Global]] = {}
        self.handed: dict[Hashable, Value] = {}
        self.doubts: dict[tuple[str, Location], None] = {}
        # Functions by their file and line, and classes by their file and name.
        self._scopes: dict[tuple[object, int | str], set[Scope]] = {}
        self._of_class: dict[type, set[Scope]] = {}
        self._rivals: dict[Scope, Scope] = {}

    def module(self, file: object) -> Scope | None:
        if not isinstance(file, str) or (file not in self.program.files and not is_users(file)):
            return None
        if file not in self.program.files:
            # If the analysis fails, the doubt stays.
            self.doubts[doubt := (_UNREAD, Location(shown_path(file), 1))] = None
            if analyse(self.program, file):
                del self.doubts[doubt]
            for reason, where, line in self.program.unread:
                self.doubts[reason, Location(shown_path(where), line)] = None
            self._index()
        return self.program.files[file]

    def _index(self) -> None:
        program = self.program
        for key, value in (field for each in containers(program.handed) for field in each.fields.items()):
            self.handed[key] = self.handed.get(key, NOTHING) | value if type(key) is str else NOTHING
        for scope in program.scopes.values():
            self._scopes.setdefault((scope.file, scope.name if scope.is_class else scope.line), set()).add(scope)
            for name in mentioned_in(scope.node) if scope.parent is not scope.module else ():
                if (owner := program.owner(scope, name)) is not scope and owner.is_function:
                    self.captured.setdefault(name, set()).add(owner)
        for module in program.files.values():
            for key, value in module.fields.items():
                for each in (each for each in value if isinstance(each, Holder) and type(key) is str):
                    self.holders.setdefault(each, set()).add(Global(module.file, str(key)))
        for scope in (*program.files.values(), *program.scopes.values()):
            for key, value in scope.fields.items():
                # Of a function's variables only defaults last, and code that a loop picks is part of the wiring.
                lasts = (not scope.is_function or type(key) is tuple) and (scope, key) not in program.looped
                rivals = _code_in(value) if lasts and Mark.VARIES in value else set()
                self._rivals |= {each: _first(rivals - {each}) for each in rivals if len(rivals) > 1}

    def of_class(self, cls: type) -> set[Scope]:
        """With those of its bases."""
        if cls not in self._of_class:
            self._of_class[cls] = set()
            for base in cls.__mro__:
                self.module(file := getattr(sys.modules.get(base.__module__), "__dict__", {}).get("__file__"))
                self._of_class[cls] |= self._scopes.get((file, base.__name__), set())
        return self._of_class[cls]

    def of_function(self, function: FunctionType) -> set[Scope]:
        self.module(file := function.__code__.co_filename)
        return self._scopes.get((file, function.__code__.co_firstlineno), set())

    def of(self, real: Any) -> set[Scope]:
        """Those of the code that it is, or wraps."""
        found: set[Scope] = set()
        for _ in range(8):
            found |= self.of_function(real) if type(real) is FunctionType else set()
            found |= self.of_class(real if is_class(real) else type(real))
            own = {} if is_class(real) else attributes_of(real)
            inner = (own.get(name) for name in ("__func__", "__wrapped__", "func", "coroutine"))
            if (real := next((each for each in inner if each is not None), None)) is None:
                break
        return found

    def doubt_rivals_of(self, real: Any) -> None:
        for each in self.of(real) & self._rivals.keys() if self._rivals else ():
            rival = self._rivals[each]
            self.doubts[_may_use(rival), Location(shown_path(rival.file), rival.line)] = None

    def other_code(self, held: Iterable[Any], value: Value) -> str | None:
        """Why what is `held` is not all the code that a place with this value may hold."""
        possible = _code_in(value) | {each.cls for each in value if isinstance(each, Instance)}
        present = {each for real in held for each in self.of(real)} if possible else set()
        if others := possible - present:
            return _may_use(_first(others))
        if present and any(isinstance(each, Library) or each is Mark.OPAQUE for each in value):
            return "in other surroundings it may use a library's object in place of the project's"
        return None


def is_class(real: Any) -> bool:
    """`isinstance` would ask a proxy, which may run the project's code."""
    return issubclass(type(real), type)


def _code_in(value: Value) -> set[Scope]:
    return {*functions(value), *(each for each in value if isinstance(each, Scope) and each.is_class)}


def _first(scopes: Iterable[Scope]) -> Scope:
    return min(scopes, key=lambda each: (each.file, each.line))


def _may_use(code: Scope) -> str:
    place = f"{shown_path(code.file)}:{code.line}"
    return f"in other surroundings it may use `{code.name or 'lambda'}` ({place}), which loading did not choose"
