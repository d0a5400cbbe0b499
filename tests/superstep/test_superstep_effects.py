"""Partly known keys, shared objects, orders, pauses and turns. Every witness is also played on LangGraph."""

import itertools
import json
import operator
from dataclasses import replace

import langgraph.types
import pytest

import lockstep_smt
from lockstep_smt.load.spec import load_spec, spec_of
from lockstep_smt.model import types
from lockstep_smt.model.conditions import Not, Pick
from lockstep_smt.model.conditions import Test as Check
from lockstep_smt.model.graph import Access, Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.keys import Key, may_be_equal
from lockstep_smt.model.options import Options
from lockstep_smt.model.requirements import Provenance
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.values import EMPTY
from lockstep_smt.operations.replaying import replay
from lockstep_smt.stored.counterexample import counterexample_document
from lockstep_smt.superstep import semantics

TEXTS = types.DictOf(types.STR, types.STR)
LOG = Channel("log", "append", types.ListOf(types.STR), [])
SEEN = Channel("file draft.md", type=types.ListOf(types.ANY), initial=[], outside=True)
OUT = Channel("out", initial=EMPTY)


def spread(a, b):
    return {**a, **b}


def loosely(a: dict | None, b: dict | None) -> dict:
    return {**(a or {}), **(b or {})}


def keep_two(a, b):
    return dict(list({**a, **b}.items())[:2])


def deep(a, b):
    return {**a, **{k: {**a.get(k, {}), **v} for k, v in b.items()}}


def ascending(a, b):
    if a and b[0] < a[-1]:
        raise ValueError("out of order")
    return a + b


def graph_of(*agents, edges="", entry="ab", channels=(), **options) -> Graph:
    pairs = tuple((source, target) for source, target in edges.split())
    by_name = {channel.name: channel for channel in (*channels, OUT)}
    return Graph(agents, by_name, pairs, semantics="superstep", entry=tuple(entry), **options)


def decided(graph):
    *_, result = semantics.results(replace(graph, from_source=True), Options(objective=None))
    return result


def merged_by(function, type_=TEXTS):
    return Channel("d", f"{__name__}:{function.__name__}", type_, {}, function, takes_input=True)


def keyed(*keys, **options):
    return Write("d", shape=Hole(TEXTS), keys=keys, **options)


def fan_out(*writes, channel, **options):
    sender = Agent("a", jumps=(Jump("b", send="many"),))
    return graph_of(sender, Agent("b", writes=writes), Agent("c", **options), edges="bc", entry="a", channels=[channel])


KEYS = ["x", "a_1", Key(("a_", None)), Key(("b_", None)), Key((None, "_1")), Key(), Key(("a_", None), "i")]
INSTANCES = ["x", "a_1", "a_2", "b_1", "b_2"]


@pytest.mark.parametrize("function", [operator.or_, spread, loosely])
def test_keyed_writes_race_exactly_where_they_can_share_a_key(function):
    channel = merged_by(function)
    for one, other in itertools.combinations_with_replacement(KEYS, 2):
        result = decided(
            graph_of(Agent("a", writes=(keyed(one),)), Agent("b", writes=(keyed(other),)), channels=[channel])
        )
        shared = any(may_be_equal(one, key) and may_be_equal(other, key) for key in INSTANCES)
        apart = one == other and getattr(one, "apart", None)
        assert result.verdict == ("divergent" if shared and not apart else "confluent"), (one, other)
        for step in result.counterexample.runs[0].steps if result.counterexample else ():
            assert all(may_be_equal({"a": one, "b": other}[step.agent], key) for key in step.writes["d"])


def test_another_reducer_is_not_decided_by_keys():
    agents = (Agent(name, writes=(keyed(name),)) for name in "abc")
    assert decided(graph_of(*agents, entry="abc", channels=[merged_by(keep_two)])).verdict == "divergent"


