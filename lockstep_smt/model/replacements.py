"""Which reducer of `lockstep_smt.reducers` could stand in for an order-sensitive one."""

from dataclasses import replace

from lockstep_smt.model import types
from lockstep_smt.model.laws import Replacement
from lockstep_smt.model.types import Type


def replacement_for(held: Type, update: Type, adds: bool = False, in_sequence: bool = False) -> Replacement | None:
    """The types alone do not show that the reducer `adds`, or that a list's items are used `in_sequence`."""
    for type_ in types.members_of(held):
        if in_sequence and isinstance(type_, types.ListOf):
            return None
        if (found := _for_type(type_, update, adds)) is not None:
            others = (other for other in (*types.members_of(held), *types.members_of(update)) if other != types.ANY)
            alike = all(getattr(other, "cls", None) == getattr(type_, "cls", None) for other in others)
            return found if alike else replace(found, changes=f"{found.changes}; it takes only values of {type_}")
    return None


def sorts(item: Type) -> bool:
    return all(map(sorts, item.items)) if isinstance(item, types.TupleOf) else isinstance(item, types.Scalar)


def _for_type(type_: Type, update: Type, adds: bool) -> Replacement | None:
    in_order = "items come out sorted, not in arrival order (`sorted_union` also drops repeats)"
    match type_:
        case types.ListOf(item) if sorts(item):
            return Replacement("sorted_concat", in_order)
        case types.ListOf(types.AnyType()):
            return Replacement("sorted_concat", f"{in_order}; they must be all numbers, all text, or tuples of those")
        case types.ListOf(types.Record(_, "typeddict" | "dataclass" | "namedtuple" | "pydantic")):
            return Replacement("merge_by_key", "one item is kept for each key, the best by a total rank, in key order")
        case types.DictOf(_, value) if value == types.INT:
            return Replacement("count_per_key", "numbers under one key are added, not replaced")
        # The greatest of two texts, such as a file's contents, is an arbitrary one.
        case types.DictOf(_, value) if value in (types.FLOAT, types.BOOL):
            return Replacement("max_per_key", "the greatest value under a key is kept, not the latest")
        case types.Record() | types.TupleOf():
            return Replacement(
                "best_by", "the best value by a key that leaves no ties is kept, not the first or latest"
            )
        case _ if adds and type_ == types.FLOAT and type_ in types.members_of(update):
            return Replacement(
                "exact_sum",
                "it avoids rounding; declare the channel as `tuple[float, ...]`, and `math.fsum` gives the total",
            )
    return None
