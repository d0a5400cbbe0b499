"""Which nodes of a superstep graph must be kept apart, and how few orderings could do that."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from lockstep_smt.flow import dag
from lockstep_smt.model.conditions import Pick, atoms, can_hold
from lockstep_smt.model.graph import Graph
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
        shows = _always_shows(
            flow.graph, conflict, merging[conflict.channel], (conflict.kind, conflict.channel) in witnessed
        )
        free = [all(isinstance(a, Pick) for a in atoms(use.when)) and can_hold(use.when) for use in conflict.uses]
        for one, mask in enumerate(conflict.rivals):
            for other in dag.bits(mask):
                a, b = conflict.uses[one].agent, conflict.uses[other].agent
                for found in () if a == b else (possible, certain)[: 1 + (shows and free[one] and free[other])]:
                    found.setdefault(a, set()).add(b)
                    found.setdefault(b, set()).add(a)
    return possible, certain


def _always_shows(graph: Graph, conflict: Conflict, merging: Merging, witnessed: bool) -> bool:
    channel = merging.channel
    if conflict.kind == "collision":
        return True
    if conflict.in_key_order:
        return False
    if any(write.formula or write.keys is not None for write in merging.writes.values()):
        return False
    kept = not channel.ephemeral and (graph.outputs is None or channel.name in graph.outputs)
    # With no third party, nothing can be moved to erase what the counterexample showed.
    if witnessed and len({use.agent for use in (*conflict.uses, *merging.writes)}) == 2:
        return kept
    appends = conflict.kind == "reducer-order" and channel.builtin.is_word
    edits = channel.builtin.by_id and any(names_an_id(channel, w) for w in merging.writes.values())
    return kept and appends and not edits and not any(map(merging.erases, merging.writes.values()))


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


def bounds(flow: Flow, certain: Rivals) -> Bounds:
    """Nodes on separate branches of one fan-out, equally deep, meet unless an ordering ends on one of the branches.

    So the branches that no ordering ends on have no rivals among them, and each of the others needs its own.
    """
    levels: dict[tuple[int | None, int], dict[int, list[int]]] = {}
    for node in sorted(certain):
        if (found := _branch(flow, node)) is not None:
            levels.setdefault((found[0], len(found[1])), {})[node] = found[1]
    used: set[int] = set()
    total, path = 0, max(flow.tail, default=0.0)
    even = all(agent.cost == 1 for agent in flow.graph.agents)
    for branches in sorted(levels.values(), key=len, reverse=True):
        nodes = []
        for node, branch in branches.items():
            if used.isdisjoint(branch):
                used.update(branch)
                nodes.append(node)
        staying, exact = most_without_rivals(nodes, certain)
        total += len(nodes) - len(staying) if exact else 0
        if even and exact and len(staying) < len(nodes):
            # They need this many steps between them, and the last is followed by its own tail.
            steps = -(-len(nodes) // len(staying))
            path = max(path, flow.depth[nodes[0]] + steps - 2 + min(flow.tail[node] for node in nodes))
    return Bounds(max(total, 1), path)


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
