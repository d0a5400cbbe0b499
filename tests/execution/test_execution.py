import asyncio
import functools
import operator
import runpy
import threading
from pathlib import Path

import pytest

import lockstep_smt
from lockstep_smt import BrokenDeclaration, InputError, NotConfluent, Orchestrator, analyze, execute, execute_async
from lockstep_smt.model.values import OPAQUE, sample
from lockstep_smt.support.errors import Undecided
from tests.oracle.labelled import CASES

EXAMPLES = Path(__file__).parents[2] / "examples"


def research():
    return (
        Orchestrator()
        .agent("planner", writes={"plan": "v1"})
        .agent("researcher", reads=["plan"], writes={"findings": "data"})
        .agent("coder", reads="plan", writes={"code": "impl"})
        .agent("editor", reads={"findings", "code"}, writes={"report": "final"})
    )


def racing():
    return Orchestrator().agent("a", writes=["x"]).agent("b", writes=["x"]).analyze()


RACERS = {"a": lambda _: {"x": "a"}, "b": lambda _: {"x": "b"}}


def test_a_plan_has_the_certificates_figures(capsys):
    plan = research().analyze()
    assert (plan.confluent, plan.reachable_states, plan.speedup) == (True, 1, 4 / 3)
    assert plan.waves == {0: ["planner"], 1: ["researcher", "coder"], 2: ["editor"]}
    assert (plan.work, plan.span, plan.width, plan.capacity_bits) == (4, 3, 2, 0)
    assert "wave 1: researcher, coder" in plan.certificate()
    assert "wave 1: researcher, coder" in lockstep_smt.runbook(research()) in capsys.readouterr().out
    plan = racing()
    assert (plan.confluent, plan.reachable_states, plan.minimal_coordination) == (False, 2, [("a", "b")])
    assert plan.collisions == [{"resource": "x", "agents": ["a", "b"]}]


def test_the_builder_refuses_bad_declarations():
    with pytest.raises(ValueError, match="duplicate agent 'a'"):
        Orchestrator().agent("a").agent("a")
    with pytest.raises(InputError, match="did you mean 'plan'"):
        Orchestrator().agent("plan").agent("b", after=["plann"]).analyze()


def test_unordered_agents_really_run_together():
    """Each waits for the other, so running them in turn would break the barrier."""
    meeting = threading.Barrier(2, timeout=30)

    async def coder(state):
        await asyncio.to_thread(meeting.wait)
        return {"code": f"code for {state['plan']}"}

    agents = {
        "planner": lambda _: {"plan": "p"},
        "researcher": lambda state: {"findings": f"{meeting.wait() < 2} of {state['plan']}"},
        "coder": coder,
        "editor": lambda state: {"report": [state["findings"], state["code"]]},
    }
    assert execute(research().analyze(), agents).state["report"] == ["True of p", "code for p"]


def test_a_race_is_refused_unless_its_fix_is_applied():
    with pytest.raises(NotConfluent, match=r"apply_fix=True.*`a` before `b`"):
        execute(racing(), RACERS)

    async def slow(_):
        await asyncio.sleep(0.05)
        return {"x": "a"}

    assert execute(racing(), {**RACERS, "a": slow}, apply_fix=True).state == {"x": "b"}
    with pytest.raises(NotConfluent, match="wait for each other"):
        execute(analyze(EXAMPLES / "deadlock.json"), {}, seed=0)


def test_two_outcomes_become_one(tmp_path):
    plan = racing()
    lockstep_smt.api.write_counterexample(plan.counterexample, tmp_path / "race.json")
    for how in ({"counterexample": plan.counterexample}, {"counterexample": tmp_path / "race.json"}, {"seed": 1}):
        watched = execute(plan, RACERS, **how)
        assert sorted(state["x"] for state in watched.outcomes) == ["a", "b"]
        with pytest.raises(NotConfluent, match="2 different states"):
            _ = watched.state
        assert execute(plan, RACERS, apply_fix=True, **how).outcomes == [{"x": "b"}]


def test_a_seed_gives_the_same_distinct_schedules():
    plan = functools.reduce(lambda o, name: o.agent(name, writes=["x"]), "abcde", Orchestrator()).analyze()
    agents = {name: lambda _, name=name: {"x": name} for name in "abcde"}

    def schedules(seed, runs=20):
        return [tuple(run.schedule) for run in execute(plan, agents, seed=seed, runs=runs).runs]

    assert schedules(3) == schedules(3) != schedules(4)
    assert len(set(schedules(3))) == 20
    assert len(set(everything := schedules(3, 500))) == len(everything) == 120


def swallowing(state):
    try:
        return {"out": state["secret"]}
    except Exception:
        return {"out": 0}


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda state: {"out": state["secret"]}, "reads 'secret'"),
        (lambda state: {"out": state.get("item")}, "reads 'item'.*did you mean 'items'"),
        (lambda state: {"out": "secret" in state}, "reads 'secret'"),
        (swallowing, "reads 'secret'"),
        (lambda state: {"out": 1, "secret": 2}, "writes 'secret'"),
        (lambda state: operator.setitem(state, "out", 1), "assigns to 'out'"),
        (lambda state: {"out": state["items"].pop()}, "changes `items` in place"),
        (lambda state: None, "declares a write to `out`, and does not make it"),
        (lambda state: {"out": 0.5}, "not of its type int"),
        (lambda state: 3, "must return a dict"),
    ],
)
def test_an_undeclared_use_fails_loudly(function, message):
    graph = Orchestrator().channel("out", "sum").agent("a", ["items"], ["out"]).agent("b", ["secret"])
    with pytest.raises(BrokenDeclaration, match=f"`a` .*{message}"):
        execute(graph, {"a": function, "b": lambda _: None}, {"items": [1], "secret": 2})


