"""Follow what reaches a sink back through the channels, to the input or a model, and word it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from lockstep_smt.checks.audit import calls
from lockstep_smt.checks.audit.machine import AuditingMachine, Hit
from lockstep_smt.checks.audit.origins import Origin, origins_in
from lockstep_smt.checks.requirements.checking import may_break
from lockstep_smt.effects import frameworks
from lockstep_smt.effects.domain.events import Log
from lockstep_smt.effects.langgraph.graphs import interpreted
from lockstep_smt.effects.langgraph.lowering import Lowering
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.sinks import Sinks
from lockstep_smt.effects.langgraph.tasks import Task
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.load.frameworks import Program
from lockstep_smt.load.langgraph.wiring import Code
from lockstep_smt.load.python.loading import Loaded
from lockstep_smt.model.graph import Agent, Channel, Graph, Location, Write
from lockstep_smt.model.requirements import Provenance
from lockstep_smt.model.results import Audit, Finding
from lockstep_smt.support.wording import quoted

_ADVICE = {
    calls.CODE: "parse it with `ast.literal_eval` or `json.loads`, or look it up in a table of allowed actions",
    calls.SHELL: "pass a list of arguments with no shell, or wrap each value in `shlex.quote`",
    calls.INNER: "start the program directly, with a list of arguments: the inner shell reads the text unquoted",
    calls.SQL: "keep the statement constant, and pass the values as parameters",
}
_TAINT, _INPUT = "<taint>", "<input>"
_MODEL = "a model's output"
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
    class Machine(AuditingMachine):
        sanitizers = loaded.sanitizers

    found: list[tuple[Hit, _Flow]] = []
    if isinstance(loaded.wiring, Program):
        code, _, _ = frameworks.outlined(loaded.wiring, {}, loaded.libraries, Machine)
        logs = [(reading.name, reading.log) for reading in code.readings.values()]
        found += [(hit, _direct(name, hit.origin)) for name, log in logs for hit in _hits(log)]
    else:
        rules = (rule for rule in graph.requirements if isinstance(rule, Provenance))
        promoters = {name for rule in rules for name in rule.promoters}
        sinks = Sinks(interpreted(loaded.wiring, {}, loaded.libraries, machine=Machine))
        logs = [(task.node.name, task.log) for run in sinks.runs for task in run.all_tasks()]
        found += [flow for run in sinks.runs for flow in _Tracer(run, sinks, promoters).flows()]
    # One finding for each sink. A model's output tells the user more than the input does.
    ranked = sorted(found, key=lambda each: (each[1].source == _MODEL, len(each[1].steps)))
    best = {hit.location: (hit, flow) for hit, flow in ranked}
    findings = tuple(
        _finding(*best[site]) for site in sorted(best, key=lambda site: (site.file, site.line, site.column))
    )
    unread = (
        f"part of {quoted(name)} was not read: {note.detail}" for name, log in logs for note in log.noted("unread")
    )
    return Audit(findings, tuple(dict.fromkeys(unread)))


def _hits(log: Log) -> list[Hit]:
    return [note.detail for note in log.noted("sink")]


def _direct(node: str, origin: Origin) -> _Flow:
    if origin.source == "state":
        source, first = f"the state's {quoted(origin.name)}", f"{quoted(node)} reads {quoted(origin.name)}"
    else:
        source, first = _MODEL, f"{_MODEL}: {origin.name}"
    steps = [(site, "passes here" if place else first) for place, site in enumerate(origin.trail)]
    return _Flow(source, steps, (node,))


def _finding(hit: Hit, flow: _Flow) -> Finding:
    steps = [
        (site, label) for site, label in flow.steps if (site.file, site.line) != (hit.location.file, hit.location.line)
    ]
    through = [f"it passes through {' -> '.join(map(quoted, flow.channels))}"] if flow.channels else []
    return Finding(
        "unsafe-sink",
        "error",
        f"{flow.source} may reach {hit.kind} unsanitised, by `{hit.call}` in {quoted(flow.nodes[-1])}",
        flow.channels[-1] if flow.channels else hit.origin.name if hit.origin.source == "state" else None,
        tuple(dict.fromkeys(flow.nodes)),
        (*through, "this is a lint: the path was read from source, and not run"),
        _ADVICE[hit.kind],
        ((hit.location, f"runs it as {hit.kind}" if hit.kind != calls.SHELL else "hands it to a shell"), *steps),
    )


class _Tracer:
    def __init__(self, run: Run, sinks: Sinks, promoters: Collection[str]) -> None:
        self._run, self._graph, self._promoters = run, Lowering(run, sinks).graph(), promoters
        self._reaches: dict[tuple[str, str, str], bool] = {}

    def flows(self) -> Iterator[tuple[Hit, _Flow]]:
        for task in self._run.all_tasks():
            for hit in (hit for hit in _hits(task.log) if hit.graph == self._run.site):
                if (flow := self._back(task, hit.origin, hit.kind, set())) is not None:
                    yield hit, flow

    def _back(self, task: Task, origin: Origin, kind: str, seen: set[tuple[str, str]]) -> _Flow | None:
        node, channel = task.node.name, origin.name
        own = _direct(node, origin)
        # What a Send or a subgraph is given was read from another snapshot, which is not traced.
        if origin.graph != self._run.site or task.payload is not None or node not in self._run.nodes:
            return own
        if (node, channel) in seen or len(seen) > _LONGEST_CHAIN * len(self._run.nodes):
            return None
        seen.add((node, channel))
        for writing, site, carried in self._writes(channel):
            writer = writing.node.name
            unsafe = None if carried is None else [each for each in carried if kind not in each.safe_for]
            if unsafe == [] or not self._can_reach(writer, channel, node):
                continue
            flows = [_Flow(f"the output of {quoted(writer)}", [], (writer,))] if unsafe is None else []
            for flow in flows or filter(None, (self._back(writing, each, kind, seen) for each in unsafe or ())):
                steps = [step for step in flow.steps if not site or step[0].line != site.line]
                steps += [(site, f"{quoted(writer)} writes {quoted(channel)}")] if site else []
                return _Flow(flow.source, [*steps, *own.steps], (*flow.nodes, node), (*flow.channels, channel))
        return own if channel in self._run.wiring.input_keys and self._can_reach(_INPUT, channel, node) else None

    def _writes(self, channel: str) -> Iterator[tuple[Task, Location | None, list[Origin] | None]]:
        """What each writer's value carries, or None if it is not known."""
        for agent in (agent for agent in self._graph.agents if agent.name not in self._promoters):
            sites = [write.location for write in agent.writes if write.channel == channel]
            changes = [a.location for a in agent.accesses if a.channel == channel and a.kind in ("changes", "adds")]
            for task in self._run.tasks.get(agent.name, {}).values():
                if channel in task.carries:
                    carried = origins_in(self._run.vm, task.carries[channel])
                    yield task, next(iter(sites), None), carried if isinstance(task.node.body, Code) else None
                if changes:
                    yield task, changes[0], None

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
        taint = Channel(_TAINT, "last" if graph.channels[channel].is_plain else "append", guarded=False)
        return replace(
            graph,
            agents=(opening, *map(reduced, graph.agents)),
            channels={**graph.channels, _TAINT: taint},
            edges=(*graph.edges, *((_INPUT, name) for name in entry)),
            entry=(_INPUT,),
        )
