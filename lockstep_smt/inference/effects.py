"""Read a node's or router's result as LangGraph does: as writes, triggers and Sends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from lockstep_smt.frontends.langgraph.wiring import Wiring
from lockstep_smt.inference import formulas
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.unknowns import Lost, Made, Many, Open, Unknown, derived, is_plain, part_type, without_none
from lockstep_smt.model import conditions as c
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Condition, Doubt, Test
from lockstep_smt.model.graph import OPAQUE, Jump, Location, Write
from lockstep_smt.model.templates import Echo, Hole, holes_in
from lockstep_smt.model.wording import quoted
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Table, Value

END = "__end__"
_MOST_CASES = 4


@dataclass
class Effects:
    """What one task does. `for_parent` has the Commands that it hands to the enclosing graph."""

    writes: list[Write] = field(default_factory=list)
    jumps: list[Jump] = field(default_factory=list)
    payloads: list[tuple[str, Value]] = field(default_factory=list)
    for_parent: list[Made] = field(default_factory=list)
    values: dict[str, Value] = field(default_factory=dict)
    guessed_routes: bool = False
    has_extra_keys: bool = False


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

    def _entries(self, data: Value, when: Condition) -> Iterator[tuple[Condition, Value, bool]]:
        """The items of a list, each with its condition and whether it may repeat."""
        if isinstance(data, Items):
            yield from ((when, item, False) for item in data.items)
        elif isinstance(data, Many):
            yield from ((c.all_of([when, self.formulas.condition(guard)]), item, True) for guard, item in data.entries)

    def result(self, value: Value, when: Condition, declared: Sequence[str], repeated: bool = False) -> None:
        for holds, data in self.formulas.cases(value, when):
            if isinstance(data, Made) and data.kind == "Send":
                self._send(data, holds, repeated)
            elif isinstance(data, Made) and data.kind == "Command":
                if data.fields.get("graph", NONE) != NONE:
                    self.effects.for_parent.append(data)
                    continue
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
        self.vm.use(value, inspecting=False)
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
        self.vm.use(payload, inspecting=False)
        node = send.fields.get("node", NONE)
        # Each repetition may name another node, so the names do not exclude each other.
        for holds, data in self.formulas.cases(node, when):
            names = [data.value] if isinstance(data, Const) else list(self.wiring.nodes)
            for name in names:
                sure = holds if not repeated or data is node else c.all_of([when, self.formulas.maybe()])
                unsure = c.all_of([when, self.doubt("the Sends of", getattr(data, "lost", None))])
                self._jump(
                    name, sure if isinstance(data, Const) else unsure, "many" if repeated else "one", send.location
                )
                self.effects.payloads.append((name, payload))

    def targets(
        self, value: Value, when: Condition, ends: Any, declared: Sequence[str], repeated: bool = False
    ) -> None:
        """`ends` is the enforced map from results to nodes, if any. An unknown result may name those `declared`."""
        for holds, data in self.formulas.cases(value, when):
            holds = c.all_of([when, self.formulas.maybe()]) if repeated and data is not value else holds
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
        self.vm.use(data)
        unknown = (
            data
            if isinstance(data, Unknown)
            else derived((getattr(data, "cls", None) is str and types.STR) or types.ANY, data)
        )
        kind = without_none(unknown.type)
        several = repeated or isinstance(kind, types.ListOf | types.SetOf)
        label_type = part_type(kind) if isinstance(kind, types.ListOf | types.SetOf) else kind
        labels = [value for member in types.members_of(label_type) for value in getattr(member, "values", ())]
        listed = all(isinstance(member, types.Choice) for member in types.members_of(label_type))
        labels = labels if listed else list(ends) if ends is not None else [*declared, END] if declared else []
        subject = (
            unknown.subject if unknown.subject and unknown.subject[0] not in self.vm.changed and not several else None
        )
        picks = self.formulas.choice(len(labels)) if labels else []
        for label, pick in zip(labels, picks, strict=True):
            if subject and label_type == types.BOOL:
                test = Test(subject[0], "truthy", None, subject[1])
                pick = test if label else c.negation(test)
            elif subject and is_plain(label_type) and type(label) in (str, int):
                pick = Test(subject[0], "==", label, subject[1])
            target = label if ends is None else ends.get(label)
            self._jump(target, c.all_of([when, self.formulas.maybe() if several else pick]))
            if not is_plain(label_type) and not several:
                self._jump(target, c.all_of([when, self.doubt("the number of targets of", unknown.lost)]))
        # Nothing enforces the declared targets of a Command, and Sends pass by any map.
        for target, pick in zip(self.wiring.nodes, self.formulas.choice(len(self.wiring.nodes)), strict=True):
            if not labels:
                one = pick if is_plain(label_type) and not several else True
                self._jump(target, c.all_of([when, one, self.doubt("the routes of", unknown.lost)]))
            if (
                not is_plain(label_type)
                and (unknown.lost or several)
                and (not labels or target in (ends or {}).values() or target in declared)
            ):
                self._jump(target, c.all_of([when, self.doubt("the Sends of", unknown.lost)]), "many")
                self.effects.payloads.append((target, Unknown()))
