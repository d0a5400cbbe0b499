"""Infer the agent of one node: run its body, its error handler and its routers on a symbolic state."""

import difflib
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_type_hints

from lockstep_smt.frontends.langgraph.wiring import Declaration, Foreign, Node, Router, Schema, Tools, Wiring
from lockstep_smt.inference import states, subgraphs
from lockstep_smt.inference.effects import Effects, Reader
from lockstep_smt.inference.entry import innermost, location_of, result_of, unread
from lockstep_smt.inference.escapes import escape
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.states import Payload
from lockstep_smt.inference.subgraphs import Inferred
from lockstep_smt.inference.unknowns import PAYLOAD, Alias, Lost, Made, Many, Open, Origin, Unknown, derived
from lockstep_smt.inference.volatility import Volatile, package_of
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition
from lockstep_smt.model.errors import InputError
from lockstep_smt.model.graph import START, Access, Agent, Graph, Location
from lockstep_smt.model.wording import quoted
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.values import Const, Ref, Table, Value, options_of

_INJECTED = ("config", "store", "writer", "runtime", "previous")


@dataclass(frozen=True)
class Context:
    """`inner` infers a subgraph, and `in_place` says whether a channel's reducer changes the held value."""

    wiring: Wiring
    declarations: Mapping[str, Declaration]
    volatile: Volatile
    inner: Callable[[Any], Inferred]
    in_place: Callable[[str], bool]
    machine: type[NodeMachine] = NodeMachine


def _other_parameters(function: Any, takes_state: bool) -> list[str]:
    """Those that the runtime fills in, such as the config. A tool's caller fills in all of its own."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return []
    named = [p for p in parameters[takes_state:] if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
    unbound = [p for p in named if p.name not in getattr(function, "keywords", {})]
    return [p.name for p in unbound if p.default is p.empty or p.name in _INJECTED or not takes_state]


def _injected(function: Any) -> Iterator[tuple[str, str | None]]:
    """A tool's parameters that are given the state, each with its key if it is given only one."""
    try:
        hints = get_type_hints(innermost(function), include_extras=True)
    except Exception:
        hints = getattr(innermost(function), "__annotations__", {})
    for name, hint in hints.items():
        for mark in getattr(hint, "__metadata__", ()):
            if "InjectedState" in (type(mark).__name__, getattr(mark, "__name__", None)):
                yield name, getattr(mark, "field", None)


def _check_spelling(owner: str, names: Sequence[str] | None, known: Collection[str]) -> None:
    """A declaration may serve several graphs, so only a name that is nearly one of this graph's is an error."""
    for name in names or ():
        if name not in known and (close := difflib.get_close_matches(name, known, 1, 0.85)):
            raise InputError(
                f"the declaration of {quoted(owner)} names {quoted(name)}; did you mean {quoted(close[0])}?"
            )


