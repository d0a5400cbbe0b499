"""Infer the agent of one node: run its body, its error handler and its routers on a symbolic state."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.frontends.langgraph.wiring import Declaration, Foreign, Node, Router, Schema, Tools, Wiring
from lockstep_smt.inference.effects import Effects, Reader
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.unknowns import Alias, Lost, Made, Open, Unknown, derived, is_plain, parts_of, type_of
from lockstep_smt.inference.volatility import Volatile, is_installed, package_of
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, Test
from lockstep_smt.model.graph import EMPTY, OPAQUE, START, Access, Agent, Graph, Location
from lockstep_smt.model.limits import deep_recursion
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.paths import TooManyPaths
from lockstep_smt.symbolic.signals import DeadPath
from lockstep_smt.symbolic.values import NONE, Const, Entry, Items, Obj, Ref, Table, Value


@dataclass(frozen=True)
class Inferred:
    graph: Graph
    for_parent: tuple[Made, ...]


@dataclass(frozen=True)
class Context:
    """`inner` infers a subgraph, and `in_place` says whether a channel's reducer changes the held value."""

    wiring: Wiring
    declarations: Mapping[str, Declaration]
    volatile: Volatile
    inner: Callable[[Any], Inferred]
    in_place: Callable[[str], bool]


def _innermost(function: Any) -> Any:
    while True:
        function = inspect.unwrap(function) if inspect.isfunction(function) else function
        if isinstance(function, functools.partial) or inspect.ismethod(function):
            function = getattr(function, "func", None) or function.__func__  # type: ignore[union-attr]
        else:
            return function if inspect.isfunction(function) else getattr(type(function), "__call__", function)  # noqa: B004


def _location(function: Any) -> Location | None:
    code = getattr(_innermost(function), "__code__", None)
    return Location(code.co_filename, code.co_firstlineno) if code and not is_installed(code.co_filename) else None


