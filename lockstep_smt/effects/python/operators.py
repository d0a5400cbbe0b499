"""Arithmetic, concatenation and text."""

from __future__ import annotations

import ast
import collections
import contextlib
import operator
import pathlib
from collections.abc import Hashable, KeysView, Sequence
from typing import TYPE_CHECKING, Any, cast

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NONE,
    NOTHING,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    opaque,
    reference,
    value_of,
)
from lockstep_smt.effects.python import changes, containers
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.conditions import is_container, is_untyped
from lockstep_smt.effects.python.iteration import elements, new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.reading import inspect, is_sequence, is_set, term_of
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

OPERATORS: dict[type, str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv", ast.Mod: "mod",
    ast.Pow: "pow", ast.BitOr: "or", ast.BitAnd: "and", ast.BitXor: "xor", ast.LShift: "lshift", ast.RShift: "rshift",
    ast.MatMult: "matmul",
}  # fmt: skip
NO_ITEMS = "the empty slice"
_SYMBOLS = {"add": "+", "sub": "-", "mul": "*"}
_MERGING = ("add", "mul", "sub", "or", "and", "xor")
_NUMBERS = (int, bool, float)
MOST_TEXTS, _LONGEST_TEXT = 24, 2000


def text_term(vm: Machine, atom: Atom, whole: Term | None) -> Term | str | None:
    """A piece of a text."""
    if type(atom) is Const and atom.cls in (str, int, bool, type(None), float):
        return str(atom.value)
    if type(atom) is Opaque and atom.cls is str:
        return atom.term
    if type(atom) is Opaque and atom.cls is pathlib.Path and atom.term is not None and atom.term.op == "path":
        spelling: Term | str | None = atom.term.args[0]
        return spelling
    return terms.applied(
        vm.names, "number" if type(atom) is Opaque and atom.cls is int else "shown", terms.exact(whole)
    )


def text_of(vm: Machine, term: Term | None, deps: int) -> Value:
    if term is not None and term.op == "const" and len(term.args[0]) <= _LONGEST_TEXT:
        return constant(term.args[0], deps)
    return opaque(str, deps, term)


def formatted(vm: Machine, pieces: Sequence[Value]) -> Value:
    """The text that these make together, each as `str` shows it."""
    seen = inspect(vm, *pieces)
    texts: list[tuple[list[Term | str | None], int]] = [([], 1)]
    for piece in pieces:
        whole = term_of(vm, piece) if seen.stable else None
        if (
            piece.refs
            or len(texts) * len(piece.options) > MOST_TEXTS
            or (whole is not None and len(piece.options) > 1 and not all(type(a) is Const for a in piece.atoms))
        ):
            atom = piece.only or (Opaque(str, whole) if piece.of_classes(str) else Opaque(object))
            options: Any = [(text_term(vm, atom, whole), 1)]
        else:
            options = [(text_term(vm, atom, getattr(atom, "term", None)), guard) for atom, guard in piece.options]
        texts = [
            ([*parts, part], both)
            for parts, guard in texts
            for part, own in options
            if (both := vm.guards.both(guard, own))
        ]
    return vm.join(*(vm.under(text_of(vm, terms.text(vm.names, parts), 0), guard) for parts, guard in texts)).on(
        seen.deps
    )


def computed(vm: Machine, op: str, cls: type | types.Type, *operands: Value, deps: int = 0) -> Value:
    """The result of a pure operation that looks at all of its operands."""
    seen = inspect(vm, *operands)
    term = terms.applied(vm.names, op, *(terms.exact(term_of(vm, each)) for each in operands)) if seen.stable else None
    return typed(vm, cls, term, seen.deps | deps)


def typed(vm: Machine, cls: type | types.Type, term: Term | None, deps: int) -> Value:
    if cls in (str, int, float) or loaded.value_class(cls):
        return opaque(cast(type, cls), deps, term)
    site = vm.site()
    value = vm.world.given(site, types.BOOL if cls is bool else cast(types.Type, cls), site)
    return vm.known_as(value, term or vm.names.term("answer", site, None)).on(deps)


