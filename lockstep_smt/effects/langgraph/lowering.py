"""From a run's tasks to the model's graph."""

import itertools
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

from lockstep_smt.effects.conditions import Conditions, only_tests
from lockstep_smt.effects.domain.guards import NEVER
from lockstep_smt.effects.entry import location_of
from lockstep_smt.effects.langgraph.accesses import Places
from lockstep_smt.effects.langgraph.channels import gathers_in
from lockstep_smt.effects.langgraph.prebuilt import is_stock_router, runs_tools
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.sightings import sighted_in
from lockstep_smt.effects.langgraph.sinks import Sinks, inner_runs
from lockstep_smt.effects.langgraph.tasks import Task
from lockstep_smt.effects.python.reading import is_sequence
from lockstep_smt.effects.races.inner_graphs import graphs_within, name_of, unprovable
from lockstep_smt.load.langgraph.channels import unknowable
from lockstep_smt.load.langgraph.wiring import Node
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model import conditions as c
from lockstep_smt.model.conditions import Condition, Pick
from lockstep_smt.model.graph import CALLER, HANDOFF, START, Access, Agent, Channel, Graph, Jump, Location, Write
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.model.values import freeze
from lockstep_smt.support.wording import quoted

_TAKEN = "what its caller makes of it"


def _with_distinct_values(writes: Iterable[Write]) -> set[str]:
    """The channels that are written only known dicts, in which no value stands under two keys."""
    keys: dict[tuple[str, Hashable], Hashable] = {}
    distinct: dict[str, bool] = {}
    for write in writes:
        entries = write.value.items() if isinstance(write.value, dict) else None
        alone = entries is not None and all(keys.setdefault((write.channel, freeze(v)), k) == k for k, v in entries)
        distinct[write.channel] = distinct.get(write.channel, True) and alone
    return {name for name, holds in distinct.items() if holds}


