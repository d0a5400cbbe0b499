"""What LangGraph's channels make of a node's effects, where that is not what the node's source suggests."""

from dataclasses import replace

from lockstep_smt.model.conditions import All, Condition, Doubt, Not, Test, all_of, any_of, negation
from lockstep_smt.model.graph import START, Agent, Graph, Jump, Write
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.support.wording import quoted

# Above the numbers that an analysis of the source gives its doubts.
_FIRST_DOUBT = 1_000_000


def with_channel_rules(graph: Graph) -> Graph:
    """For a superstep graph from source, in which only a Topic has the reducer "append"."""
    done: dict[int, Graph] = {}

    def ruled(outer: Graph) -> Graph:
        if id(outer) not in done:
            agents = (replace(_agent(outer, agent), inner=tuple(map(ruled, agent.inner))) for agent in outer.agents)
            done[id(outer)] = replace(outer, agents=tuple(agents))
        return done[id(outer)]

    return ruled(graph) if graph.semantics == "superstep" else graph


def _agent(graph: Graph, agent: Agent) -> Agent:
    jumps = agent.jumps if agent.name == START else tuple(_jump(graph, agent, jump) for jump in agent.jumps)
    return replace(agent, writes=tuple(_write(graph, write) for write in agent.writes), jumps=jumps)


def _write(graph: Graph, write: Write) -> Write:
    """A Topic appends an Overwrite like any item, and a plain channel stores it, still wrapped."""
    channel = graph.channels[write.channel]
    if not write.overwrite or not (channel.builtin.appends or channel.is_plain):
        return write
    shape = Hole() if channel.is_plain else [Hole()]
    return Write(write.channel, OPAQUE, write.location, shape, write.when, apart=write.apart)


def _jump(graph: Graph, agent: Agent, jump: Jump) -> Jump:
    """A node sees what the last step put in an ephemeral channel. Its router sees the channel already cleared."""

    def seen(condition: Condition) -> Condition:
        match condition:
            case Not(part):
                return negation(seen(part))
            case All(parts):
                return all_of(map(seen, parts))
            case Test(name, op) if graph.channels[name].ephemeral:
                reason = f"a router does not see what an earlier step wrote to {quoted(name)}, which is ephemeral"
                number = _FIRST_DOUBT + 2 * agent.atoms().index(condition)
                cleared, answer = (Doubt(number + n, reason, jump.location or agent.location) for n in (0, 1))
                return any_of([all_of([Not(cleared), condition]), all_of([cleared, op != "present" and answer])])
        return condition

    return replace(jump, when=seen(jump.when))
