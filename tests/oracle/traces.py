"""Record what each node really reads, writes and changes in a scheduled run. Shares no code with the prover."""

import functools
import sys
from collections import Counter, defaultdict
from dataclasses import dataclass, field, fields

from langgraph.graph import END, START
from langgraph.types import Send

from lockstep_smt.replay.schedules.observer import TASKS, Observer
from lockstep_smt.replay.schedules.running import run
from tests.oracle.program_files import Program
from tests.oracle.read_probes import PROBES, Probes, with_probes
from tests.oracle.shared_objects import FILES, WHOLE, SharedObjects

_ROUTE = "branch:to:"
_ABSENT = object()


@dataclass
class Trace:
    """What the tasks of one outermost node did. Lines are those of the program's file."""

    channels_read: set[str] = field(default_factory=set)
    channels_written: set[str] = field(default_factory=set)
    targets: set[str] = field(default_factory=set)
    change_lines: set[int] = field(default_factory=set)
    read_lines: set[int] = field(default_factory=set)


def traces_of(path, inputs, schedules):
    """By node, all that it did on any of the inputs under any of the schedules."""
    traces = defaultdict(Trace)
    program = _ProbedProgram(path)
    for given in inputs:
        for schedule in schedules:
            tracer = _Tracer(str(program.path), traces)
            program.probes = Probes(tracer.read, tracer.read_variable)
            run(program, given, schedule, context={}, observer=tracer)
            tracer.keep_reads_of_what_changed()
    return dict(traces)


def outside(traces, footprints):
    """In words, each traced item that its node's footprint lacks."""
    missed = []
    for node, trace in sorted(traces.items()):
        if node not in footprints:
            missed += [] if node == START else [f"{node}: no footprint"]
        elif not footprints[node].unbounded:
            extra = {
                kind.name: getattr(trace, kind.name) - getattr(footprints[node], kind.name) for kind in fields(Trace)
            }
            missed += [f"{node}: {kind} lacks {sorted(items)}" for kind, items in extra.items() if items]
    return missed


class _ProbedProgram(Program):
    probes = None

    @functools.cached_property
    def code(self):
        return with_probes(self.path.read_bytes(), str(self.path))

    def execute(self, module):
        setattr(module, PROBES, self.probes)
        super().execute(module)


def _values_of(state):
    return state if isinstance(state, dict) else getattr(state, "__dict__", {})


def _containers_in(payload):
    """The payload and all that it holds, each once."""
    found = {id(payload): payload}
    for thing in (pending := [payload]):
        parts = thing if isinstance(thing, list | tuple | set) else _values_of(thing).values()
        fresh = {id(part): part for part in parts if id(part) not in found and not callable(part)}
        found |= fresh
        pending += fresh.values()
    return list(found.values())


