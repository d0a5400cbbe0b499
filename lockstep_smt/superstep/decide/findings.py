"""The findings about a superstep graph's conflicts, in words."""

from lockstep_smt.load.langgraph.channels import why_unknowable
from lockstep_smt.model.graph import HANDOFF, TIMINGS, Access, Agent, Graph, Location
from lockstep_smt.model.results import THE_CHANNEL, Finding, Impact
from lockstep_smt.superstep.decide.search import Doubted, Search
from lockstep_smt.superstep.decide.warnings import edge_sites
from lockstep_smt.superstep.encode.conflicts import Conflict
from lockstep_smt.superstep.witness.runs import Witness
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import listed, quoted

IMPACTS: dict[str, Impact] = {
    "collision": "raises",
    "shared-mutation": "varies with timing",
    "reducer-order": "depends on merge order",
}
_MOST_EDGES_SHOWN = 6
_RANKING = ("best_by.<locals>", "merge_by_key.<locals>")
_SORT_THE_KEYS = "go through the keys with `sorted(...)`, or dump the dict with `sort_keys=True`"
_ONE_CALL = "let a turn make one call, with `parallel_tool_calls=False` in the model's settings"
_STOPS = {
    "decision": "the runs are shown up to the step in which a task decides on this value",
    "pause": "the runs are shown up to a pause, at which the graph returns its state",
}


def _sites(graph: Graph, conflict: Conflict, uses: tuple[int, ...]) -> tuple[tuple[Location, str], ...]:
    channel = graph.channels[conflict.channel]
    sites = [(channel.location, "the shared object" if channel.outside else THE_CHANNEL)]
    for use in (conflict.uses[number] for number in uses):
        agent = graph.agents[use.agent]
        if conflict.kind == "shared-mutation":
            access = agent.accesses[use.place]
            verb = "reads" if access.kind == "inspects" else "changes"
            sites.append(
                (access.location, f"{quoted(agent.name)} {verb} {quoted(access.subject) if access.subject else 'it'}")
            )
        else:
            sites.append((agent.writes[use.place].location or agent.location, f"written by {quoted(agent.name)}"))
    for agent in _walkers(graph, conflict):
        sites.append(
            (agent.order_reads(conflict.nested)[conflict.channel], f"{quoted(agent.name)} goes through its keys")
        )
    return tuple(dict.fromkeys((site, label) for site, label in sites if site is not None))


def _walkers(graph: Graph, conflict: Conflict) -> list[Agent]:
    return [a for a in graph.agents if conflict.in_key_order and conflict.channel in a.order_reads(conflict.nested)]


def _names(graph: Graph, conflict: Conflict, uses: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(graph.agents[conflict.uses[number].agent].name for number in uses))


def contenders_in(graph: Graph, conflict: Conflict) -> tuple[str, ...]:
    return _names(graph, conflict, _contending(conflict))


def _tools(graph: Graph, conflict: Conflict, uses: tuple[int, ...]) -> list[str] | None:
    """The user's tools and hooks that race, if the race is between tool calls."""
    names: dict[str, None] = {}
    for use in (conflict.uses[number] for number in uses):
        agent = graph.agents[use.agent]
        if agent.tools is None:
            return None
        location = (agent.accesses if conflict.kind == "shared-mutation" else agent.writes)[use.place].location
        names |= {agent.tools[location]: None} if location and location in agent.tools else {}
    return list(names)


def _shared_object(graph: Graph, conflict: Conflict, uses: tuple[int, ...], who: str) -> tuple[str, str, str]:
    """The message, a note and advice."""
    accesses: list[Access] = [graph.agents[conflict.uses[n].agent].accesses[conflict.uses[n].place] for n in uses]
    subject = next((a.subject for a in accesses if a.subject and a.kind != "inspects"), conflict.channel)
    if conflict.channel in TIMINGS.values():
        return (
            f"a node's result depends on {subject}",
            "nothing but timing decides that",
            "collect the results in the order in which the tasks were started, or sort them",
        )
    if graph.channels[conflict.channel].outside:
        return (
            f"{quoted(subject)} is shared, and is changed while {who} run in parallel",
            "it is not part of the state, so no step keeps the tasks apart: what each sees depends on timing",
            "give each task its own, return the result and combine it afterwards, or run the tasks one after another",
        )
    held_in = "" if subject == conflict.channel else f", in {quoted(conflict.channel)},"
    return (
        f"{quoted(subject)}{held_in} is changed in place while {who} run in parallel",
        "parallel tasks share the state's objects, so the result depends on thread timing",
        "copy the value before changing it, and return the change as a write",
    )


