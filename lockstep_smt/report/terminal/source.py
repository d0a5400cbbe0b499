"""Quote the lines of a user's file that a finding points at."""

import contextlib
import functools
import json
import re
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from lockstep_smt.load.repository.notebooks import SUFFIX, Notebook, read_notebook, source_of
from lockstep_smt.model.graph import Location
from lockstep_smt.report import text
from lockstep_smt.report.terminal.lines import BAD, FRAME
from lockstep_smt.support.errors import InputError

MAX_LOCATIONS = 6
LINE_WIDTH = 84
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[\w.]+|.?""")


def shown_path(file: str) -> str:
    """From the current folder, if the file is under it."""
    with contextlib.suppress(ValueError, OSError):
        return Path(file).relative_to(Path.cwd()).as_posix()
    return file


@functools.lru_cache(maxsize=16)
def _notebook(file: str, changed: float) -> Notebook:
    return read_notebook(file)


def cell_of(location: Location) -> tuple[int | None, int]:
    """In a notebook, the cell and the line in it. Elsewhere, no cell."""
    with contextlib.suppress(InputError, OSError):
        if location.file.endswith(SUFFIX):
            return _notebook(location.file, Path(location.file).stat().st_mtime).place_of(location.line)
    return None, location.line


def spelt(location: Location) -> str:
    cell, line = cell_of(location)
    return f"{shown_path(location.file)}:{f'cell {cell}:' if cell else ''}{line}:{location.column}"


class Sources:
    """Reads each file once. A file that cannot be read is cited without its lines."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def excerpt(self, locations: Sequence[tuple[Location, str]]) -> list[Text]:
        """The first location is the main one, and gets carets."""
        shown = locations[:MAX_LOCATIONS]
        gutter = max((len(str(location.line)) for location, _ in shown), default=0) + 1
        lines = []
        file: tuple[str, int | None] | None = None
        for index, (location, label) in enumerate(shown):
            label = text.cut(text.escape(label), LINE_WIDTH)
            line = self._line(location)
            cell, number = cell_of(location)
            if line is None or (shown_path(location.file), cell) != file:
                place = text.escape(spelt(location))
                remark = f": {label}" if line is None and label else ""
                lines.append(Text.assemble((" " * gutter + "--> ", FRAME), place, remark))
            file = shown_path(location.file), cell
            if line is None:
                continue
            before, token, after = _split(line, location.column)
            quoted = Text.assemble((f"{number:>{gutter}} | ", FRAME), before, token, after)
            if index == 0:
                carets = " " * text.width_of(before) + "^" * max(1, text.width_of(token))
                lines += [quoted, Text.assemble((" " * gutter + " | ", FRAME), (f"{carets} {label}", BAD))]
            else:
                lines.append(Text.assemble(quoted, (f"  <- {label}" if label else "", FRAME)))
        if hidden := len(locations) - len(shown):
            lines.append(Text.assemble((" " * gutter + " = ", FRAME), f"and {text.count(hidden, 'more place')}"))
        return lines

    def _line(self, location: Location) -> str | None:
        if location.file not in self._files:
            self._files[location.file] = _read(Path(location.file))
        lines = self._files[location.file]
        return lines[location.line - 1] if 1 <= location.line <= len(lines) else None


def _read(path: Path) -> list[str]:
    try:
        # A pipe has been read already, and a second read could wait for ever.
        data = source_of(path) if path.is_file() else b""
    except (InputError, OSError, ValueError):
        return []
    return re.split(r"\r\n|\r|\n", data.decode(json.detect_encoding(data), "replace")) if data else []


def _split(line: str, column: int) -> tuple[str, str, str]:
    """The token at the column, and as much as fits of what surrounds it."""
    start = max(0, column - 1)
    rest = line[start : start + 2 * LINE_WIDTH]
    length = match.end() if (match := _TOKEN.match(rest)) else 0
    before = line[:start] if start <= LINE_WIDTH * 2 // 3 else text.GAP + line[start - LINE_WIDTH // 3 : start]
    before, token, after = (
        text.escape(part.replace("\t", "    ")) for part in (before, rest[:length], rest[length:].rstrip())
    )
    token = text.cut(token, LINE_WIDTH // 2)
    return before, token, text.cut(after, max(len(text.GAP), LINE_WIDTH - text.width_of(before + token)))
