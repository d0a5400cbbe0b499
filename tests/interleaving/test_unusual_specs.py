"""Model-written specs, each of which tempts one part of the prover into a false statement."""

import pytest

import lockstep_smt

CLEAR = {"id": "__remove_all__", "role": "remove"}
MESSAGES = {"m": {"reducer": "add_messages"}}


def edit(content):
    return {"m": [{"id": "1", "role": "ai", "content": content}]}


def superstep(channels, *agents, **rest):
    return {"semantics": "superstep", "channels": channels, "agents": list(agents), **rest}


def certificate(spec):
    return lockstep_smt.prove(spec, certificate=True, fix=False).certificate


@pytest.mark.parametrize("reduce", [True, False])
@pytest.mark.parametrize("removal", [CLEAR, {"id": "1", "role": "remove"}])
def test_an_edit_of_a_removed_message_races_with_an_append(removal, reduce):
    spec = {
        "channels": {"m": {"reducer": "add_messages", "initial": edit("old")["m"]}},
        "agents": [
            {"name": "router", "routes": {"keep": [], "trim": ["drop"]}},
            {"name": "drop", "writes": {"m": [removal]}},
            {"name": "a", "writes": edit("new")},
            {"name": "b", "writes": {"m": ["hi"]}},
        ],
        "orderings": [["drop", "a"], ["drop", "b"]],
    }
    assert lockstep_smt.prove(spec, reduce=reduce).verdict == "divergent"
    del spec["agents"][1]["writes"]
    assert lockstep_smt.prove(spec, reduce=reduce).verdict == "confluent"


def test_clearing_the_messages_last_is_the_smallest_fix():
    agents = [{"name": name, "writes": {"m": [message]}} for name, message in (("clear", CLEAR), "ax", "by")]
    fix = lockstep_smt.prove({"channels": MESSAGES, "agents": [*agents, {"name": "j", "after": ["a", "b"]}]}).fix
    assert (fix.orderings, fix.optimal) == ((("j", "clear"),), True)


@pytest.mark.parametrize(
    ("channel", "updates", "verdict"),
    [
        ({"reducer": "sum"}, ["0.1", "0.2", "0.3"], "divergent"),
        ({"reducer": "sum"}, ["unknown(float)"] * 3, "divergent"),
        ({"reducer": "sum", "update_type": "float"}, ["unknown()"] * 3, "divergent"),
        ({"reducer": "sum", "held_type": "float", "starts": "unknown"}, ["1", "2"], "divergent"),
        ({"reducer": "max"}, ["unknown(set[int])"] * 2, "divergent"),
        ({"reducer": "any"}, ["unknown(str)"] * 2, "divergent"),
        ({"reducer": "sum"}, ["1", "unknown(bool)", "unknown(int)"], "confluent"),
        ({"reducer": "max"}, ["1", "0.5", "unknown(float)"], "confluent"),
    ],
)
def test_a_lemma_covers_only_values_of_its_kind(channel, updates, verdict):
    agents = ({"name": f"a{n}", "updates": {"x": update}} for n, update in enumerate(updates))
    assert lockstep_smt.prove(superstep({"x": channel}, *agents), fix=False).verdict == verdict


def test_edits_that_are_replaced_later_raise_no_lower_bound():
    agents = [{"name": name, "writes": edit(name), "after": ["a", "b", "c"] * (name == "z")} for name in "abcz"]
    fix = lockstep_smt.prove(superstep(MESSAGES, *agents, *({"name": n, "writes": ["x"]} for n in "pq"))).fix
    assert fix.lower_bound == 1


def test_a_fix_and_the_certificate_measure_one_critical_path():
    agents = [{"name": name, "writes": {"l": [name]}} for name in "ab"]
    agents += [{"name": name, "cost": cost} for name, cost in (("a2", 5), ("x", 1), ("x2", 1), ("x3", 5))]
    spec = superstep({"l": {"reducer": "append"}}, *agents, edges=[["a", "a2"], ["x", "x2"], ["x2", "x3"]])
    result = lockstep_smt.prove(spec, certificate=True, objective="latency")
    assert result.fix.critical_path_after == result.certificate.performance_after_fix.critical_path_cost == 7


def test_what_an_agent_tests_or_inspects_it_reads():
    tester = {"name": "a", "updates": [{"channel": "s", "value": "unknown()", "when": "state['u']"}]}
    spec = superstep({"u": {}}, tester, requirements=[{"provenance": "a", "untrusted": "u"}])
    assert lockstep_smt.prove(spec).requirements[0].status == "refuted"
    inspector = {"name": "c", "writes": ["y"], "after": ["a", "b"], "accesses": [{"channel": "l", "kind": "inspects"}]}
    writers = ({"name": name, "writes": {"l": [name]}} for name in "ab")
    spec = superstep({"l": {"reducer": "append"}}, *writers, inspector, outputs=["y"])
    assert lockstep_smt.prove(spec).verdict == "divergent"


