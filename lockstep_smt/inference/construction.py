"""Objects that a node builds: LangGraph's own, messages, dataclasses and models."""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lockstep_smt.inference import libraries
from lockstep_smt.inference.sharing import objects_in
from lockstep_smt.inference.unknowns import (
    Lost,
    Made,
    Unknown,
)
from lockstep_smt.inference.volatility import package_of
from lockstep_smt.model.annotations import from_annotation
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.callables import Keywords
from lockstep_smt.symbolic.values import NONE, Const, Obj, Value

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

FIELDS = {"Command": (), "Send": ("node", "arg"), "Overwrite": ("value",)}


def adopted(vm: NodeMachine, thing: Any) -> Made | None:
    """A Command, Send or Overwrite that was made when the module was imported."""
    cls = type(thing)
    if cls.__name__ not in FIELDS or package_of(cls) != "langgraph":
        return None
    names = FIELDS[cls.__name__] or ("graph", "update", "goto")
    fields = {name: vm.adopt(getattr(thing, name)) for name in names}
    return Made(cls.__name__, fields, vm.location, frozenset(objects_in(fields.get("arg", NONE))))


def made_by(vm: NodeMachine, cls: type, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    if package_of(cls) == "langgraph" and cls.__name__ in FIELDS:
        fields = {**dict(zip(FIELDS[cls.__name__], arguments, strict=False)), **keywords}
        older = frozenset(ref for ref in objects_in(fields.get("arg", NONE)) if ref.born <= vm.repeat_started)
        return Made(cls.__name__, fields, vm.location, older)
    messages = sys.modules.get("langchain_core.messages")
    if messages is not None and issubclass(cls, messages.BaseMessage):
        role = {"RemoveMessage": "remove", "HumanMessage": "human", "SystemMessage": "system"}.get(cls.__name__, "ai")
        first = dict(zip(["id" if role == "remove" else "content"], arguments, strict=False))
        return Made("message", {**first, **keywords, "role": Const(role)}, vm.location)
    return None


def record_of(vm: NodeMachine, cls: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """A model leaves out a None that it was not given, as LangGraph does not write it."""
    if classes.is_model(cls) and not classes.is_plain_model(cls):
        lost = Lost(f"`{cls.__name__}` has validators or aliases", vm.location)
        made = libraries.library_call(vm, [*arguments, *keywords.values()], from_annotation(cls))
        return replace(made, lost=lost, aliases=tuple(replace(alias, mode="holds") for alias in made.aliases))
    if classes.is_model(cls):
        defaults = {name: field.default for name, field in cls.model_fields.items()}
    else:
        defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    given = {**dict(zip(defaults, arguments, strict=False)), **keywords}
    fields = {}
    for name, default in defaults.items():
        if name in given:
            # A None that is given is written, unlike that of a state that is handed back.
            explicit = default is None and isinstance(item := given[name], Unknown)
            fields[name] = replace(item, echo=None) if explicit and isinstance(item, Unknown) else given[name]
        elif default is not None or not classes.is_model(cls):
            fields[name] = Const(default) if type(default) in (int, str, bool, float, type(None)) else Unknown()
    built = vm.new(Obj(cls, tuple(fields.items())))
    if (hook := classes.own_method(cls, "__post_init__")) is not None:
        vm.call(Const(hook), [built, *(value for name, value in given.items() if name not in defaults)])
    return built
