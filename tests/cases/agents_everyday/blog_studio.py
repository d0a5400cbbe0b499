from deepagents import create_deep_agent
from langchain.agents.middleware import AgentMiddleware
from _scripted import scripted


class Sequential(AgentMiddleware):
    def wrap_model_call(self, request, handler):
        response = handler(request)
        for message in response.result:
            if message.type == "ai":
                message.tool_calls = message.tool_calls[:1]
        return response


def word_count(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


writer = {
    "name": "general-purpose",
    "description": "Drafts and edits posts.",
    "system_prompt": "Write the post you are asked for.",
    "tools": [word_count],
    "middleware": [Sequential()],
    "model": scripted("writer", [("word_count", {"text": "a short post"}), ("word_count", {"text": "title"})]),
}
editor = scripted("editor", [("task", {"subagent_type": "general-purpose", "description": d}) for d in ("Intro", "Outro")])
graph = create_deep_agent(model=editor, subagents=[writer], middleware=[Sequential()], system_prompt="Run the blog.")
