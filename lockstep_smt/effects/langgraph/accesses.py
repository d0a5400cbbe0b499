"""A task's uses of shared objects, as the model's accesses. Each object gets one channel and a path of its own."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from typing import Any, NamedTuple

from lockstep_smt.effects.conditions import Conditions, only_tests
from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.guards import NEVER, Guard
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.langgraph.runs import Run
from lockstep_smt.effects.langgraph.tasks import Task
from lockstep_smt.effects.langgraph.writes import follows_from
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.reading import is_sequence
from lockstep_smt.effects.races.inner_graphs import name_of, outside_channel, subject_of
from lockstep_smt.effects.races.uses import Use, Uses
from lockstep_smt.model import conditions as c
from lockstep_smt.model.conditions import Condition, Doubt
from lockstep_smt.model.graph import Access, Channel
from lockstep_smt.model.keys import Key
from lockstep_smt.support.wording import quoted

_ASPECTS = {"value": "", "keys": "the keys of ", "order": "the order of "}
# Above the numbers of the doubts that sites give.
_FIRST_DOUBT = 500_000


class Place(NamedTuple):
    """`name` is the user's for the object. It lies at the `top` of the channel's value, or inside it."""

    channel: str
    name: str
    top: bool = False


def _path_key(key: Hashable) -> str | int | Key:
    return key if type(key) in (str, int, Key) else ANY_KEY  # type: ignore[return-value]


class Places:
    """Where each object is, for one run. `outside` gains a channel for each object that no channel holds."""

    def __init__(self, run: Run) -> None:
        self._run, self._vm = run, run.vm
        self.outside: dict[str, Channel] = {}
        self.holders: dict[Obj, list[Place]] = {}
        self._labels: dict[Obj, str] = {}
        self._taken: Counter[str] = Counter()
        self._doubts: dict[Hashable, Doubt] = {}
        if self._vm.world.changed:
            for name in run.wiring.channels:
                self._walk(name)

    def _walk(self, channel: str) -> None:
        world = self._vm.world
        found = {ref.obj: Place(channel, channel, True) for ref in self._run.channels.held(channel).refs}
        pending = list(found)
        for obj in pending:
            self.holders.setdefault(obj, []).append(found[obj])
            if obj.kind == "live" and not self._vm.table.is_data(obj.real):
                continue
            for key, part in (each for each in world.parts(obj) if each[1] not in found):
                step = loaded.spelling_of(
                    ANY_KEY if is_sequence(obj) else key, not is_container(obj) and obj.cls is not None
                )
                found[part] = Place(channel, found[obj].name + step)
                pending.append(part)

    def outside_named(self, name: str) -> str:
        while name in self._run.wiring.channels or name in self._run.nodes:
            name += " "
        self.outside.setdefault(name, outside_channel(name))
        return name

    def _place_of(self, obj: Obj) -> Place:
        if obj in self.holders and obj.kind != "live":
            return self.holders[obj][0]
        return Place(self.outside_named(name_of(obj)), name_of(obj))

    def _label_of(self, obj: Obj, name: str) -> str:
        if obj not in self._labels:
            self._taken[name] += 1
            self._labels[obj] = name if self._taken[name] == 1 else f"{name} ({self._taken[name]})"
        return self._labels[obj]

    def doubt(self, reason: str, location: Any) -> Doubt:
        return self._doubts.setdefault((reason, location), Doubt(_FIRST_DOUBT + len(self._doubts), reason, location))

    def accesses(self, task: Task, uses: Uses, conditions: Conditions, when: Condition) -> Iterator[Access]:
        vm = self._vm
        for use, guard in self._uses_of(task, uses):
            event, obj = use.event, use.event.obj
            place, location = self._place_of(obj), vm.names.locations[event.line]
            label, subject = self._label_of(obj, place.name), subject_of(use, place.name)
            holds = c.all_of([when, conditions.of(only_tests(vm, guard, presence=False))])
            if use.doubt is not None:
                reason = f"what {quoted(task.node.name)} does to {quoted(subject)} could not be inferred: {use.doubt}"
                holds = c.all_of([holds, self.doubt(reason, location)])
            copied = (
                place.top
                and task.payload is None
                and loaded.is_model(task.node.schema.cls)
                and obj.cls in (list, dict, set)
            )
            yield Access(
                place.channel,
                "reduces" if event in task.reducing else use.kind,
                (_ASPECTS[use.aspect] + label, _path_key(use.key)),
                holds,
                not copied or len(self.holders[obj]) > 1,
                location,
                self._apart(task, use),
                None if subject == place.channel else subject,
            )
            # What a reducer is proved to do with the value that it holds must allow for the change.
            for other in self.holders.get(obj, ()) if use.kind != "inspects" else ():
                if other.channel != place.channel and not self._run.wiring.channels[other.channel].is_plain:
                    yield Access(other.channel, "adds", (f"also {label}",), holds, location=location)

    def _uses_of(self, task: Task, uses: Uses) -> Iterable[tuple[Use, Guard]]:
        """Those that are in doubt for one reason, and differ only in their lines, are taken as one."""
        found: dict[Hashable, tuple[Use, Guard]] = {}
        for event, (guard, _) in task.log.events.items():
            obj = event.obj
            if obj.site is not None and obj.site.within(task.site) and obj not in self._vm.world.exposed:
                continue
            for use in (use for use in uses.of(event) if not (use.doubt and self._vm.is_skimming)):
                key = use if use.doubt is None else (obj, use[1:], event in task.reducing, self._apart(task, use))
                first, earlier = found.get(key, (use, NEVER))
                found[key] = first, self._vm.guards.either(earlier, guard)
        return found.values()

    def _apart(self, task: Task, use: Use) -> str | None:
        payload, event = task.payload, use.event
        if payload is None or payload.label is None:
            return None
        if not payload.loops or payload.loops == (event.own,):
            return payload.label
        if use.aspect == "order" or event.key_term is None:
            return None
        if all(terms.identifies(event.key_term, loop) for loop in payload.loops):
            return f"{payload.label}, key {event.key_term:d}"
        alike = (
            event.kind == "sets"
            and event.stored is not None
            and follows_from(self._vm, None, task.log.events[event][1], payload, event.key_term)
        )
        return f"{payload.label}, key {event.key_term:d}, value {event.stored:d}" if alike else None
