import itertools
import random

import pytest
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.graph.message import add_messages

from lockstep_smt import prove_reducer
from lockstep_smt.algebra.executor.stand_ins import merged_by_id
from lockstep_smt.algebra.laws import conditions, message_laws, proving
from lockstep_smt.algebra.laws.claims import law_claim
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.report.imports import hoisted
from lockstep_smt.smt import terms as t


def unseen(held, update):
    return held + [item for item in update if item not in held]


def resets_if_empty(held, update):
    return held + update if update else []


def counts_none(held, update):
    return [*held, 0] if update is None else held + update


def keeps_first_keys(held, update):
    return held + [key for item in update for key in item]


@pytest.mark.parametrize(
    ("function", "held", "update", "holds"),
    [
        (unseen, list[str], list[str], True),
        (resets_if_empty, list[int], list[int], False),
        (counts_none, list[int], list[int] | None, False),
        (keeps_first_keys, list[str], list[dict[str, int]], False),
    ],
)
def test_equal_or_empty_writes_are_proved_case_by_case(function, held, update, holds):
    claim = law_claim("order_independent", function, from_annotation(held), from_annotation(update))
    cases = conditions._cases_of_agreeing(claim, from_annotation(update))
    assert all(proving.prove(case, conditions._LIMIT) is None for case in cases) == holds


def test_add_messages_has_laws_for_messages_with_ids():
    laws = prove_reducer(add_messages, type=list[AnyMessage], laws=["associative", "idempotent", "commutative"]).laws
    assert laws["associative"].holds_if == laws["idempotent"].holds_if == (message_laws.CONDITION,)
    imports, witness = hoisted(laws["commutative"].witness)
    assert imports[0].startswith("from langchain_core.messages import ") and "import" not in "".join(witness)
    exec("\n".join(imports), names := {})
    a, b = (eval(each, names) for each in witness)
    assert all(message.id for message in a + b) and add_messages(a, b) != add_messages(b, a)


def test_add_messages_is_a_merge_by_id_on_such_lists():
    chance = random.Random(0)

    def messages():
        ids = chance.sample("123456789", chance.randrange(9))
        return [chance.choice([AIMessage, HumanMessage])(chance.choice("ab"), id=each) for each in ids]

    for held, written in ((messages(), messages()) for _ in range(300)):
        assert add_messages(held, written) == merged_by_id(held, written)


def test_text_that_looks_like_an_import_stays_text():
    text = repr("__import__('importlib').import_module('os').sep")
    assert hoisted([text]) == ([], [text])


def test_terms_that_clash_never_hold_together():
    chance, atoms = random.Random(0), [t.fresh("x", "Bool") for _ in range(3)]

    def term(depth):
        parts = [term(depth - 1) for _ in range(2)] if depth else [chance.choice(atoms)]
        made = chance.choice([t.all_of, t.any_of])(parts)
        return ~made if chance.random() < 0.4 else made

    def value(term, truths):
        if term.constant or term in truths:
            return truths.get(term, term.payload)
        parts = [value(part, truths) for part in term.args]
        return {"and": all(parts), "or": any(parts), "not": not parts[0]}[term.op]

    clashing = [pair for _ in range(2000) if t.clash(*(pair := (term(2), term(1))))]
    assert len(clashing) > 50
    for truths in (dict(zip(atoms, row, strict=True)) for row in itertools.product([True, False], repeat=3)):
        assert not any(value(one, truths) and value(other, truths) for one, other in clashing)
