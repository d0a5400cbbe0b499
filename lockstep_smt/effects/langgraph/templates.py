"""What is known of a written value, as the model's template."""

from collections.abc import Hashable
from enum import Enum
from typing import Any

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.loaded import OWN_ID
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, NONE, NOTHING, Atom, Const, Opaque, Ref, Value, value_of
from lockstep_smt.effects.langgraph.channels import is_removal
from lockstep_smt.effects.library.rows import PURE
from lockstep_smt.effects.python.lookups import held_under, with_bases
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import is_changed, is_known_as, is_sequence, is_set, term_of
from lockstep_smt.model import types
from lockstep_smt.model.templates import Hole, WriteBack, holes_in
from lockstep_smt.model.types import ANY, Type
from lockstep_smt.notation.annotations import from_annotation

_DEEPEST = 4
_MOST_CHOICES = 8
_ROLES = {"HumanMessage": "human", "SystemMessage": "system"}


def _member(expected: Type, cls: Any) -> Type | None:
    return next((each for each in types.members_of(expected) if loaded.is_subclass(cls, loaded.class_of(each))), None)


def _part(kind: Type | None, key: Hashable) -> Type:
    return ANY if kind is None else loaded.part_type(kind, key) or ANY


def _is_literal(atom: Atom) -> bool:
    if type(atom) is not Const:
        return False
    return (
        atom.cls in (type(None), bool, int, str)
        or isinstance(atom.value, Enum)
        or (atom.cls is float and abs(atom.value) < float("inf"))
    )


def _fits(found: Type, expected: Type) -> bool:
    def is_in(member: Type) -> bool:
        if isinstance(member, types.Choice):
            return all(
                any(v in getattr(e, "values", ()) or e == types.Scalar(type(v)) for e in wanted) for v in member.values
            )
        return member in wanted

    wanted = types.members_of(expected)
    return expected == ANY or all(map(is_in, types.members_of(found)))


def type_of(vm: Machine, value: Value, expected: Type, depth: int = 0) -> Type:
    """Data from outside that has no type of its own has the one that is declared where it is written."""
    atoms = value.present.atoms
    whole = {atom.term for atom in atoms if type(atom) is Opaque and atom.cls is int}
    if types.INT in types.members_of(expected) and types.FLOAT not in types.members_of(expected):
        # Arithmetic on such data gives both.
        atoms = [a for a in atoms if not (type(a) is Opaque and a.cls is float and a.term in whole)]
    few = sum(map(_is_literal, atoms)) <= _MOST_CHOICES
    found = [_type_of_atom(vm, atom, expected, depth, few) for atom in atoms]
    return types.one_of(*found) if found else expected


def _type_of_atom(vm: Machine, atom: Atom, expected: Type, depth: int, few: bool) -> Type:
    if type(atom) is not Ref:
        if _is_literal(atom) and ((few and atom.cls is not float) or atom.cls not in (int, str, float)):
            return types.Choice((atom[0],))
        return types.Scalar(atom.cls) if atom.cls in (int, str, float, bool) else _member(expected, atom.cls) or ANY
    obj, cell = vm.open(atom.obj)
    kind = _member(expected, obj.cls)
    if obj.cls is None or depth > _DEEPEST:
        return expected
    if not (is_sequence(obj) or is_set(obj) or obj.cls is dict):
        return kind or from_annotation(obj.cls)
    if isinstance(kind, types.Record | types.TupleOf | types.Foreign):
        return kind
    wanted = _part(kind, ANY_KEY)
    held = type_of(vm, held_under(vm, obj, cell, ANY_KEY), wanted, depth + 1) if wanted != ANY else ANY
    if kind is not None and _fits(held, wanted):
        return kind
    if obj.cls is dict:
        return types.DictOf(getattr(kind, "key", ANY), held)
    return (
        types.SetOf(held, obj.cls)
        if obj.cls in (set, frozenset)
        else types.ListOf(held, obj.cls)
        if obj.cls in (list, tuple)
        else ANY
    )


def template(vm: Machine, value: Value, expected: Type, depth: int = 0) -> Any:
    atom = value.only
    if 1 < len(value.refs) == len(value.options) <= _MOST_CHOICES:
        first, *others = (template(vm, value_of(ref), expected, depth) for ref in value.refs)
        if all(repr(other) == repr(first) for other in others):
            return first
    if atom is not None and _is_literal(atom):
        return atom[0]
    if type(atom) is Ref and atom.obj.kind in ("made", "live") and depth < _DEEPEST:
        obj, cell = vm.open(atom.obj)
        exact = cell._replace(shuffled=False).is_exact if is_set(obj) or obj.cls is dict else cell.is_exact
        kind = _member(expected, obj.cls)
        if (
            exact
            and not is_changed(vm, obj)
            and all(type(key) in (str, int, bool) or is_sequence(obj) for key in cell.fields)
        ):
            if obj.cls in (list, tuple):
                return obj.cls(template(vm, v, _part(kind, n), depth + 1) for n, v in enumerate(cell.fields.values()))
            if obj.cls is dict:
                return {key: template(vm, held, _part(kind, key), depth + 1) for key, held in cell.fields.items()}
            if obj.cls in (set, frozenset):
                return obj.cls(cell.fields)
    signed = all(
        a.nonnegative if type(a) is Opaque else type(a) is Const and a.cls is int and a.value >= 0 for a in value.atoms
    )
    found = type_of(vm, value, expected)
    mixed = any(isinstance(each, types.Choice) and each != types.NONE for each in types.members_of(found))
    scalars = {a.cls for a in value.atoms if type(a) is not Ref and a != NOTHING}
    if (
        mixed
        and len(scalars) == 1
        and (cls := scalars.pop()) in (int, str, bool)
        and (cls is not str or Opaque in map(type, value.atoms))
        and not value.refs
    ):
        found = types.one_of(types.Scalar(cls), *([types.NONE] if NOTHING in value.atoms else []))
    return Hole(found, signed)


