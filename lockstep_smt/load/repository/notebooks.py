"""A Jupyter notebook as Python source, with each line of code where the file has it."""

import ast
import bisect
import linecache
import re
import warnings
from dataclasses import dataclass
from pathlib import Path

from lockstep_smt.support.documents import parse
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import TextFile, read_text

SUFFIX = ".ipynb"
_MAGIC = re.compile(r"(\s*)(?:[\w, ]+=\s*)?[%!]\s*[\w./%!]|(\s*)(?:pip|conda|uv) +install |(\s*)[\w.]+\?+\s*$")
# These run the rest of their cell as Python.
_WRAPPING = re.compile(r"\s*%%(time|capture|prun)\b")
_FUTURE = re.compile(r"from __future__ import annotations\s*(#|$)")
_DEFINITION = re.compile(r"\s*(class|def|async def) ")
_DEEPEST = 256


@dataclass(frozen=True)
class Notebook:
    """`cells` has the first line and the number of each code cell. Cells of all kinds are counted, from 1."""

    text: str
    cells: tuple[tuple[int, int], ...]

    def place_of(self, line: int) -> tuple[int, int]:
        """The cell, and the line in it."""
        first, number = self.cells[max(bisect.bisect(self.cells, line, key=lambda cell: cell[0]) - 1, 0)]
        return number, line - first + 1


def read_notebook(path: str | Path) -> Notebook:
    file = read_text(path)
    data = parse(file, "json", _DEEPEST)
    if not isinstance(data, dict) or not isinstance(cells := data.get("cells"), list):
        raise InputError(f"{file.name}: not a notebook: it has no list of 'cells'")
    lines: list[str] = []
    starts, found = [], _source_lines(file)
    for number, cell in enumerate(cells, 1):
        source = cell.get("source", "") if isinstance(cell, dict) else ""
        if isinstance(cell, dict) and cell.get("cell_type") == "code" and isinstance(source, str | list):
            wanted = found[number - 1] if len(found) == len(cells) else 0
            lines += [""] * max(wanted - 1 - len(lines), 0)
            starts.append((len(lines) + 1, number))
            lines += _python(re.split(r"\r\n|\r|\n", "".join(map(str, source))))
    return Notebook("".join(f"{line}\n" for line in _with_future_first(lines)), tuple(starts) or ((1, 1),))


def _with_future_first(lines: list[str]) -> list[str]:
    """Any cell may import from `__future__`. Moving that up changes nothing while no class or function precedes it."""
    found = [number for number, line in enumerate(lines) if _FUTURE.match(line)]
    if not found or (lines[0] and found[0]) or any(map(_DEFINITION.match, lines[: found[0]])):
        return lines
    return [lines[found[0]], *("" if number in found else line for number, line in enumerate(lines) if number)]


def _source_lines(file: TextFile) -> list[int]:
    """Where each cell's source starts, in a file that is laid out as Jupyter saves it."""
    rows = enumerate(re.split(r"\r\n|\r|\n", file.text), 1)
    keys = [(number, key) for number, row in rows if (key := re.match(r'(\s*)"source": (\[\s*$)?', row))]
    return [number + bool(key[2]) for number, key in keys if key[1] == keys[0][1][1]]


def _python(lines: list[str]) -> list[str]:
    """A cell without its magics, or nothing if it is still not Python: Jupyter would go on after such a cell."""
    first = next((line for line in lines if line.strip()), "")
    if first.lstrip().startswith("%%") and not _WRAPPING.match(first):
        return [""] * len(lines)
    plain = [f"{''.join(filter(None, m.groups()))}pass" if (m := _MAGIC.match(line)) else line for line in lines]
    return next((each for each in (lines, plain) if _parses(each)), [""] * len(lines))


def _parses(lines: list[str]) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except (SyntaxError, ValueError, RecursionError):
        return False
    return True


def source_of(path: str | Path) -> bytes:
    """The code of a Python file or a notebook. Later, `linecache` has a notebook's."""
    if not str(path).endswith(SUFFIX):
        return Path(path).read_bytes()
    text = read_notebook(path).text
    # With no time, the entry is never checked against the file.
    linecache.cache[str(path)] = len(text), None, text.splitlines(keepends=True), str(path)
    return text.encode(errors="replace")
