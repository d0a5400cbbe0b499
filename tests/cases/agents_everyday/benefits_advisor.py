import logging
from collections import Counter
from dataclasses import dataclass
from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware, PIIMiddleware, wrap_tool_call
from langchain.tools import ToolRuntime, tool
from _scripted import scripted

log = logging.getLogger(__name__)
TOOL_USAGE = Counter()
POLICIES = {"uk": {"leave": "28 days", "pension": "5% match"}, "us": {"leave": "15 days"}}


@dataclass
class Context:
    country: str = "uk"


@tool
def policy(topic: str, runtime: ToolRuntime[Context]) -> str:
    """Look up a benefit for the employee's country."""
    country = runtime.context.country if runtime.context else "uk"
    return POLICIES.get(country, {}).get(topic, "No such policy.")


@wrap_tool_call
def monitor(request, handler):
    TOOL_USAGE[request.tool_call["name"]] += 1
    log.info("calling %s", request.tool_call["name"])
    return handler(request)


model = scripted("hr", [("policy", {"topic": "leave"}), ("policy", {"topic": "pension"})])
graph = create_agent(
    model,
    [policy],
    middleware=[PIIMiddleware("email", strategy="redact"), ModelCallLimitMiddleware(run_limit=5), monitor],
    context_schema=Context,
)
