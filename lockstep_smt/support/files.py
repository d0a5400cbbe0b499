"""Read text in whichever Unicode encoding it was saved, and write files whole or not at all."""

import codecs
import errno
import json
import os
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

from lockstep_smt.support.errors import InputError

MAX_BYTES = 256 * 2**20


@dataclass(frozen=True)
class TextFile:
    """`text` keeps its line ends. `name` is for messages, and `path` is None for standard input."""

    name: str
    path: Path | None
    text: str
    encoding: str = "utf-8"
    first_bytes: bytes = b""

    def encode(self, text: str) -> bytes:
        """Other text, saved the way this file was."""
        if self.first_bytes.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
            return f"\ufeff{text}".encode(f"{self.encoding}-be")  # The plain codec writes this machine's byte order.
        return text.encode(self.encoding)

    def error_at(self, index: int, cause: str) -> InputError:
        before = self.text[:index].replace("\r\n", "\n").replace("\r", "\n")
        line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
        return InputError(f"{self.name}:{line}:{column}: {cause}")

    def paste_hint(self, index: int) -> str:
        """A suffix for a syntax error whose line has what copying from a web page or a chat leaves behind."""
        line = self.text[self.text.rfind("\n", 0, index) + 1 :].partition("\n")[0]
        if line.startswith("```"):
            return "; remove the Markdown fence"
        return "; the line has a no-break space (U+00A0)" if "\xa0" in line else ""


def read_text(source: str | Path) -> TextFile:
    """Read a file, or standard input for "-"."""
    path = None if str(source) == "-" else Path(source)
    name = "<stdin>" if path is None else str(source)
    try:
        data = _read_bytes(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{name}: cannot read it: {_reason(error)}") from None
    if data is None:
        raise InputError(f"{name}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    try:
        return TextFile(name, path, data.decode(encoding := json.detect_encoding(data)), encoding, data[:4])
    except UnicodeDecodeError as error:
        good = error.object[: error.start].decode(encoding, "replace")
        cause = f"not valid {error.encoding.upper()} (byte 0x{error.object[error.start]:02x}); save the file as UTF-8"
        raise TextFile(name, path, good).error_at(len(good), cause) from None


def _read_bytes(path: Path | None) -> bytes | None:
    data: bytes
    if path is None:
        if sys.stdin is None:
            raise OSError("standard input is closed")
        binary = getattr(sys.stdin, "buffer", None)
        data = binary.read(MAX_BYTES + 1) if binary else sys.stdin.read(MAX_BYTES + 1).encode()
    elif path.stat().st_size > MAX_BYTES:
        return None
    else:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    return data if len(data) <= MAX_BYTES else None


def folder_of(path: str | Path | None) -> Path:
    """Where the relative paths in a file start: beside it, or in the current folder for a stream."""
    if path is None or _is_stream(path):
        return Path.cwd()
    return Path(os.path.realpath(Path(path).parent))


def _is_stream(path: str | Path) -> bool:
    if str(path) in ("-", "/dev/stdin", "/dev/stdout", "/dev/stderr"):
        return True
    return str(path).startswith(("/dev/fd/", "/proc/self/fd/")) or (os.path.exists(path) and not os.path.isfile(path))


def write_whole(path: str | Path, data: str | bytes) -> None:
    """Replace a file in one step, through symbolic links and keeping its permissions. "-" is standard output."""
    try:
        payload = data.encode() if isinstance(data, str) else data
        if str(path) in ("-", "/dev/stdout", "/dev/stderr"):
            console = sys.stderr if str(path) == "/dev/stderr" else sys.stdout
            console.flush()
            console.buffer.write(payload)
            console.buffer.flush()
        elif _is_stream(path):
            with open(path, "ab") as stream:
                stream.write(payload)
        else:
            _replace(Path(os.path.realpath(path)), payload)
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot write it: {_reason(error)}") from None


def _replace(target: Path, payload: bytes) -> None:
    mode = stat.S_IMODE(target.stat().st_mode) if os.path.lexists(target) else None
    if mode is not None and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.with_name(f".lockstep-smt-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            if mode is not None:
                draft.chmod(mode)
            stream.write(payload)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _reason(error: Exception) -> str:
    reason = getattr(error, "strerror", None) or str(error)
    return reason[:1].lower() + reason[1:]
