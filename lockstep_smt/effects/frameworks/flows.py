"""CrewAI Flows: methods that start on each other's events and share `self.state`."""

import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from lockstep_smt.effects.domain.loaded import with_fields
from lockstep_smt.effects.frameworks.code import Behaviour, CodeReader, parameters_of, type_from
from lockstep_smt.effects.frameworks.listeners import Event, Listener, Trigger, arranged
from lockstep_smt.effects.frameworks.outline import (
    STOPPED,
    Activity,
    Outline,
    Outside,
    Path,
    Use,
    anything,
    is_output,
    output_of,
)
from lockstep_smt.effects.frameworks.places import Shared
from lockstep_smt.model import types
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.notation import classes
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.signatures import signature_of
from lockstep_smt.support.wording import listed

_ADVICE = "let one method listen to the other, or give each a field of its own and combine them after `and_`"
# `kickoff` returns the output of whichever method ends last.
_RESULT = (Outside("what kickoff returns"),)
# The runtime appends each method's result to this as the method ends.
_OUTPUTS = ("self", "method_outputs")
_MOST_TRIGGERS = 64


def outline_of(flow: Any, code: CodeReader, cautious: bool) -> Outline:
    cls = flow if isinstance(flow, type) else type(flow)
    definition = cls.flow_definition() if flow is cls else flow._definition
    if getattr(definition, "conversational", None):
        raise Undecided("a conversational Flow is not modelled")
    outline = Outline("CrewAI", _ADVICE)
    outline.scopes.append(_Flow(cls, definition.methods, code, outline, cautious).activities())
    return outline


def _placed(use: Use) -> list[Use]:
    if use.path[:1] == ("state",):
        return [replace(use, path=use.path[1:])]
    if is_output(use.path):
        return [use]
    if not use.path:
        return [replace(use, doubt=use.doubt or "it hands the whole Flow to other code")]
    return [replace(use, path=("self", *use.path))]


def _names_in(condition: Any) -> list[str]:
    if isinstance(condition, Mapping):
        return [name for parts in condition.values() for part in parts for name in _names_in(part)]
    return [condition] if isinstance(condition, str) else []


def _alternatives(condition: Any) -> list[str]:
    """The events that are each enough to start it."""
    if isinstance(condition, Mapping):
        return [name for part in condition.get("or", ()) for name in _alternatives(part)]
    return _names_in(condition)


def _follows_a_pause(behaviour: Behaviour, use: Use) -> bool:
    """Only there is a change sure to be lost by a cancellation. A thread runs on."""
    pause, site = behaviour.first_pause, use.location
    if use.doubt or not behaviour.is_async or pause is None or site is None:
        return False
    return site.file == pause.file and site.line >= pause.line


