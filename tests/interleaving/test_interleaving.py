"""The interleaving prover on the smallest spec for each thing that it must get right."""

from collections.abc import Callable
from typing import Any

import pytest

from lockstep_smt import prove
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.repair.hazards import Hazard
from lockstep_smt.interleaving.repair.maxsat import Extension
from lockstep_smt.model.recording import RecordedRun, Recording, Replay
from lockstep_smt.model.results import Fix, Result
from lockstep_smt.notation.literals import conforms
from lockstep_smt.operations.proving import load
from lockstep_smt.replay.recorded import replay, runs_differ
from lockstep_smt.smt.solver import solve

Spec = dict[str, Any]


def agent(name: str, **fields: Any) -> Spec:
    return {"name": name, **fields}


def spec(*agents: Spec, derived: bool = False, **channels: Spec) -> Spec:
    return {"agents": list(agents), "channels": channels, "dependencies": "derived" if derived else "explicit"}


def channel(reducer: str, type_: str | None = None, **fields: Any) -> Spec:
    return {"reducer": reducer, **({"type": type_} if type_ else {}), **fields}


def writers(*values: Any) -> list[Spec]:
    """Unordered writers of `x`. An ellipsis is an opaque value."""
    return [agent(f"w{n}", writes=["x"] if value is ... else {"x": value}) for n, value in enumerate(values)]


def looping(*body: Spec, before: Spec | None = None) -> list[Spec]:
    """The agents in parallel, any number of times."""
    judge = agent("judge", after=[one["name"] for one in body], routes={"again": ["top"], "done": []})
    inside = [one | {"after": ["top", *one.get("after", [])]} for one in body]
    return [agent("setup", writes=before or {}), agent("top", after=["setup"]), *inside, judge]


def message(id_: int, content: str = "hi") -> Spec:
    return {"id": id_, "content": content}


def checked(target: Spec) -> Result:
    """The result, after checking that both encodings agree and that a counterexample and a fix are what they claim."""
    result = prove(target)
    assert prove(target, reduce=False, fix=False).verdict == result.verdict
    if result.verdict == "divergent":
        assert result.counterexample and runs_differ(*result.counterexample.runs)
        channels = result.counterexample.graph.channels
        for step in (step for run in result.counterexample.runs for step in run.steps):
            assert all(conforms(value, channels[name].type) for name, value in step.writes.items())
        assert result.fix and prove(target | {"orderings": [list(pair) for pair in result.fix.orderings]}).ok
    return result


def verdict(target: Spec) -> str:
    return checked(target).verdict


def best_fix(target: Spec, **options: Any) -> Fix:
    fix = prove(target, **options).fix
    assert fix and fix.optimal and fix.tie_break_optimal
    return fix


def causes(target: Spec) -> list[tuple[str, str | None]]:
    return [(finding.kind, finding.channel) for finding in checked(target).findings]


READER = agent("reader", reads=["x"], writes=["y"])
FLOATS = channel("sum", "float")


@pytest.mark.parametrize(
    ("reducer", "values", "expected"),
    [
        ("last", ["a", "a"], "confluent"),
        ("last", [1, True, 1.0], "confluent"),
        ("last", [1, "1"], "divergent"),
        ("last", ["a", ...], "divergent"),
        ("append", [["a"], ["a", "a"], []], "confluent"),
        ("concat", ["ab", "abab"], "confluent"),
        ("concat", ["ab", "ba"], "divergent"),
        ("merge", [{"i": 1}, {"i": 1, "j": 2}], "confluent"),
        ("merge", [{"i": 1}, {"i": 2}], "divergent"),
    ],
)
def test_equal_literals_do_not_race(reducer: str, values: list[Any], expected: str) -> None:
    assert verdict(spec(*writers(*values), x=channel(reducer))) == expected


def test_overwritten_race_matters_only_if_it_is_read_first() -> None:
    final = agent("final", after=["w0", "w1"], writes={"x": 3})
    assert verdict(spec(*writers(1, 2), final)) == "confluent"
    assert causes(spec(*writers(1, 2), final | {"reads": ["x"], "writes": ["x"]})) == [("collision", "x")]


