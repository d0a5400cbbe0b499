"""Load a Python target in a child process, and work on it there."""

import contextlib
import importlib
import os
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar, cast

from lockstep_smt.load.langgraph.known import reading_langgraph
from lockstep_smt.load.python.loading import Loaded, loaded_graph
from lockstep_smt.load.repository.environments import environment_for, is_a_tools_own, use
from lockstep_smt.load.repository.projects import is_called_by_users, project_prefixes
from lockstep_smt.load.secrets.held_output import held_output
from lockstep_smt.load.secrets.redaction import redacted_each, redacting_errors
from lockstep_smt.load.targets import Target
from lockstep_smt.operations.plain_data import dumps
from lockstep_smt.smt.solver import prepare_for_children
from lockstep_smt.support.collector import collector_paused
from lockstep_smt.support.errors import InputError, OutOfTime, SlowToLoad, Undecided
from lockstep_smt.support.limits import time_limit
from lockstep_smt.support.overlay import Overlay
from lockstep_smt.support.processes import ChildFailed, isolated

T = TypeVar("T")

# The child has limits of its own, a little later than its parent's, so that it ends even if the parent is killed.
_GRACE_SECONDS = 1
_SLOWEST_IMPORT = 5


def _import_langgraph() -> None:
    """Some versions warn on import."""
    with warnings.catch_warnings(record=True), reading_langgraph(), collector_paused():
        importlib.import_module("lockstep_smt.load.python.graph_objects")


def prepare_for_several(first: Target) -> None:
    """Import once, before the forks, what each child would otherwise import for itself."""
    if not (is_a_tools_own() and environment_for(first.folder)):
        _import_langgraph()
        for name in ("effects.langgraph.graphs", "superstep.semantics", "replay.langgraph_runtime", "algebra.custom"):
            importlib.import_module(f"lockstep_smt.{name}")
        prepare_for_children()


def _protecting(folder: Path) -> Callable[[str], bool]:
    """The project's files stay as they are, and so do any others that its own code writes, but for temporary ones."""
    project = project_prefixes(folder)
    temporary = os.path.join(tempfile.gettempdir(), "")

    def covers(path: str) -> bool:
        inside = path.startswith(project) or os.path.realpath(path).startswith(project)
        return inside or (not path.startswith(temporary) and is_called_by_users())

    return covers


def in_child(
    target: Target, stub_missing: bool, timeout: float | None, work: Callable[[Loaded], Iterator[T]]
) -> Iterator[T]:
    """What `work` yields, with inert stand-ins (see `plain_data`) for the user's functions, classes and values.
    Neither that, nor an error, nor what the child prints has the environment's values.

    Raises InputError if the target does not load within its `load_timeout`. `timeout` covers loading and work
    together: it raises SlowToLoad during the first and OutOfTime during the second.
    """
    started = time.monotonic()
    load_timeout = target.config.load_timeout
    # Before the fork, several targets pay for LangGraph once. But only in the child can a short limit stop the import.
    own = environment_for(target.folder)
    own = own if own and own.is_usable else None
    if (timeout is None or timeout > _SLOWEST_IMPORT) and not (own and is_a_tools_own()):
        _import_langgraph()
    left = timeout and timeout - (time.monotonic() - started)
    too_slow = SlowToLoad(f"the time limit of {timeout or 0:g} s ran out while it was loading")
    if left is not None and left <= 0:
        raise too_slow

    def produce() -> Iterator[T | None]:
        with (
            time_limit(left and left + _GRACE_SECONDS),
            redacting_errors(),
            held_output(),
            contextlib.ExitStack() as stack,
        ):
            try:
                if own:
                    use(own)
                _import_langgraph()
                stack.enter_context(Overlay(scratch, _protecting(target.folder)).installed())
                with time_limit(load_timeout + _GRACE_SECONDS):
                    loaded = stack.enter_context(loaded_graph(target, stub_missing))
                yield None
                yield from redacted_each(work(loaded))
            except Exception as error:
                # A traceback does not survive pickling.
                error.add_note("In the child process:\n" + "".join(traceback.format_exception(error)))
                raise

    with (
        tempfile.TemporaryDirectory(prefix="lockstep-smt-", ignore_cleanup_errors=True) as scratch,
        contextlib.closing(items := isolated(produce, left, dump=dumps)),  # type: ignore[type-var]
    ):
        try:
            with time_limit(load_timeout):
                next(items)
        except OutOfTime:
            if left is not None and left < load_timeout:
                raise too_slow from None
            raise target.too_slow_to_load() from None
        except ChildFailed as failure:
            raise InputError(f"cannot load {target}: {failure}") from None
        try:
            yield from cast(Iterator[T], items)
        except ChildFailed as failure:
            raise Undecided(f"the analysis stopped: {failure}") from None
