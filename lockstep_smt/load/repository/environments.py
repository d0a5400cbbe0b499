"""A project's own virtual environment, for when this tool runs from another, as under `uvx` or `pipx`."""

import os
import re
import site
import sys
from pathlib import Path
from typing import NamedTuple

from lockstep_smt.load.repository.projects import folders_above, shown_path

_NAMES = (".venv", "venv", "env", ".env")
_THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"


class Environment(NamedTuple):
    folder: Path
    python: str
    packages: Path

    @property
    def is_usable(self) -> bool:
        return self.python == _THIS_PYTHON

    @property
    def advice(self) -> str:
        return (
            f"The project's environment, {shown_path(self.folder)}, is for Python {self.python}, and this is "
            f"{_THIS_PYTHON}. To use it, run `uvx --python {self.python} lockstep-smt`, or install lockstep-smt in it."
        )


def environment_for(folder: Path) -> Environment | None:
    """The nearest one, or else the active one. None if this tool already runs in it."""
    active = [Path(path) for path in [os.environ.get("VIRTUAL_ENV")] if path]
    for home in (*(parent / name for parent in folders_above(folder) for name in _NAMES), *active):
        if (home / "pyvenv.cfg").is_file():
            if os.path.realpath(home) == os.path.realpath(sys.prefix):
                return None
            packages = next(home.glob("[Ll]ib/**/site-packages"), None) if os.name == "nt" else None
            packages = packages or next(iter(sorted(home.glob("lib/python*/site-packages"))), None)
            stated = re.search(r"version(?:_info)?\s*=\s*(\d+\.\d+)", (home / "pyvenv.cfg").read_text(errors="replace"))
            version = stated or re.search(r"python(\d+\.\d+)", str(packages))
            return Environment(home, version[1], packages) if packages and version else None
    return None


def is_a_tools_own() -> bool:
    """Whether this environment was made for this tool alone, so that nobody chose its LangGraph."""
    home = Path(sys.prefix)
    marked = any((home / name).exists() for name in ("pipx_metadata.json", "uv-receipt.toml"))
    return marked or any(re.fullmatch(r"archive-v\d+|environments-v\d+|\.?pipx", part) for part in home.parts)


def use(environment: Environment) -> None:
    """Its packages come first in a tool's own environment. Elsewhere they fill in for those that are missing."""
    before = list(sys.path)
    site.addsitedir(str(environment.packages))
    if is_a_tools_own():
        added = [entry for entry in sys.path if entry not in before]
        place = next((n for n, entry in enumerate(before) if "site-packages" in entry), len(before))
        sys.path[:] = [*before[:place], *added, *before[place:]]
