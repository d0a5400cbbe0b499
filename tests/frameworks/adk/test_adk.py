import asyncio

import pytest
from google.adk.models import BaseLlm, LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types

import lockstep_smt
from tests.frameworks import random_steps
from tests.frameworks.programs import EXAMPLES, distinct, load, module_of, summary, verdicts_from_the_command_line

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Scripted(BaseLlm):
    """Answers with its request, after calling any tool once. It is slow where the instruction has `slow`."""

    model: str = "scripted"
    slow: str = ""

    async def generate_content_async(self, llm_request, stream=False):
        instruction = llm_request.config.system_instruction
        await asyncio.sleep(0.2 if self.slow in instruction.splitlines()[0] else 0)
        answered = any(part.function_response for content in llm_request.contents for part in content.parts)
        calls = [types.Part.from_function_call(name=name, args={}) for name in llm_request.tools_dict if not answered]
        text = repr([instruction, *(part.text for content in llm_request.contents for part in content.parts)])
        yield LlmResponse(content=types.Content(role="model", parts=calls or [types.Part(text=text)]))


def state_after(root, **state):
    async def run():
        runner = InMemoryRunner(agent=root, app_name="test")
        ids = {"app_name": "test", "user_id": "user", "session_id": "one"}
        await runner.session_service.create_session(**ids, state=state)
        message = types.Content(role="user", parts=[types.Part(text="go")])
        async for _ in runner.run_async(user_id="user", session_id="one", new_message=message):
            pass
        return (await runner.session_service.get_session(**ids)).state

    return asyncio.run(run())


@pytest.mark.parametrize(
    ("name", "found", "count"),
    [("racing", "divergent, collision notes, reducer-order the history of reviewers", 2), ("safe", "confluent", 1)],
)
def test_the_examples_agree_with_the_runtime(name, found, count):
    build = getattr(load(EXAMPLES / "adk_review.py"), name)
    assert summary(build()) == found
    assert distinct(state_after(build(Scripted(slow=slow)), draft="text") for slow in ("style of", "facts in")) == count


def test_the_command_line_recognises_agents():
    assert verdicts_from_the_command_line("adk_review.py", "racing", "safe") == ["divergent", "confluent"]


HEAD = """
import asyncio, os
from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.apps import App
from google.adk.events import Event, EventActions
from google.adk.tools import AgentTool, BaseTool, ToolContext, exit_loop, google_search
from google.adk.workflow import JoinNode, Workflow
def llm(name, instruction="", key=None, **more):
    return LlmAgent(name=name, instruction=instruction, output_key=key, **more)
def par(*agents, name="par"): return ParallelAgent(name=name, sub_agents=list(agents))
def seq(*agents, name="seq"): return SequentialAgent(name=name, sub_agents=list(agents))
def loop(*agents): return LoopAgent(name="loop", sub_agents=list(agents), max_iterations=3)
def set_x(tool_context): tool_context.state["x"] = os.getenv("X")
def get_x(context: ToolContext): return context.state.get("x")
def log(tool_context): tool_context.state["log"] = [*tool_context.state.get("log", []), tool_context.agent_name]
def put_a(tool_context): tool_context.state.setdefault("all", {})["a"] = 1
def put_b(tool_context): tool_context.state.setdefault("all", {})["b"] = 2
def put_any(key: str, tool_context): tool_context.state[key] = 1
def refuse(city: str):
    if city: raise ValueError(city)
async def save(callback_context): await callback_context.save_artifact("a.txt", None)
def pure(city: str): return city.upper()
async def slow_count(tool_context):
    seen = tool_context.state.get("n", 0)
    await asyncio.sleep(0)
    tool_context.state["n"] = seen + 1
def on_start(callback_context): callback_context.state["x"] = 1
def from_x(context): return f"use {context.state['x']}"
class Sets(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield Event(author=self.name, actions=EventActions(state_delta={"x": ctx.session.state.get("y")}))
class Runs(BaseAgent):
    async def _run_async_impl(self, ctx):
        async for event in self.sub_agents[0].run_async(ctx):
            yield event
class Wraps(ParallelAgent):
    async def _run_async_impl(self, ctx):
        async for event in super()._run_async_impl(ctx):
            yield event
class Camel(BaseAgent):
    async def _run_async_impl(self, ctx):
        yield Event(author=self.name, actions=EventActions(stateDelta={"x": self.name}))
class Unstored(BaseAgent):
    async def _run_async_impl(self, ctx):
        ctx.session.state["x"] = "done"
        yield Event(author=self.name)
class Save(BaseTool):
    def __init__(self, key):
        super().__init__(name="save", description="")
        self.key = key
    async def run_async(self, *, args, tool_context): tool_context.state[self.key] = 1
async def waits(): await asyncio.sleep(0)
def after_tool(tool, args, tool_context, tool_response): log(tool_context)
async def dynamic(ctx): await ctx.run_node(inner)
def a(ctx): ctx.state["x"] = os.getenv("A")
def b(): return Event(state={"x": os.getenv("B")})
def c(ctx): ctx.state["y"] = 1
def use(x): return x
def choose(): return Event(route="p" if os.getenv("R") else "q")
def both(): return Event(route=["p", "q"])
def flow(*edges, name="flow"): return Workflow(name=name, edges=list(edges))
join = JoinNode(name="join")
inner = flow(("START", (a, b)), name="inner")
"""


