"""Theories for reducers with no closed form, and the choice of a theory for a channel."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

from lockstep_smt.algebra.commutation import clashes, has_closed_form
from lockstep_smt.algebra.theories import START, Extreme, IntegerSum, Keyed, Register, Theory, View, Word
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.values import Marker, to_source
from lockstep_smt.replay.folds import fold
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

_MOST_TABULATED_WRITES = 6


class Tabulated(Register):
    """Exact for a few literal writes: the real reducer is run on each state that they can lead to."""

    def __init__(self, channel: Channel, writes: Mapping[int, Write]) -> None:
        super().__init__(channel)
        self._writes = writes

    def differ(self, first: View, second: View) -> Term:
        return ~t.equal(self._outcome(first), self._outcome(second))

    def _outcome(self, view: View) -> Term:
        seen = {entry.event: entry.seen for entry in view.entries if entry.event != START}
        known: dict[tuple[frozenset[int], str], Term] = {}

        def finish(left: frozenset[int], state: Any) -> Term:
            key = (left, to_source(state))
            if key not in known:
                term = self.codes.code(state)
                for event in sorted(left):
                    rest = left - {event}
                    is_next = seen[event] & t.all_of(t.implies(seen[o], view.before(event, o)) for o in sorted(rest))
                    if is_next is not t.FALSE:
                        after = fold(self.channel, state, [self._writes[event].value])
                        term = t.ite(is_next, finish(rest, after), term)
                known[key] = term
            return known[key]

        return finish(frozenset(seen), self.channel.initial)


class Uninterpreted(Register):
    """Necessary for a difference: a write is seen in one run only, changes value, or passes one it clashes with."""

    exact = False

    def __init__(self, channel: Channel, clashing: Callable[[], Mapping[int, int]]) -> None:
        super().__init__(channel)
        self._clashing = clashing
        self._masks: Mapping[int, int] | None = None

    def _clash(self, first: int, second: int) -> bool:
        if self._masks is None:
            self._masks = self._clashing()
        return bool(self._masks[first] >> second & 1)

    def differ(self, first: View, second: View) -> Term:
        causes = []
        for one, other in zip(first.entries, second.entries, strict=True):
            causes += [~t.equal(one.seen, other.seen), one.seen & ~t.equal(one.item(t.ZERO), other.item(t.ZERO))]
        for one, other in itertools.combinations(first.entries, 2):
            flipped = ~t.equal(first.before(one.event, other.event), second.before(one.event, other.event))
            if flipped is not t.FALSE and self._clash(one.event, other.event):
                causes.append(one.seen & other.seen & flipped)
        return t.any_of(causes)


def theory_for(channel: Channel, writes: Mapping[int, Write], from_start: bool) -> Theory:
    """`writes` has every write to the channel, by event. Unless `from_start`, the channel begins in any state."""
    if not has_closed_form(channel, writes.values()):
        from lockstep_smt.algebra.custom import Commutation

        if len(writes) <= _MOST_TABULATED_WRITES and Commutation(channel, writes, from_start).can_be_run():
            return Tabulated(channel, writes)
        return Uninterpreted(channel, lambda: clashes(channel, writes, from_start))
    if channel.builtin.theory == "extreme":
        values = [channel.initial, *(write.value for write in writes.values())]
        return Extreme(channel, (value for value in values if not isinstance(value, Marker)))
    return _CLOSED_FORMS[channel.builtin.theory](channel)


_CLOSED_FORMS: dict[str | None, Callable[[Channel], Theory]] = {
    "register": Register,
    "sum": IntegerSum,
    "keyed": Keyed,
    "word": Word,
}
