"""Statements that are false on one input, and that a careless model of Python would prove.

They go straight to the prover, since the sampling that normally runs first would hide a false proof.
"""

import copy
import dataclasses
import functools
import importlib.util
import math
import typing
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from types import MappingProxyType
from typing import Any

import pytest
from langgraph.graph.message import add_messages
from pydantic import BaseModel

import lockstep_smt
from lockstep_smt.algebra.executor.machine import Machine
from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import Claim, law_claim
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import ANY, INT
from lockstep_smt.notation.annotations import from_annotation

FALSEHOODS = []


def false_at(*witness):
    def register(statement):
        FALSEHOODS.append(pytest.param(statement, witness, id=statement.__name__))
        return statement

    return register


def true():
    return True


def claim_that(statement):
    holes = tuple(Hole(from_annotation(hint)) for hint in typing.get_type_hints(statement).values())
    return Claim("", holes, lambda call, *values: (call(statement, *values), call(true)))


@false_at(1)
def a_key_may_be_put_back_while_iterating(n: int):
    counts = {"a": n}
    for key in counts:
        counts[key] = counts.pop(key)
    return True


@false_at(1)
def deep_copy_separates_shared_items(x: int):
    shared = []
    first, second = copy.deepcopy([shared, shared])
    first.append(x)
    return not second


@false_at({"k": []}, [1])
def a_loop_hides_changes_from_another_view(d: dict[str, list[int]], xs: list[int]):
    if "k" not in d or d["k"]:
        return True
    one, other, seen = d["k"], d["k"], []
    for x in xs + xs:
        if other:
            seen.append(x)
        one.append(x)
    return not seen


@false_at([1])
def a_loop_stores_a_copy(xs: list[int]):
    shared, out = [], {}
    for _ in xs:
        out["k"] = shared
    shared.append(1)
    return not out.get("k")


def _changed_through_another_view(d):
    view = d["k"]
    d["k"].append(1)
    return view


@false_at({"k": []}, False)
def a_later_path_forgets_a_change(d: dict[str, list[int]], flag: bool):
    if "k" not in d or d["k"]:
        return True
    return not (_changed_through_another_view(d), [0, 1][flag + 0])[0] or flag


@false_at({"k": []}, True)
def a_later_loan_hides_a_change(d: dict[str, list[int]], flag: bool):
    shared = []
    if flag:
        d["k"] = shared
        d["k"].append(1)
    else:
        d["k"] = shared
    return not shared


@false_at({"k": []})
def a_shallow_copy_has_its_own_items(d: dict[str, list[int]]):
    if "k" not in d or d["k"]:
        return True
    dict(d)["k"].append(1)
    return not d["k"]


@false_at({"k": []})
def two_shallow_copies_have_their_own_items(d: dict[str, list[int]]):
    if "k" not in d or d["k"]:
        return True
    one, other = d.copy(), d.copy()
    one["k"].append(1)
    return not other["k"]


@false_at({"k": []})
def the_original_cannot_change_its_copy(d: dict[str, list[int]]):
    if "k" not in d or d["k"]:
        return True
    held = d["k"]
    out = {**d}
    held.append(1)
    return not out["k"]


@false_at(2, 1)
def a_cleared_set_keeps_insertion_order(x: int, y: int):
    members = {0}
    members.clear()
    members.add(x)
    members.add(y)
    return next(iter(members)) == x


@false_at(0)
def a_range_is_true(n: int):
    return bool(range(n))


@false_at(1)
def reversed_sees_later_items(x: int):
    items = []
    backwards = reversed(items)
    items.append(x)
    return list(backwards) == [x]


@false_at(1)
def a_dict_can_grow_under_a_generator(x: int):
    d = {}
    keys = (key for key in d)
    d[x] = x
    return list(keys) == [x]


@false_at(1)
def enumerate_runs_its_generator_first(x: int):
    last, out = None, []
    for _, item in enumerate(last for _ in (0, 1)):
        out.append(item)
        last = x
    return out == [None, None]


@false_at(1)
def zip_exhausts_its_generator(x: int):
    log = []
    list(zip((), (log.append(x) for _ in (0, 1)), strict=False))
    return len(log) == 2


@false_at(1)
def membership_exhausts_its_generator(x: int):
    log = []
    return None in (log.append(x) for _ in (0, 1)) and len(log) == 2


