"""The symbolic argument of a node or router: the step's snapshot, or the payload of a Send."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lockstep_smt.frontends.langgraph.wiring import Schema, Wiring
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.unknowns import (
    PAYLOAD,
    Alias,
    Origin,
    Unknown,
    derived,
    is_plain,
    origins_of,
    parts_of,
    type_of,
)
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import EMPTY, OPAQUE
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.values import Const, Entry, Obj, Ref, Table, Value, options_of


@dataclass(frozen=True)
class Payload:
    """What a Send gives its task. Sibling tasks may be given the `shared` objects in it too."""

    value: Value
    shared: frozenset[Ref] = frozenset()


def state_of(
    vm: NodeMachine, wiring: Wiring, schema: Schema, written: Mapping[str, Value] | None = None, snapshot: bool = True
) -> Ref:
    """`written` is what the task has written by now. Unless it is the `snapshot`, tests of it say nothing of that."""
    snapshot = snapshot and not (schema.cls is not None and classes.converts(schema.cls))
    entries = {name: _entry(vm, wiring, name, (written or {}).get(name), snapshot) for name in schema.keys}
    if schema.cls is None:
        return vm.new(Table(tuple(entries.values())))
    return vm.new(Obj(schema.cls, tuple((name, entry.value) for name, entry in entries.items())))


def _entry(vm: NodeMachine, wiring: Wiring, name: str, written: Value | None, snapshot: bool) -> Entry:
    channel = wiring.channels.get(name)
    if channel is None:
        return Entry(t.TRUE, Const(name), Unknown())
    held = Unknown(
        channel.type,
        () if is_plain(channel.type) else (Alias(name),),
        (name, "{}"),
        (name, None),
        origins=(Origin("state", name),),
    )
    may_be_absent = channel.initial in (EMPTY, OPAQUE) or channel.ephemeral
    if snapshot and written is None and name not in wiring.unreadable:
        return Entry(vm.test(Test(name, "present")) if may_be_absent else t.TRUE, Const(name), held)
    # A container keeps its aliases, so a use that depends on its order is noted where it happens.
    vm.use(held, ordered=not held.aliases, inspecting=False)
    if isinstance(written, Unknown):
        written = derived(channel.type, held, written, mode="in")
    value = written or replace(held, subject=None, echo=None)
    return Entry(vm.maybe() if may_be_absent else t.TRUE, Const(name), value)


def argument_of(vm: NodeMachine, payloads: Sequence[Payload]) -> Value:
    """One value that stands for any of the payloads."""
    shared = frozenset(ref for payload in payloads for ref in payload.shared)
    sources = [source for payload in payloads for source in _alternatives(payload.value)]
    if not all(isinstance(source, Table) for source in sources):
        return _joined([payload.value for payload in payloads], shared)
    tables = [{entry.key: entry for entry in source.entries} for source in sources if isinstance(source, Table)]
    entries = []
    for key in dict.fromkeys(key for table in tables for key in table):
        always = all(key in table and table[key].guard is t.TRUE for table in tables)
        value = _joined([table[key].value for table in tables if key in table], shared)
        entries.append(Entry(t.TRUE if always else vm.maybe(), key, value))
    return vm.new(Table(tuple(entries)))


def _alternatives(value: Value) -> list[Value]:
    options = [option for _, option in options_of(value)]
    return [
        data for option in options for data in (_alternatives(option.data) if isinstance(option, Ref) else [option])
    ]


def _joined(values: Sequence[Value], shared: frozenset[Ref]) -> Unknown:
    direct = [data for value in values for data in _alternatives(value)]
    aliases: list[Alias] = []
    for part in (part for value in values for part in parts_of(value)):
        if isinstance(part, Ref) and part in shared:
            aliases.append(Alias(PAYLOAD, mode="in"))
        elif isinstance(part, Unknown) and part in direct:
            aliases += (replace(alias, loose=alias.loose or alias.mode != "is") for alias in part.aliases)
        elif isinstance(part, Unknown):
            aliases += (replace(alias, mode="holds", loose=True) for alias in part.aliases)
    kinds = set(map(type_of, direct))
    return Unknown(
        kinds.pop() if len(kinds) == 1 else types.ANY, tuple(dict.fromkeys(aliases)), origins=origins_of(*values)
    )
