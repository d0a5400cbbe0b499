"""Infer what a function does to one mutable object that it shares with others, key by key."""

import ast
import asyncio
import concurrent.futures
import functools
import inspect
import logging
import re
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from types import FunctionType
from typing import Any, Literal

from lockstep_smt.frontends.frameworks import framework_of
from lockstep_smt.inference import operations, outside
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.sharing import objects_in
from lockstep_smt.inference.unknowns import (
    Alias,
    Lost,
    Origin,
    Unknown,
    is_plain,
    part_type,
    parts_of,
    type_of,
    without_none,
)
from lockstep_smt.inference.volatility import Volatile
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Doubt
from lockstep_smt.model.graph import OPAQUE, Location
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.callables import Keywords, Method, Partial, Scope
from lockstep_smt.symbolic.values import NONE, Const, Items, Ref, Sym, Table, Value, options_of

Path = tuple[str, ...]
# "adds" commutes with other "adds": a set gains items, a counter is stepped in one move, or a key gets its default.
Kind = Literal["reads", "replaces", "appends", "adds", "changes"]
_SHARED = "<shared>"
_SPAWNING = (
    *(
        asyncio.gather,
        asyncio.create_task,
        asyncio.ensure_future,
        asyncio.TaskGroup,
        asyncio.wait,
        asyncio.as_completed,
    ),
    *(threading.Thread, threading.Timer, concurrent.futures.ThreadPoolExecutor),
)
_SPAWNING_METHODS = ("submit", "create_task", "run_in_executor")


@dataclass(frozen=True)
class Use:
    """`always` says that every run of the code does it. With a `doubt` it may not happen at all, or not at this key.

    `concurrent` says why it may happen at the same time as the code's own other uses.
    """

    kind: Kind
    path: Path
    location: Location | None = None
    always: bool = False
    literal: Any = OPAQUE
    doubt: str | None = None
    concurrent: str | None = None


def shared(path: Path, type_: types.Type = types.ANY) -> Unknown:
    return Unknown(type_, (Alias(_SHARED, path),), origins=(Origin("state", ".".join(path)),))


def _path_of(data: Value) -> Path | None:
    exact = isinstance(data, Unknown) and len(data.aliases) == 1 and data.aliases[0].mode == "is"
    return tuple(map(str, data.aliases[0].path)) if exact and isinstance(data, Unknown) else None


def _text_of(key: Value) -> str | None:
    return key.value if isinstance(key, Const) and type(key.value) is str else None


def _validates_assignments(data: Unknown) -> bool:
    cls = getattr(data.type, "cls", None) or getattr(data.type, "hint", None)
    return bool(getattr(cls, "model_config", {}).get("validate_assignment")) and classes.converts(cls)


def _only_logs(node: ast.stmt, scope: Scope) -> bool:
    function = node.value.func if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) else None
    named = function.value if isinstance(function, ast.Attribute) else function
    if not isinstance(named, ast.Name) or scope.find(named.id) is not None:
        return False
    real = scope.module.get(named.id, print if named.id == "print" else None)
    return real is print or real is logging or isinstance(real, logging.Logger)