@false_at([1, 2])
def a_stored_function_is_the_same_for_every_item(xs: list[int]):
    getters = [lambda x=x: x for x in xs]
    return all(one() == other() for one in getters for other in getters)


@false_at(1, 2)
def a_failed_pattern_binds(x: int, y: int):
    given = y
    match (y, None):
        case (x, 0):
            pass
    return x == given


@false_at(False)
def both_zeros_print_alike(flag: bool):
    return str(0.0 if flag else -0.0) == "0.0"


NAN = math.nan


@false_at()
def nan_is_in_no_list():
    return NAN not in [NAN]


@false_at([2**1025])
def a_huge_integer_sorts_after_infinity(xs: list[int]):
    return all(x < 2**1025 for x in xs) or max([*xs, math.inf]) != math.inf


AS_THIS_PYTHON_SORTS = sorted([{1, 2}, set(), {3}, {1}])


@false_at()
def sets_sort_in_some_other_way():
    return sorted([{1, 2}, set(), {3}, {1}]) != AS_THIS_PYTHON_SORTS


@dataclass(order=True)
class Boxed:
    value: Any


@false_at([1], ["a"])
def boxed_keys_are_comparable(xs: list[int], ys: list[str]):
    return sorted([Boxed(x) for x in xs] + [Boxed(y) for y in ys]) is not None


READ_ONLY = MappingProxyType({})


@false_at({})
def nothing_equals_an_unmodelled_constant(d: dict[str, int]):
    return d != READ_ONLY


@false_at(False)
def a_removed_key_keeps_its_spelling(flag: bool):
    d = {1: 0}
    if not flag:
        del d[1]
    d[True] = 0
    return type(next(iter(d))) is int


@false_at()
def pairs_can_be_spread():
    return {**[(1, 2)]} == {1: 2}


Never = dataclasses.make_dataclass("Never", [("x", int)], namespace={"__eq__": lambda *_: False})


@false_at(Never(1))
def a_made_dataclass_has_the_usual_equality(record: Never):
    return record == copy.copy(record)


class Open(BaseModel, extra="allow"):
    x: int


@false_at(Open(x=1, y=2))
def an_open_model_has_only_its_fields(record: Open):
    return not hasattr(record, "y")


@dataclass
class Note:
    id: str
    type: typing.Literal["note"]


@false_at(Note("a", "note"))
def any_record_is_a_message(note: Note):
    return len(add_messages([], [note])) == 1


@false_at(1, True)
def equal_numbers_are_alike(x: int | bool, y: int | bool):
    return x != y or type(x) is type(y)


@false_at(1e308)
def floats_stay_finite(x: float):
    return x + x != math.inf


@false_at([(0, 1)], [(0, 2)])
def ties_do_not_matter(xs: list[tuple[int, int]], ys: list[tuple[int, int]]):
    return sorted(xs + ys, key=lambda p: p[0])[:1] == sorted(ys + xs, key=lambda p: p[0])[:1]


@false_at({"a": 0}, {"b": 0})
def key_order_does_not_matter(one: dict[str, int], other: dict[str, int]):
    return next(iter(one | other), None) == next(iter(other | one), None)


@false_at([0], [1])
def lists_of_any_type_are_alike(one: Any, other: Any):
    return not (isinstance(one, list) and isinstance(other, list)) or [*one, *other] == [*other, *one]


@false_at({"k": [0]})
def items_read_before_a_change_stay_as_they_were(d: dict[str, list[int]]):
    out = dict(d)
    for key, items in d.items():
        size = len(items)
        out[key].append(1)
        if len(items) != size:
            return False
    return True


@false_at({"k": []}, [1, 2])
def a_loop_hides_changes_from_the_original(d: dict[str, list[int]], xs: list[int]):
    if "k" not in d or d["k"]:
        return True
    out = dict(d)
    mine, seen = out["k"], []
    for x in xs:
        if d["k"]:
            seen.append(x)
        mine.append(x)
    return not seen


@false_at([1, 1])
def each_item_sees_the_starting_state(xs: list[int]):
    counts = {}
    for x in xs:
        counts[x] = counts.get(x, 0) + 1
    return all(count == 1 for count in counts.values())


@false_at({0: 0, 1: 0})
def a_loop_touches_only_its_own_key(d: dict[int, int]):
    out = {}
    for key in d:
        out[key] = key - 1 in out
    return not any(out.values())


