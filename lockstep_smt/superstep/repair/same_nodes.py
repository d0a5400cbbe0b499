"""Compare two wirings of the same nodes on the transition system: given the same decisions, do the same nodes run?"""

from collections.abc import Hashable
from dataclasses import replace

from lockstep_smt.model.conditions import All, Condition, Not, Pick, Test
from lockstep_smt.model.graph import Graph
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.control_states import LIMIT
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Slot, State, Transition
from lockstep_smt.superstep.repair.flow import Flow
from lockstep_smt.support.errors import Undecided

# In a graph with loops, the runs compared are those in which no node runs more often than this.
ROUNDS = 3
_MOST_TASKS = 60_000


class _Decisions:
    """What each node decides the first, second, ... time that it runs. Steps shift, so they cannot be the key."""

    def __init__(self, system: System) -> None:
        self._system = system
        self._choices: dict[Hashable, Term] = {}
        self._tests: dict[Hashable, dict[Test, Term]] = {}

    def choice(self, key: Hashable, turn: int) -> Term:
        if (key, turn) not in self._choices:
            self._choices[key, turn] = t.fresh("decision", "Bool")
        return self._choices[key, turn]

    def test(self, agent: int, test: Test, turn: int) -> Term:
        if (key := (agent, test.channel, turn)) not in self._tests:
            self._tests[key] = self._system.unknown_tests(test.channel)
        return self._tests[key][test]


class _Run:
    """`counts[n][k]` says that node n ran in more than k steps."""

    def __init__(self, flow: Flow, decisions: _Decisions, rounds: int) -> None:
        self.system, self.decisions = System(flow.triggers), decisions
        agents = flow.graph.agents
        self.counts = [[t.FALSE] * (ROUNDS + 1) for _ in agents]
        state, tasks = self.system.start(), 0
        # Each release of deferred nodes can start another longest path.
        longest = int(max(flow.depth, default=0)) + 1
        steps = min(len(agents), longest * (1 + sum(agent.defer for agent in agents)))
        for _ in range(steps * rounds if flow.back else _MOST_TASKS):
            if not state.tasks:
                break
            if (tasks := tasks + len(state.tasks)) > _MOST_TASKS:
                raise Undecided("the graph is too large to compare with its rewired form")
            following = _Step(self, state).next
            for node in {node for node, _ in state.tasks}:
                now, before = t.any_of(state.tasks.get((node, copy), t.FALSE) for copy in (0, 1)), self.counts[node]
                self.counts[node] = [more | (now & less) for more, less in zip(before, [t.TRUE, *before], strict=False)]
            state = following
        self.finished = state.finished

    def by_turn(self, node: int, options: list[Term]) -> Term:
        term = options[0]
        for passed, option in zip(self.counts[node], options[1:], strict=False):
            term = t.ite(passed, option, term)
        return term


class _Step(Transition):
    """A step whose tasks take their decisions from the shared supply."""

    def __init__(self, run: _Run, state: State) -> None:
        self._run = run
        super().__init__(run.system, state)

    def happens(self, slot: Slot, condition: Condition) -> Term:
        return self.state.tasks.get(slot, t.FALSE) & self._decided(slot, condition)

    def further_sends(self, slot: Slot, place: int) -> list[Term]:
        many = self.system.triggers.jumps[slot[0]][place].send == "many"
        return [self._choice(slot, ("copies", place, n)) for n in range(1, self.system.copies) if many]

    def _choice(self, slot: Slot, key: Hashable) -> Term:
        return self._run.by_turn(slot[0], [self._run.decisions.choice((slot, key), turn) for turn in range(ROUNDS)])

    def _decided(self, slot: Slot, condition: Condition) -> Term:
        match condition:
            case bool():
                return t.boolean(condition)
            case Not(part):
                return ~self._decided(slot, part)
            case All(parts):
                return t.all_of(self._decided(slot, part) for part in parts)
            case Test():
                tests = [self._run.decisions.test(slot[0], condition, turn) for turn in range(ROUNDS)]
                return self._run.by_turn(slot[0], tests)
            case Pick(choice, option, options):
                picks = [self._choice(slot, (choice, n)) for n in range(min(option + 1, options - 1))]
                return t.all_of(pick if n == option else ~pick for n, pick in enumerate(picks))
        return self._choice(slot, condition)


def _control_only(graph: Graph) -> Flow:
    return Flow(replace(graph, agents=tuple(replace(agent, writes=(), accesses=()) for agent in graph.agents)))


def changed_nodes(before: Graph, after: Graph) -> list[str]:
    """Nodes that, on some decisions, run in only one of the graphs or more often in the second. Raises Undecided."""
    flow = _control_only(before)
    decisions = _Decisions(System(flow.triggers))
    old, new = _Run(flow, decisions, ROUNDS), _Run(_control_only(after), decisions, ROUNDS + 1)
    covered = old.finished & t.all_of(~counts[ROUNDS] for counts in old.counts) if flow.back else t.TRUE
    differences = []
    for node, (was, now) in enumerate(zip(old.counts, new.counts, strict=True)):
        # A join may stop running twice, but a loop must not lose an iteration.
        kept = ROUNDS if node in flow.triggers.looping and _runs_evenly(flow, node) else 1
        lost = (a & ~b for a, b in zip(was[:kept], now, strict=False))
        differences.append(t.any_of([*lost, *(b & ~a for a, b in zip(was, now, strict=True))]))
    with logged():
        solver = solve("", [covered, t.any_of(differences) | ~new.finished], LIMIT)
    if solver is None:
        return []
    names = [agent.name for agent in before.agents]
    return [name for name, differs in zip(names, solver.values(differences), strict=True) if differs] or names


def _runs_evenly(flow: Flow, node: int) -> bool:
    """Whether no plain edge in its loop skips a step, which is what makes a join run twice in an iteration."""
    loop = flow.triggers.looping[node]
    edges = ((a, b) for a in loop for b in flow.triggers.edges[a] if b in loop and (a, b) not in flow.back)
    return all(flow.depth[b] == flow.depth[a] + 1 for a, b in edges)
