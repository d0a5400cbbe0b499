"""What the stand-in for each node does in a replay, on the recorded graph or on a changed one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.conditions import (
    All,
    Condition,
    Doubt,
    Not,
    Pick,
    Test,
    all_of,
    any_of,
    atoms,
    can_hold,
    negation,
)
from lockstep_smt.model.graph import Agent, Graph, Write
from lockstep_smt.model.keys import instance_of, may_be_equal
from lockstep_smt.model.results import Run, Step, Task
from lockstep_smt.model.templates import Hole, WriteBack, filled, keyed, template_of
from lockstep_smt.model.values import OPAQUE, sample, to_source
from lockstep_smt.notation.formulas import evaluate
from lockstep_smt.notation.literals import conforms


class Visit(NamedTuple):
    """An agent's triggered tasks are numbered from 0, and so are those that are sent to it."""

    agent: str
    sent: bool
    number: int


def visits(run: Run) -> dict[Visit, Step]:
    """In merge order."""
    seen: Counter[tuple[str, bool]] = Counter()
    found = {}
    for step in run.steps:
        key = step.agent, bool(step.task and step.task.sent)
        found[Visit(*key, seen[key])] = step
        seen[key] += 1
    return found


def matched_visits(first: Run, second: Run) -> tuple[dict[Visit, Step], dict[Visit, Step]]:
    """Sent tasks that do the same get the same number in both runs, wherever they are merged."""
    one, two = visits(first), visits(second)
    free, renamed = dict.fromkeys(two), {}
    for visit, step in two.items():
        same = replace(step, reads={})
        twins = (v for v in free if v in one and v[:2] == visit[:2] and replace(one[v], reads={}) == same)
        if visit.sent and (twin := next(twins, None)) is not None:
            renamed[visit] = twin
            del free[twin]
    for visit in (visit for visit in two if visit not in renamed):
        renamed[visit] = spare = next(v for v in free if v[:2] == visit[:2])
        del free[spare]
    return one, {renamed[visit]: step for visit, step in two.items()}


class Script:
    """Plays one run as it was recorded."""

    def __init__(self, steps: Mapping[Visit, Step]) -> None:
        self.steps = steps
        self._ranks = {visit: rank for rank, visit in enumerate(steps)}

    def in_order(self, due: Sequence[Visit]) -> list[Visit]:
        return sorted(due, key=lambda visit: self._ranks.get(visit, len(self._ranks)))

    def act(self, visit: Visit, reads: Mapping[str, Any]) -> Step:
        return self.steps.get(visit) or Step(visit.agent, 0, {}, {}, task=Task(sent=visit.sent))

    def check(self, steps: Sequence[Step]) -> str | None:
        """Why these tasks could not all do this in one step."""
        return None