class Task:
    """`payloads` are what Sends give the node, if any; `triggered` says that it can also run on the graph's state.

    A `thrifty` task skips long helpers.
    """

    def __init__(
        self, context: Context, node: Node, payloads: Sequence[Payload], triggered: bool, thrifty: bool
    ) -> None:
        self.context, self.wiring, self.node = context, context.wiring, node
        self.payloads, self.triggered = payloads, triggered
        self.routers = context.wiring.routers.get(node.name, ())
        bodies = [node.body, *(router.function for router in self.routers)]
        packages = frozenset(package_of(innermost(body)) for body in bodies if callable(body))
        self.vm = context.machine(context.volatile, packages, thrifty)
        self.location = (location_of(node.body) if callable(node.body) else None) or node.location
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
        changed = (site for alias, kind, site in self.vm.accesses if alias.channel == PAYLOAD and kind != "inspects")
        for site in list(changed)[:1]:
            self._unprovable(f"{quoted(node.name)} changes an object that several Sends may share", site)
        declared = self._declared(node.name, node.body)
        for lost in dict.fromkeys(self.vm.unreadable) if (declared.writes, declared.goto) == (None, None) else ():
            self._unprovable(f"{quoted(node.name)} cannot be read: {lost.reason}", lost.location)
        reads = {name: ordered for name, ordered in self.vm.reads.items() if name in self.wiring.channels}
        jumps = self.effects.jumps
        return Agent(
            node.name,
            tuple(reads),
            tuple(self.effects.writes),
            location=self.location,
            # A repeated trigger fires once, but each Send is a task of its own.
            jumps=(*dict.fromkeys(j for j in jumps if j.send is None), *(j for j in jumps if j.send is not None)),
            defer=node.defer,
            completes=completes,
            unordered_reads=tuple(name for name, ordered in reads.items() if not ordered),
            accesses=tuple(dict.fromkeys([*self.accesses, *(access for access, _ in self.object_accesses())])),
            inner=tuple({id(graph): graph for graph in self.inner}.values()),
        )

    def key_order_reads(self, never_tie: Collection[str]) -> dict[str, Location | None]:
        marks = (
            mark for mark in reversed([*self.effects.key_orders, *self.vm.decided_by]) if mark.name in self.vm.reads
        )
        return {m.name: m.trail[0] for m in marks if m.source != "breaks ties" or m.name not in never_tie}

    def object_accesses(self) -> Iterator[tuple[Access, bool]]:
        """Each with whether it is below the top level. A pydantic state's own containers are copied once a step."""
        cls = self.node.schema.cls
        for (alias, kind, location), term in self.vm.accesses.items():
            if (channel := self.wiring.channels.get(alias.channel)) is not None:
                deep = alias.mode != "is" or bool(alias.path)
                container = isinstance(channel.type, types.ListOf | types.SetOf | types.DictOf)
                copied = cls is not None and classes.is_model(cls) and container and not deep
                when = self.reader.formulas.condition(term)
                yield Access(alias.channel, kind, alias.path, when, not copied, location), deep

    def _unprovable(self, reason: str, location: Location | None) -> None:
        self.inner.append(subgraphs.unprovable(reason, location or self.location))

    def _state(self, schema: Schema, written: Mapping[str, Value] | None = None) -> Ref:
        return states.state_of(self.vm, self.wiring, schema, written)

    def _argument(self, schema: Schema) -> Value:
        if not self.payloads:
            return self._state(schema)
        own = [Payload(states.state_of(self.vm, self.wiring, schema, snapshot=False))] if self.triggered else []
        return states.argument_of(self.vm, [*self.payloads, *own])

    def _call(self, function: Any, state: Value | None, given: Mapping[str, Value] | None = None) -> Value:
        names = _other_parameters(function, state is not None)
        # A tool's arguments come from a model.
        filled = Unknown(origins=() if state else (Origin("model", "a tool's argument", (location_of(function),)),))
        extra = {name: (given or {}).get(name) or replace(filled) for name in names}
        return result_of(self.vm, function, [state] if state else [], extra)

    def _foreign(self, body: Foreign, state: Value, trusted: bool, location: Location | None) -> Unknown:
        lost = Lost(f"{body.description} has no source to read", location)
        if body.may_race and not trusted:
            self._unprovable(f"{quoted(self.reader.name)} is {body.description}, which may race inside", location)
        return unread(self.vm, state, lost)

    def _declared(self, name: str, function: Any) -> Declaration:
        marked = getattr(function, "__lockstep_smt__", None) or getattr(innermost(function), "__lockstep_smt__", None)
        declared = self.context.declarations.get(name) or Declaration(**(marked if isinstance(marked, dict) else {}))
        _check_spelling(name, (*(declared.reads or ()), *(declared.writes or ())), self.wiring.channels)
        _check_spelling(name, declared.goto, self.wiring.nodes)
        return declared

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
            result = self._foreign(body, self._argument(node.schema), declared.writes is not None, node.location)
            reader.result(result, when, node.declared_targets)
        elif node.name != START:
            self._function(body, node, when)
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

    def _function(self, body: Any, node: Node, when: Condition) -> None:
        argument = self._argument(node.schema)
        before = getattr(argument, "data", None)
        result = self._call(body, argument)
        # A RunnableLambda runs the runnable that its function returns.
        escape(self.vm, [option for _, option in options_of(result) if isinstance(option, Const)])
        is_shared = any(option in sent.shared for sent in self.payloads for _, option in options_of(sent.value))
        if is_shared and getattr(argument, "data", None) != before:
            self.vm.access(Alias(PAYLOAD), "changes")
        self.reader.result(result, self._invoked(when), node.declared_targets)

    def _invoked(self, when: Condition) -> Condition:
        """Account for the graphs that the code ran. Returns the condition that none left it by a parent Command."""
        invoked, self.vm.invoked = self.vm.invoked, []
        for graph, given in invoked:
            subgraphs.note_accesses(self.reader, self.context.inner(graph).graph, given)
        for inferred in {id(graph): self.context.inner(graph) for graph, _ in invoked}.values():
            self.inner.append(inferred.graph)
            when = subgraphs.leave(self.reader, inferred, when, self.node.declared_targets)
        return when

    def _tools(self, tools: Tools, when: Condition) -> None:
        """One task. Its results are one write, but each call that returns a Command writes separately."""
        reader, targets = self.reader, self.node.declared_targets
        self.vm.use(Unknown(aliases=(Alias(tools.messages_key),)))
        reader.write(tools.messages_key, Made("message", {"content": Unknown(types.STR), "name": Unknown()}), when)
        self.effects.unread_tools |= None in tools.functions
        for function in filter(None, tools.functions):
            self.vm.packages |= {package_of(innermost(function))}
            given = {name: self._injected_state(key) for name, key in _injected(function)}
            promises_command = "Command" in str(getattr(function, "__annotations__", {}).get("return"))
            for _, data in reader.formulas.cases(self._call(function, None, given)):
                if self._has_command(data):
                    self.vm.use(self._state(self.node.schema))
                    reader.result(data, c.all_of([when, reader.formulas.maybe()]), targets, True)
                elif isinstance(data, Unknown) and promises_command:
                    reader.result(data, when, targets)
                elif isinstance(data, Unknown):
                    self.effects.unread_tools = True
            self._invoked(when)

    def _injected_state(self, key: str | None) -> Value:
        state = self._state(self.node.schema if key is None else Schema((key,)))
        return state.data.entries[0].value if key is not None and isinstance(state.data, Table) else state

    def _has_command(self, data: Value) -> bool:
        items = [item for _, item in data.entries] if isinstance(data, Many) else getattr(data, "items", [data])
        cases = (case for item in items for _, case in self.reader.formulas.cases(item))
        return any(isinstance(case, Made) and case.kind == "Command" for case in cases)

    def _subgraph(self, wiring: Wiring, when: Condition) -> None:
        inferred = self.context.inner(wiring)
        shared = tuple(key for key in wiring.output_keys if key in self.wiring.channels)
        self.inner.append(replace(inferred.graph, outputs=shared))
        given = self.vm.peek(self._argument(Schema(wiring.input_keys)))
        self.vm.use(given, inspecting=False)
        subgraphs.note_accesses(self.reader, inferred.graph, given)
        finishes = subgraphs.leave(self.reader, inferred, when, self.node.declared_targets)
        subgraphs.write_back(self.reader, wiring, inferred.graph, given, finishes)

    def _route(self, router: Router, when: Condition) -> None:
        """A router sees the snapshot with its own node's writes merged in."""
        reader, function, vm = self.reader, router.function, self.vm
        for name in router.schema.keys:
            writes = [write.when for write in self.effects.writes if write.channel == name and not write.overwrite]
            if (writes or (self.node.name == START and name in self.wiring.input_keys)) and self.context.in_place(name):
                self.accesses.append(Access(name, "reduces", (), c.any_of(writes or [True]), True, router.location))
        name = getattr(innermost(function), "__name__", "<lambda>")
        reader.name = f"the router after {self.node.name}" if name == "<lambda>" or not callable(function) else name
        reader.location = (location_of(function) if callable(function) else None) or router.location
        declared = self._declared(reader.name, function)
        state = self._state(router.schema, self.effects.values)
        if declared.goto is not None:
            vm.use(state)
            self._declared_routes(declared, when)
            return
        if isinstance(function, Foreign):
            result: Value = self._foreign(function, state, False, router.location)
        else:
            # Without a schema of its own, a router also sees the keys that the node returned and the graph drops.
            if not router.own_schema and self.effects.has_extra_keys and isinstance(state.data, Table):
                vm.write(state, Open(state.data, derived(types.ANY, state)))
            result = self._call(function, state)
            self._invoked(when)
        reader.targets(result, when, router.ends, ())
