"""The runs of a superstep counterexample, as files hold them."""

import ast
import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field, StrictBool

from lockstep_smt.model.graph import Channel, Graph
from lockstep_smt.model.results import Step, Task
from lockstep_smt.model.types import Choice, Type
from lockstep_smt.model.values import EMPTY, to_source
from lockstep_smt.notation.annotations import parameter_types
from lockstep_smt.notation.literals import classes_in, from_source
from lockstep_smt.support.misfits import Misfit
from lockstep_smt.support.validation import FileModel, Name, Text, suggest

_VALUED = ("writes", "second_writes", "changes", "turn_input")


class TaskEntry(FileModel):
    agent: Name
    step: int = Field(strict=True, ge=1)
    writes: dict[Name, Text] = Field(default_factory=dict)
    route: Name | None = None
    sent: StrictBool = False
    goto: list[Name] = Field(default_factory=list)
    sends: list[Name] = Field(default_factory=list)
    completes: StrictBool = True
    second_writes: dict[Name, Text] = Field(default_factory=dict)
    overwrites: list[Name] = Field(default_factory=list)
    changes: dict[Name, Text] = Field(default_factory=dict)
    turn_input: dict[Name, Text] | None = None


def task_fields(step: Step) -> dict[str, Any]:
    """What the task does, leaving out what is the default. Values stay as they are."""
    task, plain = step.task or Task(), Task()
    names = [field.name for field in dataclasses.fields(Task) if field.compare]
    details = {name: getattr(task, name) for name in names if getattr(task, name) != getattr(plain, name)}
    fields = {"writes": step.writes or None, "route": step.route, **details}
    return {name: list(part) if isinstance(part, tuple) else part for name, part in fields.items() if part is not None}


def task_entry(agent: str, step: int, fields: Mapping[str, Any]) -> dict[str, Any]:
    spelt = {name: as_source(part) if name in _VALUED else part for name, part in fields.items()}
    return {"agent": agent, "step": step, **spelt}


def as_source(values: Mapping[str, Any]) -> dict[str, str]:
    """Python text, because JSON cannot tell a set or a tuple from a list."""
    return {channel: to_source(value) for channel, value in values.items()}


def types_of(channel: Channel) -> list[Type]:
    annotated = parameter_types(channel.function) if channel.function else ()
    return [channel.type, channel.held, channel.written, *filter(None, annotated), Choice((EMPTY,))]


class TaskReader:
    """Reads tasks for a graph. If that has `changed` since they were recorded, they may name what it lacks.

    An object whose class the channel's type does not name is stood in for by its text. `inexact` has those channels.
    """

    def __init__(self, graph: Graph, changed: bool) -> None:
        self._graph, self._changed = graph, changed
        self._agents = {agent.name: agent for agent in graph.agents}
        self.inexact: set[str] = set()

    def steps(self, entries: Sequence[TaskEntry], *place: str | int) -> tuple[Step, ...]:
        return tuple(self._step(entry, *place, index) for index, entry in enumerate(entries))

    def _step(self, entry: TaskEntry, *place: str | int) -> Step:
        if not self._changed:
            self._check(entry, *place)
        writes, second, changes, given = (self.values(getattr(entry, key) or {}, *place, key) for key in _VALUED)
        goto, sends, overwrites = tuple(entry.goto), tuple(entry.sends), tuple(entry.overwrites)
        task = Task(
            entry.sent,
            goto,
            sends,
            entry.completes,
            second,
            overwrites,
            changes,
            None if entry.turn_input is None else given,
        )
        return Step(entry.agent, entry.step, {}, writes, entry.route, task)

    def _check(self, entry: TaskEntry, *place: str | int) -> None:
        for name in (entry.agent, *entry.goto, *entry.sends):
            if name not in self._agents:
                raise Misfit(f"unknown agent {name!r}{suggest(name, self._agents)}", *place)
        agent = self._agents[entry.agent]
        for name in sorted({*entry.writes, *entry.second_writes} - {write.channel for write in agent.writes}):
            raise Misfit(f"{agent.name!r} does not write {name!r}", *place)
        for name in sorted(entry.changes.keys() - {access.channel for access in agent.accesses}):
            raise Misfit(f"{agent.name!r} does not change {name!r}", *place)

    def values(self, texts: Mapping[str, str], *place: str | int) -> dict[str, Any]:
        channels, values = self._graph.channels, {}
        for name, text in texts.items():
            if name not in channels and not self._changed:
                raise Misfit(f"unknown channel {name!r}{suggest(name, channels)}", *place)
            types = types_of(channels[name]) if name in channels else []
            try:
                values[name] = from_source(text, types)
            except Misfit:
                self.inexact.add(name)
                values[name] = _with_text_for_objects(text, types)
        return values


def _with_text_for_objects(text: str, types: Sequence[Type]) -> Any:
    known = {*classes_in(types), "set", "frozenset", "Counter", "float"}

    class Quoting(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> Any:
            match node:
                case ast.Call(ast.Name(name)) | ast.Attribute(ast.Name(name)) if name not in known:
                    return ast.Constant(ast.unparse(node))
            return self.generic_visit(node)

    with contextlib.suppress(Misfit, SyntaxError, ValueError, MemoryError, RecursionError):
        return from_source(ast.unparse(Quoting().visit(ast.parse(text.strip(), mode="eval"))), types)
    return [text] if text.startswith("[") else text
