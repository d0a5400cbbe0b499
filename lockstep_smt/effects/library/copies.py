"""Copies, and the methods of pydantic models and dataclasses, which are mostly copies."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import cells, loaded
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import ABSENT, MISSING, NONE, NOTHING, Atom, Ref, Value, constant
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import needed, only, rule
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes, classes, conditions, containers
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.lifetimes import Copier
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.model import types
from lockstep_smt.notation.annotations import from_annotation

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MODEL = "pydantic.main.BaseModel"
_COPY_HOOKS = ("__copy__", "__deepcopy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")


def _is_copied(vm: Machine, obj: Obj) -> bool:
    if any(user_method(vm, obj.cls, hook) for hook in _COPY_HOOKS):
        raise NotUnderstood(f"`{obj.cls.__name__}` copies itself in a way of its own")
    return obj.kind == "given" or (
        obj.kind in ("made", "live")
        and (
            obj.cls is None
            or conditions.is_container(obj)
            or vm.table.is_record(obj.cls)
            or vm.table.is_followed(obj.cls)
        )
    )


@rule("copy.deepcopy")
def _deepcopy(vm: Machine, args: Args) -> Value:
    only(args, 1, "x")
    return deep_copy(vm, needed(args, 0, "x"))


def deep_copy(vm: Machine, value: Value) -> Value:
    """The task's own objects get copies of its own, and the shared ones twins that nothing else can reach."""
    if not value.refs:
        return value
    seen, site = inspect(vm, value, mode="kept"), vm.site()
    shared = Copier(vm, site, lambda obj: _is_copied(vm, obj))
    own = {obj: cell for obj, cell in cells.reachable(vm.state.heap, [value]).items() if _is_copied(vm, obj)}
    twins = {
        obj: vm.names.made(vm.names.site(site, place), obj.cls, obj.real, obj.age) for place, obj in enumerate(own)
    }
    reads = seen.deps & (vm.names.mask("read") | vm.names.mask("read", "order")) | seen.order & vm.names.mask(
        "read", "order"
    )

    def change(atom: Atom) -> Atom:
        if type(atom) is not Ref or (atom.obj in vm.state.heap and atom.obj not in twins):
            return atom
        return Ref(twins[atom.obj]) if atom.obj in twins else Ref(shared.obj(atom.obj), None if reads else atom.term)

    vm.state.heap.update({twins[obj]: cell.mapped(lambda held: vm.mapped(held, change)) for obj, cell in own.items()})
    for obj in (obj for obj in seen.objects if loaded.is_message(obj.cls) and (obj in twins or obj.age == "shared")):
        cell = vm.open(twin := twins.get(obj) or shared.obj(obj))[1]
        cell = cell._replace(fields={**cell.fields, loaded.OWN_ID: constant(False)})
        vm.state.heap.update({twin: cell}) if obj in twins else vm.world.put(twin, cell)
    return vm.mapped(value, change).on(reads)


@rule("copy.copy")
def _copy(vm: Machine, args: Args) -> Value:
    value = needed(args, 0, "x")
    if not all(_is_copied(vm, ref.obj) for ref in value.refs):
        raise NotUnderstood("it copies an object of a library's")
    return containers.copy_of(vm, value)


@rule(f"{_MODEL}.{{model_copy,copy}}")
def _model_copy(vm: Machine, args: Args) -> Value:
    only(args, 1, "update", "deep")
    copy = containers.copy_of(vm, args.positional[0])
    copy = conditions.branch(vm, args.keywords.get("deep", NONE), lambda: deep_copy(vm, copy), lambda: copy)
    if "update" in args.keywords:
        containers.update(vm, copy, update := args.keywords["update"], as_mapping=True)
        for name in {name for ref in copy.refs for name in getattr(ref.obj.cls, "model_fields", ())}:
            if lookup(vm, update, constant(name)).present.options:
                classes.mark_set(vm, copy, name)
    return copy


def _class_of(value: Value) -> Any:
    classes_ = {ref.obj.cls for ref in value.refs}
    if len(classes_) != 1 or None in classes_:
        raise NotUnderstood("the class of a value is not known")
    return classes_.pop()


@rule("dataclasses.replace", "copy.replace", flexible=True)
def _replace(vm: Machine, args: Args) -> Value:
    def one(value: Value) -> Value:
        if not dataclasses.is_dataclass(cls := _class_of(value)):
            raise NotUnderstood("it replaces fields of what is not a dataclass")
        keywords = {}
        for name in (field.name for field in dataclasses.fields(cls) if field.init):
            new = conditions.or_default(
                vm,
                args.keywords.get(name, MISSING),
                lookup(vm, args.more_keywords, constant(name)) if args.more_keywords.options else MISSING,
            )
            keywords[name] = conditions.or_default(vm, new, lookup(vm, value, constant(name)))
        return classes.construct(vm, cls, Args((), keywords))

    return vm.each(needed(args, 0), lambda atom: type(atom) is Ref and id(atom.obj.cls), one)


