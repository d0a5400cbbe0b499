"""Go through the statements of one scope, noting which of them the surroundings decide to run."""

import ast
import sys
from collections.abc import Sequence

from lockstep_smt.effects.settings import safe_calls
from lockstep_smt.effects.settings.expressions import Expressions
from lockstep_smt.effects.settings.heap import (
    FIXED,
    NOTHING,
    VARIES,
    Bound,
    Instance,
    Library,
    Scope,
    Slot,
    Value,
    functions,
    union,
)
from lockstep_smt.effects.settings.program import first_parameter
from lockstep_smt.effects.settings.syntax import leaves, mentioned_in, missed_effect, recovers
from lockstep_smt.notation.source import name_of

_CACHES = Value([Library("functools.lru_cache")])


class Statements(Expressions):
    """Each rule for a statement returns VARIES if the surroundings decide which of its parts run."""

    def run(self) -> None:
        node = self.scope.node
        if isinstance(node, ast.Lambda):
            self.program.put(self.scope, Slot.RESULT, self.value(node.body))
        else:
            self._block(body := getattr(node, "body", []))
            falls_off = self.scope.is_function and not isinstance(body[-1], ast.Return | ast.Raise)
            self.program.put(self.scope, Slot.RESULT, FIXED if falls_off else NOTHING)

    def _block(self, body: Sequence[ast.stmt], condition: Value = NOTHING) -> Value:
        """VARIES if the surroundings decide whether it is left early."""
        left = NOTHING
        for statement in body:
            with self.under(condition | left):
                decided = getattr(self, f"_{type(statement).__name__}", lambda _: None)(statement)
            left |= decided if decided and leaves(statement) else NOTHING
        return left

    def _Expr(self, node: ast.Expr) -> None:
        self._Call(node.value, is_statement=True) if isinstance(node.value, ast.Call) else self.value(node.value)

    def _Return(self, node: ast.Return) -> None:
        self.program.put(self.scope, Slot.RESULT, self.chosen(node.value) | self.control)

    def _Assign(self, node: ast.Assign | ast.AnnAssign) -> None:
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target]) if node.value else ():
            is_rebound = not isinstance(target, ast.Name) or self.names.bound[target.id] != 1
            self.bind(target, self.chosen(node.value) if is_rebound else self.value(node.value))

    def _AnnAssign(self, node: ast.AnnAssign) -> None:
        self._Assign(node)
        if self.scope.is_class and not all(map(safe_calls.fixes_its_fields, self.program.library_bases(self.scope))):
            self.program.put(self.scope, name_of(node.target), VARIES)

    def _AugAssign(self, node: ast.AugAssign) -> None:
        before, value = self.value(node.target), self.value(node.value)
        self.bind(node.target, value)
        self.call_at(node, value).method(before, "extend")

    def _Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            self.bind(target, FIXED)
            if isinstance(target, ast.Subscript):
                self.call_at(target).method(self.value(target.value), "remove")

    def _Assert(self, node: ast.Assert) -> None:
        """Python may be told to leave it out."""
        with self.under(VARIES):
            self.value(node.test)

    def _If(self, node: ast.If) -> Value:
        condition = self.test(node.test)
        return condition | self._block(node.body, condition) | self._block(node.orelse, condition)

    def _Match(self, node: ast.Match) -> Value:
        subject = self.value(node.subject)
        whole: list[ast.AST] = [case.pattern for case in node.cases]
        for each in (each for pattern in whole for each in ast.walk(pattern)):
            if name := getattr(each, "name", None) or getattr(each, "rest", None):
                self.bind_name(name, subject if each in whole else VARIES)
        condition = self.program.variation(subject, named=True) | union(self.test(each.guard) for each in node.cases)
        return condition | union([self._block(each.body, condition) for each in node.cases])

    def _While(self, node: ast.While | ast.For | ast.AsyncFor) -> Value:
        program, loop = self.program, self.program.container((node, "left"))
        source = NOTHING if isinstance(node, ast.While) else self.value(node.iter)
        condition = self.test(node.test) if isinstance(node, ast.While) else program.shape(source)
        with self.under(condition, loops=True):
            self.bind(getattr(node, "target", None), program.elements(source))
            # A `break` also decides whether the statements before it run again.
            left = self._block(node.body, program.get(loop, Slot.KEYS))
        if left and any(isinstance(each, ast.Break | ast.Return) for each in ast.walk(node)):
            program.put(loop, Slot.KEYS, left)
        return condition | left | self._block(node.orelse, condition | left)

    _For = _AsyncFor = _While

    def _Try(self, node: ast.Try | ast.TryStar) -> Value:
        loaded = self.program.modules.globals_of(self.scope.file)
        condition = VARIES if recovers(node, loaded) else NOTHING
        if loaded and (module := missed_effect(node, self.scope.module.node, loaded)):
            reason = f"`{module}` is missing here, and is imported only for what importing it does"
            self.program.unread[reason, self.scope.file, node.lineno] = None
        left = self._block([*node.body, *node.orelse], condition)
        for handler in node.handlers:
            self.bind_name(handler.name or "", VARIES)
            left |= self._block(handler.body, condition)
        return condition | left | self._block(node.finalbody)

    _TryStar = _Try

    def _With(self, node: ast.With | ast.AsyncWith) -> Value:
        """A context manager of the project's may swallow a failure, as `suppress` does."""
        condition = NOTHING
        for item in node.items:
            entered = self.value(item.context_expr)
            self.bind(item.optional_vars, entered | self.hook(entered, "__enter__") | self.hook(entered, "__aenter__"))
            ends = [self.hook(entered, name, VARIES, VARIES, VARIES) for name in ("__exit__", "__aexit__")]
            maker = self.value(item.context_expr.func) if isinstance(item.context_expr, ast.Call) else NOTHING
            condition |= VARIES if any(ends) or functions(maker) or "suppress" in mentioned_in(item) else NOTHING
        return condition | self._block(node.body, condition)

    _AsyncWith = _With

    def _Import(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self.bind_name(alias.asname or top, self._module(alias.name if alias.asname else top))

    def _module(self, path: str) -> Value:
        return self.program.imported(path) if path in self.program.modules.files else Value([Library(path)])

    def _ImportFrom(self, node: ast.ImportFrom) -> None:
        home = self._module(self.program.modules.absolute(node, self.scope.file))
        for alias in node.names:
            if alias.name != "*":
                self.bind_name(alias.asname or alias.name, self.program.attribute(home, alias.name))
        if node.names[0].name == "*" and node.module not in sys.modules and not node.level:
            self.program.put(self.scope, Slot.ANY, VARIES)
        for module in (each for each in home if isinstance(each, Scope) and node.names[0].name == "*"):
            self.program.get(module, Slot.ALL)
            for name in [name for name in module.fields if isinstance(name, str) or name is Slot.ANY]:
                self.program.put(self.scope, name, self.program.get(module, name))

    def _FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        function = self.defined(node)
        if self.scope.is_class and not {"staticmethod", "classmethod"} & set(map(name_of, node.decorator_list)):
            self.program.put(function, first_parameter(function), Value([self.scope.instance]))
        self._decorate(node, function)

    _AsyncFunctionDef = _FunctionDef

    def _ClassDef(self, node: ast.ClassDef) -> None:
        program = self.program
        made = Value([cls := program.run(program.scope(node, self.scope))])
        # Any class that a library decorates may be a dataclass.
        program.put(cls, Slot.BASES, union(map(self.value, node.bases)) | (FIXED if node.decorator_list else NOTHING))
        program.get(cls, Slot.ALL)
        self.hook(union(cls.fields.values()), "__set_name__", made, VARIES)
        for hook in functions(program.inherited(cls, program.ancestors(cls)[1:], "__init_subclass__")):
            self.call_at(node, made, loose=union(self.value(each.value) for each in node.keywords)).of(Value([hook]))
        for metaclass in (each.value for each in node.keywords if each.arg == "metaclass"):
            self.call_at(node, loose=made | FIXED).of(_own(self.value(metaclass)))
        self._decorate(node, cls)

    def _decorate(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, defined: Scope) -> None:
        value = Value([defined])
        for each in node.decorator_list[::-1]:
            value = self._decorated(each, value)
        self.bind_name(node.name, value)

    def _decorated(self, node: ast.expr, value: Value) -> Value:
        """A library's decorator is taken to give back what it is given."""
        named = node.func if isinstance(node, ast.Call) else node
        decorator, makers = self.value(node), self.value(named)
        if any(isinstance(maker, Library) and safe_calls.is_a_frameworks(maker.path) for maker in makers):
            self.program.handed |= value
        if not makers and isinstance(node, ast.Name):
            return NOTHING
        if _own(makers):
            unchanged = value if decorator - _own(decorator) else NOTHING
            return self.call_at(node, value).of(_own(decorator)) | (decorator & VARIES) | unchanged
        match named:
            case ast.Attribute(ast.Name(name) as owner) if functions(self.value(owner)) and not self.scope.is_class:
                # As with `singledispatch`, the function that takes it may give way to it.
                self.bind_name(name, value | VARIES)
        return value | self.program.variation(decorator) if _CACHES & makers else value


def _own(value: Value) -> Value:
    return Value(each for each in value if isinstance(each, Scope | Instance | Bound))
