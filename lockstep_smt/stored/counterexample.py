"""The counterexample file: self-contained JSON that `replay` runs again."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, StrictBool

from lockstep_smt.load.references import split_reference
from lockstep_smt.load.requirements import RequirementSpec, requirement_entry, requirement_of
from lockstep_smt.load.spec.export import spec_of
from lockstep_smt.load.spec.loading import graph_of
from lockstep_smt.load.spec.widening import nameable
from lockstep_smt.model.graph import Agent, Channel, Graph, SemanticsName
from lockstep_smt.model.recording import Origin, RecordedRun, Recording
from lockstep_smt.model.requirements import Requirement
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import OPAQUE, to_json
from lockstep_smt.notation.literals import conforms, from_source
from lockstep_smt.stored.recorded_tasks import TaskEntry, TaskReader, as_source, task_entry, task_fields, types_of
from lockstep_smt.support.collector import collector_paused
from lockstep_smt.support.documents import MAX_DEPTH, parse
from lockstep_smt.support.files import folder_of, read_text
from lockstep_smt.support.misfits import Misfit, describe
from lockstep_smt.support.validation import FileModel, Name, Text, check_version, in_file, suggest, validate

FORMAT_VERSION = 1

# Exporting puts a spec's literals up to two levels further down.
_MAX_DEPTH = MAX_DEPTH + 2


class _StepEntry(FileModel):
    agent: Name
    iteration: int = Field(strict=True, ge=1)
    reads: dict[Name, Text]
    writes: dict[Name, Text]
    route: Name | None = None


class _Tasks(FileModel):
    finished: StrictBool = True
    tasks: list[TaskEntry] = Field(default_factory=list)
    error: Text | None = None


class _RunEntry(_Tasks):
    schedule: list[Name]
    routes: dict[Name, Name | list[Name]]
    end_state: dict[Name, Any]


class _TargetEntry(FileModel):
    """`channels` have reducers or classes that only the target can supply. The spec has placeholders for them."""

    reference: Name
    stub_missing: StrictBool
    channels: list[Name]


class _Document(FileModel):
    format_version: Literal[1]
    target: _TargetEntry | None = None
    within: list[Name] = Field(default_factory=list)
    requirement: RequirementSpec | None = None
    spec: dict[str, Any]
    inputs: dict[Name, Text]
    behaviour: list[_StepEntry]
    runs: tuple[_RunEntry, _RunEntry]


def counterexample_document(
    cex: Counterexample,
    destination: str | Path | None = None,
    origin: Origin | None = None,
    within: Sequence[str] = (),
) -> dict[str, Any]:
    """The file's content. Its paths start at `destination`'s folder, or else at the current one.

    `origin` is the Python target that the graph was inferred from, and `within` leads to it if it is an inner graph.
    """
    graph, folder = cex.graph, folder_of(destination)
    place: dict[str, Any] = {"within": list(within)} if within else {}
    if origin is not None:
        graph, borrowed = _without_users_code(graph)
        reference = _rebased(origin.reference, Path.cwd(), folder)
        place["target"] = {"reference": reference, "stub_missing": origin.stub_missing, "channels": borrowed}
    if cex.requirement is not None:
        place["requirement"] = requirement_entry(cex.requirement)
    superstep = graph.semantics == "superstep"
    behaviour: dict[str, dict[str, Any]] = {}
    for step in () if superstep else (step for run in cex.runs for step in run.steps):
        entry = {
            "agent": step.agent,
            "iteration": step.iteration,
            "reads": as_source(step.reads),
            "writes": as_source(step.writes),
            "route": step.route,
        }
        behaviour.setdefault(repr(entry), entry)
    return {
        "format_version": FORMAT_VERSION,
        **place,
        "spec": spec_of(graph, folder),
        "inputs": as_source(cex.inputs),
        "behaviour": list(behaviour.values()),
        "runs": [_run_entry(run, superstep) for run in cex.distinct_runs],
    }


def _run_entry(run: Run, superstep: bool) -> dict[str, Any]:
    state = to_json(run.end_state)
    entry = {"schedule": run.schedule, "routes": run.routes, "end_state": state, "finished": run.finished}
    if superstep:
        tasks = [task_entry(step.agent, step.iteration, task_fields(step)) for step in run.steps]
        entry |= {"tasks": tasks, "error": run.error}
    return entry


def _without_users_code(graph: Graph) -> tuple[Graph, list[str]]:
    """The graph with placeholders for the channels that need the user's code, and their names."""
    borrowed = [
        name
        for name, channel in graph.channels.items()
        if channel.function is not None or any(nameable(t, {}) != t for t in (channel.type, channel.written))
    ]

    def plain(agent: Agent) -> Agent:
        writes = (replace(w, value=OPAQUE, shape=OPAQUE) if w.channel in borrowed else w for w in agent.writes)
        return replace(agent, writes=tuple(writes), inner=())

    channels = {**graph.channels, **{name: Channel(name) for name in borrowed}}
    return replace(graph, agents=tuple(map(plain, graph.agents)), channels=channels), borrowed


def _rebased(reference: str, old: Path, new: Path) -> str:
    source = split_reference(reference)[0]
    if not source.endswith((".py", ".ipynb")) or os.path.isabs(source):
        return reference
    file = os.path.realpath(old / source)
    with contextlib.suppress(ValueError):  # Windows has no relative path to another drive.
        file = os.path.relpath(file, new)
    return Path(file).as_posix() + reference.removeprefix(source)


