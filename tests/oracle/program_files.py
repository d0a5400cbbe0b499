"""A program in one file, loaded afresh in an empty folder for each run of this process."""

import functools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from types import CodeType, ModuleType

import lockstep_smt
from lockstep_smt.replay.schedules.outcomes import folder_contents
from lockstep_smt.replay.schedules.running import Fresh

_MODULE = "scheduled_program"
_NOT_THE_USERS = (str(Path(lockstep_smt.__file__).resolve().parent), str(Path(functools.__file__).parent))


class Program:
    """The graph called `name` in the file at `path`. The user's code is all under `root`, by default its folder."""

    def __init__(self, path: Path, name: str = "graph", root: Path | None = None) -> None:
        self.path, self.name = path.resolve(), name
        self.root = root.resolve() if root else self.path.parent
        self.needs_async = False
        self.is_users = functools.cache(self._is_users)

    def _is_users(self, filename: str) -> bool:
        installed = filename.startswith(_NOT_THE_USERS) or "site-packages" in filename
        return not installed and Path(filename).is_relative_to(self.root)

    @functools.cached_property
    def code(self) -> CodeType:
        return compile(self.path.read_bytes(), self.path, "exec", dont_inherit=True)

    def execute(self, module: ModuleType) -> None:
        exec(self.code, vars(module))

    @contextmanager
    def fresh(self):
        def load():
            self.execute(module)
            return module, getattr(module, self.name)

        with tempfile.TemporaryDirectory() as folder, chdir(folder), self.fresh_module() as module:
            here = Path.cwd()
            yield Fresh(load, here, lambda: folder_contents(here))

    @contextmanager
    def fresh_module(self) -> Iterator[ModuleType]:
        """An empty module for the file. Meanwhile the user's other modules are forgotten, so that they run again."""
        hidden, search_path = self._forget(), list(sys.path)
        module = sys.modules[_MODULE] = ModuleType(_MODULE)
        module.__file__ = str(self.path)
        sys.path[:0] = [str(self.path.parent), str(self.root)]
        try:
            yield module
        finally:
            self._forget()
            sys.modules.update(hidden)
            sys.path[:] = search_path

    def _forget(self) -> dict[str, ModuleType]:
        names = [
            name
            for name, module in sys.modules.copy().items()
            if type(module) is ModuleType and name != "__main__" and self.is_users(vars(module).get("__file__") or "")
        ]
        return {name: sys.modules.pop(name) for name in names}