def _arithmetic(vm: Machine, name: str, left: Value, right: Value) -> Value:
    if name in ("truediv", "floordiv", "mod", "pow") and not (type(right.only) is Const and right.constant):
        vm.may_fail(right.deps)
    small = all(type(side.only) is Const and abs(side.constant) < 2**62 for side in (left, right))
    if small and name not in ("pow", "lshift", "matmul"):
        with contextlib.suppress(ArithmeticError, TypeError, ValueError):
            if loaded.is_constant(result := getattr(operator, f"__{name}__")(left.constant, right.constant)):
                return constant(result, left.deps | right.deps)
    term = terms.applied(vm.names, _SYMBOLS.get(name, name), term_of(vm, left), term_of(vm, right))
    atoms = (*left.atoms, *right.atoms)
    whole = [
        side.of_classes(int, bool)
        or bool(side.refs)
        or int in [a.cls if type(a) is Const else a[0] for a in side.atoms]
        for side in (left, right)
    ]
    exact = left.of_classes(int, bool) and right.of_classes(int, bool) and name not in ("truediv", "pow")
    if exact and left.of_classes(bool) and right.of_classes(bool) and name in ("or", "and", "xor"):
        return vm.unknown_truth(left.deps | right.deps)
    signed = name in ("add", "mul", "floordiv") and all(
        (a.value >= 0 if type(a) is Const else getattr(a, "nonnegative", False)) for a in atoms
    )
    classes = [int] if exact else [int, float] if all(whole) and name != "truediv" else [float]
    return vm.join(*(value_of(Opaque(cls, term, signed and cls is int)) for cls in classes)).on(left.deps | right.deps)


def _kind(vm: Machine, atom: Atom, name: str) -> Hashable:
    if type(atom) is not Ref:
        cls = atom.cls
        if any(user_method(vm, cls, f"__{side}{name}__") for side in ("", "r")):
            return cls
        return (
            "number"
            if cls in _NUMBERS
            else "text"
            if issubclass(cls, str)
            else "none"
            if atom == NOTHING
            else "path"
            if cls is pathlib.Path
            else "value"
        )
    obj = atom.obj
    if any(user_method(vm, obj.cls, f"__{side}{name}__") for side in ("", "r", "i")):
        return cast(Hashable, obj.cls)
    if is_untyped(obj) and obj.kind in ("given", "made"):
        return "untyped"
    if is_container(obj) or obj.cls is KeysView:
        return "list" if is_sequence(obj) else "set" if is_set(obj) or obj.cls is KeysView else "dict"
    return "library"


def _merged(vm: Machine, name: str, left: Value, right: Value, kinds: tuple[Hashable, Hashable]) -> Value | None:
    cls = next((ref.obj.cls for side in (left, right) for ref in side.refs if is_container(ref.obj)), None)
    if "list" in kinds and name == "add":
        containers.extend(vm, built := containers.sequence_of(vm, tuple if cls is tuple else list, left), right)
        return built
    if "list" in kinds and name == "mul":
        items, count = (left, right) if kinds[0] == "list" else (right, left)
        held, found = elements(vm, items)
        built = new_sequence(vm, cls or list)
        changes.append(vm, built, held.on(count.deps | found.order | found.shape), many=True)
        changes.change(vm, built, "appends", lambda _, cell: cell._replace(repeats=True))
        return built
    if "set" in kinds:
        built = containers.set_of(
            vm, frozenset if cls is frozenset else set, left, *([right] if name in ("or", "xor") else [])
        )
        if name != "or":
            changes.remove(vm, built, opaque(object, inspect(vm, right, left, mode="compared").deps))
        return built
    if "dict" in kinds and cls is collections.Counter:
        containers.update(vm, built := containers.copy_of(vm, left), right)
        changes.store(vm, built, opaque(object), opaque(int, inspect(vm, left, right, mode="compared").deps))
        changes.remove(vm, built)
        return built
    if "dict" in kinds and name == "or":
        built = containers.copy_of(vm, left) if kinds[0] == "dict" and cls is not dict else vm.new(dict)
        for side in (left, right)[kinds[0] == "dict" and cls is not dict :]:
            containers.update(vm, built, side, as_mapping=True)
        return built
    return None


def _is_given(atom: Atom) -> bool:
    return type(atom) is Ref and atom.obj.kind == "given"


def _add_contents(vm: Machine, built: Value, source: Value, deps: int) -> None:
    """All that the source may hold, under any keys and in an order that depends on its own."""
    cells = [vm.open(ref.obj) for ref in source.refs]
    items = lookup(vm, source, opaque(object)).present
    keys = vm.join(opaque(str), opaque(int), *(cell.keys for _, cell in cells), vm.answer(path="<pure>"))
    order = inspect(vm, source, mode="kept").order | source.order

    def edit(_: Obj, cell: Cell) -> Cell:
        held = changes.loosened(vm, cell)._replace(rest=vm.join(cell.rest, items), keys=vm.join(cell.keys, keys))
        return held._replace(shape=held.shape | deps, order=held.order | order, repeats=True)

    changes.change(vm, built, "adds", edit, (items,))


def _originals(vm: Machine, value: Value) -> Value:
    """What is only a copy of other data is that data, so that a sum in a loop does not go through its items."""
    parts = []
    for ref in value.refs:
        obj, cell = vm.open(ref.obj)
        is_copy = obj in vm.state.heap and cell.base.options and not (cell.fields or cell.rest.options)
        original = cell.base._replace(order=cell.base.order | cell.order).on(cell.shape | cell.pending)
        parts.append(original if is_copy else value.where(lambda atom: atom == ref))  # noqa: B023
    return vm.join(value._replace(options=()), *parts)


