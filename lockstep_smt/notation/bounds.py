"""The numeric bounds that `Annotated` and pydantic's fields state."""

from collections.abc import Iterable, Iterator
from typing import Any

_KINDS = ("ge", "gt", "le", "lt")


def _is_bound(mark: Any) -> bool:
    return type(mark).__module__ == "annotated_types" and type(mark).__name__ in ("Ge", "Gt", "Le", "Lt", "Interval")


def bounds_in(marks: Iterable[Any]) -> Iterator[tuple[str, int | float]]:
    """Each is the name of a comparison in `operator`, and its limit."""
    for mark in marks:
        if type(mark).__module__ == "pydantic.fields":
            yield from bounds_in(getattr(mark, "metadata", ()))
        elif _is_bound(mark):
            yield from ((kind, getattr(mark, kind)) for kind in _KINDS if type(getattr(mark, kind, 0j)) in (int, float))


def are_only_bounds(marks: Iterable[Any]) -> bool:
    return all(
        _is_bound(mark) and all(type(getattr(mark, kind, None)) in (int, float, type(None)) for kind in _KINDS)
        for mark in marks
    )
