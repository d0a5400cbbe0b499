"""Python's `==` on frozen values, in three strengths."""

import functools
import itertools
from collections import Counter, OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

from lockstep_smt.algebra.executor import classes, keys, mappings, scalars, sequences
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import (
    Alt,
    Const,
    Items,
    Map,
    Obj,
    Opaque,
    Part,
    Seq,
    Sym,
    Table,
    Value,
    children,
    is_set,
    options_of,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Sort, Term

Strength = Literal["exact", "sufficient", "identical", "shuffled"]


@dataclass(frozen=True)
class Equality:
    """`exact` is `==` itself. The others only imply what they name, so they may be proved but never assumed:
    `sufficient` implies `==`, `identical` that no code can tell the two apart, `shuffled` that lists have the same
    items in some order.
    """

    text: Sort
    strength: Strength = "exact"

    def __call__(self, left: Value, right: Value) -> Term:
        if left is right:
            self._require_comparable(left)
            return t.TRUE
        if isinstance(left, Alt) or isinstance(right, Alt):
            pairs = ((g & h, x, y) for g, x in options_of(left) for h, y in options_of(right) if not t.clash(g, h))
            cases = [(both, self(x, y)) for both, x, y in pairs if both is not t.FALSE]
            if self.strength == "exact":
                return t.any_of(both & same for both, same in cases)
            return t.all_of(t.implies(both, same) for both, same in cases)
        if isinstance(left, Opaque) or isinstance(right, Opaque):
            return self._opaque(left, right)
        if self.strength == "identical" and _class(left) is not _class(right):
            return t.FALSE
        for side in (left, right):
            if isinstance(side, Obj):
                classes.compared_fields(side.cls)
            else:
                _require_plain(side)
        if isinstance(left, Const) and isinstance(right, Const):
            return t.boolean(left.value == right.value)
        if scalars.class_of(left) and scalars.class_of(right):
            return scalars.equal(left, right)
        if isinstance(left, Items | Seq) and isinstance(right, Items | Seq):
            return self._lists(left, right) if issubclass(left.cls, tuple) == issubclass(right.cls, tuple) else t.FALSE
        if isinstance(left, Table | Map) and isinstance(right, Table | Map):
            return self._mappings(left, right) if is_set(left) == is_set(right) else t.FALSE
        if isinstance(left, Obj) and isinstance(right, Obj) and left.cls is right.cls:
            names = None if self.strength == "identical" else classes.compared_fields(left.cls)
            others = dict(right.fields)
            return t.all_of(self(item, others[name]) for name, item in left.fields if names is None or name in names)
        for side in (left, right) if self.strength == "exact" else ():
            # It may say anything of a value of another class, or raise.
            classes.require_default(_class(side), "__eq__")
        return t.FALSE

    def _require_comparable(self, value: Value) -> None:
        """Arguments are copied, and a copy need not equal its original."""
        if isinstance(value, Obj):
            classes.compared_fields(value.cls)
        elif not isinstance(value, Alt | Opaque):
            _require_plain(value)
        for child in children(value):
            self._require_comparable(child)

    def _opaque(self, left: Value, right: Value) -> Term:
        if self.strength == "identical":
            both = isinstance(left, Opaque) and isinstance(right, Opaque)
            return t.equal(left.identity, right.identity) & t.equal(left.eq_class, right.eq_class) if both else t.FALSE  # type: ignore[attr-defined]
        try:
            return t.equal(keys.eq_class(left, self.text), keys.eq_class(right, self.text))
        except Unsupported:
            if self.strength == "exact":
                raise
            return t.FALSE

    def _mappings(self, left: Table | Map, right: Table | Map) -> Term:
        if OrderedDict is left.cls is right.cls:
            raise Unsupported("comparing ordered dicts")
        counters = left.cls is right.cls is Counter and self.strength != "identical"
        if isinstance(left, Table) and isinstance(right, Table) and not counters:
            return self._tables(left, right)
        one, other = mappings.unified(self.text, left, right)
        x = one.part.opened()
        y = other.part.at(x.variables)
        if counters:
            return t.for_all(x.variables, self(mappings.count_at(x), mappings.count_at(y)))
        both = x.present & y.present
        same = t.equal(x.present, y.present) & (t.TRUE if both is t.FALSE else t.implies(both, self(x.item, y.item)))
        if self.strength == "identical" and not is_set(left):
            same &= t.implies(x.present, scalars.ranks_equal(x.rank, y.rank))
        return t.for_all(x.variables, same)

    def _tables(self, left: Table, right: Table) -> Term:
        exact = Equality(self.text)
        matches = {
            (one, other): both & self(x.value, y.value)
            for one, x in enumerate(left.entries)
            for other, y in enumerate(right.entries)
            if (both := x.guard & y.guard & exact(x.key, y.key)) is not t.FALSE
        }
        if self.strength == "identical" and not is_set(left) and (left.ordered or right.ordered):
            matches = {
                pair: term for pair, term in matches.items() if pair[0] == pair[1] and left.ordered == right.ordered
            }
        return t.all_of(
            t.implies(entry.guard, t.any_of(term for pair, term in matches.items() if pair[side] == place))
            for side, table in enumerate((left, right))
            for place, entry in enumerate(table.entries)
        )

    def _lists(self, left: Items | Seq, right: Items | Seq) -> Term:
        if (
            isinstance(left, Items)
            and isinstance(right, Items)
            and (self.strength != "shuffled" or left.cls is not list)
        ):
            if len(left.items) != len(right.items):
                return t.FALSE
            return t.all_of(self(x, y) for x, y in zip(left.items, right.items, strict=True))
        one, other = sequences.as_seq(left), sequences.as_seq(right)
        if not one.parts or not other.parts:
            return ~sequences.nonempty(one) & ~sequences.nonempty(other)
        reasons = []
        if one.indexed and other.indexed:
            reasons.append(self._same_slots([(one.indexed, other.indexed)], check_order=False))
        if self.strength == "exact" and not reasons:
            raise Unsupported("comparing lists of any length that were filtered or sorted")
        if self.strength == "exact" or (reasons and self.strength != "shuffled" and _plain(one) and _plain(other)):
            return reasons[0]
        if one.cut and other.cut and one.wide and other.wide and one.wide.keep == other.wide.keep:
            return Equality(self.text, "sufficient" if self.strength == "shuffled" else self.strength)(
                one.wide.uncut, other.wide.uncut
            )
        pairings = [_paired(one.parts, other.parts)]
        if len(one.parts) != len(other.parts):
            pairings.append(_paired(one.parts[::-1], other.parts[::-1]))
        reasons += [self._same_slots(pairs, self.strength != "shuffled") for pairs in pairings]
        if one.order is not None and one.order == other.order and not (one.distinct and other.distinct):
            reasons.append(self._same_sorted_set(one, other, len(one.order)))
        return t.any_of(reasons)

    def _same_slots(self, pairs: Sequence[tuple[Part | None, Part | None]], check_order: bool) -> Term:
        """Paired slots are present together and hold equal items, and only equal items have changed places."""
        facts = []
        for pair in pairs:
            if pair[0] is None or pair[1] is None:
                alone = next(part for part in pair if part is not None).opened()
                facts.append(t.for_all(alone.variables, ~alone.present))
            else:
                x, y = _opened_together(pair[0], pair[1])
                same = t.equal(x.present, y.present) & t.implies(x.present, self(x.item, y.item))
                facts.append(t.for_all(x.variables, same))
        matched = [(x, y) for x, y in pairs if x is not None and y is not None and check_order]
        same_items = functools.cache(lambda side, place: self(*(part.item for part in opened[side][place])))
        opened = [[_opened_together(*pair) for pair in matched] for _ in range(2)]
        for first, second in itertools.product(range(len(matched)), repeat=2):
            (x1, y1), (x2, y2) = opened[0][first], opened[1][second]
            crossed = scalars.ranks_before(x1.rank, x2.rank) & scalars.ranks_before(y2.rank, y1.rank)
            if crossed is not t.FALSE:
                # That the pairs are equal is among the facts already.
                paired = x1.present & x2.present & same_items(0, first) & same_items(1, second)
                harmless = t.implies(paired & crossed, self(x1.item, x2.item))
                facts.append(t.for_all(x1.variables + x2.variables, harmless))
        return t.all_of(facts)

    def _same_sorted_set(self, left: Seq, right: Seq, width: int) -> Term:
        """Neither list repeats a sort key, and each item is in the other list under the same key."""
        facts = []
        for mine, theirs in ((left, right), (right, left)):
            for x in map(Part.opened, mine.parts):
                tied = [
                    (y, y.present & scalars.ranks_equal(x.rank[:width], y.rank[:width]))
                    for y in map(Part.opened, mine.parts)
                ]
                alone = t.all_of(
                    t.for_all(y.variables, t.implies(tie, scalars.ranks_equal(x.rank, y.rank))) for y, tie in tied
                )
                twin = t.any_of(
                    t.exists(
                        y.variables,
                        y.present & scalars.ranks_equal(x.rank[:width], y.rank[:width]) & self(x.item, y.item),
                    )
                    for y in map(Part.opened, theirs.parts)
                )
                facts.append(t.for_all(x.variables, t.implies(x.present, alone & twin)))
        return t.all_of(facts)


def _class(value: Value) -> type:
    if isinstance(value, Const):
        return type(value.value)
    if isinstance(value, Sym | Items | Seq | Table | Map | Obj):
        return value.cls
    raise Unsupported("comparing functions, iterators or other objects")


def _require_plain(value: Value) -> None:
    """A constant of a class with no model may equal a value that has one, and NaN equals itself inside a container."""
    cls = _class(value)
    classes.require_default(cls, "__eq__", "__ne__")
    if isinstance(value, Const):
        by_identity = next(base for base in cls.__mro__ if "__eq__" in vars(base)) in (object, type(None))
        if not (by_identity or scalars.class_of(value) or cls in (bytes, range)):
            raise Unsupported(f"comparing a `{cls.__name__}`")
        if value.value != value.value:
            raise Unsupported("NaN")


def _plain(sequence: Seq) -> bool:
    return sequence.order is None and not sequence.cut


def _opened_together(left: Part, right: Part) -> tuple[Part, Part]:
    opened = left.opened()
    return opened, right.at(opened.variables)


def _paired(left: Sequence[Part], right: Sequence[Part]) -> list[tuple[Part | None, Part | None]]:
    groups: dict[Hashable, tuple[list[Part], list[Part]]] = {}
    for side, parts in enumerate((left, right)):
        for part in parts:
            groups.setdefault((part.tag, tuple(v.sort for v in part.variables)), ([], []))[side].append(part)
    return [pair for mine, theirs in groups.values() for pair in itertools.zip_longest(mine, theirs)]