class Task:
    """`payloads` are what Sends give the node, if any; `triggered` says that it can also run on the graph's state."""

    def __init__(self, context: Context, node: Node, payloads: Sequence[Value], triggered: bool) -> None:
        self.context, self.wiring, self.node = context, context.wiring, node
        self.payloads, self.triggered = payloads, triggered
        self.routers = context.wiring.routers.get(node.name, ())
        bodies = [node.body, *(router.function for router in self.routers)]
        self.vm = NodeMachine(context.volatile, frozenset(package_of(_innermost(b)) for b in bodies if callable(b)))
        self.location = (_location(node.body) if callable(node.body) else None) or node.location
        self.reader = Reader(self.vm, self.wiring, node.name, self.location)
        self.inner: list[Graph] = []
        self.accesses: list[Access] = []

    @property
    def effects(self) -> Effects:
        return self.reader.effects

    def agent(self) -> Agent:
        node = self.node
        failed: Condition = self.reader.formulas.maybe() if node.error_handler else False
        completes = c.negation(failed)
        self._body(node, completes)
        if node.error_handler:
            # If only a router raises, the node's writes and the handler's both apply.
            both = self.reader.doubt("whether the router raises after", None) if self.routers else False
            self._body(node.error_handler, c.any_of([failed, both]))
        for router in self.routers:
            self._route(router, completes)
        self.inner += [self.context.inner(graph).graph for graph in self.vm.invoked]
        reads = {name: ordered for name, ordered in self.vm.reads.items() if name in self.wiring.channels}
        return Agent(
            node.name,
            tuple(reads),
            tuple(self.effects.writes),
            location=self.location,
            jumps=tuple(dict.fromkeys(self.effects.jumps)),
            defer=node.defer,
            completes=completes,
            unordered_reads=tuple(name for name, ordered in reads.items() if not ordered),
            accesses=tuple(dict.fromkeys([*self.accesses, *self._accesses()])),
            inner=tuple({id(graph): graph for graph in self.inner}.values()),
        )

    def _accesses(self) -> list[Access]:
        """Validating a pydantic state copies its lists, dicts and sets once a step."""
        found, cls = [], self.node.schema.cls
        for (alias, kind, location), when in self.vm.accesses.items():
            if (channel := self.wiring.channels.get(alias.channel)) is not None:
                container = isinstance(channel.type, types.ListOf | types.SetOf | types.DictOf)
                copied = (
                    cls is not None and classes.is_model(cls) and container and alias.mode == "is" and not alias.path
                )
                found.append(
                    Access(alias.channel, kind, alias.path, self.reader.formulas.condition(when), not copied, location)
                )
        return found

    def _state(self, schema: Schema, written: Mapping[str, Value] | None = None, snapshot: bool = True) -> Value:
        vm, entries = self.vm, []
        for name in schema.keys:
            channel = self.wiring.channels.get(name)
            if channel is None:
                entries.append(Entry(t.TRUE, Const(name), Unknown()))
                continue
            known = snapshot and name not in self.wiring.unreadable and name not in (written or {})
            value: Value = Unknown(
                channel.type, () if is_plain(channel.type) else (Alias(name),), (name, "{}"), (name, None)
            )
            absent = channel.initial in (EMPTY, OPAQUE) or channel.ephemeral
            guard = t.TRUE if not absent else vm.test(Test(name, "present")) if known else vm.maybe()
            if written and name in written:
                vm.use(value, inspecting=False)
                value = (
                    derived(channel.type, value, written[name], mode="in")
                    if isinstance(written[name], Unknown)
                    else written[name]
                )
            elif not known and isinstance(value, Unknown):
                vm.use(value, inspecting=False)
                value = replace(value, subject=None, echo=None)
            entries.append(Entry(guard, Const(name), value))
        if schema.cls is None:
            return vm.new(Table(tuple(entries)))
        return vm.new(Obj(schema.cls, tuple((getattr(entry.key, "value", ""), entry.value) for entry in entries)))

    def _argument(self, node: Node) -> Value:
        """A Send's payload was made a step earlier, so tests of it say nothing of the snapshot."""
        if not self.payloads:
            return self._state(node.schema)
        sources = [data for payload in self.payloads for _, data in self.reader.formulas.cases(payload)]
        sources += [self.vm.peek(self._state(node.schema, snapshot=False))] if self.triggered else []

        def joined(values: Sequence[Value]) -> Unknown:
            parts = [part for value in values for part in parts_of(value) if isinstance(part, Unknown)]
            direct = [getattr(value, "data", value) for value in values]
            aliases = (
                replace(alias, loose=alias.mode != "is") if part in direct else replace(alias, mode="holds", loose=True)
                for part in parts
                for alias in part.aliases
            )
            kinds = set(map(type_of, direct))
            return Unknown(kinds.pop() if len(kinds) == 1 else types.ANY, tuple(dict.fromkeys(aliases)))

        if not all(isinstance(data, Table) for data in sources):
            return joined(sources)
        tables = [{entry.key: entry for entry in getattr(data, "entries", ())} for data in sources]
        entries = []
        for key in dict.fromkeys(key for table in tables for key in table):
            always = all(key in table and table[key].guard is t.TRUE for table in tables)
            entries.append(
                Entry(
                    t.TRUE if always else self.vm.maybe(),
                    key,
                    joined([table[key].value for table in tables if key in table]),
                )
            )
        return self.vm.new(Table(tuple(entries)))

    def _call(self, function: Any, state: Value | None) -> Value:
        """Parameters after the first, such as the config, are unknown. A generator's last item is its result."""
        vm = self.vm
        vm.location = _location(function)
        try:
            parameters = list(inspect.signature(function).parameters.values())
        except (TypeError, ValueError):
            parameters = []
        bound = getattr(function, "keywords", {})
        extra = {
            p.name: Unknown()
            for p in parameters[state is not None :]
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
            and p.name not in bound
            and (
                p.default is p.empty or state is None or p.name in ("config", "store", "writer", "runtime", "previous")
            )
        }
        try:
            with deep_recursion():
                result = vm.merged(lambda: vm.call(Const(function), [state] if state else [], extra))
                inner = _innermost(function)
                if inspect.isgeneratorfunction(inner) or inspect.isasyncgenfunction(inner):
                    result = vm.merged(lambda: vm.item(result, Const(-1)) if vm.holds(result) else NONE)
                return result
        except DeadPath:
            lost = Lost("every path through it seems to raise", vm.location)
        except (TooManyPaths, RecursionError):
            lost = Lost("it has too many paths", vm.location)
        except Exception as error:  # An inference that fails must cost one node's precision, not the whole report.
            lost = Lost(f"its analysis failed with {type(error).__name__}: {error}", vm.location)
        vm.use(state or NONE)
        for alias in {alias: None for part in parts_of(state or NONE) for alias in getattr(part, "aliases", ())}:
            vm.access(alias, "changes", vm.doubt(lost))
        return Unknown(lost=lost)

    def _declared(self, name: str, function: Any) -> Declaration:
        marked = getattr(function, "__lockstep_smt__", None) or getattr(_innermost(function), "__lockstep_smt__", None)
        return self.context.declarations.get(name) or (
            Declaration(**marked) if isinstance(marked, dict) else Declaration()
        )

    def _declared_routes(self, declared: Declaration, when: Condition) -> None:
        names = list(declared.goto or ())
        picks = self.reader.formulas.choice(len(names) + 1)
        for name, pick in zip(names, picks, strict=False):
            holds = c.all_of([when, pick if declared.fan_out == "one" else self.reader.formulas.maybe()])
            target = (
                Made("Send", {"node": Const(name), "arg": Unknown()}) if declared.fan_out == "send" else Const(name)
            )
            self.reader.targets(target, holds, None, (), declared.fan_out == "send")

    def _body(self, node: Node, when: Condition) -> None:
        reader, body = self.reader, node.body
        declared = self._declared(node.name, body)
        before = len(self.effects.writes), len(self.effects.jumps)
        if isinstance(body, Wiring):
            self._subgraph(body, when)
        elif isinstance(body, Tools):
            self._tools(body, when)
        elif isinstance(body, Foreign):
            self.vm.use(self._state(node.schema))
            reader.result(
                Unknown(lost=Lost(f"{body.description} has no source to read", node.location)),
                when,
                node.declared_targets,
            )
        elif node.name != START:
            reader.result(self._call(body, self._argument(node)), when, node.declared_targets)
        if declared.writes is not None:
            del self.effects.writes[before[0] :]
            self.vm.accesses = {key: term for key, term in self.vm.accesses.items() if not self._is_doubtful(term)}
            for name in declared.writes:
                reader.write(name, Unknown(), when)
        if declared.goto is not None:
            del self.effects.jumps[before[1] :]
            self._declared_routes(declared, when)
        if declared.reads is not None:
            self.vm.reads = dict.fromkeys(declared.reads, True)

    def _is_doubtful(self, term: t.Term) -> bool:
        return any(isinstance(self.vm.atoms.get(part), c.Doubt) for part in t.subterms([term]))

    def _tools(self, tools: Tools, when: Condition) -> None:
        """One task. Its results are one write, but each call that returns a Command writes separately."""
        reader = self.reader
        self.vm.use(Unknown(aliases=(Alias(tools.messages_key),)))
        reader.write(tools.messages_key, Made("message", {"content": Unknown(types.STR), "name": Unknown()}), when)
        for function in filter(None, tools.functions):
            self.vm.packages |= {package_of(_innermost(function))}
            accesses = dict(self.vm.accesses)
            for _, data in reader.formulas.cases(self._call(function, None)):
                if isinstance(data, Made) and data.kind == "Command":
                    self.vm.use(self._state(self.node.schema))
                    reader.result(data, c.all_of([when, reader.formulas.maybe()]), self.node.declared_targets, True)
                elif isinstance(data, Unknown) and "Command" in str(
                    getattr(function, "__annotations__", {}).get("return")
                ):
                    reader.result(data, when, self.node.declared_targets)
            self.vm.accesses = accesses

    def _subgraph(self, wiring: Wiring, when: Condition) -> None:
        """It writes back every key of its output that has a value, changed or not."""
        reader, inferred = self.reader, self.context.inner(wiring)
        shared = [key for key in wiring.output_keys if key in self.wiring.channels]
        self.inner.append(replace(inferred.graph, outputs=tuple(shared)))
        given = self.vm.peek(self._argument(replace(self.node, schema=Schema(wiring.input_keys))))
        entries = {getattr(entry.key, "value", None): entry for entry in getattr(given, "entries", ())}
        self.vm.use(given, inspecting=False)
        for agent in inferred.graph.agents:
            for access in agent.accesses:
                for alias in getattr(entries[access.channel].value, "aliases", ()) if access.channel in entries else ():
                    doubts = [atom for atom in c.atoms(access.when) if isinstance(atom, c.Doubt)]
                    holds = doubts[0] if doubts else reader.formulas.maybe()
                    self.accesses.append(
                        replace(access, channel=alias.channel, path=(*alias.path, *access.path), when=holds)
                    )
        outcomes = reader.formulas.choice(len(inferred.for_parent) + 1)
        for command, outcome in zip(inferred.for_parent, outcomes[1:], strict=True):
            fields = {name: value for name, value in command.fields.items() if name != "graph"}
            reader.result(Made("Command", fields), c.all_of([when, outcome]), self.node.declared_targets)
        for name in shared:
            channel, entry = wiring.channels[name], entries.get(name) if name in wiring.input_keys else None
            writes = [write for agent in inferred.graph.agents for write in agent.writes if write.channel == name]
            doubts = [atom for write in writes for atom in c.atoms(write.when) if isinstance(atom, c.Doubt)]
            written = doubts[0] if writes and len(doubts) >= len(writes) else bool(writes) and reader.formulas.maybe()
            passed = (
                reader.formulas.condition(entry.guard)
                if entry
                else not isinstance(given, Table) and name in wiring.input_keys and reader.formulas.maybe()
            )
            holds = c.all_of([when, outcomes[0], c.any_of([channel.initial not in (EMPTY, OPAQUE), written, passed])])
            value: Value = Unknown(channel.type)
            if (
                entry
                and isinstance(entry.value, Unknown)
                and entry.value.echo
                and (not writes or channel.reducer != "last")
            ):
                extra = Items((Unknown(),)) if isinstance(channel.type, types.ListOf) else Unknown()
                value = replace(entry.value, echo=(name, extra if writes else None))
            elif not entry and not writes and isinstance(given, Table) and channel.initial not in (EMPTY, OPAQUE):
                value = self.vm.adopt(channel.initial)
            reader.write(name, value, holds)

    def _route(self, router: Router, when: Condition) -> None:
        """A router sees the snapshot with its own node's writes merged in."""
        reader, function, vm = self.reader, router.function, self.vm
        for name in router.schema.keys:
            writes = [write.when for write in self.effects.writes if write.channel == name and not write.overwrite]
            if (writes or (self.node.name == START and name in self.wiring.input_keys)) and self.context.in_place(name):
                self.accesses.append(Access(name, "reduces", (), c.any_of(writes or [True]), True, router.location))
        reader.name = getattr(_innermost(function), "__name__", "<lambda>").replace(
            "<lambda>", f"the router after {self.node.name}"
        )
        reader.location = (_location(function) if callable(function) else None) or router.location
        declared = self._declared(reader.name, function)
        state = self._state(router.schema, self.effects.values)
        if declared.goto is not None:
            vm.use(state)
            self._declared_routes(declared, when)
            return
        if isinstance(function, Foreign):
            vm.use(state)
            result: Value = Unknown(lost=Lost(f"{function.description} has no source to read", router.location))
        else:
            # Without a schema of its own, a router also sees the keys that the node returned and the graph drops.
            if (
                not router.own_schema
                and isinstance(state, Ref)
                and isinstance(state.data, Table)
                and self.effects.has_extra_keys
            ):
                vm.write(state, Open(state.data, derived(types.ANY, state)))
            result = self._call(function, state)
        reader.targets(result, when, router.ends, ())