@pytest.mark.parametrize(
    ("root", "found"),
    [
        ("seq(llm('a', key='x'), llm('b', '{x}', 'x'))", "confluent"),
        ("par(llm('a', key='x'), llm('b', 'use {x?}', 'y'))", "divergent, read-write-race x"),
        ("par(llm('a', key='user:x'), llm('b', '{ user:x }'))", "divergent, read-write-race user:x"),
        ("par(llm('a', key='x'), llm('b', 'as JSON: {\"x\": 1} or ${x}'))", "confluent"),
        ("par(llm('a', key='x'), llm('b', from_x))", "divergent, read-write-race x"),
        ("par(seq(llm('a', key='x'), llm('b', '{x}')), llm('c', key='y', tools=[pure, google_search]))", "confluent"),
        ("seq(par(llm('a', key='x'), llm('b', key='x')), Sets(name='c'))", "confluent"),
        ("seq(par(llm('a'), llm('b')), llm('c'))", "divergent, reducer-order the history of par"),
        (
            "seq(par(llm('a'), llm('b')), llm('c', include_contents='none'))",
            "divergent, reducer-order the history of par",
        ),
        ("seq(llm('c'), par(llm('a'), llm('b')))", "unknown"),
        ("seq(llm('c', include_contents='none'), par(llm('a'), llm('b')))", "confluent"),
        (
            "loop(Sets(name='r'), par(llm('a', key='y'), llm('b', key='y')), Unstored(name='c'))",
            "divergent, collision y",
        ),
        ("loop(par(llm('a', '{z?}', 'y'), llm('b', key='w')), Sets(name='c'))", "confluent"),
        ("loop(par(llm('a', key='x', tools=[exit_loop]), llm('b', key='y')))", "unknown"),
        ("par(llm('a', tools=[set_x]), llm('b', tools=[get_x]))", "divergent, read-write-race x"),
        ("par(llm('a', tools=[put_a]), llm('b', tools=[put_b]))", "confluent"),
        ("par(llm('a', tools=[put_any]), llm('b', key='x'))", "unknown"),
        ("llm('a', tools=[put_any, set_x, get_x, log])", "confluent"),
        ("par(llm('a', tools=[refuse]), llm('b', key='x'))", "unknown"),
        ("seq(llm('a', tools=[refuse]), llm('b', key='x'))", "confluent"),
        (
            "par(llm('a', after_agent_callback=save), llm('b', '{artifact.a.txt}'))",
            "divergent, read-write-race artifacts.a.txt",
        ),
        ("par(llm('a', after_agent_callback=save), llm('b', '{artifact.b.txt}'))", "confluent"),
        ("llm('a', tools=[slow_count])", "unknown"),
        ("par(llm('a', before_agent_callback=on_start), llm('b', key='x'))", "divergent, collision x"),
        ("par(Sets(name='a'), llm('b', key='x'))", "divergent, collision x"),
        ("par(Sets(name='a'), llm('b', key='z'))", "confluent"),
        ("par(Runs(name='a', sub_agents=[llm('inner', key='x')]), llm('b', key='x'))", "divergent, collision x"),
        ("par(Runs(name='a', sub_agents=[llm('inner', key='y')]), llm('b', key='x'))", "confluent"),
        ("Wraps(name='a', sub_agents=[llm('b', key='x'), llm('c', key='x')])", "unknown"),
        ("par(Camel(name='a'), Camel(name='b'))", "divergent, collision x"),
        ("seq(par(llm('a', key='x'), llm('b', key='x')), Unstored(name='c'))", "unknown"),
        (
            "seq(llm('c', tools=[Save('p')]), par(llm('a', tools=[Save('q')]), llm('b', key='q')))",
            "divergent, collision q",
        ),
        ("llm('a', tools=[waits], after_tool_callback=after_tool)", "unknown"),
        ("llm('a', tools=[AgentTool(llm('b', key='x')), AgentTool(llm('c', key='y'))])", "confluent"),
        ("flow(('START', dynamic))", "divergent, collision x"),
        ("llm('top', key='x', sub_agents=[llm('a', key='x'), llm('b', key='x')])", "confluent"),
        ("llm('top', sub_agents=[par(llm('a', key='x'), llm('b', key='x'))])", "divergent, collision x"),
        ("par(llm('a', tools=[AgentTool(llm('inner', key='x'))]), llm('b', '{x}'))", "divergent, read-write-race x"),
        ("App(name='app', root_agent=par(llm('a', key='x'), llm('b', key='x')))", "divergent, collision x"),
        ("flow(('START', (a, b)))", "divergent, collision x"),
        ("flow(('START', (a, c), join, use))", "confluent"),
        ("flow(('START', (a, use)))", "divergent, read-write-race x"),
        ("flow(('START', (a, llm('m', key='x'))))", "divergent, collision x"),
        ("flow(('START', choose, {'p': a, 'q': b}), (a, use), (b, use))", "confluent"),
        ("flow(('START', both, {'p': a, 'q': b}))", "divergent, collision x"),
        ("flow(('START', choose, {'p': a, 'q': b}), ((a, b), join))", "confluent, barrier-never-fires join"),
        ("flow(('START', (a, c), use))", "divergent, read-write-race x, runs-twice use"),
        ("flow(('START', a, choose, {'p': a, 'q': use}))", "confluent"),
        ("flow(('START', (flow(('START', a), name='inner'), b)))", "divergent, collision x"),
    ],
)
def test_programs(root, found):
    assert summary(module_of(HEAD, f"root = {root}").root) == found


