"""Read the functions of a framework's program: its tools, callbacks and steps."""

import functools
import inspect
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, get_type_hints

from lockstep_smt.effects import assumptions
from lockstep_smt.effects.domain.events import EVENT_LOOP, Log
from lockstep_smt.effects.domain.loaded import with_fields
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.values import Const, Opaque, Ref, Value, constant, reference
from lockstep_smt.effects.domain.world import FILES, World
from lockstep_smt.effects.entry import innermost, location_of, package_of
from lockstep_smt.effects.frameworks.host import FrameworkHost, Records
from lockstep_smt.effects.frameworks.outline import (
    STOPPED,
    Link,
    Outside,
    Use,
    anything,
    cut_short,
    output_of,
    overlapping,
)
from lockstep_smt.effects.frameworks.places import UNKNOWN_KEY, Place, Places, Placing, Shared
from lockstep_smt.effects.interpreter import Interpreter
from lockstep_smt.effects.library.table import Table
from lockstep_smt.effects.python import changes, classes, tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import elements
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import inspect as read_whole
from lockstep_smt.effects.python.reading import is_sequence
from lockstep_smt.effects.races.relevance import closed
from lockstep_smt.effects.races.strands import outliving, races_within
from lockstep_smt.effects.races.uses import Uses
from lockstep_smt.load.langgraph.wiring import Declaration
from lockstep_smt.load.secrets.environment import is_secret
from lockstep_smt.load.stubs.stand_ins import is_stub
from lockstep_smt.model import types
from lockstep_smt.model.graph import Location
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.support.reflection import path_of_class
from lockstep_smt.support.signatures import annotations_of, signature_of

SPAWNS = "it starts tasks or threads of its own"
RAISES = "a step beside it may raise, which ends the run before or after this change"


@dataclass(frozen=True)
class Labels:
    """The sets of labels that a value is known to stand for. It may also be `one` other label, or `several`."""

    known: tuple[frozenset[Any], ...] = ()
    one: bool = False
    several: bool = False


@dataclass
class Behaviour:
    """`result` and `route` are what it returns, and what it stores under "route", as labels. It surely returns the
    `constant`, unless that is OPAQUE. `programs` are the agents that it runs, each with why they may overlap.
    As a guardrail it `trips`, unless it is known not to.
    """

    uses: list[Use] = field(default_factory=list)
    links: set[Link] = field(default_factory=set)
    result: Labels = Labels((), one=True, several=True)
    route: Labels = Labels()
    constant: Any = OPAQUE
    location: Location | None = None
    is_async: bool = False
    pauses: bool = False
    first_pause: Location | None = None
    trips: bool = True
    programs: Sequence[tuple[Any, str | None]] = ()


@dataclass
class Reading:
    """One function, as it was last interpreted."""

    name: str
    site: Site
    log: Log
    behaviour: Behaviour
    sinks: int = 0
    live: frozenset[Site] = frozenset()
    facts: frozenset[Hashable] = frozenset()


def hints_of(function: Any) -> dict[str, Any]:
    try:
        return get_type_hints(innermost(function))
    except Exception:
        return annotations_of(innermost(function))


def type_from(hint: Any, function: Any) -> types.Type:
    found = from_annotation(hint, getattr(innermost(function), "__globals__", None))
    return types.ANY if isinstance(found, types.Foreign) and not isinstance(found.hint, type) else found


