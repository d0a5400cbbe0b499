"""The counterexample file: self-contained JSON that `replay` runs again."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from lockstep_smt.frontends.documents import MAX_DEPTH, collector_paused, parse
from lockstep_smt.frontends.files import folder_of, read_text
from lockstep_smt.frontends.spec.export import spec_of
from lockstep_smt.frontends.spec.loading import graph_of
from lockstep_smt.frontends.validation import FileModel, Name, Text, check_version, in_file, suggest, validate
from lockstep_smt.model.annotations import parameter_types
from lockstep_smt.model.graph import EMPTY, Agent, Channel, Graph
from lockstep_smt.model.literals import Misfit, conforms, describe, from_source
from lockstep_smt.model.recording import RecordedRun, Recording
from lockstep_smt.model.results import Counterexample, Step
from lockstep_smt.model.types import Choice, Type
from lockstep_smt.model.values import to_json, to_source

FORMAT_VERSION = 1

# Exporting puts a spec's literals up to two levels further down.
_MAX_DEPTH = MAX_DEPTH + 2


class _StepEntry(FileModel):
    agent: Name
    iteration: int = Field(strict=True, ge=1)
    reads: dict[Name, Text]
    writes: dict[Name, Text]
    route: Name | None = None


class _RunEntry(FileModel):
    schedule: list[Name]
    routes: dict[Name, Name | list[Name]]
    end_state: dict[Name, Any]
    finished: bool = Field(default=True, strict=True)


class _Document(FileModel):
    format_version: Literal[1]
    spec: dict[str, Any]
    inputs: dict[Name, Text]
    behaviour: list[_StepEntry]
    runs: tuple[_RunEntry, _RunEntry]


def counterexample_document(cex: Counterexample, destination: str | Path | None = None) -> dict[str, Any]:
    """The file's content. Paths of reducers start at `destination`'s folder, or else at the current one."""
    behaviour: dict[str, dict[str, Any]] = {}
    for run in cex.runs:
        for step in run.steps:
            entry = {
                "agent": step.agent,
                "iteration": step.iteration,
                "reads": _as_source(step.reads),
                "writes": _as_source(step.writes),
                "route": step.route,
            }
            behaviour.setdefault(repr(entry), entry)
    return {
        "format_version": FORMAT_VERSION,
        "spec": spec_of(cex.graph, folder_of(destination)),
        "inputs": _as_source(cex.inputs),
        "behaviour": list(behaviour.values()),
        "runs": [
            {"schedule": r.schedule, "routes": r.routes, "end_state": to_json(r.end_state), "finished": r.finished}
            for r in cex.runs
        ],
    }


def _as_source(values: Mapping[str, Any]) -> dict[str, str]:
    """Python text, because JSON cannot tell a set or a tuple from a list."""
    return {channel: to_source(value) for channel, value in values.items()}


def load_recording(path: str | Path) -> Recording:
    """Read an exported counterexample. Whether its runs really differ is for the replay to find out."""
    file = read_text(path)
    with collector_paused(), in_file(file.name):
        data = parse(file, "json", _MAX_DEPTH)
        if isinstance(data, dict) and "format_version" not in data:
            raise Misfit("not a counterexample: it has no 'format_version'; `prove --counterexample FILE` writes one")
        check_version(data, "format_version", FORMAT_VERSION)
        document = validate(_Document, data)
        try:
            graph = graph_of(document.spec, folder_of(file.path), "")
        except Misfit as misfit:
            raise misfit.within("spec") from None
        reader = _Reader(graph)
        first, second = (reader.run(run, index) for index, run in enumerate(document.runs))
        behaviour = tuple(reader.step(entry, index) for index, entry in enumerate(document.behaviour))
        return Recording(graph, reader.values(document.inputs, "inputs", typed=True), behaviour, (first, second))


class _Reader:
    def __init__(self, graph: Graph) -> None:
        self.channels = graph.channels
        self.agents = {agent.name: agent for agent in graph.agents}
        self.types = {name: _types_of(channel) for name, channel in graph.channels.items()}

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
            folded = channel.function is None and channel.reducer != "last"
            if typed and folded and not conforms(values[name], channel.type):
                raise Misfit(f"expected {channel.type}, found {describe(text)}", *place, name)
        return values


def _types_of(channel: Channel) -> list[Type]:
    annotated = parameter_types(channel.function) if channel.function else ()
    return [channel.type, *filter(None, annotated), Choice((EMPTY,))]
