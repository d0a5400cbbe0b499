"""Replay a counterexample. What needs a Python target runs in a child process."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from lockstep_smt.effects.inference import inferred
from lockstep_smt.load.python.loading import Loaded
from lockstep_smt.load.secrets.redaction import Redactor, as_reported, redacting_errors
from lockstep_smt.model.graph import Graph, SemanticsName
from lockstep_smt.model.recording import Origin, Replay
from lockstep_smt.operations.proving import Provable, has_code, load, python_target
from lockstep_smt.operations.python_targets import in_child
from lockstep_smt.replay import recorded
from lockstep_smt.stored.counterexample import CounterexampleFile, recording_of_tasks
from lockstep_smt.superstep.encode.without_steps import for_any_scheduler
from lockstep_smt.support.limits import time_limit


def replay(
    file: str | Path, *, against: Provable | None = None, stub_missing: bool = False, timeout: float | None = None
) -> Replay:
    """Run an exported counterexample again, on its own graph or `against` a changed one."""
    stored = CounterexampleFile(file)
    stub_missing = stub_missing or bool(stored.origin and stored.origin.stub_missing)

    def as_recorded(graph: Graph) -> Replay:
        return recorded.replay(stored.recording(_inner(graph, stored.semantics, stored.within, stored.agents)))

    def as_changed(graph: Graph) -> Replay:
        if (inner := _inner(graph, stored.semantics, stored.within, stored.agents)) is None:
            return _no_subgraph(stored.within)
        return recorded.replay(stored.recording_for(inner), inner)

    if against is not None:
        return _with_graph(against, stub_missing, timeout, as_changed)
    if stored.origin is not None and stored.borrowed:
        return _with_graph(stored.origin.reference, stub_missing, timeout, as_recorded)
    with time_limit(timeout), redacting_errors():
        recording = stored.recording()
        if not has_code(recording.graph):
            return recorded.replay(recording)
        return Redactor().value(recorded.replay(as_reported(recording)))


def replay_tasks(
    inputs: Mapping[str, str], runs: Sequence[Mapping[str, Any]], origin: Origin, within: Sequence[str]
) -> Replay:
    """Play two superstep runs, in the form that files have them, against a target."""

    def play(graph: Graph) -> Replay:
        if (
            inner := _inner(graph, "superstep", within, {task["agent"] for run in runs for task in run["tasks"]})
        ) is None:
            return _no_subgraph(within)
        return recorded.replay(recording_of_tasks(inputs, runs, inner), inner)

    return _with_graph(origin.reference, origin.stub_missing, None, play)


def _with_graph(target: Provable, stub_missing: bool, timeout: float | None, play: Callable[[Graph], Replay]) -> Replay:
    if named := python_target(target):

        def work(loaded: Loaded) -> Iterator[Replay]:
            yield play(as_reported(inferred(loaded)))

        [outcome] = in_child(named, stub_missing, timeout, work)
        return outcome
    with time_limit(timeout), redacting_errors():
        graph = load(target)
        if isinstance(target, str | Path | Mapping) and not has_code(graph):
            return play(graph)
        return Redactor().value(play(as_reported(graph)))


def _inner(graph: Graph, semantics: SemanticsName, within: Sequence[str], agents: Collection[str]) -> Graph | None:
    """An agent can run several graphs, so the one that has the most of the recorded agents is taken."""
    found = [graph]
    for name in within:
        found = [inner for outer in found for agent in outer.agents if agent.name == name for inner in agent.inner]
    if semantics == "interleaving" and not within:  # Its findings need not say which graph they are about.
        for outer in found:
            found += [inner for agent in outer.agents for inner in agent.inner]
    candidates = (_under(each, semantics) for each in found)
    return max(candidates, key=lambda each: sum(agent.name in agents for agent in each.agents), default=None)


def _no_subgraph(within: Sequence[str]) -> Replay:
    return Replay(None, f"{' > '.join(map(repr, within))} runs no subgraph")


def _under(graph: Graph, semantics: SemanticsName) -> Graph:
    if (graph.semantics, semantics) == ("superstep", "interleaving"):
        return for_any_scheduler(graph, with_doubts=False)
    return replace(graph, semantics=semantics)
