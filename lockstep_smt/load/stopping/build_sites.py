"""The line of the project's that built each agent, task or team, for findings that have no function to point at."""

import functools
import sys
import traceback
from typing import Any

from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import Location

# The object is held so that its id stays its own.
_sites: dict[int, tuple[Any, Location]] = {}


def recorded(initialise: Any) -> Any:
    @functools.wraps(initialise)
    def record(built: Any, /, *args: Any, **kwargs: Any) -> None:
        initialise(built, *args, **kwargs)
        for frame, line in traceback.walk_stack(sys._getframe()):
            # A subclass's own `__init__` is the same line for all its instances.
            if is_users(frame.f_code.co_filename) and frame.f_locals.get("self") is not built:
                _sites[id(built)] = built, Location(frame.f_code.co_filename, line)
                return

    return record


def site_of(built: Any) -> Location | None:
    """A framework's copy of an object is known by its class and name."""
    if id(built) in _sites:
        return _sites[id(built)][1]
    name = getattr(built, "name", None)
    alike = (site for each, site in reversed(_sites.values()) if type(each) is type(built) and each.name == name)
    return next(alike, None) if name else None