def test_a_literal_binds_only_where_the_proof_rests_on_it():
    graph = Orchestrator().agent("a", writes={"x": 1, "y": 1}).agent("b", writes={"x": 1})
    assert execute(graph, {"a": lambda _: {"x": 1, "y": 5}, "b": lambda _: {"x": 1}}).state == {"x": 1, "y": 5}
    with pytest.raises(BrokenDeclaration, match="the proof rests on the declared one"):
        execute(graph, {"a": lambda _: {"x": 2, "y": 1}, "b": lambda _: {"x": 1}})


def test_routes_and_loops():
    graph = (
        Orchestrator()
        .channel("tries", "sum")
        .agent("work", writes={"tries": 1})
        .agent("judge", ["tries"], ["score"], ["work"], routes={"again": ["work"], "done": ["ship"], "drop": ["bin"]})
        .agent("ship", writes={"shipped": True})
        .agent("bin", writes={"shipped": False})
    )
    agents = {
        "work": lambda _: {"tries": 1},
        "judge": lambda state: ({"score": state["tries"]}, "again" if state["tries"] < 3 else "done"),
        "ship": lambda _: {"shipped": True},
        "bin": lambda _: {"shipped": False},
    }
    assert execute(graph, agents).state == {"tries": 3, "score": 3, "shipped": True}
    with pytest.raises(Undecided, match="still loops after 2 iterations"):
        execute(graph, agents, max_iterations=2)
    with pytest.raises(BrokenDeclaration, match="must return one of its routes"):
        execute(graph, {**agents, "judge": lambda _: ({"score": 1}, "later")})


def test_a_failure_names_its_agent_and_cancels_the_rest():
    cancelled = []

    async def waits(_):
        try:
            await asyncio.sleep(60)
        finally:
            cancelled.append(True)

    with pytest.raises(ZeroDivisionError) as caught:
        execute(Orchestrator().agent("a").agent("b"), {"a": waits, "b": lambda _: 1 / 0})
    assert (caught.value.__notes__, cancelled) == (["raised by the agent `b`"], [True])


def test_stop_iteration_does_not_hang():
    with pytest.raises(RuntimeError, match="StopIteration"):
        execute(Orchestrator().agent("a"), {"a": lambda _: next(iter([]))})


def test_inside_an_event_loop():
    async def main():
        with pytest.raises(InputError, match="execute_async"):
            execute(racing(), RACERS)
        return (await execute_async(racing(), RACERS, apply_fix=True)).state

    assert asyncio.run(main()) == {"x": "b"}


@pytest.mark.parametrize(
    ("agents", "inputs", "message"),
    [
        ({"a": RACERS["a"]}, {}, "no implementation for `b`"),
        ({**RACERS, "bb": print}, {}, "did you mean 'b'"),
        ({**RACERS, "b": 3}, {}, "not callable"),
        (RACERS, {"xx": 1}, "not a channel; did you mean 'x'"),
        (RACERS, {"x": threading.Lock()}, "cannot be copied"),
    ],
)
def test_bad_arguments(agents, inputs, message):
    with pytest.raises(InputError, match=message):
        execute(racing(), agents, inputs, apply_fix=True)


def is_literal(case):
    work = case["spec"].get("agents", case["spec"].get("nodes"))
    return case.get("reachable_states") and all(isinstance(each.get("writes", {}), dict) for each in work)


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if is_literal(case)])
def test_observed_outcomes_equal_the_proved_count(name):
    plan = analyze(CASES[name]["spec"])
    graph = plan.result.graph
    inputs = {key: sample(c.type, 99, "input") for key, c in graph.channels.items() if c.initial is OPAQUE}

    def agents_on(routes):
        def act(agent, _):
            writes = {write.channel: write.value for write in agent.writes}
            return (writes, routes.get(agent.name, next(iter(agent.routes)))) if agent.routes else writes

        async def run(agent, state):
            return act(agent, state)

        return {agent.name: functools.partial(run, agent) for agent in graph.agents}

    everything = [agents_on(path.routes) for path in plan.result.certificate.paths]
    watched = [execute(plan, agents, inputs, seed=0, runs=50_000) for agents in everything]
    assert all(each.exhaustive for each in watched)
    assert max(len(each.outcomes) for each in watched) == plan.reachable_states == CASES[name]["reachable_states"]
    for agents in everything if plan.result.fix else ():
        [fixed] = execute(plan, agents, inputs, seed=0, apply_fix=True).outcomes
        assert execute(plan, agents, inputs, apply_fix=True).state == fixed


def test_the_example(capsys):
    runpy.run_path(str(EXAMPLES / "run_plan.py"))
    before, after = capsys.readouterr().out.splitlines()[-2:]
    assert (before.count("refund due"), after.count("refund due")) == (2, 1)


@pytest.mark.parametrize("seed", [None, 0])
def test_a_literal_that_a_requirement_rests_on_is_checked(seed):
    agents = [{"name": "clerk", "reads": ["inbox"], "writes": {"ledger": "ok"}}]
    plan = analyze({"agents": agents, "requirements": [{"provenance": "ledger", "untrusted": "inbox"}]})
    with pytest.raises(BrokenDeclaration, match="declares that it writes 'ok'"):
        execute(plan, {"clerk": lambda state: {"ledger": state["inbox"]}}, {"inbox": "untrusted"}, seed=seed)


def test_a_union_takes_a_list():
    plan = Orchestrator().channel("tags", "union").agent("a", writes=["tags"]).analyze()
    assert execute(plan, {"a": lambda _: {"tags": ["x"]}}).state == {"tags": {"x"}}
