"""What the objects of a missing package were given at loading. The real ones might have kept it."""

from collections.abc import Iterable
from typing import Any

_PLAIN = (str, bytes, int, float, bool, type(None))


class Holdings:
    """Stubs that met in one call share theirs, as each real object might lead to the other."""

    def __init__(self) -> None:
        self._shared: Holdings | None = None
        self._things: dict[int, Any] = {}

    def _root(self) -> "Holdings":
        root = self
        while root._shared is not None:
            root = root._shared
        return root

    def add(self, things: Iterable[Any]) -> None:
        self._root()._things.update({id(each): each for each in things if type(each) not in _PLAIN})

    def share(self, other: "Holdings") -> None:
        if (mine := self._root()) is not (theirs := other._root()):
            mine._things.update(theirs._things)
            theirs._shared = mine

    @property
    def things(self) -> list[Any]:
        return list(self._root()._things.values())
