"""Say what a node or router does, where that cannot be inferred. Graphs import this, so it has no dependencies."""

from collections.abc import Callable, Iterable
from typing import Literal, TypeVar

F = TypeVar("F")


def declare(
    *,
    reads: Iterable[str] | None = None,
    writes: Iterable[str] | None = None,
    goto: Iterable[str] | None = None,
    fan_out: Literal["one", "several", "send"] = "one",
) -> Callable[[F], F]:
    """A decorator that marks the function and returns it unchanged. What is left out is still inferred.

    `reads` and `writes` name channels, and `goto` the nodes that it may lead to: "one" of them at a time, "several",
    or any number of tasks by "send". A proof takes a declaration on trust.
    """
    if fan_out not in ("one", "several", "send"):
        raise ValueError(f"fan_out must be 'one', 'several' or 'send', not {fan_out!r}")
    parts = {"reads": reads, "writes": writes, "goto": goto}
    declared = {part: _names(part, names) for part, names in parts.items()}

    def mark(function: F) -> F:
        # A method or staticmethod object keeps its attributes on the function inside it.
        setattr(getattr(function, "__func__", function), "__lockstep_smt__", {**declared, "fan_out": fan_out})  # noqa: B010
        return function

    return mark


def _names(part: str, given: Iterable[str] | None) -> tuple[str, ...] | None:
    names = None if given is None else tuple(given)
    if isinstance(given, str) or not all(isinstance(name, str) for name in names or ()):
        raise TypeError(f"{part} must be a list of names, not {given!r}")
    return names
