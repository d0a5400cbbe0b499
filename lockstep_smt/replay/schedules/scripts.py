"""Any schedule as its departures from one plain schedule, which is how it is shrunk, stored and replayed."""

from collections import Counter
from collections.abc import Sequence

from lockstep_smt.model.exploration import Merge, Script, Switch
from lockstep_smt.replay.schedules.strategies import LONGEST_TURN, Point, Schedule


class Recorder:
    """Follows a script or a schedule, and notes where that departs from the plain schedule.

    There each strand runs until it sleeps or waits, and writes merge in LangGraph's own order. A choice is counted
    by its strand, so that dropping one switch leaves most others where they were.
    """

    def __init__(self, leader: Script | Schedule) -> None:
        script = leader if isinstance(leader, Script) else Script()
        self._chooser = None if isinstance(leader, Script) else leader.begin()
        self._switches = {(each.strand, each.number): each.to for each in script.switches}
        self._merges = {(each.names, each.number): each.order for each in script.merges}
        self._counts: Counter[int | tuple[str, ...]] = Counter()
        self._last = self._turn = 0
        self._switched: list[Switch] = []
        self._merged: list[Merge] = []
        self.has_choices = False

    def begin(self) -> "Recorder":
        return self

    @property
    def script(self) -> Script:
        return Script(tuple(self._switched), tuple(self._merged))

    def pick(self, ready: Sequence[int], point: Point | None) -> int:
        strand = point.strand if point else self._last
        self._counts[strand] += 1
        plain = self._plain(ready, point)
        wanted = (
            self._chooser.pick(ready, point) if self._chooser else self._switches.get((strand, self._counts[strand]))
        )
        choice = wanted if wanted is not None and wanted in ready else plain
        if choice != plain:
            self._switched.append(Switch(strand, self._counts[strand], choice))
        self._turn = self._turn + 1 if choice == strand else 0
        self._last, self.has_choices = choice, True
        return choice

    def _plain(self, ready: Sequence[int], point: Point | None) -> int:
        if point is None:
            return ready[0]
        if point.line and point.strand in ready and self._turn < LONGEST_TURN:
            return point.strand
        return next((strand for strand in ready if strand > point.strand), ready[0])

    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        key, plain = tuple(names), tuple(range(len(names)))
        self._counts[key] += 1
        order = tuple(
            self._chooser.merge_order(names) if self._chooser else self._merges.get((key, self._counts[key]), plain)
        )
        if order != plain:
            self._merged.append(Merge(key, self._counts[key], order))
        self.has_choices |= len(names) > 1
        return order