def parameters_of(function: Any) -> list[inspect.Parameter]:
    try:
        found = signature_of(function).parameters.values()
    except (TypeError, ValueError):
        return []
    return [each for each in found if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _label(atom: Const) -> Any:
    return atom.value.value if isinstance(atom.value, Enum) else atom.value


def _labels_in(vm: Machine, value: Value) -> Labels:
    known: list[frozenset[Any]] = []
    one = several = False
    for atom in value.present.atoms:
        if type(atom) is not Ref:
            known += [frozenset([_label(atom)])] if type(atom) is Const else []
            one |= type(atom) is Opaque
            continue
        obj, cell = vm.open(atom.obj)
        items = [item.only for item in cell.fields.values()]
        if is_sequence(obj) and obj.kind != "given" and cell.is_exact and all(type(item) is Const for item in items):
            known.append(frozenset(_label(item) for item in items if type(item) is Const))
        else:
            one, several = one or not is_sequence(obj), True
    return Labels(tuple(dict.fromkeys(known)), one, several)


class CodeReader:
    """Reads every function on one shared heap. What one of them is seen to do can change what another may, so the
    outline is drawn again until `is_settled`.
    """

    def __init__(
        self,
        declarations: Mapping[str, Declaration],
        libraries: Mapping[str, str],
        machine: type[Interpreter] = Interpreter,
    ) -> None:
        self._declarations, self._host = declarations, FrameworkHost()
        self._spare = functools.partial(CodeReader, {}, libraries, machine)
        self._unread: dict[Hashable, bool] = {}
        self.vm = machine(World(is_secret), Table(libraries), self._host)
        self.readings: dict[Hashable, Reading] = {}
        self.roots: dict[Obj, Place] = {}
        self._trusted: dict[str, None] = {}
        self._changed, self._sinks, self._risks = True, 0, 0
        self._uses: Uses | None = None
        self._places: Places | None = None
        self._links: set[Link] = set()

    def is_settled(self) -> bool:
        """Whether the behaviours that were last given are final. If not, it prepares better ones."""
        if not self._changed and all(self.vm.world.is_current(each.log.touched) for each in self.readings.values()):
            return True
        vm, logs = self.vm, [each.log for each in self.readings.values()]
        with vm.starting(vm.names.site(None, "end", "task"), None, 0):
            sinks = read_whole(vm, *map(reference, (*self.roots, vm.world.kept(FILES))), mode="kept").deps
        risks = 0
        for each in self.readings.values():
            sinks, risks = sinks | each.sinks, risks | each.log.risks
        sure, possible = closed(vm.world, logs, sinks), closed(vm.world, logs, sinks | risks)
        self._uses = Uses(vm.world, logs, sure, possible)
        self._places = Places(vm, self.roots, self._uses)
        self._links, self._changed = self._places.links(), False
        self._sinks, self._risks = sure.sinks, possible.sinks
        return False

    def assumptions(self) -> list[str]:
        return [*assumptions.used_by(self.vm.names, (each.log for each in self.readings.values())), *self._trusted]

    def read(
        self,
        name: str,
        function: Any,
        given: Mapping[str, Shared],
        placing: Placing,
        *,
        cooperative: bool = False,
        records: Records | None = None,
    ) -> Behaviour:
        """Parameters that are not `given` get any value of their type, as a model would supply.

        `cooperative` says that an async function shares its state only with others on the same event loop.
        """
        if is_stub(function) or not inspect.isfunction(innermost(function)):
            return Behaviour([anything("it has no source to read")], pauses=True)
        key: tuple[Hashable, ...] = (
            name,
            id(getattr(function, "__func__", function)),
            id(getattr(function, "__self__", None)),
        )
        key = (*key, *(each.agent for each in given.values()))

        def interpreted_by(reader: CodeReader) -> Reading:
            reader.vm.table.packages |= set(filter(None, [package_of(function)]))
            reader._host.records, reader._host.root = records or {}, lambda path: reader._root(Shared(path), placing)
            return reader._interpreted(key, name, function, given, placing, cooperative)

        declared = self._declaration_of(name, function)
        if declared.reads is not None and declared.writes is not None:
            # Code that cannot be read would tangle the whole heap, so it is tried on a spare one.
            if key not in self._unread:
                log = interpreted_by(self._spare()).log
                self._unread[key] = bool(log.noted("unknown", "changes unseen")) or any(
                    event.doubt for event in log.events
                )
            if self._unread[key]:
                return self._as_declared(name, function, _unread(function, declared.reads, declared.writes))
        if key not in self.readings or not self.vm.world.is_current(self.readings[key].log.touched):
            self.readings[key] = interpreted_by(self)
            self._changed = True
        return self._as_declared(name, function, self._behaviour_of(self.readings[key]))

    def library_tool(self, tool: Any) -> Behaviour:
        """One that a library defines does nothing in the process only if the table says that it is a service."""
        row, path = self.vm.table.row_of_class(type(tool)), path_of_class(type(tool))
        if row is None or row.kind != "service":
            line = f'`"{path}" = "service"` under [tool.lockstep-smt.libraries]'
            return Behaviour([anything(f"`{path}` is in no table; if it only asks a service, add {line}")], pauses=True)
        self._trusted[assumptions.service(path)] = None
        return Behaviour(pauses=True)

    def _root(self, shared: Shared, placing: Placing) -> Value:
        world = self.vm.world
        value = world.given((shared, placing), shared.type, None, ".".join(shared.path))
        if shared.agent and isinstance(shared.type, types.Record):
            # Each agent has a context of its own, whose parts are those of all the others.
            common = self._root(replace(shared, agent=""), placing)
            fields = dict(shared.type.fields) | {"agent_name": types.Choice((shared.agent,))}
            value = world.given((shared, placing), with_fields(object, **fields), None)
            value.refs[0].obj.children = common.refs[0].obj.children
        for ref in value.refs:
            world.watch(ref.obj)
            self.roots.setdefault(ref.obj, Place(shared.path, placing))
        return value

    def _fetched(self, shared: Shared, placing: Placing) -> Value:
        """To be given a part of the state is to read it."""
        if not shared.path:
            return self._root(shared, placing)
        holder = self._fetched(Shared(shared.path[:-1]), placing)
        return self.vm.surely(lookup(self.vm, holder, constant(str(shared.path[-1]))))

    def _arguments(self, function: Any, given: Mapping[str, Shared], placing: Placing) -> Args:
        vm, hints = self.vm, hints_of(function)
        values = {name: self._fetched(shared, placing) for name, shared in given.items()}
        own = [each for each in parameters_of(function) if each.name not in getattr(function, "keywords", {})]
        # What is given under a name that no parameter has goes to `*args`.
        extra = [value for name, value in values.items() if name not in {each.name for each in own}]
        for each in (each for each in own if each.name not in values):
            chosen = classes.validated(vm, type_from(hints.get(each.name, Any), function), 0)
            values[each.name] = vm.model_argument(chosen)
        by_place = (Parameter.POSITIONAL_ONLY, *([Parameter.POSITIONAL_OR_KEYWORD] if extra else []))
        positional = [*(values[each.name] for each in own if each.kind in by_place), *extra]
        return Args(tuple(positional), {each.name: values[each.name] for each in own if each.kind not in by_place})

    def _interpreted(
        self, key: Hashable, name: str, function: Any, given: Mapping[str, Shared], placing: Placing, cooperative: bool
    ) -> Reading:
        vm, inner, location = self.vm, innermost(function), location_of(function)
        is_async = inspect.iscoroutinefunction(inner) or inspect.isasyncgenfunction(inner)
        with vm.starting(site := vm.names.site(None, key, "task"), None, vm.names.line(location)) as log:
            vm.held = frozenset([EVENT_LOOP] if cooperative and is_async else [])
            result = vm.call(vm.world.adopt(function, name), self._arguments(function, given, placing))
            result = tasks.resumed(vm, result)
            result = elements(vm, result)[0] if any(ref.obj.cls is Iterator for ref in result.refs) else result
            behaviour = Behaviour(location=location, is_async=is_async, pauses=bool(log.noted("awaits")))
            behaviour.first_pause = next((vm.names.locations[note.line] for note in log.noted("awaits")), None)
            behaviour.programs = [(n.detail[0].real, SPAWNS if n.detail[1] else None) for n in log.noted("program")]
            reading = Reading(name, site, log, behaviour, log.raises, vm.state.live, vm.state.facts)
            for note in (*log.noted("program"), *log.noted("shows"), *log.noted("uses")):
                reading.sinks |= log.notes[note][1]
            if result.options and not vm.ended:
                own = result.where(
                    lambda atom: (
                        type(atom) is not Ref or self.roots.get(atom.obj, Place((), None)).path[:1] != ("event",)
                    )
                )
                reading.sinks |= read_whole(vm, own).deps
                behaviour.result = _labels_in(vm, result)
                behaviour.constant = result.constant if type(result.only) is Const else OPAQUE
                if all(type(atom) is Ref and atom.obj.cls is SimpleNamespace for atom in result.atoms):
                    behaviour.trips = vm.attribute(result, "tripwire_triggered").constant is not False
                self._hand_on(name, own, placing)
            behaviour.route = _labels_in(vm, vm.join(*(note.detail for note in log.noted("stores route"))))
        return reading

    def _hand_on(self, name: str, result: Value, placing: Placing) -> None:
        """Its listeners get the very objects that it returned."""
        vm = self.vm
        if result.refs:
            outer, vm.log = vm.log, Log()
            changes.set_field(
                vm, self._root(Shared(()), _as_it_is), str(output_of(name)[0]), result.where(lambda a: type(a) is Ref)
            )
            vm.log = outer

    def _behaviour_of(self, reading: Reading) -> Behaviour:
        if self._places is None or self._uses is None or self._changed:
            return reading.behaviour
        vm, log = self.vm, reading.log
        uses = self._places.uses_in(log, reading.site, reading.facts)
        for note in log.noted("unknown", "changes unseen"):
            uses += overlapping([anything(note.detail, vm.names.locations[note.line])], note.detail)
        uses += [note.detail for note in log.noted("uses")]
        uses += self._races_within(reading, self._places, self._uses)
        uses += cut_short((use for use in uses if use.path[:1] == (FILES,)), RAISES)
        if any(source.facet == "raises" for source in vm.names.sources_in(log.raises)):
            uses.append(Use("adds", STOPPED, reading.behaviour.location))
        return replace(reading.behaviour, uses=uses, links=self._links)

    def _races_within(self, reading: Reading, places: Places, uses: Uses) -> list[Use]:
        """Between the tasks and threads that it starts, and through the order in which they end."""
        vm, log, found = self.vm, reading.log, list[Use]()
        lines = [late.event.line] if (late := outliving(log, reading.live, uses)) else []
        for pair in races_within(vm, log, uses):
            lines.append(pair[0].event.line)
            if not any(each.doubt for each in pair):
                racing = Log({each.event: log.events[each.event] for each in pair})
                found += overlapping(places.uses_in(racing, None, frozenset()), SPAWNS, surely=True)
        for source in vm.names.sources_in(reading.sinks | self._risks):
            if source.kind == "timing" and self._is_own(reading, source.line):
                lines.append(source.line)
                if source.facet == "value" and source in vm.names.sources_in(reading.sinks | self._sinks):
                    order = Use("appends", (Outside(f"the order in which the tasks of {reading.name} end"),))
                    found += overlapping([replace(order, location=vm.names.locations[source.line])], SPAWNS, True)
        return [*found, *overlapping([anything(SPAWNS, vm.names.locations[line]) for line in lines[:1]], SPAWNS)]

    def _is_own(self, reading: Reading, line: int) -> bool:
        """Whether the timing at this line is the function's. One that no function is known to have is everyone's."""

        def has(each: Reading) -> bool:
            deps = each.sinks | each.log.looked
            for _, more in each.log.events.values():
                deps |= more
            return any(source.kind == "timing" and source.line == line for source in self.vm.names.sources_in(deps))

        return has(reading) or not any(map(has, self.readings.values()))

    def _declaration_of(self, name: str, function: Any) -> Declaration:
        marked = getattr(innermost(function), "__lockstep_smt__", None)
        own_name = getattr(innermost(function), "__name__", name)
        return self._declarations.get(own_name) or Declaration(**(marked if isinstance(marked, dict) else {}))

    def _as_declared(self, name: str, function: Any, found: Behaviour) -> Behaviour:
        own_name, declared = getattr(innermost(function), "__name__", name), self._declaration_of(name, function)
        uses = found.uses
        if declared.writes is not None:
            # What may change anything may also read it.
            vague = (use for use in uses if not use.path and use.doubt not in (None, UNKNOWN_KEY))
            unread = (replace(use, kind="reads", concurrent=None) for use in vague)
            uses = [*(use for use in uses if use.kind == "reads"), *unread]
            uses += [Use("replaces", tuple(key.split(".")), found.location) for key in declared.writes]
        if declared.reads is not None:
            uses = [use for use in uses if use.kind != "reads"]
            uses += [Use("reads", tuple(key.split(".")), found.location) for key in declared.reads]
        if declared != Declaration():
            self._trusted[assumptions.at(assumptions.declaration(own_name, declared), found.location)] = None
        return replace(found, uses=uses)


def _unread(function: Any, reads: Sequence[str], writes: Sequence[str]) -> Behaviour:
    """It may take any route, and may store under one key an object that it found under another."""
    pairs = ((one, other) for one in writes for other in (*reads, *writes) if one != other)
    links = {(tuple(one.split(".")), tuple(other.split(".")), True) for one, other in pairs}
    return Behaviour(links=links, route=Labels((), True, True), location=location_of(function), pauses=True)


def _as_it_is(use: Use) -> list[Use]:
    return [use]