class Adapting(Script):
    """Plays a run on a changed graph, whose nodes do what was recorded as far as they still can.

    `memory` is shared by both runs, so that a visit that reads the same values does the same in both.
    """

    def __init__(
        self,
        steps: Mapping[Visit, Step],
        others: Mapping[Visit, Step],
        graph: Graph,
        memory: dict[Visit, tuple[Any, Step]],
    ) -> None:
        super().__init__(steps)
        self._others, self._graph, self._memory = others, graph, memory
        self._triggers = Triggers(graph)

    def _agent(self, name: str) -> Agent:
        return self._graph.agents[self._triggers.index[name]]

    def act(self, visit: Visit, reads: Mapping[str, Any]) -> Step:
        agent = self._agent(visit.agent)
        seen = (
            {
                name: sorted(map(to_source, value)) if name in agent.unordered_reads and type(value) is list else value
                for name, value in reads.items()
            },
            [agent.order_seen(name, value) for name, value in reads.items()],
        )
        if visit in self._memory and self._memory[visit][0] == seen:
            return self._memory[visit][1]
        recorded = self.steps.get(visit) or self._others.get(visit) or super().act(visit, reads)
        self._memory[visit] = seen, (step := self._adapted(agent, recorded, reads))
        return step

    def _adapted(self, agent: Agent, step: Step, reads: Mapping[str, Any]) -> Step:
        task = step.task or Task()
        agent = replace(agent, writes=tuple(write for write in agent.writes if _may_hold(agent, write.when, reads)))
        writes: tuple[dict[str, Any], dict[str, Any]] = {}, {}
        overwrites = []
        for name in dict.fromkeys(write.channel for write in agent.writes):
            possible = [write for write in agent.writes if write.channel == name]
            values = [recorded[name] for recorded in (step.writes, task.second_writes) if name in recorded]
            for place, (write, value) in zip(writes, self._written(agent, possible, values), strict=False):
                place[name] = value
                overwrites += [name] * write.overwrite
        changed = {access.channel for access in agent.accesses if access.kind != "inspects"}
        number = self._triggers.index[agent.name]
        jumps = self._triggers.jumps[number][len(self._triggers.edges[number]) :]

        def targets(recorded: Sequence[str], sent: bool) -> tuple[str, ...]:
            mine = [jump for jump in jumps if (jump.send is not None) == sent and _may_hold(agent, jump.when, reads)]
            kept = [name for name in recorded if any(jump.target == name for jump in mine)]
            return *kept, *(jump.target for jump in mine if jump.when is True and jump.target not in kept)

        task = Task(
            task.sent,
            targets(task.goto, False),
            targets(task.sends, True),
            task.completes or agent.completes is True,
            writes[1],
            tuple(dict.fromkeys(overwrites)),
            {name: mark for name, mark in task.changes.items() if name in changed},
        )
        return replace(step, writes=writes[0], task=task)

    def _written(self, agent: Agent, possible: list[Write], values: list[Any]) -> Iterator[tuple[Write, Any]]:
        channel = self._graph.channels[possible[0].channel]

        def invented(write: Write) -> Any:
            template = template_of(channel, write)
            if write.keys is not None:
                template = keyed(channel, write, lambda key: instance_of(key, agent.name))
            return filled(template, lambda hole: sample(hole.type, self._triggers.index[agent.name], agent.name))

        if not values:
            # A new write that replaces the value may be the fix. Others could only add to what was recorded.
            certain = [w for w in possible if w.when is True and (w.overwrite or channel.is_plain)]
            yield from ((write, invented(write)) for write in certain[:1] if not isinstance(write.shape, WriteBack))
        for value in values[: len(possible)]:
            # A plain channel that was given a list reducer takes a list.
            fits = channel.is_plain or conforms(value, channel.written)
            value = value if fits or not conforms([value], channel.written) else [value]
            write = next((write for write in possible if _could_write(write, value)), None)
            yield (write, value) if write else (possible[0], invented(possible[0]))

    def check(self, steps: Sequence[Step]) -> str | None:
        for name in dict.fromkeys(name for step in steps for name in step.writes):
            writers = [self._agent(step.agent) for step in steps if name in step.writes]
            conditions = (
                _private(any_of(write.when for write in agent.writes if write.channel == name), task)
                for task, agent in enumerate(writers)
            )
            if not can_hold(all_of(conditions)):
                return f"the conditions of the writes to {name!r} cannot all hold in one step"
        return None


def _may_hold(agent: Agent, condition: Condition, reads: Mapping[str, Any]) -> bool:
    """False if the values that the task read rule it out."""
    known: list[Condition] = []
    for test in (atom for atom in atoms(condition) if isinstance(atom, Test) and atom.channel in agent.reads):
        if test.op == "present":
            known.append(test if test.channel in reads else negation(test))
        elif test.channel in reads and (answer := evaluate(test, reads[test.channel])) is not None:
            known.append(test if answer else negation(test))
    return can_hold(all_of([*known, condition]))


def _could_write(write: Write, value: Any) -> bool:
    if (keys := write.keys) is not None:
        return isinstance(value, dict) and all(any(may_be_equal(own, key) for key in keys) for own in value)
    return _matches(value, write.shape if write.opaque else write.value)


def _matches(value: Any, template: Any) -> bool:
    if template is OPAQUE or isinstance(template, Hole | WriteBack):
        return True
    if type(template) is dict and isinstance(value, dict):
        # A witness gives messages ids of its own.
        keys_match = template.keys() <= value.keys() <= template.keys() | {"id"}
        return keys_match and all(_matches(value[key], part) for key, part in template.items())
    if type(template) in (list, tuple) and isinstance(value, list | tuple):
        return len(value) == len(template) and all(map(_matches, value, template))
    return bool(value == template)


def _private(condition: Condition, task: int) -> Condition:
    """Tasks share the snapshot that tests look at, but each makes its own choices."""
    match condition:
        case Not(part):
            return Not(_private(part, task))
        case All(parts):
            return All(tuple(_private(part, task) for part in parts))
        case Pick() | Doubt():
            return Doubt(task, repr(condition))
    return condition
