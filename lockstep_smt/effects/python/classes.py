"""Making instances: of plain classes, dataclasses, named tuples and pydantic models, with their validators."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Iterator
from enum import Enum
from types import FunctionType
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import (
    ABSENT,
    BOTTOM,
    MISSING,
    NONE,
    NOTHING,
    Atom,
    Const,
    Ref,
    Value,
    constant,
    deps_of,
    opaque,
)
from lockstep_smt.effects.python import changes, conditions, containers
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import member, user_method
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect as read_whole
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.notation.classes import converts, is_named_tuple, is_typed_dict
from lockstep_smt.support.signatures import signature_of

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


class Unset(Enum):
    """With a name, the key of a model's field that says whether that field was left to its default."""

    KEY = "unset"


def is_generated(function: FunctionType) -> bool:
    """By `dataclass` or `namedtuple`."""
    return inspect.unwrap(function).__code__.co_filename == "<string>" or function.__globals__.get("__name__") in (
        "dataclasses",
        "collections",
    )


def generated_method(vm: Machine, receiver: Value, cls: Any, name: str, args: Args) -> Value:
    if name == "__init__":
        _fill_dataclass(vm, receiver, cls, args)
        return NONE
    if name in ("_asdict", "_replace"):
        built = vm.new(dict if name == "_asdict" else cls)
        for field in cls._fields:
            changes.set_field(vm, built, field, args.keywords.get(field) or vm.attribute(receiver, field).present)
        return built
    return vm.answer(deps=read_whole(vm, receiver, *args.values()).deps)


def _argument(vm: Machine, args: Args, place: int | None, *names: str) -> Value:
    """ABSENT is among the options if it may not be given."""
    if place is not None and place < len(args.positional):
        return args.positional[place]
    value = MISSING
    for name in names:
        value = conditions.or_default(vm, value, args.keywords.get(name, MISSING))
        value = (
            conditions.or_default(vm, value, lookup(vm, args.more_keywords, constant(name)))
            if args.more_keywords.options
            else value
        )
    return vm.join(value, args.more) if place is not None and value.may_be_absent else value


def _fill_dataclass(vm: Machine, instance: Value, cls: Any, args: Args) -> None:
    fields = dataclasses.fields(cls)
    if any(field._field_type.name == "_FIELD_INITVAR" for field in cls.__dataclass_fields__.values()) or hasattr(
        cls, "__pydantic_validator__"
    ):
        raise NotUnderstood(f"how `{cls.__name__}` is initialised is not understood")
    places = [field.name for field in fields if field.init and not field.kw_only]
    for field in fields:
        value = (
            _argument(vm, args, places.index(field.name) if field.name in places else None, field.name)
            if field.init
            else MISSING
        )

        def default(field: Any = field) -> Value:
            if field.default_factory is not dataclasses.MISSING:
                return vm.call(vm.world.adopt(field.default_factory), given())
            return BOTTOM if field.default is dataclasses.MISSING else vm.world.default(cls, field.name, field.default)

        if (value := _or(vm, value, default)).options:
            changes.set_field(vm, instance, field.name, value)
    if member(instance.refs[0].obj.cls, "__post_init__"):
        vm.call_method(instance, "__post_init__", given())


def _or(vm: Machine, value: Value, default: Any) -> Value:
    if not value.may_be_absent:
        return value
    other = default()
    return conditions.or_default(vm, value, other) if other.options else vm.surely(value)


def _fits(atom: Atom, type_: types.Type) -> bool:
    """Whether pydantic surely keeps it as it is, or as a copy with the same items."""
    if type_ == types.ANY:
        return True
    for each in types.members_of(type_):
        cls = loaded.class_of(each)
        if type(atom) is Ref:
            items = [part for part in (getattr(each, "item", None), getattr(each, "value", None)) if part is not None]
            simple = not any(_models_in(item) or item in (types.INT, types.FLOAT, types.BOOL) for item in items)
            if cls is None or (loaded.is_subclass(atom.obj.cls, cls) and (simple or atom.obj.kind == "given")):
                return True
        elif atom.cls is cls or (isinstance(each, types.Choice) and any(type(v) is atom.cls for v in each.values)):
            return True
    return False


