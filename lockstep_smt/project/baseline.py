"""Baseline files: the findings that a project already has. An entry names no line, so edits leave it valid."""

import json
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from lockstep_smt.load.targets import Target
from lockstep_smt.project.acceptance import AcceptableCode, Acceptance
from lockstep_smt.support.documents import parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import read_text, write_whole
from lockstep_smt.support.validation import FileModel, Name, Text, in_file, validate

FORMAT, VERSION = "lockstep-smt-baseline", 1
DEFAULT_REASON = "known when the baseline was written"


class _Entry(FileModel):
    rule: AcceptableCode
    graph: Name
    within: list[Text] = Field(default_factory=list)
    channel: Text
    nodes: list[Text]
    reason: Name = DEFAULT_REASON


class _Baseline(FileModel):
    format: str
    version: int
    findings: list[_Entry]


def read_baseline(path: str) -> list[Acceptance]:
    data = parse(read_text(path), "json")
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise InputError(f"{path}: this is not a baseline; `prove --write-baseline` writes one to a new file")
    if data.get("version") != VERSION:
        raise InputError(f"{path}: this lockstep-smt reads baselines of version {VERSION} only; upgrade it")
    with in_file(path):
        entries = validate(_Baseline, data).findings
    return [
        Acceptance(
            "baseline",
            path,
            entry.rule,
            entry.reason,
            entry.channel,
            Target.parse(entry.graph).absolute(Path(path).parent),
            frozenset(entry.nodes),
            tuple(entry.within),
        )
        for entry in entries
    ]


def write_baseline(path: str, acceptances: Iterable[Acceptance]) -> int:
    """Sorted, and with paths from the file's folder, so that every checkout writes the same bytes."""
    entries = [
        {
            "graph": Target.parse(each.target or "").relative(Path(path).parent),
            "within": list(each.within or ()),
            "channel": each.channel,
            "rule": each.code,
            "nodes": sorted(each.nodes or ()),
            "reason": each.reason,
        }
        for each in dict.fromkeys(acceptances)
    ]
    document = {"format": FORMAT, "version": VERSION, "findings": sorted(entries, key=json.dumps)}
    write_whole(path, json.dumps(document, indent=2) + "\n")
    return len(entries)
