"""What a run leaves, as plain values that can be compared with another run's."""

import dataclasses
import enum
from collections import OrderedDict, deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage
from langgraph.types import Interrupt
from pydantic import BaseModel

_PAGE = 1000


class Step(NamedTuple):
    """`within` names the nodes whose subgraph took the step, outermost first."""

    within: tuple[str, ...]
    number: int
    nodes: tuple[str, ...]


@dataclass(frozen=True)
class Instance:
    """An object, by its class's name: each run defines the user's classes anew, so `==` would tell all apart."""

    name: str
    contents: Any = field(hash=False)


@dataclass(frozen=True)
class Outcome:
    """`error` names the class of what was raised. `collided` says that the writes of some step could not be merged."""

    value: Any
    error: str | None
    steps: tuple[Step, ...]
    store: Mapping[tuple[tuple[str, ...], str], Any]
    files: Mapping[str, bytes | None]
    collided: bool = False
    message: str = field(default="", compare=False)


def plain(value: Any, folder: Path, above: tuple[int, ...] = ()) -> Any:
    """A copy without message ids or the name of the run's working `folder`."""
    if id(value) in above:
        return Instance("cycle", above.index(id(value)))

    def inner(part: Any) -> Any:
        return plain(part, folder, (*above, id(value)))

    if isinstance(value, str):
        return str.replace(value, str(folder), ".")
    if isinstance(value, PurePath):
        return Instance("Path", inner(str(value)))
    if isinstance(value, OrderedDict):
        return OrderedDict((inner(key), inner(item)) for key, item in value.items())
    if isinstance(value, Mapping):
        return {inner(key): inner(item) for key, item in value.items()}
    for kind in (list, tuple, deque):
        if isinstance(value, kind):
            return kind(map(inner, value))
    if isinstance(value, set | frozenset):
        return frozenset(map(inner, value))
    return _plain_object(value, inner)


def _plain_object(value: Any, inner: Callable[[Any], Any]) -> Any:
    kind = type(value)
    if isinstance(value, int | float | bytes | None):
        return value if value == value else Instance("float", "nan")
    if isinstance(value, enum.Enum):
        contents: Any = value.name
    elif isinstance(value, Interrupt):
        contents = value.value
    elif isinstance(value, BaseException):
        contents = value.args
    elif isinstance(value, BaseModel):
        contents = {name: item for name, item in value if name != "id" or not isinstance(value, BaseMessage)}
    elif hasattr(value, "__qualname__"):
        contents = value.__qualname__
    elif dataclasses.is_dataclass(value):
        contents = {part.name: getattr(value, part.name, None) for part in dataclasses.fields(value) if part.compare}
    elif _defines_equality(kind) and not hasattr(value, "__dict__") and not _slots(kind):
        return value
    else:
        contents = {name: getattr(value, name, None) for name in (*getattr(value, "__dict__", ()), *_slots(kind))}
    return Instance(kind.__qualname__, inner(contents))


def _defines_equality(kind: type) -> bool:
    return any("__eq__" in vars(base) for base in kind.__mro__[:-1])


def _slots(kind: type) -> list[str]:
    declared = [vars(base).get("__slots__", ()) for base in kind.__mro__]
    names = [name for slots in declared for name in ([slots] if isinstance(slots, str) else slots)]
    return [name for name in names if not name.startswith("__")]


def store_contents(store: Any) -> dict[tuple[tuple[str, ...], str], Any]:
    items: list[Any] = []
    while store is not None and (page := store.search((), limit=_PAGE, offset=len(items))):
        items += page
    return {(item.namespace, item.key): item.value for item in items}


def folder_contents(folder: Path) -> dict[str, bytes]:
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes().replace(bytes(folder), b".") for path in files}
