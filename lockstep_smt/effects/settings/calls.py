"""Calls of the project's functions and classes, and of methods."""

import ast
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.heap import (
    FIXED,
    LOCATED,
    NOTHING,
    OPAQUE,
    VARIES,
    Bound,
    Global,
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
from lockstep_smt.effects.settings.library_calls import RULES, unknown
from lockstep_smt.effects.settings.program import Program, first_parameter, parameters

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "model_post_init")
_EMPTY = ("[]", "{}", "set()", "dict()", "list()")
_ADDING = ("append", "appendleft", "add", "insert")


@dataclass
class Call:
    """`loose` has arguments of no known place, and `spread` the dicts after `**`. `keys` has the arguments that are
    literals, by place. `control` is VARIES if the surroundings decide whether its caller makes it.
    """

    program: Program
    site: Hashable
    caller: Scope
    control: Value = NOTHING
    positional: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    loose: Value = NOTHING
    spread: Value = NOTHING
    keys: dict[int, Hashable] = field(default_factory=dict)
    is_statement: bool = False
    is_callback: bool = False

    @property
    def arguments(self) -> Value:
        return union([*self.positional, *self.keywords.values(), self.loose, self.spread])

    def argument(self, place: int) -> Value:
        return self.positional[place] if place < len(self.positional) else self.loose

    def with_any(self, value: Value) -> "Call":
        return Call(self.program, (self.site, "callback"), self.caller, self.control, loose=value, is_callback=True)

    def of(self, callee: Value) -> Value:
        found = []
        for each in callee:
            if isinstance(each, Library):
                found.append(RULES[safe_calls.kind_of(each.path)](self, each.path))
            elif isinstance(each, Instance):
                found.append(self.of(Value(callables(self.program.attribute(Value([each]), "__call__")))))
            elif isinstance(each, Scope) and each.is_class:
                found.append(self._constructed(each))
            elif isinstance(each, Bound) or (isinstance(each, Scope) and each.is_function):
                function, given = each if isinstance(each, Bound) else (each, 0)
                self.bind(function, given)
                control = self.control | self.program.get(self.caller, Slot.CALLER)
                found.append(self.program.get(self.program.run(function, control), Slot.RESULT))
            elif each in (Mark.VARIES, Mark.OPAQUE):
                found.append(VARIES | {Mark.SHARED} if functions(callee) else VARIES)
        return union(found)

    def bind(self, function: Scope, given: int) -> None:
        program, names = self.program, parameters(function)[given:]
        own: ast.arguments = function.node.args  # type: ignore[attr-defined]
        for name, value in zip(names, self.positional, strict=False):
            program.put(function, name, value)
        rest = [*names[len(self.positional) :], *(each.arg for each in own.kwonlyargs)]
        for name in rest:
            spread = program.item(self.spread, name) if self.spread else NOTHING
            program.put(function, name, self.keywords.get(name) or self.loose | spread)
        if own.vararg:
            program.put(function, own.vararg.arg, Value([extra := program.container(own.vararg)]))
            program.put(extra, Slot.ANY, union([*self.positional[len(names) :], self.loose]))
        if own.kwarg:
            others = {name: value for name, value in self.keywords.items() if name not in rest}
            program.put(function, own.kwarg.arg, replace(self, site=own.kwarg, keywords=others).record())

    def record(self) -> Value:
        """A dict of the keywords."""
        made = self.program.container(self.site)
        for name, value in self.keywords.items():
            self.program.put(made, name, value)
            self.program.put(made, Slot.KEYS, FIXED)
        return Value([made]) | self.spread

    def _constructed(self, cls: Scope) -> Value:
        program, made = self.program, Value([cls.instance])
        for name in CONSTRUCTORS:
            call = self if name in ("__init__", "__new__") else self.with_any(NOTHING)
            hooks = Value(callables(program.inherited(cls.instance, program.ancestors(cls), name)))
            if name == "__init__" and not hooks and program.get(cls, Slot.BASES):
                self.fill(cls)
            call.of(hooks)
        is_member = any(base.startswith("enum.") for base in program.library_bases(cls))
        return made | program.computed(self.arguments) if is_member else made

    def fill(self, cls: Scope) -> None:
        """As a dataclass's or a model's constructor does."""
        program = self.program
        bodies = (each.node.body for each in program.ancestors(cls)[::-1])  # type: ignore[attr-defined]
        names = [ast.unparse(each.target) for body in bodies for each in body if isinstance(each, ast.AnnAssign)]
        for name, value in (*zip(names, self.positional, strict=False), *self.keywords.items()):
            program.put(cls.instance, name, value)
        for name in names if self.loose or self.spread else ():
            program.put(cls.instance, name, self.loose | program.item(self.spread, name))

    def method(self, receiver: Value, name: str) -> Value:
        program = self.program
        own = Value(each for each in receiver if isinstance(each, Library | Instance | Scope))
        found = self.of(program.attribute(own, name))
        if name == "update" and Mark.VARIES in receiver:
            # It may be the namespace of one of the objects.
            program.store(own, Slot.ANY, VARIES)
        if not (others := Value(each for each in receiver - own if not isinstance(each, Global))):
            return found
        if safe_calls.BUILDING.fullmatch(name) and name not in safe_calls.PLAIN_METHODS:
            program.handed |= self.arguments
            return found | OPAQUE | (others & VARIES) | self.record()
        if name in safe_calls.PLAIN_METHODS:
            return found | self._plain_method(others, name) | (VARIES if Mark.OPAQUE in others else NOTHING)
        if Mark.VARIES in others and not own:
            # It may be any object of the project's.
            found |= self.of(Value(Bound(each, 1) for each in program.methods.get(name, ())))
        return found | (unknown(self, "") if others & (VARIES | OPAQUE) else NOTHING)

    def _plain_method(self, receiver: Value, name: str) -> Value:
        program, key = self.program, self.keys.get(0, Slot.ANY)
        self._change(NOTHING if Mark.OPAQUE in receiver else Value(containers(receiver)), name)
        if name in ("get", "pop", "setdefault"):
            return program.item(receiver, key) | self.argument(1) | program.variation(self.argument(0))
        if name == "items":
            return self.tuples(receiver, [program.keys(receiver) | FIXED, program.item(receiver, Slot.ANY)])
        if name in ("keys", "values"):
            held = program.keys(receiver) if name == "keys" else program.item(receiver, Slot.ANY)
            return self.listed(held, program.shape(receiver))
        if name in ("copy", "union"):
            return receiver | self.arguments
        result = program.computed(receiver, self.arguments, LOCATED if name in ("absolute", "resolve") else NOTHING)
        return result | self.listed(FIXED, NOTHING) if "split" in name or name == "findall" else result

    def _change(self, target: Value, name: str) -> None:
        program = self.program
        if name in _ADDING:
            program.store(target, Slot.ANY, self.arguments)
        elif name == "setdefault":
            program.store(target, self.keys.get(0, Slot.ANY), self.argument(1))
        elif name in ("extend", "update"):
            program.merge(target, union(self.positional) | self.record())
        elif name in safe_calls.READING_METHODS:
            return
        ranks = self.with_any(program.elements(target)).of(self.keywords.get("key", NOTHING))
        deciding = self.argument(0) if name in ("setdefault", "insert") else self.arguments | ranks
        chosen = NOTHING if name in ("append", "appendleft", "add", "extend", "update") else program.variation(deciding)
        for holder in containers(target):
            # Emptying a cache that starts empty changes nothing.
            if name != "clear" or not (isinstance(holder.site, ast.AST) and ast.unparse(holder.site) in _EMPTY):
                program.put(holder, Slot.KEYS, chosen | program.control_over(holder, self.control))

    def listed(self, items: Value, shape: Value) -> Value:
        made = self.program.container(self.site)
        self.program.put(made, Slot.ANY, items)
        self.program.put(made, Slot.KEYS, shape)
        return Value([made])

    def tuples(self, source: Value, columns: list[Value]) -> Value:
        row = self.program.container((self.site, "row"))
        for place, column in enumerate(columns):
            self.program.put(row, place, column)
        return self.listed(Value([row]), self.program.shape(source))


def called_on_super(call: Call, name: str) -> Value:
    program, method = call.program, call.caller
    if (cls := method.parent) is None or not cls.is_class:
        return VARIES
    receivers = [each for each in program.get(method, first_parameter(method)) if isinstance(each, Instance | Scope)]
    found = union(program.inherited(each, program.ancestors(cls)[1:], name) for each in receivers)
    for each in receivers if name == "__init__" and not functions(found) and program.library_bases(cls) else ():
        call.fill(each.cls if isinstance(each, Instance) else each)
    return call.of(found) | (Value([cls.instance]) if name == "__new__" else NOTHING)
