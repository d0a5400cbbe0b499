"""Small helpers for the text of findings."""

from collections.abc import Sequence

_MOST_LISTED = 4


def quoted(name: str) -> str:
    return f"`{name}`"


def listed(names: Sequence[str]) -> str:
    """Names joined as prose, cut short if there are many."""
    shown = [quoted(name) for name in names[:_MOST_LISTED]]
    if len(names) > _MOST_LISTED:
        shown[-1] = f"{len(names) - _MOST_LISTED + 1} others"
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def ignores_key_order(reader: str, channel: str) -> str:
    """The assumption under which writes to different keys of one dict or set commute."""
    return f"{quoted(reader)} does not depend on the order of the keys of {quoted(channel)}, which may vary; sort them"
