"""Restate a superstep graph for interleaving, to ask whether it would survive a scheduler that has no steps."""

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model import conditions as c
from lockstep_smt.model.conditions import Condition, Doubt
from lockstep_smt.model.graph import Access, Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.templates import WriteBack, added_by, keyed
from lockstep_smt.model.types import STR, ListOf
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.superstep.encode.key_orders import may_show_order
from lockstep_smt.superstep.encode.turns import pairs_of
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

_MOST_ROUTES = 256


def _certain(condition: Condition) -> bool:
    return c.can_hold(c.all_of([condition, *(c.Not(a) for a in c.atoms(condition) if isinstance(a, Doubt))]))


def _outcomes(jumps: Sequence[Jump], given: Condition = True) -> Iterator[tuple[Jump, ...]]:
    """Each set of jumps that one task can take together."""
    if not jumps:
        yield ()
    for taken in (True, False) if jumps else ():
        holds = c.all_of([given, jumps[0].when if taken else c.negation(jumps[0].when)])
        if c.can_hold(holds):
            yield from ((*jumps[:taken], *rest) for rest in _outcomes(jumps[1:], holds))


def _twin(name: str) -> str:
    return f"{name} #2"


def _walked(graph: Graph) -> dict[str, bool]:
    """The channels in which some agent can see an order, and whether it is only that of one dict's keys."""
    walked: dict[str, bool] = {}
    for agent, nested in itertools.product(graph.agents, (False, True)):
        for name in agent.order_reads(nested):
            if not graph.channels[name].is_plain and may_show_order(graph.channels[name], nested):
                walked[name] = walked.get(name, True) and not nested
    return walked


def _is_expressible(use: Write | Access) -> bool:
    """Whether a refutation may rest on it, though the restatement knows nothing of keys and labels."""
    keys = use.path if isinstance(use, Access) else use.keys or ()
    return _certain(use.when) and use.apart is None and not any(isinstance(key, Key) for key in keys)


def _seen_by(agent: Agent) -> str:
    """A channel that records what the agent finds in outside objects, and at its pause."""
    return f"what {agent.name} sees"


def _order_of(name: str) -> str:
    """A channel that records in which order the dict gets its keys. A proof needs that to be fixed too."""
    return f"order of the keys of {name}"


def _bypassed(graph: Graph) -> dict[str, str]:
    """The reducer channels that are overwritten or changed in place, each with an agent that does so."""
    return {
        name: agent.name
        for agent in graph.agents
        for name in (
            *(write.channel for write in agent.writes if write.overwrite),
            *(access.channel for access in agent.accesses if access.kind in ("changes", "adds")),
        )
        if not graph.channels[name].is_plain
    }


def _sure_to_complete(triggers: Triggers) -> set[int]:
    agents, sure = triggers.graph.agents, set[int]()
    pending = set(triggers.entry)
    while pending := {number for number in pending - sure if agents[number].completes is True}:
        sure |= pending
        pending = {triggers.index[j.target] for number in pending for j in triggers.jumps[number] if j.when is True}
        pending.update(target for sources, target in triggers.barriers if sure.issuperset(sources))
    return sure


def _work(graph: Graph, agent: Agent, with_doubts: bool, left_out: Container[str], walked: Mapping[str, bool]) -> Agent:
    """A write that may not happen, or a change in place, becomes an unknown function of the old value."""
    tested = (atom.channel for when in agent.conditions() for atom in c.atoms(when) if isinstance(atom, c.Test))
    reads, writes = dict.fromkeys([*agent.reads, *tested]), dict[str, Write]()
    changes = [
        Write(a.channel, location=a.location, when=c.Pick(-1))
        for a in agent.accesses
        if a.kind in ("changes", "adds") and (with_doubts or _is_expressible(a))
    ]
    for write in (*(w for w in agent.writes if with_doubts or _is_expressible(w)), *changes):
        if write.channel in left_out:
            continue
        plain = graph.channels[write.channel].is_plain
        exact = write.when is True and write.channel not in writes and not isinstance(write.shape, WriteBack)
        writes[write.channel] = write if exact else Write(write.channel, location=write.location)
        if write.keys is not None and not with_doubts:
            writes[write.channel] = Write(
                write.channel, OPAQUE, write.location, keyed(graph.channels[write.channel], write, str)
            )
        if (plain and not exact) or isinstance(write.shape, WriteBack):
            reads[write.channel] = None
    for name in sorted(walked.keys() & writes.keys()):
        keys = added_by(graph.channels[name], writes[name])
        writes[_order_of(name)] = Write(
            _order_of(name), [repr(list(keys))] if isinstance(keys, dict) and walked[name] else OPAQUE
        )
    watched = [
        a.channel
        for a in agent.accesses
        if a.kind == "inspects" and graph.channels[a.channel].outside and (with_doubts or _is_expressible(a))
    ]
    if with_doubts and (agent.pauses_before or agent.pauses_after):
        watched += graph.channels if graph.outputs is None else graph.outputs
    if watched:
        reads |= dict.fromkeys(watched)
        writes[_seen_by(agent)] = Write(_seen_by(agent))
    return Agent(agent.name, tuple(reads), tuple(writes.values()), cost=agent.cost, location=agent.location)


