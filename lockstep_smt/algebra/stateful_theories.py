"""Theories for the built-in reducers whose step depends on what the channel holds: float sums, and messages by id."""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.algebra.commutation import clashes, message_ids, removes_messages
from lockstep_smt.algebra.general_theories import Uninterpreted, theory_for
from lockstep_smt.algebra.theories import ABSENT, LENGTH, START, Codebook, Entry, Item, Theory, View, latest
from lockstep_smt.flow import dag
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.messages import has_id
from lockstep_smt.model.values import OPAQUE, freeze
from lockstep_smt.replay.folds import fold
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term

_MOST_PARTIAL_SUMS = 5_000
_MOST_SUMMANDS = 100
_KEPT = t.integer(-2)


def rounds(channel: Channel) -> bool:
    return channel.builtin.sums and channel.type == types.FLOAT


def theory_of(channel: Channel, writes: Mapping[int, Write], from_start: bool) -> Theory:
    """`writes` has every write to the channel, by event. Unless `from_start`, the channel begins in any state."""
    if rounds(channel):
        return RoundedSum(channel, writes, from_start)
    only_edits = channel.builtin.by_id and not removes_messages(channel, writes.values())
    if only_edits and (ids := message_ids(channel, writes.values())):
        return Messages(channel, ids)
    return theory_for(channel, writes, from_start)


class RoundedSum(Uninterpreted):
    """Tabulates the partial sums. Literals are really added; unknowns obey only `a + b == b + a` and `0 + a == a`.

    Where the table is too large, any two writes that clash count as a possible difference.
    """

    def __init__(self, channel: Channel, writes: Mapping[int, Write], from_start: bool) -> None:
        super().__init__(channel, lambda: clashes(channel, writes, from_start))
        values = {START: channel.initial if from_start else OPAQUE} | {e: write.value for e, write in writes.items()}
        self._summands: dict[int, Hashable] = {e: f"#{e}" if v is OPAQUE else v for e, v in values.items()}

    def differ(self, first: View, second: View) -> Term:
        if (ours := self._sums(first)) is None or (theirs := self._sums(second)) is None:
            return super().differ(first, second)
        pairs = zip(first.entries, second.entries, strict=True)
        changed = t.any_of(one.seen & ~t.equal(one.item(t.ZERO), other.item(t.ZERO)) for one, other in pairs)
        return changed | t.any_of(reached & ~theirs.get(total, t.FALSE) for total, reached in ours.items())

    def _sums(self, view: View) -> dict[Hashable, Term] | None:
        """The condition for each total. An entry that is not seen still takes its turn, which keeps the table small."""
        entries = [entry for entry in view.entries if entry.seen is not t.FALSE and self._summands[entry.event] != 0]
        if len(entries) > _MOST_SUMMANDS:
            return None
        layer: dict[int, dict[Hashable, Term]] = {(1 << len(entries)) - 1: {0.0: t.TRUE}}
        size = 0
        for _ in entries:
            ways: dict[int, dict[Hashable, list[Term]]] = {}
            for left, totals in layer.items():
                for place in dag.bits(left):
                    entry, rest = entries[place], left & ~(1 << place)
                    is_next = t.all_of(view.before(entry.event, entries[other].event) for other in dag.bits(rest))
                    for total, reached in () if is_next is t.FALSE else totals.items():
                        added = _added(total, self._summands[entry.event])
                        for result, condition in ((added, entry.seen), (total, ~entry.seen)):
                            if (way := t.all_of((reached, is_next, condition))) is not t.FALSE:
                                ways.setdefault(rest, {}).setdefault(result, []).append(way)
                                size += 1
                if size > _MOST_PARTIAL_SUMS:
                    return None
            layer = {left: {total: t.any_of(w) for total, w in totals.items()} for left, totals in ways.items()}
        return layer[0]


def _added(total: Hashable, summand: Hashable) -> Hashable:
    if isinstance(total, float) and isinstance(summand, float):
        return total + summand
    return summand if total == 0 else frozenset((total, summand))


@dataclass(frozen=True)
class Holds:
    """A pretended write to a Messages channel: it adds the id if that is missing, and edits nothing."""

    id: Any