class _Tracer(Observer):
    def __init__(self, filename, traces):
        self._filename, self._traces = filename, traces
        self._known_at_start = {}
        self._states = {}
        self._sent, self._payloads = [], Counter()
        self._changed = defaultdict(set)
        self._reads = set()
        # The task and the line that answer for whatever changes before the next event.
        self._running = None

    def loaded(self, module, graph):
        self._module, self._graph = module, graph
        self._shared = SharedObjects(module)
        branches = [branch for named in graph.builder.branches.values() for branch in named.values()]
        routers = [getattr(branch.path, "func", None) or getattr(branch.path, "afunc", None) for branch in branches]
        self._routers = {router.__code__ for router in routers if hasattr(router, "__code__")}

    def task_started(self, task):
        self._settle(None)
        if len(TASKS.get()) > 1:
            return
        # LangGraph copies the state for each task, but hands on a Send's payload as it is.
        # Of that, what two Sends have is shared.
        sent = id(task.input) in self._payloads
        state = list(_values_of(task.input).values())
        if sent:
            state = [part for part in _containers_in(task.input) if self._payloads[id(part)] > 1]
        runtime = task.config["configurable"]["__pregel_runtime"]
        self._shared.add([self._module, self._graph, FILES, runtime.store, runtime.context, *state])
        self._known_at_start[task.id] = len(self._shared)
        if not sent and task.name != START:
            self._watch_state(task.input, task)

    def task_ended(self, task):
        self._settle(None)
        if len(TASKS.get()) > 1:
            return
        trace, builder = self._traces[task.name], self._graph.builder
        written = [name for name, _ in task.writes]
        if task.name != START:
            trace.channels_written.update(name for name in written if name in builder.channels)
        sends = [value for _, value in task.writes if isinstance(value, Send)]
        self._sent += [part for send in sends for part in _containers_in(send.arg)]
        self._payloads = Counter(map(id, self._sent))
        routes = Counter(name.removeprefix(_ROUTE) for name in written if name.startswith(_ROUTE))
        routes -= Counter(target for source, target in builder.edges if source == task.name)
        trace.targets |= {*routes, *(send.node for send in sends)} - {END}

    def traced(self, frame, event):
        self._settle(frame.f_back if event == "return" else frame)
        code, tasks = frame.f_code, TASKS.get()
        if event == "call" and code in self._routers and len(tasks) == 1 and code.co_argcount:
            self._watch_state(frame.f_locals.get(code.co_varnames[0]), tasks[0])

    def pausing(self):
        self._settle(None)

    def resumed(self):
        self._running = self._place(sys._getframe())

    def read(self, thing, part, line):
        if not self._running:
            return
        task = self._running[0]
        if (task.id, id(thing)) in self._states:
            _, given, own = self._states[task.id, id(thing)]
            untouched = given.get(part, _ABSENT) is _values_of(thing).get(part, _ABSENT)
            if part in self._graph.builder.channels and untouched and part not in own:
                self._traces[task.name].channels_read.add(part)
        elif self._predates(thing, task):
            self._reads.add((task.name, id(thing), part, line))

    def read_variable(self, name, value, line):
        if not self._running:
            return
        code = sys._getframe(2).f_code
        if name in code.co_freevars:
            # A frame does not show its cells, so one counts only if no other closure's could be meant.
            cells = [cell for owner, known, cell in self._shared.cells if owner is code and known == name]
            if len(cells) == 1 and cells[0].cell_contents is value:
                self.read(cells[0], WHOLE, line)
        elif name not in (*code.co_varnames, *code.co_cellvars):
            self.read(self._module, name, line)

    def keep_reads_of_what_changed(self):
        for node, thing, part, line in self._reads:
            if self._changed[thing] and (part is WHOLE or part in self._changed[thing]):
                self._traces[node].read_lines.add(line)

    def _watch_state(self, state, task):
        """A router's read of what its own node wrote need not reach the channel, so it is left out."""
        self._states[task.id, id(state)] = state, dict(_values_of(state)), {name for name, _ in task.writes}

    def _predates(self, thing, task):
        rank = self._shared.rank(thing)
        return rank is not None and rank < self._known_at_start[task.id]

    def _settle(self, frame):
        """Charge what changed since the last event to the line that was running. `frame` runs next."""
        if self._known_at_start:
            for thing, part in self._shared.changes():
                if self._running and self._predates(thing, self._running[0]):
                    self._traces[self._running[0].name].change_lines.add(self._running[1])
                    self._changed[id(thing)].add(part)
        self._running = self._place(frame)

    def _place(self, frame):
        """None in a reducer, which belongs to its channel even when a router or a subgraph has it run."""
        line, tasks = None, TASKS.get()
        while frame and tasks:
            if frame.f_globals.get("__name__", "").startswith("langgraph.channels"):
                return None
            if line is None and frame.f_code.co_filename == self._filename:
                line = frame.f_lineno
            frame = frame.f_back
        return line and (tasks[0], line)
