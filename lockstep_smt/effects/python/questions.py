"""Guards for tests of values that are not known. A test of the snapshot is a `Test`, which the solver gets."""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Site, Term
from lockstep_smt.effects.domain.terms import exact, spelt
from lockstep_smt.effects.domain.values import ABSENT, NOTHING, Atom, Const, Value, boolean, gathered
from lockstep_smt.model.conditions import Test

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MOST_CHOICES = 12


def _test(vm: Machine, op: Any, term: Term, constant: Any) -> Test | None:
    if len(term.leaves) != 1 or (leaf := next(iter(term.leaves))).op != "state" or leaf.args[0] != vm.graph:
        return None
    subject = spelt(term, lambda _: "\0")
    if subject is None or subject.count("\0") != 1 or "{}" in subject:
        return None
    bare = subject[1:-1] if term.op in ("in", "==", "<", ">") else subject
    return Test(leaf.args[1], op, constant, bare.replace("\0", "{}"))


def _sites(term: Term) -> list[Site]:
    return [leaf.args[0] for leaf in term.leaves if leaf.op != "state"]


def ask(vm: Machine, op: str, term: Term | None, constant: Any = None) -> Guard:
    """An exact guard. `op` is "truthy", or a comparison with the constant."""
    if (term := exact(term)) is None:
        return vm.maybe()
    if (test := _test(vm, op, term, constant)) is not None:
        return vm.variable(test)
    if op != "==" or not (constant is None or type(constant) is str or isinstance(constant, Enum)):
        return vm.variable(("test", op, term, constant), *_sites(term))
    # It equals one constant at most: the first, in order of sight, whose variable holds.
    seen = vm.world.compared.setdefault(term, [])
    seen += [constant] * (constant not in seen)
    earlier, guard = seen[: min(seen.index(constant), _MOST_CHOICES)], ALWAYS
    for other in earlier:
        guard = vm.guards.both(guard, vm.guards.negation(vm.variable(("test", op, term, other), *_sites(term))))
    return vm.guards.both(guard, vm.variable(("test", op, term, constant), *_sites(term)))


def asked(vm: Machine, op: str, term: Term | None, constant: Any = None, deps: int = 0) -> Value:
    return boolean(guard := ask(vm, op, term, constant), vm.guards.negation(guard), deps)


def told_apart(vm: Machine, value: Value, term: Term) -> Value:
    guards, atoms = vm.guards, value.atoms
    constants = [atom for atom in atoms if type(atom) is Const and atom is not ABSENT]
    alone = len(atoms) - value.may_be_absent == 1
    some = guards.negation(ask(vm, "==", term)) if NOTHING in constants and not alone else ALWAYS

    def guard_of(atom: Atom) -> Guard:
        if alone or atom is ABSENT:
            return ALWAYS
        if atom == NOTHING:
            return guards.negation(some)
        if type(atom) is not Const or len(constants) > _MOST_CHOICES:
            return some
        if atom.cls is bool:
            true = ask(vm, "truthy", term)
            if value.of_classes(bool):
                vm.world.boolean_terms[guards.meanings[guards.nodes[true][0]]] = term
            return guards.both(some, true if atom.value else guards.negation(true))
        return guards.both(some, ask(vm, "==", term, atom.value))

    options = (
        (
            atom if type(atom) is Const or exact(atom.term) else atom._replace(term=term),
            guards.both(guard, guard_of(atom)),
        )
        for atom, guard in value.options
    )
    return value._replace(options=gathered(guards, options))


def exclusive(vm: Machine, true: Guard, false: Guard) -> tuple[Guard, Guard]:
    """Where both may hold, a new choice decides."""
    guards = vm.guards
    if true == NEVER or false == NEVER or not guards.meet(true, false):
        return true, false
    choice = vm.maybe()
    return (
        guards.both(true, guards.either(choice, guards.negation(false))),
        guards.both(false, guards.either(guards.negation(choice), guards.negation(true))),
    )
