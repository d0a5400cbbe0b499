"""All agents in one line. That leaves one schedule, so it fixes every graph."""

import itertools

from lockstep_smt.flow import dag
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.repair.construct import Edge


def single_line(order: Order) -> list[Edge]:
    """Cover the graph with few paths and join them end to end. Only the joins are new orderings."""
    reach = dag.Reach(order.preds, order.succs, order.sequence, range(order.size))
    lines = (_greedy(order.preds, order.succs), _greedy(order.succs, order.preds)[::-1], order.sequence)
    steps = (itertools.pairwise(node for node in line if node < order.size) for line in lines)
    return min(([step for step in line if not reach.precedes(*step)] for line in steps), key=len)


def _greedy(preds: dag.Adjacency, succs: dag.Adjacency) -> list[int]:
    """Go on to a successor whenever one is ready. Otherwise start where the path can go on, if there is such a node."""
    waiting = [set(others) for others in preds]
    ready = {node: None for node, others in enumerate(waiting) if not others}
    promising = [node for node in ready if any(len(waiting[other]) == 1 for other in succs[node])]
    line: list[int] = []
    freed: list[int] = []
    while ready:
        while promising and promising[-1] not in ready:
            promising.pop()
        node = next((n for n in promising[-1:] if not freed or n in freed), (freed or [next(iter(ready))])[0])
        line.append(node)
        del ready[node]
        followers = dict.fromkeys(succs[node])
        for other in followers:
            waiting[other].remove(node)
        freed = [other for other in followers if not waiting[other]]
        ready.update(dict.fromkeys(freed))
        promising += [
            last for other in followers if len(waiting[other]) == 1 for last in waiting[other] if last in ready
        ]
        promising += [other for other in freed if any(len(waiting[later]) == 1 for later in succs[other])]
    return line
