"""Who runs: the `after` links and routes of an interleaving graph, with its loops told apart."""

from collections.abc import Mapping, Sequence

from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import ALWAYS, NEVER, Guards
from lockstep_smt.model.graph import Graph


class Control:
    """Agents are numbered in the graph's order, and routes in their router's."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.index = index = {agent.name: number for number, agent in enumerate(graph.agents)}
        self.after = [[index[name] for name in agent.after] for agent in graph.agents]
        for source, target in graph.edges:
            self.after[index[target]].append(index[source])
        self.routed_by: dict[int, list[tuple[int, int]]] = {}
        self.loops: dict[tuple[int, int], list[int]] = {}
        self.preds = [list(sources) for sources in self.after]
        self._add_routes()
        self.loop_targets = sorted({target for targets in self.loops.values() for target in targets})

    def _add_routes(self) -> None:
        routes = {
            number: [[self.index[name] for name in targets] for targets in agent.routes.values()]
            for number, agent in enumerate(self.graph.agents)
            if agent.routes
        }
        back = self._back_edges(routes) if routes else set()
        for router, options in routes.items():
            for route, targets in enumerate(options):
                for target in targets:
                    if (router, target) in back:
                        self.loops.setdefault((router, route), []).append(target)
                    else:
                        self.routed_by.setdefault(target, []).append((router, route))
                        self.preds[target].append(router)

    def _back_edges(self, routes: Mapping[int, Sequence[Sequence[int]]]) -> set[tuple[int, int]]:
        """The routes that lead to an ancestor of their router.

        Where routes lead to each other, those nearer the start count as leading forward; then file order decides.
        """
        targets = {router: list(dict.fromkeys(t for ts in options for t in ts)) for router, options in routes.items()}
        succs = dag.transpose(self.after)
        everything = [[*others, *targets.get(node, ())] for node, others in enumerate(succs)]
        cyclic = cycle_groups(dag.transpose(everything), everything)
        back = set()
        for router in _breadth_first(everything) if cyclic else ():
            for target in targets.get(router, ()):
                group = cyclic.get(router)
                if group is None or target not in group:
                    continue
                if _leads_to(succs, target, router, group):
                    back.add((router, target))
                else:
                    succs[router].append(target)
        return back

    def guards_of_iteration(
        self, guards: Guards, order: Sequence[int], entries: Mapping[int, int] | None, offset: int = 0
    ) -> tuple[list[int], dict[int, int]]:
        """Each agent's guard in one iteration, and the guard under which each loop target starts the next.

        `entries` is None for the first iteration. Routers are recorded in `guards` as their number plus `offset`.
        """
        agents = self.graph.agents
        running = [NEVER] * len(agents)
        options: dict[int, list[int]] = {}
        for node in order:
            if node >= len(agents):
                continue
            if node in self.routed_by:
                causes = [options[router][route] for router, route in self.routed_by[node]]
            else:
                causes = [running[source] for source in self.after[node]]
            if entries is not None:
                causes.append(entries.get(node, NEVER))
            running[node] = guards.any_of(causes) if causes else ALWAYS
            if agents[node].routes:
                options[node] = guards.options(running[node], node + offset, len(agents[node].routes))
        again: dict[int, list[int]] = {}
        for (router, route), targets in self.loops.items():
            for target in targets:
                again.setdefault(target, []).append(options[router][route])
        return running, {target: guards.any_of(causes) for target, causes in again.items()}


def cycle_groups(preds: dag.Adjacency, succs: dag.Adjacency) -> dict[int, frozenset[int]]:
    """For each node on a cycle, its strongly connected component."""
    # Kosaraju's algorithm. Most agents have a loop, and importing networkx would add a tenth to their proof.
    left = set(range(len(preds))).difference(dag.topological(preds, succs))
    groups: dict[int, frozenset[int]] = {}
    for last in (node for node in dag.postorder(succs, sorted(left))[::-1] if node in left):
        left.remove(last)
        members = [last]
        for node in members:
            members += (found := left.intersection(preds[node]))
            left -= found
        groups |= dict.fromkeys(members if len(members) > 1 or last in preds[last] else (), frozenset(members))
    return dict(sorted(groups.items()))


def _breadth_first(succs: dag.Adjacency) -> list[int]:
    entered = {other for others in succs for other in others}
    order = [node for node in range(len(succs)) if node not in entered]
    seen, visited = set(order), 0
    unseen = (node for node in range(len(succs)) if node not in seen)
    while visited < len(succs):
        found = succs[order[visited]] if visited < len(order) else [next(unseen)]
        visited += visited < len(order)
        for node in found:
            if node not in seen:
                seen.add(node)
                order.append(node)
    return order


def _leads_to(succs: dag.Adjacency, start: int, goal: int, within: frozenset[int]) -> bool:
    seen, stack = {start}, [start]
    while stack and goal not in seen:
        found = [other for other in succs[stack.pop()] if other in within and other not in seen]
        seen.update(found)
        stack += found
    return goal in seen
