"""Which task ran which of the user's lines, in order."""

import linecache
from collections.abc import Sequence
from types import FrameType
from typing import Any

from lockstep_smt.model.exploration import Event
from lockstep_smt.replay.schedules.observer import TASKS, Observer

_MOST_EVENTS = 20_000


def _name_of(task: Any) -> str:
    """Tasks that were sent are told apart by their place."""
    places = [str(part + 1) for part in task.path[1:2] if isinstance(part, int)]
    return "#".join([task.name, *places])


class Timeline(Observer):
    def __init__(self) -> None:
        self._seen: list[tuple[str, int, str, int]] = []
        self._merges: dict[int, list[str]] = {}

    def executing(self, frame: FrameType, strand: int) -> None:
        if len(self._seen) < _MOST_EVENTS:
            who = " > ".join(map(_name_of, TASKS.get())) or "a reducer"
            self._seen.append((who, strand, frame.f_code.co_filename, frame.f_lineno))

    def merging(self, tasks: Sequence[Any]) -> None:
        if len(tasks) > 1:
            self._merges.setdefault(len(self._seen), []).append(", ".join(map(_name_of, tasks)))

    def events(self) -> tuple[Event, ...]:
        strands: dict[str, set[int]] = {}
        for who, strand, _, _ in self._seen:
            strands.setdefault(who, set()).add(strand)
        ranks = {(who, strand): n for who, own in strands.items() for n, strand in enumerate(sorted(own))}
        events = []
        for place in range(len(self._seen) + 1):
            events += [Event("LangGraph", f"merges the writes of {order}") for order in self._merges.get(place, ())]
            for who, strand, file, line in self._seen[place : place + 1]:
                name = f"{who} [{ranks[who, strand]}]" if ranks[who, strand] else who
                events.append(Event(name, linecache.getline(file, line).strip(), file, line))
        return tuple(events)
