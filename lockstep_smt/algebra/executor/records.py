"""Build and copy instances of users' classes: TypedDicts, named tuples, dataclasses, pydantic models and enums."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Mapping, Sequence
from enum import Enum, Flag
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import classes, dicts, keys, scalars
from lockstep_smt.algebra.executor.callables import Keywords
from lockstep_smt.algebra.executor.heap import is_mutable
from lockstep_smt.algebra.executor.recursion import classes_of
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    Const,
    Items,
    Map,
    Obj,
    Opaque,
    Seq,
    Sym,
    Table,
    Value,
    children,
    is_set,
    options_of,
)
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.notation.bounds import are_only_bounds, bounds_in
from lockstep_smt.notation.classes import is_model, is_named_tuple, is_typed_dict
from lockstep_smt.notation.plain_classes import plain_parameters
from lockstep_smt.smt import terms as t
from lockstep_smt.support.signatures import signature_of

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def instance(vm: Machine, data: Value) -> Value:
    return vm.new(data) if is_mutable(data) else data


def construct(vm: Machine, cls: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    classes.require_default(type(cls), "__call__")
    if is_typed_dict(cls):
        return vm.call(Const(dict), arguments, keywords)
    if issubclass(cls, Enum) and len(arguments) == 1:
        return _member(vm, cls, arguments[0])
    if (parameters := plain_parameters(cls)) is not None:
        # Its `__init__` assigns each of these, and reads none.
        made = vm.new(Obj(cls, tuple((name, Const(None)) for name in parameters)))
        vm.call(Const(cls.__init__), [made, *arguments], keywords)
        return made
    classes.require_default(cls, "__init__", "__post_init__", "model_post_init", "__setattr__")
    if is_named_tuple(cls):
        if "_fields" not in vars(cls):
            raise Unsupported(f"creating a `{cls.__name__}`")
        given = _named(cls._fields, arguments, keywords)
        defaults = {name: vm.adopt(value) for name, value in cls._field_defaults.items()}
        return Items(tuple(item for _, item in _complete(cls._fields, {**defaults, **given})), cls)
    classes.require_default(cls, "__new__")
    if is_model(cls) and not arguments:
        return _validated(vm, cls, keywords)
    return _dataclass(vm, cls, arguments, keywords)


def _member(vm: Machine, cls: type[Enum], value: Value) -> Value:
    classes.require_default(cls, "_missing_")
    for member in keys.members_of(cls):
        if vm.look(value) == Const(member) or vm.holds(vm.compare("eq", value, vm.adopt(member.value))):
            return Const(member)
    raise Unsupported(f"creating a `{cls.__name__}` from this value") if issubclass(cls, Flag) else Raised(ValueError)


def _dataclass(vm: Machine, cls: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if "__dataclass_fields__" not in vars(cls) or hasattr(cls, "__pydantic_fields__"):
        raise Unsupported(f"creating a `{cls.__name__}`")
    fields = dataclasses.fields(cls)
    members = (inspect.getattr_static(cls, field.name, None) for field in fields)
    if any(hasattr(type(each), "__set__") and not inspect.ismemberdescriptor(each) for each in members):
        raise Unsupported(f"creating a `{cls.__name__}`, some of whose fields are computed")
    if set(signature_of(cls.__init__).parameters) - {"self", *(field.name for field in fields)}:
        raise Unsupported(f"creating a `{cls.__name__}`, which takes arguments that are not fields")
    if not all(field.init for field in fields) or not cls.__dataclass_params__.init:
        raise Unsupported(f"creating a `{cls.__name__}`, some of whose fields are set elsewhere")
    given = _named([field.name for field in fields if not field.kw_only], arguments, keywords)
    for field in fields:
        if field.name not in given and field.default is not dataclasses.MISSING:
            given[field.name] = vm.adopt(field.default)
        elif field.name not in given and field.default_factory is not dataclasses.MISSING:
            given[field.name] = vm.call(Const(field.default_factory), [])
    return instance(vm, Obj(cls, _complete([field.name for field in fields], given)))


def _named(names: Sequence[str], arguments: Sequence[Value], keywords: Keywords) -> dict[str, Value]:
    if len(arguments) > len(names) or not keywords.keys().isdisjoint(names[: len(arguments)]):
        raise Raised(TypeError)
    return {**dict(zip(names, arguments, strict=False)), **keywords}


def _complete(names: Sequence[str], given: Mapping[str, Value]) -> tuple[tuple[str, Value], ...]:
    if given.keys() != set(names):
        raise Raised(TypeError)
    return tuple((name, given[name]) for name in names)


@functools.cache
def plain_fields(model: Any) -> dict[str, types.Type]:
    """The field types of a pydantic model that neither converts nor checks values beyond their types."""
    decorators = model.__pydantic_decorators__
    customised = any(getattr(decorators, field.name) for field in dataclasses.fields(decorators))
    fussy = any(
        not are_only_bounds(f.metadata) or f.alias or f.validation_alias or f.exclude
        for f in model.model_fields.values()
    )
    annotated = any("Annotated" in repr(field.annotation) for field in model.model_fields.values())
    record = from_annotation(model)
    if customised or fussy or annotated or set(model.model_config) - {"frozen"} or not isinstance(record, types.Record):
        raise Unsupported(f"`{model.__name__}`, which has validators, constraints, aliases or settings")
    return dict(record.fields)


def _validated(vm: Machine, model: Any, keywords: Keywords) -> Value:
    given = {}
    for name, type_ in plain_fields(model).items():
        field = model.model_fields[name]
        if name in keywords:
            if not fits(vm, vm.lend(keywords[name]), type_):
                raise Unsupported(f"a value that `{model.__name__}.{name}` may convert or reject")
            for kind, limit in bounds_in(field.metadata) if vm.pick(keywords[name]) != Const(None) else ():
                if not vm.holds(vm.compare(kind, keywords[name], Const(limit))):
                    raise Raised(ValueError)
            # Validation copies some containers and shares others, so neither side may be changed afterwards.
            given[name] = vm.item_of_list(vm.freeze(keywords[name]))
        elif field.default_factory is not None:
            given[name] = vm.call(Const(field.default_factory), [])
        elif not field.is_required():
            given[name] = vm.thaw(vm.freeze(vm.adopt(field.default)))
        else:
            raise Raised(ValueError)
    return vm.new(Obj(model, tuple(given.items())))


def model_validate(vm: Machine, model: Any, given: Value) -> Value:
    data = vm.peek(given)
    plain_fields(model)
    if isinstance(data, Obj) and data.cls is model:
        return given
    if not isinstance(data, Table) or data.cls is not dict:
        raise Unsupported("`model_validate` of something other than a dict with known keys")
    return construct(vm, model, [], dicts.as_keywords(vm, given))


def fits(vm: Machine, value: Value, type_: types.Type) -> bool:
    """Whether the frozen value is plainly of exactly this type."""
    possible = (option for guard, option in options_of(value) if vm.evident(guard) is not False)
    members = types.members_of(type_)
    records = (each for each in members if each == types.NONE or getattr(each, "kind", "") in ("pydantic", "dataclass"))
    takes_subtrees = vm.hypothesis and vm.hypothesis.classes <= {cls for each in records for cls in classes_of(each)}
    return all(
        (takes_subtrees and isinstance(option, Opaque)) or any(_is_exactly(vm, option, member) for member in members)
        for option in possible
    )


def _is_exactly(vm: Machine, value: Value, type_: types.Type) -> bool:
    match type_, value:
        case (types.AnyType(), _) | (types.Foreign(), Opaque()):
            return True
        case types.Foreign(), Table():
            return value == Table() and bool(vm.hypothesis and vm.hypothesis.has_empty_dict)
        case types.Foreign(_, hint), Sym() | Const():
            return hint is scalars.class_of(value) and hint in scalars.EXACT | scalars.ORDERED
        case types.Scalar(cls), Sym() | Const():
            return cls is (value.cls if isinstance(value, Sym) else type(value.value))
        case types.Choice(values), Const():
            return value in map(Const, values)
        case types.ListOf(item, cls), Items(items):
            return value.cls is cls and all(fits(vm, part, item) for part in items)
        case types.ListOf(item, cls), Seq(parts):
            return value.cls is cls and all(fits(vm, part.item, item) for part in parts)
        case types.TupleOf(members), Items(items, cls) if cls is tuple and len(members) == len(items):
            return all(fits(vm, part, member) for part, member in zip(items, members, strict=True))
        case ((types.SetOf(key, cls) | types.DictOf(key, _, cls)), Table() | Map()) if value.cls is cls:
            held = getattr(type_, "value", types.ANY)
            if isinstance(value, Table):
                return all(fits(vm, e.key, key) and (is_set(value) or fits(vm, e.value, held)) for e in value.entries)
            empty = value.part.present is t.FALSE
            return empty or (
                (key in (value.key_type, types.ANY) or types.Scalar(getattr(key, "hint", object)) == value.key_type)
                and fits(vm, value.part.item, held)
            )
        case types.Record(cls, "pydantic" | "dataclass", fields), Obj():
            return value.cls is cls and all(fits(vm, value.get(name) or value, item) for name, item in fields)
        case types.Record(_, "typeddict", fields, optional), Table(entries, cls) if cls is dict:
            declared = {Const(name): item for name, item in fields}
            certain = {entry.key for entry in entries if entry.guard is t.TRUE}
            return all(name in optional or Const(name) in certain for name, _ in fields) and all(
                isinstance(entry.key, Const) and entry.key in declared and fits(vm, entry.value, declared[entry.key])
                for entry in entries
            )
        case types.Record(cls, "namedtuple", fields), Items(items):
            return value.cls is cls and all(fits(vm, part, f[1]) for part, f in zip(items, fields, strict=True))
    return False


def with_fields(vm: Machine, data: Obj, changes: Keywords) -> Value:
    if any(data.get(name) is None for name in changes):
        raise Unsupported(f"setting an attribute that `{data.cls.__name__}` does not declare")
    return instance(vm, Obj(data.cls, tuple((name, changes.get(name, item)) for name, item in data.fields)))


def has_no_records(value: Value) -> bool:
    """Whether dumping this frozen value to plain data leaves it as it is."""
    special = isinstance(value, Obj | Opaque) or (isinstance(value, Items) and value.cls not in (list, tuple))
    keyed = isinstance(value, Map) and not isinstance(value.key_type, types.Scalar)
    return not special and not keyed and all(map(has_no_records, children(value)))
