"""Find the Python objects that users name as `file.py:attribute` or `module:attribute`."""

import contextlib
import os
from pathlib import Path
from types import ModuleType
from typing import Any

from lockstep_smt.load.python.modules import attribute_of, load_module, local_modules, running
from lockstep_smt.load.references import split_reference
from lockstep_smt.load.repository.notebooks import SUFFIX
from lockstep_smt.load.secrets.redaction import unredacted
from lockstep_smt.support.errors import InputError

# The object is held so that its id stays its own.
_origins: dict[tuple[str, int], tuple[Any, ModuleType]] = {}


def load_object(reference: str, base_dir: Path) -> Any:
    """The object that `file.py:a.b` or `module:a.b` names. `file.py:graph#channel` names that channel's reducer."""
    source, attributes, channel = split_reference(reference)
    if not attributes:
        raise InputError(f"{reference!r} names no object; write file.py:name or module:name")
    module = load_module(source, base_dir)
    found: Any = module
    if channel:
        # Imported here so that other references do not pay for LangGraph.
        from lockstep_smt.load.python.graph_objects import reducer_in

        found = reducer_in(module, source, attributes, channel)
    else:
        for attribute in attributes.split("."):
            with running(f"cannot import {reference}"):
                found = attribute_of(found, attribute, f"{source} has no {attributes!r}")
    _origins[reference, id(found)] = found, module
    return found


def module_of(reference: str, loaded: Any) -> ModuleType | None:
    """The module in which `load_object` found an object, which need not be the one that defines it."""
    origin = _origins.get((reference, id(unredacted(loaded))))
    return origin[1] if origin else None


def reference_from(folder: Path, reference: str, loaded: Any) -> str:
    """A reference that finds the same object from another folder. It is unchanged if it already does."""
    source = split_reference(reference)[0]
    file = getattr(module_of(reference, loaded), "__file__", None)
    if file is None or os.path.isabs(source):
        return reference
    if source.endswith((".py", SUFFIX)):
        if os.path.realpath(folder / source) == os.path.realpath(file):
            return reference
    elif local_modules.get(source.partition(".")[0], folder) == folder or not file.endswith(".py"):
        return reference
    with contextlib.suppress(ValueError):  # Windows has no relative path to another drive.
        file = os.path.relpath(file, folder)
    return Path(file).as_posix() + reference.removeprefix(source)
