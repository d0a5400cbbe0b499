"""What is explored: a target, which each run loads again, or a live graph, of which each run gets a fork."""

import _thread
import contextlib
import functools
import gc
import os
import sys
import tempfile
import threading
import time
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lockstep_smt.load.python.loading import loaded_graph
from lockstep_smt.load.python.modules import forget
from lockstep_smt.load.repository.projects import is_called_by_users, is_users, own_modules, project_prefixes
from lockstep_smt.load.targets import Target
from lockstep_smt.replay.schedules.outcomes import folder_contents
from lockstep_smt.replay.schedules.running import Fresh
from lockstep_smt.support.monkeypatch import patched
from lockstep_smt.support.overlay import Overlay

_REAL_SLEEP = time.sleep


class Subject:
    """`scratch` is a folder for the files of its runs."""

    def __init__(self, source: Target | Any, scratch: str) -> None:
        self._source, self._scratch = source, scratch
        self.name = str(source) if isinstance(source, Target) else "the graph"
        self.needs_async = False
        self.is_users: Callable[[str], bool] = functools.cache(is_users)
        folder = source.folder if isinstance(source, Target) else Path.cwd()
        self._project = project_prefixes(folder)

    @contextlib.contextmanager
    def files_apart(self) -> Iterator[tuple[Path, Callable[[], dict[str, bytes | None]]]]:
        """A private folder for temporary files, and what has become of the files that were changed."""
        here = Path.cwd()
        with tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as folder:
            temporary, mirror = Path(folder, "temporary"), Path(folder, "mirror")
            temporary.mkdir()
            mirror.mkdir()

            def covers(path: str) -> bool:
                return not path.startswith(folder) and (path.startswith(self._project) or is_called_by_users())

            def changes() -> dict[str, bytes | None]:
                written = {
                    os.path.relpath(p, here) if Path(p).is_relative_to(here) else p: data
                    for p, data in overlay.changes().items()
                    if "__pycache__" not in p
                }
                # Their names are random.
                return written | {
                    f"<temporary {n}>": data for n, data in enumerate(sorted(folder_contents(temporary).values()), 1)
                }

            with patched(tempfile, "tempdir", str(temporary)), (overlay := Overlay(str(mirror), covers)).installed():
                yield temporary, changes

    @contextlib.contextmanager
    def fresh(self) -> Iterator[Fresh]:
        with self.files_apart() as (temporary, changes), contextlib.ExitStack() as stack:

            def load() -> tuple[None, Any]:
                if not isinstance(self._source, Target):
                    _schedule_what_is_held()
                    return None, self._source
                forget(own_modules() - {"__main__"})
                return None, stack.enter_context(loaded_graph(self._source)).graph

            yield Fresh(load, temporary, changes)


def _schedule_what_is_held() -> None:
    """A live graph's locks and `sleep` were bound before the run's stand-ins existed. A real lock would hang it."""
    made: dict[int, Any] = {}

    def stand_in(value: Any) -> Any:
        if type(value) in (_thread.LockType, _thread.RLock) and id(value) not in made:
            made[id(value)] = threading.Lock() if type(value) is _thread.LockType else threading.RLock()
        return time.sleep if value is _REAL_SLEEP else made.get(id(value), value)

    modules = [sys.modules[name] for name in own_modules()]
    names = {module.__name__ for module in modules}
    for each in gc.get_objects():
        cls = type(each)
        if cls is types.FunctionType and is_users(each.__code__.co_filename):
            _replace_in(each.__globals__, stand_in)
            for cell in each.__closure__ or ():
                with contextlib.suppress(ValueError):
                    cell.cell_contents = stand_in(cell.cell_contents)
        elif cls.__module__ in names and hasattr(each, "__dict__"):
            _replace_in(vars(each), stand_in)
        elif cls is type and each.__module__ in names:
            for name, value in list(vars(each).items()):
                if (new := stand_in(value)) is not value:
                    setattr(each, name, new)


def _replace_in(held: dict[Any, Any], stand_in: Callable[[Any], Any]) -> None:
    held.update({name: new for name, value in held.items() if (new := stand_in(value)) is not value})
