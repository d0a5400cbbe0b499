"""Styled lines. Their layout never depends on the terminal, and colour only repeats what the words say."""

import io
import textwrap
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from lockstep_smt.report.text import cut, escape

WIDTH = 116
MAX_PARAGRAPH = 6 * WIDTH

BAD, DOUBTFUL, GOOD, FRAME, QUIET = "bold red", "bold yellow", "bold green", "bold blue", "dim"


def labelled(label: str, body: str, style: str = "bold", body_style: str = "") -> list[Text]:
    """`label: body`, wrapped under itself."""
    head = f"{label}:".ljust(5) + " "
    wrapped = textwrap.wrap(cut(escape(body), MAX_PARAGRAPH), WIDTH - len(head), break_on_hyphens=False) or [""]
    return [
        Text.assemble(" " * len(head) if index else (head, style), (line, body_style))
        for index, line in enumerate(wrapped)
    ]


def indented(body: str, style: str = "") -> Text:
    """A further line under a short label."""
    return Text.assemble(" " * 6, (body, style))


def paragraphs(blocks: Iterable[list[Text]]) -> list[Text]:
    """The blocks that have anything in them, with a blank line between."""
    return [line for block in blocks if block for line in (Text(), *block)][1:]


def to_string(lines: Iterable[Text], *, colour: bool = False) -> str:
    if not colour:
        return "".join(line.plain.rstrip() + "\n" for line in lines)
    page = io.StringIO()
    console = Console(file=page, force_terminal=True, color_system="standard", no_color=False, legacy_windows=False)
    for line in lines:
        console.print(line[: len(line.plain.rstrip())], soft_wrap=True)
    return page.getvalue()
