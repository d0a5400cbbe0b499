"""The patterns of `match` statements."""

from __future__ import annotations

import ast
from collections import abc
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor.callables import Scope
from lockstep_smt.algebra.executor.expressions import bind, evaluate
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Const, Value

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

_MATCH_THEMSELVES = (bool, dict, float, frozenset, int, list, set, str, tuple)


def matches(vm: Machine, pattern: ast.pattern, subject: Value, scope: Scope) -> bool:
    """Names are bound only once the whole pattern has matched."""
    captured: dict[str, Value] = {}
    if not _matches(vm, pattern, subject, scope, captured):
        return False
    for name, value in captured.items():
        bind(vm, ast.Name(name), value, scope)
    return True


def _matches(vm: Machine, pattern: ast.pattern, subject: Value, scope: Scope, captured: dict[str, Value]) -> bool:
    def fits(part: ast.pattern, value: Value) -> bool:
        return _matches(vm, part, value, scope, captured)

    def is_a(cls: Value) -> bool:
        return vm.holds(vm.call(Const(isinstance), [subject, cls]))

    match pattern:
        case ast.MatchValue(value):
            return vm.holds(vm.compare("eq", subject, evaluate(vm, value, scope)))
        case ast.MatchSingleton(constant):
            return vm.holds(vm.compare("is", subject, Const(constant)))
        case ast.MatchOr(options):
            return any(fits(option, subject) for option in options)
        case ast.MatchAs(inner, name):
            matched = inner is None or fits(inner, subject)
            if matched and name is not None:
                captured[name] = subject
            return matched
        case ast.MatchSequence(parts) if not any(isinstance(part, ast.MatchStar) for part in parts):
            return (
                is_a(Const(abc.Sequence))
                and not is_a(Const(str | bytes | bytearray))
                and vm.holds(vm.compare("eq", vm.call(Const(len), [subject]), Const(len(parts))))
                and all(fits(part, vm.item(subject, Const(place))) for place, part in enumerate(parts))
            )
        case ast.MatchMapping(keys, parts, None):
            wanted = [evaluate(vm, key, scope) for key in keys]
            return is_a(Const(abc.Mapping)) and all(
                vm.holds(vm.compare("in", key, subject)) and fits(part, vm.item(subject, key))
                for key, part in zip(wanted, parts, strict=True)
            )
        case ast.MatchClass(class_node, positional, names, named):
            cls = vm.look(evaluate(vm, class_node, scope))
            if not is_a(cls):
                return False
            real = getattr(cls, "value", None)
            if positional and real in _MATCH_THEMSELVES:
                return fits(positional[0], subject)
            fields = [*getattr(real, "__match_args__", ())[: len(positional)], *names]
            if len(fields) == len(positional) + len(named):
                pairs = zip(fields, [*positional, *named], strict=True)
                return all(fits(part, vm.attribute(subject, field)) for field, part in pairs)
    raise Unsupported(f"the pattern `{ast.unparse(pattern)}`")