def keys_of(vm: Machine, value: Value) -> list[Atom] | None:
    """Every key that it may have, if it is surely a dict and something is known of them."""
    if len(value.refs) < len(value.options) or any(ref.obj.cls is not dict for ref in value.refs):
        return None
    found: dict[Atom, None] = {}
    for holder, cell, _ in (each for ref in value.refs for each in with_bases(vm, *vm.open(ref.obj))):
        names = loaded.field_names(holder.type) if holder.kind == "given" else []
        if names is None or (cell.rest.options and not cell.keys.options):
            return None
        found |= {Const(key, type(key)): None for key in (*cell.fields, *names)} | dict.fromkeys(cell.keys.atoms)
    return list(found) if all(type(atom) is not Const or atom.cls in (str, int, bool) for atom in found) else None


def write_back_of(vm: Machine, value: Value, own: Term | None) -> tuple[bool, Value | None]:
    """Whether it is the channel's own value, whose term is `own`, and a list or a dict of what was added to that."""
    if term_of(vm, value) == own or is_known_as(vm, value, own):
        return True, None
    obj = value.only.obj if type(value.only) is Ref else None
    cell = vm.state.heap.get(obj) if obj is not None and obj.age == "young" and obj.cls in (list, dict) else None
    if obj is None or cell is None or not cell.base.options or any(ref.term != own for ref in cell.base.refs):
        return False, None
    if term_of(vm, cell.base) != own or (cell.shuffled and obj.cls is list):
        return False, None
    return True, vm.new(obj.cls, cell._replace(base=MISSING.present)) if cell.fields or cell.rest.options else None


def with_write_back(vm: Machine, extra: Value | None, added: Any, expected: Type) -> Any:
    """`added` is the template of `extra`. A write-back cannot stand for a dict of which some keys are not known."""
    if extra is None:
        return WriteBack()
    if isinstance(added, list | dict):
        return WriteBack(added)
    if extra.refs[0].obj.cls is dict:
        return Hole(_member(expected, dict) or types.DictOf(ANY, ANY))
    return WriteBack([Hole(getattr(added.type, "item", ANY))])


class Messages:
    """Templates for `add_messages`. A message from the state, or with an id, may replace one that is held."""

    def __init__(self, vm: Machine) -> None:
        self._vm = vm

    def of(self, value: Value, depth: int = 0) -> list[Any]:
        found = [message for atom in value.present.atoms for message in self._one(atom, depth)]
        return found if value.only is not None else _loosened(found)

    def _one(self, atom: Atom, depth: int) -> list[Any]:
        vm = self._vm
        if type(atom) is not Ref:
            return [
                {"role": "human", "content": atom.value if type(atom) is Const and atom.cls is str else Hole(types.STR)}
            ]
        obj, cell = vm.open(atom.obj)
        if obj.cls is list and depth == 0:
            if cell.is_exact and obj.kind != "given":
                return [message for item in cell.fields.values() for message in self.of(item, 1)]
            return _loosened(self.of(held_under(vm, obj, cell, ANY_KEY), 1))
        if obj.kind == "wild" or (obj.cls not in (dict, tuple) and not vm.is_private(obj)):
            return [Hole()]
        if obj.kind == "given" or obj.cls is None:
            # What a model answers is new, but another function's result may be made from a message that is held.
            new = obj.kind == "given" and vm.is_private(obj) and obj.path not in ("", PURE)
            return [
                {"role": "ai", "content": Hole(types.STR)} if new and not {"id", OWN_ID} & set(cell.fields) else Hole()
            ]
        if not cell.is_closed:
            return [Hole()]
        fields = dict(zip(("role", "content"), cell.fields.values(), strict=False)) if obj.cls is tuple else cell.fields
        id_ = NONE if cell.fields.get(OWN_ID, NONE).constant is True else fields.get("id", NONE)
        role = "remove" if is_removal(obj) else _ROLES.get(obj.cls.__name__) or fields.get("role", NONE).constant
        message: dict[str, Any] = {"role": role if role in ("human", "user", "system", "remove") else "ai"}
        if role != "remove":
            content = fields.get("content", NONE).constant
            message["content"] = (
                content if isinstance(content, str) and self._is_simple(obj, fields) else Hole(types.STR)
            )
        if id_.present.where(lambda each: each != NOTHING).options:
            message["id"] = id_.constant if isinstance(id_.constant, str) else Hole(types.STR)
        return [message]

    def _is_simple(self, obj: Obj, fields: Any) -> bool:
        """Whether its role and content say all."""
        if obj.cls in (dict, tuple):
            return bool(fields.keys() <= {"role", "content", "id"}) and fields.get("role", NONE).constant in (
                "ai",
                "assistant",
                "human",
                "user",
                "system",
            )
        rest = [
            template(self._vm, held, ANY)
            for key, held in fields.items()
            if key not in ("content", "id", "type", OWN_ID)
        ]
        return obj.cls.__name__ in (*_ROLES, "AIMessage") and not any(part or any(holes_in(part)) for part in rest)


def _loosened(messages: list[Any]) -> list[Any]:
    """Any number of these."""
    return [{**m, "content": Hole(types.STR)} if isinstance(m, dict) and m["role"] != "remove" else m for m in messages]


def formula_of(vm: Machine, value: Value) -> str | None:
    """The value as an expression in the snapshot, if it is one."""
    term = terms.exact(term_of(vm, value))
    if term is None or not term.leaves:
        return None
    return terms.spelt(term, lambda leaf: f"state[{leaf.args[1]!r}]" if leaf.args[0] == vm.graph else None)
