"""The interpreter, also following where text comes from and noting the sinks that it reaches."""

import ast
import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from lockstep_smt.checks.audit import calls
from lockstep_smt.checks.audit.calls import Call
from lockstep_smt.checks.audit.origins import Origin, carried_by, is_harmless, origins_in, with_origins
from lockstep_smt.effects.domain.guards import Guard
from lockstep_smt.effects.domain.names import Obj, Site, Source
from lockstep_smt.effects.domain.values import BOTTOM, NOTHING, Const, Value
from lockstep_smt.effects.domain.world import ancestry
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.model.graph import Location

_LONGEST_TRAIL = 6
# A test's result has an origin under one of these facets if that outcome shows the text to be harmless.
_FACETS = {True: "passes", False: "fails"}
# The attributes through which other frameworks hand over their state.
_HOLDERS = ("", "session", "state", "context")


@dataclass(frozen=True)
class Hit:
    kind: str
    call: str
    location: Location
    origin: Origin
    graph: Site | None


def _checked(origin: Origin) -> Hashable:
    return "checked", origin.source, origin.name


class AuditingMachine(Interpreter):
    sanitizers: ClassVar[Collection[str]] = ()

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._latest: dict[ast.expr, Value] = {}

    def source(self, *details: Any, **named: Any) -> int:
        source, name = Source(*details, **named), None
        if source.facet == "value" and source.kind == "state":
            name = str(source.key)
        elif source.facet == "value" and source.kind == "read" and source.subject in self.world.watched:
            name = _state_key(source.subject, source.key)
        origin = self.names.source(Source("origin", Origin("state", name, self.graph))) if name else 0
        return self.names.source(source) | origin

    def model_argument(self, value: Value) -> Value:
        return value.on(self.source("origin", Origin("model", "a tool's argument")))

    def fork(self, arms: Iterable[tuple[Guard, Callable[[], Value | None]]], deps: int) -> Value:
        """A text that only decides which branch runs is not in what the branch gives."""
        return super().fork(arms, deps & ~self._origins)

    def fallback(self, reason: str, reached: Sequence[Value], package: str = "", unread: bool = False) -> Value:
        if unread:
            self.note("unread", reason)
        return super().fallback(reason, reached, package, unread)

    @property
    def _origins(self) -> int:
        return self.names.mask("origin") | self._outcomes(True) | self._outcomes(False)

    def _outcomes(self, holds: bool) -> int:
        return self.names.mask("origin", _FACETS[holds])

    def evaluate(self, node: ast.expr) -> Value:
        self.state.control &= ~self._origins
        value, code = super().evaluate(node), self.frame.code
        self.state.control &= ~self._origins
        if code is None or not code.is_users:
            return value
        here = Location(code.file, node.lineno, node.col_offset + 1)
        if isinstance(node, ast.Call) and not self.ended:
            value = self._after(self._call_at(node), value, here)
        elif not isinstance(node, ast.Name | ast.NamedExpr):
            value = self._as_test(node, value)
        passing = () if is_harmless(value) else self._passing(origins_in(self, value.deps), here)
        self._latest[node] = value = with_origins(self, value, passing)
        return value

    def assumed(self, test: ast.expr, holds: bool) -> None:
        shown = self.names.sources_in(self._latest.get(test, BOTTOM).deps & self._outcomes(holds))
        self.state.facts |= {source.subject for source in shown}

    def _as_test(self, node: ast.expr, value: Value) -> Value:
        """The value, with the texts that its truth or its falsehood shows to be harmless."""
        value = value._replace(deps=value.deps & ~self._outcomes(True) & ~self._outcomes(False))
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                return self._as_outcome_of(value, inner, negated=True)
            case ast.Compare(inner, [ast.Is() | ast.IsNot() as op], [right]) if self._is_none(right):
                return self._as_outcome_of(value, inner, negated=isinstance(op, ast.Is))
            case ast.Compare(left, [ast.In() | ast.Eq() | ast.NotIn() | ast.NotEq() as op], [right]):
                if self._is_fixed(self._latest.get(right, BOTTOM), isinstance(op, ast.In | ast.NotIn)):
                    return self._showing(value, [self._latest.get(left, BOTTOM)], isinstance(op, ast.In | ast.Eq))
        return value

    def _is_none(self, node: ast.expr) -> bool:
        return self._latest.get(node, BOTTOM).only == NOTHING

    def _is_fixed(self, value: Value, collection: bool) -> bool:
        if not collection:
            return all(type(atom) is Const for atom in value.atoms)
        listed = all(ref.obj.kind in ("made", "live") and is_container(ref.obj) for ref in value.refs)
        return bool(value.refs) and listed and not carried_by(self, [value])

    def _as_outcome_of(self, value: Value, inner: ast.expr, negated: bool) -> Value:
        for holds in _FACETS:
            for source in self.names.sources_in(self._latest.get(inner, BOTTOM).deps & self._outcomes(holds)):
                value = value.on(self.source("origin", source.subject, facet=_FACETS[holds != negated]))
        return value

    def _showing(self, result: Value, texts: Sequence[Value], holds: bool) -> Value:
        for origin in carried_by(self, texts):
            result = result.on(self.source("origin", _checked(origin), facet=_FACETS[holds]))
        return result

    def _call_at(self, node: ast.Call) -> Call:
        holder = self._latest.get(node.func.value if isinstance(node.func, ast.Attribute) else node.func, BOTTOM)
        real = owner = calls.real_of(holder)
        if isinstance(node.func, ast.Attribute):
            real = vars(owner).get(node.func.attr) if inspect.ismodule(owner) else None
        given = (each.value if isinstance(each, ast.Starred) else each for each in node.args)
        keywords = {keyword.arg or "": self._latest.get(keyword.value, BOTTOM) for keyword in node.keywords}
        arguments = [self._latest.get(each, BOTTOM) for each in given]
        return Call(ast.unparse(node.func), real, owner, arguments, keywords, holder)

    def _is_own(self, call: Call) -> bool:
        if call.real is not None:
            return self.table.wraps_users(call.real)
        return any(user_method(self, ref.obj.cls, call.name) for ref in call.receiver.refs)

    def calling(self, node: ast.Call) -> None:
        code, call = self.frame.code, self._call_at(node)
        if code and code.is_users and not self._is_own(call) and (sink := calls.sink_of(self, call)) is not None:
            (kind, interpreted), here = sink, Location(code.file, node.lineno, node.col_offset + 1)
            for origin in carried_by(self, interpreted):
                if kind not in origin.safe_for and _checked(origin) not in self.state.facts:
                    self.note("sink", Hit(kind, call.spelt, here, origin, self.graph))

    def _after(self, call: Call, value: Value, here: Location) -> Value:
        if calls.checks_its_text(call):
            return self._showing(value, [*call.arguments, *call.keywords.values(), call.receiver], True)
        if safe := calls.made_safe_for(call, self.sanitizers):
            origins = origins_in(self, value.deps)
            return with_origins(self, value, (replace(each, safe_for=each.safe_for | safe) for each in origins))
        if calls.asks_a_model(call) and not self._is_own(call):
            return with_origins(self, value, [Origin("model", f"`{call.spelt}`", None, (here,))])
        return value

    def _passing(self, origins: Iterable[Origin], here: Location) -> Iterable[Origin]:
        """One trail for each text is enough, and keeps their number from growing with the paths."""
        passing: dict[Origin, Origin] = {}
        for origin in (origin for origin in origins if _checked(origin) not in self.state.facts):
            lines = [(each.file, each.line) for each in origin.trail]
            is_new = (here.file, here.line) not in lines and len(lines) < _LONGEST_TRAIL
            passing.setdefault(replace(origin, trail=()), replace(origin, trail=(*origin.trail, *[here] * is_new)))
        return passing.values()


def _state_key(obj: Obj, key: Hashable) -> str | None:
    root, *inner = ancestry(obj)
    path = (*root.name.split("."), *(each.key for each in inner), key)
    return next((each for each in path if type(each) is str and each not in _HOLDERS), None)
