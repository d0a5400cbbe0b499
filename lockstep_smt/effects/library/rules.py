"""The registry of rules for the library calls that a row of the table cannot describe."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from lockstep_smt.effects.domain.values import Value
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.machine import NotUnderstood

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

# A method's rule gets its receiver as the first argument.
Rule = Callable[["Machine", Args], Value]
R = TypeVar("R", bound=Rule)
ClosureRule = Callable[["Machine", Any, Args], Value]
C = TypeVar("C", bound=ClosureRule)

RULES: dict[str, Rule] = {}
CLOSURE_RULES: dict[str, ClosureRule] = {}
# The rules that can be given `*args` or `**kwargs` whose number is not known.
FLEXIBLE: set[Rule] = set()


def rule(*paths: str, flexible: bool = False) -> Callable[[R], R]:
    """`a.{b,c}` stands for `a.b` and `a.c`."""

    def register(function: R) -> R:
        for path in paths:
            start, _, names = path.removesuffix("}").partition("{")
            RULES.update({start + name: function for name in names.split(",")})
        FLEXIBLE.update([function] * flexible)
        return function

    return register


def closure_rule(*paths: str) -> Callable[[C], C]:
    """A rule for a function that a library makes inside another, which is also given that function itself."""

    def register(function: C) -> C:
        CLOSURE_RULES.update(dict.fromkeys(paths, function))
        return function

    return register


def needed(args: Args, place: int | None, name: str = "") -> Value:
    if (value := args.get(place, name)) is None:
        raise NotUnderstood("the arguments of a library call are not understood")
    return value


def only(args: Args, most: int, *names: str) -> None:
    """A rule does not guess what another argument means."""
    if len(args.positional) > most or args.keywords.keys() - set(names):
        raise NotUnderstood("the arguments of a library call are not understood")
