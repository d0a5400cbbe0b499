"""Count the linear extensions of a partial order, given as masks of ancestors and descendants."""

import math

from lockstep_smt.flow import dag

MOST_DOWNSETS = 100_000


def connected(members: int, related: dict[int, int]) -> list[int]:
    """The members, split into the components of a symmetric relation."""
    parts = []
    while members:
        part, frontier = 0, members & -members
        while frontier:
            part |= frontier
            reached = 0
            for position in dag.bits(frontier):
                reached |= related[position]
            frontier = reached & members & ~part
        parts.append(part)
        members &= ~part
    return parts


def linear_extensions(members: int, above: dict[int, int], below: dict[int, int]) -> tuple[int, int]:
    """Lower and upper bounds, which are equal unless a part that is neither parallel nor in series is too large."""
    comparable = {position: above[position] | below[position] for position in above}
    unordered = {position: ~mask for position, mask in comparable.items()}
    low = high = 1
    pending = [members]
    while pending:
        part = pending.pop()
        if part.bit_count() < 2:
            continue
        if len(parallel := connected(part, comparable)) > 1:
            ways = math.factorial(part.bit_count()) // math.prod(math.factorial(p.bit_count()) for p in parallel)
            low, high, pending = low * ways, high * ways, pending + parallel
        elif len(series := connected(part, unordered)) > 1:
            pending += series
        else:
            least, most = _by_downsets(part, above)
            low, high = low * least, high * most
    return low, high


def _by_downsets(part: int, above: dict[int, int]) -> tuple[int, int]:
    """Each way to reach a downset extends to at least one whole order, so stopping early gives a lower bound."""
    positions = list(dag.bits(part))
    level, visited = {0: 1}, 0
    for done in range(len(positions)):
        if (visited := visited + len(level)) > MOST_DOWNSETS:
            return sum(level.values()), sum(level.values()) * math.factorial(len(positions) - done)
        following: dict[int, int] = {}
        for downset, ways in level.items():
            for position in positions:
                if not downset >> position & 1 and not above[position] & part & ~downset:
                    following[downset | 1 << position] = following.get(downset | 1 << position, 0) + ways
        level = following
    return level[part], level[part]
