"""Load the graph that a target names. This runs the user's imports, in the current process."""

import contextlib
import platform
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from lockstep_smt.load.frameworks import LANGGRAPH, Program, extra_for, framework_of
from lockstep_smt.load.langgraph.wiring import Declaration, Wiring
from lockstep_smt.load.python.objects import forget, load_module
from lockstep_smt.load.python.projects import is_users, module_files, newer_python_needed
from lockstep_smt.load.python.surroundings import as_a_script, network_off
from lockstep_smt.load.stubs.missing_imports import MissingImports
from lockstep_smt.load.stubs.missing_keys import Placeholders
from lockstep_smt.load.targets import Target
from lockstep_smt.model.results import Release
from lockstep_smt.support.errors import InputError, Undecided

T = TypeVar("T")

_MAX_PLACEHOLDER_ROUNDS = 20
# The project's modules that hold stubs. The graph's analysis needs them, but a later load must not reuse them.
_stubbed_modules: set[str] = set()


@dataclass(frozen=True)
class Loaded:
    """`stubbed` has the missing modules and names, then `$NAME` for each variable that got a placeholder."""

    wiring: Wiring | Program
    stubbed: tuple[str, ...] = ()
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    sanitizers: tuple[str, ...] = ()
    # The file and line at which a graph would have started to run.
    stopped_at: str | None = None
    # The project's own rows for the table of libraries.
    libraries: Mapping[str, str] = field(default_factory=dict)

    @property
    def framework(self) -> Release:
        return (self.wiring.framework if isinstance(self.wiring, Program) else LANGGRAPH).release


@contextlib.contextmanager
def loaded_graph(target: Target, stub_missing: bool = False) -> Iterator[Loaded]:
    """Stubs are still given and the network is still off in the block, for imports inside functions.

    Raises InputError if it does not load, and Undecided if its schema or wiring comes from a stub.
    """
    # Imported here so that telling a target's kind does not pay for LangGraph.
    from lockstep_smt.load.langgraph.adapter import recording_sites
    from lockstep_smt.load.python.graph_objects import graph_in, wiring_for

    target = target.only_graph()
    source, attributes = target.source, target.attributes
    if channel := target.channel:
        raise InputError(f"{target} names a reducer, not a graph; leave out #{channel}")
    config = target.config
    here = Path.cwd()

    def load() -> Loaded:
        with as_a_script(source), recording_sites():
            graph, name, start = graph_in(load_module(source, here), source, attributes)
            wiring = wiring_for(graph, name) if framework_of(graph) is None else Program(graph, name)
            stopped_at = start.place if start else None
            return Loaded(wiring, (), config.declarations, tuple(config.sanitizers), stopped_at, config.libraries)

    with contextlib.ExitStack() as stack:
        try:
            if stub_missing:
                loaded, stubbed = stack.enter_context(with_stubs(load))
            else:
                _forget_stubbed()
                loaded, stubbed = load(), ()
        except InputError as error:
            raise InputError(f"{error}{_advice(error.__cause__, target, stub_missing)}") from error.__cause__
        yield replace(loaded, stubbed=stubbed)


@contextlib.contextmanager
def with_stubs(load: Callable[[], T]) -> Iterator[tuple[T, tuple[str, ...]]]:
    """The result of anything that imports a project's code, and what had to be stubbed for it."""
    from lockstep_smt.load.stubs.langgraph_support import lenient_langgraph

    _forget_stubbed()
    known = set(sys.modules)
    placeholders = Placeholders()
    imports = MissingImports(placeholders)

    def attempt(rounds: int) -> T:
        try:
            with lenient_langgraph():
                return load()
        except InputError as error:
            if not rounds or error.__cause__ is None or not placeholders.supply_for(error.__cause__):
                raise
        # A module that did load may have kept the `None` that it read.
        forget(_own_modules() - known)
        return attempt(rounds - 1)

    with network_off(), placeholders.installed(), imports.installed():
        try:
            result = attempt(_MAX_PLACEHOLDER_ROUNDS)
            if reason := imports.wiring_decided_by_stub():
                raise Undecided(f"{reason}; install its package")
            yield result, (*sorted(imports.stubbed), *sorted(f"${name}" for name in placeholders.supplied))
        finally:
            _stubbed_modules.update(_own_modules() - known)


def _own_modules() -> set[str]:
    """With the packages above them, which may have no file of their own."""
    files = module_files()
    tops = {name.partition(".")[0] for name, file in files.items() if isinstance(file, str) and is_users(file)}
    return {name for name in files if name.partition(".")[0] in tops}


def _forget_stubbed() -> None:
    forget(_stubbed_modules)
    _stubbed_modules.clear()


def _advice(cause: BaseException | None, target: Target, stub_missing: bool) -> str:
    if cause is None:
        return ""
    python = f"this is Python {platform.python_version()}"
    if needed := newer_python_needed(target.folder):
        return f"\nThe project needs Python {needed}, and {python}."
    if isinstance(cause, SyntaxError):
        return f"\nIf that is newer syntax, run lockstep-smt on a newer Python: {python}."
    if stub_missing:
        run_time = 'Code that uses the network belongs under `if __name__ == "__main__":`.'
        return "" if isinstance(cause, ImportError) else f"\nIf a stub is the cause, install its package. {run_time}"
    if isinstance(cause, ImportError):
        missing = cause.name or ""
        top = sys.modules.get(missing.partition(".")[0])
        own = is_users(getattr(top, "__file__", None)) or f"{target.source}.".startswith(f"{missing}.")
        if own or missing.partition(".")[0] in sys.stdlib_module_names:
            return ""
        if extra := extra_for(missing):
            return f"\nThe framework itself must be installed; this package's extra `{extra}` does that."
        return "\nInstall the project's dependencies, or pass --stub-missing to stand in for them."
    if re.search(r"(?i:api.?key|token|credential|environment|field required)|\b[A-Z]+_[A-Z_]+\b", str(cause)):
        return "\nIf a key or setting is missing, set it, or pass --stub-missing to use a placeholder."
    return ""
