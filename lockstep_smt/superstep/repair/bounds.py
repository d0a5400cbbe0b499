"""Which nodes of a superstep graph must be kept apart, and how few orderings could do that."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

from lockstep_smt.flow import dag
from lockstep_smt.model.conditions import Pick, atoms, can_hold
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding
from lockstep_smt.model.values import OPAQUE, sample
from lockstep_smt.notation.formulas import computed
from lockstep_smt.smt.solver import logged
from lockstep_smt.superstep.encode.conflicts import Conflict, find_conflicts, mergings
from lockstep_smt.superstep.encode.merging import Merging
from lockstep_smt.superstep.encode.messages import names_an_id
from lockstep_smt.superstep.encode.pairs import Pairs
from lockstep_smt.superstep.repair.flow import Flow

Rivals = dict[int, set[int]]
_MOST_BRANCHES = 20_000


def rivals_in(flow: Flow, channels: Collection[str], witnessed: Collection[object] = ()) -> tuple[Rivals, Rivals]:
    """For each node, the others that may race with it on these channels, and those that surely do if they meet.

    `witnessed` has the kind and channel of each race with a counterexample.
    """
    pairs = Pairs(flow.triggers)
    merging = {
        name: own if name in channels else Merging(own.channel, {}, True) for name, own in mergings(pairs).items()
    }
    possible: Rivals = {}
    certain: Rivals = {}
    for conflict in find_conflicts(pairs, merging):
        if conflict.channel not in channels:
            continue
        shows = _showing(flow.graph, conflict, merging, (conflict.kind, conflict.channel) in witnessed)
        free = [all(isinstance(a, Pick) for a in atoms(use.when)) and can_hold(use.when) for use in conflict.uses]
        for one, mask in enumerate(conflict.rivals):
            for other in dag.bits(mask):
                a, b = conflict.uses[one].agent, conflict.uses[other].agent
                sure = bool(witnessed) and free[one] and free[other] and shows(one, other)
                for found in () if a == b else (possible, certain)[: 1 + sure]:
                    found.setdefault(a, set()).add(b)
                    found.setdefault(b, set()).add(a)
    return possible, certain


def _showing(
    graph: Graph, conflict: Conflict, mergings: Mapping[str, Merging], witnessed: bool
) -> Callable[[int, int], bool]:
    """Whether two rival uses make the graph divergent whenever they meet, however the rest is wired."""
    merging = mergings[conflict.channel]
    channel, writes = merging.channel, list(merging.writes.values())
    kept = not channel.ephemeral and (graph.outputs is None or channel.name in graph.outputs)
    if conflict.kind != "reducer-order":
        return lambda *_: True
    if conflict.in_key_order or not kept or any(write.keys is not None for write in writes):
        return lambda *_: False
    computes = any(write.formula for write in writes)
    # With no third party, nothing can be moved to erase what the counterexample showed.
    if witnessed and not computes and len({use.agent for use in merging.writes}) == 2:
        return lambda *_: True
    appends = channel.builtin.is_word or (channel.function is not None and merging.only_reorders)
    edits = channel.builtin.by_id and any(names_an_id(channel, write) for write in writes)
    if not appends or edits or any(map(merging.erases, writes)):
        return lambda *_: False
    # Nothing that is appended later hides two words that do not commute. Formulas are tried on one input.
    written = {write.channel for agent in graph.agents for write in agent.writes}
    written.update(access.channel for agent in graph.agents for access in agent.accesses)
    state = {name: sample(c.type, 1, name) for name, c in graph.channels.items() if c.is_input and name not in written}
    words = [computed(write.formula, state) if write.formula else write.value for write in writes]

    def differ(one: int, other: int) -> bool:
        first, second = words[one], words[other]
        if OPAQUE not in (first, second):
            return type(first) is type(second) and first + second != second + first
        unknown = (writes[number] for number in (one, other) if words[number] is OPAQUE)
        return not any(write.formula for write in unknown) and all(word is OPAQUE or word for word in (first, second))

    return differ if computes else lambda *_: True


def most_without_rivals(nodes: Sequence[int], rivals: Mapping[int, set[int]]) -> tuple[list[int], bool]:
    """A largest set with no two rivals, favouring early nodes, and whether it is proved the largest."""
    best: list[int] = []
    stack: list[tuple[list[int], list[int]]] = [([], list(nodes))]
    for visited in itertools.count():
        if not stack or (best and visited > _MOST_BRANCHES):
            break
        chosen, left = stack.pop()
        if len(chosen) + len(left) <= len(best):
            continue
        if not left:
            best = chosen
            continue
        others = [node for node in left[1:] if node not in rivals[left[0]]]
        # With at most one rival left, taking a node is never worse than leaving it out.
        if len(others) < len(left) - 2:
            stack.append((chosen, left[1:]))
        stack.append(([*chosen, left[0]], others))
    return best, not stack


@dataclass(frozen=True)
class Bounds:
    orderings: int
    critical_path: float
    # Sets of nodes, each on a branch of its own, that run in one step unless an ordering ends on their branches.
    fan_outs: tuple[tuple[int, ...], ...]


def bounds(flow: Flow, certain: Rivals) -> Bounds:
    """Nodes on separate branches of one fan-out, equally deep, meet unless an ordering ends on one of the branches.

    So the branches that no ordering ends on have no rivals among them, and each of the others needs its own.
    """
    levels: dict[tuple[int | None, int], dict[int, list[int]]] = {}
    for node in sorted(certain):
        if (found := _branch(flow, node)) is not None:
            levels.setdefault((found[0], len(found[1])), {})[node] = found[1]
    used: set[int] = set()
    fan_outs = []
    total, path = 0, max(flow.tail, default=0.0)
    even = all(agent.cost == 1 for agent in flow.graph.agents)
    for branches in sorted(levels.values(), key=len, reverse=True):
        nodes = []
        for node, branch in branches.items():
            if used.isdisjoint(branch):
                used.update(branch)
                nodes.append(node)
        staying, exact = most_without_rivals(nodes, certain)
        if exact and len(staying) < len(nodes):
            total += len(nodes) - len(staying)
            fan_outs.append(tuple(nodes))
        if even and exact and len(staying) < len(nodes):
            # They need this many steps between them, and the last is followed by its own tail.
            steps = -(-len(nodes) // len(staying))
            path = max(path, flow.depth[nodes[0]] + steps - 2 + min(flow.tail[node] for node in nodes))
    return Bounds(max(total, 1), path, tuple(fan_outs))


def bounds_for(flow: Flow, findings: Sequence[Finding]) -> tuple[Rivals, Rivals, Bounds]:
    """The possible and the certain rivals on the channels of these findings, and the bounds that follow."""
    channels = {finding.channel for finding in findings if finding.channel and finding.severity != "warning"}
    with logged():
        possible, certain = rivals_in(flow, channels, {(f.kind, f.channel) for f in findings if f.counterexample})
    return possible, certain, bounds(flow, certain)


def _branch(flow: Flow, node: int) -> tuple[int | None, list[int]] | None:
    """The nearest fan-out (None for the start), and the plain chain from there to the node, if it is surely reached."""
    triggers, agents = flow.triggers, flow.graph.agents
    branch = [node]
    while not agents[node].defer:
        preds = triggers.preds[node]
        if node in triggers.entry:
            return None if preds else (None, branch)
        if len(preds) != 1 or node not in triggers.edges[preds[0]] or agents[preds[0]].completes is not True:
            break
        if len(triggers.succs[node := preds[0]]) > 1:
            return (node, branch) if _surely_reached(flow, node) else None
        if node in branch:
            break
        branch.append(node)
    return None


def _surely_reached(flow: Flow, node: int) -> bool:
    """Whether some run gets there whatever the state holds: only free choices lie on the way."""
    triggers, agents = flow.triggers, flow.graph.agents
    above = dag.closure(flow.preds, [node])
    jumps = [j for source in above - {node} for j in triggers.jumps[source] if flow.index[j.target] in above]
    if any(target in above for _, target in triggers.barriers):
        plain = all(jump.when is True for jump in jumps) and all(agents[n].completes is True for n in above)
        if not plain:
            return False
    free = all(can_hold(jump.when) and all(isinstance(atom, Pick) for atom in atoms(jump.when)) for jump in jumps)
    return free and all(flow.preds[other] or other in triggers.entry for other in above)
