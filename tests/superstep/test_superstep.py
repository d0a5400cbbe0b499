"""The superstep prover, on the smallest graphs that once misled it, on random wirings and on large graphs."""

import itertools
import operator
import random
from dataclasses import replace

import pytest

import lockstep_smt
from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model import conditions, types
from lockstep_smt.model.conditions import Not, Pick
from lockstep_smt.model.graph import Access, Agent, Channel, Graph, Jump, Write
from lockstep_smt.model.templates import WriteBack
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.notation.formulas import evaluate
from lockstep_smt.superstep.decide import search
from lockstep_smt.superstep.encode import control_states
from lockstep_smt.superstep.encode.conflicts import find_conflicts, mergings
from lockstep_smt.superstep.encode.pairs import Item, Pairs
from lockstep_smt.superstep.encode.unrolling import Question
from lockstep_smt.support.errors import Undecided
from tests.oracle.superstep_states import explore, random_wiring

X = (Write("x", 1),)
INTS = types.ListOf(types.INT)
UNGUARDED = Channel("x", guarded=False, initial=0)


def graph_of(*agents: Agent, edges: str = "", entry: str = "a", channels: tuple[Channel, ...] = ()) -> Graph:
    """Agents have one-letter names, and "ab" is an edge."""
    by_name = {channel.name: channel for channel in (Channel("x"), Channel("y"), *channels)}
    pairs = tuple((source, target) for source, target in edges.split())
    return Graph(agents, by_name, pairs, semantics="superstep", entry=tuple(entry))


def verdict(graph: Graph, **options) -> str:
    return lockstep_smt.prove(graph, fix=False, **options).verdict


@pytest.mark.parametrize("block", range(4))
@pytest.mark.slow
def test_pairs_cover_every_step_that_the_interpreter_reaches(block):
    for seed in range(50 * block, 50 * block + 50):
        graph = random_wiring(seed)
        pairs, explored = Pairs(Triggers(graph)), explore(graph)
        assert all(other in pairs.beside(one) for one, other in explored.meetings()), seed
        held = {pair for items in explored.held for pair in itertools.combinations_with_replacement(items, 2)}
        assert all(pairs.held_together(Item(*one), Item(*other)) for one, other in held), seed


@pytest.mark.parametrize("seed", range(1000, 1040))
@pytest.mark.sampled(3)
def test_writers_collide_exactly_where_the_interpreter_has_them_meet(seed):
    graph = random_wiring(seed)
    writers, explored = random.Random(seed).sample(range(len(graph.agents)), 2), explore(graph)
    agents = tuple(replace(agent, writes=X * (n in writers)) for n, agent in enumerate(graph.agents))
    found = verdict(replace(graph, agents=agents))
    if not explored.meetings().isdisjoint(itertools.product(writers, writers)):
        assert found != "confluent"
    elif explored.complete:
        assert found != "divergent"


@pytest.mark.parametrize(("branches", "expected"), [("cde", "divergent"), ("cdef", "unknown")])
def test_each_sent_task_can_fill_another_place_of_a_barrier(branches, expected):
    graph = graph_of(
        Agent("a", jumps=(Jump("b", send="many"),)),
        Agent("b", routes={name: (name,) for name in branches}),
        *map(Agent, branches),
        *(Agent(name, after=tuple(branches), writes=X) for name in "jk"),
    )
    assert verdict(graph) == expected


def test_two_sent_tasks_cannot_fill_a_barrier_of_three():
    graph = graph_of(
        Agent("a", jumps=(Jump("b", send="one"),) * 2),
        Agent("b", routes={name: (name,) for name in "cde"}),
        *map(Agent, "cde"),
        *(Agent(name, after=tuple("cde"), writes=X) for name in "jk"),
    )
    assert verdict(graph) == "confluent"


def add_unless_negative(held: int, update: int) -> int:
    return (abs(update) if held < 0 else held) + abs(update)


@pytest.mark.parametrize(("overwrite", "expected"), [(False, "confluent"), (True, "divergent")])
def test_overwrite_can_leave_a_value_that_the_reducer_never_returns(overwrite, expected):
    graph = graph_of(
        Agent("a", writes=(Write("x", -1, overwrite=overwrite),)),
        Agent("b", writes=(Write("x", 1),)),
        Agent("c", writes=(Write("x", 2),)),
        edges="ab ac",
        channels=(Channel("x", "custom", types.INT, 0, add_unless_negative, takes_input=True),),
    )
    assert verdict(graph) == expected


def replace_unless_empty(held: list[int], update: list[int]) -> list[int]:
    return update if held else held


@pytest.mark.parametrize("changes", [False, True])
def test_a_change_in_place_is_part_of_a_channels_history(changes):
    graph = graph_of(
        Agent("a", accesses=(Access("x", "changes"),) * changes),
        Agent("b", writes=(Write("x", [1]),)),
        Agent("c", writes=(Write("x", [2]),)),
        edges="ab ac",
        channels=(Channel("x", "custom", INTS, [], replace_unless_empty),),
    )
    assert (verdict(graph) == "confluent") != changes


