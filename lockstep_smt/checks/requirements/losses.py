"""Which writes to a channel can make it lose another, and values that show it."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lockstep_smt.algebra.commutation import changes_nothing
from lockstep_smt.algebra.custom import Commutation
from lockstep_smt.algebra.laws import proving, refuting
from lockstep_smt.algebra.laws.claims import Claim, law_claim
from lockstep_smt.algebra.laws.clues import clues_in
from lockstep_smt.algebra.laws.sampling import Sampler
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.messages import is_removal
from lockstep_smt.model.templates import Hole, WriteBack, added_by, holes_in, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE, sample
from lockstep_smt.replay.violations import extends, keeps_both

# The value of the nth opaque write to the channel in a run.
Values = Callable[[int], Any]

_MOST_TURNS = 8


def _agree(one: Any, other: Any) -> bool:
    """Two dict templates give no key different values."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return False
    return all(key not in other or (not any(holes_in(value)) and value == other[key]) for key, value in one.items())


def _by_id(messages: Any) -> dict[Any, Any] | None:
    """The messages that have ids, or None if one may have any id or remove others."""
    if not isinstance(messages, list):
        return None
    found: dict[Any, Any] = {}
    for message in messages:
        if isinstance(message, dict) and "id" in message:
            if any(holes_in(message["id"])) or is_removal(message) or message["id"] in found:
                return None
            found[message["id"]] = message
        elif not isinstance(message, str | tuple | dict) and message != Hole(types.STR):
            return None
    return found


class Losses:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._proofs: dict[str, bool] = {}

    def loses_itself(self, write: Write) -> bool:
        """Whether merging it can drop some of it, or something that the channel started with."""
        channel = self._channel
        if write.overwrite:
            return False
        if channel.function is not None:
            return not self._is_lossless(write) and not self._merges()
        if channel.builtin.selects:
            if channel.takes_input or channel.initial is OPAQUE:
                return True
            return channel.initial is not EMPTY and (write.opaque or not keeps_both(channel, write.value, write.value))
        return channel.builtin.by_id and write.shape != WriteBack() and _by_id(added_by(channel, write)) is None

    def can_lose(self, earlier: Write, later: Write, same_step: bool) -> bool:
        """In the `same_step` the later write was made without seeing the earlier, so a write-back does not carry it."""
        channel = self._channel
        if later.overwrite or channel.is_plain:
            if same_step and (earlier.overwrite or (channel.is_plain and channel.guarded)):
                return True
            if changes_nothing(channel, earlier) and not earlier.overwrite:
                return False
            if isinstance(later.shape, WriteBack) and not same_step:
                return not extends(channel, later.shape) and not self._apart(earlier, later)
            # An Overwrite that repeats one write still drops a second like it, unless two are the same as one.
            adds_up = not earlier.overwrite and (channel.function is not None or channel.builtin.adds_up)
            return adds_up or earlier.opaque or later.opaque or bool(earlier.value != later.value)
        if channel.function is not None:
            return not self._is_lossless(later) and not (self._merges() and self._apart(earlier, later, same_step))
        if channel.builtin.lossless or changes_nothing(channel, later) or changes_nothing(channel, earlier):
            return False
        if channel.builtin.selects:
            return earlier.opaque or later.opaque or bool(earlier.value != later.value)
        if channel.builtin.by_key and not (earlier.opaque or later.opaque):
            return not keeps_both(channel, earlier.value, later.value)
        return not self._apart(earlier, later, same_step)

    def _apart(self, earlier: Write, later: Write, same_step: bool = False) -> bool:
        """The later write changes none of the keys, or message ids, of the earlier."""
        channel = self._channel
        if isinstance(later.shape, WriteBack) and same_step:
            return False
        if later.shape == WriteBack() or earlier.shape == WriteBack():
            return True
        one, other = added_by(channel, earlier), added_by(channel, later)
        if channel.builtin.by_id:
            return _by_id(other) == {} or _agree(_by_id(one), _by_id(other))
        return _agree(one, other)

    def _proved(self, claim: Claim) -> bool:
        if (key := repr((claim.question, claim.templates))) not in self._proofs:
            self._proofs[key] = proving.prove(claim) is None
        return self._proofs[key]

    def _is(self, verb: str, reference: Callable[[Any, Any], Any]) -> bool:
        channel, function = self._channel, self._channel.function
        assert function is not None
        question = f"Can the reducer of `{channel.name}` do anything but {verb}?"
        holes = (Hole(channel.held), Hole(channel.written))
        return self._proved(Claim(question, holes, lambda call, s, a: (call(function, s, a), call(reference, s, a))))

    def _merges(self) -> bool:
        return isinstance(self._channel.held, types.DictOf) and self._is("merge dicts", written_back)

    def _is_lossless(self, write: Write) -> bool:
        channel = self._channel
        assert channel.function is not None
        if (law := law_claim("lossless", channel.function, channel.held, channel.written)) is None:
            # A reducer that holds no container loses nothing if it is plain addition.
            return self._is("add", operator.add)
        update = Hole(channel.written) if isinstance(write.shape, WriteBack) else added_by(channel, write)
        question = f"Can the reducer of `{channel.name}` drop anything?"
        if not self._proved(Claim(question, (Hole(channel.held), update), law.sides)):
            return False
        # That proof is about held values of the declared type, so the reducer must return no others.
        return Commutation(channel, {0: Write(channel.name, shape=update)}, False).stays_in_its_type

    def telling_values(self, writes: Sequence[Write]) -> Iterator[Values]:
        """Values for the wholly opaque writes, in case made-up ones lose nothing."""
        channel = self._channel
        templates = [added_by(channel, write) for write in writes]
        yield lambda n: sample(channel.written, 1000 + n, f"value {n}")
        yield lambda n: sample(channel.written, -1001 - n, f"value {n}")
        if channel.builtin.by_id:
            ids = dict.fromkeys(["1", *(id_ for template in templates for id_ in _by_id(template) or ())])
            yield lambda n: [{"role": "ai", "content": f"value {n}", "id": id_} for id_ in ids]
        if isinstance(written := channel.written, types.DictOf):
            keys = [key for template in templates if isinstance(template, dict) for key in template]
            yield lambda n: dict.fromkeys(keys, sample(written.value, 1000 + n, f"value {n}"))
        if channel.function is not None and channel.initial is not OPAQUE:
            claim = Claim("", (Hole(channel.written),) * 2, lambda _, a, b: (keeps_both(channel, a, b), True))
            samples = refuting.samples(claim, Sampler(clues_in(channel.function)), 600)
            if trial := refuting.first_witness(claim, samples):
                yield from (_switching(trial.values[0], trial.values[1], turn) for turn in range(_MOST_TURNS))


def _switching(first: Any, second: Any, turn: int) -> Values:
    return lambda n: first if n <= turn else second
