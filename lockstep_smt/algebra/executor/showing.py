"""Formatting, logging and printing, none of which changes a value if it runs no code of the user's."""

from __future__ import annotations

import logging
import sys
from types import FunctionType
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import classes, scalars
from lockstep_smt.algebra.executor.callables import BEHAVIOURS
from lockstep_smt.algebra.executor.methods import Model
from lockstep_smt.algebra.executor.signals import Impure, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Opaque, Sym, Value, children

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

_LEVELS = ("debug", "info", "warning", "error", "critical", "exception")
_STANDARD = {*sys.stdlib_module_names, "_pytest"}


def _require_plain(frozen: Value) -> None:
    if isinstance(frozen, (Opaque, *BEHAVIOURS)):
        raise Unsupported("formatting a value of any type, which may run code")
    cls = type(frozen.value) if isinstance(frozen, Const) else getattr(frozen, "cls", object)
    classes.require_default(cls, "__str__", "__repr__", "__format__", "__repr_args__")
    if isinstance(frozen, Const) and not (
        frozen.value is None or scalars.class_of(frozen) or cls.__module__ != "builtins"
    ):
        raise Unsupported("formatting this kind of value as text")
    for child in children(frozen):
        _require_plain(child)


def some_text(vm: Machine, value: Value) -> Value:
    """A text of which nothing is known, not even that it is the same the next time."""
    _require_plain(vm.freeze(value))
    term = vm.unknown("shown", vm.text)
    return Sym(str, scalars.nonnegative(term) if term.sort == "Real" else term)


def _is_standard(thing: object) -> bool:
    """Its class is the standard library's, and so is every function that it or its classes hold."""
    members = (each for holder in (thing, *type(thing).__mro__) for each in getattr(holder, "__dict__", {}).values())
    homes = (each.__globals__.get("__name__", "") for each in members if isinstance(each, FunctionType))
    return all(name.partition(".")[0] in _STANDARD for name in (type(thing).__module__, *homes))


def _logging_to(logger: logging.Logger | None) -> Model:
    def log(vm: Machine, message: Value, /, *arguments: Value) -> Value:
        if logging.getLogRecordFactory() is not logging.LogRecord:
            raise Impure("a factory of log records, which is given the arguments")
        each = logger
        while each is not None:
            parts = [part for handler in each.handlers for part in (handler, handler.formatter, *handler.filters)]
            parts += [getattr(handler, "stream", None) for handler in each.handlers]
            if each.filters or not all(_is_standard(part) and not callable(part) for part in (each, *parts)):
                raise Impure("a logger with a handler, filter or formatter of its own")
            each = each.parent
        for value in (message, *arguments):
            _require_plain(vm.freeze(value))
        return NONE

    return log


def model_of(real: Any) -> Model | None:
    """A record's text is formatted inside logging's own error handling, so a bad format does not raise."""
    owner, name = getattr(real, "__self__", None), getattr(real, "__name__", None)
    if type(owner) in (logging.Logger, logging.RootLogger) and name in _LEVELS:
        return _logging_to(owner) if real.__func__ is vars(logging.Logger)[name] else None
    return _logging_to(logging.root) if name in _LEVELS and real is vars(logging)[name] else None