def test_tools_that_touch_the_state_really_race():
    module = module_of(HEAD)

    def build(slow):
        return module.par(
            *(module.llm(name, f"be {name}", tools=[module.log], model=Scripted(slow=slow)) for name in "ab")
        )

    assert summary(build("")) == "divergent, read-write-race log"
    assert distinct(state_after(build(slow)) for slow in ("be a", "be b")) == 2


def workflow_source(steps):
    lines = [
        random_steps.PRELUDE,
        "from google.adk.events import Event",
        "from google.adk.workflow import *",
        "edges = []",
    ]
    for step in steps:
        body = [*step.body("ctx.state"), *[f"ctx.route = {step.label()}"] * step.routes]
        lines += ["@node", f"async def {step.name}(ctx):", *(f"    {line}" for line in body)]
    for step in steps:
        target = step.name
        sources = list({source.partition("_")[0]: source for source in [*step.sources, *step.back]}.values())
        if step.joins and len(step.sources) > 1:
            lines += [f"join = JoinNode(name='join_{target}')", f"edges.append(Edge(from_node=join, to_node={target}))"]
        for source in sources:
            to = "join" if step.joins and len(step.sources) > 1 and source not in step.back else target
            lines.append(
                f"edges.append(Edge(from_node={source[:2]}, to_node={to}, route={source if '_' in source else None!r}))"
            )
        lines += [] if step.sources else [f"edges.append(Edge(from_node=START, to_node={target}))"]
    return "\n".join([*lines, "def build(): return Workflow(name='flow', edges=edges)"])


@pytest.mark.parametrize("seed", random_steps.SEEDS)
def test_no_random_workflow_that_is_proved_varies(seed, record_property):
    module = module_of(workflow_source(steps := random_steps.random_steps(seed)))
    record_property("verdict", verdict := lockstep_smt.prove(module.build(), fix=False).verdict)
    random_steps.assert_no_false_proof(module, steps, seed, verdict, lambda: state_after(module.build()))
