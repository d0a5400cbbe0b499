"""Choose which ready agent runs next, when agents run one at a time."""

import random
from collections import Counter
from collections.abc import Sequence


class Following:
    """Keeps to a given schedule as far as the graph and its real routes allow."""

    def __init__(self, schedule: Sequence[str]) -> None:
        self._places: dict[str, list[int]] = {}
        for place, name in enumerate(schedule):
            self._places.setdefault(name, []).append(place)
        self._end, self._turns = len(schedule), Counter[str]()

    def _place(self, name: str) -> int:
        return next(iter(self._places.get(name, [])[self._turns[name] :]), self._end)

    def choose(self, ready: Sequence[str]) -> str:
        chosen = min(ready, key=self._place)
        self._turns[chosen] += 1
        return chosen


class _Branch:
    def __init__(self) -> None:
        self.children: dict[str, _Branch] = {}
        self.options: set[str] = set()
        self.exhausted = False


class Exploring:
    """Seeded random schedules, none of them twice. It keeps the tree of the choices made so far."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._path = [_Branch()]

    @property
    def exhausted(self) -> bool:
        return self._path[0].exhausted

    def choose(self, ready: Sequence[str]) -> str:
        branch = self._path[-1]
        branch.options.update(ready)
        untried = [name for name in ready if name not in branch.children or not branch.children[name].exhausted]
        chosen = self._random.choice(untried or ready)
        self._path.append(branch.children.setdefault(chosen, _Branch()))
        return chosen

    def end_run(self) -> None:
        for branch in reversed(self._path):
            children = branch.children
            branch.exhausted = len(children) == len(branch.options) and all(c.exhausted for c in children.values())
        del self._path[1:]
