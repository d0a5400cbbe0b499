"""One run of a program under one schedule. It patches the whole process meanwhile, so runs must not overlap."""

import asyncio
import contextlib
import copy
import gc
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from langgraph.graph import StateGraph
from langsmith import tracing_context

from lockstep_smt.replay.schedules.event_loop import loop_patches
from lockstep_smt.replay.schedules.observer import Observer
from lockstep_smt.replay.schedules.outcomes import Outcome, folder_contents, plain, store_contents
from lockstep_smt.replay.schedules.programs import Program
from lockstep_smt.replay.schedules.scheduler import Abandoned, Scheduler
from lockstep_smt.replay.schedules.steps import Steps
from lockstep_smt.replay.schedules.strategies import Schedule
from lockstep_smt.replay.schedules.threads import Patch, thread_patches
from lockstep_smt.support.errors import Undecided

DEADLOCK = "deadlock"
_ASYNC_ONLY = (
    "No synchronous function provided",
    "does not support sync invocation",
    "coroutine function synchronously",
)
_ABSENT = object()


def run(
    program: Program,
    given: Any,
    schedule: Schedule,
    *,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
    observer: Observer | None = None,
    timeout: float = 60,
) -> Outcome:
    """Load the program and invoke its graph on copies of the arguments, in an empty working folder.

    Raises what loading raises, and Undecided after `timeout` real seconds.
    """
    while True:
        arguments = copy.deepcopy((given, {"configurable": {"thread_id": "1"}, **(config or {})}, context))
        outcome = _Run(program, schedule, observer or Observer()).outcome(arguments, timeout)
        if program.needs_async or not any(words in outcome.message for words in _ASYNC_ONLY):
            return outcome
        program.needs_async = True


class _Run:
    def __init__(self, program: Program, schedule: Schedule, observer: Observer) -> None:
        chooser = schedule.begin()
        self._program, self._observer = program, observer
        self._scheduler = Scheduler(chooser, program.is_users, observer)
        self._steps = Steps(chooser, observer)
        self._result: Outcome | BaseException | None = None

    def outcome(self, arguments: tuple[Any, Any, Any], timeout: float) -> Outcome:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.chdir(folder),
            self._program.fresh_module() as module,
            _without_collection(),
        ):
            thread = threading.Thread(target=self._main, args=(module, arguments, Path.cwd()), daemon=True)
            with _patched([*thread_patches(), *loop_patches(), *self._steps.patches()]):
                thread.start()
                ended = self._scheduler.all_ended(timeout)
        if isinstance(self._result, BaseException):
            raise self._result
        if self._result is None or not ended:
            raise Undecided(f"a run of {self._program.path.name} did not end within {timeout:g} s")
        return self._result

    def _main(self, module: ModuleType, arguments: tuple[Any, Any, Any], folder: Path) -> None:
        scheduler = self._scheduler
        with scheduler.seated(scheduler.add(scheduler.new_strand())), tracing_context(enabled=False):
            try:
                self._program.execute(module)
                graph = getattr(module, self._program.name)
                graph = graph.compile() if isinstance(graph, StateGraph) else graph
                self._observer.loaded(module, graph)
                self._result = self._invoke(graph, arguments, folder)
            except BaseException as error:
                self._result = None if isinstance(error, Abandoned) else error
            scheduler.abandoned = True

    def _invoke(self, graph: Any, arguments: tuple[Any, Any, Any], folder: Path) -> Outcome:
        given, config, context = arguments
        value, error, message = None, None, ""
        sys.settrace(self._scheduler.trace)
        try:
            if self._program.needs_async:
                value = asyncio.run(graph.ainvoke(given, config, context=context))
            else:
                value = graph.invoke(given, config, context=context)
        except (Exception, SystemExit, asyncio.CancelledError) as raised:
            error, message = type(raised).__qualname__, str(raised)
        finally:
            sys.settrace(None)
        if self._scheduler.deadlocked:
            value, error, message = None, DEADLOCK, "every thread and task is waiting for another"
        steps, store = tuple(sorted(self._steps.taken)), plain(store_contents(graph.store), folder)
        return Outcome(
            plain(value, folder), error, steps, store, folder_contents(folder), self._steps.collided, message
        )


@contextlib.contextmanager
def _patched(patches: Iterable[Patch]) -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        for owner, name, replacement in patches:
            original = vars(owner).get(name, _ABSENT)
            setattr(owner, name, replacement)
            if original is _ABSENT:
                undo.callback(delattr, owner, name)
            else:
                undo.callback(setattr, owner, name, original)
        yield


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Finalisers run the user's lines and wake pools' workers, at moments that no schedule names."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