class Messages(Theory):
    """A word of ids and of messages that have none, and a register for each id.

    An opaque write is one message without an id, then any edits of the `ids` that literals use. Other values show
    no more: where that message stands already reveals the write's place, and its content that the write changed.
    No write may remove a message.
    An item has its message `n` at key `2 * n`, and the number of that message's id at the next key.
    """

    def __init__(self, channel: Channel, ids: Sequence[Any]) -> None:
        super().__init__(channel)
        self._numbers = {id_: t.integer(number) for number, id_ in enumerate(ids)}
        self._plain = Codebook(getattr(channel.type, "item", types.ANY), "message")
        self._edits: dict[Hashable, tuple[int, Any]] = {}

    def literal(self, value: Any) -> Item:
        if isinstance(value, Holds):
            return _item([(_KEPT, self._numbers[value.id])])
        return _item([self._slot(message) for message in fold(self.channel, [], [value])])

    def _slot(self, message: Any) -> tuple[Term, Term]:
        if not has_id(message):
            return self._plain.code(message), ABSENT
        code, _ = self._edits.setdefault(freeze(message), (len(self._edits), message))
        return t.integer(code), self._numbers[message["id"]]

    def unknown(self, hint: str) -> Item:
        token = t.fresh(hint, "Int")
        slots = [(t.ite(t.less(token, t.ZERO), t.ZERO, token), ABSENT)]
        for number in self._numbers.values():
            edit = t.fresh(f"{hint}_edit", "Int")
            slots.append((t.ite(t.less(edit, t.ZERO), ABSENT, edit), number))
        return _item(slots)

    def differ(self, first: View, second: View) -> Term:
        index, key = t.fresh("index", "Int"), t.fresh("id", "Int")
        letters = (_letter_at(view, index) for view in (first, second))
        return ~t.equal(*letters) | ~t.equal(_content_of(first, key), _content_of(second, key))

    def decode(self, solver: Solver, item: Item) -> Any:
        token, *edits = solver.values([code for code, _ in _slots(item)])
        known = {(code, message["id"]): message for code, message in self._edits.values()}
        edited = ((code, id_) for code, id_ in zip(edits, self._numbers, strict=True) if code >= 0)
        return [self._plain.value(token), *(known.get(e, {"id": e[1], "content": f"edit{e[0]}"}) for e in edited)]


def _item(slots: Sequence[tuple[Term, Term]]) -> Item:
    parts = list(itertools.chain(*slots))
    return lambda key: t.integer(len(slots)) if key is LENGTH else parts[key.payload]


def _slots(item: Item) -> list[tuple[Term, Term]]:
    return [(item(t.integer(2 * n)), item(t.integer(2 * n + 1))) for n in range(item(LENGTH).payload)]


def _letter_at(view: View, index: Term) -> Term:
    """A message without an id is its code, and one with an id is a negative number for that id."""
    written = {
        entry.event: [(entry.seen & ~t.equal(code, ABSENT), code, number) for code, number in _slots(entry.item)]
        for entry in view.entries
    }
    users: dict[Term, list[tuple[int, Term]]] = {}
    for event, slots in written.items():
        for present, _, number in slots:
            users.setdefault(number, []).append((event, present))
    appended: dict[int, list[tuple[Term, Term]]] = {event: [] for event in written}
    for event, slots in written.items():
        for present, letter, number in slots:
            if number is not ABSENT:
                present &= ~t.any_of(p & view.before(other, event) for other, p in users[number] if other != event)
                letter = t.minus(_KEPT, number)
            appended[event].append((present, letter))
    lengths = {event: t.count(present for present, _ in letters) for event, letters in appended.items()}
    term = ABSENT
    for event, letters in appended.items():
        place = t.total(t.ite(view.before(other, event), lengths[other], t.ZERO) for other in lengths if other != event)
        for present, letter in letters:
            term = t.ite(present & t.equal(index, place), letter, term)
            place = t.plus(place, t.count([present]))
    return term


def _content_of(view: View, key: Term) -> Term:
    def register(entry: Entry) -> Entry:
        term = ABSENT
        for code, number in _slots(entry.item):
            term = term if number is ABSENT else t.ite(t.equal(key, number), code, term)
        return Entry(entry.event, entry.seen, lambda _: term)

    registers = View([register(entry) for entry in view.entries], view.before, view.clock)
    return latest(registers, key, lambda code: t.at_most(t.ZERO, code))