def _models_in(type_: types.Type) -> list[Any]:
    parts = [getattr(type_, name, None) for name in ("item", "value")]
    parts += [
        *getattr(type_, "members", ()),
        *getattr(type_, "items", ()),
        *(part for _, part in getattr(type_, "fields", ())),
    ]
    own = [cls] if loaded.is_model(cls := loaded.class_of(type_)) or dataclasses.is_dataclass(cls) else []
    return list(dict.fromkeys([*own, *(cls for part in parts if part is not None for cls in _models_in(part))]))


def _declared(cls: Any) -> dict[str, tuple[Any, Any]]:
    """The annotation and the default factory of each field that a model or a dataclass is given."""
    if loaded.is_model(cls):
        return {name: (field.annotation, field.default_factory) for name, field in cls.model_fields.items()}
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
    return {each.name: (each.type, each.default_factory) for each in fields if each.init}


def _is_code(factory: Any) -> bool:
    return callable(factory) and factory not in (list, dict, set, frozenset, tuple, str, int, float)


def runs_code(vm: Machine, cls: Any) -> bool:
    """Whether validating data as this class may run code of the project's."""
    return vm.table.is_users(cls) and (converts(cls) or any(_is_code(each) for _, each in _declared(cls).values()))


def validated(vm: Machine, type_: types.Type, deps: int, path: str = "", request: Any = None) -> Value:
    """Data of the type, as pydantic builds it from what is not known. Validators and default factories run."""
    value = vm.answer(type_, deps, request, path)
    for cls in (cls for cls in _models_in(type_) if runs_code(vm, cls) and cls not in vm.validating):
        vm.validating.add(cls)
        try:
            fields = {
                name: vm.join(vm.answer(from_annotation(hint), deps), MISSING if _is_code(factory) else BOTTOM)
                for name, (hint, factory) in _declared(cls).items()
            }
            made = vm.sometimes(lambda: construct(vm, cls, Args((), fields)))  # noqa: B023
            value = value.on(read_whole(vm, made).deps)
            if made.options:
                # A validator may put anything in a field, such as a shared object.
                vm.escape(made)
                for ref in (ref for ref in value.refs if ref.obj.cls is cls):
                    vm.world.put(ref.obj, vm.open(made.refs[0].obj)[1])
        finally:
            vm.validating.remove(cls)
    return value


def _apply(vm: Machine, function: Any, value: Value, whole: Value) -> Value:
    """A validator gets the value, then perhaps a handler and an object with the other fields."""
    parameters = [each for each in signature_of(function).parameters.values() if each.default is each.empty]
    info = vm.new(None, Cell({"data": whole}, rest=NONE))
    return vm.call(vm.world.adopt(function), given(*[value, info][: max(len(parameters), 1)]))


def _validators(cls: Any, name: str) -> Iterator[tuple[str, Any]]:
    decorators = cls.__pydantic_decorators__
    for each in (*decorators.validators.values(), *decorators.field_validators.values()):
        if {name, "*"} & set(each.info.fields):
            yield each.info.mode, each.func
    for mark in cls.model_fields[name].metadata:
        if hasattr(mark, "func") and type(mark).__name__.endswith("Validator"):
            yield type(mark).__name__.removesuffix("Validator").lower(), mark.func


