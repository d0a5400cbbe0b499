"""Decide whether a user's `__eq__` is the comparison of all an object's fields."""

import dataclasses
import functools

from lockstep_smt.algebra.executor.inputs import Inputs
from lockstep_smt.algebra.executor.machine import Machine
from lockstep_smt.algebra.executor.paths import TooManyPaths
from lockstep_smt.algebra.executor.signals import DeadPath, Unsupported
from lockstep_smt.algebra.executor.values import Const, Obj, boolean
from lockstep_smt.model.types import ANY
from lockstep_smt.notation.classes import own_method
from lockstep_smt.notation.plain_classes import plain_parameters
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.quantifiers import is_impossible
from lockstep_smt.smt.solver import logged

_LIMIT, _SECONDS = 500_000, 5
_being_decided: set[type] = set()


@functools.cache
def fields_compared_by_own_method(cls: type) -> tuple[str, ...] | None:
    """It is run on fields of any type, so the answer holds whatever a reducer puts in them."""
    names = (
        [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else plain_parameters(cls)
    )
    if names is None or cls in _being_decided:
        return None
    vm, inputs = Machine(), Inputs()
    one, other = (Obj(cls, tuple((name, inputs.value(ANY, name)) for name in names)) for _ in range(2))
    given = [vm.item_of_list(each) for each in (one, other)]
    _being_decided.add(cls)
    try:

        def answer() -> object:
            result = vm.pick(vm.call(Const(own_method(cls, "__eq__")), given))
            if result == Const(NotImplemented):
                raise Unsupported("NotImplemented")
            return boolean(vm.truth(result))

        says = vm.truth(vm.merged(answer))  # type: ignore[arg-type]
    except (Unsupported, DeadPath, TooManyPaths):
        return None
    finally:
        _being_decided.discard(cls)
    same = t.all_of(vm.equal(x, y) for (_, x), (_, y) in zip(one.fields, other.fields, strict=True))
    wrong = t.any_of([~t.equal(says, same), *(failure.condition for failure in vm.failures)])
    with logged():
        return tuple(names) if is_impossible("", [wrong], _LIMIT, _SECONDS) else None
