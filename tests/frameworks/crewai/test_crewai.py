import time
from pathlib import Path

import pytest
from crewai import Agent, BaseLLM, Crew, Task

import lockstep_smt
from tests.frameworks import random_steps
from tests.frameworks.programs import (
    EXAMPLES,
    command,
    distinct,
    load,
    module_of,
    summary,
    verdicts_from_the_command_line,
)

DELAYS = {}


class Scripted(BaseLLM):
    def call(self, messages, *args, from_task=None, **kwargs):
        time.sleep(DELAYS.get(from_task.name, 0))
        return f"Final Answer: the {from_task.name} report"


def crew_outcomes(build):
    for slow in ("market", "rivals"):
        DELAYS.clear()
        DELAYS[slow] = 0.6
        reply = build(Scripted(model="scripted")).kickoff().raw
        yield {"reply": reply, **{path.name: path.read_text() for path in Path().glob("*.md")}}


@pytest.mark.parametrize(
    ("name", "found", "count"), [("racing", "divergent, collision file report.md", 2), ("safe", "confluent", 1)]
)
def test_crews_agree_with_the_runtime(name, found, count):
    build = getattr(load(EXAMPLES / "crewai_reports.py"), name)
    assert summary(build(Scripted(model="scripted"))) == found
    assert distinct(crew_outcomes(build)) == count


def tasks_of(*settings, shared_agent=False):
    agents = [Agent(role=f"r{n}", goal="g", backstory="b", llm=Scripted(model="m")) for n in range(len(settings))]
    tasks = []
    for number, given in enumerate(settings):
        given = {**given, "context": [tasks[n] for n in given["context"]]} if "context" in given else given
        agent = agents[0 if shared_agent else number]
        tasks.append(Task(name=f"t{number}", description="d", expected_output="e", agent=agent, **given))
    return Crew(agents=agents, tasks=tasks)


ASYNC = {"async_execution": True}


def test_two_async_tasks_on_one_agent_collide_and_really_raise():
    crew = tasks_of(ASYNC, ASYNC, {}, shared_agent=True)
    assert summary(crew) == "divergent, collision agent r0"
    DELAYS.update(t0=0.6, t1=0.6)
    with pytest.raises(RuntimeError, match="already running"):
        crew.kickoff()


@pytest.mark.parametrize(
    ("settings", "found"),
    [
        ([{"output_file": "a.md"}, {"output_file": "a.md"}], "confluent"),
        ([ASYNC | {"output_file": "a.md"}, {"output_file": "a.md"}], "confluent"),
        ([ASYNC | {"output_file": "a.md"}, ASYNC | {"output_file": "./a.md"}, {}], "divergent, collision file a.md"),
        ([ASYNC | {"output_file": "a.md"}, ASYNC | {"output_file": "a.md"}, {"output_file": "a.md"}], "confluent"),
        ([ASYNC | {"output_file": "{x}.md"}, ASYNC | {"output_file": "a.md"}, {}], "unknown"),
        ([ASYNC | {"output_file": "a/{x}.md"}, ASYNC | {"output_file": "b/{x}.md"}, {}], "confluent"),
        ([ASYNC, {}, ASYNC | {"context": [0]}, {}], "confluent"),
    ],
)
def test_crews(settings, found):
    assert summary(tasks_of(*settings)) == found


def test_a_later_task_does_not_hide_a_busy_agent():
    assert summary(tasks_of(ASYNC, ASYNC, {}, ASYNC, {}, shared_agent=True)) == "divergent, collision agent r0"


def test_a_flow_with_a_dict_for_state_and_one_that_takes_any_arguments():
    def flow(last):
        bodies = {"a": "self.state['a'] = 1", "b": "self.state.update(b=2)"}
        steps = "".join(f"    @start()\n    def {name}(self): {body}\n" for name, body in bodies.items())
        return module_of(HEAD, f"class G(Flow):\n{steps}    @listen(and_(a, b))\n    def c{last}").G

    assert summary(flow("(self): return self.state['a']")) == "confluent"
    assert summary(flow("(self, *given): self.state['c'] = given")) == "divergent, collision input of c"


