"""What each reducer makes of a set of writes in an unknown order, as SMT terms.

`differ` is exact, for use in positive positions: it can be made true just when the two folds can be unequal. Sets,
dicts and lists are compared at one key or index that the solver picks, so no formula needs a quantifier.
"""

import bisect
import itertools
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.values import finite_domain, freeze, sample
from lockstep_smt.notation.literals import conforms
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.support.errors import Undecided

# A written value, as the term of its part at a key. Scalars ignore the key; a list's length is at LENGTH.
Item = Callable[[Term], Term]
LENGTH = ABSENT = t.integer(-1)
START = -1
_SHORT = 2


@dataclass(frozen=True)
class Entry:
    """A write that is folded in if `seen`. The channel's starting value is the entry of event START."""

    event: int
    seen: Term
    item: Item


@dataclass(frozen=True)
class View:
    """What one observer sees in one run. `clock` orders the entries; of equal clocks the earlier entry is first."""

    entries: Sequence[Entry]
    before: Callable[[int, int], Term]
    clock: Callable[[int], Term]


class Codebook:
    """Numbers the values of a type from 0, so that codes are equal just when values are `==`."""

    def __init__(self, type_: types.Type, label: str) -> None:
        self._type, self._label = type_, label
        self._codes: dict[Hashable, int] = {}
        self._values: dict[int, Any] = {}
        domain = finite_domain(type_)
        self._size = None if domain is None else len(domain)
        for value in domain or ():
            self.code(value)

    def code(self, value: Any) -> Term:
        code = self._codes.setdefault(freeze(value), len(self._codes))
        self._values.setdefault(code, value)
        return t.integer(code)

    def clamp(self, code: Term) -> Term:
        """Any integer, made a valid code."""
        valid = t.at_most(t.ZERO, code) & (t.TRUE if self._size is None else t.less(code, t.integer(self._size)))
        return t.ite(valid, code, t.ZERO)

    def value(self, code: int) -> Any:
        """The value with this code, invented if no literal has it."""
        if code not in self._values:
            taken = {freeze(value) for value in self._values.values()}
            options = [self._sample(number) for number in range(1, len(taken) + 2)]
            if isinstance(self._type, types.ListOf):
                options += [options[0] * times for times in range(2, len(taken) + 3)]
            if isinstance(self._type, types.ListOf | types.SetOf | types.DictOf):
                options.append(self._type.cls())
            self._values[code] = next((value for value in options if freeze(value) not in taken), options[0])
        return self._values[code]

    def _sample(self, number: int) -> Any:
        label = chr(ord("a") + number - 1) if not self._label else f"{self._label}{number}"
        return sample(self._type, number, label)


class Theory(ABC):
    """`small` holds wishes that make a witness readable; a proof never assumes them."""

    exact = True

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.small: list[Term] = []

    @abstractmethod
    def literal(self, value: Any) -> Item: ...

    @abstractmethod
    def unknown(self, hint: str) -> Item: ...

    @abstractmethod
    def differ(self, first: View, second: View) -> Term: ...

    @abstractmethod
    def decode(self, solver: Solver, item: Item) -> Any: ...


def _scalar(term: Term) -> Item:
    return lambda _: term


def latest(view: View, key: Term, counts: Callable[[Term], Term]) -> Term:
    """The part at `key` of the last entry seen whose part `counts`, or ABSENT."""
    value, clock = ABSENT, t.ZERO
    earlier: list[int] = []
    for entry in view.entries:
        part = entry.item(key)
        wins = entry.seen & counts(part)
        if wins is t.FALSE:
            continue
        if not all(view.before(other, entry.event) is t.TRUE for other in reversed(earlier)):
            wins &= t.at_most(clock, view.clock(entry.event))
        value, clock = t.ite(wins, part, value), t.ite(wins, view.clock(entry.event), clock)
        earlier.append(entry.event)
    return value


