"""Summaries of operations on unknown values. Each returns None or False if the exact operation should be tried."""

from __future__ import annotations

import inspect
from dataclasses import replace
from enum import Enum
from types import ModuleType
from typing import TYPE_CHECKING, Any

from lockstep_smt.inference import key_order
from lockstep_smt.inference.unknowns import (
    Alias,
    Lost,
    Made,
    Many,
    Open,
    Unknown,
    derived,
    is_plain,
    part_type,
    type_of,
    without_none,
)
from lockstep_smt.inference.volatility import is_installed, rebound_in
from lockstep_smt.inference.widening import is_nonnegative
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Test
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic import dicts
from lockstep_smt.symbolic.callables import DictView, Method
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.values import NONE, Const, Entry, Items, Obj, Ref, Table, Value, is_set

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}


def subject_of(vm: NodeMachine, value: Value, template: str = "{}") -> tuple[str, str] | None:
    """The value's subject inside `template`. Once the task has changed a channel, the snapshot says nothing of it."""
    if not isinstance(value, Unknown) or value.subject is None:
        return None
    channel, subject = value.subject
    return None if vm.once(lambda: channel in vm.changed) else (channel, template.replace("{}", subject, 1))


def constant_key(key: Value) -> str | int | None:
    raw = getattr(key, "value", None) if isinstance(key, Const) else None
    return raw if type(raw) is int or (type(raw) is str and "{" not in raw) else None


def part_of(vm: NodeMachine, owner: Unknown, key: str | int | None, spelt: str | None, type_: types.Type) -> Unknown:
    """An item or attribute. Reading an immutable one is a use; a mutable one is only another name for shared data."""

    def inside(alias: Alias) -> Alias:
        exact = alias.mode == "is" and isinstance(key, str)
        return replace(alias, path=(*alias.path, key)) if exact and key is not None else replace(alias, mode="in")

    aliases = tuple(map(inside, owner.aliases))
    found = Unknown(aliases=aliases, subject=owner.subject)
    if is_plain(type_) or not isinstance(key, str):
        vm.use(found)
    else:
        vm.look_up(found)
    vm.may_raise()
    subject = subject_of(vm, owner, spelt) if spelt else None
    return Unknown(
        type_, () if is_plain(type_) else aliases, subject, lost=owner.lost, fresh=owner.fresh, origins=owner.origins
    )


def attribute(vm: NodeMachine, owner: Value, name: str) -> Value | None:
    data = vm.peek(owner)
    if isinstance(data, Unknown) and name == "__dict__":
        return replace(data, type=types.DictOf(types.STR, types.ANY), subject=None, echo=None, method=None)
    if isinstance(data, Unknown):
        is_record = isinstance(without_none(data.type), types.Record)
        part = part_of(vm, data, name, "{}." + name, part_type(data.type, name) if is_record else types.ANY)
        return replace(part, method=(owner, name)) if part.type == types.ANY else part
    if isinstance(data, Obj) and data.get(name) is None and name in getattr(data.cls, "model_fields", ()):
        return NONE
    if isinstance(data, Made):
        return data.fields.get(name) or vm.summary(data)
    if isinstance(data, Many | Open):
        return Method(owner, name)
    outside = isinstance(data, Const) or (isinstance(owner, Ref) and owner.read_only)
    real = getattr(data, "value", None)
    if outside and _is_reassigned(vm, real, name):
        return vm.from_outside(inspect.getattr_static(real, name, None))
    return None


def _is_reassigned(vm: NodeMachine, owner: object, name: str) -> bool:
    file = vars(owner).get("__file__") if isinstance(owner, ModuleType) else None
    if isinstance(file, str) and not is_installed(file) and name in rebound_in(file).variables:
        return True
    return bool(vm.location and name in rebound_in(vm.location.file).attributes) or vm.is_reassigned(name)