@pytest.mark.parametrize(
    ("shown", "found"),
    [
        ("str(self.state.table)", "divergent, reducer-order the order of table"),
        ("sorted(self.state.table)", "confluent"),
    ],
)
def test_the_order_of_keys_races_if_it_is_shown(shown, found):
    writers = (f"listen(go) | def {name}(self) | self.state.table['{name}'] = ''" for name in "ab")
    assert summary(flow_of(*writers, f"listen(and_(a, b)) | def c(self) | return {shown}")) == found


def test_the_command_line_recognises_crews_and_flows(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    assert verdicts_from_the_command_line("crewai_reports.py", "racing", "safe") == ["divergent", "confluent"]
    assert verdicts_from_the_command_line("crewai_flow.py", "Racing", "Safe") == ["divergent", "confluent"]


def test_a_counterexample_replays_and_no_patch_is_written():
    target = f"{EXAMPLES / 'crewai_flow.py'}:Racing"
    status, out, _ = command("prove", target, "--counterexample", "race.json", "--certificate")
    assert status == 1 and "self.state.found.append" in out and "web before news" in out and "at least 2" in out
    assert command("replay", "race.json")[0] == 0
    status, out, _ = command("fix", target, "-o", "fix.patch")
    assert status == 1 and "nothing written" in out and not Path("fix.patch").exists()


def state_after(cls):
    flow = cls(suppress_flow_events=True)
    flow.kickoff()
    return {key: value for key, value in dict(flow.state).items() if key != "id"}


@pytest.mark.parametrize(
    ("name", "found", "count"), [("Racing", "divergent, reducer-order found", 2), ("Safe", "confluent", 1)]
)
def test_flows_agree_with_the_runtime(name, found, count):
    module, states = load(EXAMPLES / "crewai_flow.py"), []
    assert summary(getattr(module, name)) == found
    for slow in module.DELAYS:
        module.DELAYS.update(dict.fromkeys(module.DELAYS, 0) | {slow: 0.3})
        states.append(state_after(getattr(module, name)))
    assert distinct(states) == count


HEAD = """
import asyncio, concurrent.futures, json, os
POOL = concurrent.futures.ThreadPoolExecutor()
from pydantic import BaseModel
from crewai.flow.flow import Flow, and_, listen, or_, router, start
from lockstep_smt import declare
class S(BaseModel):
    x: str = ""
    y: str = ""
    n: int = 0
    seen: set[str] = set()
    log: list[str] = []
    other: list[str] = []
    table: dict[str, str] = {}
    def note(self, text): self.log.append(text)
    @property
    def loud(self): return self.x.upper()
def helper(state): state.x = os.getenv("X")
class F(Flow[S]):
    def own(self): self.state.x = os.getenv("X")
    @start()
    def go(self): return {"k": []}
"""


def flow_of(*methods):
    """Each method is `decorator | signature | body`."""
    lines = []
    for method in methods:
        decorators, signature, body = method.split(" | ")
        lines += [*(f"    @{each}" for each in decorators.split("; ")), f"    {signature}:", f"        {body}"]
    return module_of(HEAD + "\n".join(lines)).F


@pytest.mark.parametrize(
    ("one", "other", "found"),
    [
        ("self.state.x = 'a'", "self.state.x = 'b'", "divergent, collision x"),
        ("self.state.x = 'a'", "self.state.x = 'a'", "confluent"),
        ("self.state.x = 'a'", "self.state.y = 'b'", "confluent"),
        ("self.state.x = 'a'", "self.state.y = self.state.x", "divergent, read-write-race x"),
        ("self.state.x = 'a'", "self.state.y = self.state.loud", "divergent, read-write-race x"),
        ("self.state.x = 'a'", "self.state.y = str(self.state.model_dump())", "divergent, read-write-race x"),
        ("self.state.model_dump()", "self.state.y = json.dumps(self.state.log)", "confluent"),
        ("return 1", "return 2", "divergent, collision what kickoff returns"),
        ("helper(self.state)", "self.own()", "divergent, collision x"),
        ("self.state.note('a')", "log = self.state.log; log.append('b')", "divergent, reducer-order log"),
        ("self.state.seen.add('a')", "self.state.seen.add('b')", "confluent"),
        ("self.state.seen.add('a')", "self.state.seen = set()", "divergent, read-write-race seen"),
        ("self.state.n += 1", "self.state.n += 2", "confluent"),
        ("self.state.n += 1", "self.state.n *= 2", "divergent, read-write-race n"),
        ("self.state.table['a'] = 'a'", "self.state.table.update(b='b')", "confluent"),
        ("self.state.table['a'] = 'a'", "self.state.table = {}", "divergent, collision table.a"),
        ("self.state.table['a'] = 'a'", "self.state.table[os.getenv('K')] = 'b'", "unknown"),
        ("self.state.x = 'a'", "setattr(self.state, os.getenv('K'), 'b')", "unknown"),
        ("self.state.x = 'a'", "setattr(self.state, 'x', 'b')", "divergent, collision x"),
        ("self.state.x = 'a'", "self.state.__dict__['x'] = 'b'", "divergent, collision x"),
        ("self._cache = 'a'", "self._cache = 'b'", "divergent, collision self._cache"),
        ("given['k'].append(1)", "given['k'].append(2)", "divergent, read-write-race output of go.k"),
        ("print(self.state)", "self.state.y = 'b'", "confluent"),
        ("self.state.log = await asyncio.gather(asyncio.sleep(0), asyncio.sleep(0))", "pass", "confluent"),
        ("list(POOL.map(lambda _: self.own(), [1, 2]))", "pass", "divergent, collision x"),
        ("self.state.x = str(self.method_outputs)", "pass", "divergent, read-write-race self.method_outputs"),
        ("self.a_too()", "self.state.y = 'b'", "confluent"),
        (
            "await asyncio.gather(asyncio.to_thread(self.own), asyncio.to_thread(self.own))",
            "pass",
            "divergent, collision x",
        ),
    ],
)
def test_two_listeners(one, other, found):
    both = (f"listen(go) | async def {name}(self, given) | {body}" for name, body in (("a", one), ("b", other)))
    assert summary(flow_of(*both, "listen('never') | def a_too(self) | self.state.x = 'c'")) == found


X, OTHER_X = "self.state.x = os.getenv('A')", "self.state.x = os.getenv('B')"
CHOOSE = "router(go) | def r(self) | return 'p' if os.getenv('R') else 'q'"


@pytest.mark.parametrize(
    ("methods", "found"),
    [
        ([f"listen(go) | def a(self) | {X}", f"listen(a) | def b(self) | {OTHER_X}"], "confluent"),
        (
            ["listen(go) | def a(self) | self.state.n += 1", "listen(go) | def b(self) | self.state.n += 1"],
            "divergent, read-write-race n",
        ),
        (
            [
                CHOOSE,
                f"listen('p') | def a(self) | {X}",
                f"listen('q') | def b(self) | {OTHER_X}",
                "listen(or_(a, b)) | def c(self) | return self.state.x",
            ],
            "confluent",
        ),
        (
            [CHOOSE, f"listen('p') | def a(self) | {X}", f"listen('p') | def b(self) | {OTHER_X}"],
            "divergent, collision x",
        ),
        ([CHOOSE, f"listen(go) | def a(self) | {X}", f"listen('p') | def b(self) | {OTHER_X}"], "confluent"),
        (
            [
                CHOOSE,
                "listen('p') | def a(self) | pass",
                "listen('q') | def b(self) | pass",
                "listen(and_(a, b)) | def c(self) | pass",
            ],
            "confluent, barrier-never-fires c",
        ),
        (
            [f"start() | def a(self) | {X}", "listen(or_(a, go)) | def c(self) | self.state.y = self.state.x"],
            "divergent, read-write-race x",
        ),
        (
            ["start() | def a(self) | return 1", "listen(and_(a, go)) | def c(self, last) | self.state.x = str(last)"],
            "divergent, collision input of c",
        ),
        (
            [
                f"listen(or_(go, 'again')) | def a(self) | {X}",
                "router(a) | def r(self) | return 'again' if self.state.x else 'done'",
                f"listen('done') | def b(self) | {OTHER_X}",
            ],
            "confluent",
        ),
        (
            [
                f"listen(go) | def a(self) | {X}",
                f"listen(go) | def b(self) | {OTHER_X}",
                "listen(and_(a, b)) | def c(self) | self.state.x = ''",
            ],
            "confluent",
        ),
        (
            [
                f"listen(go) | def a(self) | {X}",
                f"listen(go) | def b(self) | {OTHER_X}",
                "listen(and_(a, b)) | def c(self) | if self.state.y: self.state.x = ''",
            ],
            "unknown",
        ),
        (
            [
                f"listen(go) | async def a(self) | {X}",
                "listen(go) | async def b(self) | pass",
                "listen(or_(a, b)) | def c(self) | pass",
            ],
            "unknown",
        ),
        (
            [
                "listen(go) | def link(self) | self.state.other = self.state.log",
                "listen(link) | def a(self) | self.state.log.append('a')",
                "listen(link) | def b(self) | self.state.other.append('b')",
            ],
            "divergent, reducer-order log",
        ),
        (
            [
                f"listen(go) | def a(self) | {X}",
                "listen(go); declare(writes=['y']) | def b(self) | setattr(self.state, os.getenv('K'), 1)",
                "listen(and_(a, b)) | def c(self) | pass",
            ],
            "confluent",
        ),
        *(
            (
                [
                    f"listen(go) | def a(self) | {X}",
                    f"listen(go); declare({declared}) | def b(self) | eval(os.getenv('F'))(self.state)",
                    "listen(and_(a, b)) | def c(self) | pass",
                ],
                found,
            )
            for declared, found in (("reads=[], writes=['y']", "confluent"), ("writes=['y']", "unknown"))
        ),
    ],
)
def test_wirings(methods, found):
    assert summary(flow_of(*methods)) == found


def test_the_audit_reads_a_flow():
    [finding] = lockstep_smt.prove(
        flow_of("listen(go) | def a(self) | os.system('ls ' + self.state.x)"), audit=True
    ).audit.findings
    assert (finding.channel, finding.agents) == ("x", ("a",))


def flow_source(steps):
    lines = [random_steps.PRELUDE, "from crewai.flow.flow import *", "class F(Flow):"]
    for step in steps:
        names = ", ".join(map(repr, step.sources))
        condition = f"{'and_' if step.joins else 'or_'}({names})" if len(step.sources) > 1 else names
        condition = f"or_({condition}, {step.back[0]!r})" if step.back else condition
        decorators = ["@start()"] if not step.sources else []
        decorators = (
            [f"@router({condition})"] if step.routes and step.sources else decorators or [f"@listen({condition})"]
        )
        body = step.body("self.state")
        if step.routes and not step.sources:
            lines += ["    @start()", "    def begin(self): pass"]
            decorators = ["@router('begin')"]
        body += [f"return {step.label()}"] * step.routes
        lines += [f"    {decorators[0]}", f"    async def {step.name}(self):", *(f"        {line}" for line in body)]
    return "\n".join(lines)


@pytest.mark.parametrize("seed", random_steps.SEEDS)
def test_no_random_flow_that_is_proved_varies(seed, record_property):
    module = module_of(flow_source(steps := random_steps.random_steps(seed)))
    record_property("verdict", verdict := lockstep_smt.prove(module.F, fix=False).verdict)
    random_steps.assert_no_false_proof(module, steps, seed, verdict, lambda: state_after(module.F))
