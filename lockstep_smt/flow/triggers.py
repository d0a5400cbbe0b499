"""What makes each agent run under superstep semantics."""

from functools import cached_property

from lockstep_smt.flow import dag
from lockstep_smt.flow.control import Control, cycle_groups
from lockstep_smt.model.conditions import Pick
from lockstep_smt.model.graph import Graph, Jump


class Triggers:
    """Agents are numbered in the graph's order. `jumps` has each agent's edges, routes and jumps alike."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.index = index = {agent.name: number for number, agent in enumerate(graph.agents)}
        self.edges: list[list[int]] = [[] for _ in graph.agents]
        self.barriers: list[tuple[tuple[int, ...], int]] = []
        for source, target in dict.fromkeys(graph.edges):
            self.edges[index[source]].append(index[target])
        for number, agent in enumerate(graph.agents):
            waits = dict.fromkeys(
                tuple(sorted({index[name] for name in names})) for names in (agent.after, *agent.barriers)
            )
            self.barriers += [(sources, number) for sources in waits if sources]
        self.jumps = [
            [
                *(Jump(graph.agents[target].name, agent.completes) for target in edges),
                *(
                    Jump(target, Pick(0, route, len(agent.routes)) if len(agent.routes) > 1 else True)
                    for route, targets in enumerate(agent.routes.values())
                    for target in targets
                ),
                *agent.jumps,
            ]
            for agent, edges in zip(graph.agents, self.edges, strict=True)
        ]
        self.succs = [[index[jump.target] for jump in jumps] for jumps in self.jumps]
        for sources, waiting in self.barriers:
            for source_number in sources:
                self.succs[source_number].append(waiting)
        self.preds = dag.transpose(self.succs)

    def deciding(self, number: int, target: str) -> list[int]:
        """The places of the agent's jumps to the target. A plain edge counts only if no route or jump leads there."""
        places = [place for place, jump in enumerate(self.jumps[number]) if jump.target == target]
        return [place for place in places if place >= len(self.edges[number])] or places

    @cached_property
    def entry(self) -> list[int]:
        """By default the agents that nothing leads to, apart from a loop; failing that, the first agent."""
        if self.graph.entry is not None:
            return [self.index[name] for name in self.graph.entry]
        roots = [number for number, preds in enumerate(self.preds) if not preds]
        reached = dag.closure(self.succs, roots)
        if len(reached) == len(self.preds):
            return roots
        routes_only = Control(self.graph).preds
        for number, agent in enumerate(self.graph.agents):
            if number not in reached and (
                (not routes_only[number] and not agent.barriers and number in self.looping) or not roots
            ):
                roots.append(number)
                reached |= dag.closure(self.succs, [number])
        return sorted(roots)

    @cached_property
    def looping(self) -> dict[int, frozenset[int]]:
        return cycle_groups(self.preds, self.succs)

    @cached_property
    def loops_back(self) -> set[tuple[int, int]]:
        """The (source, target) pairs that close a cycle, in a depth-first walk from the entry."""
        left = {node: place for place, node in enumerate(dag.postorder(self.succs, self.entry))}
        return {(source, target) for source in left for target in self.succs[source] if left[target] >= left[source]}

    @cached_property
    def at_most_once(self) -> set[int]:
        """Agents that plainly have one task at most in a whole run."""
        causes: list[list[tuple[int, ...] | None]] = [[] for _ in self.preds]
        for number in self.entry:
            causes[number].append(())
        for source, jumps in enumerate(self.jumps):
            for jump in jumps:
                causes[self.index[jump.target]].append(None if jump.send == "many" else (source,))
        for sources, target in self.barriers:
            causes[target].append(sources)
        once: set[int] = set()
        for number in dag.topological(self.preds, self.succs):
            cause = causes[number][0] if len(causes[number]) == 1 else None
            if not causes[number] or cause == () or (cause and not once.isdisjoint(cause)):
                once.add(number)
        return once