def test_race_that_only_some_routes_overwrite() -> None:
    router = agent("router", after=["w0", "w1"], routes={"left": ["a"], "right": ["b"]})
    both = [*writers(1, 2), router, agent("a", writes={"x": 3})]
    assert verdict(spec(*both, agent("b", writes={"x": 4}))) == "confluent"
    assert verdict(spec(*both, agent("b"))) == "divergent"


@pytest.mark.parametrize("reducer", ["sum", "max", "union", "any"])
def test_reader_sees_a_partial_fold(reducer: str) -> None:
    assert causes(spec(*writers(..., ...), READER, x=channel(reducer))) == [("read-write-race", "x")]
    assert verdict(spec(*writers(..., ...), READER, x=channel(reducer), derived=True)) == "confluent"


def test_lost_update() -> None:
    updaters = [agent(name, reads=["x"], writes=["x"]) for name in "ab"]
    assert causes(spec(*updaters, derived=True)) == [("read-write-race", "x")]
    assert verdict(spec(*updaters, x=channel("last", "bool"))) == "divergent"
    assert verdict(spec(*updaters, x=channel("any"))) == "confluent"


def test_router_that_reads_a_race() -> None:
    router = agent("router", after=["w0", "w1"], reads=["x"], writes={"x": 0}, routes={"left": [], "right": []})
    shown = checked(spec(*writers(1, 2), router)).counterexample
    assert shown and shown.runs[0].routes != shown.runs[1].routes
    assert verdict(spec(*writers(1, 2), router | {"routes": {"only": []}})) == "confluent"


def test_exclusive_routes() -> None:
    assert verdict(spec(agent("router", routes={"left": ["w0"], "right": ["w1"]}), *writers(1, 2))) == "confluent"
    routers = [agent(f"r{n}", routes={"go": [f"w{n}"], "skip": []}) for n in range(2)]
    assert verdict(spec(*routers, *writers(1, 2))) == "divergent"


def test_deadlock_names_the_cycle() -> None:
    ring = [agent(name, reads=[read], writes=[name]) for name, read in ("ac", "ba", "cb")]
    result = prove(spec(*ring, agent("idle", after=["c"]), derived=True))
    assert (result.verdict, result.findings[0].agents) == ("deadlock", ("a", "b", "c"))


def test_loop_is_proved_for_every_iteration() -> None:
    assert verdict(spec(*looping(*writers(..., ...)), x=channel("sum"))) == "confluent"


@pytest.mark.latest
def test_race_that_takes_four_iterations_to_reach_a_router() -> None:
    # Each iteration moves the value one channel along, and only an exit clears them.
    shift = [agent(f"s{n}", reads=[f"c{n}"], writes=[f"c{n + 1}"], after=[f"s{n + 1}"] * (n < 2)) for n in range(3)]
    racers = [agent(name, after=["s0"], writes={"c0": name}) for name in "ab"]
    agents = looping(*shift, *racers)
    agents[-1] |= {"reads": ["c3"], "routes": {"again": ["top"], "done": ["clear"]}}
    shown = checked(spec(*agents, agent("clear", writes={f"c{n}": 0 for n in range(4)}))).counterexample
    assert shown and max(step.iteration for step in shown.runs[0].steps) == 4


def test_loop_that_restarts_two_exclusive_agents() -> None:
    router = agent("router", routes={"left": ["w0"], "right": ["w1"]})
    judge = agent("judge", after=["w0", "w1"], routes={"again": ["w0", "w1"], "done": []})
    assert verdict(spec(router, *writers(1, 2), judge)) == "divergent"


@pytest.mark.parametrize(
    ("reducer", "value"),
    [
        ("last", "on"),
        ("any", True),
        ("max", 5),
        ("union", ["a"]),
        ("merge", {"i": 1}),
        ("add_messages", [message(1)]),
    ],
)
def test_fact_that_was_set_before_the_loop(reducer: str, value: Any) -> None:
    body = [*writers(value), READER]
    assert verdict(spec(*looping(*body, before={"x": value}), x=channel(reducer))) == "confluent"
    assert verdict(spec(*looping(*body), x=channel(reducer))) == "divergent"


def test_fact_that_the_loop_undoes() -> None:
    undo = agent("undo", after=["w0", "reader"], writes={"x": "off"})
    assert verdict(spec(*looping(*writers("on"), READER, undo, before={"x": "on"}))) == "divergent"


