import dataclasses
import enum
import functools
import operator
import os
import random
import signal
import sys
import time
import uuid
from typing import Any, NamedTuple

import pytest
from langchain_core.messages import AnyMessage
from langgraph.graph.message import add_messages

from lockstep_smt import InputError, prove_reducer
from lockstep_smt.algebra.laws import behaviour, guessing, proving

ORDER = "order_independent"


class Answer(NamedTuple):
    score: int
    text: str


def decide(function, type=None, law=ORDER):
    return prove_reducer(function, type=type, laws=[law]).laws[law]


def breaks_order(function, law):
    s, a, b = map(eval, law.witness)
    return function(function(s, a), b) != function(function(s, b), a)


def test_only_the_solver_finds_a_computed_threshold():
    def capped(held: int, update: int) -> int:
        return 0 if update * 7 + 3 == 864_195 else max(held, update)

    law = decide(capped)
    assert "123456" in law.witness
    assert breaks_order(capped, law)


@pytest.mark.exhaustive
def test_only_the_solver_finds_a_float_that_rounds_away(monkeypatch):
    def negligible(held: float, update: float) -> float:
        return update if update > 0.0 and update + 1000.0 == 1000.0 else held

    monkeypatch.setattr(proving, "SECONDS", 120)  # So that a busy machine gives the same answer.
    assert breaks_order(negligible, decide(negligible))


def test_rounding_is_found_in_a_narrow_range():
    def add_some(held: float, update: float) -> float:
        return held + update if 1234.5 < update < 1234.75 else held

    assert breaks_order(add_some, decide(add_some))


@pytest.mark.parametrize(
    ("function", "type_", "condition"),
    [
        (lambda s, a: {**s, **a}, "dict[str, int]", "agree on the keys that they share"),
        (lambda s, a: a if a.score > s.score else s, Answer, "never tie on `score`"),
        (lambda s, a: min(s + a, 100), int, "no write is negative"),
        (lambda s, a: 0 if a is None else s + a, (int, int | None), "no write is None"),
        (operator.add, list[str], "same items, in another order"),
        (operator.add, float, "float rounding"),
    ],
)
def test_a_refuted_law_says_when_it_holds(function, type_, condition):
    law = decide(function, type_)
    assert breaks_order(function, law)
    assert condition in " ".join(law.holds_if)


def test_a_tie_is_shrunk_on_both_sides():
    law = decide(lambda s, a: a if a.score > s.score else s, Answer, "commutative")
    assert sorted(eval(text).score for text in law.witness) == [0, 0]


def test_key_order_is_noted_only_where_it_can_differ():
    def counts(held, update):
        return {**held, **{key: held.get(key, 0) + number for key, number in update.items()}}

    assert "keys can be in another order" in decide(counts, dict[str, int]).notes[0]
    assert decide(operator.or_, set[str]).notes == ()


@pytest.mark.parametrize(
    ("function", "type_", "status"),
    [
        (operator.add, list[int], "proved"),
        (operator.or_, set[str], "proved"),
        (lambda s, a: (s + a)[-3:], list[int], "refuted"),
        (lambda s, a: a, dict[str, int], "refuted"),
        (max, int, "not_applicable"),
    ],
)
def test_lossless(function, type_, status):
    assert decide(function, type_, "lossless").status == status


def test_lambdas_on_one_line_are_told_apart():
    pair = lambda s, a: s + a, lambda s, a: a - s
    assert [decide(function, int).status for function in pair] == ["proved", "refuted"]


@pytest.mark.parametrize(("size", "status"), [(1, "proved"), (2, "refuted")])
def test_a_partial_has_its_arguments(size, status):
    def scaled(held: int, update: int, factor: int) -> int:
        return held * factor + update

    assert decide(functools.partial(scaled, factor=size)).status == status


@pytest.mark.parametrize("type_", [None, list[AnyMessage]])
@pytest.mark.exhaustive
def test_add_messages(type_):
    assert breaks_order(add_messages, decide(add_messages, type_))


def by_id(held, update):
    return list({message.id: message for message in [*held, *update]}.values())


def newest(held: Any, update: Any):
    return update if update.revision > held.revision else held


def by_url(held: list, update: list):
    return held + [item for item in update if item["url"] not in {old["url"] for old in held}]


def sections(held: dict, update: dict):
    return {**held, **{name: {**held.get(name, {}), **part} for name, part in update.items()}}


@pytest.mark.parametrize("function", [by_id, newest, by_url, sections, operator.add, operator.or_])
def test_types_are_guessed_from_the_code(function):
    assert breaks_order(function, decide(function))