def set_attribute(vm: NodeMachine, owner: Value, name: str, value: Value) -> bool:
    data = vm.peek(owner)
    if isinstance(data, Unknown):
        mutate(vm, owner, data, Const(name), value)
    elif isinstance(data, Obj) and isinstance(owner, Ref) and not owner.read_only:
        vm.write(owner, Obj(data.cls, tuple({**dict(data.fields), name: value}.items())))
    elif isinstance(data, Made):
        # The change is not undone on other paths, so the field stands for both values.
        data.fields[name] = derived(types.ANY, value, data.fields.get(name, NONE), mode="in")
        vm.use(value)
    else:
        vm.volatile.attributes.update([name] if isinstance(data, Const | Obj) else [])
        vm.store_outside(value)
        vm.use(value)
    return True


def mutate(
    vm: NodeMachine, target: Value, data: Unknown, key: Value | None, *added: Value, kind: str = "changes"
) -> None:
    """Change an unknown object in place, at one key if that is known."""
    vm.use(*added, *([key] if key else []), inspecting=False)
    name = constant_key(key) if key else None
    for alias in data.aliases:
        if alias.mode != "holds":
            at = replace(alias, path=(*alias.path, name)) if alias.mode == "is" and isinstance(name, str) else alias
            unsure = Lost("it changes an object from a Send, which other tasks may share", vm.location)
            vm.access(at, kind, vm.doubt(unsure) if alias.loose else t.TRUE)
    if isinstance(target, Ref):
        vm.write(target, derived(data.type, data, *added))


def item(vm: NodeMachine, container: Value, key: Value) -> Value | None:
    data, key = vm.peek(container), vm.pick(key)
    name = constant_key(key)
    if isinstance(data, Unknown):
        vm.use(key)
        return part_of(vm, data, name, None if name is None else f"{{}}[{name!r}]", part_type(data.type, name))
    if isinstance(data, Many | Open) or vm.is_vague(key):
        return any_item(vm, container, key)
    # A missing key would end the run, so there is nothing to learn from that path.
    if isinstance(data, Table) and data.cls is dict and name is not None and not vm.catching:
        present = dicts.has(vm, container, key)
        return None if present is t.FALSE else dicts.value_at(vm, container, key)
    return None


def any_item(vm: NodeMachine, container: Value, key: Value) -> Value:
    data = vm.peek(container)
    vm.use(key)
    vm.may_raise()
    if isinstance(data, Table) and data.entries and data.default is None:
        return one_among(vm, [entry.value for entry in data.entries])
    if isinstance(data, Items) and data.items:
        return one_among(vm, list(data.items))
    if isinstance(data, Many):
        return one_among(vm, [entry for _, entry in data.entries])
    vm.use(container)
    return derived(types.ANY, container, mode="in")


def one_among(vm: NodeMachine, values: list[Value]) -> Value:
    options, none_yet = [], t.TRUE
    for value in values[:-1]:
        picked = vm.maybe()
        options.append((none_yet & picked, value))
        none_yet &= ~picked
    return merge([*options, (none_yet, values[-1])]) if values else Unknown()


def any_element(vm: NodeMachine, iterable: Value) -> Value:
    """Some element of a container whose contents are not all known."""
    what = iterable.what if isinstance(iterable, DictView) else None
    data = vm.peek(iterable.target if isinstance(iterable, DictView) else iterable)
    if isinstance(data, Many):
        return one_among(vm, [entry for _, entry in data.entries])
    vm.use(data)
    type_ = type_of(data)
    key, value = (derived(part_type(type_, by_iteration=keys), data, mode="in") for keys in (True, False))
    return Items((key, value), tuple) if what == "items" else value if what == "values" else key


def set_item(vm: NodeMachine, container: Value, key: Value, value: Value) -> bool:
    data, key = vm.peek(container), vm.pick(key)
    if isinstance(data, Unknown):
        echo = _with_extra(vm, data, Table((Entry(t.TRUE, key, value),))) if isinstance(key, Const) else None
        mutate(vm, container, data, key, value)
        if echo and isinstance(container, Ref):
            vm.write(container, replace(derived(data.type, data, value), echo=echo))
    elif isinstance(data, Open) and isinstance(key, Const):
        vm.set_item(known := vm.new(data.known), key, value)
        vm.change(container, Open(_table(vm, known), data.rest))
    elif isinstance(data, Open | Many) or vm.is_vague(key):
        vm.use(key)
        vm.forget(container, key, value)
    else:
        return False
    return True


