"""Which reducer of `lockstep_smt.reducers` could stand in for an order-sensitive one."""

from lockstep_smt.model import types
from lockstep_smt.model.laws import Replacement
from lockstep_smt.model.types import Type


def replacement_for(held: Type, update: Type, adds: bool = False) -> Replacement | None:
    """`adds` says that the reducer is a sum, which the types alone do not show."""
    for type_ in types.members_of(held):
        match type_:
            case types.ListOf(types.Scalar() | types.AnyType() | types.TupleOf()):
                return Replacement(
                    "sorted_concat", "items come out sorted, not in arrival order (`sorted_union` also drops repeats)"
                )
            case types.ListOf(types.Record(_, "typeddict" | "dataclass" | "namedtuple" | "pydantic")):
                return Replacement(
                    "merge_by_key", "one item is kept for each key, the best by a total rank, in key order"
                )
            case types.DictOf(_, value) if value == types.INT:
                return Replacement("count_per_key", "numbers under one key are added, not replaced")
            case types.DictOf(_, types.Scalar()):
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