def inner(*agents, **rest):
    return {"name": "sub", "writes": ["x"], "inner": [superstep({}, *agents, **rest)]}


@pytest.mark.parametrize(
    ("spec", "requirement"),
    [
        (
            superstep(
                {"x": {"reducer": "sum"}},
                {"name": "a", "writes": {"x": 5}},
                {"name": "b", "writes": {"x": 5}, "after": ["a"]},
                {"name": "c", "updates": [{"channel": "x", "value": "5", "overwrite": True}], "after": ["b"]},
            ),
            {"retention": "x"},
        ),
        (
            superstep({}, inner({"name": "a", "writes": {"x": 1}}, {"name": "b", "writes": {"x": 2}, "after": ["a"]})),
            {"retention": "x"},
        ),
        (superstep({}, inner({"name": "a"}, name="unread")), {"termination": {}, "recursion_limit": 2}),
    ],
)
def test_a_requirement_that_may_be_broken_is_not_proved(spec, requirement):
    assert lockstep_smt.prove(spec, requirements=[requirement]).requirements[0].status != "proved"


@pytest.mark.parametrize(("channel", "states"), [({"reducer": "merge"}, 6), ({"type": "bool"}, 2), ({}, 3)])
def test_three_unknown_writes_leave_as_many_states_as_their_type_allows(channel, states):
    risk = certificate({"channels": {"x": channel}, "agents": [{"name": n, "writes": ["x"]} for n in "abc"]}).risk
    assert (risk.reachable_states, risk.exact) == (states, True)


ERASED = {"m": {"k": 3}, "l": ["c"]}


@pytest.mark.parametrize(
    ("last", "states"),
    [
        ({"writes": [ERASED, "y"], "reads": ["m"]}, 4),
        ({"writes": ERASED, "updates": [{"channel": "y", "value": "1", "when": "state['m']['k'] == 1"}]}, 4),
        ({"writes": {"l": ["c"]}, "updates": [{"channel": "m", "value": "{}", "overwrite": True}]}, 2),
    ],
)
def test_the_bounds_hold_when_a_race_is_erased(last, states):
    spec = superstep(
        {"m": {"reducer": "merge"}, "l": {"reducer": "append"}},
        {"name": "a", "writes": {"m": {"k": 1}}},
        {"name": "b", "writes": {"m": {"k": 2}}},
        {"name": "c", "after": ["a", "b"], **last},
        {"name": "d", "after": ["a", "b"], "writes": {"l": ["d"]}},
    )
    risk = certificate(spec).risk
    assert risk.reachable_states <= states <= (risk.at_most or states)


def test_waves_cover_deferred_nodes_and_loops():
    agents = [{"name": name, "defer": name == "d"} for name in "abcd"]
    edges = [["START", "a"], ["START", "d"], ["a", "b"], ["b", "c"], ["d", "b"]]
    assert certificate(superstep({}, *agents, edges=edges)).performance.waves == tuple(zip("abcdbc"))
    agents = [{"name": "agent", "routes": {"go": ["tools"], "stop": []}}, {"name": "tools"}]
    found = certificate(superstep({}, *agents, edges=[["START", "agent"], ["tools", "agent"]]))
    assert found.performance.critical_path == ("agent", "tools", "agent")


@pytest.mark.parametrize(("message", "safe"), [({"id": None, "role": "ai"}, False), (CLEAR, True), ({"id": "1"}, True)])
def test_retrying_a_message(message, safe):
    found = certificate({"channels": MESSAGES, "agents": [{"name": "a", "writes": {"m": [message]}}]})
    assert found.safety.retry_safe == ("a",) * safe


def test_retrying_a_first_write_that_skips_the_reducer(tmp_path):
    (tmp_path / "clamp.py").write_text("def clamp(held, update):\n    return min(update, 10)\n")
    channel = {"reducer": f"{tmp_path}/clamp.py:clamp"}
    found = certificate({"channels": {"x": channel}, "agents": [{"name": "a", "writes": {"x": 50}}]})
    assert found.safety.retry_unsafe == (("a", "x"),)


