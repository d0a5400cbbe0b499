"""What the superstep prover knows of a channel's value, against running every input."""

import operator
import random

import pytest

import lockstep_smt

COMPARISONS = {"<": operator.lt, ">": operator.gt, "==": operator.eq, "<=": operator.le, "!=": operator.ne}
ABSENT = None
INPUTS = {"int": [-1, 0, 1, 2, 3], "float": [-1.0, 0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0]}


def random_condition(rng):
    """As a spec spells it, and as a function of the value."""
    if (kind := rng.randrange(8)) < 3:
        return [
            ("True", lambda n: True),
            ("'n' in state", lambda n: n is not ABSENT),
            ("not 'n' in state", lambda n: n is ABSENT),
        ][kind]
    sign, constant = rng.choice(list(COMPARISONS)), rng.choice([0, 1, 1, 2, 0.5])
    return (
        f"'n' in state and state['n'] {sign} {constant}",
        lambda n: n is not ABSENT and COMPARISONS[sign](n, constant),
    )


def random_case(seed):
    """A chain sets `n` under conditions. Then two agents each write `x` under another, so both must not hold."""
    rng = random.Random(seed)
    type_ = rng.choice(list(INPUTS))
    number = {"int": int, "float": float}[type_]
    start, values = rng.choice(
        [
            ({"initial": number(1)}, [1]),
            ({"starts": "empty"}, [ABSENT]),
            ({"starts": "unknown", "takes_input": True}, [ABSENT, *INPUTS[type_]]),
        ]
    )
    agents = [{"name": "s0"}]
    for place in range(1, rng.randint(1, 3)):
        (when, holds), value = random_condition(rng), number(rng.randrange(3))
        agents.append(
            {
                "name": f"s{place}",
                "after": [agents[-1]["name"]],
                "updates": [{"channel": "n", "value": repr(value), "when": when}],
            }
        )
        values = [value if holds(n) else n for n in values]
    last, rivals = agents[-1]["name"], [random_condition(rng) for _ in "ab"]
    for name, (when, _) in zip("ab", rivals, strict=True):
        agents.append({"name": name, "after": [last], "updates": [{"channel": "x", "value": "1", "when": when}]})
    spec = {"semantics": "superstep", "channels": {"n": {"type": type_, **start}}, "agents": agents}
    return spec, any(all(holds(n) for _, holds in rivals) for n in values)


@pytest.mark.parametrize("block", range(4))
@pytest.mark.sampled(2)
def test_two_conditional_writes_collide_exactly_if_some_input_makes_both_happen(block):
    for seed in range(100 * block, 100 * block + 100):
        spec, collides = random_case(seed)
        assert lockstep_smt.prove(spec, fix=False).verdict == ("divergent" if collides else "confluent"), spec


def both_write_if(first, second, *before, **channel):
    agents = [*before, {"name": "s", "after": [agent["name"] for agent in before]}]
    for name, when in (("a", first), ("b", second)):
        agents.append({"name": name, "after": ["s"], "updates": [{"channel": "x", "value": "1", "when": when}]})
    spec = {"semantics": "superstep", "channels": {"n": channel}, "agents": agents, "outputs": ["x"]}
    return lockstep_smt.prove(spec, fix=False).verdict


def test_a_sum_is_not_its_last_write():
    adds = {"name": "w", "writes": {"n": 1}}
    assert both_write_if("state['n'] == 6", "True", adds, reducer="sum", initial=5) == "divergent"


@pytest.mark.parametrize("value", [1, 2])
def test_either_of_two_unguarded_writes_may_be_the_one_that_stays(value):
    writers = ({"name": f"w{n}", "writes": {"n": n}} for n in (1, 2))
    assert both_write_if(f"state['n'] == {value}", "True", *writers, guarded=False) == "divergent"


def test_only_an_int_has_nothing_between_two_neighbours():
    unknown = {"starts": "unknown", "takes_input": True}
    assert both_write_if("state['n'] > 1", "state['n'] < 2", type="int", **unknown) == "confluent"
    assert both_write_if("state['n'] > 1", "state['n'] < 2", type="float", **unknown) == "divergent"
    assert both_write_if("state['n'] / 2 > 1", "state['n'] / 2 < 2", type="int", **unknown) == "divergent"


def verdict_of(*agents, **channels):
    return lockstep_smt.prove(
        {"semantics": "superstep", "channels": channels, "agents": list(agents)}, fix=False
    ).verdict


def writing(name, *whens, channel="x", **more):
    return {"name": name, "updates": [{"channel": channel, "value": "1", "when": when} for when in whens], **more}


@pytest.mark.parametrize(
    ("whens", "expected"),
    [
        (["pick(1, 0, of=3)", "pick(1, 1, of=3)", "pick(1, 2, of=3)"], "confluent"),
        (["pick(1)", "pick(2)"], "divergent"),
        (["pick(1) and pick(2)", "pick(1) and not pick(2)"], "confluent"),
        (["state['n'] > 1", "state['n'] < 1"], "confluent"),
    ],
)
def test_one_task_collides_with_itself_only_if_two_of_its_writes_can_happen(whens, expected):
    assert verdict_of(writing("a", *whens), n={"type": "int", "starts": "unknown", "takes_input": True}) == expected


def test_one_task_may_write_a_sum_twice():
    assert verdict_of(writing("a", "pick(1)", "pick(2)"), x={"reducer": "sum"}) == "confluent"


def test_a_length_is_a_whole_number():
    listed = {"type": "list[int]", "starts": "unknown", "takes_input": True}
    assert both_write_if("len(state['n']) > 1", "len(state['n']) < 2", **listed) == "confluent"


def test_a_choice_has_one_outcome_for_the_agents_that_follow():
    routes = {"p": ["a"], "q": ["b"], "r": ["c"]}
    assert verdict_of({"name": "router", "routes": routes}, *(writing(name, "True") for name in "abc")) == "confluent"
