"""One run of a program under one schedule. It patches the whole process meanwhile, so runs must not overlap."""

import asyncio
import contextlib
import copy
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, Protocol

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.types import Command
from langsmith import tracing_context

from lockstep_smt.replay.schedules.event_loop import loop_patches
from lockstep_smt.replay.schedules.observer import Observer
from lockstep_smt.replay.schedules.outcomes import Outcome, plain, store_contents
from lockstep_smt.replay.schedules.scheduler import Abandoned, Scheduler
from lockstep_smt.replay.schedules.steps import Steps
from lockstep_smt.replay.schedules.strategies import Schedule
from lockstep_smt.replay.schedules.threads import Patch, thread_patches
from lockstep_smt.support.collector import collector_paused
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.monkeypatch import patched

DEADLOCK = "deadlock"
_ASYNC_ONLY = (
    "No synchronous function provided",
    "does not support sync invocation",
    "coroutine function synchronously",
)


class Fresh(NamedTuple):
    """A program that has not run. `load` gives its module, if it has one, and its graph. `folder` is the run's own."""

    load: Callable[[], tuple[ModuleType | None, Any]]
    folder: Path
    files: Callable[[], Mapping[str, bytes | None]]


class Program(Protocol):
    name: str
    needs_async: bool

    @property
    def is_users(self) -> Callable[[str], bool]:
        """Whether a strand may be switched out in this file."""

    def fresh(self) -> contextlib.AbstractContextManager[Fresh]: ...


class _Call(NamedTuple):
    given: Any
    config: Any
    context: Any
    resume: Sequence[Any]


def run(
    program: Program,
    given: Any,
    schedule: Schedule,
    *,
    config: Mapping[str, Any] | None = None,
    context: Any = None,
    resume: Sequence[Any] = (),
    observer: Observer | None = None,
    patches: Sequence[Patch] = (),
    timeout: float = 60,
) -> Outcome:
    """Load the program and invoke its graph. `resume` answers its interrupts in turn.

    Raises what loading raises, and Undecided after `timeout` real seconds.
    """
    config = {**(config or {}), "configurable": {"thread_id": "1", **(config or {}).get("configurable", {})}}
    while True:
        call = _Call(_copied(given), config, _copied(context), resume)
        outcome = _Run(program, schedule, observer or Observer()).outcome(call, patches, timeout)
        if program.needs_async or not any(words in outcome.message for words in _ASYNC_ONLY):
            return outcome
        program.needs_async = True


def _copied(value: Any) -> Any:
    """What holds a client or a lock cannot be copied."""
    with contextlib.suppress(TypeError):
        return copy.deepcopy(value)
    return value


def _with_no_threads(graph: Any, resumes: bool) -> Any:
    """A checkpointer that outlives the process would carry one run's state into the next, and fill a real database."""
    graph = graph.compile() if isinstance(graph, StateGraph) else graph
    saver = graph.checkpointer
    if type(saver) is InMemorySaver or not (resumes or isinstance(saver, BaseCheckpointSaver)):
        return graph
    return graph.copy({"checkpointer": InMemorySaver(serde=getattr(saver, "serde", None))})


def _with_a_context(graph: Any, call: _Call) -> _Call:
    """With none given, a context whose fields all have defaults gets them."""
    with contextlib.suppress(TypeError, ValueError):
        return call._replace(context=graph.context_schema()) if call.context is None else call
    return call


def _calls(call: _Call, result: Callable[[], Any]) -> Iterator[Any]:
    """The input, then a resume for each pause. Questions that wait together are answered in the order of their text."""
    yield call.given
    answers = list(call.resume)
    while answers and isinstance(value := result(), dict) and (waiting := value.get("__interrupt__")):
        questions = sorted(waiting, key=lambda each: repr(each.value))[: len(answers)]
        yield Command(resume={question.id: answers.pop(0) for question in questions})


class _Run:
    def __init__(self, program: Program, schedule: Schedule, observer: Observer) -> None:
        chooser = schedule.begin()
        self._program, self._observer = program, observer
        self._scheduler = Scheduler(chooser, program.is_users, observer)
        self._steps = Steps(chooser, observer)
        self._value: Any = None
        self._result: Outcome | BaseException | None = None

    def outcome(self, call: _Call, patches: Sequence[Patch], timeout: float) -> Outcome:
        # Finalisers run the user's lines and wake pools' workers, at moments that no schedule names.
        with self._program.fresh() as fresh, collector_paused(), contextlib.ExitStack() as undo:
            thread = threading.Thread(target=self._main, args=(fresh, call), daemon=True)
            for patch in (*thread_patches(), *loop_patches(), *self._steps.patches(), *patches):
                undo.enter_context(patched(*patch))
            thread.start()
            ended = self._scheduler.all_ended(timeout)
        if isinstance(self._result, BaseException):
            raise self._result
        if self._result is None or not ended:
            raise Undecided(f"a run of {self._program.name} did not end within {timeout:g} s")
        return self._result

    def _main(self, fresh: Fresh, call: _Call) -> None:
        scheduler = self._scheduler
        with scheduler.seated(scheduler.add(scheduler.new_strand())), tracing_context(enabled=False):
            try:
                module, graph = fresh.load()
                graph = _with_no_threads(graph, bool(call.resume))
                self._observer.loaded(module, graph)
                self._result = self._invoke(graph, _with_a_context(graph, call), fresh)
            except BaseException as error:
                self._result = None if isinstance(error, Abandoned) else error
            scheduler.abandoned = True

    async def _invoke_async(self, graph: Any, call: _Call) -> None:
        for given in _calls(call, lambda: self._value):
            self._value = await graph.ainvoke(given, call.config, context=call.context)

    def _invoke(self, graph: Any, call: _Call, fresh: Fresh) -> Outcome:
        error, message = None, ""
        sys.settrace(self._scheduler.trace)
        try:
            if self._program.needs_async:
                asyncio.run(self._invoke_async(graph, call))
            else:
                for given in _calls(call, lambda: self._value):
                    self._value = graph.invoke(given, call.config, context=call.context)
        except (Exception, SystemExit, asyncio.CancelledError) as raised:
            error, message = type(raised).__qualname__, str(raised)
        finally:
            sys.settrace(None)
        if self._scheduler.deadlocked:
            error, message = DEADLOCK, "every thread and task is waiting for another"
        value, store = (
            plain(each, fresh.folder) for each in (None if error else self._value, store_contents(graph.store))
        )
        return Outcome(
            value, error, tuple(sorted(self._steps.taken)), store, fresh.files(), self._steps.collided, message
        )
