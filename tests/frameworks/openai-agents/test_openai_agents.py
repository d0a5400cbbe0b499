import asyncio

import pytest
from agents import InputGuardrailTripwireTriggered, RunConfig, Runner
from agents.testing import ScriptedModel, assistant_message, function_call

import lockstep_smt
from tests.frameworks.programs import EXAMPLES, load, module_of, summary, verdicts_from_the_command_line


def run(agent, context, *turns):
    """Each turn is a list of calls: a tool's name, or its name and arguments."""
    calls = [[call if isinstance(call, tuple) else (call, {}) for call in turn] for turn in turns]
    steps = [[function_call(*call, call_id=f"{n}.{m}") for m, call in enumerate(turn)] for n, turn in enumerate(calls)]
    config = RunConfig(model=ScriptedModel([*steps, [assistant_message("done")]]), tracing_disabled=True)
    asyncio.run(Runner.run(agent, "go", context=context, run_config=config))
    return context


@pytest.mark.parametrize(
    ("name", "turns", "found", "count"),
    [
        ("racing", [["book_flight", "book_hotel"]], "divergent, collision last_booked", 2),
        ("safe", [["transfer_to_flights"], ["book_flight"], ["transfer_to_hotels"], ["book_hotel"]], "confluent", 1),
    ],
)
def test_the_examples_agree_with_the_runtime(name, turns, found, count):
    module, ends = load(EXAMPLES / "openai_booking.py"), set()
    agent = getattr(module, name)
    assert summary(agent) == found
    for slow in module.DELAYS:
        module.DELAYS.update(dict.fromkeys(module.DELAYS, 0) | {slow: 0.2})
        ends.add(run(agent, module.Trip(), *turns).last_booked)
    assert len(ends) == count and "" not in ends


def test_the_command_line_recognises_an_agent():
    assert verdicts_from_the_command_line("openai_booking.py", "racing", "safe") == ["divergent", "confluent"]


HEAD = """
import asyncio, os, time
from dataclasses import dataclass, field
from agents import *
DELAYS = {}
@dataclass
class C:
    x: str = ""
    y: str = ""
    n: int = 0
    log: list[str] = field(default_factory=list)
    def remember(self): self.x = os.getenv("X")
W = RunContextWrapper[C]
@function_tool
def set_x(w: W): w.context.x = os.getenv("X")
@function_tool
def by_method(w: W): w.context.remember()
@function_tool
def set_y(w: W): w.context.y = os.getenv("Y")
@function_tool
def get_x(w: W, key: str): return w.context.x
@function_tool
def pure(city: str): return city
@function_tool
def search(w: W, term: str):
    time.sleep(DELAYS.get(term, 0))
    w.context.log.append(term)
@function_tool
async def choose(w: W, seat: str): w.context.x = seat
@function_tool
async def count(w: W, term: str):
    await asyncio.sleep(0)
    w.context.n += 1
@function_tool
async def nested(w: W): return await Runner.run(Agent("inner"), "go", context=w.context)
@function_tool
def shell(command: str): return os.popen(command).read()
@input_guardrail
async def check(w: W, agent, text): return GuardrailFunctionOutput(w.context.x, False)
@input_guardrail
async def trips(w: W, agent, text):
    await asyncio.sleep(DELAYS.get("trips", 0))
    return GuardrailFunctionOutput(None, text == "go")
class Hooks(AgentHooks):
    async def on_tool_end(self, w: W, agent, tool, result): w.context.log.append(tool.name)
def on_handoff(w: W): w.context.x = "moved"
def on_failure(w: W, error): w.context.log.append("failed")
@function_tool(failure_error_function=on_failure)
def fragile(city: str): return city
@function_tool
def dump(w: W, style: str): return str(w.context)
B = Agent("b")
serial = ModelSettings(parallel_tool_calls=False)
"""


@pytest.mark.parametrize(
    ("root", "found"),
    [
        ("Agent('a', tools=[set_x, set_y, pure, WebSearchTool()])", "confluent"),
        ("Agent('a', tools=[set_x, by_method])", "divergent, collision x"),
        ("Agent('a', tools=[set_x, get_x])", "divergent, read-write-race x"),
        ("Agent('a', tools=[set_x, get_x, search], model_settings=serial)", "confluent"),
        ("Agent('a', tools=[nested])", "unknown"),
        ("Agent('a', tools=[dump, get_x])", "confluent"),
        ("Agent('a', tools=[fragile])", "divergent, reducer-order log"),
        (
            "Agent('a', handoffs=[handoff(B, on_handoff=on_handoff)], input_guardrails=[check])",
            "divergent, read-write-race x",
        ),
        ("Agent('a', tools=[choose])", "confluent"),
        ("Agent('a', tools=[pure], input_guardrails=[trips])", "confluent"),
        ("Agent('a', tools=[count, get_x])", "confluent"),
        ("Agent('a', tools=[nested, set_x])", "unknown"),
        (
            "Agent('a', tools=[set_x], handoffs=[Agent('b', tools=[get_x]), handoff(Agent('c', tools=[set_x]))])",
            "confluent",
        ),
        ("Agent('a', handoffs=[handoff(Agent('b', tools=[set_x, by_method]))])", "divergent, collision x"),
        ("Agent('a', tools=[Agent('b', tools=[set_x]).as_tool('b', 'd'), get_x])", "divergent, read-write-race x"),
        ("Agent('a', tools=[Agent('b', tools=[get_x]).as_tool('b', 'd'), get_x])", "confluent"),
        ("Agent('a', tools=[set_x], input_guardrails=[check])", "divergent, read-write-race x"),
        ("Agent('a', tools=[set_x, set_y], hooks=Hooks())", "divergent, reducer-order log"),
    ],
)
def test_programs(root, found):
    assert summary(module_of(HEAD, f"root = {root}").root) == found


def test_agents_that_hand_back_to_each_other_have_nothing_to_fix():
    module = module_of(
        HEAD, "a = Agent('a', tools=[set_x]); a.handoffs.append(Agent('b', tools=[set_x], handoffs=[a]))"
    )
    result = lockstep_smt.prove(module.a)
    assert (result.verdict, result.findings, result.fix) == ("confluent", (), None)


def test_two_calls_of_one_tool_really_race():
    module, logs = module_of(HEAD, "root = Agent('a', tools=[search])"), []
    assert summary(module.root) == "divergent, reducer-order log"
    assert lockstep_smt.prove(module.root).fix is None
    for delays in ({"p": 0.2, "q": 0}, {"p": 0, "q": 0.2}):
        module.DELAYS.update(delays)
        logs.append(run(module.root, module.C(), [("search", {"term": term}) for term in "pq"]).log)
    assert logs == [["q", "p"], ["p", "q"]]


def test_a_tripwire_really_races_with_a_tool():
    module, seats = module_of(HEAD, "root = Agent('a', tools=[choose], input_guardrails=[trips])"), []
    assert lockstep_smt.prove(module.root).verdict == "divergent"
    for module.DELAYS["trips"] in (0, 0.3):
        with pytest.raises(InputGuardrailTripwireTriggered):
            run(module.root, context := module.C(), [("choose", {"seat": "1A"})])
        seats.append(context.x)
    assert seats == ["", "1A"]


def test_the_audit_takes_a_tools_argument_for_model_output():
    [finding] = lockstep_smt.prove(
        module_of(HEAD, "root = Agent('a', tools=[shell, pure])").root, audit=True
    ).audit.findings
    assert finding.message.startswith("a model's output may reach a shell")