def for_any_scheduler(graph: Graph, with_doubts: bool) -> Graph:
    """Edges become routes, so that loops stay loops. A node that can be sent several tasks gets a twin.

    A refutation comes from the graph without its doubts, and a proof from the graph with them.
    """
    triggers, bypassed = Triggers(graph), _bypassed(graph)
    for name, culprit in bypassed.items() if with_doubts else ():
        raise Undecided(f"{quoted(culprit)} bypasses the reducer of {quoted(name)}, which interleaving cannot express")
    sure, walked = _sure_to_complete(triggers), _walked(graph) if with_doubts else {}
    jumps = [[jump for jump in own if with_doubts or _certain(jump.when)] for own in triggers.jumps]
    sent = [jump.target for own in jumps for jump in own if jump.send for _ in range(1 + (jump.send == "many"))]
    doubled = {name for name in sent if len(triggers.preds[triggers.index[name]]) > 1 or sent.count(name) > 1}
    entry = [graph.agents[number].name for number in triggers.entry]
    agents = [Agent("start of the run", routes={"start": tuple(entry)})]
    for number, agent in enumerate(graph.agents):
        # A proof may not count on the target of a barrier that might never fire.
        waiting = [
            Jump(graph.agents[target].name, not with_doubts or sure.issuperset(sources) or c.Pick(-2 - target))
            for sources, target in triggers.barriers
            if number in sources
        ]
        routes: dict[str, tuple[str, ...]] = {}
        for taken in _outcomes([*jumps[number], *waiting]):
            twins = (_twin(jump.target) for jump in taken if jump.send and jump.target in doubled)
            targets = tuple(dict.fromkeys([*(jump.target for jump in taken), *twins]))
            routes[", ".join(targets) or "end"] = targets
            if len(routes) > _MOST_ROUTES:
                raise Undecided(f"{quoted(agent.name)} has more than {_MOST_ROUTES} combinations of targets")
        work = replace(
            _work(graph, agent, with_doubts, bypassed, walked), routes={} if routes == {"end": ()} else routes
        )
        agents.append(work)
        if agent.name in doubled:
            twin = _work(graph, replace(agent, name=_twin(agent.name)), with_doubts, bypassed, walked)
            agents.append(replace(twin, routes=work.routes))
    reached = {target for agent in agents for targets in agent.routes.values() for target in targets}
    channels = {
        name: replace(channel, initial=OPAQUE) if channel.takes_input and channel.is_plain else channel
        for name, channel in graph.channels.items()
    }
    for name in map(_order_of, sorted(walked)):
        channels[name] = Channel(name, "append", ListOf(STR), [])
    channels |= {_seen_by(a): Channel(_seen_by(a)) for a in agents if any(w.channel == _seen_by(a) for w in a.writes)}
    kept = (agents[0], *(agent for agent in agents[1:] if agent.name in reached))
    return Graph(kept, channels, name=graph.name, dependencies="explicit", assumptions=graph.assumptions)


def on_a_later_turn(graph: Graph) -> Graph:
    """The graph with any value in each channel that an earlier turn may have written. Raises Undecided."""
    if pairs_of(Triggers(graph)).left:
        raise Undecided("a turn can leave arrivals at a barrier for the next, which interleaving cannot express")
    written = {write.channel for agent in graph.agents for write in agent.writes}
    return replace(
        graph, channels={n: replace(c, initial=OPAQUE) if n in written else c for n, c in graph.channels.items()}
    )
