from langchain_core.messages import HumanMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.func import entrypoint, task
from _scripted import scripted

METRES = {"mile": 1609, "km": 1000}


@tool
def to_metres(amount: int, unit: str) -> str:
    """Convert a distance to metres."""
    return f"{amount * METRES[unit]} m"


TOOLS = {"to_metres": to_metres}
model = scripted("units", [("to_metres", {"amount": 2, "unit": u}) for u in ("mile", "km", "league")]).bind_tools([to_metres])


@task
def call_model(messages):
    return model.invoke(messages)


@task
def call_tool(call):
    try:
        content = TOOLS[call["name"]].invoke(call["args"])
    except Exception as error:
        content = f"Error: {error}"
    return ToolMessage(content, tool_call_id=call["id"])


@entrypoint()
def graph(request: dict) -> dict:
    messages = [HumanMessage(request["text"])]
    for _ in range(6):
        reply = call_model(messages).result()
        messages = [*messages, reply]
        if not reply.tool_calls:
            break
        futures = [call_tool(call) for call in reply.tool_calls]
        messages = messages + [f.result() for f in futures]
    return {"messages": messages}
