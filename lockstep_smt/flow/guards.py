"""Conditions on the routes taken that say when an agent runs."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

ALWAYS, NEVER = 0, 1
_WIDEST_FLATTENED = 64


@dataclass(frozen=True, slots=True)
class Option:
    """The router runs, which `parent` says, and takes route number `route` of its `routes`."""

    parent: int
    router: int
    route: int
    routes: int


class Guards:
    """A table of conditions. A guard is an Option or a set of alternatives, and refers only to earlier guards."""

    def __init__(self) -> None:
        self.table: list[Option | frozenset[int]] = [frozenset(), frozenset()]
        self._ids: dict[Hashable, int] = {}
        self._apart: set[tuple[int, int]] = set()

    def options(self, parent: int, router: int, routes: int) -> list[int]:
        """One guard for each route. They get consecutive numbers, which `together` relies on."""
        if routes == 1 or parent == NEVER:
            return [parent] * routes
        self.table += [Option(parent, router, route, routes) for route in range(routes)]
        return list(range(len(self.table) - routes, len(self.table)))

    def any_of(self, guards: Iterable[int]) -> int:
        members = set(guards) - {NEVER}
        if ALWAYS not in members and len(members) > 1:
            members = self._simplified(members)
        if ALWAYS in members:
            return ALWAYS
        if len(members) < 2:
            return next(iter(members), NEVER)
        key = frozenset(members)
        if key not in self._ids:
            self._ids[key] = len(self.table)
            self.table.append(key)
        return self._ids[key]

    def _simplified(self, members: set[int]) -> set[int]:
        """Replace all the routes of one router by the router's own guard."""
        pending, kept = list(members), set()
        present: Counter[int] = Counter()
        while pending:
            guard = pending.pop()
            entry = self.table[guard]
            if isinstance(entry, frozenset) and 0 < len(entry) <= _WIDEST_FLATTENED:
                pending += entry
            elif guard not in kept:
                kept.add(guard)
                if isinstance(entry, Option):
                    present[entry.router] += 1
                    if present[entry.router] == entry.routes:
                        pending.append(entry.parent)
        return {g for g in kept if not (isinstance(entry := self.table[g], Option) and entry.parent in kept)}

    def together(self, first: int, second: int) -> dict[int, int] | None:
        """Route choices under which both guards hold, or None if there are none.

        Two pebbles walk back to ALWAYS and the later one moves, so both stand on options of one router at the same
        time if both their paths use it. That makes the search exact and at most quadratic.
        """
        start = (max(first, second), min(first, second))
        came_from: dict[tuple[int, int], tuple[int, int] | None] = {start: None}
        stack = [start]
        while stack:
            pair = stack.pop()
            late, early = pair
            if late == ALWAYS:
                return self._choices_along(pair, came_from)
            entry, other = self.table[late], self.table[early]
            rivals = isinstance(entry, Option) and isinstance(other, Option) and entry.router == other.router
            if pair in self._apart or (rivals and late != early):
                continue
            for step in [entry.parent] if isinstance(entry, Option) else sorted(entry, reverse=True):
                moved = (step, step) if late == early else (max(step, early), min(step, early))
                if moved not in came_from:
                    came_from[moved] = pair
                    stack.append(moved)
        self._apart.update(came_from)
        return None

    def _choices_along(
        self, pair: tuple[int, int] | None, came_from: Mapping[tuple[int, int], tuple[int, int] | None]
    ) -> dict[int, int]:
        choices = {}
        while pair is not None:
            if isinstance(entry := self.table[pair[0]], Option):
                choices[entry.router] = entry.route
            pair = came_from[pair]
        return choices
