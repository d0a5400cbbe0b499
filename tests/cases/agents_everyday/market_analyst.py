import threading
from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware, ModelRetryMiddleware
from langchain.messages import ToolMessage
from langchain.tools import tool
from _scripted import scripted


class Credits(AgentMiddleware):
    def __init__(self, credits: int):
        super().__init__()
        self.credits = credits
        self.lock = threading.Lock()

    def wrap_tool_call(self, request, handler):
        with self.lock:
            allowed = self.credits > 0
            if allowed:
                self.credits -= 1
        if not allowed:
            return ToolMessage("Out of data credits.", tool_call_id=request.tool_call["id"])
        return handler(request)


@tool
def company_report(ticker: str) -> str:
    """Fetch the premium report on a company."""
    return f"{ticker.upper()}: revenue steady"


model = scripted("analyst", [("company_report", {"ticker": t}) for t in ("aaa", "bbb", "ccc")])
graph = create_agent(model, [company_report], middleware=[ModelRetryMiddleware(max_retries=1), Credits(2)])
