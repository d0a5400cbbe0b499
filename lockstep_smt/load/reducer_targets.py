"""Find the reducers that a target names, and the types that they are declared for."""

import ast
import contextlib
import functools
import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

from lockstep_smt.load.python.modules import load_module, start_in
from lockstep_smt.load.python.objects import load_object, module_of
from lockstep_smt.load.stopping.starts import TooLate
from lockstep_smt.model.types import ANY, STR, DictOf, ListOf, SetOf, Type, members_of, one_of
from lockstep_smt.notation.annotations import from_annotation, parameter_types, parse_type
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.signatures import annotations_of, signature_of


@dataclass(frozen=True)
class ReducerTarget:
    """`namespace` is where type names are looked up and witnesses evaluate."""

    name: str
    function: Callable[[Any, Any], Any]
    namespace: Mapping[str, Any]


def takes_two_arguments(function: Any) -> bool:
    try:
        signature_of(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:
        pass  # Some built-in functions have no signature.
    return True


def reducer_targets(target: str, folder: Path) -> list[ReducerTarget]:
    if ":" in target and not target.endswith(".py"):
        function = load_object(target, folder)
        if not callable(function) or not takes_two_arguments(function):
            raise InputError(f"{target} is not a function of two arguments: the held value and the update")
        return [ReducerTarget(target, function, getattr(module_of(target, function), "__dict__", {}))]
    namespace = vars(module := load_module(target, folder))
    if (start := start_in(module)) and (unreached := _unreached(module)):
        raise TooLate(start, f"cannot check {target}:{unreached}")
    found = [
        ReducerTarget(f"{target}:{name}", thing, namespace)
        for name, thing in namespace.items()
        if not name.startswith("_") and _is_defined_in(thing, namespace) and takes_two_arguments(thing)
    ]
    if not found:
        raise InputError(f"{target} defines no public function of two arguments; name one as {target}:function")
    return found


def _could_be_a_reducer(node: ast.stmt) -> bool:
    if not isinstance(node, ast.FunctionDef) or node.name.startswith("_"):
        return False
    count = len(node.args.posonlyargs + node.args.args)
    return count - len(node.args.defaults) <= 2 <= count


def files_with_reducers(folder: Path) -> list[str]:
    """A file that does not parse is among them, so that its error is reported."""
    found = []
    from lockstep_smt.load.discovery.files import source_files

    for file in (file for file in source_files(folder) if file.suffix == ".py"):
        with contextlib.suppress(SyntaxError, ValueError):
            if not any(map(_could_be_a_reducer, ast.parse(file.read_bytes()).body)):
                continue
        found.append(str(file))
    return sorted(found)


def _unreached(module: ModuleType) -> str | None:
    """A function that would have been checked, had the import gone on."""
    for node in ast.parse(Path(module.__file__ or "").read_bytes()).body:
        if isinstance(node, ast.FunctionDef) and _could_be_a_reducer(node) and node.name not in vars(module):
            return node.name
    return None


def _is_defined_in(thing: Any, namespace: Mapping[str, Any]) -> bool:
    """Partials and the results of factories count, as they have no other home; imported functions do not."""
    if isinstance(thing, functools.partial):
        return True
    if not callable(thing) or isinstance(thing, type) or not hasattr(thing, "__qualname__"):
        return False
    home = getattr(sys.modules.get(thing.__module__), "__dict__", {})
    made_here = "<locals>" in thing.__qualname__ and not any(thing is other for other in home.values())
    return inspect.isfunction(inspect.unwrap(thing)) and (thing.__module__ == namespace["__name__"] or made_here)


def declared_types(target: ReducerTarget, given: Any) -> tuple[tuple[Type, Type], str]:
    """The types of the held value and the update, and where they came from."""
    if given is not None:
        hints = list(given) if isinstance(given, list | tuple) else [given]
        if len(hints) not in (1, 2):
            raise InputError("give one type for both parameters, or two: the held value's and the update's")
        read = [(parse_type if isinstance(hint, str) else from_annotation)(hint, target.namespace) for hint in hints]
        return (read[0], read[-1]), "--type"
    held, update = parameter_types(target.function)
    # A method's `self` is of its class.
    owner = target.namespace.get(getattr(target.function, "__qualname__", "").rpartition(".")[0])
    if held is None and isinstance(owner, type) and target.function in vars(owner).values():
        held = from_annotation(owner, target.namespace)
        update = update or held
    is_generic = any(getattr(hint, "__parameters__", ()) for hint in annotations_of(target.function).values())
    if is_generic and (field := _state_field(target)) is not None:
        return (field, field), "state field"
    if {held, update} & {None, ANY} and (field := _state_field(target)) is not None:
        return (
            field if held in (None, ANY) else held or ANY,
            field if update in (None, ANY) else update or ANY,
        ), "state field"
    field = _state_field(target) if "Any" in f"{held}{update}" else None
    if held and update and field and (narrow := (_narrowed(held, field), _narrowed(update, field))) != (held, update):
        return narrow, "state field"
    return (held or ANY, update or ANY), "nothing" if held is update is None else "annotations"


def _narrowed(loose: Type, field: Type) -> Type:
    """A bare `list`, `set` or `dict` holds what the channel's does."""

    def narrow(member: Type) -> Type:
        bare = (ListOf(ANY), SetOf(ANY), DictOf(ANY, ANY), DictOf(STR, ANY))
        alike = (
            each
            for each in members_of(field)
            if type(each) is type(member) and getattr(each, "cls", 0) is getattr(member, "cls", 0)
        )
        return next(alike, member) if member in bare else member

    return one_of(*map(narrow, members_of(loose)))


def _state_field(target: ReducerTarget) -> Type | None:
    """The type in `Annotated[type, reducer]`, if the module's classes use the reducer with just one."""
    found = set()
    for cls in [thing for thing in target.namespace.values() if isinstance(thing, type)]:
        with contextlib.suppress(Exception):
            for hint in typing.get_type_hints(cls, include_extras=True).values():
                for inner in (hint, *typing.get_args(hint)[:1]):
                    if getattr(inner, "__metadata__", (None,))[-1] is target.function:
                        found.add(from_annotation(inner, target.namespace))
    return found.pop() if len(found) == 1 else None
