"""The syntax of `file.py:attribute` and `module:attribute`."""

import re


def split_reference(reference: str) -> tuple[str, str, str]:
    """The file or module, the attributes, and what follows `#`. Either of the last two may be empty."""
    found = re.fullmatch(r"(.+?):([^:#/\\]*)(?:#(.*))?", reference, re.DOTALL)
    return (found[1], found[2], found[3] or "") if found else (reference, "", "")
