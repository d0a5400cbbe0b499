"""Boolean guards, as binary decision diagrams: equal conditions are one number, so joins and fixed points are cheap.

A guard is a necessary condition. One that grows too large forgets variables, which only ever allows more.
"""

from collections.abc import Hashable

Guard = int
NEVER, ALWAYS = 0, 1
_LARGEST = 80
_LEAF = 1 << 60


class Guards:
    """`meanings` has what each variable stands for, and `supports` each guard's variables as a mask."""

    def __init__(self) -> None:
        self.meanings: list[Hashable] = []
        self.nodes: list[tuple[int, Guard, Guard]] = [(_LEAF, NEVER, NEVER), (_LEAF, ALWAYS, ALWAYS)]
        self.supports, self._sizes = [0, 0], [0, 0]
        self._numbers: dict[tuple[int, Guard, Guard], Guard] = {}
        self._variables: dict[Hashable, Guard] = {}
        # By operation and operands. The absorbing guard stands for "and" or for "or".
        self._results: dict[tuple[str | Guard, int, int], Guard] = {}

    def _node(self, variable: int, low: Guard, high: Guard) -> Guard:
        if low == high:
            return low
        if (found := self._numbers.get(node := (variable, low, high))) is None:
            found = self._numbers[node] = len(self.nodes)
            self.nodes.append(node)
            self.supports.append(self.supports[low] | self.supports[high] | 1 << variable)
            self._sizes.append(1 + self._sizes[low] + self._sizes[high])
        return found

    def variable(self, meaning: Hashable) -> Guard:
        if meaning not in self._variables:
            self._variables[meaning] = self._node(len(self.meanings), NEVER, ALWAYS)
            self.meanings.append(meaning)
        return self._variables[meaning]

    def negation(self, guard: Guard) -> Guard:
        """Only for a guard that is exact, such as a variable."""
        if guard <= ALWAYS:
            return ALWAYS - guard
        if (key := ("not", guard, 0)) not in self._results:
            variable, low, high = self.nodes[guard]
            self._results[key] = self._node(variable, self.negation(low), self.negation(high))
        return self._results[key]

    def _halves(self, guard: Guard, variable: int) -> tuple[Guard, Guard]:
        own, low, high = self.nodes[guard]
        return (low, high) if own == variable else (guard, guard)

    def _combined(self, absorbing: Guard, one: Guard, other: Guard) -> Guard:
        if one > other:
            one, other = other, one
        if one <= ALWAYS or one == other:
            return absorbing if one == absorbing else other
        if (found := self._results.get(key := (absorbing, one, other))) is None:
            (top, low, high), (other_top, other_low, other_high) = self.nodes[one], self.nodes[other]
            if top < other_top:
                other_low = other_high = other
            elif other_top < top:
                top, low, high = other_top, one, one
            found = self._results[key] = self._node(
                top, self._combined(absorbing, low, other_low), self._combined(absorbing, high, other_high)
            )
        return found

    def bounded(self, guard: Guard) -> Guard:
        while self._sizes[guard] > _LARGEST:
            guard = self._combined(ALWAYS, *self.nodes[guard][1:])
        return guard

    def both(self, one: Guard, other: Guard) -> Guard:
        if one == ALWAYS or other == ALWAYS:
            return one + other - ALWAYS
        return self.bounded(self._combined(NEVER, one, other))

    def either(self, one: Guard, other: Guard) -> Guard:
        return self.bounded(self._combined(ALWAYS, one, other))

    def exactly_both(self, one: Guard, other: Guard) -> Guard:
        return self._combined(NEVER, one, other)

    def exactly_either(self, one: Guard, other: Guard) -> Guard:
        return self._combined(ALWAYS, one, other)

    def size(self, guard: Guard) -> int:
        return self._sizes[guard]

    def meet(self, one: Guard, other: Guard) -> bool:
        return self._combined(NEVER, one, other) != NEVER

    def forgetting(self, guard: Guard, variables: int) -> Guard:
        if not (variables := variables & self.supports[guard]):
            return guard
        if (key := ("forget", guard, variables)) not in self._results:
            variable, low, high = self.nodes[guard]
            low, high = self.forgetting(low, variables), self.forgetting(high, variables)
            gone = variables >> variable & 1
            self._results[key] = self.either(low, high) if gone else self._node(variable, low, high)
        return self._results[key]

    def given(self, guard: Guard, known: Guard) -> Guard:
        """A guard that is equal to this one wherever `known` holds, and usually smaller."""
        if guard <= ALWAYS or known <= ALWAYS:
            return guard
        if (key := ("given", guard, known)) not in self._results:
            (variable, low, high), (first, *halves) = self.nodes[guard], self.nodes[known]
            known_low, known_high = self._halves(known, variable)
            if first < variable:
                result = self.given(guard, self._combined(ALWAYS, *halves))
            elif NEVER in (known_low, known_high):
                result = self.given(high, known_high) if known_low == NEVER else self.given(low, known_low)
            else:
                result = self._node(variable, self.given(low, known_low), self.given(high, known_high))
            self._results[key] = result
        return self._results[key]
