"""Hooks in LangGraph's private step loop: the merge order, the tasks of each step, and whose code is running."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from langgraph.errors import InvalidUpdateError
from langgraph.pregel import _loop, _runner

from lockstep_smt.replay.schedules.observer import TASKS, Observer
from lockstep_smt.replay.schedules.outcomes import Step
from lockstep_smt.replay.schedules.strategies import Chooser
from lockstep_smt.replay.schedules.threads import Patch, around


class Steps:
    def __init__(self, chooser: Chooser, observer: Observer) -> None:
        self.taken: list[Step] = []
        self.collided = False
        self._chooser, self._observer = chooser, observer

    def patches(self) -> list[Patch]:
        return [
            around(_loop, "apply_writes", self._merge),
            around(_runner, "run_with_retry", self._run),
            around(_runner, "arun_with_retry", self._run_async),
        ]

    def _merge(self, real: Callable[..., Any], checkpoint: Any, channels: Any, given: Iterable[Any], *rest: Any) -> Any:
        tasks = list(given)
        # The input is merged by the same function, as writes of no node.
        if not tasks or not all(hasattr(task, "config") for task in tasks):
            return real(checkpoint, channels, tasks, *rest)
        tasks.sort(key=_own_place)
        names = [task.name for task in tasks]
        number = tasks[0].config["metadata"]["langgraph_step"]
        self.taken.append(Step(tuple(task.name for task in TASKS.get()), number, tuple(sorted(names))))
        ordered = [tasks[place] for place in self._chooser.merge_order(names)]
        self._observer.merging(ordered)
        # LangGraph sorts by path.
        ranked = [
            SimpleNamespace(path=(f"{rank:09}",), name=task.name, writes=task.writes, triggers=task.triggers)
            for rank, task in enumerate(ordered)
        ]
        try:
            return real(checkpoint, channels, ranked, *rest)
        except InvalidUpdateError:
            self.collided = True
            raise

    @contextmanager
    def _inside(self, task: Any) -> Iterator[None]:
        outer = TASKS.get()
        TASKS.set((*outer, task))
        self._observer.task_started(task)
        try:
            yield
        finally:
            self._observer.task_ended(task)
            TASKS.set(outer)

    def _run(self, real: Callable[..., Any], task: Any, *args: Any, **kwargs: Any) -> Any:
        with self._inside(task):
            return real(task, *args, **kwargs)

    async def _run_async(self, real: Callable[..., Any], task: Any, *args: Any, **kwargs: Any) -> Any:
        with self._inside(task):
            return await real(task, *args, **kwargs)


def _own_place(task: Any) -> list[str]:
    return [f"{part:09}" if isinstance(part, int) else str(part) for part in task.path]