def _dumped(vm: Machine, value: Value) -> Value:
    """Plain data with the same contents."""
    if not value.refs:
        return value
    seen = inspect(vm, value, mode="kept")
    if all(conditions.is_container(obj) or obj.cls is None for obj in seen.objects):
        return deep_copy(vm, value)
    kinds = [
        types.ListOf(types.ANY)
        if loaded.is_subclass(ref.obj.cls, list)
        else types.DictOf(types.STR, types.ANY)
        if ref.obj.cls
        else types.ANY
        for ref in value.refs
    ]
    return vm.join(
        value.where(lambda atom: type(atom) is not Ref), vm.answer(types.one_of(*kinds), seen.deps | seen.order)
    )


def _named_in(vm: Machine, option: Value | None) -> set[str] | None:
    if option is None or option.only == NOTHING:
        return None
    cell = vm.open(option.refs[0].obj)[1] if len(option.refs) == len(option.options) == 1 else None
    if cell is None or not cell.is_closed or option.refs[0].obj.cls not in (set, list, tuple, frozenset):
        raise NotUnderstood("which fields it dumps is not known")
    if not all(type(item.constant) is str for item in cell.fields.values()):
        raise NotUnderstood("which fields it dumps is not known")
    return {item.constant for item in cell.fields.values()}


def _computed_parts(vm: Machine, value: Value) -> int:
    """Dumping a model runs its serializers and computed fields, and those of the models in it."""
    deps = 0
    for obj in inspect(vm, value, mode="kept").objects:
        if loaded.is_model(obj.cls) and vm.table.is_users(obj.cls):
            marks = obj.cls.__pydantic_decorators__
            if marks.field_serializers or marks.model_serializers:
                raise NotUnderstood(f"`{obj.cls.__name__}` has a serializer of its own")
            for name in marks.computed_fields:
                deps |= inspect(vm, vm.attribute(Value(((Ref(obj), 1),)), name).present).deps
    return deps


@rule(f"{_MODEL}.{{model_dump,dict}}", "langchain_core.load.serializable.Serializable.dict", "dataclasses.asdict")
def _dump(vm: Machine, args: Args) -> Value:
    def one(model: Value) -> Value:
        cls, built, deps = _class_of(model), vm.new(dict), _computed_parts(vm, model)
        if (
            not vm.table.is_users(cls)
            or args.keywords.get("by_alias", NONE).only != NOTHING
            or getattr(cls, "model_config", {}).get("extra") == "allow"
        ):
            return vm.answer(types.DictOf(types.STR, types.ANY), inspect(vm, model).deps | deps)
        fields = getattr(cls, "model_fields", None)
        names = (
            [*(n for n, f in fields.items() if not f.exclude), *cls.model_computed_fields]
            if fields is not None
            else [f.name for f in dataclasses.fields(cls)]
        )
        included, excluded = (_named_in(vm, args.keywords.get(option)) for option in ("include", "exclude"))
        flags = {
            name for name, value in args.keywords.items() if name.startswith("exclude_") and value.constant is not False
        }
        for name in (name for name in names if (included is None or name in included) and name not in (excluded or ())):
            value = _dumped(vm, vm.attribute(model, name).present).on(deps)
            if args.keywords.get("mode", constant("python")).constant != "python":
                value = (
                    value
                    if value.of_classes(str, int, float, bool, type(None))
                    else vm.answer(deps=inspect(vm, value).deps)
                )
            if "exclude_none" in flags:
                value = vm.join(
                    vm.mapped(value, lambda atom: ABSENT if atom == NOTHING else atom),
                    value if args.keywords["exclude_none"].constant is not True else MISSING.present,
                )
            changes.set_field(vm, built, name, vm.join(value, MISSING) if flags - {"exclude_none"} else value)
        return built

    return vm.each(needed(args, 0), lambda atom: type(atom) is Ref and id(atom.obj.cls), one)


@rule(
    f"{_MODEL}.{{model_dump_json,json,__repr__,__str__}}",
    "langchain_core.messages.base.BaseMessage.{pretty_repr,text}",
    flexible=True,
)
def _dump_text(vm: Machine, args: Args) -> Value:
    return rows.pure(vm, Row("formats", "", "str"), "model.text", None, args).on(
        _computed_parts(vm, args.positional[0])
    )


rule(f"{_MODEL}.{{model_json_schema,schema,schema_json}}")(lambda vm, args: vm.answer(path=rows.PURE))


@rule(f"{_MODEL}.{{model_validate,parse_obj}}")
def _validate(vm: Machine, args: Args) -> Value:
    cls, data = args.positional[0].refs[0].obj.real, needed(args, 1, "obj")

    def one(part: Value) -> Value:
        if part.refs and loaded.is_subclass(part.refs[0].obj.cls, cls):
            return part
        classes.fill_model(vm, instance := vm.new(cls), Args(more_keywords=part.where(lambda atom: type(atom) is Ref)))
        return instance

    return vm.each(data, lambda atom: type(atom) is Ref and loaded.is_subclass(atom.obj.cls, cls), one)


@rule(f"{_MODEL}.{{model_validate_json,parse_raw}}")
def _parse(vm: Machine, args: Args) -> Value:
    vm.may_fail(deps := inspect(vm, *args.values()[1:]).deps)
    return classes.validated(vm, from_annotation(args.positional[0].refs[0].obj.real), deps, rows.PURE)


@rule(f"{_MODEL}.{{model_construct,construct}}", flexible=True)
def _construct(vm: Machine, args: Args) -> Value:
    classes.fill_model(vm, instance := vm.new(args.positional[0].refs[0].obj.real), args.dropping(1), validate=False)
    return instance