class Lowering:
    def __init__(self, run: Run, sinks: Sinks) -> None:
        self._run, self._sinks, self._vm, self._wiring = run, sinks, run.vm, run.wiring
        self._places = Places(run)
        self._never_tie = _with_distinct_values(write for task in run.all_tasks() for write, _ in task.writes)
        self._leaves = any(task.results.for_parent for task in run.all_tasks()) and not run.is_outermost
        self._kinds = {name: self._kinds_of(tasks.values()) for name, tasks in run.tasks.items()}

    def graph(self) -> Graph:
        run, wiring = self._run, self._wiring
        agents = {name: self._agent(node) for name, node in run.nodes.items()}
        barriers: dict[str, list[tuple[str, ...]]] = {}
        for sources, target in wiring.barriers:
            barriers.setdefault(target, []).append(sources)
        for name, (first, *others) in barriers.items():
            agents[name] = replace(agents[name], after=first, barriers=tuple(others))
        has_start = START in agents
        entry = (START,) if has_start else tuple(target for source, target in wiring.edges if source == START)
        channels = {name: self._channel(channel) for name, channel in wiring.channels.items()}
        if obstacles := tuple(self._obstacles()):
            agents[entry[0]] = replace(agents[entry[0]], inner=(*agents[entry[0]].inner, *obstacles))
        outputs = [name for name in wiring.output_keys if run.is_outermost or (run.output, name) in self._sinks.wanted]
        graph = Graph(
            tuple(agents.values()),
            channels | self._places.outside,
            tuple(edge for edge in wiring.edges if has_start or edge[0] != START),
            name=wiring.name,
            semantics="superstep",
            dependencies="explicit",
            entry=entry,
            outputs=None if run.is_outermost and channels.keys() <= set(outputs) else tuple(outputs),
            turns=wiring.checkpointed,
            edge_locations=wiring.edge_locations,
            sightings=(*wiring.sightings, *(Sighting("mutated", name) for name in self._changed_in_place())),
        )
        return self._with_caller(graph)

    def _with_caller(self, graph: Graph) -> Graph:
        """If the caller goes through the keys of an output, a last node stands for that."""
        facets = {name: self._sinks.wanted.get((self._run.output, name), set()) for name in self._wiring.channels}
        top, nested = (
            {n: None for n, seen in facets.items() if seen & kinds} for kinds in ({"order", "ties"}, {"nested"})
        )
        top = {name: None for name in top if not self._holds_lists(name)}
        walked = [name for name in {**top, **nested} if not graph.channels[name].is_plain]
        tools = [name for name, node in self._run.nodes.items() if runs_tools(node)]
        if not walked or not self._run.has_parallel_tasks or (len(tools) == 1 and self._is_sent_one_turn(tools[0])):
            return graph
        caller = Agent(CALLER, tuple(walked), (Write(_TAKEN),), defer=True, decides_on=())
        caller = replace(
            caller,
            key_order_reads={n: None for n in walked if n in top},
            nested_order_reads={n: None for n in walked if n in nested},
        )
        return replace(
            graph,
            agents=(*graph.agents, caller),
            channels={**graph.channels, _TAKEN: Channel(_TAKEN)},
            edges=(*graph.edges, *((agent.name, CALLER) for agent in graph.agents)),
            outputs=(*(graph.outputs or ()), _TAKEN),
        )

    def _holds_lists(self, name: str) -> bool:
        held = self._run.channels.held(name)
        return bool(held.refs) and all(is_sequence(ref.obj) for ref in held.refs)

    def _is_foreign_to(self, name: str, obj: object) -> bool:
        return all(place.channel != name for place in self._places.holders.get(obj, ()))  # type: ignore[call-overload]

    def _channel(self, channel: Channel) -> Channel:
        """A reducer is proved with the globals that it has now, so nothing may change one that it reads."""
        log = self._run.channels.reductions.get(channel.name)
        reads = (event.obj for event in (log.events if log else ()) if event.kind == "reads" and event.doubt is None)
        if any(obj.kind in ("live", "variable") and self._is_foreign_to(channel.name, obj) for obj in reads):
            return replace(channel, function=unknowable("its reducer uses something that changes as the graph runs"))
        if log and any(map(self._vm.world.is_chosen, log.touched)):
            return replace(channel, function=unknowable("its reducer uses something that the environment chooses"))
        return channel

    def _obstacles(self) -> Iterator[Graph]:
        """What keeps the whole graph from being proved."""
        yield from (unprovable(reason, location) for reason, location in self._wiring.unrecognised)
        if self._run.is_outermost:
            yield from (unprovable(reason, location) for reason, location in self._vm.world.settings.doubts)
        if (base := self._wiring.stubbed_base) and (
            self._run.has_parallel_tasks or self._vm.has_child_tasks or not self._run.is_outermost
        ):
            yield unprovable(f"a state schema comes from the stub {base}, so its channels are unknown", None)
        if self._vm.is_skimming and self._run.is_outermost:
            yield unprovable("the program is long and was only skimmed; `--thorough` reads more of it", None)
        locations = self._vm.names.locations
        for name, log in self._run.channels.reductions.items():
            for event in (
                event for event in log.events if event.kind != "reads" and self._sinks.possible.matters(event)
            ):
                obj = event.obj
                holders = {place.channel for place in self._places.holders.get(obj, ())}
                if event.doubt is None and (holders - {name} or obj.kind in ("live", "variable")):
                    reason = f"the reducer of {quoted(name)} changes {quoted(name_of(obj))}, which is not only its own"
                    yield unprovable(reason, locations[event.line])
                    break

    def _agent(self, node: Node) -> Agent:
        run, conditions = self._run, Conditions(self._vm)
        tasks = list(run.tasks[node.name].values())
        parts: list[tuple[Task, Condition]] = []
        completes: list[Condition] = []
        kinds = self._kinds[node.name]
        twins: list[tuple[Task, Condition]] = []
        for (task, *others), chosen in zip(kinds, conditions.choice(len(kinds)) if kinds else (), strict=True):
            twins += [(other, chosen) for other in others]
            if others:
                task = replace(task, writes=[(replace(write, apart=None), guard) for write, guard in task.writes])
            failed = conditions.choice()[1] if task.site in run.handlers else False
            parts.append((task, c.all_of([chosen, c.negation(failed)])))
            completes.append(c.all_of([parts[-1][1], conditions.of(task.completes)]))
            if task.site in run.handlers:
                # If only a router raises, the node's writes and the handler's both apply.
                reason = f"whether the router raises after {quoted(node.name)} could not be inferred"
                both = node.name in self._wiring.routers and self._places.doubt(reason, node.location)
                parts.append((run.handlers[task.site], c.all_of([chosen, c.any_of([failed, both])])))
        location = location_of(getattr(node.body, "function", None)) or node.location
        jumps = [jump for task, when in parts for jump in self._jumps(task, conditions, when)]
        pauses = run.is_outermost and any(task.log.noted("pauses") for task, _ in parts + twins)
        always = all(task.completes == 1 and task.site not in run.handlers for task in tasks)
        agent = Agent(
            node.name,
            writes=tuple(
                replace(write, when=holds, location=write.location or location)
                for task, when in parts
                for (write, _), own in zip(
                    task.writes, conditions.of_each([(w.channel, g) for w, g in task.writes]), strict=True
                )
                if (holds := c.all_of([when, own])) is not False
            ),
            location=location,
            # A repeated trigger fires once, but each Send is a task of its own.
            jumps=(*dict.fromkeys(j for j in jumps if j.send is None), *(j for j in jumps if j.send is not None)),
            defer=node.defer,
            unsent=self._pick_of(node.name, None),
            completes=always or c.any_of(completes),
            accesses=tuple(
                dict.fromkeys(a for task, when in parts + twins for a in self._accesses(task, conditions, when))
            ),
            inner=tuple(graph for task, _ in parts + twins for graph in self._inner(task)),
            pauses_before=run.is_outermost and (node.pauses_before or pauses),
            pauses_after=run.is_outermost and (node.pauses_after or pauses),
        )
        # Last, so that they take no number from a choice that a proof uses.
        agent = replace(agent, sightings=tuple(dict.fromkeys(self._sightings(node, parts + twins, conditions))))
        if runs_tools(node):
            agent = replace(agent, in_call_order=self._is_sent_one_turn(node.name), tools=self._tools_in(agent))
        return self._with_reads(agent, [task for task, _ in parts + twins])

    def _sightings(self, node: Node, parts: list[tuple[Task, Condition]], conditions: Conditions) -> Iterator[Sighting]:
        mapped = (
            target for router in self._wiring.routers.get(node.name, ()) for target in (router.ends or {}).values()
        )
        yield Sighting("declares", among=(*node.declared_targets, *mapped))
        for task, when in parts:
            for seen in (seen for seen in sighted_in(self._run, task) if seen.guard != NEVER):
                place = self._vm.names.locations[seen.line]
                own = place is not None and is_users(place.file)
                # What a library's node does with its own state is not for the user to change.
                # Its rewrites count only if the user gave it subagents, beside the one that it may have anyway.
                delegates = seen.kind == "rewrites" and len({id(each.wiring) for each in inner_runs(task)}) > 1
                if own or delegates or seen.kind in ("embeds", "leaves", "pauses"):
                    holds = c.all_of([when, conditions.of(seen.guard)])
                    yield Sighting(seen.kind, seen.subject, holds, place if own else None, seen.detail, seen.among)

    def _is_sent_one_turn(self, name: str) -> bool:
        """Whether its Sends in a step are those of a single task: nothing but tool calls ever runs together."""
        run, guards = self._run, self._vm.guards
        for task in run.all_tasks():
            others = [route for route in task.results.routes if route.target != name or route.send is None]
            sent = [route for route in task.results.routes if route not in others]
            static = {target for source, target in self._wiring.edges if source == task.node.name}
            pairs = (*itertools.combinations(others, 2), *itertools.product(others, sent))
            if (sent and task.payload is not None) or any(route.many for route in others):
                return False
            if static and (sent or len(static.union(route.target for route in others)) > 1):
                return False
            if any(guards.meet(a.guard, b.guard) for a, b in pairs):
                return False
        # Each call's task has a router of its own, so two of them may start different nodes.
        leaving = {route.target for task in run.tasks[name].values() for route in task.results.routes}
        return len(leaving) < 2 or all(map(is_stock_router, self._wiring.routers.get(name, ())))

    def _tools_in(self, agent: Agent) -> dict[Location, str]:
        """By the outermost function that was run and that spans each location."""
        codes = sorted((code for code in self._vm.codes.values() if code.is_users), key=lambda code: -code.node.lineno)
        places = (*(write.location for write in agent.writes), *(access.location for access in agent.accesses))
        return {
            place: code.name
            for place in filter(None, places)
            for code in codes
            if code.file == place.file and code.node.lineno <= place.line <= (code.node.end_lineno or 0)
        }

    def _kinds_of(self, tasks: Iterable[Task]) -> list[list[Task]]:
        kinds: dict[Hashable, list[Task]] = {}
        for task in tasks:
            kinds.setdefault(self._outline_of(task), []).append(task)
        return list(kinds.values())

    def _pick_of(self, name: str, argument: Hashable) -> Condition:
        """An agent's first choice is the kind of its task."""
        task, kinds = self._run.tasks[name].get(argument), self._kinds[name]
        places = [place for place, kind in enumerate(kinds) if any(each is task for each in kind)]
        return Pick(1, places[0], len(kinds)) if places and len(kinds) > 1 else True

    def _outline_of(self, task: Task) -> Hashable:
        """Tasks with one outline need no choice between them."""
        if task.site in self._run.handlers or self._sinks.has_uses(task):
            return task.site
        writes = tuple((repr(replace(write, apart=None)), guard) for write, guard in task.writes)
        return writes, tuple((r.target, r.guard, r.send is None, r.many) for r in task.results.routes), task.completes

    def _jumps(self, task: Task, conditions: Conditions, when: Condition) -> Iterator[Jump]:
        taken = conditions.of_each([(None, route.guard) for route in task.results.routes])
        meeting = itertools.combinations((route.guard for route in task.results.routes), 2)
        alone = task.site not in self._run.handlers and not any(self._vm.guards.meet(*pair) for pair in meeting)
        alone &= all(task is not handler for handler in self._run.handlers.values())
        for place, route in enumerate(task.results.routes):
            if (holds := c.all_of([when, taken[place]])) is not False:
                send = None if route.send is None else "many" if route.many else "one"
                senders = [
                    each for kind in self._kinds.get(task.node.name, ()) if kind[0].site == task.site for each in kind
                ]
                picks = [self._pick_of(route.target, (each.site, each.results.routes[place].send)) for each in senders]
                gives = c.any_of(picks) if send and picks else True
                yield Jump(route.target, holds, send, self._vm.names.locations[route.line], gives, alone)  # type: ignore[arg-type]

    def _accesses(self, task: Task, conditions: Conditions, when: Condition) -> Iterator[Access]:
        places, locations = self._places, self._vm.names.locations
        own = list(places.accesses(task, self._sinks.uses, conditions, when))
        yield from own
        if self._leaves:
            # The first to leave ends the run, and its siblings with it.
            for command, guard in task.results.for_parent:
                holds = c.all_of([when, conditions.of(guard)])
                yield Access(
                    places.outside_named(HANDOFF),
                    "changes",
                    when=holds,
                    location=locations[command.line] or task.node.location,
                )
            for access in [access for access in own if access.kind != "inspects"][:1]:
                doubt = places.doubt(
                    f"{quoted(task.node.name)} may be cancelled by a Command for the parent graph", access.location
                )
                yield Access(
                    places.outside_named(HANDOFF), "inspects", when=c.all_of([when, doubt]), location=access.location
                )
        for note in task.log.noted("pauses")[:1] if self._wiring.checkpointed else ():
            reason = "a change in place may or may not be in the checkpoint from which the run resumes"
            doubt = places.doubt(reason, locations[note.line])
            for name in self._changed_in_place():
                yield Access(name, "inspects", when=c.all_of([when, doubt]), location=locations[note.line])

    def _changed_in_place(self) -> list[str]:
        changes = (e for task in self._run.all_tasks() for e in task.log.events if e.kind != "reads")
        return list(dict.fromkeys(p.channel for event in changes for p in self._places.holders.get(event.obj, ())))

    def _inner(self, task: Task) -> Iterator[Graph]:
        vm, node, locations = self._vm, task.node, self._vm.names.locations
        yield from (Lowering(inner, self._sinks).graph() for inner in inner_runs(task))
        unseen = [note for note in task.log.noted("changes unseen") if vm.host.runs_together(vm)]
        for note in (note for note in (*task.log.noted("unknown"), *unseen) if not vm.is_skimming):
            yield unprovable(
                f"{quoted(node.name)} cannot be read: {note.detail}", locations[note.line] or node.location
            )
        own = task.sinks | task.decisions | task.choices
        for inner in (each for run in inner_runs(task) for each in run.all_tasks()):
            own &= ~(inner.sinks | inner.decisions | inner.choices)
        yield from graphs_within(vm, task.log, task.live, own, self._sinks.uses)
        if node.cache_key is not None:
            reason = f"{quoted(node.name)} is cached by a key of the project's, so it may give another input's writes"
            yield unprovable(reason, location_of(node.cache_key) or node.location)
        changes = (e for e in task.log.events if e.kind != "reads" and e.obj in self._places.holders)
        if self._wiring.checkpointed and task.log.noted("pauses") and (change := next(changes, None)):
            reason = f"{quoted(node.name)} changes the state in place and pauses, which races with the last checkpoint"
            yield unprovable(reason, locations[change.line])

    def _channels_in(self, deps: int) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for source in self._vm.names.sources_in(deps):
            if source.kind == "state" and source.subject == self._run.site:
                found.setdefault(str(source.key), set()).add(source.facet)
        return found

    def _chooses(self, task: Task) -> bool:
        """Whether anything decides what it does, beyond the tests of the snapshot that are in its conditions."""
        guards = (*(guard for _, guard in task.writes), *(route.guard for route in task.results.routes))
        return bool(task.results.for_parent) or any(only_tests(self._vm, guard) != guard for guard in guards)

    def _with_reads(self, agent: Agent, tasks: list[Task]) -> Agent:
        everything = deciding = risks = 0
        for task in tasks:
            deciding |= task.decisions | task.failure | (task.choices if self._chooses(task) else 0)
            risks |= task.log.risks
            everything |= task.sinks | task.choices | deciding | risks
        decided = {*self._channels_in(deciding), *(name for name in self._channels_in(risks) if not self._lasts(name))}
        read = self._channels_in(everything)
        for test in (atom for atom in agent.atoms() if isinstance(atom, c.Test)):
            read.setdefault(test.channel, {"value"})
        if tasks and (declared := tasks[0].declared_reads) is not None:
            read = {name: {"value", "order", "nested"} for name in declared}
        names = [name for name in self._wiring.channels if name in read]
        lists = [name for name in names if self._holds_lists(name)]

        def walking(facets: set[str], among: Iterable[str]) -> dict[str, Location | None]:
            return {name: self._walked_at(tasks, name) or agent.location for name in among if read[name] & facets}

        keyed = (n for n in names if n not in lists and (n not in self._never_tie or "order" in read[n]))
        return replace(
            agent,
            reads=tuple(names),
            unordered_reads=tuple(name for name in lists if not read[name] & {"order", "ties"}),
            key_order_reads=walking({"order", "ties"}, keyed),
            nested_order_reads=walking({"nested"}, names),
            decides_on=tuple(name for name in names if name in decided),
        )

    def _lasts(self, name: str) -> bool:
        """Whether any difference in the channel stays to the end of the run, and so shows whatever else it causes."""
        channel, tasks = self._wiring.channels[name], self._run.all_tasks()
        overwritten = any(each.channel == name and each.overwrites for task in tasks for each in task.settled)
        shown = self._run.is_outermost and name in self._wiring.output_keys
        return shown and gathers_in(channel) is list and not (channel.ephemeral or overwritten)

    def _walked_at(self, tasks: list[Task], name: str) -> Location | None:
        notes = ((note, task.log.notes[note][1]) for task in tasks for note in task.log.noted("walks"))
        lines = [note.line for note, deps in notes if self._channels_in(deps).get(name, set()) - {"value"}]
        return self._vm.names.locations[lines[-1]] if lines else None
