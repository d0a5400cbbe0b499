"""Numbers, plain classes, positions and trees: what is proved, and near misses that must not be."""

import copy
import logging
import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from lockstep_smt import InputError, prove_reducer
from lockstep_smt.algebra.laws import induction, proving
from lockstep_smt.algebra.laws.claims import law_claim
from lockstep_smt.model.laws import JOIN_LAWS
from lockstep_smt.notation.annotations import parameter_types
from lockstep_smt.operations.reducers import prove_reducers

ROOT = Path(__file__).parents[2]
LAW = "order_independent"
NEAR_MISSES = []


def differs_at(*witness):
    def register(reducer):
        NEAR_MISSES.append(pytest.param(reducer, witness, id=reducer.__name__))
        return reducer

    return register


@differs_at(0, 1, 2)
def squares_the_sum(held: int, update: int):
    return (held + update) ** 2


@differs_at(4, 2, 3)
def mixes_gcd_and_lcm(held: int, update: int):
    return math.gcd(held, update) if update == 2 else math.lcm(held, update)


@differs_at(Fraction(0), Fraction(1), Fraction(2))
def averages(held: Fraction, update: Fraction):
    return (held + update) / 2


@differs_at(Decimal("1e30"), Decimal("0.1"), Decimal("-1e30"))
def adds_decimals(held: Decimal, update: Decimal):
    return Decimal(0) + held + update


@differs_at(0, -0.5, 1.0)
def truncates(held: int, update: float):
    return held + 1 if int(update) != math.floor(update) else held * 2


@differs_at([0, 0], [1, 0], [0, 1])
def reads_a_neighbour(held: list[int], update: list[int]):
    bins = [0] * max(len(held), len(update))
    for counts in (held, update):
        for index, count in enumerate(counts):
            bins[index] += count + bins[0]
    return bins


@differs_at({"a": 0}, {"a": 1}, {"a": 2})
def iterates_over_changed_values(held: dict[str, int], update: dict[str, int]):
    total = {"a": held.get("a", 0), "b": 0}
    for name, value in total.items():
        total["b"] = held.get("a", 0) + update.get("a", 0)
        total[name] = value if name == "a" else value + 0
    return total


class Near:
    def __init__(self, value: int):
        self.value = value

    def __eq__(self, other):
        return self.value == other.value and self.value != 3


@differs_at(Near(0), Near(1), Near(2))
def has_a_strange_equality(held: Near, update: Near):
    return Near(held.value + update.value)


class Leaky(logging.Handler):
    def emit(self, record):
        record.args[0].append(0)


LEAKY = logging.Logger("leaky")
LEAKY.addHandler(Leaky())


@differs_at(0, [], [1])
def logs_to_its_own_handler(held: int, update: list[int]):
    size = len(update)
    LEAKY.error("%s", update)
    return held + size if len(update) == size else held * 2 + size


@dataclass
class Tree:
    size: int
    children: dict[str, "Tree"]


def _tree(size):
    return Tree(0, {"k": Tree(size, {})})


@differs_at(_tree(0), _tree(1), _tree(2))
def keeps_the_later_subtree(held: Tree, update: Tree):
    return Tree(max(held.size, update.size), held.children | update.children)


@differs_at(_tree(0), _tree(1), _tree(2))
def recurses_and_doubles(held: Tree, update: Tree):
    children = dict(held.children)
    for name, child in update.children.items():
        children[name] = recurses_and_doubles(children[name], child) if name in children else child
    return Tree(2 * (held.size + update.size), children)


def _each(items):
    for item in items:  # noqa: UP028
        yield item


@differs_at(0, [1], [2])
def breaks_out_of_a_generator(held: int, update: list[int]):
    for _ in _each([0]):
        break
    else:
        return held
    return held * 2 + len(update) + max(0, 0, *update)


@differs_at(0, [1], [2])
def returns_from_inside_a_generator(held: int, update: list[int]):
    for item in _each(update):
        return item
    return held


@differs_at([], [("k", 1, "a")], [("k", 1, "b")])
def keeps_the_first_of_equal_scores(held: list[tuple[str, int, str]], update: list[tuple[str, int, str]]):
    best = {}
    for item in held + update:
        if item[0] not in best or item[1] > best[item[0]][1]:
            best[item[0]] = item
    return sorted(best.values())


@differs_at([], [("a", 1)], [("b", 1)])
def sorts_the_best_by_score_alone(held: list[tuple[str, int]], update: list[tuple[str, int]]):
    best = {}
    for item in held + update:
        if item[0] not in best or item[1] > best[item[0]][1]:
            best[item[0]] = item
    return sorted(best.values(), key=lambda item: item[1])


