"""The decision procedure for a superstep graph, and the wording of what it finds."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from lockstep_smt.confluence.superstep.conflicts import Conflict, find_conflicts, mergings
from lockstep_smt.confluence.superstep.pairs import Pairs
from lockstep_smt.confluence.superstep.search import Doubted, Search
from lockstep_smt.confluence.superstep.warnings import duplication_warnings, edge_sites, wiring_warnings
from lockstep_smt.confluence.superstep.witness import Witness, find_witness
from lockstep_smt.frontends.langgraph.channels import why_unknowable
from lockstep_smt.model.errors import Undecided
from lockstep_smt.model.graph import Agent, Graph, Location
from lockstep_smt.model.results import Counterexample, Finding, Impact
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.model.wording import listed, quoted

Confirm = Callable[[Counterexample], bool]
_TRACES_TRIED = 4
_MOST_EDGES_SHOWN = 6
_RANKING = ("best_by.<locals>", "merge_by_key.<locals>")
_SORT_THE_KEYS = "go through the keys with `sorted(...)`, or dump the dict with `sort_keys=True`"
_IMPACTS: dict[str, Impact] = {
    "collision": "raises",
    "shared-mutation": "varies with timing",
    "reducer-order": "depends on merge order",
}


def findings_of(graph: Graph, confirm: Confirm = lambda _: True, warn: bool = True) -> Iterator[Finding]:
    """Errors, reasons for not knowing, and warnings. With neither of the first two, the graph is proved confluent.

    `confirm` is a further check that each counterexample must pass.
    """
    pairs = Pairs(Triggers(graph))
    merging = mergings(pairs)
    search = Search(pairs, merging)
    raced = set()
    conflicts = sorted(find_conflicts(pairs, merging), key=lambda conflict: list(_IMPACTS).index(conflict.kind))
    contenders: dict[tuple[str, str], tuple[str, ...]] = {}
    for conflict in conflicts:
        key = conflict.kind, conflict.channel
        contenders[key] = tuple(
            dict.fromkeys([*contenders.get(key, ()), *_names(graph, conflict, _contending(conflict))])
        )
    for conflict in conflicts:
        if (key := (conflict.kind, conflict.channel)) in raced:
            continue
        try:
            for tried, trace in enumerate(search.traces(conflict), 1):
                witness = find_witness(pairs.triggers, conflict, trace)
                if witness is not None and confirm(witness.counterexample):
                    raced.add(key)
                    yield replace(_error(graph, conflict, witness), contenders=contenders[key])
                    break
                if tried == _TRACES_TRIED:
                    raise Undecided(f"no values were found that show a difference in {quoted(conflict.channel)}")
        except Undecided as reason:
            yield _undecided(search, conflict, reason)
    checked: set[int] = set()
    for number, agent in enumerate(graph.agents):
        for inner in agent.inner if pairs.can_run(number) else ():
            if id(inner) not in checked:
                checked.add(id(inner))
                yield from (replace(f, within=(agent.name, *f.within)) for f in findings_of(inner, confirm, warn))
    if warn:
        yield from wiring_warnings(search)
        yield from duplication_warnings(search)


def _sites(graph: Graph, conflict: Conflict, uses: tuple[int, ...]) -> tuple[tuple[Location, str], ...]:
    sites = [(graph.channels[conflict.channel].location, "the channel")]
    for use in (conflict.uses[number] for number in uses):
        agent = graph.agents[use.agent]
        if conflict.kind == "shared-mutation":
            access = agent.accesses[use.place]
            sites.append(
                (access.location, f"{quoted(agent.name)} {'reads' if access.kind == 'inspects' else 'changes'} it")
            )
        else:
            sites.append((agent.writes[use.place].location or agent.location, f"written by {quoted(agent.name)}"))
    for agent in _walkers(graph, conflict):
        sites.append((agent.key_order_reads[conflict.channel], f"{quoted(agent.name)} goes through its keys"))
    return tuple(dict.fromkeys((site, label) for site, label in sites if site is not None))


def _walkers(graph: Graph, conflict: Conflict) -> list[Agent]:
    return [agent for agent in graph.agents if conflict.in_key_order and conflict.channel in agent.key_order_reads]


def _names(graph: Graph, conflict: Conflict, uses: tuple[int, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(graph.agents[conflict.uses[number].agent].name for number in uses))


def _error(graph: Graph, conflict: Conflict, witness: Witness) -> Finding:
    name, agents = quoted(conflict.channel), _names(graph, conflict, witness.uses)
    copies = sum(
        step.agent == agents[0] and bool(step.task and step.task.sent) for step in witness.counterexample.runs[0].steps
    )
    who = listed(agents) if len(agents) > 1 else f"parallel tasks of {listed(agents)}" if copies else listed(agents)
    advice = None
    if conflict.kind == "collision":
        plain = graph.channels[conflict.channel].reducer == "last"
        message = f"{name} gets two {'writes' if plain else 'Overwrites'} in one step, from {who}"
        notes = ["LangGraph raises InvalidUpdateError at the second, even if the values are equal"]
        advice = "order the writers, give each its own key, or give the channel a reducer" if plain else None
    elif conflict.kind == "shared-mutation":
        message = f"{name} is changed in place while {who} run in parallel"
        notes = ["parallel tasks share the state's objects, so the result depends on thread timing"]
        advice = "copy the value before changing it, and return the change as a write"
    else:
        message = f"{name} depends on the order in which the writes of {who} are merged"
        change = "a rename" if len(agents) > 1 else "another order"
        notes = [
            f"LangGraph merges by node name, then Send position: runs agree today, but {change} changes the result"
        ]
        if getattr(graph.channels[conflict.channel].function, "__qualname__", "").startswith(_RANKING):
            advice = "different values tie on the reducer's rank; rank by every field"
        if walkers := [agent.name for agent in _walkers(graph, conflict)]:
            message = f"the keys of {name} come in the order in which the writes of {who} are merged"
            notes.insert(0, f"the dicts are equal, but the order of the keys shows in the work of {listed(walkers)}")
            advice = _SORT_THE_KEYS
        notes += ["the runs are shown up to the step in which a task decides on this value"] * witness.decides
    sites = _sites(graph, conflict, witness.uses) + edge_sites(graph, list(agents))[:_MOST_EDGES_SHOWN]
    impact: Impact = "raises" if witness.counterexample.runs[0].error else _IMPACTS[conflict.kind]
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
    )


def _contending(conflict: Conflict) -> tuple[int, ...]:
    return tuple(n for n, rivals in enumerate(conflict.rivals) if rivals or any(n in pair for pair in conflict.within))


def _undecided(search: Search, conflict: Conflict, reason: Undecided) -> Finding:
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
