"""The file of a failure that `explore` found: all that is needed to run its two schedules again."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lockstep_smt.load.targets import Target
from lockstep_smt.model.exploration import Event, Exploration, Merge, Request, Script, Switch, Trial
from lockstep_smt.support.documents import parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import folder_of, read_text, write_whole
from lockstep_smt.support.validation import FileModel, Name, Text, check_version, in_file, validate

FORMAT, VERSION = "lockstep-smt-exploration", 1


class _Run(FileModel):
    switches: list[tuple[int, int, int]]
    merges: list[tuple[list[Text], int, list[int]]]
    result: dict[Text, Text]
    collided: bool
    lines: Text


class _File(FileModel):
    format: str
    version: int
    target: Name
    input: Any
    config: dict[str, Any]
    context: Any
    resume: list[Any]
    ignore: list[Text]
    answers: dict[str, Any]
    runs: tuple[_Run, _Run]


@dataclass(frozen=True)
class Failure:
    """The runs in `pair` have no timeline. `lines` has a digest of each one's."""

    target: str
    request: Request
    answers: dict[str, Any]
    pair: tuple[Trial, Trial]
    lines: tuple[str, ...]


def _digest(timeline: tuple[Event, ...]) -> str:
    """By the text of the lines, so that it outlasts an edit elsewhere in the file."""
    return hashlib.sha256(json.dumps([event[:2] for event in timeline if event.file]).encode()).hexdigest()[:16]


def write_failure(found: Exploration, target: str, path: str | Path) -> None:
    assert found.pair is not None
    runs = [
        {**vars(each.script), "result": each.parts, "collided": each.collided, "lines": _digest(each.timeline)}
        for each in found.pair
    ]
    named = Target.parse(Target.parse(target).only_graph().absolute()).relative(folder_of(path))
    document = {"format": FORMAT, "version": VERSION, "target": named, **vars(found.request)}
    write_whole(path, json.dumps(document | {"runs": runs, "answers": found.answers}, indent=2) + "\n")


def is_failure(path: str | Path) -> bool:
    """Only a regular file is looked into, since a stream can be read once."""
    if not Path(path).is_file():
        return False
    file = read_text(path)
    return FORMAT in file.text and isinstance(data := parse(file, "json"), dict) and data.get("format") == FORMAT


def read_failure(path: str | Path) -> Failure:
    data = parse(read_text(path), "json")
    with in_file(str(path)):
        check_version(data, "version", VERSION)
        file = validate(_File, data)
    if any(sorted(order) != list(range(len(names))) for run in file.runs for names, _, order in run.merges):
        raise InputError(f"{path}: a merge order does not list each task of its step once")
    one, other = (
        Trial(
            Script(
                tuple(Switch(*each) for each in run.switches),
                tuple(Merge(tuple(names), number, tuple(order)) for names, number, order in run.merges),
            ),
            run.result,
            (),
            run.collided,
        )
        for run in file.runs
    )
    request = Request(file.input, file.config, file.context, tuple(file.resume), tuple(file.ignore))
    target = Target.parse(Target.parse(file.target).absolute(folder_of(path))).relative()
    return Failure(target, request, file.answers, (one, other), tuple(run.lines for run in file.runs))


def departure_from(failure: Failure, now: tuple[Trial, Trial]) -> str | None:
    for label, recorded, lines, trial in zip("AB", failure.pair, failure.lines, now, strict=True):
        if differing := recorded.differences(trial):
            was, is_now = (each.parts.get(differing[0], "nothing") for each in (recorded, trial))
            return f"in run {label}, {differing[0]} was {was} and is now {is_now}"
        if trial.script != recorded.script:
            return f"run {label} cannot follow the recorded schedule"
        if _digest(trial.timeline) != lines:
            return f"run {label} runs other lines than it did"
    return None