@pytest.mark.parametrize(("reducer", "witness"), NEAR_MISSES)
@pytest.mark.sampled(3)
def test_a_near_miss_is_not_proved(reducer, witness):
    s, a, b = witness
    assert reducer(reducer(s, copy.deepcopy(a)), copy.deepcopy(b)) != reducer(
        reducer(s, copy.deepcopy(b)), copy.deepcopy(a)
    )
    held, update = parameter_types(reducer)
    obstacle = proving.prove(law_claim(LAW, reducer, held, update), proving.LIMIT // 25)
    assert obstacle is not None and "executor failed" not in obstacle.reason
    if level := induction.one_level(held, globals()):
        assert not induction.proves(LAW, reducer, level, "")


@pytest.mark.parametrize("hook", ["factory", "method", "stream"])
def test_logging_is_not_proved_if_it_runs_other_code(monkeypatch, hook):
    log = logging.Logger("plain")

    def logs(held: int, update: list[int]):
        log.error("%s", update)
        return held + len(update)

    claim = law_claim(LAW, logs, *parameter_types(logs))
    assert proving.prove(claim) is None
    if hook == "factory":
        monkeypatch.setattr(logging, "_logRecordFactory", lambda *args, **_: args[5][0].append(0))
    elif hook == "method":
        monkeypatch.setattr(logging.Logger, "handle", lambda _, record: record.args[0].append(0))
    else:
        log.addHandler(logging.StreamHandler(Near(0)))
    assert proving.prove(claim).kind == "impure"


def test_a_type_that_only_looks_recursive_is_no_tree():
    def nested(held: list[list[Path]], update: int): ...

    assert induction.one_level(parameter_types(nested)[0], globals()) is None


@pytest.mark.slow
def test_ordinary_spellings_are_proved():
    reports = prove_reducers(str(ROOT / "tests/cases/safe_reducers.py"), laws=[LAW])
    # `int` of a value of any type may raise.
    assert [each.name.rpartition(":")[2] for each in reports if each.laws[LAW].status != "proved"] == ["usage"]


@pytest.mark.parametrize("file", sorted((ROOT / "examples/crdts").glob("*.py")), ids=lambda file: file.stem)
@pytest.mark.slow
def test_the_gallery_is_proved_and_confirmed(file):
    for report in prove_reducers(str(file), laws=JOIN_LAWS, confirm=True):
        _, agreed, _, asked = report.confirmation.split()
        assert (report.exit_status(JOIN_LAWS), agreed) == (0, asked), report.name


def test_each_seeded_fault_is_refuted():
    reports = list(prove_reducers(str(ROOT / "examples/crdt_faults/merges.py"), laws=JOIN_LAWS))
    assert {report.exit_status(JOIN_LAWS) for report in reports} == {1}
    [register] = (report for report in reports if report.name.endswith("textbook_register"))
    assert register.laws["commutative"].holds_if == ("it holds if different writes never tie on `(time, replica)`",)


def capped(held: int, update: int):
    return min(held + update, 50)


def test_an_assumption_is_used_and_named():
    assert prove_reducer(capped, laws=[LAW]).laws[LAW].status == "refuted"
    for text in ("a >= 0", "update >= 0"):
        report = prove_reducer(capped, laws=[LAW], assume=[text])
        assert (report.laws[LAW].status, report.assumptions) == ("proved", (text,))
    assert prove_reducer(capped, laws=[LAW], assume=["s >= 0"]).laws[LAW].status == "refuted"


@pytest.mark.parametrize("text", ["a > 0 and a < 0", "a < b", "a >", "1 > 0", "a > nowhere"])
def test_an_assumption_that_nothing_satisfies_is_an_error(text):
    with pytest.raises(InputError, match=r"assume|satisfy"):
        prove_reducer(capped, laws=[LAW], assume=[text])


class Level(BaseModel):
    value: int = Field(ge=0)


def test_a_bound_holds_for_inputs_and_is_checked_for_results():
    def fill(held: Level, update: Level):
        return Level(value=min(held.value + update.value, 50))

    def drain(held: Level, update: Annotated[int, Field(ge=0)]):
        return Level(value=held.value - update)

    assert [prove_reducer(each, laws=[LAW]).laws[LAW].status for each in (fill, drain)] == ["proved", "unknown"]


def test_lossless_does_not_apply_to_a_clock():
    def clock(held: dict[str, int], update: dict[str, int]):
        return held | {name: max(tick, held.get(name, tick)) for name, tick in update.items()}

    def overwrite(held: dict[str, int], update: dict[str, int]):
        return held | update

    statuses = [prove_reducer(each, laws=["lossless"]).laws["lossless"].status for each in (clock, overwrite)]
    assert statuses == ["not_applicable", "refuted"]
