"""Operations on lists of any length that run no user code."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from lockstep_smt.algebra.executor import scalars
from lockstep_smt.algebra.executor.keys import filler
from lockstep_smt.algebra.executor.merging import choose, merge
from lockstep_smt.algebra.executor.paths import Paths
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import NONE, Items, Map, Part, Seq, Value, Wide
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Substitution, Symbol, Term


def by_index(length: Term, item_at: Callable[[Term], Value], cls: type = list, tag: object = "index") -> Seq:
    index = t.variable("index", "Int")
    part = Part(tag, (index,), t.at_most(t.ZERO, index) & t.less(index, length), item_at(index), (index,))
    return Seq((part,), cls, length, part)


def as_seq(frozen: Items | Seq) -> Seq:
    if isinstance(frozen, Seq):
        return frozen
    items = frozen.items
    parts = tuple(Part(("item", item), (), t.TRUE, item, (t.integer(place),)) for place, item in enumerate(items))

    def item_at(index: Term) -> Value:
        guards = [t.equal(index, t.integer(place)) for place in range(len(items) - 1)]
        return merge(zip([*guards, ~t.any_of(guards)], items, strict=True)) if items else NONE

    return replace(by_index(t.integer(len(items)), item_at, frozen.cls), parts=parts)


def item_at(sequence: Seq, index: Term) -> Value:
    if sequence.indexed is None:
        raise Unsupported("indexing a list of any length that was filtered or sorted")
    return sequence.indexed.at((index,)).item


def some(parts: Sequence[Part], holds: Callable[[Part], Term]) -> Term:
    return t.any_of(t.exists(slot.variables, slot.present & holds(slot)) for slot in map(Part.opened, parts))


def nonempty(sequence: Seq) -> Term:
    return some(sequence.parts, lambda _: t.TRUE) if sequence.length is None else t.less(t.ZERO, sequence.length)


def concatenate(left: Seq, right: Seq) -> Seq:
    if not left.parts or not right.parts:
        return replace(left if left.parts else right, cls=left.cls, grown=None)
    parts = tuple(replace(p, rank=(t.integer(side), *p.rank)) for side, s in enumerate((left, right)) for p in s.parts)
    joined = Seq(parts, left.cls, wide=joined_wide(left, right, concatenate))
    if left.length is None or right.length is None:
        return joined
    split, length = left.length, t.plus(left.length, right.length)
    if left.indexed is None or right.indexed is None:
        return replace(joined, length=length)
    indexed = by_index(length, lambda i: choose(t.less(i, split), item_at(left, i), item_at(right, t.minus(i, split))))
    return replace(joined, length=length, indexed=indexed.indexed)


def joined_wide(left: Seq | Map, right: Seq | Map, join: Callable[..., Value]) -> Wide | None:
    """What was cut from a part would be cut from the whole too, as the items that outranked it are still there."""
    wides = [side.wide for side in (left, right) if side.wide]
    if not wides or (wides[0].order, wides[0].keep) != (wides[-1].order, wides[-1].keep):
        return None
    uncut = join(*(side.wide.uncut if side.wide else side for side in (left, right)))
    return replace(wides[0], uncut=uncut, distinct=all(wide.distinct for wide in wides))


def reversed_seq(sequence: Seq) -> Seq:
    parts = tuple(replace(part, rank=tuple(map(t.negated, part.rank))) for part in sequence.parts[::-1])
    length, indexed = sequence.length, None
    if sequence.indexed and length is not None:
        indexed = by_index(length, lambda i: item_at(sequence, t.minus(t.minus(length, t.ONE), i))).indexed
    return Seq(parts, sequence.cls, length, indexed, distinct=sequence.distinct)


def window(sequence: Seq, start: Term | None, stop: Term | None) -> Seq:
    """`sequence[start:stop]` for an indexed list."""
    length = sequence.length
    assert length is not None

    def clamped(bound: Term) -> Term:
        from_end = scalars.nonnegative(t.plus(length, bound))
        return t.ite(t.less(bound, t.ZERO), from_end, t.ite(t.less(length, bound), length, bound))

    first = t.ZERO if start is None else clamped(start)
    size = scalars.nonnegative(t.minus(length if stop is None else clamped(stop), first))
    return by_index(size, lambda index: item_at(sequence, t.plus(first, index)), sequence.cls)


def cut(run: Paths, sequence: Seq, keep: int, length: Term) -> Seq:
    """The first `keep` items, or the last if it is negative. Which slots remain is left open; `wide` says the rest."""
    parts = tuple(replace(p, present=p.present & run.unknown("kept", "Bool", *p.variables)) for p in sequence.parts)
    wide, order = sequence.wide, sequence.order
    covers = wide is not None and wide.order == order and 0 < keep / wide.keep <= 1
    uncut = wide.uncut if wide and covers else replace(sequence, wide=None, cut=False)
    most = t.integer(abs(keep))
    short = (~t.less(most, length), t.less(length, most), t.less(length, t.plus(most, t.ONE)))
    # An unsorted list gets the empty order, which no later sort has, so it is never widened.
    return Seq(
        parts,
        sequence.cls,
        None,
        None,
        order,
        sequence.distinct,
        Wide(order or (), keep, uncut, sequence.distinct),
        True,
        whole_if=(sequence, short),
    )


def as_one_part(parts: Sequence[Part]) -> Part:
    """The same slots as one family. Its first variable says which part a slot is from."""
    if len(parts) == 1:
        return parts[0]
    which, opened = t.variable("part", "Int"), [part.opened() for part in parts]
    guards = [t.equal(which, t.integer(place)) for place in range(len(parts))]
    rank, present = opened[-1].rank, [t.any_of(guards)]
    for guard, part in zip(guards[::-1], opened[::-1], strict=True):
        rank = scalars.rank_ite(guard, part.rank, rank)
        present.append(t.ite(guard, part.present, t.all_of(t.equal(v, filler(v.sort)) for v in part.variables)))
    variables = (which, *(variable for part in opened for variable in part.variables))
    item = merge(zip(guards, (part.item for part in opened), strict=True))
    return Part(tuple(part.tag for part in parts), variables, t.all_of(present), item, rank)


def in_runs(parts: Sequence[Part]) -> list[Part]:
    """Parts that follow one another in the list. Those that may interleave are joined."""
    ahead = (
        scalars.ranks_before(one.opened().rank, other.opened().rank)
        for place, one in enumerate(parts)
        for other in parts[place + 1 :]
    )
    return list(parts) if all(term is t.TRUE for term in ahead) else [as_one_part(parts)]


def chosen_slot(run: Paths, part: Part, arguments: Sequence[Term], axiom: Callable[[Part], Term]) -> Part:
    """A slot that satisfies the axiom, which the caller knows some slot does. It may depend on the arguments."""

    def define() -> list[Symbol]:
        symbols = [Symbol("chosen", variable.sort) for variable in part.variables]
        slot = part.at(symbol(*run.bound, *arguments) for symbol in symbols)
        stated = t.implies(t.all_of(run.path), axiom(slot))
        for symbol in symbols:
            symbol.axioms.append(t.for_all(t.free_variables(stated), stated))
        return symbols

    return part.at(symbol(*run.bound, *arguments) for symbol in run.once(define))


def first_slot(run: Paths, part: Part, holds: Callable[[Part], Term], arguments: Sequence[Term] = ()) -> Part:
    """The earliest slot where the condition holds, if any does. Lists are finite, so there is an earliest."""

    def axiom(first: Part) -> Term:
        other = part.opened()
        earliest = first.present & holds(first) & ~scalars.ranks_before(other.rank, first.rank)
        return t.for_all(other.variables, t.implies(other.present & holds(other), earliest))

    return chosen_slot(run, part, arguments, axiom)


class Sums:
    """Sums over the slots of a part. Each is an unknown, but the same unknown whenever the summand is the same."""

    def __init__(self) -> None:
        self._symbols: dict[tuple[int, Term], Symbol] = {}
        self._standard: dict[tuple[int, str], Term] = {}

    def standard(self, variables: Sequence[Term]) -> list[Term]:
        """The same variables for all lists of these sorts."""
        return [self._standard.setdefault((n, v.sort), t.variable("x", v.sort)) for n, v in enumerate(variables)]

    def over(self, slot: Part, amount: Term) -> Term:
        summand = t.ite(slot.present, amount, t.ZERO)
        if not slot.variables or summand is t.ZERO:
            return summand
        others = [term for term in t.subterms([summand]) if term in summand.free and term not in slot.variables]
        variables = [*slot.variables, *others]
        standard = self.standard(variables)
        size = len(slot.variables)
        key = (size, Substitution(dict(zip(variables, standard, strict=True)))(summand))
        if key not in self._symbols:
            symbol = self._symbols[key] = Symbol("sum", "Int")
            result = symbol(*others)
            never_negative = t.for_all(slot.variables, t.at_most(t.ZERO, summand))
            bounds = t.for_all(slot.variables, t.at_most(summand, result)) & t.at_most(t.ZERO, result)
            zero = t.implies(t.for_all(slot.variables, t.equal(summand, t.ZERO)), t.equal(result, t.ZERO))
            symbol.axioms.append(t.for_all(others, t.implies(never_negative, bounds) & zero))
        return self._symbols[key](*others)

    def length(self, sequence: Seq) -> Term:
        if sequence.length is not None:
            return sequence.length
        return t.total(self.over(part.opened(), t.ONE) for part in sequence.parts)
