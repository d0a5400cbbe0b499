"""Calls of the project's functions and classes, of libraries, and of methods."""

import ast
import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.heap import (
    FIXED,
    NOTHING,
    OPAQUE,
    VARIES,
    Bound,
    Global,
    Holder,
    Instance,
    Library,
    Mark,
    Scope,
    Slot,
    Value,
    containers,
    functions,
    union,
)
from lockstep_smt.effects.settings.program import Program, first_parameter, parameters

CONSTRUCTORS = ("__init__", "__new__", "__post_init__", "model_post_init")
_ONLY_SHOWS = re.compile(r"(logging|pprint|json|rich|streamlit)\..*")
_ADDING = ("append", "appendleft", "add", "insert")
_REARRANGING = ("clear", "discard", "pop", "popitem", "remove", "reverse", "sort")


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
                found.append(_LIBRARY[safe_calls.kind_of(each.path)](self, each.path))
            elif isinstance(each, Instance):
                found.append(self.of(Value(_own_code(self.program.attribute(Value([each]), "__call__")))))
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
            hooks = Value(_own_code(program.inherited(cls.instance, program.ancestors(cls), name)))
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
        return found | (_unknown(self, "") if others & (VARIES | OPAQUE) else NOTHING)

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
        result = program.computed(receiver, self.arguments)
        return result | self.listed(FIXED, NOTHING) if "split" in name or name == "findall" else result

    def _change(self, target: Value, name: str) -> None:
        program = self.program
        if name in _ADDING:
            program.store(target, Slot.ANY, self.arguments)
        elif name == "setdefault":
            program.store(target, self.keys.get(0, Slot.ANY), self.argument(1))
        elif name in ("extend", "update"):
            program.merge(target, union(self.positional) | self.record())
        elif name not in _REARRANGING:
            return
        ranks = self.with_any(program.elements(target)).of(self.keywords.get("key", NOTHING))
        chosen = program.variation(self.arguments | ranks) if name in _REARRANGING else NOTHING
        chosen |= program.variation(self.argument(0)) if name == "setdefault" else NOTHING
        for holder in containers(target):
            # Emptying a cache that starts empty changes nothing.
            if name != "clear" or not _starts_empty(holder):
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


def _starts_empty(container: Holder) -> bool:
    return isinstance(site := container.site, ast.AST) and ast.unparse(site) in (
        "[]",
        "{}",
        "set()",
        "dict()",
        "list()",
    )


def _own_code(value: Value) -> list[Bound | Scope]:
    return [each for each in value if isinstance(each, Bound) or (isinstance(each, Scope) and each.is_function)]


def _copies(call: Call, path: str) -> Value:
    """A copy is taken for the original."""
    if path.endswith(("ield", "PrivateAttr")):
        factory = call.with_any(NOTHING).of(call.keywords.get("default_factory", NOTHING))
        return union([FIXED, factory, call.argument(0), call.keywords.get("default", NOTHING)])
    given = call.argument(1) if path == "typing.cast" else union(call.positional) | call.loose
    if path == "dataclasses.replace":
        for each in (each for each in given if isinstance(each, Instance)):
            replace(call, positional=[]).fill(each.cls)
    if path == "builtins.sorted":
        key = call.with_any(call.program.elements(given)).of(call.keywords.get("key", NOTHING))
        return call.listed(call.program.elements(given), call.program.variation(given | key))
    return given | call.record() | (given & OPAQUE and VARIES)


def _pairs(call: Call, path: str) -> Value:
    columns = [call.program.elements(each) for each in call.positional]
    return call.tuples(call.arguments, [FIXED, *columns[:1]] if path.endswith("enumerate") else columns)


def _partial(call: Call, _: str) -> Value:
    function, program = call.argument(0), call.program
    rest = replace(call, positional=call.positional[1:])
    held = rest.record() | rest.listed(union(rest.positional) | rest.loose, NOTHING)
    found = [function.difference(_own_code(function)), held]
    for each in _own_code(function):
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
    data = call.arguments.difference(callbacks := [*_own_code(call.arguments)])
    held = program.elements(data) | program.item(data, Slot.ANY)
    libraries = (each for each in data if isinstance(each, Library))
    results = VARIES if call.is_callback else call.with_any(held).of(Value([*callbacks, *libraries]))
    found = held | results | program.variation(data | results)
    return found | Value(callbacks) | call.listed(found, found & VARIES)


def _computes(call: Call, _: str) -> Value:
    return call.program.computed(call.arguments) | call.listed(NOTHING, NOTHING)


def _builds(call: Call, _: str) -> Value:
    call.program.handed |= call.arguments
    plain = Value(each for each in union(call.positional) if each is Mark.VARIES)
    return OPAQUE | call.record() | plain


def _makes(call: Call, path: str) -> Value:
    _unknown(replace(call, is_statement=False), path)
    return OPAQUE | call.record() | (union(call.positional) & VARIES)


def _unknown(call: Call, path: str) -> Value:
    """It may call the functions that it is given. If its result is dropped, it is there to change what it is given."""
    program = call.program
    if safe_calls.is_a_frameworks(path) or program.modules.is_the_projects(path):
        # A module that is not read imports none that is, so it is taken to wrap a node, as a framework would.
        program.handed |= call.arguments
        return VARIES
    replace(call.with_any(VARIES), control=VARIES).of(Value(_own_code(call.arguments)))
    changed = call.keywords.get("namespace", NOTHING)
    if call.is_statement and not _ONLY_SHOWS.fullmatch(path):
        changed |= call.argument(0) if path else NOTHING
    program.store(Value(containers(changed)), Slot.KEYS, VARIES)
    program.store(changed.difference(containers(changed), functions(changed)), Slot.ANY, VARIES)
    if path == "builtins.exec":
        program.store(call.argument(1) or Value([call.caller.module]), Slot.ANY, VARIES)
    return VARIES


_LIBRARY = {
    "copies": _copies,
    "pairs": _pairs,
    "partial": _partial,
    "namespace": _namespace,
    "picks": _picks,
    "computes": _computes,
    "builds": _builds,
    "makes": _makes,
    "unknown": _unknown,
}


def called_on_super(call: Call, name: str) -> Value:
    program, method = call.program, call.caller
    if (cls := method.parent) is None or not cls.is_class:
        return VARIES
    receivers = [each for each in program.get(method, first_parameter(method)) if isinstance(each, Instance | Scope)]
    found = union(program.inherited(each, program.ancestors(cls)[1:], name) for each in receivers)
    for each in receivers if name == "__init__" and not functions(found) and program.library_bases(cls) else ():
        call.fill(each.cls if isinstance(each, Instance) else each)
    return call.of(found) | (Value([cls.instance]) if name == "__new__" else NOTHING)
