"""The longest run that the declared budgets allow, or a loop that has none."""

from collections.abc import Collection, Mapping

import networkx

from lockstep_smt.checks.requirements.exploration import Exploration, Monitor, State
from lockstep_smt.checks.requirements.rounds import Round
from lockstep_smt.flow import dag
from lockstep_smt.model.graph import START
from lockstep_smt.model.requirements import Termination
from lockstep_smt.smt import terms as t
from lockstep_smt.support.errors import Undecided

_MOST_COUNTED_STATES = 200_000
Counted = tuple[State, tuple[int, ...]]


def visit_monitor(round_: Round) -> Monitor:
    """Remembers who ran in the last round, so that each state says what reaching it cost."""
    monitor = Monitor()
    for agent in round_.graph.agents:
        monitor.bit(agent.name, f"ran_{agent.name}")
        monitor.set(agent.name, t.any_of(each.runs for each in round_.occurrences if each.agent is agent))
    return monitor


class Visits:
    """A visit is a round in which an agent runs, however many tasks a Send gives it."""

    def __init__(self, exploration: Exploration, rule: Termination) -> None:
        self._exploration, self._budgets = exploration, rule.budgets
        names = [agent.name for agent in exploration.round.graph.agents]
        self._ran = {state: [name for name in names if ("monitor", name) in state] for state in exploration.parents}
        self._names, self._stepped = names, exploration.round.graph.semantics == "superstep"

    def unbudgeted_loop(self) -> list[State] | None:
        """A path that goes twice round a cycle on which no agent with a budget runs."""
        free = {
            state: place
            for place, (state, ran) in enumerate(self._ran.items())
            if ran and self._budgets.keys().isdisjoint(ran)
        }
        states = list(self._ran)
        edges: networkx.DiGraph[int] = networkx.DiGraph()
        edges.add_edges_from((free[a], free[b]) for a in free for b in self._exploration.successors[a] if b in free)
        try:
            cycle = [states[edge[0]] for edge in networkx.find_cycle(edges)]
        except networkx.NetworkXNoCycle:
            return None
        return [*self._exploration.path_to(cycle[0]), *cycle[1:], cycle[0]]

    def _counted(self) -> dict[Counted, list[Counted]]:
        """The states with the visits spent so far. Every cycle spends some, so this graph has none."""
        exploration, budgets = self._exploration, list(self._budgets.items())
        pending = [(state, (0,) * len(budgets)) for state, parent in exploration.parents.items() if parent is None]
        graph: dict[Counted, list[Counted]] = {}
        while pending:
            state, spent = node = pending.pop()
            if node not in graph:
                graph[node] = []
                for successor in (s for s in exploration.successors[state] if self._ran[s]):
                    more = tuple(
                        n + (name in self._ran[successor]) for n, (name, _) in zip(spent, budgets, strict=True)
                    )
                    if all(n <= budget for n, (_, budget) in zip(more, budgets, strict=True)):
                        graph[node].append((successor, more))
                pending += graph[node]
            if len(graph) > _MOST_COUNTED_STATES:
                raise Undecided("its budgets allow too many different runs to count")
        return graph

    def worst_case(self) -> tuple[Mapping[str, int], int, list[State]] | None:
        """Over the runs that finish within the budgets: each agent's most visits, the most steps, and such a run."""
        graph, exploration = self._counted(), self._exploration
        nodes = list(graph)
        numbers = {node: place for place, node in enumerate(nodes)}
        succs = [[numbers[other] for other in graph[node]] for node in nodes]
        preds, ran = dag.transpose(succs), [self._ran[state] for state, _ in nodes]
        ends = (n for n, (state, _) in enumerate(nodes) if any(not self._ran[s] for s in exploration.successors[state]))
        finishing = dag.closure(preds, ends)
        succs = [[other for other in own if other in finishing] for own in succs]
        backwards = [n for n in reversed(dag.topological(dag.transpose(succs), succs)) if n in finishing]
        starts = [n for n in backwards if exploration.parents[nodes[n][0]] is None]
        if not starts:
            return None

        def longest(counted: Collection[str], once_a_round: bool) -> list[int]:
            best = [0] * len(nodes)
            for n in backwards:
                cost = sum(name in counted for name in ran[n])
                best[n] = (min(cost, 1) if once_a_round else cost) + max((best[other] for other in succs[n]), default=0)
            return best

        names = [name for name in self._names if name != START]
        visits = {name: max(map(longest({name}, True).__getitem__, starts)) for name in names}
        steps = longest(set(names), self._stepped)
        path = [max(starts, key=steps.__getitem__)]
        while succs[path[-1]]:
            path.append(max(succs[path[-1]], key=steps.__getitem__))
        return visits, steps[path[0]], [nodes[n][0] for n in path]
