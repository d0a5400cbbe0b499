"""Quote the lines of a user's file that a finding points at."""

import contextlib
import json
import re
from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from lockstep_smt.model.graph import Location
from lockstep_smt.report import text
from lockstep_smt.report.terminal.lines import BAD, FRAME

MAX_LOCATIONS = 6
LINE_WIDTH = 84
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|[\w.]+|.?""")


def shown_path(file: str) -> str:
    """From the current folder, if the file is under it."""
    with contextlib.suppress(ValueError, OSError):
        return Path(file).relative_to(Path.cwd()).as_posix()
    return file


class Sources:
    """Reads each file once. A file that cannot be read is cited without its lines."""

    def __init__(self) -> None:
        self._files: dict[str, list[str]] = {}

    def excerpt(self, locations: Sequence[tuple[Location, str]]) -> list[Text]:
        """The first location is the main one, and gets carets."""
        shown = locations[:MAX_LOCATIONS]
        gutter = max((len(str(location.line)) for location, _ in shown), default=0) + 1
        lines = []
        file = None
        for index, (location, label) in enumerate(shown):
            label = text.cut(text.escape(label), LINE_WIDTH)
            line = self._line(location)
            if line is None or shown_path(location.file) != file:
                place = f"{text.escape(shown_path(location.file))}:{location.line}:{location.column}"
                remark = f": {label}" if line is None and label else ""
                lines.append(Text.assemble((" " * gutter + "--> ", FRAME), place, remark))
            file = shown_path(location.file)
            if line is None:
                continue
            before, token, after = _split(line, location.column)
            quoted = Text.assemble((f"{location.line:>{gutter}} | ", FRAME), before, token, after)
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
        data = path.read_bytes() if path.is_file() else b""
    except (OSError, ValueError):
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
