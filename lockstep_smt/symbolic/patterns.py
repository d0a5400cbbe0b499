"""The patterns of `match` statements."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from lockstep_smt.symbolic.callables import Scope
from lockstep_smt.symbolic.expressions import bind
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import Const, Items, Value

if TYPE_CHECKING:
    from lockstep_smt.symbolic.machine import Machine

_MATCH_THEMSELVES = (bool, dict, float, frozenset, int, list, set, str, tuple)


def matches(vm: Machine, pattern: ast.pattern, subject: Value, scope: Scope) -> bool:
    def is_a(cls: Value) -> bool:
        return vm.holds(vm.call(Const(isinstance), [subject, cls]))

    match pattern:
        case ast.MatchValue(value):
            return vm.holds(vm.compare("eq", subject, vm.evaluate(value, scope)))
        case ast.MatchSingleton(constant):
            return vm.holds(vm.compare("is", subject, Const(constant)))
        case ast.MatchOr(options):
            return any(matches(vm, option, subject, scope) for option in options)
        case ast.MatchAs(inner, name):
            if inner is not None and not matches(vm, inner, subject, scope):
                return False
            if name is not None:
                bind(vm, ast.Name(name), subject, scope)
            return True
        case ast.MatchSequence(parts) if not any(isinstance(part, ast.MatchStar) for part in parts):
            return (
                is_a(Items((Const(list), Const(tuple)), tuple))
                and vm.holds(vm.compare("eq", vm.call(Const(len), [subject]), Const(len(parts))))
                and all(matches(vm, part, vm.item(subject, Const(place)), scope) for place, part in enumerate(parts))
            )
        case ast.MatchMapping(keys, parts, None):
            wanted = [vm.evaluate(key, scope) for key in keys]
            return is_a(Const(dict)) and all(
                vm.holds(vm.compare("in", key, subject)) and matches(vm, part, vm.item(subject, key), scope)
                for key, part in zip(wanted, parts, strict=True)
            )
        case ast.MatchClass(class_node, positional, names, named):
            cls = vm.look(vm.evaluate(class_node, scope))
            if not is_a(cls):
                return False
            real = getattr(cls, "value", None)
            if positional and real in _MATCH_THEMSELVES:
                return matches(vm, positional[0], subject, scope)
            fields = [*getattr(real, "__match_args__", ())[: len(positional)], *names]
            if len(fields) == len(positional) + len(named):
                pairs = zip(fields, [*positional, *named], strict=True)
                return all(matches(vm, part, vm.attribute(subject, field), scope) for field, part in pairs)
    raise Unsupported(f"the pattern `{ast.unparse(pattern)}`")