def test_messages_that_are_only_edited_in_the_loop() -> None:
    body = looping(*writers([message(1, "a")], [message(2, "b")]), before={"x": [message(1), message(2)]})
    assert verdict(spec(*body, x=channel("add_messages"))) == "confluent"


def test_race_that_its_own_loop_overwrites_beside_another_loop() -> None:
    top = agent("top", writes=["x"], routes={"again": ["top", "w0", "w1"], "done": []})
    other = agent("other", routes={"again": ["other"], "done": []})
    assert verdict(spec(top, *writers(..., ...), other)) == "confluent"


def test_loop_beside_one_that_never_ends() -> None:
    forever = agent("forever", writes={"x": False}, routes={"again": ["forever"]})
    assert verdict(spec(forever, READER | {"routes": {"again": ["reader"]}})) == "confluent"


@pytest.mark.parametrize(
    ("values", "initial", "expected"),
    [
        ([..., ...], 0, "confluent"),
        ([..., ...], 1, "divergent"),
        ([..., ..., ...], 0, "divergent"),
        ([0.5, 1.0, ...], 0, "divergent"),
        ([1e16, 0.1, ...], 0, "divergent"),
        ([0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0], 0, "confluent"),
        ([0.1, 0.2, 0.3], 0, "divergent"),
        ([1e308, 1e308, -1e308], 0, "divergent"),
    ],
)
def test_float_sums_round(values: list[Any], initial: float, expected: str) -> None:
    assert verdict(spec(*writers(*values), x=FLOATS | {"initial": initial})) == expected


def test_rounding_among_many_literals() -> None:
    assert prove(spec(*writers(*(n / 10 for n in range(30))), x=FLOATS), fix=False).verdict == "divergent"


@pytest.mark.exhaustive
def test_rounding_in_a_loop() -> None:
    assert verdict(spec(*looping(*writers(0.5, 1.0)), x=FLOATS | {"initial": 2.0**52 - 15})) == "divergent"
    # From zero, that takes some 10**15 iterations.
    assert verdict(spec(*looping(*writers(0.5, 1.0)), x=FLOATS)) == "unknown"


@pytest.mark.exhaustive
def test_fix_also_orders_a_race_that_stands_in_the_way_of_the_proof() -> None:
    router = agent("router", routes={"left": ["w0"], "right": ["w1"]})
    judge = agent("judge", after=["w0", "w1"], routes={"again": ["w0", "w1"], "done": []})
    racers = [agent(name, writes={"y": name}) for name in "ab"]
    assert verdict(spec(router, *writers(0.5, 1.0), judge, *racers, x=FLOATS)) == "divergent"


@pytest.mark.parametrize(
    ("values", "held", "expected"),
    [
        ([[message(1)], [message(2)]], [], "divergent"),
        ([[message(1)], [message(2)]], [message(2, "old")], "confluent"),
        ([[message(1)], [message(1), message(2)]], [], "confluent"),
        ([[message(1, "a")], [message(1, "b")]], [message(1)], "divergent"),
        ([[message(1)], ...], [message(1)], "divergent"),
        ([[], ...], [message(1)], "confluent"),
    ],
)
def test_messages_with_ids(values: list[Any], held: list[Any], expected: str) -> None:
    assert verdict(spec(*writers(*values), x=channel("add_messages", initial=held))) == expected


def test_messages_that_commute_only_after_an_opaque_write() -> None:
    fix = best_fix(spec(*writers([message(1)], [message(1), message(2)], ...), x=channel("add_messages")))
    assert (len(fix.orderings), fix.critical_path_after) == (2, 2)


@pytest.mark.parametrize(
    ("reducer", "type_", "held", "expected"),
    [
        ("max", "float", 1e300, "divergent"),
        ("max", "str", "zz", "divergent"),
        ("min", "str", "\1", "divergent"),
        ("min", "str", "", "confluent"),
        ("max", "int | float", 5, "divergent"),
        ("min", "int | float", -5, "divergent"),
        ("max", "list[str]", ["z"], "divergent"),
        ("min", "list[int]", [], "confluent"),
        ("max", "tuple[bool, str]", [True, "z"], "divergent"),
        ("min", "tuple[bool, str]", [False, ""], "confluent"),
        ("max", "Literal[1, 2]", 2, "confluent"),
        ("max", "Literal[1, 2]", 1, "divergent"),
    ],
)
def test_opaque_write_can_pass_a_literal_only_if_its_type_has_room(
    reducer: str, type_: str, held: Any, expected: str
) -> None:
    assert verdict(spec(*writers(...), READER, x=channel(reducer, type_, initial=held))) == expected


