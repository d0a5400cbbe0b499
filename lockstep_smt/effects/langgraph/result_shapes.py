"""Looks at a node's result that serve the state faults. None of them counts as a read."""

from collections.abc import Hashable

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.names import Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, NOTHING, Atom, Ref, Value
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.python.reading import term_of
from lockstep_smt.model.sightings import SightingKind


def rejected(vm: Machine, atom: Atom, whole: Value) -> str | None:
    """What it is, if LangGraph takes it for no update. A value of unknown type has scalars among its options too."""
    if type(atom) is not Ref:
        known = all(ref.obj.kind == "made" for ref in whole.refs)
        words = "text" if atom.cls is str else f"a value of type {atom.cls.__name__}"
        return words if known and atom.cls in (str, int, float, bool) else None
    if atom.obj.kind != "made" or atom.obj.cls not in (list, tuple, set):
        return None
    items = held_under(vm, *vm.open(atom.obj), ANY_KEY).present
    if not items.options or any(
        r.obj.cls is None or loaded.is_a(r.obj.cls, "langgraph.types.Command") for r in items.refs
    ):
        return None
    sends = any(loaded.is_a(ref.obj.cls, "langgraph.types.Send") for ref in items.refs)
    return "a list of Sends" if sends else f"a {atom.obj.cls.__name__}"


def made_from_itself(vm: Machine, channel: str, value: Value) -> SightingKind | None:
    """Whether the write is a slice of its channel, or a sum that has the channel's value in it."""
    own = vm.names.term("state", vm.graph, channel)

    def has_it(term: Term | None) -> bool:
        return term == own or (term is not None and term.op == "+" and any(map(has_it, term.args)))

    term = term_of(vm, value)
    if term is not None and term.op == "slice" and term.args[0] == own:
        return "trims"
    return "adds to" if term != own and has_it(term) else None


def updated_keys(vm: Machine, command: Value) -> list[Hashable]:
    """The keys in a Command's update, with ANY_KEY if there may be others."""
    update, keys = vm.open(command.refs[0].obj)[1].fields.get("update", MISSING), list[Hashable]()
    for atom in (atom for atom in update.present.atoms if atom != NOTHING):
        cell = vm.open(atom.obj)[1] if type(atom) is Ref and atom.obj.kind == "made" and atom.obj.cls is dict else None
        keys += cell.fields if cell is not None and cell.is_exact else [ANY_KEY]
    return keys