def test_many_writers_of_distinct_keys_are_proved():
    agents = tuple(Agent(f"n{n}", writes=(Write("d", shape={f"n{n}": Hole()}),)) for n in range(300))
    assert decided(Graph(agents, {"d": merged_by(spread)}, semantics="superstep")).verdict == "confluent"


def test_keys_that_are_apart_race_only_in_their_order():
    write, channel = keyed(Key(("topic_", None), "i")), merged_by(operator.or_)
    reader = {"reads": ("d",), "writes": (Write("out"),)}
    graph = fan_out(write, channel=channel)
    for extra, expected in [("", "confluent"), ("nested_order_reads", "confluent"), ("key_order_reads", "divergent")]:
        last = Agent("c", **reader, **({extra: {"d": None}} if extra else {}))
        assert (result := decided(replace(graph, agents=(*graph.agents[:2], last)))).verdict == expected
    assert len(result.counterexample.runs[0].end_state["d"]) == 2


@pytest.mark.parametrize(("size", "same"), [*itertools.product([2, 5], [False, True])])
def test_each_payload_is_given_to_one_task(size, same):
    writes = [
        Write("d", {"k" if same else f"k{n}": f"{n}"}, when=Pick(1, n, size), apart=f"send {n}") for n in range(size)
    ]
    graph = graph_of(
        Agent("a", jumps=(Jump("b", send="one"),) * size),
        Agent("b", writes=tuple(writes)),
        entry="a",
        channels=[merged_by(spread)],
    )
    assert (result := decided(graph)).verdict == ("divergent" if same else "confluent")
    if same:
        assert len({step.writes["d"]["k"] for step in result.counterexample.runs[0].steps[1:]}) == size


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (("changes", ()), ("inspects", ()), "divergent"),
        (("changes", (Key(("a", None)),)), ("inspects", ("ab",)), "divergent"),
        (("changes", (Key(("a", None)),)), ("inspects", ("b",)), "confluent"),
        (("adds", ("o",)), ("adds", ("o",)), "confluent"),
        (("adds", ("o",)), ("adds", ("o", "k")), "divergent"),
    ],
)
def test_uses_of_an_outside_object(one, other, expected):
    agents = (Agent(name, accesses=(Access(SEEN.name, *use),)) for name, use in zip("ab", (one, other), strict=True))
    result = decided(graph_of(*agents, channels=[SEEN], outputs=("out",)))
    assert result.verdict == expected
    for finding in result.findings:
        assert (finding.kind, finding.impact) == ("shared-mutation", "varies with timing")
        assert finding.message.startswith("`file draft.md` is shared")


@pytest.mark.parametrize("rewritten", [False, True])
@pytest.mark.parametrize(
    "channel",
    [
        Channel("x", type=types.Foreign("Client")),
        Channel("x", type=types.STR, initial=EMPTY),
        Channel("x", "sum", types.INT, 0),
        Channel("x", "add_messages", types.ListOf(types.ANY), []),
        Channel("x", "append", types.ListOf(types.STR), [], ephemeral=True),
        Channel("x", type=types.TupleOf((types.INT,)), initial=(1,)),
    ],
)
def test_a_change_in_place_has_a_witness_whatever_the_type(channel, rewritten, tmp_path):
    changer = Agent("a", writes=(Write("x"),) * rewritten, accesses=(Access("x", "changes"),))
    result = decided(graph_of(changer, Agent("b", accesses=(Access("x", "inspects"),)), channels=[channel]))
    assert result.verdict == "divergent"
    (file := tmp_path / "race.json").write_text(json.dumps(counterexample_document(result.counterexample, file)))
    assert replay(file).reproduced


def race_then(*later, edges="", **options):
    racers = (Agent(name, writes=(Write("log", [name]),)) for name in "ab")
    return graph_of(*racers, *later, edges=f"ac {edges}", **{"channels": [LOG], **options})


