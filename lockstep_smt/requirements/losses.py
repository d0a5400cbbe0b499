"""Which writes to a channel can make it lose another."""

from collections.abc import Iterator
from typing import Any

from lockstep_smt.confluence.commutation import changes_nothing
from lockstep_smt.model import types
from lockstep_smt.model.graph import OPAQUE, Channel, Write
from lockstep_smt.model.templates import Echo, Hole
from lockstep_smt.replay.violations import keeps_both


def _template(channel: Channel, write: Write) -> Any:
    if not write.opaque:
        return write.value
    return Hole(channel.written) if write.shape is OPAQUE or isinstance(write.shape, Echo) else write.shape


class Losses:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._lossless: dict[str, bool] = {}

    def can_lose(self, earlier: Write | None, later: Write) -> bool:
        channel, reducer = self._channel, self._channel.reducer
        if channel.function is not None and not later.overwrite and not (earlier and earlier.overwrite):
            return not self._is_lossless(later) and not self._keys_apart(earlier, later)
        if earlier is None or changes_nothing(channel, earlier):
            return False
        if later.overwrite or reducer == "last":
            same = not (earlier.opaque or later.opaque) and earlier.value == later.value
            return not same and not isinstance(later.shape, Echo)
        if earlier.overwrite:
            return True
        if reducer == "add_messages":
            messages = _template(channel, later)
            return later.shape != Echo() and (
                not isinstance(messages, list)
                or any(isinstance(m, Hole) or (isinstance(m, dict) and "id" in m) for m in messages)
            )
        if reducer in ("append", "concat", "union", "sum") or changes_nothing(channel, later):
            return False
        return earlier.opaque or later.opaque or not keeps_both(channel, earlier.value, later.value)

    def _claim(self, *templates: Any) -> Any:
        from lockstep_smt.laws.claims import law_claim

        channel = self._channel
        assert channel.function is not None
        claim = law_claim("lossless", channel.function, channel.held, channel.written)
        return claim and type(claim)(f"Can the reducer of `{channel.name}` drop anything?", templates, claim.sides)

    def _proved(self, *templates: Any) -> bool:
        from lockstep_smt.laws import proving

        if (key := repr(templates)) not in self._lossless:
            claim = self._claim(*templates) or self._adds()
            self._lossless[key] = proving.prove(claim) is None
        return self._lossless[key]

    def _adds(self) -> Any:
        """A reducer that holds no container loses nothing if it is plain addition."""
        import operator

        from lockstep_smt.laws.claims import Claim

        channel = self._channel
        holes = (Hole(channel.held), Hole(channel.written))
        question = f"Can the reducer of `{channel.name}` do anything but add?"
        return Claim(question, holes, lambda call, s, a: (call(channel.function, s, a), call(operator.add, s, a)))

    def _is_lossless(self, write: Write) -> bool:
        return self._proved(Hole(self._channel.held), _template(self._channel, write))

    def _keys_apart(self, earlier: Write | None, later: Write) -> bool:
        """A plain dict merge loses a write only to another with one of its keys."""
        from lockstep_smt.laws import proving
        from lockstep_smt.laws.claims import Claim
        from lockstep_smt.model.templates import echoed

        channel = self._channel
        if not isinstance(channel.held, types.DictOf):
            return False
        if "merges" not in self._lossless:
            question = f"Can the reducer of `{channel.name}` do anything but merge dicts?"
            holes = (Hole(channel.held), Hole(channel.written))
            claim = Claim(question, holes, lambda call, s, a: (call(channel.function, s, a), call(echoed, s, a)))
            self._lossless["merges"] = proving.prove(claim) is None
        if not self._lossless["merges"] or earlier is None:
            return self._lossless["merges"]
        one, other = _template(channel, earlier), _template(channel, later)
        if not (isinstance(one, dict) and isinstance(other, dict)):
            return False
        return all(
            key not in other or (not (earlier.opaque or later.opaque) and value == other[key])
            for key, value in one.items()
        )

    def telling_values(self) -> Iterator[tuple[Any, Any]]:
        """Two writes of which a custom reducer drops something."""
        from lockstep_smt.laws import refuting
        from lockstep_smt.laws.claims import Claim
        from lockstep_smt.laws.clues import clues_in
        from lockstep_smt.laws.sampling import Sampler

        channel = self._channel
        if channel.function is not None and channel.initial is not OPAQUE:
            holes = (Hole(channel.written),) * 2
            claim = Claim("", holes, lambda _, a, b: (keeps_both(channel, a, b), True))
            if trial := refuting.first_witness(
                claim, refuting.samples(claim, Sampler(clues_in(channel.function)), 600)
            ):
                yield trial.values[0], trial.values[1]
