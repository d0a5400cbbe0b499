"""What a graph that runs inside a task does to the task's own graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from lockstep_smt.frontends.langgraph.wiring import Wiring
from lockstep_smt.inference import key_order
from lockstep_smt.inference.effects import Reader
from lockstep_smt.inference.unknowns import Alias, Lost, Made, Many, Open, Unknown, derived
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, Doubt
from lockstep_smt.model.graph import EMPTY, OPAQUE, UNREAD, Agent, Channel, Graph, Location, Write
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic.values import Entry, Items, Ref, Table, Value, rebuilt


@dataclass(frozen=True)
class Inferred:
    """`for_parent` has the Commands that the graph hands to the enclosing one."""

    graph: Graph
    for_parent: tuple[Made, ...] = ()


def unprovable(reason: str, location: Location | None) -> Graph:
    """An inner graph whose verdict is `unknown`: it stands for races that can be neither seen nor ruled out."""
    write = Write("state", location=location, when=Doubt(0, reason, location))
    agents = tuple(Agent(name, writes=(write,), location=location) for name in ("one task", "another task"))
    return Graph(agents, {"state": Channel("state")}, name=UNREAD, semantics="superstep", dependencies="explicit")


def _entries(given: Value) -> dict[object, Entry]:
    return {getattr(entry.key, "value", None): entry for entry in given.entries} if isinstance(given, Table) else {}


def _doubts(condition: Condition) -> list[Doubt]:
    return [atom for atom in c.atoms(condition) if isinstance(atom, Doubt)]


def note_accesses(reader: Reader, inner: Graph, given: Value) -> None:
    """A graph's channels hold the objects of its input, so what it does to them it does to ours."""
    vm = reader.vm
    for name, site in (read for agent in inner.agents for read in agent.key_order_reads.items()):
        for mark in key_order.of_items(vm, entry.value) if (entry := _entries(given).get(name)) else ():
            reader.effects.key_orders.append(replace(mark, trail=(site,)))
    for access in (access for agent in inner.agents for access in agent.accesses if access.lasting):
        vm.location, doubts = access.location, _doubts(access.when)
        for alias in _aliases_at(given, access.channel, access.path):
            if access.kind == "inspects":
                vm.access(alias, "inspects")
            elif doubts or alias.loose or access.kind == "reduces":
                reason = doubts[0].reason if doubts else "a subgraph may change an object that other tasks share"
                vm.access(alias, "changes", vm.doubt(Lost(reason, access.location)))
            else:
                vm.access(alias, access.kind, vm.maybe())


def _aliases_at(given: Value, channel: str, path: tuple[str | int, ...]) -> Iterator[Alias]:
    entry = _entries(given).get(channel)
    if entry and isinstance(entry.value, Unknown):
        for alias in entry.value.aliases:
            exact = replace(alias, path=(*alias.path, *path))
            yield exact if alias.mode == "is" else replace(alias, mode="in", loose=True)
    elif entry or not isinstance(given, Table):
        aliases = derived(types.ANY, entry.value if entry else given, mode="in").aliases
        yield from (replace(alias, loose=True) for alias in aliases)


def leave(reader: Reader, inferred: Inferred, when: Condition, declared: tuple[str, ...]) -> Condition:
    """Apply the Commands that may end the inner graph. Returns the condition that it ends in the usual way."""
    usual, *outcomes = reader.formulas.choice(len(inferred.for_parent) + 1)
    for command, outcome in zip(inferred.for_parent, outcomes, strict=True):
        fields = {name: _outside(value) for name, value in command.fields.items() if name != "graph"}
        reader.result(Made("Command", fields), c.all_of([when, outcome]), declared)
    return c.all_of([when, usual])


def _outside(value: Value) -> Value:
    """The inner graph's snapshot is not the outer one's."""
    match value:
        case Unknown():
            return replace(value, subject=None, echo=None)
        case Ref():
            return _outside(value.data)
        case Many(entries):
            return replace(value, entries=tuple((guard, _outside(item)) for guard, item in entries))
        case Open(known, rest):
            return Open(replace(known, entries=tuple(replace(e, value=_outside(e.value)) for e in known.entries)), rest)
        case Made(_, fields):
            return replace(value, fields={name: _outside(item) for name, item in fields.items()})
    return rebuilt(value, _outside)


def write_back(reader: Reader, wiring: Wiring, inner: Graph, given: Value, when: Condition) -> None:
    """A subgraph writes every key of its output that has a value, changed or not."""
    entries: Mapping[object, Entry] = _entries(given)
    for name in (key for key in wiring.output_keys if key in reader.wiring.channels):
        channel, is_input = wiring.channels[name], name in wiring.input_keys
        entry = entries.get(name) if is_input else None
        writes = [write for agent in inner.agents for write in agent.writes if write.channel == name]
        starts_set = channel.initial not in (EMPTY, OPAQUE)
        unsure = is_input and not isinstance(given, Table)
        passed = reader.formulas.maybe() if unsure else reader.formulas.condition(entry.guard if entry else t.FALSE)
        value: Value = Unknown(channel.type)
        if entry and isinstance(entry.value, Unknown) and entry.value.echo:
            if not writes:
                value = entry.value
            elif channel.reducer != "last":
                extra = Items((Unknown(),)) if isinstance(channel.type, types.ListOf) else Unknown()
                value = replace(entry.value, echo=(name, extra))
        elif starts_set and not (entry or writes or unsure):
            value = reader.vm.adopt(channel.initial)
        reader.write(name, value, c.all_of([when, c.any_of([starts_set, _any_happens(reader, writes), passed])]))


def _any_happens(reader: Reader, writes: list[Write]) -> Condition:
    if not writes:
        return False
    doubts = [_doubts(write.when) for write in writes]
    return doubts[0][0] if all(doubts) else reader.formulas.maybe()
