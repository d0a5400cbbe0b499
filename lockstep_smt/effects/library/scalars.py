"""The methods, attributes and arithmetic of text, numbers, dates and paths."""

from __future__ import annotations

import datetime
import pathlib
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.values import MISSING, Value, class_of_scalar
from lockstep_smt.effects.library import (
    files,
    frames,
    rows,
    text,
)
from lockstep_smt.effects.library.applying import applied
from lockstep_smt.effects.library.files import joined_path as joined_path
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.library.text import percent_formatted as percent_formatted
from lockstep_smt.effects.python import reading
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.attributes import bound

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_ROUTES = ("langgraph.types.Command", "langgraph.types.Send")
PURE_ROW = Row("pure", "")
VALUE_RETURNS = {
    "isoformat": "str",
    "strftime": "str",
    "timestamp": "float",
    "total_seconds": "float",
    "hex": "str",
    "hexdigest": "str",
    "group": "",
    "sub": "str",
    "subn": "tuple[str, int]",
    "findall": "list[Any]",
    "finditer": "iterator",
    "split": "list[str]",
    "decode": "str",
    **dict.fromkeys(("start", "end", "weekday", "isoweekday", "toordinal", "days", "seconds", "int"), "int"),
    **dict.fromkeys(("year", "month", "day", "hour", "minute", "second"), "int"),
    "search": "match",
    "match": "match",
    "fullmatch": "match",
    "bit_length": "int",
}


def scalar_method(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    cls: Any = class_of_scalar(receiver.atoms[0])
    if cls is pathlib.Path:
        return applied(vm, f"pathlib.Path.{name}", None, receiver, args)
    if issubclass(cls, str) and hasattr(str, name):
        return vm.host.call(vm, f"builtins.str.{name}", receiver, args, lambda: text.method(vm, receiver, name, args))
    if cls in (int, float) and frames.is_of_a_frame(name):
        # Arithmetic with a value of no declared type is taken for a number, but may have given a new frame.
        return rows.pure(vm, PURE_ROW, f"frame.{name}", None, args.after(receiver))
    if not hasattr(cls, name) and cls is not object:
        if cls is str and hasattr(list, name) and name != "copy":
            # A message's content is read as text, but may be a list of blocks.
            routes = any(loaded.is_a(obj.cls, *_ROUTES) for obj in reading.inspect(vm, *args.values()).objects)
            vm.note("unknown" if routes else "changes unseen", f"it calls `{name}` on what was taken for text")
        return rows.pure(vm, PURE_ROW, name, receiver, args) if cls is str else vm.fail()
    path = f"{cls.__module__}.{cls.__name__}.{name}"
    return applied(vm, path, PURE_ROW._replace(returns=VALUE_RETURNS.get(name, "")), receiver, args)


def scalar_attribute(vm: Machine, owner: Value, name: str) -> Value:
    cls: Any = class_of_scalar(owner.atoms[0])
    if name == "__class__":
        return vm.world.adopt(cls)
    if callable(getattr(cls, name, None)):
        return bound(vm, owner, name)
    if not hasattr(cls, name):
        is_frame = cls in (int, float) and name in ("iloc", "loc")
        return vm.join(MISSING, vm.answer(deps=owner.deps, path=rows.PURE)) if is_frame else MISSING
    if cls is pathlib.Path:
        return files.path_attribute(vm, owner, name)
    return rows.pure(vm, Row("formats", "", VALUE_RETURNS.get(name, "")), f"{cls.__name__}.{name}", owner, Args())


def value_result(vm: Machine, name: str, left: Value, right: Value) -> Value:
    moments = (kind for kind in ("datetime", "date") if left.of_classes(getattr(datetime, kind)))
    returns = next(moments, "") if name in ("add", "sub") and right.of_classes(datetime.timedelta) else ""
    return rows.pure(vm, PURE_ROW._replace(returns=returns), f"operator.{name}", left, given(right))