def race_then(reader: Agent) -> Graph:
    """`a` and `b` race on `x`, `c` runs, and `d` erases the race."""
    racers = Agent("a", writes=X), Agent("b", writes=(Write("x", 2),))
    return graph_of(*racers, reader, Agent("d", writes=X), edges="ac cd", entry="ab", channels=(UNGUARDED,))


@pytest.mark.parametrize(
    ("reads", "when", "expected"),
    [
        ((), conditions.Test("x", "==", 1), "divergent"),
        (("x",), Pick(1), "divergent"),
        (("x", "y"), conditions.Test("y", "truthy"), "confluent"),
        (("x",), conditions.Test("x", "present"), "confluent"),
    ],
)
def test_a_race_decides_only_the_conditions_that_can_see_it(reads, when, expected):
    assert verdict(race_then(Agent("c", reads, (Write("y", 1, when=when),)))) == expected


def test_a_race_decides_the_routes_of_a_subgraph():
    inner = graph_of(Agent("a", ("x",), routes={"go": ("b",), "stop": ()}), Agent("b"))
    assert verdict(race_then(Agent("c", ("x",), inner=(inner,)))) == "divergent"


def test_an_echo_keeps_a_race_in_an_ephemeral_list():
    graph = graph_of(
        Agent("a", writes=(Write("x", [1]),)),
        Agent("b", writes=(Write("x", [2]),)),
        Agent("c", ("x",), (Write("x", shape=WriteBack()),), unordered_reads=("x",)),
        edges="ac",
        entry="ab",
        channels=(Channel("x", "append", INTS, [], ephemeral=True),),
    )
    assert verdict(graph) == "divergent"


def test_an_empty_ephemeral_list_may_be_absent():
    absent = (Write("x", 1, when=Not(conditions.Test("y", "present"))),)
    topic = Channel("y", "append", INTS, [], ephemeral=True)
    graph = graph_of(Agent("a", writes=absent), Agent("b", writes=X), entry="ab", channels=(topic,))
    assert verdict(graph) == "divergent"


@pytest.mark.parametrize("constant", ["m", float("inf")])
def test_a_comparison_with_no_finite_number_can_go_either_way(constant):
    below = (Write("x", 1, when=conditions.Test("y", "<", constant)),)
    assert verdict(graph_of(Agent("a", writes=below), Agent("b", writes=X), entry="ab")) == "divergent"


@pytest.mark.parametrize(
    ("subject", "op", "value", "expected"),
    [
        ("('a' in {})", "truthy", {}, False),
        ("{}['a']", "==", {"a": 1}, True),
        ("{}['a']", "==", {}, None),
        ("len({})", ">", [1, 2], True),
        ("{}", "==", OPAQUE, None),
        ("{}.pop()", "==", [1], None),
        ("('{}' in {})", "truthy", ["{}"], None),
    ],
)
def test_tests_of_known_values(subject, op, value, expected):
    assert evaluate(conditions.Test("x", op, 1, subject), value) is expected


def test_an_unfinished_list_of_states_is_no_invariant(monkeypatch):
    pairs = Pairs(Triggers(graph_of(Agent("a"), Agent("b", writes=X), Agent("c", writes=X), edges="ab ac ba")))
    searching = search.Search(pairs, merging := mergings(pairs))
    [conflict] = find_conflicts(pairs, merging)

    class GivesUp(search.Solver):
        def check(self, assuming=()):
            raise Undecided("Z3 gave up")

    with monkeypatch.context() as patch, pytest.raises(Undecided):
        patch.setattr(control_states, "Solver", GivesUp)
        searching._induction.proves(Question(conflict))
    assert not searching._induction.proves(Question(conflict))


def test_any_scheduler_exposes_what_steps_keep_apart():
    writers = Agent("a", writes=X), Agent("b"), Agent("c", writes=(Write("x", 2),))
    uneven = graph_of(*writers, edges="bc", entry="ab")
    assert (verdict(uneven), verdict(uneven, semantics="interleaving")) == ("confluent", "divergent")
    reader = graph_of(Agent("a", writes=X), Agent("b", ("x",), (Write("y"),)), entry="ab")
    assert (verdict(reader), verdict(reader, semantics="interleaving")) == ("confluent", "divergent")


def test_any_scheduler_keeps_barriers_loops_and_collisions():
    join = Agent("d", ("x", "y"), (Write("x"),), after=("b", "c"), routes={"again": ("a",), "stop": ()})
    loop = graph_of(Agent("a"), Agent("b", writes=X), Agent("c", writes=(Write("y", 1),)), join, edges="ab ac")
    assert verdict(loop, semantics="interleaving") == "confluent"
    equal = graph_of(Agent("a", writes=X), Agent("b", writes=X), entry="ab")
    assert verdict(equal, semantics="interleaving") == "divergent"


