"""The induction hypothesis for a reducer that calls itself on subtrees."""

from collections.abc import Callable, Collection
from typing import Any

from lockstep_smt.algebra.executor.keys import NONE_CLASS
from lockstep_smt.algebra.executor.values import Opaque
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Symbol


class Hypothesis:
    """On two subtrees the function is pure, gives a subtree, respects `==`, and obeys the `laws`.

    Unless the trees are `optional`, it gives None only for None.
    """

    def __init__(self, function: Callable[..., Any], laws: Collection[str], optional: bool) -> None:
        self.function = function
        self._identity, self._class = Symbol("merged_subtree", "Int"), Symbol("class_of_merged", "Int")
        op, (x, y, z) = self._class, (t.variable(letter, "Int") for letter in "xyz")
        facts = {
            "commutative": [t.for_all((x, y), t.equal(op(x, y), op(y, x)))],
            "associative": [t.for_all((x, y, z), t.equal(op(op(x, y), z), op(x, op(y, z))))],
            "self_idempotent": [t.for_all((x, y), t.implies(t.equal(x, y), t.equal(op(x, y), x)))],
        }
        op.axioms[:] = [fact for law in laws for fact in facts[law]]
        if not optional:
            some = t.equal(x, NONE_CLASS) | t.equal(y, NONE_CLASS)
            op.axioms.append(t.for_all((x, y), t.implies(t.equal(op(x, y), NONE_CLASS), some)))

    def merged(self, one: Opaque, other: Opaque) -> Opaque:
        return Opaque(self._identity(one.identity, other.identity), self._class(one.eq_class, other.eq_class))