def _checked(vm: Machine, instance: Value, cls: Any, name: str, value: Value) -> Value:
    hooks, type_ = (
        list(_validators(cls, name)) if vm.table.is_users(cls) else [],
        from_annotation(cls.model_fields[name].annotation),
    )
    if any(mode == "wrap" for mode, _ in hooks):
        raise NotUnderstood(f"`{cls.__name__}` has a validator that wraps")
    for _, function in (hook for hook in hooks[::-1] if hook[0] != "after"):
        value = _apply(vm, function, value, instance)
    if not all(_fits(atom, type_) for atom in value.atoms):
        deps = read_whole(vm, value, mode="compared").deps
        vm.may_fail(deps)
        kept = value.where(lambda atom: type(atom) is Ref or _fits(atom, type_))
        value = vm.join(kept, validated(vm, type_, deps)._replace(order=value.order))
    # A list, a dict or a set is copied, though its items are not.
    copies = value.refs and all(ref.obj.cls in (list, dict, set) for ref in value.refs) and type_ != types.ANY
    if (
        copies
        and not vm.sharing_copies
        and not any(isinstance(each, types.Foreign) for each in types.members_of(type_))
    ):
        value = containers.copy_of(vm, value)
    for _, function in (hook for hook in hooks if hook[0] == "after"):
        value = _apply(vm, function, value, instance)
    return value


def _model_hooks(vm: Machine, cls: Any, mode: str) -> list[Any]:
    decorators = cls.__pydantic_decorators__
    if not vm.table.is_users(cls):
        return []
    if decorators.root_validators or any(each.info.mode == "wrap" for each in decorators.model_validators.values()):
        raise NotUnderstood(f"`{cls.__name__}` has a validator that wraps")
    return [each.func for each in decorators.model_validators.values() if each.info.mode == mode]


def fill_model(vm: Machine, instance: Value, args: Args, validate: bool = True) -> None:
    cls = instance.refs[0].obj.cls
    for hook in _model_hooks(vm, cls, "before") if validate else ():
        containers.update(vm, data := vm.new(dict), args.more_keywords, as_mapping=True)
        for name, value in args.keywords.items():
            changes.set_field(vm, data, name, value)
        args = Args(more_keywords=_apply(vm, hook, data, data))
    for name, field in cls.model_fields.items():
        aliases = [alias for alias in (field.validation_alias, field.alias) if alias is not None]
        if not all(isinstance(alias, str) for alias in aliases):
            raise NotUnderstood(f"the aliases of `{cls.__name__}` are not understood")
        place = 0 if name in ("content", "page_content", "root") and args.positional else None
        value = _argument(vm, args, place, *dict.fromkeys([*aliases, name]))
        value = vm.join(value, MISSING) if aliases and name in args.keywords else value
        if value.present.options and validate and vm.table.is_users(cls):
            value = vm.join(
                _checked(vm, instance, cls, name, value.present), value.where(lambda atom: atom is MISSING.only)
            )
        if name == "id" and loaded.is_message(cls):
            changes.set_field(vm, instance, loaded.OWN_ID, constant(all(a in (ABSENT, NOTHING) for a in value.atoms)))
        if field.default is None and vm.table.is_users(cls):
            changes.set_field(vm, instance, (Unset.KEY, name), conditions.negated(conditions.presence(vm, value)))
        if (value := _or(vm, value, lambda: _default(vm, cls, field, name))).options and not vm.ended:  # noqa: B023
            changes.set_field(vm, instance, name, value)
    if cls.model_config.get("extra") == "allow":
        containers.update(vm, instance, args.more_keywords, as_mapping=True)
        for name in args.keywords.keys() - cls.model_fields.keys():
            changes.set_field(vm, instance, name, args.keywords[name])
    for name, private in cls.__private_attributes__.items():
        changes.set_field(
            vm,
            instance,
            name,
            vm.join(_default(vm, cls, private, name), BOTTOM)
            if private.default_factory or type(private.default).__name__ != "PydanticUndefinedType"
            else MISSING,
        )
    hook = inspect.unwrap(cls.model_post_init)
    if vm.table.is_followed(hook):
        vm.call(vm.world.adopt(hook), given(instance, NONE))
    for hook in _model_hooks(vm, cls, "after") if validate else ():
        _apply(vm, hook, instance, instance)


