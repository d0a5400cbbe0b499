from langchain.agents import create_agent
from langchain.agents.middleware import ModelResponse, wrap_model_call
from langchain.messages import AIMessage
from langchain.tools import ToolRuntime, tool
from langgraph.store.memory import InMemoryStore
from _scripted import scripted


@tool
def check_in(habit: str, runtime: ToolRuntime) -> str:
    """Record that the user kept a habit today."""
    saved = runtime.store.get(("coach",), "streaks")
    streaks = dict(saved.value) if saved else {}
    streaks[habit] = streaks.get(habit, 0) + 1
    runtime.store.put(("coach",), "streaks", streaks)
    return f"{habit}: {streaks[habit]} days"


@wrap_model_call
def step_by_step(request, handler):
    response = handler(request)
    reply = response.result[-1]
    if len(reply.tool_calls) > 1:
        return ModelResponse(result=[AIMessage(reply.content, tool_calls=reply.tool_calls[:1])])
    return response


model = scripted("coach", [("check_in", {"habit": "run"}), ("check_in", {"habit": "read"})], [("check_in", {"habit": "read"})])
graph = create_agent(model, [check_in], middleware=[step_by_step], store=InMemoryStore())
