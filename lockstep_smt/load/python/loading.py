"""Load the graph that a target names. This runs the user's imports, in the current process."""

import contextlib
import os
import platform
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

from lockstep_smt.load.discovery.scopes import MAIN
from lockstep_smt.load.frameworks import LANGGRAPH, Program, extra_for, framework_of
from lockstep_smt.load.langgraph.wiring import Declaration, Wiring
from lockstep_smt.load.python.modules import load_module
from lockstep_smt.load.python.surroundings import as_a_script, network_off, with_variables
from lockstep_smt.load.repository.environments import environment_for, is_a_tools_own
from lockstep_smt.load.repository.manifest import manifest_above
from lockstep_smt.load.repository.notebooks import SUFFIX
from lockstep_smt.load.repository.projects import MANIFEST, is_users, newer_python_needed
from lockstep_smt.load.secrets.env_sources import RECORD
from lockstep_smt.load.targets import Target
from lockstep_smt.model.results import Release
from lockstep_smt.support.errors import InputError, Unloadable

T = TypeVar("T")


@dataclass(frozen=True)
class Loaded:
    """`stubbed` has the missing modules and names, `$NAME` for each placeholder, and the skipped statements."""

    wiring: Wiring | Program
    stubbed: tuple[str, ...] = ()
    declarations: Mapping[str, Declaration] = field(default_factory=dict)
    sanitizers: tuple[str, ...] = ()
    # The file and line at which a graph would have started to run.
    stopped_at: str | None = None
    # The project's own rows for the table of libraries.
    libraries: Mapping[str, str] = field(default_factory=dict)
    # The arguments and variables that the graph was built with, in words.
    built_with: tuple[str, ...] = ()
    # The framework's own object.
    graph: Any = field(default=None, repr=False)

    @property
    def framework(self) -> Release:
        return (self.wiring.framework if isinstance(self.wiring, Program) else LANGGRAPH).release


@contextlib.contextmanager
def loaded_graph(target: Target, stub_missing: bool = False) -> Iterator[Loaded]:
    """Stubs are still given and the network is still off in the block, for imports inside functions.

    Raises InputError if it does not load, and Undecided if its schema or wiring comes from a stub.
    """
    # Imported here so that telling a target's kind does not pay for LangGraph.
    from lockstep_smt.load.python.graph_objects import NoGraph

    target = target.only_graph()
    if channel := target.channel:
        raise InputError(f"{target} names a reducer, not a graph; leave out #{channel}")
    with contextlib.ExitStack() as stack:
        try:
            try:
                loaded = stack.enter_context(_loaded(target, stub_missing))
            except NoGraph:
                if (found := target.only_factory()) is None:
                    raise
                loaded = stack.enter_context(_loaded(found, stub_missing))
        except InputError as error:
            raise InputError(f"{error}{_advice(error.__cause__, target, stub_missing)}") from error.__cause__
        yield loaded


@contextlib.contextmanager
def _loaded(target: Target, stub_missing: bool) -> Iterator[Loaded]:
    from lockstep_smt.load.langgraph.adapter import recording_sites
    from lockstep_smt.load.python.arguments import Arguments
    from lockstep_smt.load.python.attempts import Attempts
    from lockstep_smt.load.python.graph_objects import graph_in, wiring_for
    from lockstep_smt.load.python.local_graphs import Place

    RECORD.asked.clear()
    source, config, here = target.source, target.config, Path.cwd()
    place, manifest = Place(source, target.attributes), manifest_above(target.folder)
    served = manifest is not None and target.absolute() in (Target.parse(each).absolute() for each in manifest.targets)
    variables = manifest.variables() if manifest else {}
    attempts = Attempts(stub_missing, past_starts=place.is_rebound or source.endswith(SUFFIX))
    attempts.skips.detours.ends.update({place.file: place.end} if place.end else {})
    attempts.skips.detours.scripts.update([place.file] if place.name == MAIN else [])
    arguments = Arguments(target.arguments, served, attempts)

    def load() -> tuple[Any, Wiring | Program, str | None]:
        # What only uses a graph was not written to be called for it, and must not reach any service.
        offline = network_off() if place.is_local else contextlib.nullcontext()
        with as_a_script(source), recording_sites(), place.watched(), offline:
            graph, name, start = graph_in(load_module(source, here), source, target.attributes, arguments, place)
            wiring = wiring_for(graph, name) if framework_of(graph) is None else Program(graph, name)
            return graph, wiring, start.place if start else None

    named = target.relative(Path(config.file).parent)
    with with_variables(variables), attempts.loading(load, named) as (graph, wiring, stopped_at):
        arguments.require_all_used(named)
        if isinstance(wiring, Wiring):
            doubts = [
                (f"loading could not run a statement that changes `{name}`", location)
                for location, name in attempts.skips.doubts.items()
            ]
            # The server keeps threads for every graph that it serves.
            wiring = replace(
                wiring, unrecognised=(*wiring.unrecognised, *doubts), checkpointed=wiring.checkpointed or served
            )
        elif attempts.skips.doubts:
            (location, name), *_ = attempts.skips.doubts.items()
            reason = f"loading could not run {location.file}:{location.line}, which changes `{name}`"
            raise Unloadable(reason, "install or set what that line needs")
        given = [f"`{name}` {how}" for name, how in arguments.described.items()]
        given += [f"${name} from {MANIFEST}" for name in variables]
        asked = sorted(RECORD.asked - variables.keys() - {name[1:] for name in attempts.replaced})
        given += [f"${name} {'as it is set' if name in os.environ else 'unset'}" for name in asked]
        yield Loaded(
            wiring,
            attempts.replaced,
            config.declarations,
            tuple(config.sanitizers),
            stopped_at,
            config.libraries,
            tuple(given),
            graph,
        )


def with_stubs(load: Callable[[], T]) -> contextlib.AbstractContextManager[T]:
    """The result of anything that imports a project's code."""
    from lockstep_smt.load.python.attempts import Attempts

    return Attempts(stub_missing=True).loading(load)


def _advice(cause: BaseException | None, target: Target, stub_missing: bool) -> str:
    if cause is None:
        return ""
    python = f"this is Python {platform.python_version()}"
    if isinstance(cause, ImportError | SyntaxError) and (venv := environment_for(target.folder)) and not venv.is_usable:
        return f"\n{venv.advice}"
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
        if is_a_tools_own() and environment_for(target.folder) is None:
            return (
                "\nThis tool runs in an environment of its own. Create the project's as `.venv`, or run "
                "`uv run --with lockstep-smt lockstep-smt`, or pass --stub-missing to stand in for its dependencies."
            )
        return "\nInstall the project's dependencies, or pass --stub-missing to stand in for them."
    if re.search(r"(?i:api.?key|token|credential|environment|field required)|\b[A-Z]+_[A-Z_]+\b", str(cause)):
        return "\nIf a key or setting is missing, set it, or pass --stub-missing to use a placeholder."
    return ""