def test_an_untyped_reducer_is_proved_only_if_it_holds_for_every_type():
    assert decide(lambda s, a: s).status == "proved"
    law = decide(lambda s, a: sorted(set(s) | set(a)))
    assert law.status == "unknown"
    assert law.proved_for
    assert "--type" in law.help


def test_raising_is_shown_with_an_input():
    def share(held: int, update: int) -> int:
        if update * 3 == 21_003:
            raise ValueError("reserved")
        return held + update

    report = prove_reducer(share, laws=[ORDER])
    assert report.laws[ORDER].status == "unknown"
    assert [(problem.kind, problem.arguments) for problem in report.misbehaviours] == [("raises", ("0", "7001"))]


def test_mutation_is_shown_and_laws_are_about_copies():
    report = prove_reducer(operator.ior, type=set[int], laws=[ORDER])
    assert report.laws[ORDER].status == "proved"
    assert [problem.kind for problem in report.misbehaviours] == ["mutates"]


@pytest.mark.parametrize(
    "function",
    [
        lambda s, a: s + a + int(time.time() < 0),
        lambda s, a: s + a + random.random(),
        lambda s, a: uuid.uuid4().int,
    ],
)
def test_an_impure_reducer_is_neither_proved_nor_refuted(function):
    law = decide(function, int)
    assert (law.status, os.path.basename(law.location.file)) == ("unknown", "test_reducer_analysis.py")
    assert "not pure" in law.reason


@pytest.mark.parametrize("type_", [int, None])
def test_a_hang_is_reported(monkeypatch, type_):
    for module in (behaviour, guessing):
        monkeypatch.setattr(module, "SLOWEST_CALL", 0.3)
    report = prove_reducer(lambda s, a: time.sleep(60), type=type_)
    assert {law.status for law in report.laws.values()} == {"unknown"}
    assert [problem.kind for problem in report.misbehaviours] == ["hangs"]


def test_a_hang_that_swallows_interrupts_ends_at_the_timeout():
    def stubborn(held, update):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        time.sleep(60)

    assert "time limit" in prove_reducer(stubborn, type=int, timeout=0.3).laws[ORDER].reason


@pytest.mark.parametrize(
    "function",
    [lambda s, a: sys.exit(0), lambda s, a: os._exit(0), lambda s, a: signal.raise_signal(signal.SIGKILL)],
)
def test_an_exit_is_no_proof(function):
    assert prove_reducer(function, type=int, laws=[ORDER]).exit_status() == 3


@pytest.mark.parametrize("arguments", [{"laws": ["comutative"]}, {"type": "Nothing"}, {"type": (int, int, int)}])
def test_bad_arguments(arguments):
    with pytest.raises(InputError):
        prove_reducer(operator.add, **arguments)


@pytest.mark.parametrize(
    ("function", "type_", "status"),
    [
        (lambda a, b: a.update(b), dict[str, int], "refuted"),
        (lambda a, b: a + b if len(a) < 3 else "too many", list[str], "refuted"),
        (lambda a, b: dict.fromkeys({**a, **b}, "?"), dict[str, str], "refuted"),
        (lambda a, b: {**a, **b, **{k: None for k in a if k in b}}, dict[str, str], "refuted"),
        (lambda a, b: {k: a.get(k, 0) + b.get(k, 0) for k in {**a, **b}}, dict[str, int], "proved"),
    ],
)
def test_a_third_value_in_place_of_both_is_a_loss(function, type_, status):
    assert decide(function, type_, "lossless").status == status


def test_a_condition_says_that_it_excludes_none():
    law = decide(lambda a, b: (a or 0) + b if b else 0, int | None)
    assert law.holds_if == ("it holds if no write is None, empty or zero",)


def test_a_guessed_dict_is_named_with_its_keys():
    law = decide(lambda a, b: {**b, **a, "n": max(a["n"], b["n"])})
    assert law.proved_for and all("exactly {'n'" in each for each in law.proved_for)


@pytest.mark.parametrize(
    ("type_", "caveat"),
    [(list[tuple[frozenset[str], int]], None), (list[str] | None, "only values of list[str]")],
)
def test_a_replacement_is_offered_for_the_types_that_it_can_take(type_, caveat):
    report = prove_reducer(lambda a, b: (a or []) + (b or []), type=type_, laws=[ORDER], conditions=False)
    assert report.replacement is None if caveat is None else caveat in report.replacement.changes


Stage = enum.Enum("Stage", {"in-progress": 1, "None": 2})


@dataclasses.dataclass
class Bumped:
    n: int

    def __post_init__(self):
        self.n += 1


def test_witnesses_of_awkward_classes():
    assert {eval(text) for text in decide(lambda a, b: b, Stage).witness} == set(Stage)
    assert any("changes its fields" in note for note in decide(lambda a, b: b, Bumped).notes)
