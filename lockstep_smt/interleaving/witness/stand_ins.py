"""Stand-ins for a graph's unknown functions, to run candidate counterexamples with."""

import math
import random
from collections.abc import Mapping, Sequence
from typing import Any

from lockstep_smt.algebra.commutation import message_ids
from lockstep_smt.algebra.stateful_theories import rounds
from lockstep_smt.algebra.theories import START
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.model.graph import Agent
from lockstep_smt.model.values import OPAQUE, sample

_DRAWS_PER_SCALE = 8
_FACTORS = (1, 1, 1, -1, 0.1, 2**52)


class Script:
    """Routes are fixed by event. An opaque write is a function of the reads: new reads give the next value.

    `values` has the values of some writes, by channel and event; the others are invented, each different.
    No one choice of floats makes every sum round, so each `draw` invents others.
    """

    def __init__(
        self,
        events: Events,
        routes: Mapping[int, int],
        values: Mapping[tuple[str, int], Sequence[Any]] | None = None,
        draw: int = 0,
    ) -> None:
        self._events, self._routes, self._values, self._draw = events, routes, values or {}, draw
        self._random = random.Random(draw) if draw else None
        self._scales: dict[str, list[float]] = {}
        self.drew_floats = False
        self._answers: dict[int, list[tuple[Mapping[str, Any], dict[str, Any]]]] = {}
        self._invented: dict[str, int] = {}
        self.inputs: dict[str, Any] = {}
        self.usual_reads: Mapping[int, Mapping[str, Any]] = {}

    def with_invented_values(self) -> "Script":
        return Script(self._events, self._routes)

    def with_values(self, values: Mapping[tuple[str, int], Sequence[Any]]) -> "Script":
        return Script(self._events, self._routes, {**self._values, **values})

    def active(self) -> list[bool]:
        """Whether each guard holds on this script's routes."""
        return self._events.holding(self._routes)

    def redrawn(self) -> "Script":
        return Script(self._events, self._routes, self._values, self._draw + 1)

    def input(self, channel: str) -> Any:
        if channel not in self.inputs:
            self.inputs[channel] = self._value(channel, START, 0, "input")
        return self.inputs[channel]

    def _value(self, channel: str, event: int, variant: int, label: str) -> Any:
        if rounds(self._events.graph.channels[channel]):
            self.drew_floats = True
            if self._random is not None:
                return self._summand(channel, self._random)
        if given := self._values.get((channel, event)):
            return given[min(variant, len(given) - 1)]
        number = self._invented[channel] = self._invented.get(channel, 0) + 1
        events, label = self._events, f"{label} ({variant + 1})" if variant else label
        value = sample(events.graph.channels[channel].written, number, label)
        if events.graph.channels[channel].builtin.by_id:
            # Editing each known message as well makes the write clash with every literal one.
            writes = (events.write(writer, channel) for writer in events.writers[channel])
            value += [{"id": known, "content": label} for known in message_ids(events.graph.channels[channel], writes)]
        return value

    def _summand(self, channel: str, chance: random.Random) -> float:
        """A short decimal. Later draws try each literal's negative, and sizes at which adding it rounds."""
        if channel not in self._scales:
            events = self._events
            values = [events.graph.channels[channel].initial]
            values += [events.write(writer, channel).value for writer in events.writers[channel]]
            self._scales[channel] = [1.0, *dict.fromkeys(value for value in values if value is not OPAQUE and value)]
        scales = self._scales[channel]
        scale = scales[self._draw // _DRAWS_PER_SCALE % len(scales)]
        if scale != 1 and chance.random() < 0.3:
            return -chance.choice(scales)
        if self._draw >= _DRAWS_PER_SCALE:
            scale *= chance.choice(_FACTORS)
        digits = 2 if self._draw % 2 else 16
        summand = float(f"{scale * chance.uniform(0.1, 4):.{digits}g}")
        return summand if math.isfinite(summand) else 1.0

    def act(self, agent: Agent, iteration: int, reads: Mapping[str, Any]) -> tuple[Mapping[str, Any], str | None]:
        event = self._events.event(agent.name, iteration)
        answers = self._answers.setdefault(event, [])
        writes = next((writes for seen, writes in answers if seen == reads), None)
        if writes is None:
            label = f"from {agent.name}" + (f" #{iteration}" if iteration > 1 else "")
            writes = {w.channel: self._value(w.channel, event, len(answers), label) for w in agent.writes if w.opaque}
            answers.append((reads, writes))
        return writes, self._route(agent, event, reads) if agent.routes else None

    def _route(self, agent: Agent, event: int, reads: Mapping[str, Any]) -> str:
        """The planned route. A router in `usual_reads` turns away from it on any other reads."""
        chosen = self._events.route(event, self._routes)
        if self.usual_reads.get(event, reads) != reads:
            chosen = (chosen + 1) % len(agent.routes)
        return list(agent.routes)[chosen]