def _default(vm: Machine, cls: type, field: Any, name: str) -> Value:
    from lockstep_smt.effects.library.copies import deep_copy

    if str(getattr(field.default_factory, "__module__", "")).startswith("langchain_core."):
        made = field.default_factory()
        return (
            vm.new(type(made)) if made in ([], {}) else opaque(str) if type(made) is str else vm.answer(path="<pure>")
        )
    if field.default_factory is not None:
        return vm.call(vm.world.adopt(field.default_factory), given())
    if type(field.default).__name__ == "PydanticUndefinedType":
        return BOTTOM
    default = vm.world.default(cls, name, field.default)
    is_empty = type(field.default) in (list, dict, set) and not field.default
    is_fixed = is_empty and not vm.world.settings.may_hold_anything(field.default)
    return vm.new(type(field.default)) if is_fixed else deep_copy(vm, default)


def mark_set(vm: Machine, instance: Value, name: str) -> None:
    for key in ((Unset.KEY, name), *([loaded.OWN_ID] if name == "id" else [])):
        own = instance.where(lambda atom: type(atom) is Ref and key in vm.open(atom.obj)[1].fields)  # noqa: B023
        if own.options:
            changes.set_field(vm, own, key, constant(False))


def assign_validated(vm: Machine, instance: Value, name: str, value: Value) -> None:
    cls = instance.refs[0].obj.cls
    changes.set_field(
        vm, instance, name, _checked(vm, instance, cls, name, value) if name in cls.model_fields else value
    )
    mark_set(vm, instance, name)
    if cls not in vm.validating:
        vm.validating.add(cls)
        try:
            for hook in (*_model_hooks(vm, cls, "before"), *_model_hooks(vm, cls, "after")):
                _apply(vm, hook, instance, instance)
        finally:
            vm.validating.remove(cls)


def construct(vm: Machine, cls: Any, args: Args) -> Value:
    from lockstep_smt.effects.library import dispatch

    if (made := vm.host.construct(vm, cls, args)) is not None:
        return made
    if user_method(vm, type(cls), "__call__"):
        raise NotUnderstood(f"the metaclass of `{cls.__name__}` makes its instances")
    if issubclass(cls, Enum):
        vm.may_fail(deps_of(*args.values()))
        if user_method(vm, cls, "_missing_"):
            hook = vm.world.adopt(cls._missing_)
            return vm.join(*map(constant, cls)).on(
                vm.sometimes(lambda: vm.call(hook, args)).deps | deps_of(*args.values())
            )
        members = [
            each
            for each in cls
            if not args.positional or type(known := args.positional[0].only) is not Const or known.value == each.value
        ]
        return vm.join(*map(constant, members or list(cls))).on(deps_of(*args.values()))
    if is_typed_dict(cls):
        return vm.call(vm.world.adopt(dict), args)
    if is_named_tuple(cls):
        defaults = {name: vm.world.default(cls, name, value) for name, value in cls._field_defaults.items()}
        fields = {
            name: _or(vm, _argument(vm, args, place, name), lambda: defaults.get(name, BOTTOM))  # noqa: B023
            for place, name in enumerate(cls._fields)
        }
        return vm.new(cls, Cell(dict(fields.items())))
    if not vm.table.is_followed(cls):
        return dispatch.construct(vm, cls, args)
    instance = (
        vm.call(vm.world.adopt(cls.__new__), args.after(vm.world.adopt(cls)))
        if user_method(vm, cls, "__new__")
        else vm.new(cls)
    )
    vm.call_method(
        instance.where(lambda atom: type(atom) is Ref and loaded.is_subclass(atom.obj.cls, cls)), "__init__", args
    )
    if user_method(vm, cls, "__del__") and not vm.ended:
        _free_at_any_time(vm, instance, f"`{cls.__name__}` runs code when it is freed")
    return instance


def _free_at_any_time(vm: Machine, instance: Value, reason: str) -> None:
    from lockstep_smt.effects.python import fallback, tasks

    with fallback.doubting(vm, reason):
        tasks.run_child(vm, [instance], lambda: vm.call_method(instance, "__del__", given()), thread=True)
