"""Work out, as data, which steps and channels explain why two runs differ."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model.graph import Channel
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.replay.folds import ReducerFailed, fold

State = Mapping[str, Any]


@dataclass(frozen=True)
class Row:
    """The step of each run at one position, counted from 0, and the chosen channels after it."""

    position: int
    steps: tuple[Step | None, Step | None]
    states: tuple[State, State]


class Comparison:
    def __init__(self, counterexample: Counterexample) -> None:
        self.counterexample = counterexample
        self.runs = left, right = counterexample.runs
        self.length = max(len(left.steps), len(right.steps))
        self._steps = [{(step.agent, step.iteration): step for step in run.steps} for run in self.runs]
        pairs = enumerate(itertools.zip_longest(left.steps, right.steps))
        self.parting = next((position for position, (one, two) in pairs if one != two), None)
        self.differing = counterexample.differing_channels()

    def steps_at(self, position: int) -> tuple[Step | None, Step | None]:
        one, two = (run.steps[position] if position < len(run.steps) else None for run in self.runs)
        return one, two

    def twin(self, side: int, step: Step) -> Step | None:
        """The same agent's step in the other run."""
        return self._steps[1 - side].get((step.agent, step.iteration))

    def routers_that_differ(self) -> list[str]:
        left, right = (run.routes for run in self.runs)
        return [router for router in {**left, **right} if left.get(router) != right.get(router)]

    def start(self, channel: str) -> Any:
        return self.counterexample.inputs.get(channel, self.counterexample.graph.channels[channel].initial)

    def channels(self, racing: Sequence[str], limit: int) -> list[str]:
        """Where the race starts, then where it shows at the end, then what carries it there."""
        carriers = (
            channel
            for step in self.runs[0].steps
            if (twin := self.twin(0, step)) is not None
            for channel, value in step.writes.items()
            if twin.writes.get(channel, EMPTY) != value
        )
        ranked = dict.fromkeys(
            itertools.chain(racing[: limit - 1], self.differing[:1], racing, self.differing, carriers)
        )
        return list(ranked)[:limit]

    def positions(self, channels: Sequence[str], limit: int, *, everything: bool = False) -> list[int]:
        """The steps most worth showing: where the runs part, what that changes, then other writes to the channels."""
        parting = self.parting or 0
        shown = set(channels)

        def rank(position: int) -> int:
            steps = self.steps_at(position)
            if position in (parting, parting + 1) and steps[0] != steps[1]:
                return 0
            ranks = [5]
            for side, step in enumerate(steps):
                if step is None:
                    continue
                twin, writes = self.twin(side, step), not shown.isdisjoint(step.writes)
                if twin is None:
                    ranks.append(2 if writes else 5)
                elif twin.route != step.route:
                    ranks.append(1)
                elif writes and (twin.writes != step.writes or steps[0] != steps[1]):
                    ranks.append(2)
                elif writes:
                    ranks.append(4)
            return min(ranks)

        ranked = sorted((rank(position), abs(position - parting), position) for position in range(self.length))
        wanted = [(order, position) for order, _, position in ranked if everything or order < 5]
        if len(wanted) > limit and not everything:
            # A few out of many bystanders would explain nothing.
            wanted = [(order, position) for order, position in wanted if order < 4]
        return sorted(position for _, position in wanted[:limit])

    def rows(self, positions: Sequence[int], channels: Sequence[str]) -> list[Row]:
        left, right = (self._states(run, positions, channels) for run in self.runs)
        return [
            Row(position, self.steps_at(position), (one, two))
            for position, one, two in zip(positions, left, right, strict=True)
        ]

    def _states(self, run: Run, positions: Sequence[int], channels: Sequence[str]) -> Iterator[State]:
        declared = self.counterexample.graph.channels
        state = {channel: self.start(channel) for channel in channels}
        done = 0
        for position in positions:
            updates: dict[str, list[Any]] = {}
            for step in run.steps[done : position + 1]:
                for channel in step.writes.keys() & state.keys():
                    updates.setdefault(channel, []).append(step.writes[channel])
            state = state | {name: _folded(declared[name], state[name], values) for name, values in updates.items()}
            done = position + 1
            yield state


def _folded(channel: Channel, held: Any, updates: Sequence[Any]) -> Any:
    """OPAQUE if the reducer stayed in the process that loaded the graph, and so cannot be called."""
    try:
        return OPAQUE if held is OPAQUE and channel.function else fold(channel, held, updates)
    except ReducerFailed:
        return OPAQUE
