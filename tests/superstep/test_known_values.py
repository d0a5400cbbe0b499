"""Values that are computed along a run, against running every merge order."""

import itertools

import pytest

import lockstep_smt
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Not, Pick
from lockstep_smt.model.conditions import Test as Check
from lockstep_smt.model.graph import Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.notation.formulas import computed, evaluate
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.superstep.encode.unknown_values import unknown_tests
from tests.oracle.computing_graphs import TooLarge, diverges, random_graph


def compared(seed):
    """The truth, the verdict, and whether `unknown` will do; or None."""
    graph = random_graph(seed)
    try:
        truth = diverges(graph)
        verdict = lockstep_smt.prove(graph, fix=False, timeout=30).verdict
        decides = verdict != "confluent" and diverges(graph, decisions=True)
        return truth or (verdict == "divergent" and decides), verdict, graph.turns or (decides and not truth)
    except TooLarge:
        return None


@pytest.mark.parametrize("block", range(3))
@pytest.mark.slow
def test_verdicts_agree_with_running_every_order(block):
    for seed in range(40 * block, 40 * block + 40):
        truth, verdict, open_ = compared(seed) or (False, "confluent", False)
        assert verdict == ("divergent" if truth else "confluent") or (open_ and verdict == "unknown"), seed


CHECKS = [
    Check("x", "truthy"),
    *(Check("x", "==", constant) for constant in (None, "", "a", 0, 1)),
    Check("x", ">", 0),
    Check("x", "==", 0, "len({})"),
    Check("x", ">", 0, "len({})"),
    Check("x", ">", 1, "len({})"),
]


def can_answer(answers):
    terms = unknown_tests("x", CHECKS, integer=False, built_in=True)
    return Solver().check([t.all_of(terms[test] if answer else ~terms[test] for test, answer in answers.items())])


@pytest.mark.parametrize("value", [None, "", "a", "ab", 0, 1, -1, 0.5, True, False, [], [0], [1, 2], {}, {"k": 1}])
def test_related_tests_allow_every_real_value(value):
    assert can_answer({test: answer for test in CHECKS if (answer := evaluate(test, value)) is not None})


def test_related_tests_exclude_each_other():
    truthy, none, empty, text, zero, one, positive, no_length, length, _ = CHECKS
    assert not any(can_answer({truthy: True, other: True}) for other in (none, empty, zero, no_length))
    assert not any(can_answer({truthy: False, other: True}) for other in (text, one, positive, length))
    assert not any(can_answer(dict.fromkeys(pair, True)) for pair in itertools.combinations((none, empty, zero), 2))


@pytest.mark.parametrize(
    "formula",
    ["__import__('os').getpid()", "state['x'].pop()", "str({1, 9})", "[0] * 10**9", "'a' * 999999999", "state['y']"],
)
def test_a_formula_is_never_run(formula):
    assert computed(formula, {"x": [1]}) is OPAQUE


def colliding_if(test, *writers, channel, edges=()):
    agents = (*writers, Agent("b", writes=(Write("out", 1, when=test),)), Agent("c", writes=(Write("out", 2),)))
    edges = (*edges, (writers[-1].name, "b"), (writers[-1].name, "c"))
    channels = {"x": channel, "out": Channel("out", initial=EMPTY)}
    return lockstep_smt.prove(Graph(agents, channels, edges, semantics="superstep", entry=("a",)), fix=False)


@pytest.mark.parametrize(
    ("test", "type_"),
    [
        (Check("x", ">", 41), types.INT),
        (Check("x", "==", 7, "len({})"), types.ListOf(types.STR)),
        (Check("x", "==", "done", "{}['status']"), types.DictOf(types.STR, types.STR)),
        (Check("x", "truthy", None, "'urgent' in {}"), types.STR),
        (Not(Check("x", "truthy")), types.ListOf(types.STR)),
    ],
)
def test_a_witness_writes_a_value_that_passes_the_test(test, type_):
    result = colliding_if(test, Agent("a", writes=(Write("x"),)), channel=Channel("x", type=type_, initial=EMPTY))
    written = result.counterexample.runs[0].steps[0].writes["x"]
    assert evaluate(getattr(test, "part", test), written) == (not isinstance(test, Not))


def test_a_witness_sends_as_many_tasks_as_a_test_needs():
    writers = Agent("a", jumps=(Jump("w", send="many"),)), Agent("w", writes=(Write("x", shape=[Hole(types.STR)]),))
    channel = Channel("x", "append", types.ListOf(types.STR), [])
    result = colliding_if(Check("x", ">", 5, "len({})"), *writers, channel=channel)
    assert result.counterexample.runs[0].schedule.count("w") > 5
    assert result.findings[0].kind == "collision"


def test_no_witness_contradicts_its_own_state():
    writer = Agent("a", writes=(Write("x", shape=[Hole(types.STR)]),))
    result = colliding_if(
        Check("x", ">", 1, "len({})"), writer, channel=Channel("x", "append", types.ListOf(types.STR), [])
    )
    assert result.verdict == "unknown"


@pytest.mark.parametrize(
    ("test", "outputs", "expected"),
    [
        (Check("x", "==", "go", "{}[0]"), ("out",), "divergent"),
        (Check("x", ">", 1, "len({})"), ("out",), "unknown"),
        (Check("x", ">", 1, "len({})"), ("x",), "divergent"),
    ],
)
def test_a_decision_counts_only_if_its_test_comes_out_differently(test, outputs, expected):
    writers = (Agent(name, writes=(Write("x", shape=[Hole(types.STR)]),)) for name in "ab")
    agents = (*writers, Agent("c", ("x",), (Write("out", 1, when=test),)), Agent("d"))
    channels = {"x": Channel("x", "append", types.ListOf(types.STR), []), "out": Channel("out", initial=EMPTY)}
    graph = Graph(agents, channels, (("a", "c"), ("c", "d")), semantics="superstep", outputs=outputs)
    assert lockstep_smt.prove(graph, fix=False).verdict == expected


def test_each_payload_counts_once():
    writes = tuple(Write("x", n + 1, when=Pick(1, n), apart=f"send {n}") for n in range(2))
    writers = Agent("a", jumps=(Jump("w", send="one"),) * 2), Agent("w", writes=writes)
    result = colliding_if(Not(Check("x", "==", 3)), *writers, channel=Channel("x", "sum", types.INT, 0))
    assert result.verdict == "confluent"
