"""Load a project's code again and again, each time with a stand-in for what stopped it the last time."""

import contextlib
import sys
import weakref
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import TypeVar

from lockstep_smt.load.choices.kept_values import ArgumentChoices
from lockstep_smt.load.choices.wiring import WiringChoices
from lockstep_smt.load.python.modules import forget
from lockstep_smt.load.python.surroundings import network_off
from lockstep_smt.load.repository.projects import own_modules
from lockstep_smt.load.stopping.skipping import Skips
from lockstep_smt.load.stopping.starts import TooLate
from lockstep_smt.load.stubs.missing_imports import MissingImports
from lockstep_smt.load.stubs.missing_keys import Placeholders
from lockstep_smt.load.stubs.stand_ins import Uses
from lockstep_smt.support.errors import InputError, Undecided, Unloadable

T = TypeVar("T")

_MOST_ROUNDS = 80
# The project's modules that hold stubs. The graph's analysis needs them, but a later load must not reuse them.
_stubbed_modules: set[str] = set()
_loading: list["Attempts"] = []
# The modules that no import at the top of a file had run.
imported_late: weakref.WeakSet[ModuleType] = weakref.WeakSet()


def import_late(run: Callable[[], None]) -> None:
    """Run an import that lies inside a function, with the placeholders that loading would have given it."""
    before = set(sys.modules)
    try:
        _loading[-1]._past_missing_keys(run) if _loading else run()
    finally:
        imported_late.update(sys.modules[name] for name in sys.modules.keys() - before if _is_plain_module(name))


def _is_plain_module(name: str) -> bool:
    return type(sys.modules[name]) is ModuleType


def _accepting_stubs(is_needed: bool) -> contextlib.AbstractContextManager[None]:
    if not is_needed:
        return contextlib.nullcontext()
    from lockstep_smt.load.stubs.langgraph_support import lenient_langgraph

    return lenient_langgraph()


class Attempts:
    """With `past_starts`, a script goes on after a statement that would have run a graph.

    `arguments` has the stubs that stand for a factory's arguments, each with its argument's name.
    """

    def __init__(self, stub_missing: bool, past_starts: bool = False) -> None:
        self._stub_missing, self._past_starts = stub_missing, past_starts or stub_missing
        self.uses: Uses = {}
        self.arguments: dict[str, str] = {}
        self.skips, self.choices, self._placeholders = Skips(self.uses), WiringChoices(self.uses), Placeholders()
        self.kept = ArgumentChoices(self.arguments, self.uses)
        self._imports = MissingImports(self._placeholders, self.uses)

    @property
    def replaced(self) -> tuple[str, ...]:
        """The missing modules and names, `$NAME` for each placeholder, and the statements that were skipped."""
        variables = sorted(f"${name}" for name in self._placeholders.supplied)
        skipped = (f"what {place} would have computed" for place in self.skips.places)
        return (*sorted(self._imports.stubbed), *variables, *skipped)

    @contextlib.contextmanager
    def loading(self, load: Callable[[], T], target: str = "") -> Iterator[T]:
        """Stubs are still given and the network is still off in the block, for imports inside functions."""
        forget(_stubbed_modules)
        _stubbed_modules.clear()
        known = set(sys.modules)
        with contextlib.ExitStack() as stack:
            if self._stub_missing:
                for part in (network_off(), self._placeholders.installed(), self._imports.installed()):
                    stack.enter_context(part)
            try:
                result = self._repeated(load, known, target)
                _loading.append(self)
                stack.callback(_loading.pop)
                yield result
            finally:
                if self._stub_missing or self.replaced or self.skips.detours.is_used:
                    _stubbed_modules.update(own_modules() - known)

    def _past_missing_keys(self, run: Callable[[], None]) -> None:
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            try:
                with _accepting_stubs(self._stub_missing):
                    return run()
            except Exception as error:
                if not (rounds_left and self._stub_missing and self._placeholders.supply_for(error)):
                    raise

    def _repeated(self, load: Callable[[], T], known: set[str], target: str) -> T:
        unskipped: InputError | None = None
        for rounds_left in reversed(range(_MOST_ROUNDS)):
            self.skips.start_over()
            self.kept.clear()
            has_stubs = self._stub_missing or bool(self.arguments)
            try:
                with _accepting_stubs(has_stubs), self.choices.watching(), self.skips.detours.installed():
                    result = load()
            except InputError as error:
                gave_up = self.skips.abandoned
                if not (rounds_left and self._get_past(error)):
                    self._refuse_choices(target)
                    raise unskipped or error from (unskipped or error).__cause__
                unskipped = unskipped or (error if self.skips.abandoned > gave_up else None)
                # A module that did load may have kept the `None` that it read.
                forget(own_modules() - known)
            except Undecided:
                if unskipped is None:
                    raise
                raise unskipped from unskipped.__cause__
            else:
                if rounds_left and self.kept.gives_up_a_class():
                    forget(own_modules() - known)
                    continue
                self._refuse_choices(target)
                return result
        raise AssertionError("the last round returns or raises")

    def _get_past(self, error: InputError) -> bool:
        if isinstance(error, TooLate):
            return self._past_starts and self.skips.add_start(error.start)
        if (cause := error.__cause__) is None or isinstance(cause, SyntaxError):
            return False
        if self._stub_missing and self._placeholders.supply_for(cause):
            return True
        # A failure with nothing missing is the project's own.
        lacking = self.replaced or self._placeholders.any_unset or isinstance(cause, OSError | EOFError | ImportError)
        return bool(self.arguments or (self._stub_missing and lacking)) and self.skips.add_failure(cause)

    def _refuse_choices(self, target: str) -> None:
        if not (self.arguments or self.replaced) or (choice := self.choices.first() or self.kept.first()) is None:
            return
        where = f"the graph, as built at {choice.place}, depends on"
        for name in (name for stub, name in self.arguments.items() if choice.stand_in.startswith(stub)):
            table = f'[tool.lockstep-smt.arguments."{target}"]'
            raise Unloadable(f"{where} the argument `{name}`", f"give `{name} = ...` under {table} in pyproject.toml")
        if choice.stand_in.startswith("<"):
            value = choice.stand_in[1:].partition(">")[0]
            raise Unloadable(f"{where} {value}, which could not be computed", "install or set what that line needs")
        raise Unloadable(f"{where} the stub {choice.stand_in}", "install its package")