def walk(one, other, channel, **order_reads):
    writers = (
        Agent(name, writes=(Write(channel.name, value),)) for name, value in zip("ab", (one, other), strict=True)
    )
    reader = Agent("c", (channel.name,), (Write("out"),), **order_reads)
    return decided(graph_of(*writers, reader, edges="ac", channels=[channel])).verdict


def test_the_order_inside_a_value_shows():
    channel = merged_by(deep, types.DictOf(types.STR, types.DictOf(types.STR, types.INT)))
    assert walk({"g": {"a": 1}}, {"g": {"b": 1}}, channel) == "confluent"
    assert walk({"g": {"a": 1}}, {"g": {"b": 1}}, channel, nested_order_reads={"d": None}) == "divergent"
    shallow = replace(channel, function=spread)
    assert walk({"g": {"a": 1}}, {"h": {"b": 1}}, shallow, nested_order_reads={"d": None}) == "confluent"
    assert (
        walk({"g": {"a": 1, "b": 1}}, {"g": {"b": 1, "a": 1}}, shallow, nested_order_reads={"d": None}) == "divergent"
    )


@pytest.mark.parametrize("function", [None, operator.or_])
def test_the_order_of_a_union_is_never_proved(function):
    numbers = Channel("s", "operator:or_" if function else "union", types.SetOf(types.INT), set(), function)
    assert walk({0}, {8}, numbers, key_order_reads={"s": None}) == "divergent"
    assert walk({"a"}, {"b"}, replace(numbers, type=types.SetOf(types.STR)), key_order_reads={"s": None}) == "unknown"
    assert walk({0}, {8}, numbers) == "confluent"


def test_a_number_has_no_order_to_show():
    assert walk(1, 2, Channel("n", "sum", types.INT, 0), key_order_reads={"n": None}) == "confluent"


@pytest.mark.parametrize(
    ("decides_on", "picks", "expected"),
    [(None, True, "divergent"), ((), True, "confluent"), (("log",), False, "unknown")],
)
def test_a_task_decides_on_what_it_says(decides_on, picks, expected):
    reader = Agent("c", ("log",), (Write("out", 1, when=Pick(1) if picks else True),), decides_on=decides_on)
    assert decided(race_then(reader, outputs=("out",))).verdict == expected


@pytest.mark.parametrize(
    ("pause", "expected"),
    [({}, "confluent"), ({"pauses_before": True}, "divergent"), ({"pauses_after": True}, "confluent")],
)
def test_outputs_are_compared_at_a_pause(pause, expected):
    assert decided(race_then(Agent("c", writes=(Write("log", [], overwrite=True),), **pause))).verdict == expected


@pytest.mark.skipif(not hasattr(langgraph.types, "Overwrite"), reason="this LangGraph has no Overwrite")
@pytest.mark.parametrize("beside", [False, True])
def test_a_reducer_must_raise_alike_even_if_its_result_is_erased(beside):
    channel = replace(LOG, reducer=f"{__name__}:ascending", function=ascending)
    eraser = Agent("c", writes=(Write("log", [], overwrite=True),))
    graph = race_then(eraser, channels=[channel])
    if beside:
        graph = graph_of(graph.agents[0], eraser, entry="ac", channels=[replace(channel, initial=["z"])])
    runs = decided(graph).counterexample.runs
    assert sorted(bool(run.error) for run in runs) == [False, True]


def later_turns():
    greeted, colliding = Check("greeted", "present"), (Write("out", 1),)
    yield graph_of(
        Agent("a", jumps=(Jump("b", greeted), Jump("c", greeted), Jump("d", Not(greeted)))),
        *(Agent(name, writes=colliding) for name in "bc"),
        Agent("d", writes=(Write("greeted", True),)),
        entry="a",
        channels=[Channel("greeted", initial=EMPTY)],
    )
    yield race_then(Agent("c"), Agent("r", ("log",), (Write("out"),)), edges="ra rb", entry="r", outputs=("out",))
    flag = Check("flag", "truthy")
    yield graph_of(
        Agent("a", jumps=(Jump("b", flag), Jump("c", Not(flag)))),
        *map(Agent, "bc"),
        *(Agent(name, writes=colliding, after=("b", "c")) for name in "jk"),
        entry="a",
        channels=[Channel("flag", type=types.BOOL, takes_input=True)],
    )


