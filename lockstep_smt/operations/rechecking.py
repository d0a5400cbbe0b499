"""Solve the queries of an `--emit-smt` folder again, with cvc5."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lockstep_smt.smt.second_opinion import ask_cvc5
from lockstep_smt.stored.query_folder import Entry, Manifest, digest, header, signed_files

Outcome = Literal["agrees", "disagrees", "no answer", "tampered", "missing", "unparsable"]
EXIT_STATUS: dict[Outcome, int] = {
    "agrees": 0,
    "disagrees": 1,
    "no answer": 3,
    "tampered": 1,
    "missing": 1,
    "unparsable": 1,
}
_STATUS = re.compile(r"^\(set-info :status (\w+)\)\r?$", re.MULTILINE)


@dataclass(frozen=True)
class Recheck:
    """`expected` is Z3's answer, and `answer` is cvc5's. A file that the manifest lacks has no target or claim."""

    file: str
    outcome: Outcome
    target: str | None = None
    claim: str | None = None
    expected: str | None = None
    answer: str | None = None
    reason: str | None = None


def recheck(folder: str | Path, manifest: Manifest, seconds: float) -> Iterator[Recheck]:
    """`seconds` is the budget for each query."""
    for entry in manifest.queries:
        outcome, answer, reason = _recheck(Path(folder) / entry.file, entry, seconds)
        yield Recheck(entry.file, outcome, entry.target, entry.claim, entry.status, answer, reason)
    listed = {entry.file for entry in manifest.queries}
    for name in signed_files(folder):
        if name not in listed:
            yield Recheck(name, "tampered", reason="the manifest does not list it")


def _recheck(path: Path, entry: Entry, seconds: float) -> tuple[Outcome, str | None, str | None]:
    try:
        if not path.is_file():
            return "missing", None, "there is no such file"
        data = path.read_bytes()
    except OSError as error:
        return "missing", None, f"cannot read it: {error.strerror}"
    if digest(data) != entry.sha256:
        return "tampered", None, "its SHA-256 is not the manifest's"
    if not data.isascii() or b"\0" in data:
        return "unparsable", None, "it is not ASCII text"
    if _STATUS.findall(script := data.decode()) != [entry.status]:
        return "tampered", None, "its :status is not the manifest's"
    if not data.replace(b"\r\n", b"\n").startswith(header(entry.file, entry.target, entry.claim)):
        return "tampered", None, "its target or claim is not the manifest's"
    answer = ask_cvc5(script, seconds)
    if answer.status in ("unknown", "unparsable"):
        return "no answer" if answer.status == "unknown" else "unparsable", None, answer.reason
    if answer.status != entry.status:
        return "disagrees", answer.status, f"cvc5 answers {answer.status}, and Z3 answered {entry.status}"
    return "agrees", answer.status, None
