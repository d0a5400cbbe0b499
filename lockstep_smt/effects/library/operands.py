"""The attributes and operators of a library's objects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, Ref, Value, constant, reference
from lockstep_smt.effects.library import (
    local,
    rows,
    runnables,
)
from lockstep_smt.effects.library.applying import unlisted
from lockstep_smt.effects.library.files import joined_path as joined_path
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.library.text import percent_formatted as percent_formatted
from lockstep_smt.effects.python import reading
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.attributes import bound
from lockstep_smt.effects.python.code import member
from lockstep_smt.effects.python.conditions import is_container, or_else
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.reading import read
from lockstep_smt.model import types
from lockstep_smt.support.reflection import path_of_class

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_TOOL = "langchain_core.tools.base.BaseTool"


def library_attribute(vm: Machine, owner: Value, name: str) -> Value:
    obj = owner.refs[0].obj
    if obj.kind == "wild":
        owner = owner.on(local.looked_into(vm, owner))
        return vm.join(*(owner.on(read(vm, ref, ANY_KEY, "value")) for ref in owner.refs), MISSING)
    if obj.kind == "named":
        part = vm.names.obj(
            ("part", obj, name), "named", path=f"{obj.path}.{name}", parent=obj, key=name, site=obj.site, name=obj.name
        )
        deep = len(obj.path.split(".")) > 12
        owner = owner.on(local.touch_outside(vm, obj.path, 0, changing=False)) if local.is_local(vm, obj) else owner
        return or_else(
            vm,
            lookup(vm, owner, constant(name)) if name in vm.open(obj)[1].fields else MISSING,
            lambda: reference(obj if deep else part, owner.deps | read(vm, owner.refs[0], ANY_KEY, "value")),
        )
    if obj in vm.world.watched:
        return lookup(vm, owner, constant(name))
    if loaded.is_message(obj.cls) or (loaded.is_model(obj.cls) and vm.table.is_record(obj.cls)):
        apply = rows.pure if name == "text" else rows.holds
        return apply(vm, Row("formats", "", "str" if name == "text" else ""), f"attribute.{name}", owner, Args())
    row = vm.table.row_of_class(obj.cls)
    path = f"{path_of_class(obj.cls)}.{name}"
    if row is not None and row.kind in ("service", "display", "stateful", "local"):
        part = vm.names.obj(
            ("part", obj, name),
            "named",
            path=f"{row.pattern}.{name}",
            parent=obj if row.kind == "stateful" else None,
            site=obj.site,
            name=obj.name,
        )
        return reference(part, owner.deps | read(vm, owner.refs[0], ANY_KEY, "value"))
    if name in runnables.RUNS[:7] and runnables.is_runnable(vm, obj):
        return bound(vm, owner, name)
    if name in ("args", "tool_call_schema") and obj.kind == "live" and loaded.is_a(obj.cls, _TOOL):
        schema = vm.world.given((obj, name), types.ANY, None, f"{obj.name}.{name}", rows.PURE)
        return schema.on(owner.deps | read(vm, owner.refs[0], "args_schema", "value"))
    if name == "tools_by_name" and runnables.is_runnable(vm, obj):
        return vm.attribute(owner, "_tools_by_name")
    return (
        MISSING
        if member(obj.cls, name) is None and not hasattr(obj.cls, "__getattr__")
        else unlisted(vm, path, [owner])
    )


def is_runnable(vm: Machine, left: Value, right: Value) -> bool:
    return any(runnables.is_runnable(vm, ref.obj) for ref in (*left.refs, *right.refs))


def operator(vm: Machine, name: str, left: Value, right: Value) -> Value:
    if name == "or" and is_runnable(vm, left, right):
        return runnables.chain(vm, left, right)
    objects_ = [ref.obj for ref in (*left.refs, *right.refs)]
    if all(
        vm.table.is_inert(obj) or isinstance(obj.real, type) or is_container(obj) or loaded.is_message(obj.cls)
        for obj in objects_
    ):
        values, seen = rows.looked_at(vm, given(left, right))
        return (
            rows.holding(vm, values, seen)
            if any(map(is_container, objects_))
            else vm.join(*(v.where(lambda a: type(a) is Ref) for v in values), vm.answer(path=rows.PURE)).on(seen.deps)
        )
    wild = next((obj for obj in objects_ if obj.kind == "wild"), None)
    if wild is not None:
        # An operator leaves its operands as they are; an augmented assignment is a call of its own.
        return vm.join(
            reference(wild), *(side.where(lambda a: type(a) is Ref and a.obj.kind != "wild") for side in (left, right))
        ).on(reading.inspect(vm, left, right).deps)
    return vm.fallback(f"`{name}` of these objects is not understood", [left, right])