def test_an_echo_after_a_removal_adds_the_message_again():
    updates = [{"channel": "m", "value": value} for value in ("[{'role': 'remove', 'id': '1'}]", "held")]
    channels = {"m": {"reducer": "add_messages", "initial": edit("old")["m"]}}
    spec = superstep(channels, {"name": "a", "updates": updates}, {"name": "b", "writes": {"m": ["hi"]}})
    assert lockstep_smt.prove(spec, fix=False).verdict == "divergent"


@pytest.mark.parametrize(("update", "verdict"), [("0.5", "divergent"), ("unknown(int)", "confluent")])
def test_a_channel_of_integers_that_is_written_a_fraction(update, verdict):
    between = [{"to": name, "when": "state['x'] > 0 and state['x'] < 1"} for name in "pq"]
    agents = [{"name": "a", "updates": {"x": update}}, {"name": "r", "after": ["a"], "goto": between}]
    spec = superstep({"x": {"reducer": "sum"}}, *agents, *({"name": name, "writes": ["z"]} for name in "pq"))
    assert lockstep_smt.prove(spec, fix=False).verdict == verdict


WALKER = {"name": "j", "after": ["a", "b"], "key_order_reads": ["x"], "writes": ["out"]}


@pytest.mark.parametrize(
    ("channel", "first", "second", "more"),
    [({"reducer": "sum", "initial": 1}, "held", "1", []), ({"reducer": "merge"}, "{'p': 1}", "{'q': 2}", [WALKER])],
)
def test_writes_in_different_steps_can_race_under_any_scheduler(channel, first, second, more):
    agents = [{"name": "a", "updates": {"x": first}}, {"name": "w"}, {"name": "b", "updates": {"x": second}}]
    spec = superstep({"x": channel}, *agents, *more, edges=[["w", "b"]])
    assert lockstep_smt.prove(spec).verdict == "confluent"
    assert lockstep_smt.prove(spec, semantics="interleaving").verdict != "confluent"


def test_equal_dicts_in_another_order_race_on_an_unguarded_channel():
    agents = [{"name": "a", "writes": {"x": {"p": 1, "q": 2}}}, {"name": "b", "writes": {"x": {"q": 2, "p": 1}}}]
    assert lockstep_smt.prove(superstep({"x": {"guarded": False}}, *agents, WALKER)).verdict == "divergent"


def test_a_finding_names_those_who_race_only_on_key_order():
    writes = {"a": {"k": 1}, "b": {"k": 2}, "c": {"p": 1}}
    agents = ({"name": name, "writes": {"x": value}} for name, value in writes.items())
    [finding] = lockstep_smt.prove(superstep({"x": {"reducer": "merge"}}, *agents, WALKER), fix=False).findings
    assert finding.nodes == {"a", "b", "c"}


@pytest.mark.parametrize(
    ("review", "edges", "status"),
    [
        ({}, [], "proved"),
        ({}, [["review", "pay"]], "refuted"),
        ({"completes": "pick(2)", "goto": [{"to": "pay", "when": "not pick(2)"}]}, [], "refuted"),
    ],
)
def test_only_its_own_decision_opens_a_gate(review, edges, status):
    agents = [{"name": "review", "goto": [{"to": "pay", "when": "pick(1)"}], **review}, {"name": "pay"}]
    spec = superstep({}, *agents, edges=edges, requirements=[{"gate": "pay", "after": "review", "route": "pay"}])
    assert lockstep_smt.prove(spec).requirements[0].status == status


def test_retention_needs_a_reducer_that_stays_in_its_type(tmp_path):
    body = "return set(held if isinstance(held, list) else []) | set(update)"
    (tmp_path / "collect.py").write_text(f"def collect(held: list[str], update: list[str]):\n    {body}\n")
    agents = [{"name": "a", "writes": {"x": ["p"]}}, {"name": "b", "writes": {"x": ["r"]}, "after": ["a"]}]
    spec = {"channels": {"x": {"reducer": f"{tmp_path}/collect.py:collect"}}, "agents": agents}
    assert lockstep_smt.prove(spec, requirements=[{"retention": "x"}]).requirements[0].status == "refuted"


@pytest.mark.parametrize(("start", "verdict"), [({}, "confluent"), ({"starts": "empty"}, "divergent")])
def test_an_overwrite_hides_the_appends_beside_it_unless_it_can_be_the_first_write(start, verdict):
    agents = [{"name": name, "writes": {"l": [name]}} for name in "ab"]
    agents.append({"name": "c", "updates": [{"channel": "l", "value": "[]", "overwrite": True}]})
    assert lockstep_smt.prove(superstep({"l": {"reducer": "append", **start}}, *agents), fix=False).verdict == verdict