class SharingMachine(NodeMachine):
    """`records` maps a class to the shared path that its instances stand for, and each keyword to a path of its own.

    `links` pairs the paths that may come to hold one object, with whether it is the whole of the first.
    """

    def __init__(self, volatile: Volatile, packages: frozenset[str]) -> None:
        super().__init__(volatile, packages, thrifty=False)
        self.records: Mapping[type, tuple[Path, Mapping[str, Path]]] = {}
        # Each use, with the values that it stores.
        self.uses: dict[Use, list[Value]] = {}
        self.links: set[tuple[Path, Path, bool]] = set()
        self.pauses = self.spawns = self._logging = False
        # The uses that are made inside a helper, and the framework's own agents that the code runs.
        self.in_helpers: set[Use] = set()
        self.programs: dict[int, Any] = {}
        # Whether other code can run only at an await.
        self.cooperative = False
        self._stored: dict[Ref, Path] = {}

    def note(self, kind: Kind, path: Path, value: Value | None = None, doubt: str | None = None) -> None:
        if self._logging and kind == "reads":
            return
        plain = isinstance(value, Const) and type(value.value) in (str, int, bool, type(None))
        literal = getattr(value, "value", OPAQUE) if plain and kind == "replaces" else OPAQUE
        concurrent = "a library calls back into its code, perhaps from several threads" if self.calling_back else None
        use = Use(kind, path, self.location, t.all_of(self.path) is t.TRUE, literal, doubt, concurrent)
        self.in_helpers.update([use] if len(self.active) > 1 else [])
        self.uses.setdefault(use, []).extend([] if value is None else [value])

    def store(self, kind: Kind, path: Path, value: Value) -> None:
        self.use(value)
        self.note(kind, path, value)
        whole = [option for _, option in options_of(value)] if kind == "replaces" else []
        for part in parts_of(value):
            for alias in part.aliases if isinstance(part, Unknown) and not part.fresh else ():
                self.links.add((path, tuple(map(str, alias.path)), part in whole and alias.mode != "holds"))
        for ref in objects_in(value):
            self.links.add((path, self._stored.setdefault(ref, path), True))

    def use(self, *values: Value, ordered: bool = True, inspecting: bool = True) -> None:
        for part in (part for value in values for part in parts_of(value)):
            for alias in part.aliases if isinstance(part, Unknown) else ():
                doubt = None if alias.mode == "is" else "it reads a key that is not known"
                self.note("reads", tuple(map(str, alias.path)), doubt=doubt)
            if isinstance(part, Const) and isinstance(part.value, type) and part.value in self.records:
                self.note("changes", (), doubt=f"it builds a `{part.value.__name__}` from arguments that are not known")

    def look_up(self, part: Unknown) -> None:
        self.use(part)

    def access(self, alias: Alias, kind: str, when: Term = t.TRUE) -> None:
        doubt = self.atoms.get(when)
        unsure = None if alias.mode == "is" else "it changes a part that is not known"
        path = tuple(map(str, alias.path))
        self.note(
            "adds" if kind == "adds" else "changes", path, doubt=doubt.reason if isinstance(doubt, Doubt) else unsure
        )

    def _part(self, owner: Unknown, path: Path, key: str) -> Unknown:
        part = shared((*path, key), part_type(owner.type, key))
        self.may_raise()
        if not is_plain(part.type):
            return part
        self.use(part)
        return replace(part, aliases=())

    def _member(self, owner: Unknown, name: str) -> Any:
        """What the project's own class defines under that name."""
        kind = without_none(owner.type)
        cls = getattr(kind, "cls", None) or getattr(kind, "hint", None)
        bases = [base for base in cls.__mro__ if name in vars(base)] if isinstance(cls, type) else []
        return vars(bases[0])[name] if bases and outside.is_own(self, bases[0]) else None

    def _bound(self, owner: Unknown, name: str) -> Value | None:
        member = self._member(owner, name)
        if isinstance(member, staticmethod):
            return Const(member.__func__)
        if isinstance(member, classmethod):
            return Partial(Const(member.__func__), [Unknown()])
        function = member if isinstance(member, FunctionType) else inspect.getattr_static(member, "__wrapped__", None)
        return Partial(Const(function), [owner]) if isinstance(function, FunctionType) else None

    def attribute(self, owner: Value, name: str) -> Value:
        data = self.peek(owner := self.pick(owner))
        if (path := _path_of(data)) is None or not isinstance(data, Unknown):
            return super().attribute(owner, name)
        if (bound := self._bound(data, name)) is not None:
            return bound
        member = self._member(data, name)
        if isinstance(member, property):
            return self.call(Const(member.fget), [data])
        if name == "__dict__":
            return shared(path, types.DictOf(types.STR, types.ANY))
        if hasattr(type(member), "__get__") and not inspect.ismemberdescriptor(member):
            return outside.unfollowed(self, [data], Lost(f"the attribute `{name}` is computed", self.location))
        is_container = isinstance(without_none(data.type), types.ListOf | types.SetOf | types.DictOf)
        return Method(owner, name) if is_container else replace(self._part(data, path, name), method=(owner, name))

    def item(self, container: Value, key: Value) -> Value:
        data, name = self.peek(container := self.pick(container)), _text_of(key := self.pick(key))
        if (path := _path_of(data)) is None or not isinstance(data, Unknown) or name is None:
            return super().item(container, key)
        if (own := self._bound(data, "__getitem__")) is not None:
            return self.call(own, [key])
        # A missing key raises. Where that is caught, the lookup is a read whatever becomes of the value.
        if self.catching:
            self.note("reads", (*path, name))
        return self._part(data, path, name)

    def compare(self, name: str, left: Value, right: Value) -> Value:
        if name in ("in", "not in") and (path := _path_of(self.peek(right := self.pick(right)))) is not None:
            key = _text_of(left := self.pick(left))
            if key is not None and not isinstance(without_none(type_of(self.peek(right))), types.ListOf | types.SetOf):
                self.note("reads", (*path, key))
                return Sym(bool, self.maybe())
        return super().compare(name, left, right)

    def set_attribute(self, owner: Value, name: str, value: Value) -> None:
        data = self.peek(owner := self.pick(owner))
        if (path := _path_of(data)) is None or not isinstance(data, Unknown):
            super().set_attribute(owner, name, value)
        elif isinstance(member := self._member(data, name), property) and member.fset:
            self.call(Const(member.fset), [data, value])
        elif self._member(data, "__setattr__") is not None or _validates_assignments(data):
            outside.unfollowed(self, [data, value], Lost("the class runs code of its own on assignment", self.location))
            self.store("replaces", (*path, name), Items((value,)))
        else:
            self.store("replaces", (*path, name), value)

    def set_item(self, container: Value, key: Value, value: Value) -> None:
        data, name = self.peek(container := self.pick(container)), _text_of(key := self.pick(key))
        if (path := _path_of(data)) is None or not isinstance(data, Unknown):
            super().set_item(container, key, value)
        elif (own := self._bound(data, "__setitem__")) is not None:
            self.call(own, [key, value])
        elif name is not None:
            self.store("replaces", (*path, name), value)
        else:
            self._store_somewhere(path, key, value)

    def delete_item(self, container: Value, key: Value) -> None:
        path = _path_of(self.peek(container := self.pick(container)))
        if path is not None and _text_of(key := self.pick(key)) is None:
            self._store_somewhere(path, key)
        else:
            super().delete_item(container, key)

    def _store_somewhere(self, path: Path, *values: Value) -> None:
        self.use(*values)
        self.note("changes", path, Items(values), "it writes a key that is not known")

    def call(self, function: Value, arguments: Sequence[Value], keywords: Keywords | None = None) -> Value:
        function, keywords = self.pick(function), keywords or {}
        if isinstance(function, Const) and isinstance(function.value, type) and function.value in self.records:
            return self._record(*self.records[function.value], keywords)
        if function in (Const(setattr), Const(delattr)) and len(arguments) > 1:
            path = _path_of(self.peek(self.pick(arguments[0])))
            if path is not None and _text_of(self.pick(arguments[1])) is None:
                self._store_somewhere(path, *arguments[1:])
                return NONE
        if isinstance(function, Unknown) and function.method:
            function = Method(*function.method)
        if self._runs_a_program(function, arguments):
            return Unknown(types.ListOf(types.ANY)) if getattr(function, "name", "") != "run_node" else Unknown()
        if "context" in keywords and _path_of(self.peek(self.pick(keywords["context"]))) == ("context",):
            callee = getattr(getattr(function, "function", function), "value", None)
            if callee is None or not outside.is_own(self, callee):
                # A nested run may do anything with it, which a read of the wrapper stands for.
                self.note("reads", ())
                keywords = {**keywords, "context": NONE}
        if isinstance(function, Method):
            self.spawns |= function.name in _SPAWNING_METHODS
            data = self.peek(self.pick(function.receiver))
            if (path := _path_of(data)) is not None and isinstance(data, Unknown):
                if (bound := self._bound(data, function.name)) is not None:
                    return self.call(bound, arguments, keywords)
                if not keywords and (result := self._method(data, path, function.name, arguments)) is not None:
                    return result
        return super().call(function, arguments, keywords)

    def _runs_a_program(self, function: Value, arguments: Sequence[Value]) -> bool:
        """`agent.run_async(ctx)` and `ctx.run_node(node)`, which run something known on the same state."""
        name = getattr(function, "name", None) or getattr(getattr(function, "value", None), "__name__", None)
        if name not in ("run_async", "run_node"):
            return False
        given = [
            self.pick(each) for each in (*([function.receiver] if isinstance(function, Method) else []), *arguments)
        ]
        programs = [each.value for each in given[:2] if isinstance(each, Const) and framework_of(each.value) == "adk"]
        if programs:
            self.programs[id(programs[0])] = programs[0]
            self.use(*given[2:])
        return bool(programs)

    def _method(self, data: Unknown, path: Path, name: str, arguments: Sequence[Value]) -> Value | None:
        given = [self.peek(self.pick(argument)) for argument in arguments]
        if name in ("append", "extend") and len(given) == 1:
            self.store("appends", path, arguments[0])
            return NONE
        if name == "update" and len(given) == 1 and isinstance(given[0], Unknown):
            if isinstance(without_none(data.type), types.SetOf):
                self.store("adds", path, arguments[0])
            else:
                self._store_somewhere(path, arguments[0])
            return NONE
        key = _text_of(given[0]) if given else None
        if name == "setdefault" and key is not None and given[1:] in ([Items(())], [Table()]):
            self.note("adds" if given[1] == Table() else "appends", (*path, key))
            return self._part(data, path, key)
        if name == "get" and key is not None and len(given) < 3:
            self.note("reads", (*path, key))
            return operations.one_among(self, [self._part(data, path, key), *(arguments[1:] or [NONE])])
        if name in ("setdefault", "pop") and key is None and isinstance(without_none(data.type), types.DictOf):
            self._store_somewhere(path, *arguments)
            return self.item(data, Unknown())
        return None

    def _record(self, path: Path, places: Mapping[str, Path], keywords: Keywords) -> Value:
        for name, value in keywords.items():
            place = places.get(re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name))
            if place is None or self.pick(value) == NONE or _path_of(self.peek(value)) == place:
                self.use(value)
            elif place[-1] == "state_delta":
                update = Method(shared(place, types.DictOf(types.STR, types.ANY)), "update")
                self.merged(functools.partial(self.call, update, [value]))
            else:
                self.store("replaces", place, value)
        return shared(path)

    def adopt(self, thing: Any) -> Value:
        self.spawns |= any(thing is spawner for spawner in _SPAWNING)
        return Const(thing) if framework_of(thing) == "adk" else super().adopt(thing)

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.pauses |= isinstance(node, ast.Await)
        return super().evaluate(node, scope)

    def execute(self, node: ast.stmt, scope: Scope) -> None:
        self.pauses |= isinstance(node, ast.AsyncFor | ast.AsyncWith)
        outer, self._logging = self._logging, self._logging or _only_logs(node, scope)
        try:
            if not (self.cooperative and isinstance(node, ast.AugAssign) and self._steps_a_counter(node, scope)):
                super().execute(node, scope)
        finally:
            self._logging = outer

    def _steps_a_counter(self, node: ast.AugAssign, scope: Scope) -> bool:
        """The parts are evaluated again if it does not, so only names and constants are allowed in them."""
        harmless = (ast.Name, ast.Attribute, ast.Subscript, ast.Constant, ast.expr_context)
        simple = all(isinstance(part, harmless) for side in (node.target, node.value) for part in ast.walk(side))
        if not (simple and isinstance(node.op, ast.Add | ast.Sub) and isinstance(node.target, ast.Attribute)):
            return False
        owner = self.peek(self.pick(self.evaluate(node.target.value, scope)))
        if (path := _path_of(owner)) is None or part_type(type_of(owner), node.target.attr) != types.INT:
            return False
        if type_of(self.peek(step := self.pick(self.evaluate(node.value, scope)))) != types.INT:
            return False
        self.store("adds", (*path, node.target.attr), step)
        return True
