"""Wiring that is confluent or not, but probably not what its author meant."""

import contextlib
from collections.abc import Iterator

from lockstep_smt.flow import dag
from lockstep_smt.model import types
from lockstep_smt.model.graph import CALLER, Channel, Graph, Location, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.templates import Echo
from lockstep_smt.model.values import EMPTY, OPAQUE, sample
from lockstep_smt.replay.folds import ReducerFailed, guarded_call
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, solve
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.decide.search import Search
from lockstep_smt.superstep.encode.control_states import LIMIT
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import listed, quoted

# Warnings are a courtesy, so they get a fixed amount of unrolling.
_MOST_TASKS = 3_000


def _possible(goals: dict[int, Term], steps: list[Transition]) -> list[int]:
    """The goals that some run reaches without resting on a doubt."""
    certain = t.all_of(~doubt for step in steps for doubt in step.doubts)
    left = {key: goal for key, goal in goals.items() if goal is not t.FALSE}
    found = [key for key, goal in left.items() if goal is t.TRUE]
    with logged(), contextlib.suppress(Undecided):
        while (left := {k: g for k, g in left.items() if k not in found}) and (
            solver := solve("", [t.any_of(left.values()), certain], LIMIT // 10)
        ):
            found += [key for key, value in zip(left, solver.values(list(left.values())), strict=True) if value]
    return sorted(found)


def wiring_warnings(search: Search) -> Iterator[Finding]:
    triggers, graph = search.pairs.triggers, search.system.graph
    joins = [n for n, preds in enumerate(triggers.preds) if len(preds) + (n in triggers.entry) > 1]
    joins = [n for n in joins if n not in triggers.at_most_once and n not in triggers.looping]
    joins = [n for n in joins if graph.agents[n].name != CALLER]
    partial = {
        item.via for item in search.pairs.items if item.kind == "arrived" and search.pairs.held_together(item, item)
    }
    if not joins and not partial:
        return
    steps, tasks = [], 0
    for step in search.steps():
        steps.append(step)
        if (tasks := tasks + len(step.state.tasks)) > _MOST_TASKS:
            break
    twice = {}
    for join in joins:
        ran = again = t.FALSE
        for step in steps:
            now = step.state.tasks.get((join, 0), t.FALSE) | step.state.tasks.get((join, 1), t.FALSE)
            ran, again = ran | now, again | (ran & now)
        twice[join] = again
    repeated = _possible(twice, steps)
    for join in repeated:
        if join not in dag.closure(
            triggers.succs, (s for other in repeated if other != join for s in triggers.succs[other])
        ):
            sources = list(dict.fromkeys(graph.agents[pred].name for pred in triggers.preds[join]))
            name = graph.agents[join].name
            yield Finding(
                "runs-twice",
                "warning",
                f"{quoted(name)} can run twice, because {listed(sources)} trigger it in different steps",
                agents=(name,),
                help=f"wait for all of them with one list edge, add_edge({sources!r}, {name!r}), or defer the node",
                locations=edge_sites(graph, [name]),
            )
    stuck = {
        barrier: t.any_of(
            step.next.finished & term
            for step in steps
            for (via, _), term in step.next.arrived.items()
            if via == barrier
        )
        for barrier in sorted(partial)
    }
    for barrier in _possible(stuck, steps):
        waited_for, target = triggers.barriers[barrier]
        name, sources = graph.agents[target].name, [graph.agents[source].name for source in waited_for]
        yield Finding(
            "barrier-never-fires",
            "warning",
            f"{quoted(name)} waits for {listed(sources)}, but a run can end with only some of them done",
            agents=(name,),
            help="it is then skipped with no error; use plain edges from branches that exclude each other",
            locations=edge_sites(graph, [name]),
        )


def edge_sites(graph: Graph, targets: list[str]) -> tuple[tuple[Location, str], ...]:
    wanted = set(targets)
    return tuple(
        (site, f"edge to {quoted(target)}") for (_, target), site in graph.edge_locations.items() if target in wanted
    )


def _repeats_items(channel: Channel) -> bool:
    """Whether merging a list's own items into it lengthens it, as seen by running the reducer."""
    if channel.function is None:
        return channel.builtin.appends
    kind = next((m for m in types.members_of(channel.held) if isinstance(m, types.ListOf)), None)
    try:
        return kind is not None and len(guarded_call(channel.function, sample(kind, 1, "a"), sample(kind, 1, "a"))) > 1
    except (ReducerFailed, TypeError, ValueError):
        return False


def _resent(graph: Graph, search: Search, agent: int, write: Write) -> bool:
    channel = graph.channels[write.channel]
    if not isinstance(write.shape, Echo) or write.overwrite or not _repeats_items(channel):
        return False
    earlier = dag.closure(search.pairs.triggers.preds, search.pairs.triggers.preds[agent])
    written = any(other.channel == write.channel for number in earlier for other in graph.agents[number].writes)
    # The input counts only if nothing else ever fills the list, as then that is its purpose.
    filled = any(w.channel == write.channel and w.shape != Echo() for other in graph.agents for w in other.writes)
    return written or (channel.takes_input and not filled) or channel.initial not in (EMPTY, OPAQUE, [])


def duplication_warnings(search: Search) -> Iterator[Finding]:
    graph = search.system.graph
    for number, agent in enumerate(graph.agents):
        resent = {
            w.channel: w for w in agent.writes if search.pairs.can_run(number) and _resent(graph, search, number, w)
        }
        for name, write in resent.items():
            yield Finding(
                "duplicate-append",
                "warning",
                f"{quoted(agent.name)} sends the items of {quoted(name)} back, and the reducer appends them again",
                name,
                (agent.name,),
                help="return only the new items; for a subgraph, leave the key out of its input schema",
                locations=((write.location, "written here"),) if write.location else (),
            )
        for access in agent.accesses:
            if access.kind == "reduces" and _repeats_items(graph.channels[access.channel]):
                yield Finding(
                    "duplicate-append",
                    "warning",
                    f"the router after {quoted(agent.name)} makes its write to {quoted(access.channel)} apply twice",
                    access.channel,
                    (agent.name,),
                    ("a router runs the reducer on the shared value, and this reducer changes that value in place",),
                    "make the reducer return a new list",
                    ((access.location, "the router"),) if access.location else (),
                )