class Register(Theory):
    """The last write wins."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self.codes = Codebook(channel.type, "value")

    def literal(self, value: Any) -> Item:
        return _scalar(self.codes.code(value))

    def unknown(self, hint: str) -> Item:
        return _scalar(self.codes.clamp(t.fresh(hint, "Int")))

    def differ(self, first: View, second: View) -> Term:
        return ~t.equal(*(latest(view, t.ZERO, lambda _: t.TRUE) for view in (first, second)))

    def decode(self, solver: Solver, item: Item) -> Any:
        return self.codes.value(solver.value(item(t.ZERO)))


class IntegerSum(Theory):
    def literal(self, value: Any) -> Item:
        return _scalar(t.integer(value))

    def unknown(self, hint: str) -> Item:
        return _scalar(t.fresh(hint, "Int"))

    def differ(self, first: View, second: View) -> Term:
        sums = (t.total(t.ite(e.seen, e.item(t.ZERO), t.ZERO) for e in view.entries) for view in (first, second))
        return ~t.equal(*sums)

    def decode(self, solver: Solver, item: Item) -> Any:
        return solver.value(item(t.ZERO))


class Extreme(Theory):
    """`max`, `min`, `any` and `all`: two runs differ if some threshold is passed in only one of them.

    An integer stands for itself. Any other value is its rank among the literals, and fractions lie between them.
    """

    def __init__(self, channel: Channel, literals: Iterable[Any]) -> None:
        super().__init__(channel)
        domain = finite_domain(channel.type)
        self._finite = domain is not None
        self._numeric = channel.type == types.INT
        self._sort: t.Sort = "Int" if self._numeric or self._finite else "Real"
        self._unknowns: list[Term] = []
        self._decoded: dict[Any, Any] = {}
        try:
            self._least = _least(channel.type)
            self._ranked = [v for v, _ in itertools.groupby(sorted([*(domain or self._least), *literals]))]
        except TypeError as error:
            raise Undecided(f"the values of {channel.name!r} have no order: {error}") from error

    def literal(self, value: Any) -> Item:
        number = value if self._numeric else bisect.bisect_left(self._ranked, value)
        return _scalar(t.integer(number) if self._sort == "Int" else t.real(number))

    def unknown(self, hint: str) -> Item:
        rank = t.fresh(hint, self._sort)
        if self._finite:
            rank = t.ite(t.at_most(t.ZERO, rank) & t.less(rank, t.integer(len(self._ranked))), rank, t.ZERO)
        elif self._least:
            rank = t.ite(t.less(rank, t.real(0)), t.real(0), rank)
        self._unknowns.append(rank)
        return _scalar(rank)

    def differ(self, first: View, second: View) -> Term:
        threshold = t.fresh("threshold", self._sort)
        rising = self.channel.builtin.rises

        def passed(view: View) -> Term:
            pairs = ((entry.seen, entry.item(t.ZERO)) for entry in view.entries)
            return t.any_of(s & (t.at_most(threshold, v) if rising else t.at_most(v, threshold)) for s, v in pairs)

        return ~t.equal(passed(first), passed(second))

    def decode(self, solver: Solver, item: Item) -> Any:
        rank = solver.value(item(t.ZERO))
        if self._numeric:
            return rank
        if not self._decoded:
            self._decoded = self._values_of(sorted(set(solver.values(self._unknowns))))
        return self._decoded[rank]

    def _values_of(self, ranks: Sequence[Any]) -> dict[Any, Any]:
        """Values in the order of the ranks. Where a gap has too few, the replay rejects the ones that stand in."""
        values: dict[Any, Any] = dict(enumerate(self._ranked))
        places = range(len(self._ranked))
        for gap, group in itertools.groupby((r for r in ranks if r not in values), lambda r: bisect.bisect(places, r)):
            wanted = list(group)
            low, high = self._ranked[max(gap - 1, 0) : gap], self._ranked[gap : gap + 1]
            found = _between(self.channel.type, low, high, len(wanted)) or low or high
            values |= {rank: found[min(place, len(found) - 1)] for place, rank in enumerate(wanted)}
        return values


def _least(type_: types.Type) -> list[Any]:
    """The type's least value, if it has one."""
    if (domain := finite_domain(type_)) is not None:
        return [min(domain)]
    if isinstance(type_, types.ListOf):
        return [type_.cls()]
    if isinstance(type_, types.TupleOf):
        return list(itertools.product(*map(_least, type_.items)))
    return [""] if types.STR in types.members_of(type_) else []


def _between(type_: types.Type, low: Sequence[Any], high: Sequence[Any], count: int) -> list[Any]:
    """Up to `count` rising values strictly between the bounds, of which each list has one or none."""
    steps = range(1, count + 1)
    options = [sample(type_, step, f"value{step}") for step in steps]
    options += [near for bound in (*low, *high) for step in steps for near in _near(type_, bound, step)]
    inside = (o for o in options if conforms(o, type_) and all(b < o for b in low) and all(o < b for b in high))
    return sorted(list({freeze(value): value for value in inside}.values())[:count])


