"""A run's result as named texts, which are equal where the values are."""

import fnmatch
import hashlib
import re
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence
from typing import Any

from lockstep_smt.replay.schedules.outcomes import Instance, Outcome

RAISES, STEPS = "what it raises", "the steps taken"


def key_part(key: object) -> str:
    return f"`{key}`"


def text_of(value: Any) -> str:
    """Of a value that `plain` gave."""
    if isinstance(value, Instance):
        fields = value.contents if isinstance(value.contents, dict) else None
        if fields is None:
            return f"{value.name}({text_of(value.contents)})"
        # Most of a message's fields are empty.
        shown = {k: v for k, v in fields.items() if not value.name.endswith("Message") or (v and k != "type")}
        return f"{value.name}({', '.join(f'{key}={text_of(item)}' for key, item in shown.items())})"
    if isinstance(value, dict):
        entries = [f"{text_of(key)}: {text_of(item)}" for key, item in value.items()]
        return f"{{{', '.join(entries if isinstance(value, OrderedDict) else sorted(entries))}}}"
    if isinstance(value, frozenset):
        return f"{{{', '.join(sorted(map(text_of, value)))}}}" if value else "set()"
    if isinstance(value, list | tuple | deque):
        items = ", ".join(map(text_of, value))
        return f"({items})" if isinstance(value, tuple) else f"[{items}]"
    return repr(value) if isinstance(value, str | bytes) else re.sub(r" at 0x[0-9a-f]+", "", repr(value))


def _content(data: bytes | None) -> str:
    if data is None:
        return "removed"
    return (
        f"{len(data):,} bytes, {hashlib.sha256(data).hexdigest()[:8]}"
        if b"\0" in data
        else repr(data.decode(errors="backslashreplace"))
    )


def parts_of(outcome: Outcome, ignore: Sequence[str]) -> dict[str, str]:
    def is_kept(name: object) -> bool:
        return not any(fnmatch.fnmatchcase(str(name), pattern) for pattern in ignore)

    value = outcome.value.contents if isinstance(outcome.value, Instance) else outcome.value
    parts = {RAISES: outcome.error} if outcome.error else {}
    if isinstance(value, Mapping):
        parts |= {key_part(key): text_of(item) for key, item in value.items() if is_kept(key)}
    elif not outcome.error:
        parts["the result"] = text_of(outcome.value)
    items = {"/".join((*namespace, key)): item for (namespace, key), item in outcome.store.items()}
    parts |= {f"Store item {name}": text_of(item) for name, item in sorted(items.items()) if is_kept(name)}
    parts |= {f"file {name}": _content(data) for name, data in outcome.files.items() if is_kept(name)}
    steps = ("/".join((*step.within, "+".join(step.nodes))) for step in outcome.steps)
    return parts | {STEPS: ", ".join(step for step in steps if not step.endswith("__start__"))}