def race_finding(graph: Graph, conflict: Conflict, witness: Witness) -> Finding:
    name, agents = quoted(conflict.channel), _names(graph, conflict, witness.uses)
    copies = sum(
        step.agent == agents[0] and bool(step.task and step.task.sent) for step in witness.counterexample.runs[0].steps
    )
    who = listed(agents) if len(agents) > 1 else f"parallel tasks of {listed(agents)}" if copies else listed(agents)
    tools = _tools(graph, conflict, witness.uses)
    who = who if tools is None else f"parallel calls of {listed(tools) if tools else 'tools'}"
    advice = None
    if conflict.kind == "collision":
        plain = graph.channels[conflict.channel].is_plain
        message = f"{name} gets two {'writes' if plain else 'Overwrites'} in one step, from {who}"
        notes = ["LangGraph raises InvalidUpdateError at the second, even if the values are equal"]
        advice = "order the writers, give each its own key, or give the channel a reducer" if plain else None
    elif conflict.kind == "shared-mutation":
        message, note, advice = _shared_object(graph, conflict, witness.uses, who)
        notes = [note]
    else:
        message = f"{name} depends on the order in which the writes of {who} are merged"
        change = "a rename" if len(agents) > 1 else "another order"
        notes = [
            f"LangGraph merges by node name, then Send position: runs agree today, but {change} changes the result"
        ]
        if getattr(graph.channels[conflict.channel].function, "__qualname__", "").startswith(_RANKING):
            advice = "different values tie on the reducer's rank; rank by every field"
        if walkers := [agent.name for agent in _walkers(graph, conflict)]:
            keys = "the keys inside" if conflict.nested else "the keys of"
            message = f"{keys} {name} come in the order in which the writes of {who} are merged"
            notes.insert(0, f"the values are equal, but the order of the keys shows in the work of {listed(walkers)}")
            advice = _SORT_THE_KEYS
        notes += [_STOPS[witness.stop]] if witness.stop else []
    if any(step.task and step.task.turn_input is not None for step in witness.counterexample.runs[0].steps):
        notes.append("it shows on a later turn of a thread, which starts from what the last one left")
    if tools is not None:
        advice = f"{advice}; or {_ONE_CALL}" if advice and conflict.channel != HANDOFF else _ONE_CALL
    if conflict.channel == HANDOFF:
        message = f"{who} can each hand off to the parent graph in one step, and only one of them takes effect"
        notes = ["the first to end wins; the other's update is dropped, and its tool call gets no reply"]
    sites = _sites(graph, conflict, witness.uses) + edge_sites(graph, list(agents))[:_MOST_EDGES_SHOWN]
    impact: Impact = "raises" if witness.counterexample.runs[0].error else IMPACTS[conflict.kind]
    return Finding(
        conflict.kind,
        "error",
        message,
        conflict.channel,
        agents,
        tuple(notes),
        advice,
        sites,
        witness.counterexample,
        impact,
        of_tool_calls=tools is not None,
    )


def _contending(conflict: Conflict) -> tuple[int, ...]:
    return tuple(n for n, rivals in enumerate(conflict.rivals) if rivals or any(n in pair for pair in conflict.within))


def undecided_finding(search: Search, conflict: Conflict, reason: Undecided) -> Finding:
    graph = search.system.graph
    uses = _contending(conflict)
    agents, sites = _names(graph, conflict, uses), _sites(graph, conflict, uses)
    if isinstance(reason, Doubted):
        advice = "annotate its result, or declare it with @lockstep_smt.declare or [tool.lockstep-smt.nodes]"
        return Finding("undecided", "unknown", str(reason), None, help=advice, locations=reason.sites)
    notes: tuple[str, ...] = ()
    obstacle = search.merging[conflict.channel].obstacle() if conflict.kind == "reducer-order" else None
    if stand_in := why_unknowable(graph.channels[conflict.channel].function):
        notes = (stand_in,)
    elif obstacle is not None:
        notes = (f"its reducer is not proved order-independent for these writes: {obstacle.reason}",)
        sites = (*([(obstacle.location, "this stopped the proof")] if obstacle.location else []), *sites)
    advice = "give the channel a precise type or a reducer of lockstep_smt.reducers, or order its writers"
    advice = _SORT_THE_KEYS if conflict.in_key_order else advice
    return Finding("undecided", "unknown", str(reason), conflict.channel, agents, notes, advice, sites)