class CounterexampleFile:
    """A file whose shape is checked. Whether its runs really differ is for the replay to find out."""

    def __init__(self, path: str | Path) -> None:
        file = read_text(path)
        with collector_paused(), in_file(file.name):
            data = parse(file, "json", _MAX_DEPTH)
            if isinstance(data, dict) and "format_version" not in data:
                advice = "`prove --counterexample FILE` writes one"
                raise Misfit(f"not a counterexample: it has no 'format_version'; {advice}")
            check_version(data, "format_version", FORMAT_VERSION)
            if isinstance(data, dict) and data.get("requirement") and isinstance(data.get("runs"), list):
                data["runs"] = data["runs"][:1] * 2
            self._document = document = validate(_Document, data)
        self._name, self._folder = file.name, folder_of(file.path)
        self.semantics: SemanticsName = "superstep" if document.spec.get("semantics") == "superstep" else "interleaving"
        self.within = tuple(document.within)
        self.agents = {name for run in document.runs for name in run.schedule}
        self.borrowed = document.target.channels if document.target else []
        self.origin: Origin | None = None
        if target := document.target:
            self.origin = Origin(_rebased(target.reference, self._folder, Path.cwd()), target.stub_missing)

    def recording(self, lender: Graph | None = None) -> Recording:
        """`lender` supplies the `borrowed` channels."""
        document = self._document
        with collector_paused(), in_file(self._name):
            try:
                graph = graph_of(document.spec, self._folder, "")
            except Misfit as misfit:
                raise misfit.within("spec") from None
            for name in self.borrowed:
                if lender is None or name not in lender.channels:
                    raise Misfit(f"the graph no longer has the channel {name!r}", "target")
                graph = replace(graph, channels={**graph.channels, name: lender.channels[name]})
            requirement = self._requirement(graph)
            if self.semantics == "superstep":
                recording = _task_recording(document.inputs, document.runs, graph, changed=False)
                return replace(recording, requirement=requirement)
            reader = _Reader(graph)
            first, second = (reader.run(run, index) for index, run in enumerate(document.runs))
            behaviour = tuple(reader.step(entry, index) for index, entry in enumerate(document.behaviour))
            inputs = reader.values(document.inputs, "inputs", typed=True)
            return Recording(graph, inputs, behaviour, (first, second), requirement=requirement)

    def _requirement(self, graph: Graph) -> Requirement | None:
        try:
            return None if (entry := self._document.requirement) is None else requirement_of(entry, graph)
        except Misfit as misfit:
            raise misfit.within("requirement") from None

    def recording_for(self, changed: Graph) -> Recording:
        """To be played against a changed graph. Supersteps need nothing of the old one, which may no longer load."""
        with in_file(self._name):
            requirement = self._requirement(changed)
            if self.semantics != "superstep":
                return self.recording(changed)
            recording = _task_recording(self._document.inputs, self._document.runs, changed, changed=True)
            return replace(recording, requirement=requirement)


def load_recording(path: str | Path) -> Recording:
    return CounterexampleFile(path).recording()


def recording_of_tasks(inputs: Mapping[str, str], runs: Sequence[Mapping[str, Any]], changed: Graph) -> Recording:
    """For runs that have only `tasks`, `finished` and `error`."""
    with in_file("<runs>"):
        entries = [_RunEntry(schedule=[], routes={}, end_state={}, **dict(validate(_Tasks, run))) for run in runs]
        return _task_recording(inputs, entries, changed, changed=True)


def _task_recording(inputs: Mapping[str, str], runs: Sequence[_RunEntry], graph: Graph, changed: bool) -> Recording:
    reader = TaskReader(graph, changed)
    first, second = (
        RecordedRun(
            tuple(run.schedule),
            run.routes,
            run.end_state,
            run.finished,
            reader.steps(run.tasks, "runs", index, "tasks"),
            run.error,
        )
        for index, run in enumerate(runs)
    )
    return Recording(graph, reader.values(inputs, "inputs"), (), (first, second), frozenset(reader.inexact))


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.channels = graph.channels
        self.agents = {agent.name: agent for agent in graph.agents}
        self.types = {name: types_of(channel) for name, channel in graph.channels.items()}

    def agent(self, name: str, *place: str | int) -> Agent:
        if name not in self.agents:
            raise Misfit(f"unknown agent {name!r}{suggest(name, self.agents)}", *place)
        return self.agents[name]

    def run(self, entry: _RunEntry, index: int) -> RecordedRun:
        for position, name in enumerate(entry.schedule):
            self.agent(name, "runs", index, "schedule", position)
        return RecordedRun(tuple(entry.schedule), entry.routes, entry.end_state, entry.finished)

    def step(self, entry: _StepEntry, index: int) -> Step:
        agent = self.agent(entry.agent, "behaviour", index, "agent")
        if entry.route is not None and entry.route not in agent.routes:
            cause = f"{agent.name!r} has no route {entry.route!r}{suggest(entry.route, agent.routes)}"
            raise Misfit(cause, "behaviour", index, "route")
        reads = self.values(entry.reads, "behaviour", index, "reads", typed=False)
        writes = self.values(entry.writes, "behaviour", index, "writes", typed=True)
        return Step(agent.name, entry.iteration, reads, writes, entry.route)

    def values(self, texts: Mapping[str, str], *place: str | int, typed: bool) -> dict[str, Any]:
        """`typed` values go to a reducer. What was read is only compared, and can be EMPTY or have overflowed."""
        values = {}
        for name, text in texts.items():
            if name not in self.channels:
                raise Misfit(f"unknown channel {name!r}{suggest(name, self.channels)}", *place)
            try:
                values[name] = from_source(text, self.types[name])
            except Misfit as misfit:
                raise misfit.within(*place, name) from None
            channel = self.channels[name]
            folded = channel.function is None and not channel.is_plain
            if typed and folded and not conforms(values[name], channel.type):
                raise Misfit(f"expected {channel.type}, found {describe(text)}", *place, name)
        return values
