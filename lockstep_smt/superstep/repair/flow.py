"""The shape of a superstep graph with its loops cut: what follows what, and on which decisions each node runs."""

from functools import cached_property

from lockstep_smt.flow import dag
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import START, Graph
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.control_states import LIMIT
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import State, Transition


class Flow:
    """`succs` and `preds` leave out the edges that close a loop."""

    def __init__(self, graph: Graph) -> None:
        self.graph, self.triggers = graph, Triggers(graph)
        self.index = self.triggers.index
        self.back = self._back_edges()
        self.succs = [[s for s in own if (n, s) not in self.back] for n, own in enumerate(self.triggers.succs)]
        self.preds = dag.transpose(self.succs)
        self.order = dag.topological(self.preds, self.succs)
        self._alike: dict[tuple[Term, Term], bool] = {}

    def _back_edges(self) -> set[tuple[int, int]]:
        succs = self.triggers.succs
        back: set[tuple[int, int]] = set()
        on_path: dict[int, bool] = {}
        for root in (*self.triggers.entry, *range(len(succs))):
            stack = [] if root in on_path else [(root, iter(succs[root]))]
            while stack:
                node, rest = stack[-1]
                on_path[node] = True
                if (following := next(rest, None)) is None:
                    on_path[stack.pop()[0]] = False
                elif following not in on_path:
                    stack.append((following, iter(succs[following])))
                elif on_path[following]:
                    back.add((node, following))
        return back

    def _longest(self, edges: dag.Adjacency, order: list[int], costed: bool) -> list[float]:
        lengths = [0.0] * len(edges)
        for node in order:
            own = self.graph.agents[node].cost if costed else 1
            longest = max((lengths[other] for other in edges[node]), default=0)
            lengths[node] = longest + (0 if self.graph.agents[node].name == START else own)
        return lengths

    @cached_property
    def depth(self) -> list[float]:
        return self._longest(self.preds, self.order, costed=False)

    @cached_property
    def tail(self) -> list[float]:
        """The cost of the longest path that starts with each node."""
        return self._longest(self.succs, self.order[::-1], costed=True)

    @property
    def critical_path(self) -> float:
        """A step lasts as long as its slowest task."""
        slowest: dict[float, float] = {}
        for agent, depth in zip(self.graph.agents, self.depth, strict=True):
            slowest[depth] = max(slowest.get(depth, 0.0), 0.0 if agent.name == START else agent.cost)
        longest = sum(slowest.values())
        return int(longest) if longest % 1 == 0 else longest

    @cached_property
    def _completions(self) -> list[Term]:
        """When each node's edges fire. It only guides the rewiring, which is checked afterwards."""
        triggers, system, agents = self.triggers, System(self.triggers), self.graph.agents
        causes: list[list[Term]] = [[] for _ in agents]
        for node in triggers.entry:
            causes[node].append(t.TRUE)
        barriers: dict[int, list[tuple[int, ...]]] = {}
        for sources, target in triggers.barriers:
            if all((source, target) not in self.back for source in sources):
                barriers.setdefault(target, []).append(sources)
        heads, done = {head for _, head in self.back}, [t.FALSE] * len(agents)
        entered: dict[frozenset[int], Term] = {}
        for node in self.order:
            runs = t.any_of([*causes[node], *(t.all_of(done[s] for s in own) for own in barriers.get(node, ()))])
            if loop := triggers.looping.get(node):
                entered.setdefault(loop, runs)
            # A loop's body does not run in step with anything outside it.
            runs &= t.fresh("iteration", "Bool") if node in heads else t.TRUE
            tests = {test: term for name in system.tests for test, term in system.unknown_tests(name).items()}
            step = Transition(system, State({(node, 0): runs}, tests=tests))
            done[node] = step.happens((node, 0), agents[node].completes)
            exits = {other for member in loop for other in self.succs[member]} - loop if loop else set()
            for jump in triggers.jumps[node]:
                target = self.index[jump.target]
                if loop and exits == {target}:
                    causes[target].append(entered[loop])
                elif (node, target) not in self.back:
                    causes[target].append(step.happens((node, 0), jump.when))
        return done

    def fire_together(self, these: tuple[str, ...], those: tuple[str, ...]) -> bool:
        """Whether an edge from these sources fires on the same decisions as an edge from those."""
        one, other = (
            t.all_of(self._completions[self.index[name]] for name in names if name in self.index)
            for names in (these, those)
        )
        if one is not other and (one, other) not in self._alike:
            with logged():
                self._alike[one, other] = solve("", [(one & ~other) | (other & ~one)], LIMIT) is None
        return one is other or self._alike[one, other]
