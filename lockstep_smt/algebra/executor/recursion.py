"""The induction hypothesis for a reducer that calls itself on subtrees."""

from collections.abc import Callable, Collection
from typing import Any

from lockstep_smt.algebra.executor.keys import NONE_CLASS
from lockstep_smt.algebra.executor.values import Opaque, Table, Value
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Symbol

NO_TREE = object()


def classes_of(member: Type) -> list[type]:
    if isinstance(member, types.Choice):
        return list(map(type, member.values))
    return [dict if getattr(member, "kind", "") == "typeddict" else getattr(member, "cls", tuple)]


class Hypothesis:
    """On two subtrees the function is pure, gives a subtree, respects `==`, and obeys the `laws`.

    A subtree is of one of the `classes` of a `level`. Unless that may be None, the function gives None only for None.
    Merging the `empty` tree, which is None or `{}`, changes nothing.
    """

    def __init__(self, function: Callable[..., Any], laws: Collection[str], level: Type, empty: Any) -> None:
        self.function, members = function, types.members_of(level)
        self.classes = {cls for member in members for cls in classes_of(member)}
        self._empty = Opaque(t.fresh("empty", "Int"), t.fresh("class_of_empty", "Int")) if empty == {} else None
        self._identity, self._class = Symbol("merged_subtree", "Int"), Symbol("class_of_merged", "Int")
        op, (x, y, z) = self._class, (t.variable(letter, "Int") for letter in "xyz")
        facts = {
            "commutative": [t.for_all((x, y), t.equal(op(x, y), op(y, x)))],
            "associative": [t.for_all((x, y, z), t.equal(op(op(x, y), z), op(x, op(y, z))))],
            "self_idempotent": [t.for_all((x, y), t.implies(t.equal(x, y), t.equal(op(x, y), x)))],
        }
        op.axioms[:] = [fact for law in laws for fact in facts[law]]
        self.has_empty_dict = self._empty is not None
        if empty is not NO_TREE:
            nothing = self._empty.eq_class if self._empty else NONE_CLASS
            left, right = (t.implies(t.equal(a, nothing), t.equal(op(x, y), b)) for a, b in ((x, y), (y, x)))
            op.axioms.append(t.for_all((x, y), left & right))
        if types.NONE not in members:
            some = t.equal(x, NONE_CLASS) | t.equal(y, NONE_CLASS)
            op.axioms.append(t.for_all((x, y), t.implies(t.equal(op(x, y), NONE_CLASS), some)))

    def merged(self, *given: Value) -> Opaque | None:
        """None unless they are two subtrees, or one and the empty dict."""
        one, other = (self._empty if each == Table() else each for each in given)
        if not (isinstance(one, Opaque) and isinstance(other, Opaque)) or one is other is self._empty:
            return None
        return Opaque(self._identity(one.identity, other.identity), self._class(one.eq_class, other.eq_class))
