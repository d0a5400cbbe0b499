"""One task: a node's body on one argument, then its routers."""

from __future__ import annotations

import contextlib
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from lockstep_smt.effects.assumptions import in_words
from lockstep_smt.effects.conditions import exclusive, only_tests
from lockstep_smt.effects.domain import cells
from lockstep_smt.effects.domain.events import EVENT_LOOP, Event, Log, record
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import BOTTOM, NONE, Value, reference
from lockstep_smt.effects.entry import innermost, location_of
from lockstep_smt.effects.langgraph import declarations, payloads, prebuilt
from lockstep_smt.effects.langgraph.payloads import Payload
from lockstep_smt.effects.langgraph.result_shapes import made_from_itself
from lockstep_smt.effects.langgraph.results import Reader, Results, Sighted
from lockstep_smt.effects.langgraph.snapshots import cleaned_by_validators, snapshot_of, state_of
from lockstep_smt.effects.langgraph.writes import Writer
from lockstep_smt.effects.library import runnables
from lockstep_smt.effects.python import wild_uses
from lockstep_smt.effects.python.lifetimes import Copier
from lockstep_smt.effects.python.machine import Machine, NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.langgraph.wiring import Code, Declaration, Foreign, Node, Router, Wiring
from lockstep_smt.model.graph import START, Write

if TYPE_CHECKING:
    from lockstep_smt.effects.langgraph.runs import Run

_DEEPEST_SENDS = 2
_RAISES = "every path through it seems to raise"


class Settled(NamedTuple):
    """A write, whose value is in the shared heap."""

    channel: str
    value: Value
    overwrites: bool
    guard: Guard


class Call(NamedTuple):
    """A run of a node's body or of a router. It was given `keys`, of which validators changed those in `cleaned`."""

    log: Log
    is_router: bool
    is_sent: bool
    keys: frozenset[Hashable]
    cleaned: tuple[str, ...]


@dataclass
class Task:
    """What a task did. It `completes` unless it raises, and `live` are the child tasks that it left running.

    `sinks` is what its writes depend on, and `decisions` what its Sends, and whether it raises, do; `choices` decide
    which writes and routes it makes. For each channel, `carries` has what the values that it wrote depend on, and
    `orders` what the order of their keys does. `reducing` are the changes that its routers make by running reducers.
    """

    node: Node
    site: Site
    payload: Payload | None
    depth: int = 0
    log: Log = field(default_factory=Log)
    results: Results = field(default_factory=Results)
    writes: list[tuple[Write, Guard]] = field(default_factory=list)
    settled: list[Settled] = field(default_factory=list)
    sent: dict[Obj, Payload] = field(default_factory=dict)
    completes: Guard = ALWAYS
    live: frozenset[Site] = frozenset()
    sinks: int = 0
    decisions: int = 0
    choices: int = 0
    failure: int = 0
    carries: dict[str, int] = field(default_factory=dict)
    orders: dict[str, int] = field(default_factory=dict)
    reducing: set[Event] = field(default_factory=set)
    declared_reads: tuple[str, ...] | None = None
    calls: list[Call] = field(default_factory=list)


def _is_settled_by(declared: Declaration) -> bool:
    return declared.writes is not None or declared.goto is not None


def _merged_alike(vm: Machine, writes: list[tuple[Write, Guard]]) -> list[tuple[Write, Guard]]:
    """Cases that exclude each other and are alike make one write, which needs no choice between them."""
    merged: list[tuple[Write, Guard]] = []
    for write, guard in writes:
        last = max((place for place, (known, _) in enumerate(merged) if known.channel == write.channel), default=-1)
        for place in range(last, -1, -1):
            known, when = merged[place]
            if known.channel == write.channel and vm.guards.meet(guard, when):
                merged.append((write, guard))
                break
            if repr(known) == repr(write):
                merged[place] = known, vm.guards.exactly_either(when, guard)
                break
        else:
            merged.append((write, guard))
    return merged


