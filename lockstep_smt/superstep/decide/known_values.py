"""Compute the values along one model of the steps, and learn where the model contradicts them.

What is learnt has the form "if these writes were made, then this", so it holds of every run.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.model.conditions import Test
from lockstep_smt.model.graph import Write
from lockstep_smt.model.templates import WriteBack, holes_in, written_back
from lockstep_smt.model.values import EMPTY, OPAQUE, to_source
from lockstep_smt.notation.formulas import channels_in, computed, evaluate, is_plain
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.merging import Merging
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Transition

_MOST_WRITES = 10
_MOST_STATES = 400
_LONGEST_TEXT = 2_000


@dataclass(frozen=True)
class _Known:
    """Where the `premise` holds, every merge order leaves one of the `values`.

    A `supposed` value is an input, which may also not have been given.
    """

    values: tuple[Any, ...]
    premise: Term
    supposed: bool = False


def _distinct(values: Iterable[Any]) -> tuple[Any, ...]:
    return tuple({to_source(value): value for value in values}.values())


def _sorted_keys(value: Any) -> Any:
    return dict(sorted(value.items(), key=lambda item: to_source(item[0]))) if type(value) is dict else value


class KnownValues:
    def __init__(self, system: System, merging: Mapping[str, Merging]) -> None:
        self._system, self._merging = system, merging
        agents, channels = system.graph.agents, system.graph.channels
        changed = {access.channel for agent in agents for access in agent.accesses if access.kind != "inspects"}
        self._followed = {
            name for name, c in channels.items() if not (c.ephemeral or name in changed or c.builtin.by_id)
        }
        self._walked = {name for agent in agents for name in (*agent.key_order_reads, *agent.nested_order_reads)}
        self._outcomes: dict[str, tuple[Any, ...] | None] = {}

    def _needed(self, wanted: Collection[str]) -> list[str]:
        found = list(dict.fromkeys([*self._system.tests, *wanted]))
        for name in found:
            used = (channels_in(write.formula) for write in self._merging[name].writes.values() if write.formula)
            found += sorted(set[str]().union(*used).difference(found))
        return [name for name in found if name in self._followed]

    def learn(self, solver: Solver, steps: Sequence[Transition], marked: Collection[str]) -> bool:
        """Whether anything was learnt that the model does not reflect. The `marked` channels are thought to differ."""
        names, known, news = self._needed(marked), dict[str, _Known](), False
        for name in names if steps else ():
            options = steps[0].state.values.get(name, [])
            for value, term in itertools.compress(options, solver.values([term for _, term in options])):
                if value is EMPTY or is_plain(value):
                    known[name] = _Known((value,), term, self._system.graph.channels[name].is_input)
        for step in steps if names else ():
            if solver.value(step.state.finished) and not self._system.threaded:
                break
            news |= self._learn_tests(solver, step, known, marked)
            after = {name: self._after(solver, step, name, known) for name in names}
            known = {name: value for name, value in after.items() if value is not None}
            for name in (name for name in marked if name in known and self._are_alike(name, known[name].values)):
                if name in step.writes:
                    news |= _note_alike(solver, step, name, known[name].premise)
        return news

    def _learn_tests(
        self, solver: Solver, step: Transition, known: Mapping[str, _Known], marked: Collection[str]
    ) -> bool:
        news = False
        asked = {atom for agent, _ in step.state.tasks for atom in self._system.graph.agents[agent].atoms()}
        for test, term in step.state.tests.items():
            if test not in asked or test.op == "present" or (held := known.get(test.channel)) is None:
                continue
            answers = {evaluate(test, value) for value in held.values}
            if len(answers) > 1 or (answer := answers.pop()) is None or held.supposed:
                continue
            if solver.value(term) != answer:
                step.learnt.facts.append(t.implies(held.premise, term if answer else ~term))
                news = True
            if test.channel in marked and len(held.values) > 1:
                news |= _note_alike(solver, step, test, held.premise)
        return news

    def _are_alike(self, name: str, values: Sequence[Any]) -> bool:
        """Whether nothing that is done later can tell them apart."""
        if name in self._walked:
            return len(values) == 1 and is_plain(values[0], sets=False)
        if len(values) > 1 and self._merging[name].entries is not None:
            values = _distinct(map(_sorted_keys, values))
        return len(values) == 1

    def _after(self, solver: Solver, step: Transition, name: str, known: Mapping[str, _Known]) -> _Known | None:
        writes, given, held = step.writes.get(name, []), step.gives(name), known.get(name)
        if not writes and given is t.FALSE:
            return held
        terms = [given, *(term for _, _, term in writes)]
        is_given, *happens = solver.values(terms)
        premises = [term if value else ~term for term, value in zip(terms, [is_given, *happens], strict=True)]
        made = list(itertools.compress(writes, happens))
        if is_given or len(made) > _MOST_WRITES:
            return None
        channel, updates = self._system.graph.channels[name], []
        for slot, write, _ in made:
            if (value := _written(write, known)) is None:
                return None
            exact = step.state.exact.get(slot[0], t.FALSE) if slot[1] == self._system.copies else t.TRUE
            premises += [value.premise, exact if (once := solver.value(exact)) else t.TRUE]
            updates.append(_Update(value.values, write.overwrite, not once))
        if made and channel.is_plain:
            return _Known(_distinct(value for update in updates for value in update.values), t.all_of(premises))
        if (overwrites := [update for update in updates if update.overwrites]) and channel.initial is not EMPTY:
            return _Known(_distinct(value for update in overwrites for value in update.values), t.all_of(premises))
        if held is None or (overwrites and any(value is EMPTY for value in held.values)):
            return None
        if (key := repr((name, to_source(held.values), updates))) not in self._outcomes:
            self._outcomes[key] = _folded(self._merging[name], held.values, updates)
        values = self._outcomes[key]
        return None if values is None else _Known(values, held.premise & t.all_of(premises), held.supposed)


@dataclass(frozen=True)
class _Update:
    """One of the `values`. If it `repeats`, any number of tasks may write it."""

    values: tuple[Any, ...]
    overwrites: bool
    repeats: bool


def _note_alike(solver: Solver, step: Transition, what: Test | str, premise: Term) -> bool:
    if news := bool(solver.value(step.learnt.varies(what))):
        step.learnt.alike[what] = ~step.learnt.varies(what) | premise
    return news


def _written(write: Write, known: Mapping[str, _Known]) -> _Known | None:
    if not write.opaque:
        return _Known((write.value,), t.TRUE) if is_plain(write.value) else None
    write_backs = (
        isinstance(write.shape, WriteBack) and not any(holes_in(write.shape.extra)) and is_plain(write.shape.extra)
    )
    names = sorted(channels_in(write.formula)) if write.formula else [write.channel]
    if not (write.formula or write_backs) or not all(name in known for name in names):
        return None
    values: list[Any] = []
    for held in itertools.product(*(known[name].values for name in names)):
        if len(values) > _MOST_STATES or any(value is EMPTY for value in held):
            return None
        try:
            state = dict(zip(names, held, strict=True))
            values.append(computed(write.formula, state) if write.formula else written_back(held[0], write.shape.extra))
        except TypeError:
            return None
    if any(value is OPAQUE or len(repr(value)) > _LONGEST_TEXT for value in values):
        return None
    return _Known(_distinct(values), t.all_of(known[name].premise for name in names))


def _folded(merging: Merging, held: Sequence[Any], updates: Sequence[_Update]) -> tuple[Any, ...] | None:
    """What each order of the updates can leave."""
    if overwrites := [update for update in updates if update.overwrites]:
        return _distinct(value for update in overwrites for value in update.values)
    states = [(frozenset(range(len(updates))), value) for value in held]
    seen = {(left, to_source(value)) for left, value in states}
    for left, value in states:
        for number, update in enumerate(updates):
            for written in update.values if number in left or update.repeats else ():
                after = written if value is EMPTY else merging.result(value, written)
                if after is OPAQUE or len(states) > _MOST_STATES or len(text := to_source(after)) > _LONGEST_TEXT:
                    return None
                if (left - {number}, text) not in seen:
                    seen.add((left - {number}, text))
                    states.append((left - {number}, after))
    return tuple(value for left, value in states if not left)
