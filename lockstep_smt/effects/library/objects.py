"""Builtins and helpers that work on objects and functions themselves."""

from __future__ import annotations

import dataclasses
import functools
import types as runtime
import typing
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    MISSING,
    NONE,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    opaque,
)
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import RULES, needed, only, rule
from lockstep_smt.effects.python import attributes, changes, classes, conditions
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.questions import asked
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.notation.annotations import from_annotation

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def is_function(value: Value) -> bool:
    return bool(value.refs) and all(ref.obj.cls in (runtime.FunctionType, runtime.MethodType) for ref in value.refs)


def _classes_in(vm: Machine, value: Value) -> list[Any] | None:
    obj = value.only.obj if type(value.only) is Ref else None
    if obj is not None and obj.cls is tuple and (entries := iterate(vm, value).entries) is not None:
        parts = [_classes_in(vm, entry) for entry in entries]
        return None if None in parts else [cls for part in parts for cls in part or ()]
    real = obj.real if obj is not None and obj.kind == "live" else None
    found = [
        typing.get_origin(each) or each
        for each in (typing.get_args(real) if isinstance(real, runtime.UnionType) else [real])
    ]
    return found if all(isinstance(each, type) and not vm.table.is_users(type(each)) for each in found) else None


def _is_instance(vm: Machine, atom: Atom, wanted: list[Any]) -> bool | None:
    cls = atom.obj.cls if type(atom) is Ref else atom.cls
    if cls is None or cls is object or any(getattr(each, "_is_protocol", False) for each in wanted):
        return None
    if issubclass(cls, tuple(wanted)):
        return True
    declared = type(atom) is Ref and atom.obj.kind == "given" and (not conditions.is_container(atom.obj) or cls is list)
    # A message's content is read as text, but may be a list of blocks. A declared sequence may be a tuple.
    content = (
        type(atom) is Opaque
        and cls is str
        and list in wanted
        and (atom.term is None or "content" in str(terms.spelt(atom.term, str) or "content"))
    )
    ours = cls.__module__.startswith("lockstep_smt.") or cls.__module__ == "collections.abc"
    return (
        None
        if content
        or ours
        or (declared and any(issubclass(each, cls) or (cls is list and each is tuple) for each in wanted))
        else False
    )


@rule("builtins.isinstance")
def _isinstance(vm: Machine, args: Args) -> Value:
    value, wanted = needed(args, 0), _classes_in(vm, needed(args, 1))
    found = []
    for atom, guard in value.options:
        known = None if wanted is None else _is_instance(vm, atom, wanted)
        name = wanted and vm.names.term("const", tuple(map(id, wanted)))
        term = terms.applied(vm.names, "isinstance", terms.exact(getattr(atom, "term", None)), name or None)
        found.append(vm.under(asked(vm, "truthy", term) if known is None else constant(known), guard))
    return vm.join(*found).on(value.deps | args.positional[1].deps)


@rule("builtins.type")
def _type(vm: Machine, args: Args) -> Value:
    only(args, 1)

    def one(atom: Atom) -> Value:
        cls = atom.obj.cls if type(atom) is Ref else atom.cls
        vague = (
            cls is None
            or cls is object
            or cls.__module__.startswith("lockstep_smt.")
            or (type(atom) is Ref and atom.obj.kind == "given" and not conditions.is_container(atom.obj))
        )
        return vm.answer(path=rows.PURE) if vague else vm.world.adopt(cls)

    return vm.join(*(vm.under(one(atom), guard) for atom, guard in needed(args, 0).options)).on(args.positional[0].deps)


rule("builtins.callable")(
    lambda vm, args: constant(True) if is_function(needed(args, 0)) else vm.unknown_truth(needed(args, 0).deps)
)
rule("builtins.id")(lambda vm, args: opaque(int, needed(args, 0).deps | vm.source("varies")))
rule("typing.cast")(lambda vm, args: needed(args, 1, "val"))
rule("builtins.slice")(lambda vm, args: opaque(slice, inspect(vm, *args.values()).deps))
rule("builtins.object.{__init__,__init_subclass__}", flexible=True)(lambda vm, args: NONE)


@rule("builtins.vars")
def _vars(vm: Machine, args: Args) -> Value:
    if any(attributes.is_namespace(ref.obj) for ref in needed(args, 0).refs):
        raise NotUnderstood("it takes the namespace of a module or a class")
    return needed(args, 0)


def _names_of(vm: Machine, owner: Value, name: Value) -> list[str]:
    """The attributes that a computed name can be."""
    if all(type(atom) is Const for atom in name.atoms):
        return [str(atom[0]) for atom in name.atoms]
    found: dict[str, None] = {}
    for obj in (ref.obj for ref in owner.refs):
        if attributes.is_namespace(obj) and not vm.table.is_users(obj.real):
            raise NotUnderstood("it takes an attribute of a library by a computed name")
        spaces = (
            [obj.real]
            if isinstance(obj.real, runtime.ModuleType)
            else getattr(obj.real if isinstance(obj.real, type) else obj.cls, "__mro__", ())
        )
        found.update(
            {
                key: None
                for space in spaces
                if vm.table.is_followed(space)
                for key in vars(space)
                if not key.startswith(("__", "model_", "_abc"))
            }
        )
    from lockstep_smt.model.keys import may_be_equal

    return [key for key in found if any(may_be_equal(terms.key_of(atom), key) for atom in name.atoms)]