def _of_untyped(vm: Machine, name: str, left: Value, right: Value) -> Value:
    objects = [ref.obj for side in (left, right) for ref in side.refs]
    if all(obj.kind == "given" and obj.path == "<pure>" and vm.is_private(obj) for obj in objects):
        # Nobody else has them, so they may as well stand for a container that holds what they do.
        result = vm.answer(deps=inspect(vm, left, right).deps, path="<pure>")
        return vm.join(result, *map(reference, objects if name in _MERGING else ())).on(result.deps)
    # It may be a container, which then holds what the operands do.
    scalar = computed(vm, name, types.ANY, left._replace(order=0), right._replace(order=0))
    if name not in _MERGING:
        return scalar
    built = vm.new(None)
    for side in (left, right):
        originals = _originals(vm, side)
        containers.update(vm, built, originals.where(_is_given), as_mapping=True)
        if (made := originals.where(lambda atom: not _is_given(atom))).options:
            _add_contents(vm, built, made, scalar.deps)
    return vm.join(scalar, built)


def _binary(vm: Machine, name: str, left: Value, right: Value, kinds: tuple[Hashable, Hashable]) -> Value:
    from lockstep_smt.effects.library import files, operands, scalars, text

    if isinstance(kinds[0], type) and user_method(vm, kinds[0], f"__{name}__"):
        return vm.call_method(left, f"__{name}__", given(right))
    if isinstance(kinds[1], type) and user_method(vm, kinds[1], f"__r{name}__"):
        return vm.call_method(right, f"__r{name}__", given(left))
    if kinds[0] == "text" and name == "mod":
        return text.percent_formatted(vm, left, right)
    if "library" in kinds or (name == "or" and operands.is_runnable(vm, left, right)):
        return operands.operator(vm, name, left, right)
    if "none" in kinds:
        return vm.fail()
    if "path" in kinds and name == "truediv":
        return files.joined_path(vm, left, right)
    if "text" in kinds:
        return formatted(vm, [left, right]) if name == "add" else computed(vm, name, str, left, right)
    if (merged := _merged(vm, name, left, right, kinds)) is not None:
        return merged
    if "value" in kinds:
        return scalars.value_result(vm, name, left, right)
    if "number" in kinds and not (name == "mul" and "untyped" in kinds):
        return _arithmetic(vm, name, left, right)
    if kinds == ("untyped", "untyped") or "number" in kinds:
        return _of_untyped(vm, name, left, right)
    return vm.fallback(f"`{name}` of these values is not understood", [left, right])


def binary(vm: Machine, name: str, left: Value, right: Value, in_place: bool = False) -> Value:
    def both(one: Value, other: Value) -> Value:
        kinds = _kind(vm, one.atoms[0], name), _kind(vm, other.atoms[0], name)
        changed = _in_place(vm, name, one, other, kinds) if in_place else None
        return changed if changed is not None else _binary(vm, name, one, other, kinds)

    def group_of(atom: Atom) -> Hashable:
        kind = _kind(vm, atom, name)
        return kind, in_place and type(atom) is Ref and atom.obj.cls in (tuple, frozenset)

    return vm.each(left, group_of, lambda one: vm.each(vm.here(right), group_of, lambda other: both(one, other)))


def _in_place(vm: Machine, name: str, left: Value, right: Value, kinds: tuple[Hashable, Hashable]) -> Value | None:
    if isinstance(kinds[0], type) and user_method(vm, kinds[0], f"__i{name}__"):
        return vm.call_method(left, f"__i{name}__", given(right))
    if not left.refs or left.refs[0].obj.cls in (tuple, frozenset):
        return None
    kind = kinds[1] if kinds[0] == "untyped" else kinds[0]
    if kind == "list" and name == "add":
        containers.extend(vm, left, right)
    elif kind == "set" and name == "or":
        containers.add_all(vm, left, right)
    elif kind == "dict" and name == "or":
        containers.update(vm, left, right)
    elif kind in ("list", "set", "dict", "untyped"):
        result = _binary(vm, name, left, right, kinds)
        doubt = "it may be a container, which this changes in place" if kind == "untyped" else None
        held = vm.join(*(lookup(vm, result, opaque(object)).present, NONE if not result.refs else BOTTOM))
        changes.change(
            vm,
            left,
            "changes",
            lambda _, cell: changes.loosened(vm, cell)._replace(rest=vm.join(cell.rest, held), repeats=True),
            (held,),
            doubt=doubt,
        )
        return vm.join(left, result) if kind == "untyped" else left
    elif kinds[0] == "library":
        return vm.join(left, vm.call_method(left, f"__i{name}__", given(right)))
    else:
        return None
    return left
