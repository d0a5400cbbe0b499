"""Make users' strings safe and short enough to show. Errors use this too, so it imports rich only when it must."""

import shlex
from collections.abc import Sequence

GAP = "..."
NAME_WIDTH = 40


def escape(text: str) -> str:
    """Spell out whatever would move the cursor, reorder the line or fail to encode."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def width_of(text: str) -> int:
    """Terminal cells, which is not the length for wide and combining characters."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    return _fitting(text, width - len(GAP)) + GAP


def name(text: str, width: int = NAME_WIDTH) -> str:
    """A long name loses its middle, since generated names often differ only at the end."""
    text = escape(text)
    if width_of(text) <= width:
        return text
    tail = _fitting(text[::-1], width // 3)[::-1]
    return cut(text, width - width_of(tail)) + tail


def _fitting(text: str, width: int) -> str:
    text = text[: max(width, 0)]
    while text and width_of(text) > width:
        text = text[:-1]
    return text


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str], limit: int) -> str:
    more = f" and {len(items) - limit:,} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more


def command(*arguments: str) -> str:
    """A command line that can be pasted into a shell."""
    return escape(shlex.join(("lockstep-smt", *arguments)))