def _near(type_: types.Type, value: Any, step: int) -> Iterator[Any]:
    """Neighbours of the value, the most readable first. Not all of them are of the type."""
    if (domain := finite_domain(type_)) is not None:
        yield from domain
    elif isinstance(value, str):
        yield from (f"{value} {step}", value + "\0" * step)
    elif isinstance(value, int | float):
        yield from (value + step, value - step)
        if abs(value) <= sys.float_info.max:
            yield from (value + sign * step * size for size in (0.001, math.ulp(value)) for sign in (1, -1))
    elif isinstance(type_, types.ListOf | types.TupleOf):
        if isinstance(type_, types.ListOf):
            yield value + sample(type_, step, "value") * step
        for place, part in enumerate(value):
            item = type_.item if isinstance(type_, types.ListOf) else type_.items[place]
            yield from (type(value)([*value[:place], near, *value[place + 1 :]]) for near in _near(item, part, step))


class Keyed(Theory):
    """`merge` is a register at each key, and `union` a flag."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        type_ = channel.type
        self._is_set = channel.builtin.unites
        key = type_.key if isinstance(type_, types.DictOf) else getattr(type_, "item", types.ANY)
        self._keys = Codebook(key, "item" if self._is_set else "key")
        self._values = Codebook(types.NONE if self._is_set else getattr(type_, "value", types.ANY), "value")
        self._compared: list[Term] = []

    def literal(self, value: Any) -> Item:
        pairs = (dict.fromkeys(sorted(value, key=repr)) if self._is_set else value).items()
        coded = [(self._keys.code(key), self._values.code(part)) for key, part in pairs]

        def at(key: Term) -> Term:
            term = ABSENT
            for code, part in coded:
                term = t.ite(t.equal(key, code), part, term)
            return term

        return at

    def unknown(self, hint: str) -> Item:
        part = t.Symbol(hint, "Int")
        return lambda key: t.ite(t.less(part(key), t.ZERO), ABSENT, self._values.clamp(part(key)))

    def differ(self, first: View, second: View) -> Term:
        key = self._keys.clamp(t.fresh("key", "Int"))
        self._compared.append(key)

        def at_key(view: View) -> Term:
            if self._is_set:
                return t.any_of(entry.seen & ~t.equal(entry.item(key), ABSENT) for entry in view.entries)
            return latest(view, key, lambda part: ~t.equal(part, ABSENT))

        return ~t.equal(at_key(first), at_key(second))

    def decode(self, solver: Solver, item: Item) -> Any:
        keys = sorted(set(solver.values(self._compared)))
        parts = solver.values([item(t.integer(key)) for key in keys])
        held = {self._keys.value(k): self._values.value(part) for k, part in zip(keys, parts, strict=True) if part >= 0}
        return getattr(self.channel.type, "cls", set if self._is_set else dict)(held)


class Word(Theory):
    """`append` and `concat`: each write starts where those before it end."""

    def __init__(self, channel: Channel) -> None:
        super().__init__(channel)
        self._is_text = channel.builtin.joins_text
        self._letters = Codebook(getattr(channel.type, "item", types.ANY), "" if self._is_text else "item")

    def literal(self, value: Any) -> Item:
        codes = [self._letters.code(letter) for letter in value]

        def at(index: Term) -> Term:
            if index is LENGTH:
                return t.integer(len(codes))
            term = t.ZERO
            for place, code in enumerate(codes):
                term = t.ite(t.equal(index, t.integer(place)), code, term) if place else code
            return term

        return at

    def unknown(self, hint: str) -> Item:
        size, letter = t.fresh(f"{hint}_length", "Int"), t.Symbol(hint, "Int")
        self.small.append(t.at_most(size, t.integer(_SHORT)))
        length = t.ite(t.less(size, t.ZERO), t.ZERO, size)
        return lambda index: length if index is LENGTH else self._letters.clamp(letter(index))

    def differ(self, first: View, second: View) -> Term:
        index = t.fresh("index", "Int")

        def letter(view: View) -> Term:
            lengths = {e.event: t.ite(e.seen, e.item(LENGTH), t.ZERO) for e in view.entries}
            term = ABSENT
            for entry in view.entries:
                others = (other for other in lengths if other != entry.event)
                start = t.total(t.ite(view.before(other, entry.event), lengths[other], t.ZERO) for other in others)
                offset = t.minus(index, start)
                inside = t.at_most(t.ZERO, offset) & t.less(offset, lengths[entry.event])
                term = t.ite(inside, entry.item(offset), term)
            return term

        return ~t.equal(letter(first), letter(second))

    def decode(self, solver: Solver, item: Item) -> Any:
        codes = solver.values([item(t.integer(place)) for place in range(solver.value(item(LENGTH)))])
        letters = [self._letters.value(code) for code in codes]
        return "".join(letters) if self._is_text else getattr(self.channel.type, "cls", list)(letters)
