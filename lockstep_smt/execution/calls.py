"""Call one agent's implementation, and hold it to its declaration."""

import asyncio
import contextvars
import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NoReturn

from lockstep_smt.model.graph import Agent, Graph
from lockstep_smt.notation.literals import conforms
from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.wording import listed, quoted

Implementation = Callable[[Mapping[str, Any]], Any]


class BrokenDeclaration(Exception):
    """An agent did something that its declaration does not allow, so the proof says nothing of this run."""


@dataclass(frozen=True)
class Act:
    writes: Mapping[str, Any]
    route: str | None


class _View(Mapping[str, Any]):
    """The channels that the agent declares. It remembers a breach, which the agent might catch."""

    def __init__(self, agent: Agent, values: Mapping[str, Any]) -> None:
        self._agent, self._values = agent, values
        self.breach: BrokenDeclaration | None = None

    def _refuse(self, what: str) -> NoReturn:
        self.breach = BrokenDeclaration(f"{quoted(self._agent.name)} {what}")
        raise self.breach

    def __getitem__(self, name: str) -> Any:
        if name not in self._agent.reads:
            self._refuse(f"reads {name!r}, which it does not declare{did_you_mean(str(name), self._agent.reads)}")
        return self._values[name]

    def __setitem__(self, name: str, _: Any) -> None:
        self._refuse(f"assigns to {name!r} in the state; return the writes as a dict")

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


def copied(values: Mapping[str, Any]) -> dict[str, Any]:
    """Agents get and give copies, so that no two of them share an object."""
    copies = {}
    for name, value in values.items():
        try:
            copies[name] = copy.deepcopy(value)
        except Exception as error:
            advice = "keep clients and locks outside the state"
            raise InputError(f"the value of {quoted(name)} cannot be copied ({error}); {advice}") from error
    return copies


def equal(one: Any, other: Any) -> bool:
    """False also where `==` has no truth value, as for arrays."""
    try:
        return bool(one == other)
    except (TypeError, ValueError):
        return False


def _without_stopping(function: Implementation, view: _View) -> Any:
    """A future cannot hold StopIteration, and would never end."""
    try:
        return function(view)
    except StopIteration as error:
        raise RuntimeError("the agent raised StopIteration") from error


async def call(
    graph: Graph, agent: Agent, function: Implementation, reads: Mapping[str, Any], threads: Executor
) -> Act:
    given = copied(reads)
    # A change to a channel that it writes is harmless, and one to a value without `==` cannot be seen.
    watched = [
        name for name in given if all(w.channel != name for w in agent.writes) and equal(given[name], reads[name])
    ]
    view = _View(agent, given)
    try:
        if inspect.iscoroutinefunction(function):
            result = function(view)
        else:
            in_context = functools.partial(contextvars.copy_context().run, _without_stopping, function, view)
            result = await asyncio.get_running_loop().run_in_executor(threads, in_context)
        result = await result if inspect.isawaitable(result) else result
    except Exception as error:
        if view.breach is None:
            error.add_note(f"raised by the agent {quoted(agent.name)}")
            raise
    if view.breach is not None:
        raise view.breach
    if changed := [name for name in watched if not equal(given[name], reads[name])]:
        raise BrokenDeclaration(f"{quoted(agent.name)} changes {listed(changed)} in place, and declares no such write")
    try:
        return _act(graph, agent, result)
    except BrokenDeclaration as breach:
        raise BrokenDeclaration(f"{quoted(agent.name)} {breach}") from None


def _act(graph: Graph, agent: Agent, result: Any) -> Act:
    writes, route = result, None
    if agent.routes:
        writes, route = result if isinstance(result, tuple) and len(result) == 2 else (None, result)
        if not isinstance(route, str) or route not in agent.routes:
            expected = f"one of its routes ({listed(list(agent.routes))}), alone or as (writes, route)"
            raise BrokenDeclaration(f"must return {expected}, not {route!r}")
    writes = {} if writes is None else writes
    if not isinstance(writes, Mapping):
        raise BrokenDeclaration(f"must return a dict of its writes, not a {type(writes).__name__}")
    declared = [write.channel for write in agent.writes]
    # A spec writes sets as lists, so an agent may too.
    unions = (name for name in declared if graph.channels[name].builtin.unites and type(writes.get(name)) is list)
    writes = {**writes, **{name: getattr(graph.channels[name].type, "cls", set)(writes[name]) for name in unions}}
    for name, value in writes.items():
        if name not in declared:
            raise BrokenDeclaration(f"writes {name!r}, which it does not declare{did_you_mean(str(name), declared)}")
        if not conforms(value, type_ := graph.channels[name].written):
            raise BrokenDeclaration(
                f"writes a {type(value).__name__} to {quoted(name)} that is not of its type {type_}"
            )
    # A write that is left out may be the one that the proof counted on to overwrite a race.
    if missing := [name for name in declared if name not in writes]:
        raise BrokenDeclaration(f"declares a write to {listed(missing)}, and does not make it")
    return Act(copied(writes), route)
