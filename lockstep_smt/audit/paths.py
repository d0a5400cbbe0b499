"""Follow what reaches a sink back through the channels, to the input or a model, and word it."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from lockstep_smt import frameworks
from lockstep_smt.audit import calls
from lockstep_smt.audit.machine import AuditingMachine, Hit, carried_by
from lockstep_smt.frameworks.code import CodeReader
from lockstep_smt.frontends.frameworks import Program
from lockstep_smt.frontends.langgraph.loading import Loaded
from lockstep_smt.inference.graphs import traced
from lockstep_smt.inference.shared_state import SharingMachine
from lockstep_smt.inference.tasks import Task
from lockstep_smt.inference.unknowns import Origin
from lockstep_smt.inference.volatility import Volatile
from lockstep_smt.model.graph import Agent, Channel, Graph, Location, Write
from lockstep_smt.model.requirements import Provenance
from lockstep_smt.model.results import Audit, Finding
from lockstep_smt.model.triggers import Triggers
from lockstep_smt.model.wording import quoted
from lockstep_smt.requirements.checking import may_break

_ADVICE = {
    calls.CODE: "parse it with `ast.literal_eval` or `json.loads`, or look it up in a table of allowed actions",
    calls.SHELL: "pass a list of arguments with no shell, or wrap each value in `shlex.quote`",
    calls.SQL: "keep the statement constant, and pass the values as parameters",
}
_TAINT, _INPUT = "<taint>", "<input>"
_LONGEST_CHAIN = 8

Steps = list[tuple[Location, str]]


@dataclass(frozen=True)
class _Flow:
    """Where the text starts, the lines that it passes, and the nodes and channels on its way."""

    source: str
    steps: Steps
    nodes: tuple[str, ...]
    channels: tuple[str, ...] = ()


def audit(loaded: Loaded, graph: Graph) -> Audit:
    settings = {"sanitizers": loaded.sanitizers}
    found: list[tuple[Hit, _Flow]] = []
    machines: list[tuple[str, object]] = []
    if isinstance(loaded.wiring, Program):
        code = CodeReader(Volatile(), {}, type("Machine", (AuditingMachine, SharingMachine), settings))
        frameworks.outline_of(loaded.wiring, code, cautious=True)
        machines += code.machines
        found += [(hit, _direct(name, hit.origin)) for name, vm in code.machines for hit in _hits(vm)]
    else:
        promoters = {name for rule in graph.requirements if isinstance(rule, Provenance) for name in rule.promoters}
        for inferred, tasks in traced(loaded.wiring, {}, type("Machine", (AuditingMachine,), settings)):
            machines += [(name, task.vm) for name, task in tasks.items()]
            found += _Tracer(inferred, tasks, promoters).flows()
    # One finding for each sink. A model's output tells the user more than the input does.
    best = {hit.location: (hit, flow) for hit, flow in sorted(found, key=lambda each: len(each[1].steps))}
    findings = tuple(
        _finding(*best[site]) for site in sorted(best, key=lambda site: (site.file, site.line, site.column))
    )
    unread = (
        f"part of {quoted(name)} was not read: {lost.reason}"
        for name, vm in machines
        for lost in getattr(vm, "unread", ())
    )
    return Audit(findings, tuple(dict.fromkeys(unread)))


def _hits(vm: object) -> Collection[Hit]:
    return vm.hits if isinstance(vm, AuditingMachine) else ()


def _key(origin: Origin) -> str:
    """The name of a state key, without the attributes that lead to the state."""
    name = origin.name
    for prefix in ("session.", "state.", "context."):
        name = name.removeprefix(prefix)
    return name


def _direct(node: str, origin: Origin) -> _Flow:
    if origin.source == "state":
        source, first = f"the state's {quoted(_key(origin))}", f"{quoted(node)} reads {quoted(_key(origin))}"
    else:
        source, first = "a model's output", f"a model's output: {origin.name}"
    lines = [site for site in origin.trail if site]
    return _Flow(source, [(site, "passes here" if place else first) for place, site in enumerate(lines)], (node,))


def _finding(hit: Hit, flow: _Flow) -> Finding:
    steps = [
        (site, label) for site, label in flow.steps if (site.file, site.line) != (hit.location.file, hit.location.line)
    ]
    through = [f"it passes through {' -> '.join(map(quoted, flow.channels))}"] if flow.channels else []
    return Finding(
        "unsafe-sink",
        "error",
        f"{flow.source} may reach {hit.kind} unsanitised, by `{hit.call}` in {quoted(flow.nodes[-1])}",
        flow.channels[-1] if flow.channels else _key(hit.origin) if hit.origin.source == "state" else None,
        tuple(dict.fromkeys(flow.nodes)),
        (*through, "this is a lint: the path was read from source, and not run"),
        _ADVICE[hit.kind],
        ((hit.location, f"runs it as {hit.kind}" if hit.kind != calls.SHELL else "hands it to a shell"), *steps),
    )


class _Tracer:
    def __init__(self, graph: Graph, tasks: Mapping[str, Task], promoters: Collection[str]) -> None:
        self._graph, self._tasks, self._promoters = graph, tasks, promoters
        self._inputs = next((task.wiring.input_keys for task in tasks.values()), ())
        self._reaches: dict[tuple[str, str, str], bool] = {}

    def flows(self) -> Iterator[tuple[Hit, _Flow]]:
        for name, task in self._tasks.items():
            for hit in _hits(task.vm):
                if (flow := self._back(name, hit.origin, hit.kind, set())) is not None:
                    yield hit, flow

    def _back(self, node: str, origin: Origin, kind: str, seen: set[tuple[str, str]]) -> _Flow | None:
        own, channel = _direct(node, origin), origin.name
        # What a Send carries was read by the sender, whose snapshot is not traced.
        if origin.source == "model" or self._tasks[node].payloads:
            return own
        if (node, channel) in seen or len(seen) > _LONGEST_CHAIN * len(self._tasks):
            return None
        seen.add((node, channel))
        for writer, site, carried in self._writes(channel):
            unsafe = None if carried is None else [each for each in carried if kind not in each.safe_for]
            if unsafe == [] or not self._can_reach(writer, channel, node):
                continue
            flows = [_Flow(f"the output of {quoted(writer)}", [], (writer,))] if unsafe is None else []
            for flow in flows or filter(None, (self._back(writer, each, kind, seen) for each in unsafe or ())):
                steps = [step for step in flow.steps if not site or step[0].line != site.line]
                steps += [(site, f"{quoted(writer)} writes {quoted(channel)}")] if site else []
                return _Flow(flow.source, [*steps, *own.steps], (*flow.nodes, node), (*flow.channels, channel))
        return own if channel in self._inputs and self._can_reach(_INPUT, channel, node) else None

    def _writes(self, channel: str) -> Iterator[tuple[str, Location | None, tuple[Origin, ...] | None]]:
        """What each writer's value carries, or None if it is not known."""
        for agent in (agent for agent in self._graph.agents if agent.name not in self._promoters):
            task = self._tasks[agent.name]
            sites = [write.location for write in agent.writes if write.channel == channel]
            changes = [a.location for a in agent.accesses if a.channel == channel and a.kind in ("changes", "adds")]
            values = [value for name, value in task.effects.written if name == channel]
            if sites and values and callable(task.node.body):
                yield agent.name, sites[0], tuple(origin for value in values for origin in carried_by(value))
            elif sites:
                yield agent.name, sites[0], None
            if changes:
                yield agent.name, changes[0], None

    def _can_reach(self, writer: str, channel: str, reader: str) -> bool:
        key = writer, channel, reader
        if key not in self._reaches:
            self._reaches[key] = may_break(self._only(writer, channel, reader), Provenance((writer,), (reader,)))
        return self._reaches[key]

    def _only(self, writer: str, channel: str, reader: str) -> Graph:
        """The graph with one channel, which only this writer taints and only this reader reads."""

        def reduced(agent: Agent) -> Agent:
            writes = [Write(_TAINT, when=w.when) for w in agent.writes if w.channel == channel]
            writes = writes or ([Write(_TAINT)] if agent.name == writer else [])
            return replace(agent, reads=(_TAINT,) * (agent.name == reader), writes=tuple(writes), accesses=(), inner=())

        graph = self._graph
        entry = tuple(graph.agents[number].name for number in Triggers(graph).entry)
        opening = Agent(_INPUT, writes=(Write(_TAINT),) * (writer == _INPUT))
        taint = Channel(_TAINT, "last" if graph.channels[channel].reducer == "last" else "append", guarded=False)
        return replace(
            graph,
            agents=(opening, *map(reduced, graph.agents)),
            channels={**graph.channels, _TAINT: taint},
            edges=(*graph.edges, *((_INPUT, name) for name in entry)),
            entry=(_INPUT,),
        )
