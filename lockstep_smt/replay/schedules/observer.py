"""What a run lets others watch."""

from collections.abc import Sequence
from contextvars import ContextVar
from types import FrameType, ModuleType
from typing import Any

# LangGraph's tasks that the running code belongs to, outermost first. Threads and pools' jobs inherit it.
TASKS: ContextVar[tuple[Any, ...]] = ContextVar("TASKS", default=())


class Observer:
    """Every method is called by the one thread that is running."""

    def loaded(self, module: ModuleType | None, graph: Any) -> None:
        """The program's module has run, and the graph is about to."""

    def task_started(self, task: Any) -> None:
        """`task` is now the last of `TASKS`."""

    def task_ended(self, task: Any) -> None:
        """It returned or raised, and its writes are not yet merged."""

    def traced(self, frame: FrameType, event: str) -> None:
        """An event of `sys.settrace` in the user's code, before any switch there."""

    def executing(self, frame: FrameType, strand: int) -> None:
        """A line of the user's is about to run, after any switch before it."""

    def merging(self, tasks: Sequence[Any]) -> None:
        """A step's writes are about to be merged in this order."""

    def pausing(self) -> None:
        """Another thread is about to run."""

    def resumed(self) -> None:
        """This thread runs again."""
