"""How many agents it takes to give every demand its share, bounded from below by weighting the demands."""

from collections.abc import Mapping

from lockstep_smt.flow import dag

_ROUNDS, _MOST_WORK = 200, 20_000_000
_WORK_PER_AGENT = 10_000
# Weights are whole multiples of 1 / _UNIT, so that rounding cannot raise the bound.
_UNIT = 1 << 20


def disjoint_total(demands: Mapping[int, int]) -> int:
    """`demands` says how many agents of each mask are needed. Those with disjoint masks add up."""
    total = used = 0
    for mask in sorted(demands, key=lambda mask: (-demands[mask], mask.bit_count())):
        if not mask & used:
            total, used = total + demands[mask], used | mask
    return total


def weighted_total(demands: Mapping[int, int], goal: int) -> int:
    """The weighted demands, less what each agent carries beyond 1, is a bound for any weights (Lagrangian duality).

    Subgradient steps look for good weights, and stop at `goal`.
    """
    size = max(demands, default=0).bit_length()
    work = sum(mask.bit_count() for mask in demands)
    rounds = min(_ROUNDS, min(_WORK_PER_AGENT * size, _MOST_WORK) // max(work, 1))
    rows = [(list(dag.bits(mask)), count) for mask, count in demands.items()] if rounds else []
    weights, drift, best = [0] * len(rows), [0.0] * len(rows), 0
    for done in range(rounds):
        loads, value = [0] * size, 0
        for (agents, count), weight in zip(rows, weights, strict=True):
            if weight:
                value += weight * count
                for agent in agents:
                    loads[agent] += weight
        value -= sum(load - _UNIT for load in loads if load > _UNIT)
        if (best := max(best, -(-value // _UNIT))) >= goal:
            break
        taken = dag.mask_of(agent for agent, load in enumerate(loads) if load > _UNIT)
        # Momentum damps the zigzag of plain subgradients.
        drift = [
            0.7 * old + 0.3 * (count - (mask & taken).bit_count())
            for old, (mask, count) in zip(drift, demands.items(), strict=True)
        ]
        step = 0.1 * _UNIT * (1 - done / rounds) ** 3
        weights = [max(weight + int(step * slope), 0) for weight, slope in zip(weights, drift, strict=True)]
    return best
