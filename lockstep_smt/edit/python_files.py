"""New contents for source files, as a unified diff and as something to import without writing it."""

import contextlib
import difflib
import io
import linecache
import os
import tokenize
from collections.abc import Iterator, Mapping
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from lockstep_smt.support.monkeypatch import patched


class Unpatchable(Exception):
    """The message says why no patch can be written."""


def unified_diff(contents: Mapping[Path, bytes]) -> bytes:
    """It has no `diff --git` line, with which git would take its paths from the top of the repository."""
    here, lines = Path(os.path.realpath(Path.cwd())), []
    for path, new in sorted(contents.items()):
        if not path.is_relative_to(here):
            raise Unpatchable(f"{path} is outside the current folder; run this from a folder that holds it")
        name = os.fsencode(path.relative_to(here).as_posix())
        old_lines, new_lines = (io.BytesIO(data).readlines() for data in (path.read_bytes(), new))
        headers = _header(b"a/" + name), _header(b"b/" + name)
        for line in difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, *headers):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
    return b"".join(lines)


def _header(name: bytes) -> bytes:
    escaped = b"".join(b"\\%03o" % byte if byte < 32 or byte in b'"\\' else bytes([byte]) for byte in name)
    return b'"%s"' % escaped if escaped != name else name + b"\t" * (b" " in name)


@contextlib.contextmanager
def overlaid(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Importing these files, and reading their source, gives the new contents. The rest of the project stays put."""
    get_code, read_bytes, open_source = SourceFileLoader.get_code, Path.read_bytes, tokenize.open

    def content(path: Any) -> bytes | None:
        return contents.get(Path(os.path.realpath(path)))

    def code(loader: SourceFileLoader, name: str) -> Any:
        new = content(loader.path)
        return get_code(loader, name) if new is None else compile(new, loader.path, "exec", dont_inherit=True)

    def source(path: Any) -> Any:
        return open_source(path) if (new := content(path)) is None else io.StringIO(decode_source(new))

    linecache.clearcache()
    try:
        with (
            patched(SourceFileLoader, "get_code", code),
            patched(Path, "read_bytes", lambda path: content(path) or read_bytes(path)),
            patched(tokenize, "open", source),
        ):
            yield
    finally:
        linecache.clearcache()
