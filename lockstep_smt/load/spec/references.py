"""Find the custom reducer that a reference names, and a reference that names a reducer."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from lockstep_smt.load.python.objects import load_object, module_of, reference_from
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.reducers import BUILT_IN
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.processes import stay_in_main_process
from lockstep_smt.support.signatures import signature_of
from lockstep_smt.support.validation import suggest

Reducer = Callable[[Any, Any], Any]


def load_reducer(reference: str, folder: Path) -> tuple[Reducer, Mapping[str, Any]]:
    """The function, and the names of its module."""
    if ":" not in reference:
        known = f"; use file.py:function, module:function or one of {', '.join(BUILT_IN)}"
        raise InputError(f"unknown reducer {reference!r}{suggest(reference, BUILT_IN) or known}")
    # Reports and exports call the function, and functions cannot be sent between processes.
    stay_in_main_process()
    function = load_object(reference, folder)
    if not callable(function):
        raise InputError(f"{reference} is not a function")
    try:
        signature_of(function).bind(None, None)
    except TypeError:
        raise InputError(f"{reference} must take two arguments: the held value and the update") from None
    except ValueError:
        pass  # Some built-in functions have no signature.
    return function, getattr(module_of(reference, function), "__dict__", {})


def reference_to(channel: Channel, folder: Path | None) -> tuple[str, Mapping[str, Any]]:
    """A reference to the channel's custom reducer that resolves from `folder`, and the names of its module."""
    reference, function = channel.reducer, channel.function
    if module_of(reference, function) is None:
        # It was found in a graph rather than loaded by name, so its reference starts at the current folder.
        try:
            function = load_object(reference, Path.cwd())
        except InputError as error:
            raise InputError(f"a spec cannot name the reducer of {channel.name!r}: {error}") from None
    names = getattr(module_of(reference, function), "__dict__", {})
    return reference if folder is None else reference_from(folder, reference, function), names