def test_any_scheduler_races_a_sent_node_with_itself():
    graph = graph_of(
        Agent("a", jumps=(Jump("b", send="many"),)),
        Agent("b", ("x",), (Write("x"),)),
        channels=(Channel("x", "sum", types.INT, 0),),
    )
    assert (verdict(graph), verdict(graph, semantics="interleaving")) == ("confluent", "divergent")


def uneven_race_then(*eraser: Agent, edges: str = "", channel: Channel = UNGUARDED) -> Graph:
    """`a` and `c` write `x` in different steps, with no order between them."""
    writers = Agent("a", writes=X), Agent("b"), Agent("c", writes=(Write("x", 2),))
    return graph_of(*writers, *eraser, edges=f"bc {edges}", entry="ab", channels=(channel,))


@pytest.mark.parametrize("routes", [{"go": ("d",)}, {"go": ("d",), "stop": ()}])
def test_any_scheduler_counts_on_a_barrier_only_if_it_is_sure_to_fire(routes):
    graph = uneven_race_then(
        Agent("r", routes=routes), Agent("d"), Agent("j", writes=X, after=tuple("acd")), edges="br"
    )
    assert (verdict(graph, semantics="interleaving") == "confluent") == (len(routes) == 1)


def latest(held: int, update: int) -> int:
    return update


def test_any_scheduler_does_not_count_on_a_conditional_write():
    eraser = Agent("j", writes=(Write("x", 1, when=Pick(1)),), after=("a", "c"))
    graph = uneven_race_then(eraser, channel=Channel("x", "custom", types.INT, 0, latest))
    assert verdict(graph, semantics="interleaving") != "confluent"


def test_any_scheduler_sees_the_channels_that_a_condition_tests():
    tester = Agent("b", writes=(Write("y", 1, when=conditions.Test("x", "truthy")),))
    assert verdict(graph_of(Agent("a", writes=X), tester, entry="ab"), semantics="interleaving") == "divergent"


def test_any_scheduler_refutes_beside_an_overwrite_but_does_not_prove():
    total, resets = Channel("y", "sum", types.INT, 0), (Write("y", 0, overwrite=True),)
    racing = graph_of(Agent("a", writes=X + resets), Agent("b", writes=X), entry="ab", channels=(total,))
    assert verdict(racing, semantics="interleaving") == "divergent"
    assert verdict(graph_of(Agent("a", writes=resets), channels=(total,)), semantics="interleaving") == "unknown"


def stages(count: int, lanes: int, racy: bool) -> Graph:
    """Lanes of fork, two branches and a barrier that may loop back. If `racy`, a lane's last branches collide."""
    agents, edges = [], []
    for lane, stage in itertools.product(range(lanes), range(count)):
        fork, left, right, join = (f"{part}_{lane}_{stage}" for part in ("fork", "left", "right", "join"))
        last, own = stage == count - 1, (Write(f"own_{lane}"),)
        routes = {"again": (fork,), "next": () if last else (f"fork_{lane}_{stage + 1}",)}
        agents += [
            Agent(fork),
            Agent(left, writes=(*own, Write("total"))),
            Agent(right, writes=(*own * (racy and last and not lane), Write("total"))),
            Agent(join, (f"own_{lane}",), own, after=(left, right), routes=routes),
        ]
        edges += [(fork, left), (fork, right)]
    channels = [Channel("total", "sum", types.INT, 0), *(Channel(f"own_{lane}") for lane in range(lanes))]
    entry = tuple(f"fork_{lane}_0" for lane in range(lanes))
    return Graph(tuple(agents), {c.name: c for c in channels}, tuple(edges), semantics="superstep", entry=entry)


def fan_out(channel: Channel, value) -> Graph:
    branches = [Agent(f"branch_{n}", writes=(Write("x", value(n), when=Pick(1)),)) for n in range(19)]
    join = Agent("join", ("x",), (Write("y"),), after=tuple(branch.name for branch in branches))
    return replace(graph_of(*branches, join, channels=(channel,)), entry=None)


LARGE = {
    "1000 in a row": (lambda: stages(250, 1, False), "confluent"),
    "1000 in a row, racy": (lambda: stages(250, 1, True), "divergent"),
    "1000 in lanes": (lambda: stages(25, 10, False), "confluent"),
    "1000 in lanes, racy": (lambda: stages(25, 10, True), "divergent"),
    "19 appends": (lambda: fan_out(Channel("x", "append", INTS, []), lambda n: [n]), "divergent"),
    "19 sums": (lambda: fan_out(Channel("x", "custom", types.INT, 0, operator.add), lambda n: n), "confluent"),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", LARGE)
def test_large_graphs_are_decided(name):
    build, expected = LARGE[name]
    assert verdict(build(), timeout=120) == expected