@false_at([0, 1, 2])
def some_item_beats_all_the_others(xs: list[int]):
    best = 0
    for x in xs:
        if x == best + 1:
            best = x
    return best < 2


@false_at([1, 1, 1])
def a_capped_sum_is_a_sum(xs: list[int]):
    total = 0
    for x in xs:
        total = min(total + x, 2)
    return total == sum(xs)


@false_at([0, 1, 2])
def a_dropped_item_still_rules_others_out(xs: list[int]):
    out = []
    for x in xs:
        if x - 1 not in out:
            out.append(x)
    return xs != [0, 1, 2] or 2 not in out


def shadowed(max=min):
    def the_name_of_a_builtin_is_the_builtin(x: int, y: int):
        return max(x, y) >= x

    return the_name_of_a_builtin_is_the_builtin


false_at(1, 0)(shadowed())


def negated(function):
    return functools.wraps(function)(lambda *arguments: not function(*arguments))


@false_at(0)
@negated
def a_decorator_changes_nothing(x: int):
    return True


class Rank(Enum):
    LOW = 0
    HIGH = 1

    def __lt__(self, other):
        return True


@false_at(Rank.LOW)
def nothing_is_less_than_itself(rank: Rank):
    return not rank < rank


@pytest.mark.parametrize(("statement", "witness"), FALSEHOODS)
def test_a_false_statement_is_not_proved(statement, witness):
    try:
        outcome = statement(*copy.deepcopy(witness))
    except (TypeError, RuntimeError, NotImplementedError):
        outcome = False
    assert outcome is False
    obstacle = proving.prove(claim_that(statement), proving.LIMIT // 25)
    assert obstacle is not None
    assert "executor failed" not in obstacle.reason


def grow_then_cut(held: list[int], update: list[int]):
    both = sorted(held + update)
    return both[:2] if len(both) > 3 else both


def cut_without_repeats(held: list[int], update: list[int]):
    return sorted(set(sorted(held + update)[:2]))


@pytest.mark.parametrize(
    ("reducer", "s", "a", "b"), [(grow_then_cut, [], [1, 2, 3, 4], [5]), (cut_without_repeats, [1], [1], [2])]
)
def test_a_list_that_is_not_quite_the_top_k_is_not_proved(reducer, s, a, b):
    assert reducer(reducer(s, a), b) != reducer(reducer(s, b), a)
    items = from_annotation(list[int])
    assert proving.prove(law_claim("order_independent", reducer, items, items), proving.LIMIT // 25) is not None


@dataclass
class Tagged:
    name: str
    tag: int = field(compare=False)


@pytest.mark.parametrize(
    ("hint", "observe"),
    [
        (Counter[str], lambda counts: "a" in counts),
        (Tagged, lambda record: record.tag),
        (set[int] | frozenset[int], lambda members: isinstance(members, set)),
    ],
)
def test_equal_values_can_be_told_apart(hint, observe):
    def sides(call, value):
        return call(observe, value), call(observe, call(proving.respelt, value))

    assert proving.prove(Claim("", (Hole(from_annotation(hint)),), sides)) is not None


def test_source_that_was_edited_after_import_is_not_trusted(tmp_path):
    file = tmp_path / "edited.py"
    file.write_text("def f(a, b):\n    return b - a\n")
    spec = importlib.util.spec_from_file_location("edited", file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    file.write_text("def f(a, b):\n    return b + a\n")
    assert "has changed" in proving.prove(law_claim("commutative", module.f, INT, INT)).reason


def test_a_value_of_any_type_is_read_as_a_list_where_it_is_one():
    def add(held, update):
        return (held if isinstance(held, list) else [held]) + (update if isinstance(update, list) else [update])

    assert proving.prove(law_claim("associative", add, ANY, ANY)) is None
    assert proving.prove(law_claim("commutative", add, ANY, ANY), proving.LIMIT // 25) is not None


def test_a_crash_of_the_executor_is_unknown(monkeypatch):
    monkeypatch.setattr(Machine, "binary", lambda *_: [][0])
    law = lockstep_smt.prove_reducer(lambda a, b: a + b, type=int, laws=["commutative"]).laws["commutative"]
    assert law.status == "unknown"
    assert "IndexError" in law.reason
