"""The calls with which each framework starts running agents, and a way to intercept them without importing any."""

import contextlib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from lockstep_smt.load.frameworks import FRAMEWORKS
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.stopping.build_sites import recorded
from lockstep_smt.support.monkeypatch import patched

_FRAMEWORKS = {module: row for row in FRAMEWORKS for module in row.entry_points}

Notice = Callable[[Any], None]


@contextlib.contextmanager
def intercepted(notice: Notice) -> Iterator[None]:
    """`notice` is given each graph, crew, flow, team or agent just before it starts."""
    with contextlib.ExitStack() as stack:

        def watch(module: ModuleType) -> None:
            for cls, name in _entry_points(module):
                method = _noticed(inspect.getattr_static(cls, name), module.__name__, notice)
                stack.enter_context(patched(cls, name, method))
            for name in () if is_users(vars(module).get("__file__")) else _FRAMEWORKS[module.__name__].built:
                if isinstance(built := vars(module).get(name), type):
                    initialise = recorded(inspect.getattr_static(built, "__init__"))
                    stack.enter_context(patched(built, "__init__", initialise))

        for name in _FRAMEWORKS.keys() & sys.modules.keys():
            watch(sys.modules[name])
        sys.meta_path.insert(0, finder := _AfterImport(watch))
        stack.callback(sys.meta_path.remove, finder)
        yield


def _entry_points(module: ModuleType) -> Iterator[tuple[type, str]]:
    # A project's own module can have a framework's name.
    if is_users(vars(module).get("__file__")):
        return
    for name, pattern in _FRAMEWORKS[module.__name__].entry_points[module.__name__].items():
        if "__file__" in vars(module) and isinstance(cls := getattr(module, name, None), type):
            methods = (method for method in dir(cls) if re.fullmatch(pattern, method))
            yield from ((cls, method) for method in methods if inspect.isroutine(inspect.getattr_static(cls, method)))


class _AfterImport:
    def __init__(self, watch: Callable[[ModuleType], None]) -> None:
        self._watch = watch

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _FRAMEWORKS else None
        if spec is None or spec.loader is None or is_users(spec.origin):
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_watch(module: ModuleType) -> None:
            del loader.exec_module
            execute(module)
            self._watch(module)

        loader.exec_module = execute_and_watch
        return spec


def _noticed(method: Any, module: str, notice: Notice) -> Any:
    if isinstance(method, classmethod):
        return classmethod(_noticed(method.__func__, module, notice))

    def call(*args: Any, **kwargs: Any) -> Any:
        notice(_FRAMEWORKS[module].subject(args, kwargs))
        return method(*args, **kwargs)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        return await call(*args, **kwargs)

    return functools.wraps(method)(call_async if inspect.iscoroutinefunction(method) else call)