@pytest.mark.parametrize(
    ("reducer", "type_", "expected"),
    [
        ("last", "Literal['only']", "confluent"),
        ("last", "Literal[1, True]", "confluent"),
        ("last", "bool", "divergent"),
        ("last", "set[None]", "divergent"),
        ("last", "list[None]", "divergent"),
        ("append", "list[None]", "confluent"),
        ("append", "list[bool]", "divergent"),
    ],
)
def test_types_with_few_values(reducer: str, type_: str, expected: str) -> None:
    assert verdict(spec(*writers(..., ...), x=channel(reducer, type_))) == expected


def test_names_are_only_text() -> None:
    names = ["💥 a|b", "(assert false)", "笔记"]
    racers = [agent(name, writes=["[bold] ü"]) for name in names]
    assert checked(spec(*racers)).findings[0].agents == tuple(names)


def test_one_ordering_closes_several_races() -> None:
    first = [agent(f"a{n}", writes=[f"c{n}"]) for n in range(3)]
    second = [agent(f"b{n}", after=["fork"], writes=[f"c{n}"]) for n in range(3)]
    target = spec(*first, agent("join", after=["a0", "a1", "a2"]), agent("fork"), *second)
    assert best_fix(target).orderings == (("join", "fork"),)


def test_latency_objective_trades_orderings_for_a_shorter_path() -> None:
    target = spec(*writers([0], [0], [1], [1]), x=channel("append"))
    fewest, fastest = best_fix(target), best_fix(target, objective="latency")
    assert (len(fewest.orderings), fewest.critical_path_after) == (3, 3)
    assert (len(fastest.orderings), fastest.critical_path_after) == (4, 2)


@pytest.mark.parametrize(("cost", "path"), [(0, 0.5), (0.1, 0.7), (1e308, 1.7976931348623157e308)])
def test_unusual_costs(cost: float, path: float) -> None:
    racers = [one | {"cost": cost} for one in writers(1, 2)]
    assert best_fix(spec(*racers, agent("end", after=["w0", "w1"], cost=0.5))).critical_path_after == path


def four_by_four(n: int) -> Spec:
    return {"writes": ["x"]} if n < 4 else {"reads": ["x"], "writes": [f"y{n}"]}


@pytest.mark.parametrize(
    ("work", "declared"),
    [
        (lambda n: {"writes": [f"c{n}", f"c{(n + 1) % 8}"]}, {}),
        (lambda n: {"writes": {"x": [n % 2]}}, channel("append")),
        (lambda n: {"writes": ["x"]}, FLOATS),
        (lambda n: {"reads": ["x"], "writes": ["x"]}, channel("max", "str")),
        (four_by_four, channel("last", "bool")),
        (four_by_four, channel("any")),
        (four_by_four, channel("sum")),
    ],
)
def test_fix_of_eight_unordered_agents_is_proved(work: Callable[[int], Spec], declared: Spec) -> None:
    fix = best_fix(spec(*(agent(f"a{n}", **work(n)) for n in range(8)), x=declared))
    assert len(fix.orderings) == fix.lower_bound == 7


def test_hazard_is_ruled_out_by_a_cycle_through_both_of_its_events() -> None:
    order = Order(load(spec(agent("a", after=["x"]), agent("b"), agent("x"), agent("y", after=["b"]))))
    extension = Extension(order, range(4))
    hazard = Hazard(0, 1, frozenset({(3, 2)}))  # With `y` before `x`, `a` and `b` cannot run back to back.
    assert solve("", [*extension.facts, extension.at_most(0), extension.avoids(hazard)])


def test_timeout_is_unknown() -> None:
    result = prove(spec(*writers(*[...] * 300), x=channel("append", "list[None]")), timeout=0.2)
    assert (result.verdict, result.exit_status, result.findings[0].kind) == ("unknown", 3, "undecided")


