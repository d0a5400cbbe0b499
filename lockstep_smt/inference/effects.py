"""Read a node's or router's result as LangGraph does: as writes, triggers and Sends."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lockstep_smt.frontends.langgraph.wiring import Wiring
from lockstep_smt.inference import formulas, key_order
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.sharing import objects_in
from lockstep_smt.inference.states import Payload
from lockstep_smt.inference.unknowns import (
    Lost,
    Made,
    Many,
    Open,
    Origin,
    Unknown,
    derived,
    is_plain,
    part_type,
    type_of,
    without_none,
)
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, Doubt, Test
from lockstep_smt.model.graph import OPAQUE, Jump, Location, Write
from lockstep_smt.model.templates import Echo, Hole, holes_in
from lockstep_smt.model.wording import quoted
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Table, Value, options_of

END = "__end__"
_MOST_CASES = 4


@dataclass
class Effects:
    """What one task does. `for_parent` has the Commands that it hands to the enclosing graph."""

    writes: list[Write] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)
    sends: list[tuple[str, Made]] = field(default_factory=list)
    written: list[tuple[str, Value]] = field(default_factory=list)
    for_parent: list[Made] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)
    # The dicts whose key order shows in what it writes or decides.
    key_orders: list[Origin] = field(default_factory=list)
    guessed_routes: bool = False
    unread_tools: bool = False
    has_extra_keys: bool = False

    def payloads(self) -> Iterator[tuple[str, Payload]]:
        """Sends do not copy. An object is shared if two of them have it, or one that is made in a loop after it."""
        sends = dict.fromkeys(send for _, send in self.sends)
        counts = Counter(ref for send in sends for ref in objects_in(send.fields.get("arg", NONE)))
        repeated = frozenset(ref for ref, count in counts.items() if count > 1 or ref.read_only)
        for target, send in self.sends:
            yield target, Payload(send.fields.get("arg", NONE), repeated | send.older)


class Reader:
    """`name` is the node's or router's, for messages."""

    def __init__(self, vm: NodeMachine, wiring: Wiring, name: str, location: Location | None) -> None:
        self.vm, self.wiring, self.name, self.location = vm, wiring, name, location
        self.formulas = formulas.Formulas(vm.atoms)
        self.effects = Effects()
        self._doubts = 10_000

    def doubt(self, what: str, lost: Lost | None) -> Condition:
        self._doubts += 1
        cause = lost.reason if lost else "it comes from a value that is not known"
        return Doubt(
            self._doubts,
            f"{what} {quoted(self.name)} could not be inferred: {cause}",
            (lost and lost.location) or self.location,
        )

    def _hands_on(self, value: Value, inspecting: bool = False) -> None:
        self.vm.use(value, inspecting=inspecting)
        self.effects.key_orders += key_order.shown_by(self.vm, value)

    def _entries(self, data: Value, when: Condition) -> Iterator[tuple[Condition, Value, bool]]:
        """The items of a list, each with its condition and whether it may repeat."""
        if isinstance(data, Items):
            yield from ((when, item, False) for item in data.items)
        elif isinstance(data, Many):
            yield from ((c.all_of([when, self.formulas.condition(guard)]), item, True) for guard, item in data.entries)

    def _cases(self, value: Value, when: Condition, repeated: bool) -> Iterator[tuple[Condition, Value]]:
        """Each repetition may be another case, so the cases of a repeated value do not exclude each other."""
        cases = list(self.formulas.cases(value, when))
        for holds, data in cases:
            yield c.all_of([when, self.formulas.maybe()]) if repeated and len(cases) > 1 else holds, data

    def result(self, value: Value, when: Condition, declared: Sequence[str], repeated: bool = False) -> None:
        for holds, data in self._cases(value, when, repeated):
            if isinstance(data, Made) and data.kind == "Send":
                self._send(data, holds, repeated)
            elif isinstance(data, Made) and data.kind == "Command":
                graphs = [graph for _, graph in options_of(data.fields.get("graph", NONE))]
                if any(graph != NONE for graph in graphs):
                    self.effects.for_parent.append(data)
                    if all(isinstance(graph, Const) and graph != NONE for graph in graphs):
                        continue
                    holds = c.all_of([holds, self.formulas.maybe()])
                for again in [holds, *([c.all_of([holds, self.formulas.maybe()])] if repeated else [])]:
                    self.update(data.fields.get("update", NONE), again)
                self.targets(data.fields.get("goto", Items(())), holds, None, declared, repeated)
            elif isinstance(data, Items | Many) and not classes.is_named_tuple(data.cls):
                for inner, item, many in self._entries(data, holds):
                    self.result(item, inner, declared, many)
            else:
                self.update(data, holds)
                if isinstance(data, Unknown):
                    self.effects.guessed_routes = True
                    for target in declared:
                        self._jump(target, c.all_of([holds, self.doubt("the routes of", data.lost)]))
                    self._check_control(data)

    def _check_control(self, result: Unknown) -> None:
        if self.vm.loses_control and not is_plain(result.type):
            lost = Lost("its result may be any Command or Send", self.location)
            self.vm.unreadable.append(lost)

    def update(self, value: Value, when: Condition) -> None:
        for holds, data in self.formulas.cases(value, when):
            known = data.known if isinstance(data, Open) else data
            if isinstance(known, Table) and all(isinstance(entry.key, Const) for entry in known.entries):
                for entry in known.entries:
                    written = entry.value if known is data else derived(types.ANY, entry.value)
                    self.write(
                        getattr(entry.key, "value", None),
                        written,
                        c.all_of([holds, self.formulas.condition(entry.guard)]),
                    )
            elif isinstance(data, Obj):
                for name, item in data.fields:
                    optional = getattr(getattr(data.cls, "model_fields", {}).get(name), "default", 0) is None
                    untouched = isinstance(item, Unknown) and item.echo == (name, None)
                    self.write(name, item, c.all_of([holds, Test(name, "present") if optional and untouched else True]))
            elif isinstance(data, Items) and all(
                isinstance(p, Items) and len(p.items) == 2 and isinstance(p.items[0], Const) for p in data.items
            ):
                for key, item in (pair.items for pair in data.items if isinstance(pair, Items)):
                    self.write(getattr(key, "value", None), item, holds)
            elif data != NONE:
                known = NONE
            if isinstance(data, Open) or (known is NONE and data != NONE):
                self._anything(data, holds)
                # A list of pairs may repeat a key.
                if isinstance(without_none(type_of(data)), types.ListOf):
                    self._anything(data, holds)

    def _anything(self, data: Value, when: Condition) -> None:
        """A dict has each key once, so the keys that are known to be in it are not written again."""
        self.vm.use(data, inspecting=False)
        self.effects.has_extra_keys = True
        entries = data.known.entries if isinstance(data, Open) else ()
        present = {getattr(entry.key, "value", None): self.formulas.condition(entry.guard) for entry in entries}
        for name in self.wiring.channels:
            unsure = c.all_of(
                [when, c.negation(present.get(name, False)), self.doubt("the writes of", derived(types.ANY, data).lost)]
            )
            if unsure is not False:
                self.effects.writes.append(Write(name, location=self.location, when=unsure))
                self.effects.values[name] = Unknown(self.wiring.channels[name].type)

    def write(self, name: Any, value: Value, when: Condition) -> None:
        self.effects.has_extra_keys |= name not in self.wiring.channels
        if when is False or name not in self.wiring.channels:
            return
        self._hands_on(value)
        self.effects.written.append((name, value))
        channel = self.wiring.channels[name]
        alone = name not in self.effects.values and when is True and channel.reducer == "last"
        self.effects.values[name] = value if alone else derived(channel.type, value, mode="in")
        cases = list(self.formulas.cases(value, when))
        if len(cases) > _MOST_CASES and not any(self._overwrite(data) for _, data in cases):
            cases = [(when, value)]
        for holds, data in cases:
            inner = self._overwrite(data) if channel.reducer != "last" else None
            shape = self._template(name, inner or data, channel.type if inner else channel.written)
            literal = not isinstance(shape, Echo) and not any(holes_in(shape))
            site = self.vm.sites.get((name, id(value))) or self.vm.sites.get(name) or self.location
            unshaped = literal or shape == Hole(channel.written)
            self.effects.writes.append(
                Write(name, shape if literal else OPAQUE, site, OPAQUE if unshaped else shape, holds, bool(inner))
            )

    @staticmethod
    def _overwrite(data: Value) -> Value | None:
        if isinstance(data, Made) and data.kind == "Overwrite":
            return data.fields.get("value")
        entries = {getattr(e.key, "value", None): e.value for e in data.entries} if isinstance(data, Table) else {}
        if entries.get("type") == Const("__overwrite__"):
            return entries.get("value")
        return entries.get("__overwrite__") if len(entries) == 1 else None

    def _template(self, name: str, value: Value, expected: types.Type) -> Any:
        data = getattr(value, "data", value)
        if isinstance(data, Unknown) and data.echo and data.echo[0] == name:
            extra = data.echo[1]
            if extra is None and name not in self.vm.changed:
                return Echo()
            added = self._template(name, extra or Unknown(), expected)
            if isinstance(added, list | dict):
                return Echo(added)
            if isinstance(kind := without_none(expected), types.ListOf):
                return Echo([Hole(kind.item)])
        if self.wiring.channels[name].reducer == "add_messages":
            return formulas.message_templates(data)
        if name in self.wiring.flattening:
            is_list = isinstance(data, Many) or getattr(data, "cls", None) is list
            if not is_list and not (isinstance(data, Unknown) and not is_plain(data.type)):
                return [formulas.template(data, part_type(expected))]
        return formulas.template(data, expected)

    def _jump(self, target: Any, when: Condition, send: Any = None, location: Location | None = None) -> None:
        if when is not False and target in self.wiring.nodes:
            self.effects.jumps.append(Jump(target, when, send, location or self.location))

    def _send(self, send: Made, when: Condition, repeated: bool) -> None:
        payload = send.fields.get("arg", NONE)
        self._hands_on(payload)
        node = send.fields.get("node", NONE)
        for holds, data in self._cases(node, when, repeated):
            names = [data.value] if isinstance(data, Const) else list(self.wiring.nodes)
            for name in names:
                sure = isinstance(data, Const) or self.doubt("the Sends of", getattr(data, "lost", None))
                self._jump(name, c.all_of([holds, sure]), "many" if repeated else "one", send.location)
                self.effects.sends.append((name, send))

    def targets(
        self, value: Value, when: Condition, ends: Any, declared: Sequence[str], repeated: bool = False
    ) -> None:
        """`ends` is the enforced map from results to nodes, if any. An unknown result may name those `declared`."""
        for holds, data in self._cases(value, when, repeated):
            if isinstance(data, Made) and data.kind == "Send":
                self._send(data, holds, repeated)
            elif isinstance(data, Items | Many):
                for inner, item, many in self._entries(data, holds):
                    self.targets(item, inner, ends, declared, repeated or many)
            elif isinstance(data, Const):
                self._jump(data.value if ends is None else ends.get(data.value), holds)
            elif hasattr(data, "term") and getattr(data, "cls", None) is bool and ends is not None:
                true = self.formulas.condition(data.term)
                self._jump(ends.get(True), c.all_of([holds, true]))
                self._jump(ends.get(False), c.all_of([holds, c.negation(true)]))
            else:
                self._unknown_targets(data, holds, ends, declared, repeated)

    def _unknown_targets(
        self, data: Value, when: Condition, ends: Any, declared: Sequence[str], repeated: bool
    ) -> None:
        self._hands_on(data, inspecting=True)
        is_text = getattr(data, "cls", None) is str
        unknown = data if isinstance(data, Unknown) else derived(types.STR if is_text else types.ANY, data)
        kind = without_none(unknown.type)
        self._check_control(unknown)
        is_list = isinstance(kind, types.ListOf | types.SetOf)
        several, label_type = repeated or is_list, part_type(kind) if is_list else kind
        members, is_name = types.members_of(label_type), is_plain(label_type)
        if enforced := all(isinstance(member, types.Choice) for member in members):
            labels = [value for member in members for value in getattr(member, "values", ())]
        elif enforced := ends is not None:
            labels = list(ends)
        else:
            labels = [*declared, END] if declared else []
        likely = [label if ends is None else ends.get(label) for label in labels]
        # Nothing enforces the declared targets of a Command. A name is one node, but any other value may be a list.
        others = [] if enforced or (labels and not is_name) else [n for n in self.wiring.nodes if n not in likely]
        picks = self.formulas.choice(len(labels) + len(others))
        for label, target, pick in zip(labels, likely, picks, strict=False):
            chosen = self.formulas.maybe() if several else self._is(unknown, label_type, label) or pick
            self._jump(target, c.all_of([when, chosen]))
            if not is_name and not several:
                self._jump(target, c.all_of([when, self.doubt("the number of targets of", unknown.lost)]))
        for target, pick in zip(others, picks[len(labels) :], strict=True):
            chosen = (self._is(unknown, label_type, target) or pick) if is_name and not several else True
            self._jump(target, c.all_of([when, chosen, self.doubt("the routes of", unknown.lost)]))
        self.effects.guessed_routes |= not is_name
        # Sends pass by any map.
        for target in likely or others if not is_name and (unknown.lost or several) else ():
            self._jump(target, c.all_of([when, self.doubt("the Sends of", unknown.lost)]), "many")
            self.effects.sends.append((target, Made("Send", {"arg": derived(types.ANY, unknown)})))

    def _is(self, unknown: Unknown, type_: types.Type, label: object) -> Condition | None:
        """The test of the snapshot that says the value is this label, if there is one."""
        if unknown.subject is None or unknown.subject[0] in self.vm.changed:
            return None
        channel, subject = unknown.subject
        if type_ == types.BOOL:
            test = Test(channel, "truthy", None, subject)
            return test if label else c.negation(test)
        return Test(channel, "==", label, subject) if is_plain(type_) and type(label) in (str, int) else None