@pytest.mark.parametrize("graph", list(later_turns()))
def test_a_later_turn_starts_from_what_the_last_left(graph, tmp_path):
    assert decided(graph).verdict == "confluent"
    result = decided(threaded := replace(graph, turns=True))
    assert result.verdict == "divergent"
    (file := tmp_path / "race.json").write_text(json.dumps(counterexample_document(result.counterexample, file)))
    assert replay(file).reproduced
    assert replay(file, against=threaded).reproduced
    assert lockstep_smt.prove(threaded, semantics="interleaving", fix=False).verdict != "confluent"


def test_turns_keep_a_proof_where_nothing_left_shows():
    assert decided(race_then(Agent("c"), outputs=("out",), turns=True)).verdict == "confluent"
    uneven = (
        Agent("a"),
        Agent("b"),
        Agent("c", writes=(Write("out", 1),)),
        Agent("j", writes=(Write("out", 2),), after=("c", "b")),
    )
    assert decided(graph_of(*uneven, edges="ac", turns=True)).verdict == "confluent"
    looping = (*uneven[:3], replace(uneven[3], jumps=(Jump("a", Pick(1)), Jump("b", Pick(1)))))
    assert decided(graph_of(*looping, edges="ac", turns=True)).verdict == "confluent"


def test_untrusted_data_stays_in_a_thread():
    agents = Agent("a", ("log",)), Agent("b", writes=(Write("log"),))
    graph = graph_of(*agents, edges="ab", entry="a", channels=[LOG], requirements=(Provenance(("b",), ("a",)),))
    statuses = [lockstep_smt.prove(replace(graph, turns=turns)).requirements[0].status for turns in (False, True)]
    assert statuses == ["proved", "unknown"]


def test_the_new_fields_survive_a_spec(tmp_path):
    key = Key(("a_", None), "i")
    agent = Agent(
        "a",
        ("d",),
        (keyed("x", 1, key, Key(), apart="send"), Write("out", formula="len(state['d'])")),
        accesses=(Access(SEEN.name, "adds", ("o", key), apart="send", subject="draft"),),
        nested_order_reads={"d": None},
        decides_on=(),
        pauses_before=True,
        pauses_after=True,
    )
    graph = graph_of(agent, entry="a", channels=[Channel("d", "merge", TEXTS, {}), SEEN], turns=True, name="g")
    (file := tmp_path / "g.json").write_text(json.dumps(spec_of(graph)))
    loaded = load_spec(file)
    assert replace(loaded.agents[0], location=None) == agent
    assert loaded.turns and loaded.channels[SEEN.name].outside


def recursive(a, b):
    merged = dict(a)
    for key, value in b.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = recursive(merged[key], value) if both else value
    return merged


def first_inside(a, b):
    merged = dict(a)
    for key, value in b.items():
        both = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = first_inside(value, {}) if both else value
    return merged


TREES = [{}, {"a": 1}, {"a": 2}, {"b": 1}, {"a": {"x": 1}}, {"a": {"y": 1}}, {"a": {"x": 2}}, {"a": {"x": {"z": 1}}}]


@pytest.mark.parametrize("function", [recursive, first_inside])
@pytest.mark.slow
def test_a_deep_merge_is_decided_by_paths(function):
    channel = merged_by(function, types.DictOf(types.ANY, types.ANY))
    for one, other in itertools.combinations(TREES, 2):
        commute = all(function(function(s, one), other) == function(function(s, other), one) for s in TREES)
        verdict = walk(one, other, channel)
        assert (verdict == "confluent") == commute or (function is first_inside and verdict == "unknown"), (one, other)
