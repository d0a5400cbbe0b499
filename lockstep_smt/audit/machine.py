"""The effect inference, also following where text comes from and noting the sinks that it reaches."""

import ast
import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from lockstep_smt.audit import calls
from lockstep_smt.audit.calls import Call
from lockstep_smt.inference import budgets, outside
from lockstep_smt.inference.formulas import Formulas
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.unknowns import Lost, Origin, Unknown, origins_of, parts_of
from lockstep_smt.model import types
from lockstep_smt.model.conditions import all_of, can_hold, negation
from lockstep_smt.model.graph import Location
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.callables import Scope
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.signals import RETURN, Exit
from lockstep_smt.symbolic.values import NONE, Const, Items, Sym, Table, Value, options_of

_LONGEST_TRAIL = 6
_NOT_TEXT = (types.INT, types.FLOAT, types.BOOL, types.NONE)


@dataclass(frozen=True)
class Hit:
    kind: str
    call: str
    location: Location
    origin: Origin


def carried_by(value: Value) -> tuple[Origin, ...]:
    """A number cannot carry an attack, and nor can one of a fixed set of values."""
    parts = (part for part in parts_of(value) if isinstance(part, Unknown))
    origins = origins_of(*(part for part in parts if not _is_harmless(part.type)))
    return tuple(origin for origin in origins if origin.source in ("state", "model"))


def _is_harmless(type_: types.Type) -> bool:
    return all(member in _NOT_TEXT or isinstance(member, types.Choice) for member in types.members_of(type_))


class AuditingMachine(NodeMachine):
    sanitizers: ClassVar[Collection[str]] = ()

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.budget = budgets.Budget(set(), thrifty=False)
        self.hits: dict[Hit, None] = {}
        self.unread: dict[Lost, None] = {}
        self._latest: dict[ast.expr, Value] = {}
        # Conditions under which an origin has been checked against a list or a pattern.
        self._checks: dict[Origin, set[Term]] = {}

    def doubt(self, lost: Lost) -> Term:
        if lost.reason.startswith((budgets.TOO_LONG, "its analysis failed", "there is no model", "it nests")):
            self.unread[lost] = None
        return super().doubt(lost)

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        here = Location(scope.file, node.lineno, node.col_offset + 1) if hasattr(node, "lineno") else self.location
        try:
            value = super().evaluate(node, scope)
        finally:
            # A sink's call may raise, or end the path.
            if (call := self._call_at(node)) is not None and here is not None:
                self._note_sink(call, here)
        if call is not None:
            value = self._after(call, value, here)
        self._latest[node] = value = self._rewritten(value, lambda origins: self._passing(origins, here))
        return value

    def execute(self, node: ast.stmt, scope: Scope) -> None:
        # An uncaught exception only ends a path, while a return also records what the other paths have passed.
        if isinstance(node, ast.Raise) and not self.catching:
            raise Exit(RETURN, NONE)
        super().execute(node, scope)

    def _call_at(self, node: ast.expr) -> Call | None:
        if not isinstance(node, ast.Call):
            return None
        given = [getattr(each, "value", each) if isinstance(each, ast.Starred) else each for each in node.args]
        if not all(each in self._latest for each in (*given, *(keyword.value for keyword in node.keywords))):
            return None
        holder = self._latest.get(node.func.value if isinstance(node.func, ast.Attribute) else node.func)
        real = owner = holder.value if isinstance(holder, Const) else None
        if isinstance(node.func, ast.Attribute):
            real = vars(owner).get(node.func.attr) if inspect.ismodule(owner) else None
        arguments = [self._latest[each] for each in given]
        keywords = {keyword.arg or "": self._latest[keyword.value] for keyword in node.keywords}
        return Call(ast.unparse(node.func), real, owner, arguments, keywords, holder)

    def _is_own(self, call: Call) -> bool:
        thing = call.real if call.real is not None or inspect.ismodule(call.owner) else call.owner
        # An instance of the project's own class that was built in the node is a value that could not be followed.
        return outside.is_own(self, thing) if thing is not None else bool(getattr(call.receiver, "lost", None))

    def _note_sink(self, call: Call, here: Location) -> None:
        if not self._is_own(call) and (sink := calls.sink_of(call)) is not None:
            for origin in (origin for origin in carried_by(sink[1]) if sink[0] not in origin.safe_for):
                self.hits[Hit(sink[0], call.spelt, here, origin)] = None

    def _after(self, call: Call, value: Value, here: Location | None) -> Value:
        given = [*call.arguments, *call.keywords.values(), *([call.receiver] if call.receiver else [])]
        if calls.checks_its_text(call):
            self._checked(origins_of(*given), passed := self.truth(value))
            return Sym(bool, passed)
        if safe := calls.made_safe_for(call, self.sanitizers):
            return self._rewritten(value, lambda origins: [replace(o, safe_for=o.safe_for | safe) for o in origins])
        if calls.asks_a_model(call) and not self._is_own(call):
            return self._rewritten(value, lambda _: [Origin("model", f"`{call.spelt}`", (here,))], every=True)
        return value

    def _checked(self, origins: tuple[Origin, ...], passed: Term) -> None:
        for origin in origins:
            self._checks.setdefault(origin, set()).add(passed)

    def compare(self, name: str, left: Value, right: Value) -> Value:
        result = super().compare(name, left, right)
        fixed = isinstance(self.peek(self.pick(right)), Items | Table if name in ("in", "not in") else Const)
        if name in ("in", "not in", "eq", "ne") and fixed and not origins_of(right):
            holds = self.truth(result)
            self._checked(origins_of(left), holds if name in ("in", "eq") else ~holds)
        return result

    def _has_passed(self, check: Term) -> bool:
        formulas = Formulas(self.atoms)
        return not can_hold(all_of([*map(formulas.condition, self.path), negation(formulas.condition(check))]))

    def _passing(self, origins: tuple[Origin, ...], here: Location | None) -> list[Origin]:
        passing = []
        for origin in origins:
            if not any(map(self._has_passed, self._checks.get(origin, ()))):
                lines = [(each.file, each.line) for each in origin.trail if each]
                is_new = here is not None and (here.file, here.line) not in lines and len(lines) < _LONGEST_TRAIL
                passing.append(replace(origin, trail=(*origin.trail, here)) if is_new else origin)
        return passing

    def _rewritten(
        self, value: Value, change: Callable[[tuple[Origin, ...]], list[Origin]], every: bool = False
    ) -> Value:
        def one(option: Value) -> Value:
            if isinstance(option, Unknown) and (option.origins or every):
                return replace(option, origins=() if _is_harmless(option.type) else tuple(change(option.origins)))
            return option

        options = options_of(value)
        if not any(isinstance(option, Unknown) and (option.origins or every) for _, option in options):
            return value
        return merge((guard, one(option)) for guard, option in options)
