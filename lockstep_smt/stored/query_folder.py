"""The folder that `--emit-smt` writes: numbered SMT-LIB 2 files, and a manifest of what each supports."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from lockstep_smt.model.certificate import Obligation
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import read_text, write_whole

MANIFEST = "manifest.json"
_FORMAT = "lockstep-smt queries"
_FILE_NAME = r"^[0-9]{3,}-[a-z0-9-]*\.smt2$"
_WORDS_IN_NAME = 6


class Entry(BaseModel):
    file: str = Field(pattern=_FILE_NAME)
    target: str
    claim: str
    question: str
    status: Literal["sat", "unsat"]
    sha256: str


class Manifest(BaseModel):
    """`unfinished` names the targets for which an error or a limit kept queries from being written."""

    format: Literal["lockstep-smt queries"]
    format_version: Literal[1]
    queries: list[Entry]
    unfinished: list[str] = []


def digest(data: bytes) -> str:
    """Line ends do not count, as a checkout may change them."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


def read_manifest(folder: str | Path) -> Manifest:
    path = Path(folder) / MANIFEST
    if not os.path.isfile(path):
        raise InputError(f"{folder}: there is no {MANIFEST}; give a folder that --emit-smt wrote")
    try:
        return Manifest.model_validate_json(read_text(path).text)
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
        raise InputError(f"{path}: not a manifest that --emit-smt wrote ({cause})") from None


def _signature(name: str) -> bytes:
    return f"; {name}, written by lockstep-smt".encode()


def header(name: str, target: str, claim: str) -> bytes:
    return _signature(name) + f"\n; target: {json.dumps(target)[1:-1]}\n; claim: {json.dumps(claim)[1:-1]}\n".encode()


def signed_files(folder: str | Path) -> list[str]:
    """The files whose first line says that they were written under this name, which a user's copy does not."""

    def is_signed(path: Path) -> bool:
        try:
            with path.open("rb") as stream:
                return stream.readline(1000).rstrip() == _signature(path.name)
        except OSError:
            return False

    files = (path for path in Path(folder).glob("*.smt2") if re.match(_FILE_NAME, path.name) and path.is_file())
    return sorted(path.name for path in files if is_signed(path))


def earlier_files(folder: str | Path) -> set[str]:
    """The queries that an earlier run left. Raises InputError if the folder cannot be used."""
    if not str(folder) or (os.path.lexists(folder) and not os.path.isdir(folder)):
        raise InputError(f"--emit-smt needs a folder, which {str(folder)!r} is not")
    try:
        listed = read_manifest(folder).queries if os.path.lexists(Path(folder) / MANIFEST) else []
    except InputError:
        raise InputError(
            f"{Path(folder) / MANIFEST}: --emit-smt would overwrite this file; name another folder, or remove it"
        ) from None
    return {*(entry.file for entry in listed), *signed_files(folder)}


def write_queries(
    folder: str | Path, obligations: Mapping[str, Sequence[Obligation]], unfinished: Iterable[str] = ()
) -> int:
    """Replace what an earlier run wrote, and nothing else. `obligations` is by target. Returns how many there are."""
    earlier, files, entries = earlier_files(folder), {}, []
    found = [(target, obligation) for target, own in obligations.items() for obligation in own]
    for number, (target, obligation) in enumerate(found, 1):
        words = re.findall("[a-z0-9]{1,24}", obligation.claim.partition(":")[0].lower())[:_WORDS_IN_NAME]
        name = f"{number:0{max(len(str(len(found))), 3)}}-{'-'.join([*words, obligation.status])}.smt2"
        files[name] = header(name, **_about(target, obligation)) + obligation.script.encode()
        asked = {"question": obligation.question, "status": obligation.status, "sha256": digest(files[name])}
        entries.append({"file": name, **_about(target, obligation), **asked})
        if name not in earlier and os.path.lexists(Path(folder) / name):
            raise InputError(f"{Path(folder) / name}: --emit-smt would overwrite this file; name another folder")
    manifest = {"format": _FORMAT, "format_version": 1, "queries": entries, "unfinished": list(map(_text, unfinished))}
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name in earlier:
            (Path(folder) / name).unlink(missing_ok=True)
        for name, data in files.items():
            (Path(folder) / name).write_bytes(data)
    except OSError as error:
        raise InputError(f"{error.filename or folder}: cannot write it: {error.strerror}") from None
    write_whole(Path(folder) / MANIFEST, json.dumps(manifest, indent=2) + "\n")
    return len(entries)


def _about(target: str, obligation: Obligation) -> dict[str, str]:
    return {"target": _text(target), "claim": _text(obligation.claim)}


def _text(name: str) -> str:
    """A path that is not valid Unicode would make the manifest unreadable."""
    return name.encode(errors="backslashreplace").decode()