class Performance:
    """Fills in a task. `routed` is the node whose routers follow it, which for an error handler is not its own."""

    def __init__(self, run: Run, task: Task, routed: Node) -> None:
        self._run, self._task, self._routed = run, task, routed
        self._vm, self._wiring = run.vm, run.wiring

    def perform(self) -> None:
        vm, task, node = self._vm, self._task, self._task.node
        place = location_of(getattr(node.body, "function", None)) or node.location
        with vm.starting(task.site, self._run.site, vm.names.line(place)) as task.log:
            reader = self._reader(node.name, node.declared_targets)
            if node.name != START:
                self._body(reader)
            for router in self._wiring.routers.get(node.name, ()):
                self._route(router)
            task.live = vm.state.live
            self._hand_on(reader)
            log = task.log
            sends_many = any(route.many for route in task.results.routes)
            task.choices |= task.results.choices | task.results.routing
            task.decisions |= log.raises | (task.results.routing if sends_many else 0)
            for note in log.noted("pauses"):
                task.decisions |= log.notes[note][1]

    def _reader(self, name: str, declared: tuple[str, ...] = ()) -> Reader:
        return Reader(self._vm, self._wiring, self._task.results, name, declared)

    def _declared(self, name: str, body: Any) -> Declaration:
        declared = declarations.declared_for(name, getattr(body, "function", None), self._run.settings, self._wiring)
        if declared != Declaration():
            self._vm.note("declared", in_words(name, declared))
        return declared

    def _invoked(
        self, body: Code | Wiring | Foreign, argument: Value, declared: Declaration, is_router: bool = False
    ) -> tuple[Value, Guard, Log]:
        """Its result, when it gives one, and what it did. Afterwards the task goes on, even if it surely raised."""
        vm = self._vm
        states = [ref.obj for ref in argument.refs if ref.obj.kind == "made" and not self._wiring.root]
        vm.states.update(obj.site for obj in states)
        keys = frozenset(key for obj in states for key in vm.open(obj)[1].fields)
        is_sent = not is_router and self._task.payload is not None
        cleaned = () if is_sent else cleaned_by_validators(vm, self._wiring, argument)
        outer, vm.log, before, line = vm.log, Log(), vm.state.copy(), vm.line
        vm.held = frozenset([EVENT_LOOP] if isinstance(body, Wiring) or getattr(body, "is_async", False) else [])
        try:
            with contextlib.nullcontext() if _is_settled_by(declared) else wild_uses.gathered(vm):
                result = self._result_of(body, argument) if argument.options and not vm.ended else BOTTOM
        finally:
            log, vm.log, vm.held, vm.line = vm.log, outer, frozenset(), line
        path = vm.state.path if result.options else NEVER
        if path == NEVER:
            vm.state = before if before.path != NEVER else cells.State()
        vm.state.path, vm.state.control = ALWAYS, 0
        if _is_settled_by(declared):
            log.notes = {note: held for note, held in log.notes.items() if note.kind != "unknown"}
            log.events = {e: held for e, held in log.events.items() if e.doubt is None or declared.writes is None}
        outer.absorb(log, vm.guards)
        if declared == Declaration():
            self._task.calls.append(Call(log, is_router, is_sent, keys, cleaned))
        return result, path, log

    def _result_of(self, body: Code | Wiring | Foreign, argument: Value) -> Value:
        vm = self._vm
        if isinstance(body, Wiring):
            return vm.host.run_graph(vm, body, argument)
        if isinstance(body, Code):
            before = vm.state.copy(), vm.catching, vm.log
            try:
                return runnables.invoke(vm, vm.world.adopt(body.runnable, self._task.node.name), argument)
            except Exception as error:
                if vm.strict and not isinstance(error, NotUnderstood):
                    raise
                reason = (
                    str(error)
                    if isinstance(error, NotUnderstood)
                    else f"its analysis failed with {type(error).__name__}"
                )
                vm.state, vm.catching, vm.log = before
        else:
            reason = f"it is {body.description}"
        vm.note("unknown", f"{reason}, which may race inside" if isinstance(body, Foreign) else reason)
        return vm.fallback(reason, [argument])

    def _argument(self) -> Value:
        vm, task = self._vm, self._task
        if task.payload is not None:
            return payloads.received(vm, task.payload)
        return state_of(vm, self._wiring, self._run.channels, self._routed.schema)

    def _body(self, reader: Reader) -> None:
        vm, task, node = self._vm, self._task, self._task.node
        declared = self._declared(node.name, node.body)
        vm.catching = node.error_handler is not None
        result, path, log = self._invoked(node.body, argument := self._argument(), declared)
        vm.catching, task.failure = False, vm.risk
        # A Command that is raised, here or in a graph that it ran, takes the place of the result.
        raised = [note for note in log.notes if note.kind in ("leaves", "arrives")]
        possible = [path, *(log.notes[note][0] for note in raised)]
        task.completes = NEVER
        for guard in possible:
            task.completes = vm.guards.either(task.completes, only_tests(vm, guard, presence=False))
        if task.completes == NEVER:
            task.completes = ALWAYS
            reader.anything(ALWAYS, _RAISES, routes=False)
        usual, *others = (vm.guards.exactly_both(task.completes, guard) for guard in exclusive(vm, possible))
        reader.result(result, usual if path != NEVER else NEVER)
        for note, when in zip(raised, others, strict=True):
            task.decisions |= log.notes[note][1]
            for holds, command in reader.cases(note.detail, when):
                (reader.result if note.kind == "leaves" else reader.command)(command, holds)
        for note in log.noted("pushes"):
            (key, value), (guard, deps) = note.detail, log.notes[note]
            for name in (name for name in self._wiring.channels if name == key or not isinstance(key, str)):
                reader.write(name, value.on(deps), vm.guards.exactly_both(guard, vm.maybe()), note.line)
        self._as_declared(reader, declared, argument, 0, 0)

    def _as_declared(self, reader: Reader, declared: Declaration, argument: Value, writes: int, routes: int) -> None:
        """The declaration takes the place of all but the first so many writes and routes."""
        vm, task = self._vm, self._task
        if declared == Declaration():
            return
        names = [name for name in declared.reads or () if name in self._wiring.channels]
        read = [snapshot_of(vm, self._wiring, self._run.channels, name).present for name in names]
        outer, vm.log = vm.log, Log()
        deps = inspect(vm, *read, *([argument] if declared.reads is None else [])).deps
        outer.touched, vm.log = {**vm.log.touched, **outer.touched}, outer
        if declared.writes is not None:
            del task.results.writes[writes:]
            task.results.choices = 0
            for name in (name for name in declared.writes if name in self._wiring.channels):
                reader.write(
                    name, vm.answer(self._wiring.channels[name].written, deps, path="<declared>"), task.completes
                )
        if declared.goto is not None:
            del task.results.routes[routes:]
            task.results.routing |= deps
            declarations.follow_routes(vm, reader, declared, task.completes, deps)
        if declared.reads is not None and not self._wiring.routers.get(task.node.name):
            task.declared_reads = tuple(names)

    def _route(self, router: Router) -> None:
        vm, task, results = self._vm, self._task, self._task.results
        function = getattr(router.function, "function", None)
        name = getattr(innermost(function), "__name__", "<lambda>") if function else "<lambda>"
        name = f"the router after {task.node.name}" if name in ("<lambda>", "__call__") else name
        vm.line = vm.names.line(location_of(function) or router.location)
        self._run_reducers(router)
        extra = () if router.own_schema else results.dropped
        state = state_of(vm, self._wiring, self._run.channels, router.schema, results.writes, results.choices, extra)
        reader, declared, known = self._reader(name), self._declared(name, router.function), len(results.routes)
        result, path = self._stock_route(router, state) or self._invoked(router.function, state, declared, True)[:2]
        if path == NEVER:
            reader.anything(task.completes, _RAISES, routes=True)
        else:
            reader.targets(result, vm.guards.exactly_both(task.completes, only_tests(vm, path, False)), router.ends)
        self._as_declared(reader, Declaration(declared.reads, None, declared.goto, declared.fan_out), state, 0, known)

    def _stock_route(self, router: Router, state: Value) -> tuple[Value, Guard] | None:
        if not prebuilt.is_stock_router(router):
            return None
        try:
            return prebuilt.routed(self._vm, self._wiring, self._task.node.name, router, state), ALWAYS
        except NotUnderstood as problem:
            self._vm.note("unknown", str(problem))
            return BOTTOM, NEVER

    def _run_reducers(self, router: Router) -> None:
        """To show a router its node's writes, LangGraph runs the reducers on the values that all tasks share."""
        vm, task = self._vm, self._task
        for name in router.schema.keys:
            guards = [write.guard for write in task.results.writes if write.channel == name]
            guards += [ALWAYS] * (task.node.name == START and name in self._wiring.input_keys)
            if not guards or name not in self._wiring.channels or self._wiring.channels[name].function is None:
                continue
            for event in self._run.channels.changes_in_place(name):
                task.reducing.add(
                    event := event._replace(kind="changes", line=vm.names.line(router.location) or vm.line)
                )
                for guard in guards:
                    record(vm.log.events, event, vm.guards, guard, 0)

    def _hand_on(self, reader: Reader) -> None:
        """The objects that it wrote or sent outlive it, as twins in the shared heap."""
        vm, task, run, results = self._vm, self._task, self._run, self._task.results
        place = vm.names.site(run.site, ("left by", task.site))
        writer = Writer(vm, self._wiring, reader, task.payload)
        copier = Copier(vm, place, vm.is_private, lambda _: 0)
        for written in results.writes:
            if kind := made_from_itself(vm, written.channel, written.value):
                results.sighted.append(Sighted(kind, written.channel, written.guard, written.line))
            cases = list(writer.cases(written))
            task.choices |= inspect(vm, written.value, mode="kept").deps if len(cases) > 1 else 0
            for when, value, overwrite in cases:
                vm.line = written.line
                if overwrite and written.channel in self._wiring.surviving_overwrite:
                    vm.note(
                        "changes unseen", "in this LangGraph, other writes survive an `Overwrite` of a `DeltaChannel`"
                    )
                seen = inspect(vm, value, mode="kept")
                task.sinks |= seen.deps
                task.carries[written.channel] = task.carries.get(written.channel, 0) | seen.deps
                task.orders[written.channel] = task.orders.get(written.channel, 0) | seen.order
                task.writes += writer.modelled(written, value, when, overwrite, seen)
                kept = writer.settle(run.channels, copier, written.channel, value, overwrite)
                task.settled.append(Settled(written.channel, kept, overwrite, when))
        task.writes = _merged_alike(vm, task.writes)
        for command, _ in results.for_parent:
            task.decisions |= inspect(vm, command).deps
            run.leave(copier.value(command))
        self._send(place)

    def _send(self, place: Site) -> None:
        vm, task, results = self._vm, self._task, self._task.results
        sent_at = vm.names.site(task.site, "sent")
        copier = Copier(vm, place, vm.is_private, payloads.carrying(vm, sent_at))
        sends = list(dict.fromkeys(route.send for route in results.routes if route.send is not None))
        for number, send in enumerate(sends, 1):
            if send in results.repeated_sends or send not in vm.state.heap or task.depth >= _DEEPEST_SENDS:
                task.sent[send] = payloads.shared_payload(vm, send, copier, sent_at)
                continue
            rivals = [route.guard for route in results.routes if route.send == send]
            beside = {r.send for r in results.routes if r.send and any(vm.guards.meet(r.guard, g) for g in rivals)}
            others = [
                *(reference(other) for other in beside - {send}),
                *(write.value for write in results.writes),
                NONE,
            ]
            label = f"Send {number} of {task.node.name}"
            task.sent[send] = payloads.own_payload(vm, send, others, copier, sent_at, label, self._is_passed_on)

    def _is_passed_on(self, name: str) -> bool:
        """Whether the next step's snapshot has what this task's has in the channel. Nothing runs beside START."""
        alone = self._task.node.name == START and not self._wiring.channels[name].ephemeral
        return alone or self._run.channels.is_constant(name)
