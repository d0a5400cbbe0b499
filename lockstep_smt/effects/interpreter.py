"""The abstract interpreter: the machine, with its rules plugged in."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Callable, Iterator, Sequence

from lockstep_smt.effects.domain.cells import State
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import BOTTOM, Value
from lockstep_smt.effects.library import dispatch  # noqa: F401  # It registers the libraries' rules.
from lockstep_smt.effects.python import (
    attributes,
    calls,
    exceptions,
    expressions,
    fallback,
    loops,
    skimming,
    statements,
    variables,
)
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.code import Code
from lockstep_smt.effects.python.machine import Frame, Machine, NotUnderstood
from lockstep_smt.support.limits import deep_recursion

_WORK_OF_AN_EXPRESSION, _GUARDS_IN_A_UNIT = 5, 4
_MOST_BITS = 16 << 30
_RULES = {**statements.RULES, **exceptions.RULES}


def _distrusting(vm: Machine, node: ast.expr) -> Value:
    reason = f"`{ast.unparse(node)[:40]}` seems to raise whenever it is reached"
    match node:
        case ast.Attribute(owner):
            operands = [owner]
        case ast.Subscript(left, right) | ast.BinOp(left, _, right):
            operands = [left, right]
        case ast.Call(function, positional, keywords):
            operands = [getattr(each, "value", each) if type(each) is ast.Starred else each for each in positional]
            operands = [function.value if type(function) is ast.Attribute else function, *operands]
            operands += [keyword.value for keyword in keywords]
        case _:
            raise NotUnderstood(reason)
    return vm.fallback(reason, [vm.evaluate(operand) for operand in operands])


class Interpreter(Machine):
    def evaluate(self, node: ast.expr) -> Value:
        if self.ended:
            return BOTTOM
        if (rule := expressions.RULES.get(type(node))) is None:
            raise NotUnderstood(f"the expression `{ast.unparse(node)[:40]}` is not understood")
        if node in self.distrusted:
            rule = _distrusting
        self.work += _WORK_OF_AN_EXPRESSION
        outer, self.node, self.explained = self.node, node, False
        value = rule(self, node)
        self.node = outer
        if value.options and not self.ended:
            self.log.looked |= value.deps
            self.outcomes[node], self.explained = True, False
            return value
        # Only an operation that surely raises has no value.
        if not self.explained:
            self.outcomes.setdefault(node, False)
            self.touch(self._verdict_on(node))
        self.explained = True
        return self.fail()

    def execute(self, body: Sequence[ast.stmt]) -> None:
        for node in body:
            if self.ended:
                return
            outer = self.node, self.line
            self.node, self.line = node, variables.line_of(self, node)
            self.steps += 1
            try:
                if self.is_exhausted or (rule := _RULES.get(type(node))) is None:
                    raise NotUnderstood(
                        "it is too long to follow" if self.is_exhausted else "this statement is not understood"
                    )
                self.checkpoint()
                self.is_skimming = self.is_skimming or self._is_over_budget()
                if self.is_skimming:
                    skimming.skim(self, node, rule)
                else:
                    rule(self, node)
            except Exception:
                self.unread_line = self.unread_line or self.line
                raise
            self.node, self.line = outer

    def _is_over_budget(self) -> bool:
        """Each guard has a mask with a bit for each variable, so memory may run out long before time does."""
        guards = len(self.guards.nodes)
        return self.work + guards // _GUARDS_IN_A_UNIT > self.budget or guards * len(self.guards.meanings) > _MOST_BITS

    def call(self, function: Value, args: Args) -> Value:
        return calls.call(self, function, args)

    def resume(self, pending: Obj, code: Code, bindings: dict[str, Value]) -> Value:
        return calls.resume(self, pending, code, bindings)

    def call_method(self, receiver: Value, name: str, args: Args) -> Value:
        return BOTTOM if self.ended else attributes.call_method(self, receiver, name, args)

    def attribute(self, owner: Value, name: str) -> Value:
        return attributes.attribute(self, owner, name)

    def for_each(self, iterable: Value, body: Callable[[Value], object]) -> None:
        loops.for_each(self, iterable, body)

    def fallback(self, reason: str, reached: Sequence[Value], package: str = "", unread: bool = False) -> Value:
        if self.is_skimming:
            return skimming.anything(self)
        return BOTTOM if self.ended else fallback.fallback(self, reason, reached, package, unread)

    def _verdict_on(self, node: ast.expr) -> Obj:
        return self.names.obj(("always raises", node), "internal")

    def distrust_failures(self) -> bool:
        """An expression that always seems to raise would hide all the code after it, were a rule wrong about it. So
        from now on each is one that is not understood, and what met it is stale. False if there is no new one.
        """
        failing = {node for node, succeeded in self.outcomes.items() if not (succeeded or self.is_skimming)}
        failing -= self.distrusted
        self.distrusted |= failing
        for node in failing:
            self.world.grow(self._verdict_on(node))
        return bool(failing)

    @contextlib.contextmanager
    def starting(self, task: Site, graph: Site | None, line: int) -> Iterator[Log]:
        """A task of its own, perhaps in the middle of another. Gives its log."""
        fresh: dict[str, object] = {"state": State(), "log": Log(), "frame": Frame(), "task": task, "graph": graph}
        fresh |= {"strand": None, "held": frozenset(), "marks": frozenset(), "catching": False, "risk": 0}
        fresh |= {"thrown": BOTTOM, "active": [], "steps": 0, "contexts": type(self.contexts)(), "unrolled": 1}
        outer = {name: getattr(self, name) for name in fresh}
        vars(self).update(fresh)
        try:
            with deep_recursion(), self.inside(task):
                self.node, self.line = None, line
                yield self.log
        finally:
            vars(self).update(outer)