def _table(vm: NodeMachine, ref: Value) -> Table:
    data = vm.peek(ref)
    assert isinstance(data, Table)
    return data


def _with_extra(vm: NodeMachine, data: Value, extra: Value) -> tuple[str, Value | None] | None:
    """The echo that results from appending a list, or merging a dict, into an echo."""
    if not isinstance(data, Unknown) or data.echo is None:
        return None
    channel, old = data.echo
    if old is None:
        return channel, extra
    if isinstance(old, Items) and isinstance(extra, Items):
        return channel, Items(old.items + extra.items)
    if isinstance(old, Table) and isinstance(extra, Table):
        return channel, vm.peek(vm.binary("or", vm.new(old), vm.new(extra)))
    return channel, Unknown(type_of(old))


def entries_of(vm: NodeMachine, data: Value) -> tuple[tuple[Term, Value], ...]:
    if isinstance(data, Items):
        return tuple((t.TRUE, entry) for entry in data.items)
    if isinstance(data, Table):
        return tuple((entry.guard, entry.key) for entry in data.entries)
    return data.entries if isinstance(data, Many) else ((vm.maybe(), any_element(vm, data)),)


def append(vm: NodeMachine, target: Value, value: Value) -> None:
    extend(vm, target, Items((value,)))


def extend(vm: NodeMachine, target: Value, added: Value) -> None:
    """`added` is the data of a list."""
    target = vm.pick(target)
    data = vm.peek(target)
    if isinstance(target, Ref) and target.read_only:
        vm.forget(target, added)
    elif isinstance(data, Unknown):
        echo = _with_extra(vm, data, added)
        mutate(vm, target, data, None, added)
        if isinstance(target, Ref):
            vm.write(target, replace(derived(data.type, data, added), echo=echo))
    elif isinstance(target, Ref):
        vm.write(target, _joined(vm, data, added))


def _joined(vm: NodeMachine, left: Value, right: Value) -> Value:
    if isinstance(left, Items) and isinstance(right, Items):
        return Items(left.items + right.items, left.cls)
    if isinstance(left, Items) and not left.items and isinstance(right, Unknown):
        return copy_of(vm, right, types.ListOf(part_type(right.type, by_iteration=True)))
    if (echo := _with_extra(vm, left, right)) is not None or isinstance(left, Unknown):
        return replace(vm.summary(left, right, type_=without_none(type_of(left))), echo=echo)
    return Many(entries_of(vm, left) + entries_of(vm, right), set if is_set(left) else getattr(left, "cls", list))


def copy_of(vm: NodeMachine, data: Unknown, type_: types.Type | None = None) -> Unknown:
    same_kind = type_ is None or data.type == types.ANY or type(without_none(data.type)) is type(type_)
    return replace(vm.summary(data, type_=type_ or data.type), echo=data.echo if same_kind else None)


def update(vm: NodeMachine, target: Value, source: Value) -> None:
    """`dict.update`, where either side may be unknown."""
    target = vm.pick(target)
    mine, other = vm.peek(target), vm.peek(source)
    if isinstance(other, Table) and not is_set(other):
        for entry in other.entries:
            vm.merged(lambda: vm.set_item(target, entry.key, entry.value) if vm.branch(entry.guard) else None)  # noqa: B023
    elif isinstance(other, Open):
        update(vm, target, other.known)
        vm.forget(target, other.rest)
    elif isinstance(mine, Unknown):
        mutate(vm, target, mine, None, other)
    elif isinstance(other, Unknown) and other.echo and mine == Table() and isinstance(target, Ref):
        vm.write(target, copy_of(vm, other, types.DictOf(types.ANY, part_type(other.type))))
    elif isinstance(other, Unknown):
        vm.use(other)
        vm.forget(target, other)
    else:
        vm.for_each(source, lambda pair: vm.set_item(target, *vm.unpack(pair, 2)))


