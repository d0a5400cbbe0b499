"""The arguments with which a factory is called: those of the settings, the server's, and stand-ins for the rest."""

import contextlib
import enum
import inspect
import re
import sys
import typing
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from lockstep_smt.load.python.attempts import Attempts
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.stubs.stand_ins import ARGUMENT, CHAT_MODEL, Stub, is_named_like_a_model, is_stub
from lockstep_smt.support.errors import InputError, did_you_mean
from lockstep_smt.support.reflection import path_of_class
from lockstep_smt.support.signatures import signature_of

_DEEPEST = 2


class Arguments:
    """`given` are the settings' values. A factory that is `served` gets what LangGraph's server gives."""

    def __init__(self, given: Mapping[str, Any] = {}, served: bool = False, attempts: Attempts | None = None) -> None:
        self._given, self._served, self._attempts = given, served, attempts or Attempts(False)
        self.described: dict[str, str] = {}
        self._seen: set[str] = set()

    def call(self, factory: Any, depth: int = 0) -> Any:
        try:
            parameters = signature_of(factory).parameters
        except (TypeError, ValueError):
            return factory()
        values = {}
        for name, parameter in parameters.items():
            self._seen.add(name)
            if name in self._given:
                values[name], self.described[name] = self._given[name], "from the settings"
            elif parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
                continue
            elif parameter.default is parameter.empty or (
                _is_option(parameter, factory) if depth else self._served and len(parameters) < 3
            ):
                values[name] = self._stand_in(parameter, factory, depth)
            elif not depth:
                self.described[name] = "at its default"
        function = inspect.unwrap(inspect.getattr_static(factory, "__init__") if isinstance(factory, type) else factory)
        if hasattr(function, "__code__"):
            self._attempts.choices.note_call(function.__code__, values)
        placed = [values.pop(n) for n, p in parameters.items() if p.kind is p.POSITIONAL_ONLY and n in values]
        with self._attempts.kept.watching(path_of_class(factory) if depth else ""):
            return factory(*placed, **values)

    def require_all_used(self, target: str) -> None:
        for name in sorted(self._given.keys() - self._seen):
            raise InputError(f"{target} takes no argument {name!r}{did_you_mean(name, self._seen)}")

    def _with_options(self, made: Any) -> Any:
        """A plain class may have its options as class attributes."""
        for name in getattr(type(made), "__annotations__", {}).keys() - vars(made).keys():
            if isinstance(getattr(made, name, None), int | float | str) and name.islower():
                self._attempts.arguments[path := f"{ARGUMENT} {name}>()"] = name
                setattr(made, name, self._given.get(name, Stub(path, self._attempts.uses)))
                self._seen.add(name)
        return made

    def _stand_in(self, parameter: inspect.Parameter, factory: Any, depth: int) -> Any:
        name, hint = parameter.name, _class_named(parameter.annotation, factory)
        words = f"{name} {parameter.annotation}".lower()
        is_runtime = "runtime" in words
        is_untyped_config = name.lstrip("_") in ("config", "cfg", "") and not _is_own(hint)
        if "runnableconfig" in words or (not depth and not is_runtime and (self._served or is_untyped_config)):
            return {"configurable": {}}
        if "checkpoint" in words or "saver" in words:
            self.described[name] = "as a checkpointer"
            return InMemorySaver()
        if name == "store" or "basestore" in words:
            self.described[name] = "as an empty Store"
            return InMemoryStore()
        self.described[name] = "as a stand-in"
        is_built = _is_own(hint) and depth < _DEEPEST and path_of_class(hint) not in self._attempts.kept.unbuilt
        if is_built and not inspect.isabstract(hint):
            with contextlib.suppress(Exception):
                return self._with_options(self.call(hint, depth + 1))
        if is_stub(hint):
            path = repr(hint)
        elif isinstance(hint, type) and not _is_own(hint) and hint.__module__ not in ("builtins", "typing", "inspect"):
            path = path_of_class(hint)
        else:
            path = f"{ARGUMENT} {name}>"
        is_model = is_named_like_a_model(name) or name.rpartition("_")[2] == "model"
        if is_model and hint is not str and (path.startswith("<") or "runnable" in path.lower()):
            path, self.described[name] = CHAT_MODEL, "as a chat model"
        self._attempts.arguments[f"{path}()"] = name
        return Stub(f"{path}()", self._attempts.uses)


def _is_option(parameter: inspect.Parameter, cls: type) -> bool:
    """A plain value in an object that stands for an argument. The real caller chooses it, so its default says nothing.

    Settings come from the environment, which the analysis already takes for unknown.
    """
    if any(base.__name__ == "BaseSettings" for base in cls.__mro__):
        return False
    words = set(re.findall(r"\w+", str(parameter.annotation))) - {"class", "typing", "Optional", "None"}
    if words & {"list", "tuple", "set"} and words <= {"list", "tuple", "set", "int", "float", "str"}:
        return True
    if parameter.default is None:
        return bool(words) and words <= {"bool", "int", "float", "str"}
    return isinstance(parameter.default, int | float | str | enum.Enum)


def _is_own(hint: Any) -> bool:
    if is_stub(hint) or not isinstance(hint, type) or getattr(hint, "_is_protocol", False):
        return False
    return is_users(getattr(sys.modules.get(hint.__module__), "__file__", None))


def _class_named(annotation: Any, factory: Callable[..., Any]) -> Any:
    """The class of an annotation, apart from None."""
    if isinstance(annotation, str):
        names = vars(sys.modules[factory.__module__]) if factory.__module__ in sys.modules else {}
        found = (word for word in re.findall(r"\w+", annotation) if word not in ("Optional", "None", "Union"))
        return str if (word := next(found, "")) == "str" else names.get(word)
    if is_stub(annotation) or typing.get_origin(annotation) not in (typing.Union, type(int | str)):
        return annotation
    return next(each for each in typing.get_args(annotation) if each is not type(None))