class _Flow:
    def __init__(
        self, cls: Any, methods: Mapping[str, Any], code: CodeReader, outline: Outline, cautious: bool
    ) -> None:
        self.cls, self.methods, self.code, self.outline, self.cautious = cls, methods, code, outline, cautious
        self.behaviours = {name: self._read(name) for name in methods}
        self.outcomes = self._outcomes()
        self.listeners = {name: self._listener(name) for name in methods}

    def _input(self, name: str) -> Path:
        """With several sources, the argument is the result of whichever sets it off."""
        sources = _names_in(self.methods[name].listen)
        return output_of(sources[0]) if len(sources) == 1 and sources[0] in self.methods else (f"input of {name}",)

    def _read(self, name: str) -> Behaviour:
        member = inspect.getattr_static(self.cls, name, None)
        function = getattr(member, "_meth", member)
        if self.methods[name].do.call != "code" or not callable(function):
            return Behaviour([anything("it is not a Python method")])
        declared = getattr(self.cls, "_initial_state_t", None), self.cls.model_fields["initial_state"].default
        models = [cls for each in declared if classes.is_model(cls := each if isinstance(each, type) else type(each))]
        state = type_from(models[-1], function) if models else types.DictOf(types.STR, types.ANY)
        values = [Shared((), with_fields(self.cls, state=state))]
        values += [Shared(self._input(name))] if self.methods[name].listen else []
        names = [each.name for each in parameters_of(function)]
        takes_any = any(each.kind is each.VAR_POSITIONAL for each in signature_of(function).parameters.values())
        given = dict(zip([*names, *["*self", "*input"][len(names) :] * takes_any], values, strict=False))
        return self.code.read(name, function, given, _placed, cooperative=True)

    def _outcomes(self) -> dict[str, list[frozenset[str]]]:
        routers = {name: method for name, method in self.methods.items() if method.router}
        found = {name: self.behaviours[name].result for name in routers}
        heard = {each for m in self.methods.values() for each in (*_names_in(m.listen), *_names_in(m.start))}
        claimed = {str(label) for labels in found.values() for each in labels.known for label in each}
        outcomes = {}
        for name, labels in found.items():
            own = [str(label) if label is not None else "" for each in labels.known for label in each]
            feedback = routers[name].human_feedback
            if feedback is not None and feedback.emit:
                own = list(feedback.emit)
            elif labels.one or labels.several:
                guessed = heard - self.methods.keys() - (set() if self.cautious else claimed)
                own += [*(routers[name].emit or sorted(guessed)), *([""] if self.cautious or not guessed else [])]
            outcomes[name] = list(dict.fromkeys(frozenset([label] if label in heard else []) for label in own))
        return outcomes

    def _events(self, name: str, labels_only: bool) -> list[Event]:
        emitted = [(router, name) for router, outcomes in self.outcomes.items() if frozenset([name]) in outcomes]
        return [*([(name, None)] if name in self.methods and not labels_only else []), *emitted]

    def _triggers(self, condition: Any, labels_only: bool = False) -> list[Trigger]:
        if not isinstance(condition, Mapping):
            return [frozenset([event]) for name in _names_in(condition) for event in self._events(name, labels_only)]
        parts = [self._triggers(part, labels_only) for part in condition.get("or") or condition["and"]]
        combined = (
            itertools.chain(*parts) if "or" in condition else (frozenset().union(*p) for p in itertools.product(*parts))
        )
        if len(found := list(itertools.islice(combined, _MOST_TRIGGERS + 1))) > _MOST_TRIGGERS:
            raise Undecided(f"a condition can be met in more than {_MOST_TRIGGERS} ways")
        return list(dict.fromkeys(found))

    def _listener(self, name: str) -> Listener:
        method, behaviour = self.methods[name], self.behaviours[name]
        # Conditional starts also run at kickoff if there is no other kind.
        starts = method.start is True or (method.start and not any(m.start is True for m in self.methods.values()))
        triggers = [*([frozenset[Event]()] if starts else []), *self._triggers(method.listen)]
        triggers += self._triggers(method.start, labels_only=True)
        # A label rearms an `or_` that has fired, and so does any method that runs again.
        once = len(_alternatives(method.listen)) > 1 and not method.router and not starts
        once &= all(label is None for trigger in triggers for _, label in trigger)
        self.outline.links |= behaviour.links
        ends = Use(
            "replaces",
            _RESULT,
            behaviour.location,
            True,
            behaviour.constant if type(behaviour.constant) in (str, int, bool, type(None)) else OPAQUE,
        )
        activity = Activity(self.outline.unique(name), [*behaviour.uses, ends], behaviour.location)
        return Listener(activity, triggers, self.outcomes.get(name) or [frozenset()], once)

    def activities(self) -> list[Activity]:
        listeners = list(self.listeners.values())
        if self.cautious and any(len(each.triggers) > 1 and not each.once for each in listeners):
            for listener in listeners:
                listener.once = False
        if any(use.path[:2] == _OUTPUTS for each in listeners for use in each.activity.uses):
            for each in listeners:
                each.activity.uses.append(Use("appends", _OUTPUTS, each.activity.location, always=True))
        for listener in listeners:
            self._share_input(listener)
            self._cancel_losers(listener)
        orderings = [pair for name in self.methods for pair in self._phases(name)]
        return arranged(self.outline, listeners, orderings, self.cautious)

    def _share_input(self, listener: Listener) -> None:
        path = (f"input of {listener.name}",)
        if any(use.path[:1] == path for use in listener.activity.uses):
            for source in sorted({source for trigger in listener.triggers for source, _ in trigger}):
                activity = self.listeners[source].activity
                activity.uses.append(Use("replaces", path, activity.location, always=True))
                self.outline.links.add((path, output_of(source), True))

    def _cancel_losers(self, listener: Listener) -> None:
        """Where the sources of an `or_` start together and nothing else listens to them, the first cancels the rest.

        Routers do not count as listeners here. A rival is cancelled with all that it set off, the `or_` step included.
        """
        heard = [name for each in self.methods.values() if not each.router for name in set(_names_in(each.listen))]
        rivals = [name for name in _alternatives(self.methods[listener.name].listen) if heard.count(name) == 1]
        rivals = [name for name in rivals if name in self.methods and self.methods[name].listen]
        if len(rivals) < 2 or self.methods[listener.name].router:
            return
        victims = [self.behaviours[name] for name in self._set_off_by(rivals)]
        changes = [(each, use) for each in victims for use in each.uses if use.kind != "reads" and use.path != STOPPED]
        if not changes:
            return
        lost = [use for each, use in changes if _follows_a_pause(each, use)]
        together = set.intersection(*(set(self.listeners[name].triggers) for name in rivals))
        doubt = None if lost and together else f"the first of {listed(rivals)} to end cancels the others"
        path = (Outside(f"which of {' and '.join(rivals)} cancels the rest"),)
        for name in rivals:
            activity = self.listeners[name].activity
            activity.uses.append(Use("replaces", path, activity.location, always=True, doubt=doubt))
        self.outline.advice = _ADVICE if doubt else f"wait with `and_`, as `or_` cancels the slower steps; {_ADVICE}"

    def _set_off_by(self, names: Sequence[str]) -> list[str]:
        found = list(names)
        for source in found:
            heard = (n for n, each in self.listeners.items() for t in each.triggers if any(s == source for s, _ in t))
            found += [name for name in dict.fromkeys(heard) if name not in found]
        return found

    def _started_by(self, events: Sequence[Event], routers: bool) -> list[str]:
        return [
            name
            for name, each in self.listeners.items()
            if self.methods[name].router == routers
            and not self.methods[name].start
            and len(each.triggers) == 1
            and each.triggers[0] in [frozenset([event]) for event in events]
        ]

    def _with_followers(self, names: Sequence[str]) -> list[str]:
        """A method is awaited together with all that it alone sets off."""
        found = list(names)
        while more := [
            name
            for name, each in self.listeners.items()
            if name not in found
            and each.triggers
            and all(trigger and all(source in found for source, _ in trigger) for trigger in each.triggers)
        ]:
            found += more
        return found

    def _phases(self, name: str) -> Iterator[tuple[str, str]]:
        """After a method its routers run one by one, then its listeners, and only then those of the routers' labels."""
        routers = self._started_by([(name, None)], routers=True)
        plain = self._started_by([(name, None)], routers=False)
        yield from itertools.combinations(routers, 2)
        yield from itertools.product(routers, plain)
        earlier = self._with_followers(plain)
        for router in routers:
            labels: list[Event] = [(router, label) for outcome in self.outcomes[router] for label in outcome]
            on_its_name = self._with_followers(self._started_by([(router, None)], routers=False))
            on_labels = self._started_by(labels, routers=False)
            yield from itertools.product(on_its_name, [*plain, *on_labels])
            yield from itertools.product([*routers, *earlier], on_labels)
            earlier = [*earlier, *self._with_followers(on_labels)]