def binary(vm: NodeMachine, name: str, left: Value, right: Value, in_place: bool) -> Value:
    one, other = vm.peek(left), vm.peek(right)
    kinds = [without_none(type_of(side)) for side in (one, other)]
    if name == "add" and any(isinstance(kind, types.ListOf) for kind in kinds):
        if in_place and getattr(kinds[0], "cls", list) is list:
            key_order.note(vm, left, key_order.of_items(vm, right))
            extend(vm, left, other)
            return left
        joined = vm.new(_joined(vm, one, other))
        key_order.note(vm, joined, [*key_order.of_items(vm, left), *key_order.of_items(vm, right)])
        return joined
    if name == "or" and any(isinstance(kind, types.DictOf | types.Record) for kind in kinds):
        result = left if in_place else vm.new(Table())
        for source in (left, right)[in_place:]:
            update(vm, result, source)
        return result
    if in_place and (not any(map(is_plain, kinds)) or isinstance(kinds[0], types.ListOf)):
        if isinstance(one, Unknown):
            mutate(vm, left, one, None, other)
        vm.forget(left, other)
    classes = {getattr(kind, "cls", None) if isinstance(kind, types.Scalar) else None for kind in kinds}
    if str in classes and name in ("add", "mod"):
        return key_order.text_from(vm, vm.summary(one, other, type_=types.STR), left, right)
    whole = classes <= {int, bool} and name not in ("truediv", "pow") and classes != {bool}
    if whole or float in classes:
        type_: types.Type = types.INT if whole else types.FLOAT
    else:
        type_ = kinds[0] if isinstance(kinds[0], types.SetOf) else types.ANY
    grows = whole and name in ("add", "mul", "floordiv") and is_nonnegative(one) and is_nonnegative(other)
    return replace(vm.summary(one, other, type_=type_), nonnegative=grows)


def truth(vm: NodeMachine, data: Value) -> Term:
    if isinstance(data, Many):
        return t.any_of(guard for guard, _ in data.entries)
    if isinstance(data, Made):
        return t.TRUE
    vm.use(data, ordered=False)
    subject = subject_of(vm, data)
    return vm.test(Test(subject[0], "truthy", None, subject[1])) if subject else _consistent(vm, data, "truthy")


def _consistent(vm: NodeMachine, data: Value, question: object) -> Term:
    """An unknown answer that is the same each time that it is asked of an immutable value."""
    if not isinstance(data, Unknown) or not is_plain(data.type):
        return vm.maybe()
    return vm.answers.setdefault((data, question), vm.maybe())


def _plain_constant(data: Value) -> tuple[Any] | None:
    raw = data.value if isinstance(data, Const) else data
    if isinstance(raw, Enum) and isinstance(raw, str | int):
        raw = raw.value
    return (raw,) if raw is None or type(raw) in (bool, int, str) or (type(raw) is float and abs(raw) < 1e300) else None


def compare(vm: NodeMachine, name: str, left: Value, right: Value) -> Term:
    if name in ("is not", "not in", "ne"):
        return ~compare(vm, {"is not": "is", "not in": "in", "ne": "eq"}[name], left, right)
    one, other = vm.peek(left), vm.peek(right)
    if name == "in" and isinstance(one, Unknown) and isinstance(other, Items | Table):
        return t.any_of(guard & vm.truth(vm.compare("eq", one, entry)) for guard, entry in entries_of(vm, other))
    if isinstance(other, Unknown) and not isinstance(one, Unknown) and name != "in":
        one, other, name = other, one, _MIRRORED.get(name, name)
    if name == "is" and NONE in (one, other) and not isinstance(one, Unknown):
        return t.boolean(one == other)
    vm.use(one, other, ordered=name != "in" and other != NONE, inspecting=name != "is")
    constant = _plain_constant(one if name == "in" else other)
    if constant is None:
        return vm.maybe()
    if name == "in":
        subject = subject_of(vm, other, f"({constant[0]!r} in {{}})") if "{" not in repr(constant) else None
        return vm.test(Test(subject[0], "truthy", None, subject[1])) if subject else vm.maybe()
    subject = subject_of(vm, one)
    if subject is None or (name == "is" and constant[0] is not None):
        return _consistent(vm, one, (name, constant))
    if name in ("eq", "is"):
        return vm.test(Test(subject[0], "==", constant[0], subject[1]))
    if not isinstance(constant[0], int | float):
        return vm.maybe()
    term = vm.test(Test(subject[0], "<" if name in ("lt", "ge") else ">", constant[0], subject[1]))
    return term if name in ("lt", "gt") else ~term
