"""The most parallel schedule of one scenario."""

from lockstep_smt.checks.certificate.scenarios import Scenario
from lockstep_smt.flow.order import Order
from lockstep_smt.model.certificate import Performance


def performance_of(scenario: Scenario) -> Performance:
    order = Order(scenario.graph)
    names = [scenario.names.get(agent.name) for agent in scenario.graph.agents]
    waves: list[list[str]] = []
    next_wave = [0] * order.size
    for node in order.sequence:
        wave = max((next_wave[pred] for pred in order.preds[node]), default=0)
        next_wave[node] = wave + (names[node] is not None)
    for node, name in enumerate(names):
        if name is not None:
            waves += [[] for _ in range(next_wave[node] - len(waves))]
            waves[next_wave[node] - 1].append(name)
    finish = [start + cost for start, cost in zip(order.start_times(), order.costs, strict=True)]
    path, candidates = [], [node for node, succs in enumerate(order.succs) if not succs]
    while candidates:
        path.append(max(candidates, key=lambda node: (finish[node], -node)))
        candidates = order.preds[path[-1]]
    cost = order.critical_path_cost()
    critical = tuple(name for node in reversed(path) if (name := names[node]) is not None)
    speedup = float(sum(order.costs) / cost) if cost else 1.0
    return Performance(tuple(map(tuple, waves)), critical, cost if isinstance(cost, int) else float(cost), speedup)
