"""Wiring that is confluent or not, but probably not what its author meant."""

import ast
import contextlib
import operator
from collections.abc import Iterator

from lockstep_smt.flow import dag
from lockstep_smt.model import types
from lockstep_smt.model.conditions import All, Pick, Test, all_of
from lockstep_smt.model.graph import CALLER, Agent, Channel, Graph, Location, Write
from lockstep_smt.model.results import Finding
from lockstep_smt.model.templates import WriteBack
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


def _first_steps(search: Search, straight: bool) -> list[Transition]:
    steps, tasks = [], 0
    for step in search.steps(straight):
        steps.append(step)
        if (tasks := tasks + len(step.state.tasks)) > _MOST_TASKS:
            break
    return steps


def _why_skipped(graph: Graph, sources: list[str]) -> tuple[str, ...]:
    """The routes that can leave out one of the nodes that a barrier waits for."""
    causes = (
        f"{quoted(agent.name)} can send {quoted(jump.target)} no task, as with an empty list of Sends"
        if jump.send == "many"
        else f"{quoted(agent.name)} does not always route to {quoted(jump.target)}"
        for agent in graph.agents
        for jump in agent.jumps
        if jump.target in sources and jump.when is not True
    )
    return tuple(dict.fromkeys(causes))


def _guarded_sends_happen(search: Search, steps: list[Transition]) -> Term:
    """Sends that are made only where a value is not empty are taken to be one for each of its items."""
    taken = []
    for step in steps:
        for slot in step.state.tasks:
            for jump in (jump for jump in search.pairs.triggers.jumps[slot[0]] if jump.send == "many"):
                parts = jump.when.parts if isinstance(jump.when, All) else ()
                if any(isinstance(part, Test) and part.op == "truthy" for part in parts):
                    guard = all_of(part for part in parts if not isinstance(part, Pick))
                    taken.append(~step.happens(slot, guard) | step.happens(slot, jump.when))
    return t.all_of(taken)


def _running_twice(joins: list[int], steps: list[Transition]) -> dict[int, Term]:
    ran, again = dict.fromkeys(joins, t.FALSE), dict.fromkeys(joins, t.FALSE)
    for tasks in (step.state.tasks for step in steps):
        for join in sorted({agent for agent, _ in tasks if agent in ran}):
            now = tasks.get((join, 0), t.FALSE) | tasks.get((join, 1), t.FALSE)
            again[join] |= ran[join] & now
            ran[join] |= now
    return again


def wiring_warnings(search: Search) -> Iterator[Finding]:
    triggers, graph = search.pairs.triggers, search.system.graph
    joins = [n for n, preds in enumerate(triggers.preds) if len(preds) + (n in triggers.entry) > 1]
    joins = [n for n in joins if n not in triggers.at_most_once]
    joins = [n for n in joins if graph.agents[n].name != CALLER]
    # Steps that take no loop still fire barriers, so one pass of a loop that a barrier closes cannot be told apart.
    closed = [
        target for sources, target in triggers.barriers if any((s, target) in triggers.loops_back for s in sources)
    ]
    joins = [n for n in joins if not (closed and n in triggers.looping)]
    partial = {
        item.via for item in search.pairs.items if item.kind == "arrived" and search.pairs.held_together(item, item)
    }
    if not joins and not partial:
        return
    steps = _first_steps(search, straight=False)
    # In a loop, a second run counts only within one pass.
    one_pass = _first_steps(search, straight=True) if triggers.looping.keys() & set(joins) else []
    twice = _running_twice([join for join in joins if join not in triggers.looping], steps)
    twice |= _running_twice([join for join in joins if join in triggers.looping], one_pass)
    repeated = _possible(twice, steps + one_pass)
    forward = [[s for s in succs if (n, s) not in triggers.loops_back] for n, succs in enumerate(triggers.succs)]
    for join in repeated:
        if join not in dag.closure(forward, (s for other in repeated if other != join for s in forward[other])):
            sources = list(dict.fromkeys(graph.agents[p].name for p in triggers.preds[join] if join in forward[p]))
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
    sends = _guarded_sends_happen(search, steps) if stuck else t.TRUE
    for barrier in _possible({barrier: term & sends for barrier, term in stuck.items()}, steps):
        waited_for, target = triggers.barriers[barrier]
        name, sources = graph.agents[target].name, [graph.agents[source].name for source in waited_for]
        yield Finding(
            "barrier-never-fires",
            "warning",
            f"{quoted(name)} waits for {listed(sources)}, but a run can end with only some of them done",
            agents=(name,),
            notes=_why_skipped(graph, sources),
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


def _holds_its_channel(write: Write) -> bool:
    """Whether the channel's whole value is a summand or an item of what is written."""

    def holds(part: ast.expr) -> bool:
        if isinstance(part, ast.BinOp) and isinstance(part.op, ast.Add):
            return holds(part.left) or holds(part.right)
        return (
            any(map(holds, part.elts))
            if isinstance(part, ast.List)
            else ast.unparse(part) == f"state[{write.channel!r}]"
        )

    return write.formula is not None and holds(ast.parse(write.formula, mode="eval").body)


def _sighted(agent: Agent, write: Write, kind: str) -> bool:
    return any(
        (each.kind, each.subject, each.location) == (kind, write.channel, write.location) for each in agent.sightings
    )


def _adds_to_itself(channel: Channel, agent: Agent, write: Write) -> bool:
    """Whether a sum is written its own value, alone or with something added."""
    if channel.function is not operator.add or channel.held not in (types.INT, types.FLOAT) or write.overwrite:
        return False
    return isinstance(write.shape, WriteBack) or _holds_its_channel(write) or _sighted(agent, write, "adds to")


def _resent(graph: Graph, search: Search, agent: int, write: Write) -> bool:
    channel = graph.channels[write.channel]
    is_resent = (
        (
            isinstance(write.shape, WriteBack)
            or _holds_its_channel(write)
            or _sighted(graph.agents[agent], write, "trims")
        )
        and not write.overwrite
        and _repeats_items(channel)
    )
    if not is_resent and not _adds_to_itself(channel, graph.agents[agent], write):
        return False
    earlier = dag.closure(search.pairs.triggers.preds, search.pairs.triggers.preds[agent])
    written = any(other.channel == write.channel for number in earlier for other in graph.agents[number].writes)
    # The input counts only if nothing else ever fills the list, as then that is its purpose.
    filled = any(w.channel == write.channel and w.shape != WriteBack() for other in graph.agents for w in other.writes)
    return written or (channel.takes_input and not filled) or channel.initial not in (EMPTY, OPAQUE, [], 0)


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
                f"{quoted(agent.name)} sends the total of {quoted(name)} back, and the reducer adds it again"
                if _adds_to_itself(graph.channels[name], agent, write)
                else f"{quoted(agent.name)} sends the items of {quoted(name)} back, and the reducer appends them again",
                name,
                (agent.name,),
                help="return only what is new; for a subgraph, leave the key out of its input schema",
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
