"""What each expression of one scope may give, and what binding a target does."""

import ast
import contextlib
from collections.abc import Hashable, Iterator

from lockstep_smt.effects.settings.calls import CONSTRUCTORS, Call, called_on_super
from lockstep_smt.effects.settings.heap import (
    FIXED,
    NOTHING,
    VARIES,
    Global,
    Instance,
    Library,
    Mark,
    Scope,
    Slot,
    Value,
    union,
)
from lockstep_smt.effects.settings.program import Program, first_parameter, parameters
from lockstep_smt.effects.settings.syntax import names_in
from lockstep_smt.notation.source import name_of

_Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp


def _key(node: ast.AST | None) -> Hashable:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else Slot.ANY


class Expressions:
    """`control` is VARIES where the surroundings decide whether the code runs. `in_loop` counts only what they decide
    inside a loop, and is None outside one.
    """

    def __init__(self, program: Program, scope: Scope) -> None:
        self.program, self.scope, self.names = program, scope, names_in(scope.node)
        self.control = NOTHING
        self.in_loop: Value | None = None
        self._caller = program.get(scope, Slot.CALLER)

    @contextlib.contextmanager
    def under(self, condition: Value, loops: bool = False) -> Iterator[None]:
        before = self.control, self.in_loop
        self.control |= condition
        if loops or self.in_loop is not None:
            self.in_loop = (self.in_loop or NOTHING) | condition
        yield
        self.control, self.in_loop = before

    def value(self, node: ast.AST | None) -> Value:
        if node is None or type(node) is ast.Constant:
            return FIXED
        self.program.work += 1
        found: Value = getattr(self, f"_{type(node).__name__}", self._computed)(node)
        if not found:
            self.program.gaps[self.scope] = None
        return found or (VARIES if self.program.is_closing else NOTHING)

    def test(self, node: ast.AST | None) -> Value:
        value = self.value(node)
        return VARIES if Mark.LOCATED in value else self.program.variation(value)

    def chosen(self, node: ast.expr | None) -> Value:
        """One of several values. If another comes from the same callee, then it is the arguments that are chosen."""
        if self.control and isinstance(node, ast.Call) and self.names.called[name_of(node.func)] > 1:
            return self._Call(node, chosen=VARIES)
        if self.control and isinstance(node, ast.Name) and self.program.owner(self.scope, node.id).parent is None:
            return self.value(node) | {Global(self.scope.file, node.id)}
        return self.value(node)

    def bind(self, target: ast.AST | None, value: Value) -> None:
        program = self.program
        match target:
            case ast.Name(name):
                self.bind_name(name, value)
            case ast.Attribute(owner, name):
                is_new = self.scope.name in CONSTRUCTORS and name_of(owner) == first_parameter(self.scope)
                kept = self._kept(name, value, self.control if is_new else self.control | self._caller)
                program.store(holders := self.value(owner), name, kept)
                self.hook(holders, "__setattr__", FIXED, value)
            case ast.Subscript(owner, index):
                holders, keys = self.value(owner), self.value(index)
                program.assign(holders, _key(index), value, self.control)
                self.hook(holders, "__setitem__", keys, value)
                program.store(holders, Slot.KEYS, keys if _key(index) is Slot.ANY else NOTHING)
            case ast.Tuple(parts) | ast.List(parts):
                is_exact = not any(isinstance(each, ast.Starred) for each in parts)
                for place, each in enumerate(parts):
                    self.bind(each, program.item(value, place if is_exact else Slot.ANY))
            case ast.Starred(rest):
                self.bind(rest, value | self.call_at(target).listed(value, NOTHING))

    def bind_name(self, name: str, value: Value) -> None:
        owner = self.program.owner(self.scope, name)
        if owner is not self.scope:
            value = self._kept(name, value, self.control | self._caller)
        else:
            # A variable with one binding has that value or none.
            value |= self.control if self.names.bound[name] > 1 else self.in_loop or NOTHING
        self.program.put(owner, name, value)
        self.program.looped.update([(owner, name)] if self.in_loop is not None else ())

    def _kept(self, name: str, value: Value, control: Value) -> Value:
        is_a_getter = self.scope.is_function and name in self.names.tested and self.scope.name not in CONSTRUCTORS
        return (value - VARIES) | {Mark.FILLED} if is_a_getter and Mark.VARIES in value | control else value | control

    def call_at(self, site: Hashable, *positional: Value, loose: Value = NOTHING) -> Call:
        return Call(self.program, site, self.scope, self.control, [*positional], loose=loose)

    def hook(self, owner: Value, name: str, *arguments: Value) -> Value:
        """Call the special method of those objects of the project's that have it."""
        own = Value(each for each in owner if isinstance(each, Instance))
        return self.call_at(name, *arguments).method(own, name) if own else NOTHING

    def defined(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> Scope:
        function, own = self.program.scope(node, self.scope), node.args
        defaults = zip(parameters(function)[::-1], own.defaults[::-1], strict=False)
        for name, default in (*defaults, *zip((each.arg for each in own.kwonlyargs), own.kw_defaults, strict=True)):
            self.program.put(function, name, value := self.value(default) if default else NOTHING)
            self.program.put(function, ("default", name), value)
        return function

    def _computed(self, node: ast.AST) -> Value:
        return self.program.computed(*(self.value(n) for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr)))

    def _Name(self, node: ast.Name) -> Value:
        return self.program.variable(self.scope, node.id)

    def _Attribute(self, node: ast.Attribute) -> Value:
        return self.program.attribute(self.value(node.value), node.attr)

    def _Subscript(self, node: ast.Subscript) -> Value:
        owner, chosen = self.value(node.value), self.test(node.slice)
        if isinstance(node.slice, ast.Slice):
            return owner | chosen
        generic = Value(each for each in owner if isinstance(each, Scope | Library))
        own = self.hook(owner, "__getitem__", FIXED | chosen)
        return self.program.item(owner, _key(node.slice)) | own | generic | chosen

    def _Lambda(self, node: ast.Lambda) -> Value:
        return Value([self.defined(node)])

    def _NamedExpr(self, node: ast.NamedExpr) -> Value:
        self.bind(node.target, value := self.value(node.value))
        return value

    def _Await(self, node: ast.Await) -> Value:
        return self.value(node.value)

    def _Yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        """As a context manager, a generator gives what it yields."""
        value = self.value(node.value)
        self.program.put(self.scope, Slot.RESULT, value | self.call_at(node).listed(value, self.control))
        return VARIES

    _YieldFrom = _Yield

    def _BinOp(self, node: ast.BinOp) -> Value:
        return self.value(node.left) | self.value(node.right)

    def _UnaryOp(self, node: ast.UnaryOp) -> Value:
        return self.test(node.operand) | FIXED

    def _Compare(self, node: ast.Compare) -> Value:
        sides = [self.value(each) for each in (node.left, *node.comparators)]
        if Mark.LOCATED in union(sides):
            return VARIES
        if isinstance(node.ops[0], ast.Is | ast.IsNot):
            return union(sides) & VARIES | FIXED
        if isinstance(node.ops[0], ast.In | ast.NotIn):
            return self.program.variation(union(sides)) | self.program.shape(sides[1]) | FIXED
        return VARIES if name_of(node.left) == "__name__" else self.program.computed(*sides)

    def _BoolOp(self, node: ast.BoolOp) -> Value:
        found = NOTHING
        for each in node.values:
            with self.under(condition := self.program.variation(found)):
                found |= (self.chosen(each) if condition else self.value(each)) | condition
        return found

    def _IfExp(self, node: ast.IfExp) -> Value:
        with self.under(condition := self.test(node.test)):
            return union(map(self.chosen if condition else self.value, (node.body, node.orelse))) | condition

    def _List(self, node: ast.List | ast.Set | ast.Tuple) -> Value:
        program, made = self.program, self.program.container(node)
        is_exact = isinstance(node, ast.Tuple) and not any(isinstance(each, ast.Starred) for each in node.elts)
        for place, each in enumerate(node.elts):
            program.put(made, place if is_exact else Slot.ANY, self.value(each))
        return Value([made])

    _Set = _Tuple = _List

    def _Starred(self, node: ast.Starred) -> Value:
        return self.program.elements(self.value(node.value))

    def _Dict(self, node: ast.Dict) -> Value:
        program, made = self.program, self.program.container(node)
        program.put(made, Slot.KEYS, union(self.value(key) for key in node.keys if key) | FIXED)
        for key, value in zip(node.keys, map(self.value, node.values), strict=True):
            program.put(made, _key(key), value) if key else program.merge(Value([made]), value)
        return Value([made])

    def _ListComp(self, node: _Comprehension) -> Value:
        program, made = self.program, self.program.container(node)
        with contextlib.ExitStack() as stack:
            for each in node.generators:
                stack.enter_context(self.under(shape := program.shape(source := self.value(each.iter)), loops=True))
                self.bind(each.target, program.elements(source))
                stack.enter_context(self.under(filters := union(map(self.test, each.ifs))))
                program.put(made, Slot.KEYS, shape | filters)
            if isinstance(node, ast.DictComp):
                program.put(made, Slot.KEYS, self.value(node.key) | FIXED)
            program.put(made, Slot.ANY, self.value(node.value if isinstance(node, ast.DictComp) else node.elt))
        return Value([made])

    _SetComp = _GeneratorExp = _DictComp = _ListComp

    def _Call(self, node: ast.Call, chosen: Value = NOTHING, is_statement: bool = False) -> Value:
        call = self.call_at(node)
        call.is_statement = is_statement
        for place, each in enumerate(node.args):
            if isinstance(each, ast.Starred) or len(call.positional) < place:
                call.loose |= self.value(each) | chosen
            else:
                call.positional.append(self.value(each) | chosen)
                call.keys[place] = _key(each)
        call.keywords = {each.arg: self.value(each.value) | chosen for each in node.keywords if each.arg}
        call.spread = union(self.value(each.value) | chosen for each in node.keywords if not each.arg)
        match node.func:
            case ast.Attribute(ast.Call(ast.Name("super")), name):
                return called_on_super(call, name)
            case ast.Attribute(receiver, name):
                return call.method(self.value(receiver), name)
        return call.of(self.value(node.func))
