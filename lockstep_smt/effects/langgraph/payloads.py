"""What a Send gives its task. LangGraph does not copy it, so only what one Send alone has is that task's own."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.guards import Guard
from lockstep_smt.effects.domain.names import Obj, Site, bits, site_of
from lockstep_smt.effects.domain.values import MISSING, Atom, Const, Ref, Value, constant, reference
from lockstep_smt.effects.python.lifetimes import Copier, thawed, with_leaves
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.model.conditions import Test


@dataclass(frozen=True)
class Payload:
    """`own` has the objects that only this task has. With a `label`, no two tasks of a step get it from the same
    iteration of the `loops`. `sent_at` stands for the sender's snapshot, in terms and sources.
    """

    value: Value
    own: tuple[tuple[Obj, Cell], ...]
    sent_at: Site
    loops: tuple[Site, ...] = ()
    label: str | None = None


def carrying(vm: Machine, sent_at: Site) -> Callable[[int], int]:
    """What depends on the sender's snapshot goes on depending on that one, and not on the receiver's."""

    def carried(deps: int) -> int:
        for source in vm.names.sources_in(deps):
            if source.kind == "state" and source.subject == vm.graph:
                deps = deps & ~vm.names.source(source) | vm.names.source(source._replace(subject=sent_at))
        return deps

    return carried


def shared_payload(vm: Machine, send: Obj, copier: Copier, sent_at: Site) -> Payload:
    return Payload(copier.value(lookup(vm, reference(send), constant("arg")).present), (), sent_at)


def _without_control(vm: Machine, value: Value, own: Collection[Obj]) -> int:
    """Which iterations send a task makes no difference to a value that is known by its term."""
    atom, each = value.only, vm.names.mask("each")
    if atom is None:
        return value.deps
    if type(atom) is Const or (type(atom) is Ref and atom.obj in own and atom.obj.age == "young"):
        return value.deps & ~each
    if (term := terms.exact(atom.term)) is None or any(leaf.op not in ("state", "each") for leaf in term.leaves):
        return value.deps
    return value.deps & ~each | sum(vm.source("each", leaf) for leaf in term.leaves if leaf.op == "each")


def own_payload(
    vm: Machine,
    send: Obj,
    others: Sequence[Value],
    copier: Copier,
    sent_at: Site,
    label: str,
    is_constant: Callable[[str], bool],
) -> Payload:
    """`others` are the other values through which an object could be shared. A channel that `is_constant` is the same
    in the receiver's snapshot.
    """
    names, carried = vm.names, carrying(vm, sent_at)
    carrier, own = thawed(vm, send, others)

    def change(atom: Atom) -> Atom:
        atom = with_leaves(
            names,
            atom,
            lambda leaf: leaf.op == "state" and leaf.args[0] == vm.graph and not is_constant(leaf.args[1]),
            lambda leaf: names.term("state", sent_at, leaf.args[1]),
        )
        return atom._replace(obj=copier.obj(atom.obj)) if type(atom) is Ref and atom.obj not in own else atom

    def lasting(guard: Guard) -> Guard:
        meanings = ((number, vm.guards.meanings[number]) for number in bits(vm.guards.supports[guard]))
        passing = (n for n, meaning in meanings if not (isinstance(meaning, Test) and is_constant(meaning.channel)))
        return vm.guards.forgetting(guard, sum(1 << number for number in passing))

    def moved(value: Value) -> Value:
        options = tuple((atom, lasting(guard)) for atom, guard in vm.mapped(value, change).options)
        return Value(options, carried(_without_control(vm, value, own)), carried(value.order))

    cells = tuple(
        (
            obj,
            cell.mapped(moved)._replace(
                shape=carried(cell.shape | cell.pending), order=carried(cell.order), pending=0, edits=frozenset()
            ),
        )
        for obj, cell in own.items()
    )
    loops = site_of(send).loops if send.age == "old" else ()
    return Payload(moved(carrier.fields.get("arg", MISSING).present), cells, sent_at, loops, label)


def received(vm: Machine, payload: Payload) -> Value:
    """The task's argument. Its own objects are as if the task had made them."""
    names = vm.names
    own = {obj: names.made(names.site(vm.task, ("sent", obj)), obj.cls, obj.real, obj.age) for obj, _ in payload.own}

    def moved(value: Value) -> Value:
        return vm.mapped(value, lambda a: a._replace(obj=own[a.obj]) if type(a) is Ref and a.obj in own else a)

    for obj, cell in payload.own:
        vm.state.heap[own[obj]] = cell.mapped(moved)
    return moved(payload.value)