def _any_attribute(vm: Machine, owner: Value, name: Value) -> Value:
    if type(name.constant) is str:
        return vm.attribute(owner, name.constant).on(name.deps)
    known = all(type(atom) is Const for atom in name.atoms)
    guards = {atom[0]: guard for atom, guard in name.options} if known else {}
    arms = [(guards.get(key, 1), functools.partial(vm.attribute, owner, key)) for key in _names_of(vm, owner, name)]
    plain = owner.where(lambda atom: type(atom) is Ref and atom.obj.kind in ("made", "live", "given"))
    others = (
        []
        if known
        else [
            (
                1,
                lambda: vm.join(
                    lookup(vm, plain, name),
                    owner.where(lambda atom: atom not in plain.atoms and type(atom) is Ref),
                    MISSING,
                ),
            )
        ]
    )
    return vm.fork([*arms, *others], name.deps)


@rule("builtins.getattr")
def _getattr(vm: Machine, args: Args) -> Value:
    found = _any_attribute(vm, needed(args, 0), needed(args, 1))
    if args.get(2) is None:
        vm.may_fail(found.deps if found.may_be_absent else 0)
    return conditions.or_default(vm, found, args.get(2) or BOTTOM)


rule("builtins.hasattr")(lambda vm, args: conditions.presence(vm, _any_attribute(vm, needed(args, 0), needed(args, 1))))


def _assigned(vm: Machine, owner: Value, name: str, value: Value | None) -> Value:
    attributes.assign(vm, owner, name, value)
    return NONE


def _is_read_only(owner: Value, name: str) -> bool:
    """To set or delete such a property only raises."""
    found = (getattr(ref.obj.cls, name, None) for ref in owner.refs)
    return all(type(each) is property and each.fset is None and each.fdel is None for each in found)


@rule("builtins.{setattr,delattr}")
def _setattr(vm: Machine, args: Args) -> Value:
    owner, name, value = needed(args, 0), needed(args, 1), args.get(2)
    if all(type(atom) is Const for atom in name.atoms):
        return vm.each(name, lambda atom: atom, lambda one: _assigned(vm, owner, str(one.constant), value))
    if any(
        attributes.place_of(vm, owner, key) is None or attributes.is_namespace(ref.obj)
        for ref in owner.refs
        for key in ["", *_names_of(vm, owner, name)]
        if not _is_read_only(owner, key)
    ):
        raise NotUnderstood("it sets an attribute by a computed name, where that may run code")
    vm.may_fail(name.deps)
    return _set_plainly(vm, args)


@rule(
    "builtins.object.{__setattr__,__delattr__}",
    "pydantic.main.BaseModel.__setattr__",
    "builtins.BaseException.__setattr__",
)
def _set_plainly(vm: Machine, args: Args) -> Value:
    owner, name, value = needed(args, 0), needed(args, 1), args.get(2)
    if value is None:
        changes.remove(vm, owner, name)
    else:
        changes.store(vm, owner, name, value)
    return NONE


_SETTINGS = (
    "pydantic_settings.main.BaseSettings",
    "lockstep_smt.load.stubs.missing_keys.Placeholders.settings_class.<locals>.BaseSettings",
)


def _from_the_environment(vm: Machine, cls: Any) -> dict[str, Value]:
    """Whatever its default, a setting may be any value of its type, and is the same each time that it is read."""

    def setting(name: str, annotation: Any) -> Value:
        value = vm.world.given((cls, name), from_annotation(annotation), None, name)
        return vm.known_as(value, vm.names.term("loaded", name, id(cls)))

    return {name: setting(name, each.annotation) for name, each in cls.model_fields.items()}


def initialise(vm: Machine, instance: Value, cls: Any, args: Args) -> Value:
    """The `__init__` of a library's class that only keeps what it is given."""
    if loaded.is_a(cls, *_SETTINGS):
        classes.fill_model(vm, instance, replace(args, keywords={**_from_the_environment(vm, cls), **args.keywords}))
    elif loaded.is_model(cls):
        classes.fill_model(vm, instance, args)
    elif dataclasses.is_dataclass(cls) and not vm.table.is_users(cls):
        classes.generated_method(vm, instance, cls, "__init__", args)
    else:
        if loaded.is_subclass(cls, BaseException):
            changes.set_field(vm, instance, "args", new_sequence(vm, tuple, *args.positional))
        RULES["builtins.dict.update"](vm, Args((instance,), args.keywords, more_keywords=args.more_keywords))
    return NONE