@pytest.mark.parametrize(("reducer", "size", "path"), [("sum", 0, 0), ("last", 499, 2), ("append", 499, 500)])
def test_wide_fan_out(reducer: str, size: int, path: int) -> None:
    result = prove(spec(*writers(*[...] * 500), x=channel(reducer)))
    assert result.ok == (size == 0)
    if result.fix:
        assert (len(result.fix.orderings), result.fix.optimal, result.fix.critical_path_after) == (size, True, path)


def test_many_readers_wait_for_many_writers() -> None:
    readers = [agent(f"r{n}", reads=["x"], writes=["y"]) for n in range(100)]
    agents = [*readers, *writers(*[...] * 100)]
    target = spec(*agents, derived=True, x=channel("sum"), y=channel("union"))
    assert len(Order(load(target)).preds) == 201
    assert prove(target).ok
    fix = prove(spec(*agents, derived=True, y=channel("union"))).fix
    assert fix and (len(fix.orderings), fix.optimal, fix.critical_path_after) == (99, True, 3)
    agents[-1] |= {"reads": ["y"]}
    assert prove(spec(*agents, derived=True)).findings[0].agents == ("r0", "w99")


def test_deep_layers() -> None:
    layers = [
        agent(f"a{depth}_{n}", reads=[f"c{depth - 1}"], writes=[f"c{depth}"]) for depth in range(100) for n in range(10)
    ]
    assert prove(spec(*layers, derived=True, **{f"c{depth}": channel("sum") for depth in range(100)})).ok


def test_routers_in_series() -> None:
    agents = []
    for n in range(200):
        after = [f"left{n - 1}", f"right{n - 1}"] if n else []
        agents.append(agent(f"r{n}", after=after, reads=["x"], routes={"l": [f"left{n}"], "r": [f"right{n}"]}))
        agents += [agent(f"{side}{n}", writes=["x"]) for side in ("left", "right")]
    assert prove(spec(*agents)).ok


def against(original: Spec, changed: Spec) -> Replay:
    shown = prove(original).counterexample
    assert shown
    one, other = (RecordedRun(tuple(run.schedule), run.routes, run.end_state) for run in shown.runs)
    steps = (*shown.runs[0].steps, *shown.runs[1].steps)
    return replay(Recording(shown.graph, shown.inputs, steps, (one, other)), load(changed))


def test_edit_elsewhere_is_no_repair() -> None:
    racers, log = writers(1, 2), agent("log", writes=["y"])
    assert against(spec(*racers), spec(*racers, log)).reproduced
    assert against(spec(*racers, log), spec(*racers)).reproduced
    assert against(spec(*racers), spec(*racers, agent("gate", routes={"no": [], "go": ["w0", "w1"]}))).reproduced
    assert not against(spec(*racers), spec(*racers, agent("final", after=["w0", "w1"], writes=["x"]))).reproduced
    assert "no agent 'w1'" in (against(spec(*racers), spec(racers[0])).problem or "")


@pytest.mark.parametrize(("reducer", "still"), [("concat", True), ("merge", True), ("union", False), ("any", False)])
def test_recorded_values_take_a_changed_channel_type(reducer: str, still: bool) -> None:
    racers = writers(..., ...)
    outcome = against(spec(*racers, x=channel("append")), spec(*racers, x=channel(reducer)))
    assert outcome.rerun and outcome.reproduced == still


def test_a_write_on_one_route_hides_only_what_comes_before_it() -> None:
    on_route = [agent("first", writes={"x": 0}), agent("second", after=["first"], writes={"x": 5})]
    racers = [writer | {"after": ["second"]} for writer in writers(1, 2)]
    router = agent("router", routes={"go": ["first"], "stop": []})
    assert checked(spec(router, *on_route, *racers)).verdict == "divergent"


def test_separate_races_on_one_channel_are_separate_findings() -> None:
    pairs = [{"a": 1}, {"b": 1}, {"a": 2}, {"b": 2}, {"a": 3}]
    found = checked(spec(*writers(*pairs), x=channel("merge"))).findings
    assert sorted(finding.agents for finding in found) == [("w0", "w2", "w4"), ("w1", "w3")]
