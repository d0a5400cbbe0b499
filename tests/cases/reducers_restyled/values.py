"""Reducers over single values."""

import enum
from typing import Callable, Literal, Optional


class Priority(enum.IntEnum):
    LOW = 1
    NORMAL = 2
    URGENT = 3


class Phase(enum.Enum):
    PLAN = "plan"
    ACT = "act"
    DONE = "done"


Health = Literal["up", "degraded", "down"]


def escalate(x: Priority, y: Priority) -> Priority:
    return x if x.value >= y.value else y


def furthest_phase(x: Phase, y: Phase) -> Phase:
    return max(x, y, key=list(Phase).index)


def overall_health(x: Health, y: Health) -> Health:
    match (x, y):
        case ("down", _) | (_, "down"):
            return "down"
        case ("up", "up"):
            return "up"
    return "degraded"


def earliest(x: Optional[int], y: Optional[int]) -> Optional[int]:
    return min(known) if (known := [t for t in (x, y) if t is not None]) else None


def join_lines(x: str, y: str) -> str:
    return "\n".join(part for part in (x, y) if part)


def spent(x: float, y: float) -> float:
    return sum([x, y])


def capped_total(x: int, y: int, *, cap: int = 100) -> int:
    return min(x + y, cap)


def _typed(function: Callable, kind: object) -> Callable:
    function.__annotations__ = {"x": kind, "y": kind}
    return function


newest = _typed(lambda x, y: y or x, Optional[str])
